"""Weights and clusters."""

import math
import random

import pytest

from tests.accuracy import reports as studies
from tests.accuracy.populations import Design, sample
from tests.harness.server import read_csv
from tests.http.common import as_csv, codes, plain_build_only, problem

FIGURES = ["subgroups?by={}&bins=2", "projection?columns={}", "policy/value?cost=3", "rate"]


def fit(server, rows, **settings):
    return server.model_of(server.submit(server.upload(as_csv(rows)), **settings))


def drawn(design, rows):
    table, settings, _ = sample(design, rows, 4)
    return read_csv(table), settings


@plain_build_only
@pytest.mark.parametrize("scenario", ["both-varied", "measured"])
def test_weights_undo_a_biased_sample_at_any_scale(server, scenario):
    rows, settings = drawn(Design(scenario, weighted=True), 4000)
    model = fit(server, rows, **settings)
    weighted = server.get(model + "/ate")
    ignored = server.get(fit(server, rows, **{**settings, "weights": None}) + "/ate")
    assert weighted["estimate"] == pytest.approx(3, abs=3 * weighted["std_error"])
    assert ignored["estimate"] > weighted["estimate"] + 0.15
    total = sum(float(row["weight"]) for row in rows)
    treated = sum(float(row["weight"]) * float(row["w"]) for row in rows)
    outcomes = sum(float(row["weight"]) * float(row["w"]) * float(row["y"]) for row in rows)
    att = server.get(model + "/ate?estimand=att")
    assert att["mean_treated"] == pytest.approx(outcomes / treated, 1e-4)
    assert att["estimate"] == pytest.approx(
        studies.true_mean(scenario, "att"), abs=3 * att["std_error"]
    )
    mean = (
        sum(float(row["weight"]) * cate for row, cate in zip(rows, server.effects(model))) / total
    )
    assert mean == pytest.approx(weighted["estimate"], abs=0.03)
    scaled = [{**row, "weight": repr(float(row["weight"]) * 2**40)} for row in rows]
    assert server.get(fit(server, scaled, **settings) + "/ate")["estimate"] == weighted["estimate"]


@plain_build_only
@pytest.mark.parametrize("scenario", ["both-varied", "measured"])
def test_copies_within_a_cluster_add_no_certainty_to_any_figure(server, scenario):
    design = Design(scenario)
    rows, settings = drawn(design, 1200)
    rows = [{**row, "site": f"person {i}"} for i, row in enumerate(rows)]
    once = fit(server, rows, **settings)
    copied = fit(server, rows * 4, **{**settings, "cluster": "site"})

    def errors(model):
        found = [server.get(f"{model}/ate?estimand={name}") for name in ("ate", "att")]
        found += [found[0]["cross_checks"][0]]
        for figure in FIGURES:
            found += server.get(f"{model}/{figure.format(design.driver)}")["data"]
        return [figure["std_error"] for figure in found]

    for before, after in zip(errors(once), errors(copied), strict=True):
        assert 0.75 < after / before < 1.6  # it would be 0.5 if the copies counted
    assert server.get(copied + "/diagnostics")["data"][0]["clusters"] == 1200


def test_neither_the_rows_order_nor_a_lone_cluster_misleads(server):
    rows, settings = drawn(Design("both-varied", weighted=True, clustered=True), 330)
    model = fit(server, rows, **settings)
    random.Random(1).shuffle(rows)
    assert server.checkpoint(fit(server, rows, **settings)) == server.checkpoint(model)
    ate = server.get(model + "/ate")
    assert ate["method"] == "dlrce-exact" and "few_clusters" in codes(ate)
    notes = {group["note"] for group in server.get(model + "/subgroups?by=site&bins=100")["data"]}
    assert "too_few_clusters" in notes and None not in notes


@pytest.fixture(scope="module")
def survey(server):
    draw = random.Random(2)
    rows = [
        {
            "w": i % 2,
            "y": draw.gauss(0, 1),
            "x": draw.gauss(0, 1),
            "gaps": ["", 0, 1.5, 2, 3][i % 5],
            "signed": 1 if i != 41 else -9,
            "lopsided": math.exp(30 * (i == 3)),
            "state": "abcde"[i % 5],
            "home": i // 4,
        }
        for i in range(200)
    ]
    return {"dataset_id": server.upload(as_csv(rows))["id"], "treatment": "w", "outcome": "y"}


def test_rows_with_no_weight_are_left_out_and_rest_skips_the_design(server, survey):
    job = {**survey, "weights": "gaps", "cluster": "home", "confounders": "rest"}
    job.update(exclude=["signed", "lopsided", "state"], validate_only=True)
    preview = server.call("POST", "/v1/jobs", job).expect(200).json
    assert (preview["rows_used"], preview["confounders"]) == (120, ["x"])
    assert "no weight above 0" in preview["warnings"][0]["message"]


@pytest.mark.parametrize(
    "settings, code, words",
    [
        ({"weights": "signed"}, "invalid_weights", "Row 42"),
        ({"weights": "state"}, "invalid_weights", "numbers"),
        ({"weights": "lopsided"}, "invalid_weights", "Trim"),
        ({"weights": "gap"}, "unknown_column", "gaps"),
        ({"cluster": "state"}, "too_few_clusters", "confounder"),
        ({"cluster": "home", "confounders": ["home"]}, "repeated_column", "one role"),
        ({"weights": "gaps", "method": "dlrce"}, "design_not_supported", "auto"),
        ({"cluster": "home", "method": "dlrce"}, "design_not_supported", "auto"),
    ],
)
def test_a_design_that_cannot_be_honoured_is_refused(server, survey, settings, code, words):
    refusal = problem(server.call("POST", "/v1/jobs", {**survey, **settings}), 422, code)
    assert words in refusal["detail"] and refusal["pointer"] == "/" + next(iter(settings))
