"""Times dlrce beside its peers, in one run and on equal cores.

Usage: make bench [ARGS="NAME ..."]. Ours are whole requests and jobs over HTTP.
"""

import json
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

from tests.harness.server import ROOT, Server, roles_of, simulate

ROUNDS = 3
ALL_CORES = os.sched_getaffinity(0)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_peer(script: str, *words: object) -> Any:
    program = "Rscript" if script.endswith(".R") else "python"
    command = [Path(os.environ["PEERS"], "bin", program), ROOT / "tests/bench" / script, *words]
    result = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
    return json.loads(result.stdout)


def report(work: str, ours: float, peer: str, theirs: float, unit: str, target: float) -> None:
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "SHORT"
    print(f"{work:34} {ours:8.3f} {unit:2}  {peer:26} {theirs:8.3f} {unit:2}", end="")
    print(f" {ratio:6.1f}x  (target {target:g}x, {verdict})", flush=True)


def write_table(folder: Path, rows: int) -> tuple[bytes, Path]:
    table = simulate("both", rows)
    (folder / "table.csv").write_bytes(table)
    return table, folder / "table.csv"


def step(folder: Path) -> None:
    """A step's time is the difference between a long job and a short one, snapshots included."""
    rows = 10_240
    table, path = write_table(folder, rows)
    os.sched_setaffinity(0, {min(ALL_CORES)})
    with Server(folder) as server:
        dataset = server.upload(table)
        for width, batch_size, extra_epochs, target in ((32, 256, 250, 10), (100, 512, 50, 4)):

            def train(epochs: int) -> float:
                options = dict(width=width, batch_size=batch_size, epochs=epochs, replicates=0)
                settings = dict(roles_of(table), method="dlrce", options=options)
                return seconds(lambda: server.model_of(server.submit(dataset, **settings)))

            short, long = (min(train(e) for _ in range(ROUNDS)) for e in (2, 2 + extra_epochs))
            ours = 1e3 * (long - short) / (extra_epochs * rows / batch_size)
            peer = run_peer("torch_peer.py", path, width, 2, batch_size)
            mode = min(peer["milliseconds"], key=peer["milliseconds"].get)
            work = f"dlrce step, 2 x {width}, batch {batch_size}"
            name = f"PyTorch {peer['version']} {mode}"
            report(work, ours, name, peer["milliseconds"][mode], "ms", target)
    os.sched_setaffinity(0, ALL_CORES)


def job(folder: Path) -> None:
    """The default job on `both`, from upload to estimate."""
    table, path = write_table(folder, 10_000)
    with Server(folder) as server:
        ours = min(seconds(lambda: server.get(server.train(table) + "/ate")) for _ in range(ROUNDS))
        estimate = server.get("/v1/models?limit=1")["data"][0]["ate"]["estimate"]
    peer = run_peer("grf_peer.R", path, len(ALL_CORES))
    report("default job, 10,000 rows", ours, f"grf {peer['version']}", peer["seconds"], "s", 30)
    print(f"    The true effect is 3. Ours: {estimate:.2f}. The peer's: {peer['estimate']:.2f}.")


def tables(folder: Path) -> None:
    """A million rows in, and their effects out."""
    table, path = write_table(folder, 1_000_000)
    with Server(folder) as server:
        upload = min(seconds(lambda: server.upload(table)) for _ in range(ROUNDS))
        model = server.train(table, method="dlrce", options=dict(epochs=1, replicates=0))
        address = model + "/cate?format=csv"
        download = min(seconds(lambda: server.call("GET", address)) for _ in range(ROUNDS))
        (folder / "cate.csv").write_bytes(server.call("GET", address).body)
    peer = run_peer("pandas_peer.py", path, folder / "cate.csv")
    name = f"pandas {peer['version']} "
    report("upload 1,000,000 rows, durably", upload, name + "read_csv", peer["read"], "s", 1)
    report("1,000,000 CATE rows as CSV", download, name + "to_csv", peer["write"], "s", 3)


def scale(folder: Path) -> None:
    """Uploads of growing size, each to a new server with 1 GiB for its data."""
    header, rows = simulate("both", 100_000).split(b"\n", 1)
    for copies in (10, 100):
        with Server(folder / str(copies)) as server:
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
            body = iter([header + b"\n"] + [rows] * copies)
            took = seconds(lambda: server.call("POST", "/v1/datasets", body).expect(201))
            peak = server.peak_memory() / 1e6
            print(f"upload {copies * 100_000:,} rows: {took:.2f} s, with {peak:.0f} MB at the peak")


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (step, job, tables, scale)}
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor[1] if processor else platform.machine()}, {len(ALL_CORES)} cores")
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
            benchmarks[name](Path(folder))


main()
