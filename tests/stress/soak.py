"""Puts a mixed load from 200 clients on a server on loopback, while all of its workers train.

It must give no 5xx but its deliberate refusals, and its memory, descriptors and write-ahead log
must level off."""

import gzip
import json
import os
import random
import re
import socket
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable, Optional

from tests.harness import samples
from tests.harness.server import ENDED, Reply, Server, simulate
from tests.stress import common

CLIENTS = 200
WORKERS = 2
MEAN_PAUSE_SECONDS = 0.5
REFUSALS = {
    "too_many_bodies",
    "too_many_connections",
    "too_many_heavy_requests",
    "too_many_waiters",
}
# What the last quarter's median may pass the second quarter's by: a tenth, and this.
ALLOWANCES = {"memory, MiB": 8, "descriptors": 8, "write-ahead log, MiB": 4}
LEAST_BUSY_SHARE = 0.9


class Fixtures:
    """What the clients share. None of it is deleted."""

    def __init__(self, server: Server) -> None:
        self.table = samples.mixed_table(600)
        # Jobs on the small table alone would end faster than the trainers could queue them.
        self.studies = [self.table, samples.mixed_table(15000)]
        self.few_rows = samples.mixed_table(40)
        large = simulate("gaussian", 15000)
        self.files = [self.table] * 8 + [gzip.compress(self.table), large]
        self.rows = samples.rows_to_predict(self.table, 3)
        self.dataset = server.upload(self.table)
        jobs = [server.submit(self.dataset, **samples.job_of(method)) for method in samples.METHODS]
        self.models = [server.model_of(job) for job in jobs]
        self.checkpoint = server.checkpoint(self.models[0])
        self.reads = common.model_reads()
        # Not every method gives every report, so a 4xx is right wherever it comes without load.
        self.statuses = {
            model + ending: server.call("GET", model + ending).status
            for model in self.models
            for ending in self.reads
        }
        assert max(self.statuses.values()) < 500, self.statuses


class Client:
    """Keeps one connection, as a dashboard does."""

    def __init__(
        self, server: Server, fixtures: Fixtures, done: threading.Event, seed: int
    ) -> None:
        self.server, self.fixtures, self.done = server, fixtures, done
        self.random = random.Random(seed)
        self.connection = server.connect()
        self.tally: Counter[str] = Counter()

    def send(self, method: str, path: str, body: Any, headers: dict[str, str]) -> Reply:
        self.connection.request(method, path, body, headers)
        response = self.connection.getresponse()
        return Reply(response.status, response.headers, response.read())

    def call(
        self, method: str, path: str, body: Any = None, status: int = 200, **headers: str
    ) -> Reply:
        """Tries again after a refusal, when it is told to."""
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        while True:
            reply = self.send(method, path, body, headers)
            self.tally["requests"] += 1
            if reply.status not in (429, 503):
                assert (
                    reply.status == status
                ), f"{method} {path}: {reply.status} {reply.body[:600]!r}"
                return reply
            assert reply.json["code"] in REFUSALS, reply.body
            self.tally[f"refused with {reply.status} {reply.json['code']}"] += 1
            self.connection.close()
            time.sleep(int(reply.headers["Retry-After"]))

    def model(self) -> str:
        return self.random.choice(self.fixtures.models)

    def read_estimate(self) -> None:
        self.call("GET", self.model() + "/ate")

    def read_report(self) -> None:
        path = self.model() + self.random.choice(self.fixtures.reads)
        accept = self.random.choice(["application/json", "text/csv"])
        self.call("GET", path, status=self.fixtures.statuses[path], Accept=accept)

    def predict(self) -> None:
        bodies = [self.fixtures.rows] * 4 + [self.fixtures.few_rows]
        self.call("POST", self.model() + "/predict", self.random.choice(bodies))

    def browse(self) -> None:
        dataset = "/v1/datasets/" + self.fixtures.dataset["id"]
        pages = [f"/v1/{collection}?limit=10" for collection in common.COLLECTIONS]
        pages += [
            dataset,
            dataset + "/rows",
            dataset + "/source",
            "/healthz",
            "/readyz",
            "/metrics",
        ]
        self.call("GET", self.random.choice(pages))

    def upload(self) -> None:
        reply = self.call("POST", "/v1/datasets", self.random.choice(self.fixtures.files), 201)
        self.call("DELETE", reply.headers["Location"], status=204)

    def import_model(self) -> None:
        model = self.call("POST", "/v1/models", self.fixtures.checkpoint, 201).headers["Location"]
        self.call("POST", model + "/predict", self.fixtures.rows)
        self.call("DELETE", model, status=204)

    def err(self) -> None:
        self.call("GET", "/v1/models/absent/ate", status=404)
        self.call("POST", "/v1/jobs", b'{"dataset_id": ', 400)
        self.call("POST", "/v1/datasets", self.fixtures.table + b"ragged\n", 422)

    def hang_up(self) -> None:
        with socket.create_connection(("127.0.0.1", self.server.port)) as other:
            other.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\n")
            other.sendall(
                b"Content-Length: 9000000\r\n\r\n" + self.random.choice(self.fixtures.files)
            )
        self.tally["uploads abandoned"] += 1

    def mingle(self) -> None:
        weights: dict[Callable[[], None], float] = {
            self.read_estimate: 35,
            self.predict: 30,
            self.browse: 20,
            self.read_report: 10,
            self.err: 2,
            self.upload: 1.5,
            self.import_model: 1,
            self.hang_up: 0.5,
        }
        while not self.done.wait(self.random.uniform(0, 2 * MEAN_PAUSE_SECONDS)):
            self.random.choices(list(weights), list(weights.values()))[0]()

    def follow(self, job: str) -> Optional[str]:
        """Gives its status once it ends, or None if the run ends first."""
        while not self.done.is_set():
            status: str = self.call("GET", job + "?wait=1").json["status"]
            if status in ENDED:
                return status
            if status == "running" and self.random.random() < 0.1:
                self.call("POST", job + "/cancel")
        return None

    def train(self) -> None:
        while not self.done.is_set():
            study = self.random.choice(self.fixtures.studies)
            dataset = self.call("POST", "/v1/datasets", study, 201).json["id"]
            settings = samples.job_of(self.random.choice(list(samples.METHODS)))
            job = self.call("POST", "/v1/jobs", {**settings, "dataset_id": dataset}, 202).headers[
                "Location"
            ]
            if status := self.follow(job):
                assert status != "failed", self.call("GET", job).body
                self.call("GET", job + "/events", Accept="text/event-stream")
                self.tally[f"jobs {status}"] += 1
            self.call("DELETE", f"/v1/datasets/{dataset}?cascade=true", status=204)

    def run(self, trains: bool) -> None:
        try:
            self.train() if trains else self.mingle()
        finally:
            self.done.set()
            self.connection.close()


def measure(server: Server) -> dict[str, float]:
    process = Path(f"/proc/{server.process.pid}")
    resident = (process / "status").read_text().split("VmRSS:")[1].split()[0]
    running = re.findall(
        rb'dlrce_jobs{status="running"} (\d+)', server.call("GET", "/metrics").body
    )
    return {
        "memory, MiB": int(resident) / 2**10,
        "descriptors": len(os.listdir(process / "fd")),
        "write-ahead log, MiB": (server.data_dir / "dlrce.db-wal").stat().st_size / 2**20,
        "running jobs": int(running[0]),
    }


def load(server: Server, seconds: float) -> tuple[Counter[str], list[dict[str, float]]]:
    fixtures = Fixtures(server)
    done = threading.Event()
    clients = [Client(server, fixtures, done, seed) for seed in range(CLIENTS)]
    readings = []
    with ThreadPoolExecutor(CLIENTS) as threads:
        # Enough trainers that a job is always waiting for the next free worker.
        runs = [threads.submit(c.run, number < 5 * WORKERS) for number, c in enumerate(clients)]
        try:
            end = time.monotonic() + seconds
            while not done.wait(0.5) and time.monotonic() < end:
                readings.append(measure(server))
        finally:
            done.set()
    for run in runs:
        run.result()
    return sum((client.tally for client in clients), Counter()), readings


def report(readings: list[dict[str, float]]) -> list[str]:
    """Gives the names of what did not level off. The first quarter is for caches to fill."""
    size = len(readings) // 4
    print(f"{'median by quarter':22}", *(f"{heading:>8}" for heading in (1, 2, 3, 4, "peak")))
    grown = []
    for name, allowance in ALLOWANCES.items():
        values = [reading[name] for reading in readings]
        medians = [statistics.median(values[n * size : (n + 1) * size]) for n in range(4)]
        print(f"{name:22}", *(f"{value:8.1f}" for value in [*medians, max(values)]))
        if medians[3] > 1.1 * medians[1] + allowance:
            grown.append(name)
    return grown


def main() -> None:
    parser = common.parser_for("soak", __doc__)
    parser.add_argument("--seconds", type=float, help="default: 1200, or 20 with --small")
    arguments = parser.parse_args()
    seconds = arguments.seconds or (20 if arguments.small else 1200)
    with tempfile.TemporaryDirectory() as folder:
        with Server(Path(folder), "--workers", WORKERS) as server:
            tally, readings = load(server, seconds)
        common.check_integrity(server.data_dir)
        assert not common.orphan_blobs(server.data_dir), "blobs were left behind"
        with server.log_path.open() as log:
            errors = [line for line in log if '"level":"error"' in line]
        assert not errors, errors[:5]
    for what, count in sorted(tally.items()):
        print(f"{count:9,} {what}")
    busy = statistics.mean(reading["running jobs"] == WORKERS for reading in readings)
    print(f"Every worker was training in {busy:.0%} of {len(readings):,} readings.")
    grown = report(readings)
    if arguments.small or os.environ.get("SANITIZE"):
        return  # caches are still filling, and a sanitizer keeps what is freed
    if grown or busy < LEAST_BUSY_SHARE:
        sys.exit(f"Still growing: {'; '.join(grown)}" if grown else "The workers were often idle.")


main()
