import contextlib
import http.client
from typing import Any, Iterator

from tests.harness.server import Json, Server, until
from tests.http.common import events_of

# Small batches make a long fit of a small table.
LONG = {"method": "dlrce", "options": {"width": 8, "batch_size": 2, "epochs": 100, "replicates": 0}}
SHORT_LEASE = ("--lease-seconds", 1)
ENDLESS_LEASE = ("--lease-seconds", 3600)
# More than one piece, so that part of it is stored while the rest is still to come.
LARGE_TABLE = b"a,b\n" + b"1,2\n" * 1_100_000


def fit_steps(server: Server, job: Json) -> list[int]:
    return [event["step"] for event in events_of(server, job) if event["stage"] == "fit"]


def outcomes(worker: Server) -> list[str]:
    return [line["outcome"] for line in worker.log() if line["event"] == "job"]


def until_busy(worker: Server, jobs: int = 1) -> None:
    until(lambda: worker.metrics()["workers_busy"] == jobs)


@contextlib.contextmanager
def unfinished_upload(server: Server, cluster: Any) -> Iterator[http.client.HTTPConnection]:
    """Of LARGE_TABLE, but for its last newline."""
    with contextlib.closing(server.connect()) as client:
        size = {"Content-Length": str(len(LARGE_TABLE))}
        client.request("POST", "/v1/datasets", LARGE_TABLE[:-1], size)
        until(lambda: cluster.value("SELECT count(*) FROM blob_chunks WHERE length(bytes) > 1e6"))
        yield client
