"""Workers, replicas, the network and the database fail, one at a time."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.common import (
    ENDLESS_LEASE,
    LARGE_TABLE,
    LONG,
    SHORT_LEASE,
    fit_steps,
    outcomes,
    unfinished_upload,
    until_busy,
)
from tests.harness.cluster import paused
from tests.harness.postgres import connect
from tests.harness.server import Server, until
from tests.http.common import ENDLESS, QUICK, ROLES, events_of, problem, writes_blocked

ADOPTED, COMMITTED = b"DELETE 1\0", b"COMMIT\0"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, table):
    with Server(tmp_path_factory.mktemp("undisturbed")) as server:
        return server.bits(server.train(table, **LONG))


def is_ready(server):
    return server.call("GET", "/readyz").status == 200


def source_of(server, dataset):
    return server.call("GET", f"/v1/datasets/{dataset['id']}/source").expect(200).body


@pytest.mark.parametrize("interrupt, lease", [("kill", SHORT_LEASE), ("stop", ENDLESS_LEASE)])
def test_another_worker_goes_on_from_the_last_checkpoint(
    cluster, table, undisturbed, interrupt, lease
):
    api, first = cluster.api(*SHORT_LEASE), cluster.worker(*lease, "--checkpoint-seconds", 0)
    job = api.submit(api.upload(table), **ROLES, **LONG)
    until(lambda: len(fit_steps(api, job)) >= 4)
    getattr(first, interrupt)()
    second = cluster.worker()
    assert api.bits(api.model_of(job)) == undisturbed
    assert fit_steps(api, job).count(1) == 1
    assert until(lambda: outcomes(second)) == ["succeeded"]
    until(lambda: cluster.stray_blobs() == [])


def test_a_worker_that_lost_its_lease_cannot_write(cluster, table, undisturbed):
    api, first = cluster.api(*SHORT_LEASE), cluster.worker(*SHORT_LEASE)
    job = api.submit(api.upload(table), **ROLES, **LONG)
    until(lambda: fit_steps(api, job))
    with paused(first):
        cluster.worker()
        model = api.model_of(job)
        events = events_of(api, job)
    assert until(lambda: outcomes(first)) in (["stopped"], ["claim_lost"])
    assert (events_of(api, job), api.bits(model)) == (events, undisturbed)
    assert cluster.value("SELECT count(*) FROM models") == 1
    until(lambda: cluster.stray_blobs() == [])


def test_a_finished_fit_is_not_stored_once_the_job_is_anothers(cluster, table):
    api = cluster.api()
    job = api.submit(api.upload(table), **ROLES, **QUICK)
    with connect(cluster.url) as cursor:
        cursor.execute("BEGIN; LOCK blob_chunks IN SHARE MODE")  # holds up only the model
        worker = cluster.worker(*ENDLESS_LEASE, "--checkpoint-seconds", 3600)
        until(lambda: cluster.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        cluster.rows("UPDATE jobs SET claim = 'another'")
    assert until(lambda: outcomes(worker)) == ["claim_lost"]
    assert api.get("/v1/jobs/" + job["id"])["status"] == "running"
    assert cluster.value("SELECT count(*) FROM models") == 0 and cluster.stray_blobs() == []


def test_a_live_process_keeps_its_job_and_its_upload_past_many_leases(cluster, table):
    api, other = cluster.api("--lease-seconds", 2), cluster.api(*SHORT_LEASE)
    worker = cluster.worker("--lease-seconds", 2, "--checkpoint-seconds", 3600)
    api.submit(api.upload(table), **ROLES, **ENDLESS)
    until_busy(worker)
    with unfinished_upload(api, cluster) as client:
        leases = "SELECT least((SELECT expires_at FROM jobs), min(expires_at)) FROM loose_blobs"
        first = cluster.value(leases)
        until(lambda: cluster.value(leases) > first + 3)
        client.send(b"\n")
        assert client.getresponse().status == 201
    assert source_of(other, other.get("/v1/datasets")["data"][0]) == LARGE_TABLE
    assert cluster.value("SELECT attempt FROM jobs") == 1


def test_an_upload_that_was_swept_from_under_its_replica_is_refused(cluster):
    api, other = cluster.api(*SHORT_LEASE), cluster.api(*SHORT_LEASE)
    with unfinished_upload(api, cluster) as client:
        with paused(api):
            until(lambda: cluster.stray_blobs() == [])
        client.send(b"\n")
        assert client.getresponse().status == 503
    assert other.get("/v1/datasets")["data"] == []
    until(lambda: cluster.stray_blobs() == [])


def test_a_commit_whose_answer_is_lost_keeps_its_data(cluster, relayed, table):
    relay, environment = relayed
    api, key = cluster.api(**environment), {"Idempotency-Key": "once"}
    relay.cut_after(ADOPTED, COMMITTED)
    problem(api.call("POST", "/v1/datasets", table, key), 503, "database_unavailable")
    again = api.call("POST", "/v1/datasets", table, key).expect(201)
    assert again.headers["Idempotent-Replayed"] and source_of(api, again.json) == table


@pytest.mark.parametrize("answers", [[ADOPTED], [ADOPTED, COMMITTED]], ids=["before", "after"])
def test_a_worker_that_is_cut_off_around_its_commit_stores_one_result(
    cluster, relayed, table, answers
):
    relay, environment = relayed
    api = cluster.api()
    worker = cluster.worker(*ENDLESS_LEASE, "--checkpoint-seconds", 3600, **environment)
    relay.cut_after(*answers)
    model = api.train(table, **QUICK)
    until(lambda: outcomes(worker))
    assert relay.sprung.is_set() and cluster.value("SELECT attempt FROM jobs") == 1
    assert api.bits(model) == api.bits(api.train(table, **QUICK))
    assert cluster.value("SELECT count(*) FROM models") == 2 and cluster.stray_blobs() == []


def test_a_hung_connection_gives_503_and_holds_up_no_other_replica(cluster, relayed, table):
    relay, environment = relayed
    api, other = cluster.api(**environment), cluster.api()
    relay.hang_after(ADOPTED)  # with the writers' lock held
    with ThreadPoolExecutor(1) as background:
        upload = background.submit(api.call, "POST", "/v1/datasets", table)
        until(relay.sprung.is_set)
        assert api.get("/healthz")["status"] == "ok"
        dataset = other.upload(table)
        problem(upload.result(), 503, "database_unavailable")
    problem(api.call("GET", "/readyz"), 503, "not_ready")
    relay.flowing.set()
    until(lambda: is_ready(api))
    assert api.get("/v1/datasets")["data"] == [dataset]
    until(lambda: cluster.stray_blobs() == [])


@pytest.mark.parametrize("crash", [False, True], ids=["shutdown", "crash"])
def test_all_recovers_when_the_database_comes_back(cluster, postgres, table, undisturbed, crash):
    api, worker = cluster.api(), cluster.worker()
    model = api.train(table, **QUICK)
    job = api.submit(api.upload(table), **ROLES, **LONG)
    until(lambda: fit_steps(api, job))
    api.upload(table)  # a durable commit, which takes the claim to disk with it
    with ThreadPoolExecutor(1) as background:
        poll = background.submit(api.call, "GET", f"/v1/jobs/{job['id']}?wait=50")
        until(lambda: api.metrics()['http_in_use{resource="waiters"}'] == 1)
        postgres.stop(crash)
        try:
            replies = [poll.result(), api.call("GET", model + "/ate")]
            replies += [
                api.call("POST", path, table) for path in ("/v1/datasets", model + "/predict")
            ]
            for reply in replies:
                problem(reply, 503, "database_unavailable")
            for server in (api, worker):
                problem(server.call("GET", "/readyz"), 503, "not_ready")
                assert server.get("/healthz")["status"] == "ok"
        finally:
            postgres.start()
    until(lambda: is_ready(api) and is_ready(worker))
    assert api.bits(api.model_of(job)) == undisturbed
    assert cluster.value("SELECT max(attempt) FROM jobs") == 1
    api.train(table, **QUICK)
    for server in (api, worker):
        events = [line["event"] for line in server.log() if line["event"].startswith("database")]
        assert events == ["database_away", "database_back"]
        assert postgres.password not in server.log_path.read_text()


def test_an_outage_longer_than_the_lease_takes_no_job_from_its_worker(cluster, postgres, table):
    lease = ("--lease-seconds", 3)
    worker, replicas = cluster.worker(*lease), [cluster.api(*lease) for _ in range(3)]
    job = replicas[0].submit(replicas[0].upload(table), **ROLES, **ENDLESS)
    until(lambda: any(event["stage"] for event in events_of(replicas[0], job)))
    postgres.stop()
    time.sleep(3)
    with paused(worker):  # so that the others are back first
        postgres.start()
        until(lambda: all(map(is_ready, replicas)))
        time.sleep(0.8)
    until(lambda: cluster.value("SELECT expires_at > date_part('epoch', now()) FROM jobs"))
    assert cluster.rows("SELECT attempt, crashes FROM jobs") == [(1, 0)]


def test_a_full_disk_gives_507_and_quotes_no_row(cluster, table):
    api = cluster.api()
    cluster.rows(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS"
        " $$ BEGIN RAISE disk_full USING DETAIL = 'hush'; END $$;"
        " CREATE TRIGGER refuse BEFORE INSERT ON datasets EXECUTE FUNCTION refuse()"
    )
    refusal = problem(api.call("POST", "/v1/datasets", table), 507, "disk_full")
    assert "hush" not in refusal["detail"] + api.log_path.read_text()
    assert cluster.stray_blobs() == []
    cluster.rows("DROP TRIGGER refuse ON datasets")
    api.upload(table)


def test_connections_that_an_administrator_ends_cost_no_request(cluster, table):
    api = cluster.api()
    dataset = api.upload(table)
    ours = "FROM pg_stat_activity WHERE application_name = 'dlrce'"
    assert cluster.value(f"SELECT count(pg_terminate_backend(pid, 60000)) {ours}") >= 2
    assert api.get("/v1/datasets")["data"] == [dataset]


def test_writers_that_wait_their_turn_hold_up_no_read(cluster, table):
    api = cluster.api("--database-connections", 2, "--heavy-threads", 4)
    dataset = api.upload(table)
    with ThreadPoolExecutor(4) as clients:
        with writes_blocked(api):
            waiting = [clients.submit(api.submit, dataset, **ROLES) for _ in range(4)]
            until(lambda: api.metrics()['http_in_use{resource="heavy_requests"}'] == 4)
            until(lambda: cluster.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
            assert all(api.get("/v1/jobs")["data"] == [] for _ in range(50))
        assert [future.result()["status"] for future in waiting] == ["queued"] * 4


def test_the_pool_stays_within_its_limit(cluster, table):
    api = cluster.api("--database-connections", 2)
    with ThreadPoolExecutor(12) as clients:
        assert len(list(clients.map(api.upload, [table] * 36))) == 36
    ours = "FROM pg_stat_activity WHERE application_name = 'dlrce'"
    assert cluster.value(f"SELECT count(*) {ours}") <= 3
