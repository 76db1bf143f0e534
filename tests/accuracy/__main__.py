"""Measures error against known truth, through the API with default settings.

Usage: make accuracy [ARGS="STUDY ..."]. Exits with 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterator

from tests.accuracy import adjustment, real, reports, studies
from tests.harness.server import Server

STUDIES: tuple[Callable[[Server], Iterator[studies.Line]], ...] = (
    studies.public,
    studies.scenarios,
    studies.kinds,
    studies.paper,
    adjustment.final_stages,
    reports.intervals,
    reports.variation,
    reports.decisions,
)


def main() -> int:
    by_name = {study.__name__: study for study in STUDIES}
    if not set(sys.argv[1:]) <= set(by_name):
        sys.exit(f"The studies are: {' '.join(by_name)}")
    missed = 0
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for name in sys.argv[1:] or by_name:
            print(f"\n{name}: {by_name[name].__doc__}")
            if name == "public" and not real.is_available():
                print("SKIPPED, since DATA_DIR does not name the folder of real data")
                continue
            for text, met in by_name[name](server):
                print(f"{'met   ' if met else 'MISSED'} {text}", flush=True)
                missed += not met
    return int(missed > 0)


sys.exit(main())
