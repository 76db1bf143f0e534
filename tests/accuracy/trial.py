"""One job on one simulated table, scored against the truth."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from tests.harness.server import Server, simulate


@dataclass
class Trial:
    error: float  # signed, as a share of the true effect
    pehe: float  # the root of the mean squared error of the per-row effects
    covered: bool


def run_trial(server: Server, scenario: str, rows: int, seed: int, **settings: Any) -> Trial:
    table = simulate(scenario, rows, seed)
    truth = np.loadtxt(io.BytesIO(table), delimiter=",", skiprows=1, usecols=-1)
    model = server.train(table, **settings)
    ate = server.get(model + "/ate")
    return Trial(
        error=ate["estimate"] / truth.mean() - 1,
        pehe=float(np.sqrt(np.mean((server.effects(model) - truth) ** 2))),
        covered=ate["ci_low"] is not None and ate["ci_low"] <= truth.mean() <= ate["ci_high"],
    )
