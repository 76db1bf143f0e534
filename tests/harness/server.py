"""Runs the real binary on loopback and talks to it, for the tests and the studies alike."""

import contextlib
import csv
import http.client
import io
import json
import os
import re
import signal
import socket
import sqlite3
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Sequence

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("DLRCE_BINARY", str(ROOT / "build" / "dlrce"))
ENDED = ("succeeded", "failed", "cancelled")
LONGEST_JOB_SECONDS = 3600

Json = dict[str, Any]


def clean_environment(**extra: str) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith("DLRCE_")}
    return {**kept, **extra}


def run(*words: Any, **environment: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [BINARY, *map(str, words)],
        capture_output=True,
        text=True,
        env=clean_environment(**environment),
        timeout=600,
    )


def simulate(name: str, rows: int, seed: int = 1) -> bytes:
    result = run("simulate", name, "--rows", rows, "--seed", seed)
    result.check_returncode()
    return result.stdout.encode()


def roles_of(table: bytes) -> Json:
    """The roles that a simulated table's column names stand for."""
    names = table[: table.index(b"\n")].decode().split(",")
    roles: Json = {"treatment": "w", "outcome": "y"}
    for role, letter in (("proxies", "q"), ("m_bias", "m"), ("confounders", "c")):
        roles[role] = [name for name in names if re.fullmatch(letter + r"\d+", name)]
    return roles


def read_csv(text: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text.decode())))


def until(condition: Callable[[], Any], seconds: float = 120) -> Any:
    """Polls for a result that is true, so that no test depends on the machine's speed."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.005)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def reading(data_dir: Path) -> Iterator[sqlite3.Connection]:
    """SQLite's database at one moment, read without disturbing the server."""
    address = f"file:{data_dir}/dlrce.db?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True, timeout=60)) as database:
        database.execute("BEGIN")
        yield database


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    def expect(self, status: int) -> "Reply":
        if self.status != status:
            raise AssertionError(f"wanted {status}, got {self.status}: {self.body[:600]!r}")
        return self


class Server:
    """One `dlrce serve` or `dlrce worker`, with its data and its log in `folder`.

    `wrapper` is a command that ends by executing its arguments. `tls` is how to reach a server
    whose flags give it a certificate.
    """

    def __init__(
        self,
        folder: Path,
        *flags: Any,
        command: str = "serve",
        inspect: Optional[Callable[[str, str, Reply], None]] = None,
        wrapper: Sequence[str] = (),
        tls: Optional[ssl.SSLContext] = None,
        **environment: str,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = folder / "data"
        self.log_path = folder / "log"
        self.command = command
        self.database = environment.get("DLRCE_DATABASE")
        self.flags = [str(flag) for flag in flags]
        self.environment = environment
        self.inspect = inspect
        self.wrapper = wrapper
        self.tls = tls
        self.start()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        command = [BINARY, self.command, "--listen", "127.0.0.1:0"]
        command += [] if self.database else ["--data-dir", str(self.data_dir)]
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [*self.wrapper, *command, *self.flags],
                stderr=log,
                env=clean_environment(**self.environment),
            )
        self.port = until(self._announced_port)
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    def _announced_port(self) -> Optional[int]:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server did not start: {self.log_path.read_text()}")
        found = re.search(r'"url":"[^"]*:(\d+)"', self.log_path.read_text())
        return int(found[1]) if found else None

    def stop(self) -> None:
        """A sanitizer's report, or a crash, shows here as a failure."""
        if self.process.returncode is not None:
            return
        self.process.terminate()
        try:
            code = self.process.wait(60)
        finally:
            self.process.kill()
        if code != 0:
            raise AssertionError(f"exit {code}:\n{self.log_path.read_text()[-6000:]}")

    def kill(self) -> None:
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        log = self.log_path.read_text(errors="replace")
        if "Sanitizer" in log:  # TSan carries on, and would tell only by its exit code
            raise AssertionError(log[-6000:])

    def log(self) -> list[Json]:
        return [json.loads(line) for line in self.log_path.read_text().split("\n")[:-1]]

    def peak_memory(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split("VmHWM:")[1].split()[0])

    def connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=600, context=self.tls
            )
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)

    def call(
        self, method: str, path: str, body: Any = None, headers: Optional[dict[str, str]] = None
    ) -> Reply:
        sent = {}
        if "DLRCE_TOKEN" in self.environment:
            sent["Authorization"] = "Bearer " + self.environment["DLRCE_TOKEN"]
        if isinstance(body, dict):
            body, sent["Content-Type"] = json.dumps(body).encode(), "application/json"
        connection = self.connect()
        try:
            connection.request(method, path, body, {**sent, **(headers or {})})
            response = connection.getresponse()
            reply = Reply(response.status, response.headers, response.read())
        finally:
            connection.close()
        if self.inspect:
            self.inspect(method, path, reply)
        return reply

    def get(self, path: str) -> Any:
        return self.call("GET", path).expect(200).json

    def metrics(self) -> dict[str, float]:
        """By series, without the prefix, as in 'jobs{status="queued"}'."""
        text = self.call("GET", "/metrics").expect(200).body.decode()
        return {name: float(value) for name, value in re.findall(r"(?m)^dlrce_(.+) (\S+)$", text)}

    def upload(self, table: bytes, query: str = "") -> Json:
        reply = self.call("POST", "/v1/datasets" + query, table, {"Content-Type": "text/csv"})
        return dict(reply.expect(201).json)

    def post_job(
        self, dataset: Json, headers: Optional[dict[str, str]] = None, **settings: Any
    ) -> Reply:
        return self.call("POST", "/v1/jobs", {"dataset_id": dataset["id"], **settings}, headers)

    def submit(self, dataset: Json, **settings: Any) -> Json:
        return dict(self.post_job(dataset, **settings).expect(202).json)

    def compare(self, dataset: Json, **settings: Any) -> Json:
        reply = self.call("POST", "/v1/comparisons", {"dataset_id": dataset["id"], **settings})
        return dict(reply.expect(202).json)

    def jobs_of(self, comparison: Json) -> list[Json]:
        return [self.get("/v1/jobs/" + row["job_id"]) for row in comparison["data"]]

    def finish(self, work: Json) -> Json:
        """Waits for a job or a comparison, and gives it as it ended."""
        address = f"/v1/{'comparisons' if 'data' in work else 'jobs'}/{work['id']}"
        deadline = time.monotonic() + LONGEST_JOB_SECONDS
        while work["status"] not in ENDED:
            if time.monotonic() > deadline:
                raise TimeoutError(f"this never ended: {work}")
            work = self.get(address + "?wait=50")
        return work

    def model_of(self, job: Json) -> str:
        """Waits for the job, and gives its model's address."""
        job = self.finish(job)
        if job["status"] != "succeeded":
            raise AssertionError(f"the job did not succeed: {job}")
        return f"/v1/models/{job['model_id']}"

    def train(self, table: bytes, **settings: Any) -> str:
        return self.model_of(self.submit(self.upload(table), **{**roles_of(table), **settings}))

    def cate_csv(self, model: str) -> bytes:
        return self.call("GET", model + "/cate?format=csv").expect(200).body

    def effects(self, model: str) -> list[float]:
        return [float(line.split(b",")[1]) for line in self.cate_csv(model).splitlines()[1:]]

    def checkpoint(self, model: str) -> bytes:
        return self.call("GET", model + "/checkpoint").expect(200).body

    def bits(self, model: str) -> tuple[bytes, bytes]:
        """What must be the same, however and wherever the job ran."""
        return self.checkpoint(model), self.cate_csv(model)
