"""What the stress suites share."""

import argparse
import contextlib
import hashlib
import http.client
import re
import shutil
import sqlite3
import subprocess
import tempfile
import urllib.parse
from pathlib import Path
from typing import Any

from tests.harness import contract, samples
from tests.harness.cluster import adopted_blobs
from tests.harness.server import BINARY, ROOT, clean_environment, reading

COLLECTIONS = ("datasets", "jobs", "models")
# What a client sees when the server goes away, or cuts a reply short.
CUT = (OSError, http.client.HTTPException)


def parser_for(target: str, description: Any) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"make {target} ARGS=", description=description)
    parser.add_argument("--small", action="store_true", help="the short version")
    return parser


def launch(folder: Path, **environment: str) -> "subprocess.Popen[bytes]":
    """Starts a server where a Server(folder) would, and does not wait for it to listen."""
    folder.mkdir(exist_ok=True)
    command = [BINARY, "serve", "--listen", "127.0.0.1:0", "--data-dir", str(folder / "data")]
    with (folder / "log").open("wb") as log:
        return subprocess.Popen(command, stderr=log, env=clean_environment(**environment))


def model_reads() -> list[str]:
    """What follows a model's address in each GET that the contract gives it."""
    endings = []
    for method, template, operation in contract.operations():
        if method == "GET" and template.startswith("/v1/models/{id}"):
            query = urllib.parse.urlencode(samples.query_for(operation))
            endings.append(f"{template.split('}')[1]}?{query}".rstrip("?"))
    return endings


def without_identity(content: bytes) -> bytes:
    """Without the ids and times that differ between two runs of the same work."""
    return re.sub(rb"_[0-9a-f]{26}|\d{4}-\d\d-\d\dT[\d:.]{12}Z", b"", content)


def content_of(data_dir: Path) -> dict[str, list[bytes]]:
    """Every dataset, job and model, with a digest of each blob in place of its id."""
    with reading(data_dir) as database:

        def described(value: Any) -> Any:
            if not str(value).startswith("blob_"):
                return value
            sql = "SELECT bytes FROM blob_chunks WHERE blob_id = ? ORDER BY position"
            chunks = [chunk for (chunk,) in database.execute(sql, [value])]
            return hashlib.sha1(b"".join(chunks)).hexdigest()

        def rows_of(table: str) -> list[bytes]:
            timeless = "SELECT name FROM pragma_table_info(?) WHERE name NOT LIKE '%seconds%'"
            columns = ", ".join(name for (name,) in database.execute(timeless, [table]))
            rows = database.execute(f"SELECT {columns} FROM {table} ORDER BY id").fetchall()
            return [without_identity(repr(list(map(described, row))).encode()) for row in rows]

        return {table: rows_of(table) for table in COLLECTIONS}


def stored_and_adopted(database: sqlite3.Connection) -> tuple[set[Any], set[Any]]:
    columns = "SELECT m.name, c.name FROM sqlite_master AS m, pragma_table_info(m.name) AS c"
    stored = "SELECT blob_id FROM blob_chunks"
    adopted = adopted_blobs(database.execute(columns).fetchall())
    return set(database.execute(stored)), set(database.execute(adopted))


def orphan_blobs(data_dir: Path) -> int:
    with reading(data_dir) as database:
        stored, adopted = stored_and_adopted(database)
        return len(stored - adopted)


def check_integrity(data_dir: Path) -> None:
    with reading(data_dir) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        stored, adopted = stored_and_adopted(database)
        assert adopted <= stored, "a row names a blob that is gone"


def check_whole_migrations(data_dir: Path) -> int:
    """The schema must be just what its version says. Gives the version."""
    if not (data_dir / "dlrce.db").exists():
        return 0
    schema = "SELECT sql FROM sqlite_master ORDER BY name"
    with tempfile.TemporaryDirectory() as copy:  # since recovery is the next server's work
        shutil.copytree(data_dir, copy, dirs_exist_ok=True)
        with contextlib.closing(sqlite3.connect(f"{copy}/dlrce.db")) as database:
            version: int = database.execute("PRAGMA user_version").fetchone()[0]
            found = database.execute(schema).fetchall()
    with contextlib.closing(sqlite3.connect(":memory:")) as expected:
        for script in sorted((ROOT / "migrations").glob("*.sql"))[:version]:
            expected.executescript(script.read_text())
        assert found == expected.execute(schema).fetchall(), "a migration was applied in part"
    return version
