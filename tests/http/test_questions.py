"""Jobs and predictions, said as people think of them."""

import datetime
import gzip
import json
import random

import pytest

from tests.harness.server import read_csv
from tests.http.common import QUICK, ROLES, as_csv, codes, plain_build_only, problem


def changed(table, **columns):
    """Each argument makes a column from a row's number and its cells."""
    rows = read_csv(table)
    for i, row in enumerate(rows):
        row.update({name: make(i, row) for name, make in columns.items()})
    return as_csv(rows)


def validate(server, dataset, **settings):
    return server.post_job(dataset, validate_only=True, **{**ROLES, **settings})


def estimate(server, model):
    return server.get(model + "/ate")["estimate"]


def test_validation_resolves_the_rest_and_queues_nothing(start, table):
    server = start()
    extra = {"serial": lambda i, _: 1000 + i, "y": lambda i, row: row["y"] if i else ""}
    dataset = server.upload(changed(table, **extra, later=lambda i, _: i % 7))
    settings = {"confounders": "rest", "exclude": ["later", "true_cate"], "id_column": "serial"}
    result = validate(server, dataset, **settings).expect(200).json
    assert result["confounders"] == ["c1", "c2"]
    assert (result["rows_used"], result["rows_dropped"]) == (599, 1)
    assert "rows_dropped" in codes(result)
    assert server.get("/v1/jobs")["data"] == []
    misspelt = validate(server, dataset, confounders="rest", exclude=["latr"])
    assert '"later"' in problem(misspelt, 422, "unknown_column")["detail"]


def test_a_dose_needs_a_threshold(server, table, model):
    dataset = server.upload(changed(table, w=lambda i, row: 8 + 5 * int(row["w"]) + i % 5))
    assert "treated_above" in validate(server, dataset).expect(422).json["detail"]
    validate(server, dataset, treated_above=99).expect(422)
    split = server.model_of(server.submit(dataset, **ROLES, **QUICK, treated_above=12))
    assert estimate(server, split) == estimate(server, model)


def test_an_outcome_can_be_split_too(server, table, dataset):
    split = server.model_of(server.submit(dataset, **ROLES, **QUICK, outcome_above=2))
    by_hand = server.train(changed(table, y=lambda _, row: int(float(row["y"]) > 2)), **QUICK)
    assert estimate(server, split) == estimate(server, by_hand)


def test_ids_are_kept_as_typed_in_every_per_row_result(server, table):
    ids = ["007", "7", "=1+1"] + [str(9_000_000_000_000_000_001 + i) for i in range(597)]
    named = changed(table, key=lambda i, _: ids[i], y=lambda i, row: "" if i == 3 else row["y"])
    dataset = server.upload(named)
    model = server.model_of(server.submit(dataset, **ROLES, **QUICK, id_column="key"))
    page = server.get(model + "/cate?limit=3&after=1")["data"]
    assert [row["id"] for row in page] == [ids[1], ids[2], ids[4]]
    stored = read_csv(server.cate_csv(model))
    assert [row["id"] for row in stored] == ["007", "7", "'=1+1"] + ids[4:]
    for body in (named, {"dataset_id": dataset["id"]}):
        scored = server.call("POST", model + "/predict", body).expect(200).json["data"]
        assert [row["id"] for row in scored] == ids


def test_every_shape_of_rows_gets_the_same_predictions(server, table, dataset, model):
    rows = [{name: float(cell) for name, cell in row.items()} for row in read_csv(table)]
    split = {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}
    expected = server.call("POST", model + "/predict", {"rows": rows}).expect(200).json
    for body, headers in (
        ({"dataframe_records": rows}, None),
        ({"dataframe_split": split}, None),
        (json.dumps(rows).encode(), {"Content-Type": "application/json"}),
        (gzip.compress(table.replace(b",", b";").replace(b".", b",")), None),
        ({"dataset_id": dataset["id"]}, None),
    ):
        assert server.call("POST", model + "/predict", body, headers).expect(200).json == expected


def test_options_for_reading_apply_to_json_rows_too(server, table, model):
    row = read_csv(table)[0]
    coded = server.call("POST", model + "/predict?missing=-99", {"rows": [{**row, "c1": -99}]})
    absent = server.call("POST", model + "/predict", {"rows": [{**row, "c1": None}]})
    assert coded.expect(200).json == absent.json


def test_a_large_dataset_is_scored_as_a_stream(server, table, model):
    header, rows = table.split(b"\n", 1)
    dataset = server.upload(header + b"\n" + rows * 60)
    reply = server.call("POST", model + "/predict?format=csv", {"dataset_id": dataset["id"]})
    assert reply.expect(200).headers["Transfer-Encoding"] == "chunked"
    effects = [float(row["cate"]) for row in read_csv(reply.body)]
    assert effects == pytest.approx(server.effects(model) * 60, abs=1e-3)


def test_dates_are_covariates_unless_day_and_month_cannot_be_told_apart(server, table):
    def with_days(spelling, count):
        days = [datetime.date(2020, 1 + i % 11, 1 + i % count) for i in range(600)]
        return changed(table, c1=lambda i, _: days[i].strftime(spelling))

    iso = server.train(with_days("%Y-%m-%d", 28), **QUICK)
    european = server.train(with_days("%d/%m/%Y", 28), **QUICK)
    assert estimate(server, european) == estimate(server, iso)
    unclear = server.upload(with_days("%d/%m/%Y", 12))
    assert "date_order" in problem(validate(server, unclear), 422, "ambiguous_date")["detail"]
    validate(server, unclear, confounders=["c2"]).expect(200)


@pytest.mark.parametrize(
    "make, code",
    [
        (lambda i, row: 1000 + i, "identifier_as_covariate"),
        (lambda i, row: float(row["y"]) + float(row["c1"]), "covariate_reveals_outcome"),
        (lambda i, row: float(row["y"]) + i % 3 / 10, "close_to_outcome"),
        (lambda i, row: int(row["w"]) * (1 + i % 3), "covariate_reveals_treatment"),
    ],
    ids=["id", "sum", "echo", "dose"],
)
def test_a_covariate_that_should_not_be_one_is_named(server, table, make, code):
    dataset = server.upload(changed(table, suspect=make))
    reply = validate(server, dataset, confounders=["c1", "suspect"]).json
    complaints = reply.get("warnings", [reply])
    assert code in [each["code"] for each in complaints if "suspect" in str(each)]


def test_too_many_categories_stop_only_the_job_that_uses_them(start, table):
    server = start("--max-categories", 5)
    dataset = server.upload(changed(table, town=lambda i, _: f"town {i % 6}"))
    validate(server, dataset).expect(200)
    refusal = problem(validate(server, dataset, confounders=["town"]), 422, "too_many_categories")
    assert "limit on categories" in refusal["detail"]


@plain_build_only
def test_without_an_effect_the_interval_covers_zero_even_with_heavy_tails(server):
    draw = random.Random(7)
    covered = 0
    for _ in range(40):
        rows = []
        for _ in range(400):
            cause = draw.gauss(0, 1)
            outcome = 1e9 * (cause + draw.paretovariate(2.5))
            rows.append({"c1": cause, "w": int(cause + draw.gauss(0, 2) > 0), "y": outcome})
        ate = server.get(server.train(as_csv(rows)) + "/ate")
        covered += ate["ci_low"] < 0 < ate["ci_high"]
    assert covered >= 34
