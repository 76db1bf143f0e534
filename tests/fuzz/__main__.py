"""Runs the libFuzzer targets, one after another. `make fuzz` builds them first."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.fuzz import seeds
from tests.harness.server import ROOT, Server, clean_environment

BUILD = ROOT / "build" / "fuzzer"


@dataclass
class Target:
    seeder: seeds.Seeder
    folders: list[str]  # whose strings make its dictionary
    most_bytes: int
    small_runs: int


TARGETS = {
    "tables": Target(seeds.tables, ["core/table"], 4096, 10000),
    "json": Target(seeds.documents, ["core/base"], 1024, 100000),
    "jobs": Target(seeds.jobs, ["core/model"], 4096, 2000),
    "requests": Target(seeds.requests, ["server/api", "server/http"], 16384, 3000),
    "checkpoints": Target(seeds.checkpoints, ["core/model", "core/table"], 1 << 18, 2000),
}


def prepare(folder: Path, target: Target) -> None:
    """Fills the folder that the target runs in, but for the corpus of earlier runs."""
    for stale in ("seeds", "data"):
        shutil.rmtree(folder / stale, ignore_errors=True)
    (folder / "seeds").mkdir(parents=True)
    (folder / "corpus").mkdir(exist_ok=True)
    (folder / "dictionary").write_text(seeds.dictionary(target.folders))
    with Server(folder) as server:
        for number, seed in enumerate(target.seeder(server)):
            (folder / "seeds" / str(number)).write_bytes(seed)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(name: str, arguments: argparse.Namespace) -> bool:
    target = TARGETS[name]
    folder = BUILD / ("small" if arguments.small else "full") / name
    if arguments.small:
        shutil.rmtree(folder, ignore_errors=True)
    prepare(folder, target)
    command = [str(BUILD / f"fuzz-{name}"), "corpus", "seeds", "-dict=dictionary"]
    command += [f"-max_len={target.most_bytes}", "-timeout=120", "-print_final_stats=1"]
    command += ["-close_fd_mask=2"]  # the server's log
    if arguments.small:
        command += ["-seed=1", f"-runs={target.small_runs}"]
    else:
        command += [f"-max_total_time={arguments.seconds}"]
    environment = clean_environment(OPENBLAS_NUM_THREADS="1", UBSAN_OPTIONS="print_stacktrace=1")
    started, used = time.monotonic(), processor_seconds()
    with (folder / "log").open("wb") as log:
        code = subprocess.call(command, cwd=folder, stdout=log, stderr=log, env=environment)
    report = (folder / "log").read_text(errors="replace")
    if code != 0:
        print(f"{report[-6000:]}\n{name} failed. The input is in {os.path.relpath(folder)}.")
        return False
    runs, edges = re.findall(r"#(\d+)\s+DONE\s+cov: (\d+)", report)[-1]
    print(
        f"{name}: {int(runs):,} inputs reached {int(edges):,} edges in"
        f" {time.monotonic() - started:.0f} s ({processor_seconds() - used:.0f} s of CPU)",
        flush=True,
    )
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="make fuzz ARGS=", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; default: all")
    parser.add_argument("--seconds", type=int, default=1200, help="for each target")
    parser.add_argument("--small", action="store_true", help="a few inputs, from a fixed seed")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    passed = [fuzz(name, arguments) for name in arguments.targets or TARGETS]
    sys.exit(not all(passed))


main()
