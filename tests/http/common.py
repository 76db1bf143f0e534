import contextlib
import os
import sqlite3

import pytest

from tests.accuracy import real
from tests.harness import postgres
from tests.harness.server import reading

ROLES = {
    "treatment": "w",
    "outcome": "y",
    "proxies": ["q1", "q2", "q3", "q4"],
    "m_bias": ["m1", "m2", "m3"],
    "confounders": ["c1", "c2"],
}
QUICK = {"method": "dlrce", "options": {"width": 8, "epochs": 40, "replicates": 2}}
ENDLESS = {"method": "dlrce", "options": {"epochs": 100000, "replicates": 1000}}

# Under a sanitizer, the binary is many times slower and holds on to freed memory.
plain_build_only = pytest.mark.skipif(
    bool(os.environ.get("SANITIZE")), reason="too slow, or meaningless, under a sanitizer"
)

ON_POSTGRES = os.environ.get("DATABASE") == "postgresql"
sqlite_only = pytest.mark.skipif(ON_POSTGRES, reason="about SQLite's files")

needs_real_data = pytest.mark.skipif(
    not real.is_available(), reason="DATA_DIR does not name the folder of real data"
)


def problem(reply, status, code):
    body = reply.expect(status).json
    assert (body["status"], body["code"]) == (status, code), body
    return body


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def as_csv(rows):
    lines = [rows[0].keys()] + [row.values() for row in rows]
    return "".join(",".join(map(str, line)) + "\n" for line in lines).encode()


def query(server, sql):
    """One value from the server's database, read without disturbing it."""
    if server.database:
        return postgres.rows(server.database, sql)[0][0]
    with reading(server.data_dir) as database:
        return database.execute(sql).fetchone()[0]


@contextlib.contextmanager
def writes_blocked(server):
    if server.database:
        with postgres.connect(server.database) as cursor:
            cursor.execute("BEGIN; LOCK jobs IN SHARE MODE")
            yield
    else:
        with contextlib.closing(sqlite3.connect(server.data_dir / "dlrce.db")) as database:
            database.execute("BEGIN IMMEDIATE")
            yield


def stored_chunks(server):
    return query(server, "SELECT count(*) FROM blob_chunks")


def events_of(server, job):
    return server.get(f"/v1/jobs/{job['id']}/events?limit=100000")["data"]


def table_of(mebibytes):
    return b"a\n" + (b"x" * 1023 + b"\n") * 1024 * mebibytes
