"""What the benchmarks share."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator

from tests.harness.server import ROOT, simulate

ROUNDS = 3
ALL_CORES = os.sched_getaffinity(0)


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Holds this process, and those that it starts, to so many cores."""
    os.sched_setaffinity(0, sorted(ALL_CORES)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, ALL_CORES)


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
