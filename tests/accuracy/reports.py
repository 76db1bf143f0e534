"""The studies of the reports. Each yields one line a target."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, Callable, Iterator

import numpy as np

from tests.accuracy.populations import SCENARIOS, Columns, Design, population, sample
from tests.accuracy.studies import LARGE, SMALL, Line, mean
from tests.harness.server import Json, Server, read_csv

SIMULATIONS = 400
COST = 3
Figures = dict[str, float]


@contextmanager
def fitted(server: Server, design: Design, rows: int, seed: int) -> Iterator[tuple[str, Columns]]:
    table, settings, columns = sample(design, rows, seed)
    dataset = server.upload(table)
    yield server.model_of(server.submit(dataset, **settings)), columns
    server.call("DELETE", f"/v1/datasets/{dataset['id']}?cascade=true").expect(204)


def over_seeds(measure: Callable[[int], Figures], seeds: int) -> dict[str, list[float]]:
    figures = defaultdict(list)
    with ThreadPoolExecutor(3) as clients:
        for one in clients.map(measure, range(1, seeds + 1)):
            for name, value in one.items():
                figures[name].append(value)
    return figures


@cache
def true_mean(scenario: str, estimand: str, column: str = "effect") -> float:
    everyone = population(scenario)
    treated, chance = everyone["w"], everyone["propensity"]
    weights = {"att": treated, "atc": 1 - treated, "overlap": chance * (1 - chance)}
    return float(np.average(everyone[column], weights=weights.get(estimand)))


@cache
def effects_along_driver(scenario: str) -> tuple[Any, Any]:
    everyone = population(scenario)
    order = np.argsort(everyone[SCENARIOS[scenario][1]])
    return everyone[SCENARIOS[scenario][1]][order], np.cumsum(everyone["effect"][order])


def true_groups(scenario: str, groups: list[Json]) -> Any:
    values, sums = effects_along_driver(scenario)
    cuts = [0, *np.searchsorted(values, [group["high"] for group in groups[:-1]]), len(sums) - 1]
    return np.diff(sums[cuts]) / np.diff(cuts)


@cache
def true_slope(scenario: str) -> float:
    everyone = population(scenario)
    return float(np.polyfit(everyone[SCENARIOS[scenario][1]], everyone["effect"], 1)[0])


def holds(figure: Json, truth: float, name: str = "") -> float:
    low, high = figure[name + "ci_low"], figure[name + "ci_high"]
    return float(low is not None and low <= truth <= high)


def row_coverage(server: Server, model: str, effects: Any) -> tuple[float, float]:
    """The share of rows whose interval holds their effect, and the intervals' mean width."""
    rows = read_csv(server.cate_csv(model))
    low, high = (np.array([float(row[end]) for row in rows]) for end in ("ci_low", "ci_high"))
    return mean((low <= effects) & (effects <= high)), mean(high - low)


def coverage_of(server: Server, design: Design, seed: int) -> Figures:
    name = design.scenario
    with fitted(server, design, SMALL, seed) as (model, columns):
        figures = {}
        for estimand in ("ate", "att", "atc", "overlap"):
            reply = server.get(f"{model}/ate?estimand={estimand}")
            figures[estimand] = holds(reply, true_mean(name, estimand))
        baseline = true_mean(name, "ate", "untreated")
        figures["mean"] = holds(server.get(model + "/ate"), baseline, "mean_untreated_")
        groups = server.get(f"{model}/subgroups?by={design.driver}&bins=4")["data"]
        for i, truth in enumerate(true_groups(name, groups)):
            figures[f"quarter {i + 1}"] = holds(groups[i], truth)
        slope = server.get(f"{model}/projection?columns={design.driver}")["data"][1]
        figures["slope"] = holds(slope, true_slope(name))
        figures["rows"], figures["width"] = row_coverage(server, model, columns["effect"])
        return figures


def intervals(server: Server, seeds: int = SIMULATIONS) -> Iterator[Line]:
    """How often the reports' 95% intervals hold the truth: 400 seeds at 2,000 rows."""
    for scenario in SCENARIOS:
        for weighted, clustered in ((False, False), (True, False), (False, True), (True, True)):
            design = Design(scenario, weighted, clustered)
            runs = over_seeds(partial(coverage_of, server, design), seeds)
            shares = {name: mean(values) for name, values in runs.items()}
            rows, width = shares.pop("rows"), shares.pop("width")
            text = "  ".join(f"{name} {share:.1%}" for name, share in shares.items())
            text = f"{design!s:33} {text}  rows {rows:.1%} (width {width:.2f})"
            yield text, min(shares.values()) >= 0.9 and rows >= 0.85


def rejections_of(server: Server, design: Design, seed: int) -> Figures:
    with fitted(server, design, SMALL, seed) as (model, _):
        tests = server.get(model + "/calibration")["data"] + server.get(model + "/rate")["data"]
        figures = {test.get("curve", "calibration"): test["p_value"] < 0.05 for test in tests}
        over_all = server.get(f"{model}/policy/value?cost={COST}")["data"][1]
        columns = server.get(model + "/importance")["data"]
        figures["policy"] = over_all["ci_low"] > 0
        figures["importance"] = mean(column["ci_low"] > 0 for column in columns)
        return figures


def variation(server: Server, seeds: int = SIMULATIONS) -> Iterator[Line]:
    """How often the tests find variation at 5%: 400 seeds without any, and 40 with."""
    for scenario in SCENARIOS:
        plain, complex_ = Design(scenario, constant=True), Design(scenario, True, True, True)
        for design in (plain, complex_, Design(scenario)):
            count = seeds if design.constant else max(seeds // 10, 1)
            runs = over_seeds(partial(rejections_of, server, design), count)
            shares = {name: mean(values) for name, values in runs.items()}
            text = "  ".join(f"{name} {share:.1%}" for name, share in shares.items())
            met = max(shares.values()) <= 0.08 if design.constant else shares["calibration"] >= 0.8
            yield f"{design!s:43} {text}", met


def treated_by(rules: list[Json], columns: Columns) -> Any:
    """Applies the rules as a reader would, to columns of numbers."""
    treated = np.zeros(len(columns["w"]), bool)
    for rule in rules:
        inside = np.ones_like(treated)
        for name, sign, bound in re.findall(r"(\w+) (<=|>) (\S+)", rule["rule"]):
            inside &= (columns[name] > float(bound)) == (sign == ">")
        treated |= inside & (rule["action"] == "treat")
    return treated


def decision_of(server: Server, scenario: str, seed: int) -> Figures:
    design, everyone = Design(scenario), population(scenario)
    with fitted(server, design, LARGE, seed) as (model, _):
        att = server.get(model + "/ate?estimand=att")["estimate"]
        halves = server.get(f"{model}/subgroups?by={design.driver}&bins=2")["data"]
        rules = server.get(f"{model}/policy?cost={COST}")["data"]
        value = server.get(f"{model}/policy/value?cost={COST}")["data"][0]
    gains = everyone["effect"] - COST
    gained, uniform = np.mean(gains * treated_by(rules, everyone)), max(gains.mean(), 0)
    misses = [half["estimate"] for half in halves] - true_groups(scenario, halves)
    return {
        "att": abs(att / true_mean(scenario, "att") - 1),
        "lower": abs(misses[0]),
        "upper": abs(misses[1]),
        "policy": (gained - uniform) / (np.maximum(gains, 0).mean() - uniform),
        "value": holds(value, gained),
    }


def decisions(server: Server, seeds: int = 40) -> Iterator[Line]:
    """`both-varied` at 10,000 rows: the mean and the worst of 40 seeds."""
    runs = over_seeds(partial(decision_of, server, "both-varied"), seeds)
    att, policy = runs["att"], runs["policy"]
    yield f"effect on the treated  error {mean(att):.1%}, at worst {max(att):.1%}", mean(
        att
    ) <= 0.03
    for half in ("lower", "upper"):
        error = mean(runs[half])
        yield f"{half} half by m1  error {error:.3f}, at worst {max(runs[half]):.3f}", error <= 0.15
    text = f"policy tree  {mean(policy):.1%} of the best gain, at worst {min(policy):.1%}"
    yield f"{text}; its value's interval held {mean(runs['value']):.0%}", mean(policy) >= 0.9
