"""Small requests, driven by wrk on loopback. It shares the cores with the server."""

import json
import os
import re
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Optional

from tests.bench.common import ALL_CORES, ROUNDS, report
from tests.harness.server import ROOT, Json, Server, free_port, roles_of, simulate, until

ROW = {"q1": 1.2, "q2": 0.4, "q3": -0.6, "q4": 0.9, "m1": 1.5, "m2": 1.1, "m3": 0.8}
SECONDS = 2
SCRIPT = """
wrk.method, wrk.body = %s, %s
wrk.headers["Content-Type"] = "application/json"
function done(summary, latency) print("p99 " .. latency:percentile(99)) end
"""


@dataclass
class Load:
    rate: float  # a second
    p99: float  # in milliseconds


def drive(folder: Path, url: str, body: Optional[Json] = None, connections: int = 32) -> Load:
    script = folder / "request.lua"
    script.write_text(
        SCRIPT % (('"POST"', f"[==[{json.dumps(body)}]==]") if body else ('"GET"', "nil"))
    )
    command = ["wrk", "-t1", f"-c{connections}", f"-d{SECONDS}", "-s", str(script), url]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    found = re.search(r"Requests/sec: +(\S+).*p99 (\d+)", text, re.DOTALL)
    if not found or "Non-2xx" in text or "Socket errors" in text:
        raise RuntimeError(text)
    return Load(float(found[1]), int(found[2]) / 1e3)


def best_rate(folder: Path, url: str) -> float:
    return max(drive(folder, url, {"rows": [ROW]}).rate for _ in range(ROUNDS))


@contextmanager
def listening(program: list[Path], threads: int) -> Iterator[str]:
    port = free_port()

    def is_up() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*program, str(port), str(threads)]) as process:
        try:
            until(is_up)
            yield f"http://127.0.0.1:{port}/predict"
        finally:
            process.terminate()


def peer_rate(folder: Path, *program: Path) -> float:
    """With one thread or process, or with one for each core, whichever is faster."""
    rates = []
    for threads in {1, len(ALL_CORES)}:
        with listening(list(program), threads) as url:
            rates.append(best_rate(folder, url))
    return max(rates)


def predictions(folder: Path) -> None:
    """One row a request, from the default method's model."""
    with Server(folder) as server:
        model = server.train(simulate("both", 10_000))
        ours = best_rate(folder, f"{server.url}{model}/predict")
    here = ROOT / "tests/bench"
    subprocess.run(
        ["cc", "-O2", here / "bare_server.c", "-lmicrohttpd", "-o", folder / "bare"], check=True
    )
    fastapi = peer_rate(folder, Path(os.environ["PEERS"], "bin/python"), here / "fastapi_peer.py")
    bare = peer_rate(folder, folder / "bare")
    report("a one-row prediction", 1e6 / ours, "FastAPI, a linear model", 1e6 / fastapi, "us", 40)
    report("a one-row prediction", 1e6 / ours, "bare libmicrohttpd", 1e6 / bare, "us", 0.5)


def latency(folder: Path) -> None:
    """The 99th percentile of /ate for four clients, idle and while every worker trains."""
    table = simulate("both", 10_000)
    with Server(folder) as server:
        url = f"{server.url}{server.train(table)}/ate"

        def p99() -> float:
            return sorted(drive(folder, url, connections=4).p99 for _ in range(ROUNDS))[ROUNDS // 2]

        idle, dataset = p99(), server.upload(table)
        for _ in ALL_CORES:
            server.submit(dataset, **roles_of(table), method="dlrce", options={"epochs": 100_000})
        until(lambda: server.metrics()['jobs{status="running"}'] == len(ALL_CORES))
        report("p99 of /ate while training", p99(), "the idle server", idle, "ms", 1 / 3)
