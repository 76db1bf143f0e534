"""Several processes on one database behave as one server."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.common import ENDLESS_LEASE, outcomes, until_busy
from tests.harness.server import Server, until
from tests.http.common import ENDLESS, QUICK, ROLES, problem


def compare(server, dataset, methods):
    return server.jobs_of(server.compare(dataset, **ROLES, methods=methods))


def test_every_method_gives_the_same_bits_on_both_databases(cluster, tmp_path, table):
    cluster.worker()
    with Server(tmp_path / "sqlite", "--cores", 1) as alone:
        servers = [alone, cluster.api()]
        jobs = [compare(server, server.upload(table), None) for server in servers]
        assert len(jobs[0]) == len(alone.get("/v1/methods")["data"])
        for pair in zip(*jobs, strict=True):
            first, second = (s.bits(s.model_of(job)) for s, job in zip(servers, pair))
            assert first == second, pair[0]["method"]


def test_replicas_that_start_together_migrate_once(cluster):
    with ThreadPoolExecutor(6) as starters:
        replicas = list(starters.map(lambda _: cluster.api(), range(6)))
    assert [replica.get("/v1/jobs")["data"] for replica in replicas] == [[]] * 6
    assert cluster.value("SELECT count(*) = max(version) FROM schema_versions")


def test_any_replica_answers_a_long_poll_and_an_event_stream(cluster, table):
    first, second = cluster.api(), cluster.api()
    job = "/v1/jobs/" + second.submit(first.upload(table), **ROLES, **QUICK)["id"]
    with contextlib.closing(first.connect()) as poll, contextlib.closing(first.connect()) as stream:
        poll.timeout = 45  # so that only news can end the wait
        poll.request("GET", job + "?wait=50")
        stream.request("GET", job + "/events", headers={"Accept": "text/event-stream"})
        until(lambda: first.metrics()['http_in_use{resource="waiters"}'] == 2)
        cluster.worker()
        assert json.load(poll.getresponse())["status"] == "succeeded"
        lines = stream.getresponse().read().splitlines()
    streamed = [json.loads(line[6:]) for line in lines if line.startswith(b"data: ")]
    assert streamed == second.get(job + "/events")["data"]


def test_an_event_stream_follows_a_job_that_runs_elsewhere(cluster, table):
    api, _ = cluster.api(), cluster.worker()
    job = api.submit(api.upload(table), **ROLES, **ENDLESS)
    with contextlib.closing(api.connect()) as stream:
        stream.request("GET", f"/v1/jobs/{job['id']}/events", None, {"Accept": "text/event-stream"})
        for line in stream.getresponse():
            assert not line.startswith(b":"), "it went quiet until a heartbeat"
            if line == b"id: 500\n":
                return
    raise AssertionError("the stream ended")


def test_no_replica_serves_a_deleted_or_replaced_model_from_its_cache(cluster, table):
    first, second = cluster.api(), cluster.api()
    cluster.worker()
    old = first.train(table, method="aipw", name="ours")

    def ask(model):
        return [
            second.call("GET", model + "/ate?level=0.9"),
            second.call("GET", model + "/quantiles"),
            second.call("POST", model + "/predict", table),
        ]

    before = [reply.expect(200).body for reply in ask("/v1/models/ours")]
    new = first.train(table, method="aipw", name="ours", seed=2)
    after = [reply.expect(200).body for reply in ask("/v1/models/ours")]
    assert after == [reply.body for reply in ask(new)] and not set(after) & set(before)
    first.call("DELETE", new).expect(204)
    assert [reply.status for reply in ask(new)] == [404] * 3
    assert [reply.body for reply in ask("/v1/models/ours")] == before
    dataset = first.get(old)["dataset_id"]
    first.call("DELETE", f"/v1/datasets/{dataset}?keep_models=true").expect(204)
    assert [reply.status for reply in ask(old)] == [200, 409, 200]


def test_a_cancel_reaches_a_worker_elsewhere(cluster, table):
    api, worker = cluster.api(), cluster.worker(*ENDLESS_LEASE)
    job = api.submit(api.upload(table), **ROLES, **ENDLESS)
    until_busy(worker)
    api.call("POST", f"/v1/jobs/{job['id']}/cancel").expect(200)
    until_busy(worker, 0)


def test_a_comparison_spreads_over_the_workers(cluster, table):
    api, workers = cluster.api(), [cluster.worker() for _ in range(3)]
    dataset = api.upload(table)
    jobs = compare(api, dataset, [ENDLESS, ENDLESS, "aipw"])
    api.model_of(jobs[2])
    until(lambda: sorted(worker.metrics()["workers_busy"] for worker in workers) == [0, 1, 1])
    assert sum(map(outcomes, workers), []) == ["succeeded"]


def test_keys_and_the_queues_limit_hold_across_replicas(cluster, table):
    replicas = [cluster.api("--max-queued-jobs", 5, "--heavy-threads", 6) for _ in range(2)]
    body = {"dataset_id": replicas[0].upload(table)["id"], **ROLES}

    def race(path, content, headers):
        with ThreadPoolExecutor(12) as clients:
            return list(
                clients.map(lambda r: r.call("POST", path, content, headers), replicas * 12)
            )

    for path, content in (("/v1/datasets", table), ("/v1/jobs", body)):
        replies = race(path, content, {"Idempotency-Key": "once"})
        assert (
            len({reply.headers["Location"] for reply in replies}) == 1 and replies[0].status < 300
        )
    assert sorted(reply.status for reply in race("/v1/jobs", body, {})) == [202] * 4 + [429] * 20
    until(lambda: cluster.stray_blobs() == [])


def test_deletions_that_race_workers_and_submissions_leave_nothing(cluster, postgres, table):
    replicas = [cluster.api(), cluster.api()]
    worker = cluster.worker("--workers", 4, "--checkpoint-seconds", 0)
    tiny = {"method": "dlrce", "options": {"width": 2, "epochs": 3, "replicates": 0}}

    def churn(number):
        one, other = replicas[number % 2], replicas[1 - number % 2]
        dataset = one.upload(table)
        model = one.model_of(one.submit(dataset, **ROLES, **tiny))
        for _ in range(3):
            one.call("POST", model + "/refits", {"placebo": True}).expect(202)
        other.call("DELETE", model).expect(204)
        with ThreadPoolExecutor(1) as background:
            body = {"dataset_id": dataset["id"], **ROLES, **tiny}
            late = background.submit(one.call, "POST", "/v1/jobs", body)
            other.call("DELETE", f"/v1/datasets/{dataset['id']}?cascade=true").expect(204)
            assert late.result().status in (202, 422), late.result().body

    with ThreadPoolExecutor(4) as clients:
        list(clients.map(churn, range(40)))
    until_busy(worker, 0)
    until(lambda: cluster.value("SELECT count(*) FROM blob_chunks") == 0)
    assert cluster.rows("SELECT id FROM jobs UNION SELECT id FROM models") == []
    assert "deadlock" not in postgres.log()


def test_claims_and_names_do_not_read_through_the_old_rows(cluster, table):
    api = cluster.api()
    first = api.submit(api.upload(table), **ROLES, **QUICK)
    worker = cluster.worker()
    model = api.model_of(first)
    worker.stop()
    columns = "dataset_id, memory_bytes, created_at, settings_json, warnings_json"
    cluster.rows(
        f"INSERT INTO jobs (id, status, {columns}) SELECT 'job_' || n, CASE WHEN n > 90000"
        f" THEN 'queued' ELSE 'failed' END, {columns} FROM jobs, generate_series(1, 100000) AS n"
    )
    columns = "created_at, checkpoint_blob, checkpoint_bytes, outcome_center, outcome_scale"
    columns += ", settings_json"
    cluster.rows(
        f"INSERT INTO models (id, name, ate_json, {columns}) SELECT 'model_' || n, 'nightly',"
        f" '{{}}', {columns} FROM models, generate_series(1, 100000) AS n; ANALYZE"
    )
    read = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables"
    before = cluster.value(read)
    with cluster.worker():
        api.model_of({"id": "job_90003", "status": "queued"})
    api.get(model + "/ate")
    api.stop()
    # A connection hands in its counts as it ends.
    until(
        lambda: not cluster.rows("SELECT 1 FROM pg_stat_activity WHERE application_name = 'dlrce'")
    )
    assert 0 < cluster.value(read) - before < 50000


def test_a_worker_serves_only_its_probes_and_its_own_metrics(cluster):
    worker = cluster.worker("--workers", 2)
    assert worker.get("/healthz") == worker.get("/readyz") == {"status": "ok"}
    assert worker.metrics()["workers"] == 2 and "datasets" not in worker.metrics()
    for path in ("/", "/v1/datasets", "/v1/jobs", "/openapi.yaml"):
        problem(worker.call("GET", path), 404, "not_found")


def test_bytes_that_postgres_would_refuse_match_nothing(cluster, table):
    api = cluster.api()
    dataset = api.upload(table, "?name=%C3%A9%F0%9F%98%80%5C%27")
    assert api.get("/v1/datasets?after=z%ff")["data"] == [dataset]
    assert dataset["name"] == "\u00e9\U0001f600\\'"
    for kind in ("datasets", "jobs", "models", "comparisons"):
        for bad in ("%ff", "%ed%a0%80", "%c0%80", "%f4%90%80%80", "%00"):
            problem(api.call("GET", f"/v1/{kind}/{bad}"), 404, "not_found")
