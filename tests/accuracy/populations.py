"""Two of the simulated scenarios as populations, to be sampled with weights and in clusters."""

import io
import itertools
from dataclasses import dataclass
from functools import cache
from typing import Any, Callable

import numpy as np

from tests.accuracy.kinds import logistic
from tests.harness.server import Json, roles_of

Columns = dict[str, Any]
Normal = Callable[[], Any]  # draws one standard normal for each row

CLUSTER_ROWS = 25
WITHIN_CLUSTER = 0.3  # the correlation of every random draw between two rows of a cluster
Q_LOADINGS = (1.2, 1.0, -0.8, 0.9)
M_LOADINGS = ((1.5, 1.2), (1.0, 1.4), (1.3, 0.9))


def flip(normal: Normal, chance: Any) -> Any:
    """By way of normals, so that a cluster's rows go together. Their angle is uniform."""
    return 1.0 * (np.arctan2(normal(), normal()) / (2 * np.pi) + 0.5 < chance)


def treatment_chance(z: Any, cause: Any) -> Any:
    return logistic(-2 * (z - 0.5) + 3 * (cause - 0.5))


def both_varied(normal: Normal) -> Columns:
    z, cause, f = (1.0 * (normal() > 0) for _ in range(3))
    q = [a * z + normal() for a in Q_LOADINGS]
    m = [a * cause + b * f + 0.6 * normal() for a, b in M_LOADINGS]
    base = 3 * z + 4 * f + 0.4 * m[0] + 0.3 * m[1] - 0.2 * m[2] + np.sin(m[0]) + 0.5 * f * m[1]
    treated, total = 0.0, 0.0
    for i, j, k in itertools.product((0, 1), repeat=3):
        squares = sum((x - a * i) ** 2 for x, a in zip(q, Q_LOADINGS))
        squares += sum((x - a * j - b * k) ** 2 / 0.36 for x, (a, b) in zip(m, M_LOADINGS))
        treated += np.exp(-squares / 2) * treatment_chance(i, j)
        total += np.exp(-squares / 2)
    return {
        **{f"q{i + 1}": x for i, x in enumerate(q)},
        **{f"m{i + 1}": x for i, x in enumerate(m)},
        "w": flip(normal, treatment_chance(z, cause)),
        "untreated": 2 + base,
        "effect": 3 + 1.5 * np.tanh(m[0] - 1.35),
        "propensity": treated / total,
    }


def measured(normal: Normal) -> Columns:
    c = [normal() for _ in range(8)]
    propensity = logistic(0.8 * c[0] - 0.6 * c[1] + 0.4 * (c[2] ** 2 - 1))
    return {
        **{f"c{i + 1}": x for i, x in enumerate(c)},
        "w": flip(normal, propensity),
        "untreated": 2 * c[0] + c[1] * c[4] + c[2] ** 2,
        "effect": 3 + c[0] + np.sin(2 * c[3]),
        "propensity": propensity,
    }


# Each with the column that its effect follows most.
SCENARIOS = {"both-varied": (both_varied, "m1"), "measured": (measured, "c1")}


@dataclass(frozen=True)
class Design:
    scenario: str
    weighted: bool = False
    clustered: bool = False
    constant: bool = False  # the effect is 3 for everyone

    def __str__(self) -> str:
        traits = [name for name in ("constant", "weighted", "clustered") if getattr(self, name)]
        return ", ".join([self.scenario, *traits])

    @property
    def driver(self) -> str:
        return SCENARIOS[self.scenario][1]


def draw_rows(design: Design, rows: int, seed: int) -> Columns:
    random = np.random.default_rng(seed)
    cluster = random.integers(rows // CLUSTER_ROWS, size=rows)
    share = WITHIN_CLUSTER * design.clustered

    def normal() -> Any:
        common = random.normal(size=rows // CLUSTER_ROWS)[cluster]
        return np.sqrt(share) * common + np.sqrt(1 - share) * random.normal(size=rows)

    columns = SCENARIOS[design.scenario][0](normal)
    if design.constant:
        columns["effect"] = np.full(rows, 3.0)
    columns["y"] = columns["untreated"] + columns["w"] * columns["effect"] + normal()
    # The chance of being sampled follows the effect's driver and the arm, so weights matter.
    driver = columns[design.driver]
    chance = 0.15 + 0.6 * logistic(1.5 * (driver - driver.mean())) + 0.1 * columns["w"]
    kept = random.uniform(size=rows) < (chance if design.weighted else 1)
    columns.update(weight=1 / chance, site=cluster)
    return {name: values[kept] for name, values in columns.items()}


@cache
def population(scenario: str, constant: bool = False) -> Columns:
    return draw_rows(Design(scenario, constant=constant), 2_000_000, 0)


def as_table(columns: Columns) -> bytes:
    text = io.BytesIO()
    table = np.column_stack(list(columns.values()))
    np.savetxt(text, table, "%.7g", ",", header=",".join(columns), comments="")
    return text.getvalue()


def sample(design: Design, rows: int, seed: int) -> tuple[bytes, Json, Columns]:
    """A table of about that many rows, the settings of its job, and its columns."""
    columns = draw_rows(design, 2 * rows if design.weighted else rows, seed)
    table = as_table(columns)
    settings = roles_of(table)
    settings["weights"] = "weight" if design.weighted else None
    settings["cluster"] = "site" if design.clustered else None
    return table, settings, columns
