import contextlib
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.server import run, until
from tests.http.common import (
    ENDLESS,
    QUICK,
    ROLES,
    events_of,
    problem,
    query,
    stored_chunks,
    sqlite_only,
)

# Small batches make a long fit of a small table.
LONG = {"method": "dlrce", "options": {"width": 8, "batch_size": 8, "replicates": 6}}


def steps(server, job, stage):
    return [event["step"] for event in events_of(server, job) if event["stage"] == stage]


@pytest.fixture(scope="module")
def undisturbed(server, dataset):
    model = server.model_of(server.submit(dataset, **ROLES, **LONG))
    return server.checkpoint(model), server.effects(model)


def test_the_number_of_cores_changes_no_bit(start, table, undisturbed):
    for cores in (1, 5):
        server = start("--cores", cores)
        model = server.train(table, **LONG)
        assert (server.checkpoint(model), server.effects(model)) == undisturbed


@pytest.mark.parametrize("interrupt", ["kill", "stop"])
def test_an_interrupted_job_goes_on_and_ends_with_the_same_bits(start, table, interrupt):
    options = {"width": 8, "batch_size": 2, "epochs": 150, "replicates": 2}
    # After SIGTERM, only the snapshot that it forces can explain a resumed fit.
    server = start("--checkpoint-seconds", 0 if interrupt == "kill" else 3600, "--cores", 2)
    dataset = server.upload(table)
    job = server.submit(dataset, **ROLES, method="dlrce", options=options)
    until(lambda: len(steps(server, job, "fit")) >= 4)
    getattr(server, interrupt)()
    assert query(server, "SELECT status FROM jobs") in ("running", "queued")
    server.start()
    resumed = server.model_of(job)
    assert steps(server, job, "fit").count(1) == 1
    left_alone = server.model_of(server.submit(dataset, **ROLES, method="dlrce", options=options))
    assert server.checkpoint(resumed) == server.checkpoint(left_alone)
    assert server.effects(resumed) == server.effects(left_alone)


def test_a_kill_in_each_stage_changes_no_bit(start, table, undisturbed):
    server = start("--checkpoint-seconds", 0, "--cores", 1)
    job = server.submit(server.upload(table), **ROLES, **LONG)
    for stage in ("search", "fit", "replicate"):
        until(lambda: steps(server, job, stage))
        server.kill()
        assert query(server, "SELECT status FROM jobs") == "running"
        server.start()
    model = server.model_of(job)
    assert (server.checkpoint(model), server.effects(model)) == undisturbed
    assert server.database or query(server, "PRAGMA integrity_check") == "ok"


def test_what_was_acknowledged_survives_a_kill_and_what_was_not_is_swept(start, table):
    server = start("--workers", 0)
    dataset = server.upload(table)
    job = server.submit(dataset, **ROLES, **QUICK)
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\n")
        client.sendall(b"Content-Length: 9000000\r\n\r\na,b\n" + b"1,2\n" * 1_100_000)
        until(lambda: stored_chunks(server) == 5)
        server.kill()
    server.flags = []
    server.start()
    assert server.get("/v1/datasets")["data"] == [dataset]
    server.model_of(job)
    until(lambda: stored_chunks(server) == 3)  # the table, the checkpoint and the effects


def test_sigterm_answers_the_requests_in_flight_and_refuses_new_ones(start, table):
    server = start()
    path = "/v1/jobs/" + server.submit(server.upload(table), **ROLES, **ENDLESS)["id"]
    waiter, follower, uploader = (server.connect() for _ in range(3))
    waiter.request("GET", path + "?wait=50")
    uploader.request("POST", "/v1/datasets", b"a\n1", {"Content-Length": "4"})
    follower.request("GET", path + "/events", headers={"Accept": "text/event-stream"})
    stream = follower.getresponse()
    until(lambda: len(server.get(path + "/events")["data"]) > 3)
    with ThreadPoolExecutor(1) as background:
        stopped = background.submit(server.stop)
        assert waiter.getresponse().status == 200
        assert stream.read().startswith(b"id: 1\n")
        problem(server.call("GET", "/readyz"), 503, "shutting_down")
        uploader.send(b"\n")
        assert uploader.getresponse().status == 201
        stopped.result()
    assert query(server, "SELECT status FROM jobs") == "queued"
    assert query(server, "SELECT count(*) FROM datasets") == 2


@sqlite_only
def test_a_database_from_a_newer_version_is_refused_untouched(start):
    server = start()
    server.stop()
    with contextlib.closing(sqlite3.connect(server.data_dir / "dlrce.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone()[0] >= 1
        database.execute("PRAGMA user_version = 9999")
    before = {file: file.read_bytes() for file in server.data_dir.iterdir()}
    result = run("serve", "--listen", "127.0.0.1:0", "--data-dir", server.data_dir)
    assert result.returncode == 1 and "newer dlrce" in result.stderr
    assert {file: file.read_bytes() for file in server.data_dir.iterdir()} == before


@sqlite_only
def test_a_second_server_on_the_same_folder_is_refused(server):
    result = run("serve", "--listen", "127.0.0.1:0", "--data-dir", server.data_dir)
    assert result.returncode == 1 and "Another dlrce" in result.stderr
