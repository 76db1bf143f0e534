"""`dlrce backup`."""

import contextlib
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor


from tests.harness.server import Server, run, until
from tests.http.common import ENDLESS, QUICK, ROLES, query, sqlite_only, table_of


@sqlite_only
def test_a_backup_of_a_busy_server_restores_all_that_was_acknowledged(start, tmp_path, table):
    server = start("--workers", 1, "--checkpoint-seconds", 0)
    model = server.train(table, **QUICK)
    running = server.submit(server.upload(table), **ROLES, **ENDLESS)
    queued = server.submit(server.upload(table), **ROLES, **QUICK)
    acknowledged, done = [], threading.Event()

    def churn():
        while not done.is_set():
            acknowledged.append(server.upload(table)["id"])
            server.call("DELETE", "/v1/datasets/" + server.upload(table_of(2))["id"]).expect(204)

    with ThreadPoolExecutor(1) as background:
        churning = background.submit(churn)
        try:
            promised = list(until(lambda: len(acknowledged) > 2 and acknowledged))
            result = run("backup", tmp_path / "copy" / "data", "--data-dir", server.data_dir)
        finally:
            done.set()
        churning.result()
    assert (result.returncode, result.stderr) == (0, "")
    server.call("POST", f"/v1/jobs/{running['id']}/cancel").expect(200)
    (file,) = (tmp_path / "copy" / "data").iterdir()
    assert file.stat().st_mode & 0o077 == 0

    with Server(tmp_path / "copy") as restored:
        restored.call("POST", f"/v1/jobs/{running['id']}/cancel").expect(200)
        assert query(restored, "PRAGMA integrity_check") == "ok"
        datasets = {dataset["id"] for dataset in restored.get("/v1/datasets")["data"]}
        assert datasets >= set(promised)
        for dataset in datasets:
            source = restored.call("GET", f"/v1/datasets/{dataset}/source").body
            assert source in (table, table_of(2))
        assert restored.checkpoint(model) == server.checkpoint(model)
        assert restored.effects(restored.model_of(queued)) == server.effects(model)


@sqlite_only
def test_a_backup_overwrites_nothing_and_invents_nothing(start, tmp_path):
    server = start()
    server.upload(b"a\n1\n")
    server.kill()
    copy = tmp_path / "it's here"
    for source, destination, complaint in (
        (server.data_dir, copy, ""),
        (server.data_dir, copy, "already holds a database"),
        (server.data_dir, server.data_dir, "already holds a database"),
        (tmp_path / "nothing", tmp_path / "other", "No such file"),
    ):
        result = run("backup", destination, "--data-dir", source)
        assert result.returncode == bool(complaint) and complaint in result.stderr
    assert not (tmp_path / "nothing").exists() and not (tmp_path / "other").exists()
    with contextlib.closing(sqlite3.connect(copy / "dlrce.db")) as database:
        assert database.execute("SELECT count(*) FROM datasets").fetchone() == (1,)


@sqlite_only
def test_a_backup_of_a_file_that_cannot_shrink_can(start, tmp_path):
    server = start()
    server.stop()
    with contextlib.closing(sqlite3.connect(server.data_dir / "dlrce.db")) as database:
        database.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    run("backup", tmp_path / "copy" / "data", "--data-dir", server.data_dir).check_returncode()
    with Server(tmp_path / "copy") as restored:
        assert query(restored, "PRAGMA auto_vacuum") == 2
