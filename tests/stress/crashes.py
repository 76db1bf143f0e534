"""Kills the server at random moments while clients upload, train and delete, and while it starts.

After each kill a new server must hold all that got a 2xx, and only whole things besides. Every job
must end with the bits of an undisturbed run."""

import contextlib
import gzip
import random
import shutil
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable

from tests.harness import samples
from tests.harness.server import ENDED, Json, Reply, Server, reading, simulate, until
from tests.stress import common

WORKING = ["--workers", "2", "--checkpoint-seconds", "0.01"]
RECIPES = {
    "auto": samples.job_of("auto"),
    "aipw": samples.job_of("aipw"),
    "dlrce": {**samples.job_of("dlrce"), "options": {"width": 8, "epochs": 100, "replicates": 3}},
}
LONGEST_LIFE_SECONDS = 0.25
# The server gives up on a job under which it keeps dying.
MOST_KILLS_OF_A_JOB = 7


class Ledger:
    """What the server has promised. A thing's name says what it must hold."""

    def __init__(self, folder: Path) -> None:
        large = simulate("gaussian", 50000)
        self.files = {
            "study": samples.mixed_table(600),
            "large": large,
            "packed": gzip.compress(large, 1),
        }
        with Server(folder) as server:
            models = {
                name: server.train(self.files["study"], **job) for name, job in RECIPES.items()
            }
            self.checkpoints = {name: server.checkpoint(model) for name, model in models.items()}
            self.effects = {name: server.cate_csv(model) for name, model in models.items()}
        self.acknowledged: set[str] = set()
        self.kept: set[str] = set()
        self.deleted: set[str] = set()
        self.tally: Counter[str] = Counter()

    def audit(self, server: Server) -> None:
        """Also clears away what was stored but never acknowledged, which no client knows of."""
        common.check_integrity(server.data_dir)
        assert not common.orphan_blobs(server.data_dir), "a restart left orphan blobs"
        held = {
            f"/v1/{collection}/{item['id']}": item
            for collection in common.COLLECTIONS
            for item in server.get(f"/v1/{collection}?limit=1000")["data"]
        }
        assert not self.kept - held.keys(), f"lost: {self.kept - held.keys()}"
        assert not self.deleted & held.keys(), f"back again: {self.deleted & held.keys()}"
        for path, item in held.items():
            if path.startswith("/v1/datasets"):
                assert server.call("GET", path + "/source").body == self.files[item["name"]], path
            elif path.startswith("/v1/models"):
                assert server.checkpoint(path) == self.checkpoints[item["name"]], path
            else:
                assert item["status"] == "queued" or item["model_id"], item
            if path not in self.acknowledged and not item.get("dataset_id"):
                server.call("DELETE", path).expect(204)


class Client:
    """Repeats each request that a kill interrupts, once the next server is up."""

    def __init__(
        self, server: Server, ledger: Ledger, pause: threading.Barrier, seed: float
    ) -> None:
        self.server, self.ledger, self.pause = server, ledger, pause
        self.random = random.Random(seed)
        self.is_last_round = False
        self.has_retried = False

    def call(self, method: str, path: str, body: Any = None, key: str = "") -> Reply:
        self.has_retried = False
        while True:
            try:
                return self.server.call(method, path, body, {"Idempotency-Key": key} if key else {})
            except common.CUT as cause:
                assert not self.is_last_round, "the server died by itself"
                if method != "GET" and not isinstance(cause, ConnectionRefusedError):
                    self.ledger.tally[
                        f"{method} {'/'.join(path.split('?')[0].split('/')[:3])} cut short"
                    ] += 1
            self.has_retried = True
            self.pause.wait()  # for the audit to begin
            self.pause.wait()  # and to end

    def create(self, path: str, body: Any, key: str = "") -> str:
        reply = self.call("POST", path, body, key)
        assert reply.status in (201, 202), reply.body
        return self.own(reply.headers["Location"])

    def own(self, path: str) -> str:
        self.ledger.acknowledged.add(path)
        self.ledger.kept.add(path)
        return path

    def delete(self, path: str, query: str = "", *dependants: str) -> None:
        self.ledger.kept -= {path, *dependants}
        reply = self.call("DELETE", path + query)
        assert reply.status == 204 or (reply.status == 404 and self.has_retried), reply.body
        self.ledger.deleted |= {path, *dependants}

    def finish(self, job: Json) -> str:
        while job["status"] not in ENDED:
            job = self.call("GET", f"/v1/jobs/{job['id']}?wait=50").expect(200).json
        assert job["status"] == "succeeded", job
        model = self.own(f"/v1/models/{job['model_id']}")
        assert self.call("GET", model + "/checkpoint").body == self.ledger.checkpoints[job["name"]]
        assert self.call("GET", model + "/cate?format=csv").body == self.ledger.effects[job["name"]]
        self.ledger.tally["jobs ended with the same bits"] += 1
        return model

    def study(self) -> None:
        name = self.random.choice(list(RECIPES))
        dataset = self.create("/v1/datasets?name=study", self.ledger.files["study"])
        dataset_id = dataset.split("/")[-1]
        key = self.random.choice(["", dataset_id])
        settings = {**RECIPES[name], "dataset_id": dataset_id, "name": name}
        submitted = self.create("/v1/jobs", settings, key)
        listed = self.call("GET", "/v1/jobs?limit=1000").json["data"]
        jobs = {f"/v1/jobs/{job['id']}": job for job in listed if job["dataset_id"] == dataset_id}
        assert submitted in jobs and (len(jobs) == 1 or not key), "a retry with a key made a twin"
        models = [self.finish(job) for job in jobs.values()]
        if self.random.random() < 0.5:
            self.delete(dataset, "?cascade=true", *jobs, *models)
            return
        self.delete(dataset, "?keep_models=true", *jobs)
        for model in models:
            self.delete(model)

    def store(self) -> None:
        file, recipe = self.random.choice(["large", "packed"]), self.random.choice(list(RECIPES))
        dataset = self.create(f"/v1/datasets?name={file}", self.ledger.files[file])
        model = self.create(f"/v1/models?name={recipe}", self.ledger.checkpoints[recipe])
        self.delete(dataset)
        self.delete(model)

    def repeat(self, story: Callable[["Client"], None]) -> None:
        try:
            while not self.is_last_round:
                story(self)
        except threading.BrokenBarrierError:
            pass  # another thread has the cause
        except BaseException:
            self.pause.abort()
            raise


def kill_while_starting(folder: Path, seconds: float) -> None:
    """Counts from when the server takes its folder, so as to miss the loading of libraries."""
    process = common.launch(folder)
    try:
        while process.poll() is None and not holds(process.pid, folder / "data"):
            time.sleep(0.0002)
        time.sleep(seconds)
    finally:
        process.kill()
    assert process.wait() == -9, (folder / "log").read_text()


def holds(pid: int, directory: Path) -> bool:
    with contextlib.suppress(OSError):  # a descriptor may close as we look
        return any(link.readlink() == directory for link in Path(f"/proc/{pid}/fd").iterdir())
    return False


def kill_migration(folder: Path, ledger: Ledger, seconds: float) -> bool:
    """Says whether the kill came before the last migration was committed."""
    shutil.rmtree(folder, ignore_errors=True)
    kill_while_starting(folder, seconds)
    version = common.check_whole_migrations(folder / "data")
    with Server(folder) as server:
        server.upload(ledger.files["study"])
        common.check_integrity(server.data_dir)
    return version < common.check_whole_migrations(folder / "data")


def attempts_of(server: Server) -> dict[str, int]:
    with reading(server.data_dir) as database:
        sql = "SELECT id, attempt FROM jobs WHERE status IN ('queued', 'running')"
        return dict(database.execute(sql).fetchall())


class Killer:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder
        self.random = random.Random(seed)
        self.ledger = Ledger(folder / "undisturbed")
        self.server = Server(folder / "killed", *WORKING)
        self.stories = [Client.study, Client.study, Client.store]
        self.pause = threading.Barrier(len(self.stories) + 1, timeout=300)
        self.clients = [
            Client(self.server, self.ledger, self.pause, self.random.random()) for _ in self.stories
        ]
        self.start_seconds = 0.01
        self.attempts: dict[str, int] = {}
        self.kills: Counter[str] = Counter()

    def kill_at_work(self) -> None:
        until(lambda: max(attempts_of(self.server).values(), default=0) < MOST_KILLS_OF_A_JOB)
        time.sleep(self.random.uniform(0, LONGEST_LIFE_SECONDS))
        assert self.server.process.poll() is None, self.server.log_path.read_text()
        self.server.kill()
        self.kills["at work"] += 1
        self.pause.wait()

    def kill_a_start(self) -> None:
        seconds = self.random.uniform(0, self.start_seconds)
        if self.random.random() < 0.3:
            kill_while_starting(self.server.data_dir.parent, seconds)
            self.kills["in recovery"] += 1
            return
        was_early = kill_migration(self.folder / "new", self.ledger, seconds)
        # Keeps the kills about the commit, however fast the machine is.
        self.start_seconds *= 1.1 if was_early else 0.8
        self.kills["in a first start"] += 1
        self.ledger.tally["migrations cut short"] += was_early

    def audit_and_resume(self) -> None:
        """Without workers at first, since a running job has blobs that it has yet to adopt."""
        self.server.flags = ["--workers", "0"]
        self.server.start()
        self.ledger.audit(self.server)
        earlier, self.attempts = self.attempts, attempts_of(self.server)
        self.ledger.tally["jobs cut short"] += sum(
            n > earlier.get(job, 0) for job, n in self.attempts.items()
        )
        self.server.stop()
        self.server.flags = WORKING
        self.server.start()

    def kill(self, count: int) -> None:
        while self.kills.total() < count:
            self.kill_at_work()
            if self.kills.total() < count and self.random.random() < 0.3:
                self.kill_a_start()
            self.audit_and_resume()
            for client in self.clients:
                client.is_last_round = self.kills.total() == count
            self.pause.wait()

    def run(self, count: int) -> None:
        with self.server, ThreadPoolExecutor() as threads:
            runs = [threads.submit(c.repeat, story) for c, story in zip(self.clients, self.stories)]
            try:
                self.kill(count)
            except BaseException:
                self.pause.abort()
                self.server.kill()
                raise
            finally:
                for run in runs:
                    run.result()
            self.ledger.audit(self.server)


def main() -> None:
    parser = common.parser_for("crashes", __doc__)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        killer = Killer(Path(folder).resolve(), arguments.seed)
        killer.run(30 if arguments.small else 500)
    ledger = killer.ledger
    print(
        f"{killer.kills.total()} kills:",
        ", ".join(f"{n} {when}" for when, n in killer.kills.items()),
    )
    for what, count in sorted(ledger.tally.items()):
        print(f"{count:7,} {what}")
    print(f"{len(ledger.acknowledged):7,} datasets, jobs and models acknowledged, and none lost")


main()
