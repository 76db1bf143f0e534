"""Directs inject.c, which is linked into the server under test."""

import ctypes
import itertools
import mmap
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from tests.harness.server import BINARY

KINDS = ["ours", "jansson", "SQLite", "writes"]
PLAN_BYTES = 2 << 20
TRIALS = itertools.count(1)


class Plan(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_uint32)
        for name in ("trial", "fired", "in_workers", "dense", "one_in", "stack_count")
    ]


class Injector:
    """One sweep. It passes over whatever the file at `path` shows to have been failed already."""

    def __init__(self, path: Path, in_workers: bool, dense: int, one_in: int) -> None:
        with path.open("a+b") as file:
            file.truncate(PLAN_BYTES)
            self.plan = Plan.from_buffer(mmap.mmap(file.fileno(), PLAN_BYTES))
        self.plan.in_workers, self.plan.dense, self.plan.one_in = in_workers, dense, one_in
        self.plan.stack_count = 0
        self.failed: Counter[str] = Counter()
        # Apart from 1, with which the server itself refuses to start.
        self.environment: dict[str, Any] = {
            "FAULT_PLAN": str(path),
            "ASAN_OPTIONS": "exitcode=99",
            "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
            "OPENBLAS_NUM_THREADS": "1",
        }

    def __enter__(self) -> None:
        self.plan.fired = 0
        self.plan.trial = next(TRIALS)

    def __exit__(self, *_: object) -> None:
        self.plan.trial = 0
        if self.has_fired():
            self.failed[KINDS[self.plan.fired - 1]] += 1

    def has_fired(self) -> bool:
        return bool(self.plan.fired)


def last_failed_stack(log: str) -> str:
    """From the addresses that inject.c wrote to the server's log."""
    stacks = re.findall(r"(?:^\S+\(\S*\) ?\[0x\w+\]\n)+", log, re.MULTILINE)
    names = []
    for file, name, offset in re.findall(r"(\S+)\((\w*)\+(0x\w+)\)", "".join(stacks[-1:])):
        if file == BINARY and not name:
            command = ["addr2line", "-fps", "-e", BINARY, hex(int(offset, 16) - 1)]
            name = subprocess.check_output(command, text=True).split(" (")[0].strip()
        if name and "inject.c" not in name:
            names.append(name)
    return " < ".join(names[:8])
