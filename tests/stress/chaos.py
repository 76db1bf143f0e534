"""Two API replicas and four workers run small jobs, while workers are killed, stopped and paused
and PostgreSQL is restarted. Every job must end with one result, the one that SQLite gives."""

import collections
import contextlib
import itertools
import random
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.harness.cluster import Cluster, paused
from tests.harness.postgres import Postgres
from tests.harness.server import ENDED, Json, Reply, Server, roles_of, simulate, until
from tests.stress import common

CLIENTS = 16
LEASE_SECONDS = 2
LEASE = ("--lease-seconds", LEASE_SECONDS)
SETTINGS: list[Json] = [
    {**method, "seed": seed}
    for method in (
        {"method": "aipw", "options": {"folds": 2}},
        {"method": "dlrce", "options": {"width": 8, "epochs": 60, "replicates": 2}},
    )
    for seed in (1, 2, 3)
]
# In this order, again and again, so that the short version has each of them too.
BLOWS = [
    *["kills", "long pauses", "database crashes", "kills", "short pauses", "stops"],
    *["kills", "long pauses", "database restarts", "kills", "short pauses", "kills"],
]


class Chaos:
    def __init__(self, postgres: Postgres, cluster: Cluster, seed: int) -> None:
        self.postgres, self.cluster, self.chance = postgres, cluster, random.Random(seed)
        self.replicas = [cluster.api(*LEASE, inspect=None) for _ in range(2)]
        self.workers = [cluster.worker(*LEASE, "--checkpoint-seconds", 0.02) for _ in range(4)]
        self.pauses: dict[Server, threading.Timer] = {}
        self.counts: collections.Counter[str] = collections.Counter()
        self.refusals = itertools.count()  # which threads may share

    def insist(self, turn: int, *request: Any) -> Reply:
        """Tries the replicas in turn. The only failure allowed is that the database is away."""
        while (reply := self.replicas[turn % 2].call(*request)).status == 503:
            assert reply.json["code"] == "database_unavailable", reply.body
            next(self.refusals)
            turn += 1
            time.sleep(0.1)
        return reply

    def run_job(self, number: int, question: Json) -> Json:
        body = {**question, **SETTINGS[number % len(SETTINGS)]}
        key = {"Idempotency-Key": str(number)}
        job: Json = self.insist(number, "POST", "/v1/jobs", body, key).expect(202).json
        while job["status"] not in ENDED:
            job = self.insist(number + 1, "GET", f"/v1/jobs/{job['id']}?wait=50").expect(200).json
        return job

    def strike(self, blow: str) -> None:
        self.pauses = {worker: timer for worker, timer in self.pauses.items() if timer.is_alive()}
        worker = self.chance.choice([w for w in self.workers if w not in self.pauses])
        self.counts[blow] += 1
        if blow.startswith("database"):
            self.postgres.stop(crash=blow.endswith("crashes"))
            time.sleep(self.chance.uniform(0, 1.5 * LEASE_SECONDS))
            self.postgres.start()
        elif blow.endswith("pauses"):
            leases = self.chance.uniform(*((1.5, 4) if blow.startswith("long") else (0.1, 0.7)))
            send = worker.process.send_signal
            send(signal.SIGSTOP)
            self.pauses[worker] = threading.Timer(leases * LEASE_SECONDS, send, [signal.SIGCONT])
            self.pauses[worker].start()
        else:
            self.restart(worker, kills=blow == "kills")

    def restart(self, worker: Server, kills: bool) -> None:
        assert worker.process.poll() is None, worker.log_path.read_text()[-6000:]
        worker.kill() if kills else worker.stop()
        self.read_log(worker)
        worker.start()

    def kill_all_at_work(self) -> bool:
        """The first blow, which is sure to cut a job short however fast the machine is."""
        with contextlib.ExitStack() as pauses:
            for worker in self.workers:
                pauses.enter_context(paused(worker))
            if not self.cluster.value("SELECT count(*) FROM jobs WHERE status = 'running'"):
                return False
            for worker in self.workers:
                self.restart(worker, kills=True)
        self.counts["kills"] += len(self.workers)
        return True

    def read_log(self, worker: Server) -> None:
        """A sanitizer's report is not JSON, and fails here."""
        ends = [line["outcome"] for line in worker.log() if line["event"] == "job"]
        self.counts["runs that a live worker gave up"] += sum(end != "succeeded" for end in ends)

    def run(self, count: int, question: Json) -> list[Json]:
        with ThreadPoolExecutor(CLIENTS) as clients:
            jobs = [clients.submit(self.run_job, number, question) for number in range(count)]
            try:
                until(self.kill_all_at_work)
                for number, blow in enumerate(itertools.cycle(BLOWS)):
                    if number >= len(BLOWS) and all(job.done() for job in jobs):
                        break
                    time.sleep(self.chance.uniform(0.2, 1))
                    self.strike(blow)
            finally:
                clients.shutdown(wait=False, cancel_futures=True)
                for timer in self.pauses.values():
                    timer.join()
        for worker in self.workers:
            until(lambda: worker.call("GET", "/readyz").status == 200)
            self.read_log(worker)
        return [job.result() for job in jobs]


def check(cluster: Cluster, api: Server, jobs: list[Json], expected: list[Any]) -> None:
    results = cluster.rows(
        "SELECT id, status, (SELECT count(*) FROM models WHERE job_id = jobs.id),"
        " (SELECT count(*) FROM job_events WHERE job_id = jobs.id AND status = 'succeeded')"
        " FROM jobs"
    )
    assert sorted(results) == sorted((job["id"], "succeeded", 1, 1) for job in jobs)
    assert cluster.value("SELECT count(*) FROM models") == len(jobs)
    for number, job in enumerate(jobs):
        assert api.bits(api.model_of(job)) == expected[number % len(SETTINGS)], job
    until(lambda: cluster.stray_blobs() == [])


def main() -> None:
    parser = common.parser_for("chaos", __doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    count = 12 if options.small else options.jobs
    table = simulate("gaussian", 200 if options.small else 1000)
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        with Server(Path(folder)) as alone:
            expected = [alone.bits(alone.train(table, **settings)) for settings in SETTINGS]
        with Cluster(postgres, Path(folder)) as cluster:
            chaos, began = Chaos(postgres, cluster, options.seed), time.monotonic()
            api = chaos.replicas[0]
            jobs = chaos.run(count, {"dataset_id": api.upload(table)["id"], **roles_of(table)})
            seconds = time.monotonic() - began
            until(lambda: api.call("GET", "/readyz").status == 200)
            check(cluster, api, jobs, expected)
            again = cluster.value("SELECT count(*) FROM jobs WHERE attempt > 1")
            assert again > 0, "no job was disturbed, so this showed nothing"
        assert "deadlock detected" not in postgres.log()
    chaos.counts["requests refused with 503, and repeated"] = next(chaos.refusals)
    chaos.counts["jobs that were claimed more than once"] = again
    for name, number in chaos.counts.items():
        print(f"{number:7} {name}")
    print(f"{count} jobs in {seconds:.0f} s: each has one result, with the bits that SQLite gives")


if __name__ == "__main__":
    main()
