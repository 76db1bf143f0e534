"""One job on one simulated table, scored against the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tests.accuracy.kinds import KINDS, draw_table
from tests.harness.server import Json, Server, roles_of, simulate


@dataclass
class Trial:
    ate: Json
    truth: float
    pehe: float  # the root of the mean squared error of the per-row effects

    @property
    def error(self) -> float:
        """Signed, as a share of the true effect."""
        return float(self.ate["estimate"] / self.truth - 1)

    @property
    def covered(self) -> bool:
        return bool(self.ate["ci_low"] <= self.truth <= self.ate["ci_high"])

    @property
    def width(self) -> float:
        return float((self.ate["ci_high"] - self.ate["ci_low"]) / abs(self.truth))

    def warns(self, code: str) -> bool:
        return any(warning["code"] == code for warning in self.ate["warnings"])


def score(server: Server, table: bytes, truth: Any, **settings: Any) -> Trial:
    dataset = server.upload(table)
    model = server.model_of(server.submit(dataset, **settings))
    pehe = np.sqrt(np.mean((server.effects(model) - truth) ** 2))
    trial = Trial(server.get(model + "/ate"), float(truth.mean()), float(pehe))
    server.call("DELETE", f"/v1/datasets/{dataset['id']}?cascade=true").expect(204)
    return trial


def run_trial(server: Server, name: str, rows: int, seed: int, **settings: Any) -> Trial:
    table = draw_table(name, rows, seed) if name in KINDS else simulate(name, rows, seed)
    truth = np.array([float(line[line.rindex(b",") + 1 :]) for line in table.splitlines()[1:]])
    return score(server, table, truth, **roles_of(table), **settings)
