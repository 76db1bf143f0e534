"""The queue's limits, the memory budget, crash loops, and retries with an Idempotency-Key."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.server import roles_of, simulate, until
from tests.http.common import ENDLESS, QUICK, ROLES, plain_build_only, problem, query, stored_chunks


def post_job(server, dataset, headers=None, **settings):
    return server.post_job(dataset, headers, **{**ROLES, **settings})


def status_of(server, job):
    return server.get("/v1/jobs/" + job["id"])["status"]


def test_a_full_queue_refuses_until_there_is_room(start, table):
    server = start("--workers", 0, "--max-queued-jobs", 2)
    dataset = server.upload(table)
    first = post_job(server, dataset, {"Idempotency-Key": "a"}).expect(202).json
    post_job(server, dataset).expect(202)
    problem(post_job(server, dataset), 429, "queue_full")
    assert post_job(server, dataset, {"Idempotency-Key": "a"}).expect(202).json["id"] == first["id"]
    server.call("POST", f"/v1/jobs/{first['id']}/cancel").expect(200)
    post_job(server, dataset).expect(202)


def test_a_job_that_runs_too_long_fails_and_frees_its_worker(start, table):
    server = start("--workers", 1, "--max-job-seconds", 1)
    dataset = server.upload(table)
    job = server.finish(server.submit(dataset, **ROLES, **ENDLESS))
    assert (job["status"], job["error"]["code"]) == ("failed", "job_timed_out")
    assert query(server, "SELECT count(*) FROM jobs WHERE snapshot_blob IS NOT NULL") == 0
    assert server.finish(server.submit(dataset, **ROLES, **ENDLESS))["error"] == job["error"]


def test_jobs_wait_for_memory_in_order_and_one_too_large_is_refused(start, server, dataset, table):
    needed = post_job(server, dataset, validate_only=True, **ENDLESS).json["memory_bytes"]
    tight = start("--workers", 3, "--memory-budget", needed * 3 // 2)
    dataset = tight.upload(table)
    first, second = (tight.submit(dataset, **ROLES, **ENDLESS) for _ in range(2))
    until(lambda: len(tight.get(f"/v1/jobs/{first['id']}/events")["data"]) > 20)
    assert (status_of(tight, first), status_of(tight, second)) == ("running", "queued")
    tight.call("POST", f"/v1/jobs/{first['id']}/cancel")
    until(lambda: status_of(tight, second) == "running")

    reply = post_job(tight, dataset, method="dlrce", options={"width": 512})
    assert "MB" in problem(reply, 422, "job_too_large")["detail"]
    tight.stop()
    tight.flags[-1] = str(needed // 2)
    tight.start()
    assert tight.finish(second)["error"]["code"] == "job_too_large"


@plain_build_only
@pytest.mark.parametrize("scenario, rows", [("both", 150_000), ("measured", 40_000)])
def test_the_estimate_of_memory_is_above_the_peak_but_not_far(start, scenario, rows):
    server, table = start(), simulate(scenario, rows)
    dataset = server.upload(table)
    server.stop()
    server.start()
    idle = server.peak_memory()
    job = server.submit(dataset, **roles_of(table))
    server.model_of(job)
    assert job["memory_bytes"] / 4 < server.peak_memory() - idle < job["memory_bytes"]


def crash(server, times):
    for _ in range(times):
        until(lambda: server.metrics()["workers_busy"] == 1)
        server.kill()
        server.start()


def test_a_job_that_the_process_keeps_dying_under_is_failed(start, table):
    server = start("--workers", 1, "--checkpoint-seconds", 3600)
    job = server.submit(server.upload(table), **ROLES, **ENDLESS)
    crash(server, 9)
    assert status_of(server, job) in ("queued", "running")
    crash(server, 1)
    assert server.finish(job)["error"]["code"] == "crash_loop"


def test_a_new_checkpoint_forgives_earlier_crashes(start, table):
    server = start("--workers", 1, "--checkpoint-seconds", 3600)
    job = server.submit(server.upload(table), **ROLES, **ENDLESS)
    crash(server, 8)
    server.flags[-1] = "0"
    crash(server, 1)
    until(lambda: query(server, "SELECT crashes FROM jobs") == 0)
    crash(server, 2)
    until(lambda: server.metrics()["workers_busy"] == 1)
    assert status_of(server, job) == "running"


def test_every_retried_creation_finds_the_first_one_even_after_a_crash(start, table):
    server = start()
    model = server.train(table, **QUICK)
    job = {"dataset_id": server.get(model)["dataset_id"], **ROLES, **QUICK}
    checkpoint = server.checkpoint(model)
    requests = [
        ("/v1/datasets?name=a", table, ("/v1/datasets?name=b", table)),
        ("/v1/datasets", table, ("/v1/datasets", table[: table.rindex(b"\n", 0, -1)])),
        ("/v1/jobs", job, ("/v1/jobs", {**job, "seed": 2})),
        ("/v1/models", checkpoint, ("/v1/models?name=b", checkpoint)),
        (model + "/refits", {"placebo": True}, (model + "/refits", {"subset": 0.5})),
    ]
    keys = [{"Idempotency-Key": f"key {i}"} for i in range(len(requests))]
    firsts = [server.call("POST", path, body, key) for (path, body, _), key in zip(requests, keys)]
    for listed in server.get("/v1/jobs")["data"]:
        server.finish(listed)
    server.kill()
    server.start()
    chunks = stored_chunks(server)
    for (path, body, other), key, first in zip(requests, keys, firsts):
        again = server.call("POST", path, body, key).expect(first.status)
        assert again.headers["Location"] == first.headers["Location"]
        assert (first.headers["Idempotent-Replayed"], again.headers["Idempotent-Replayed"]) == (
            None,
            "true",
        )
        problem(server.call("POST", *other, key), 422, "idempotency_key_reused")
    until(lambda: stored_chunks(server) == chunks)
    counts = [len(server.get("/v1/" + kind)["data"]) for kind in ("datasets", "jobs", "models")]
    assert counts == [3, 3, 4]


def test_retries_that_race_make_one_dataset_and_a_deleted_one_frees_its_key(start, table):
    server, key = start(), {"Idempotency-Key": "once"}

    def upload(_):
        return server.call("POST", "/v1/datasets", table, key).expect(201).json["id"]

    with ThreadPoolExecutor(6) as clients:
        (only,) = set(clients.map(upload, range(12)))
    server.call("DELETE", "/v1/datasets/" + only).expect(204)
    assert upload(0) != only
    reply = server.call("POST", "/v1/datasets", table, {"Idempotency-Key": "x" * 256})
    problem(reply, 400, "invalid_idempotency_key")
