"""Measures error against known truth, through the API with default settings.

Usage: make accuracy [ARGS="--seeds N"]. Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.accuracy.trial import run_trial
from tests.harness.server import Server

# The largest mean error, as a share of the effect, and the largest mean sqrt-PEHE.
TARGETS = {"paper-linear": (0.05, 0.30), "paper-nonlinear": (0.05, 0.30)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(1, 1 + parser.parse_args().seeds)
    missed = False
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for scenario, (most_error, most_pehe) in TARGETS.items():
            trials = [run_trial(server, scenario, 10_000, seed, method="dlrce") for seed in seeds]
            error = np.mean([abs(trial.error) for trial in trials])
            pehe = np.mean([trial.pehe for trial in trials])
            met = error <= most_error and pehe <= most_pehe
            missed |= not met
            print(
                f"{scenario:16} error {error:.1%} (target {most_error:.0%})"
                f"  sqrt-PEHE {pehe:.3f} (target {most_pehe:.2f})"
                f"  covered {sum(trial.covered for trial in trials)}/{len(trials)}"
                f"  {'met' if met else 'MISSED'}",
                flush=True,
            )
    return int(missed)


sys.exit(main())
