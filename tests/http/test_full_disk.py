"""A disk that is full, or nearly."""

import errno
import subprocess
from pathlib import Path

import pytest

from tests.harness.server import Server, until
from tests.http.common import QUICK, ROLES, problem, query, sqlite_only, table_of
from tests.http.sandbox import after_mounting, needs_mounts

MIB = 2**20


@pytest.fixture
def small_disk(tmp_path):
    """A server on 96 MiB, and its data directory as we can reach it."""
    script = f"cd {tmp_path}; mkdir data; mount -t tmpfs -o size=96m none data"
    with Server(tmp_path, wrapper=after_mounting(script)) as server:
        yield server, Path(f"/proc/{server.process.pid}/root{server.data_dir}")


@needs_mounts
@sqlite_only
def test_uploads_stop_in_time_for_a_deletion_to_make_room(small_disk):
    server, _ = small_disk
    first = server.upload(table_of(35))
    problem(server.call("POST", "/v1/datasets", table_of(35)), 507, "disk_full")
    assert server.get("/v1/datasets")["data"] == [first]
    server.call("DELETE", "/v1/datasets/" + first["id"]).expect(204)
    server.upload(table_of(35))


@needs_mounts
@sqlite_only
def test_on_a_disk_filled_by_others_reads_go_on_and_writes_resume(small_disk, table):
    server, folder = small_disk
    model = server.train(table, **QUICK)
    dataset = server.upload(table)
    effects = server.effects(model)
    # This empties the log, whose space a write could otherwise reuse.
    server.call("DELETE", "/v1/datasets/" + server.upload(table)["id"]).expect(204)
    until(lambda: server.metrics()["wal_bytes"] == 0)
    with pytest.raises(OSError) as caught:
        (folder / "filler").write_bytes(bytes(96 * MIB))
    assert caught.value.errno == errno.ENOSPC
    for method, path, body in (
        ("POST", "/v1/datasets", table),
        ("POST", "/v1/jobs", {"dataset_id": dataset["id"], **ROLES}),
        ("DELETE", model, None),
    ):
        problem(server.call(method, path, body), 507, "disk_full")
    server.get("/readyz")
    assert server.effects(model) == effects
    assert server.metrics()["disk_room_bytes"] == 0
    (folder / "filler").unlink()
    assert server.effects(server.train(table, **QUICK)) == effects


@sqlite_only
def test_a_limit_on_file_size_counts_as_a_full_disk_and_leftovers_go_later(start, table):
    server = start(wrapper=["prlimit", f"--fsize={3 * MIB}:unlimited"])
    problem(server.call("POST", "/v1/datasets", table_of(8)), 507, "disk_full")
    subprocess.run(["prlimit", f"--pid={server.process.pid}", "--fsize=unlimited"], check=True)
    until(lambda: query(server, "SELECT count(*) FROM blob_chunks") == 0)
    server.upload(table)
