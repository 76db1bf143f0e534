import json
import statistics
import struct

import pytest

from tests.harness.server import read_csv, simulate
from tests.http.common import QUICK, ROLES, as_csv, codes, problem, stored_chunks


def predict(server, model, rows):
    return server.call("POST", model + "/predict", {"rows": rows}).expect(200).json["data"]


def numeric_rows(table):
    return [
        {name: float(value) if value else None for name, value in row.items()}
        for row in read_csv(table)
    ]


def test_the_average_effect_is_the_mean_of_the_rows(server, model):
    ate = server.get(model + "/ate")
    assert ate["estimate"] == pytest.approx(statistics.mean(server.effects(model)), rel=1e-5)
    assert ate["ci_low"] < ate["estimate"] - ate["std_error"] < ate["estimate"] < ate["ci_high"]
    assert (ate["method"], ate["level"], ate["rows_used"]) == ("dlrce", 0.95, 600)
    assert "residual_confounding" in codes(ate)
    (flat,) = read_csv(server.call("GET", model + "/ate?format=csv").body)
    assert float(flat["ci_low"]) == pytest.approx(ate["ci_low"], rel=1e-10)
    assert flat["warnings"].split() == codes(ate)


def test_the_raw_difference_is_among_the_cross_checks(server, table, model):
    arms = [[row["y"] for row in numeric_rows(table) if row["w"] == arm] for arm in (0, 1)]
    raw = server.get(model + "/ate")["cross_checks"][0]
    assert raw["method"] == "raw_difference"
    assert raw["estimate"] == pytest.approx(statistics.mean(arms[1]) - statistics.mean(arms[0]))
    variance = sum(statistics.variance(arm) / len(arm) for arm in arms)
    assert raw["std_error"] == pytest.approx(variance**0.5, rel=0.01)


def test_without_replicates_the_interval_is_null_and_the_estimate_the_same(server, table, model):
    options = {**QUICK["options"], "replicates": 0}
    ate = server.get(server.train(table, method="dlrce", options=options) + "/ate")
    assert (ate["std_error"], ate["ci_low"], ate["ci_high"]) == (None, None, None)
    assert ate["estimate"] == server.get(model + "/ate")["estimate"]


def test_effects_follow_the_units_of_the_outcome_and_no_others(server, table, model):
    rows = [{**r, "y": 1000 * r["y"] + 5e6, "c1": r["c1"] / 1e4} for r in numeric_rows(table)]
    scaled = [effect / 1000 for effect in server.effects(server.train(as_csv(rows), **QUICK))]
    assert scaled == pytest.approx(server.effects(model), abs=1e-3)


def test_a_yes_no_outcome_gives_probabilities(server):
    rows = read_csv(simulate("gaussian-binary", 600))
    table = as_csv([{**row, "y": "died" if row["y"] == "1" else "lived"} for row in rows])
    body = {"dataset_id": server.upload(table)["id"], **ROLES}
    assert problem(server.call("POST", "/v1/jobs", body), 422, "ambiguous_coding")
    model = server.train(table, **QUICK, outcome_value="died")
    assert all(0 < r["y0"] < 1 and 0 < r["y1"] < 1 for r in server.get(model + "/cate")["data"])
    assert server.get(model + "/ate")["estimate"] > 0


def test_cate_pages_and_streams_the_same_rows(server):
    options = {"width": 4, "epochs": 1, "replicates": 0}
    model = server.train(simulate("measured", 17_000), method="dlrce", options=options)
    streamed = numeric_rows(server.cate_csv(model))
    assert [row["row"] for row in streamed] == list(range(1, 17_001))
    assert all(r["cate"] == pytest.approx(r["y1"] - r["y0"], abs=1e-9) for r in streamed[:100])
    for after, limit in ((0, 1), (8100, 200), (8192, 10), (16_990, 10), (16_995, 50), (17_000, 5)):
        page = server.get(f"{model}/cate?after={after}&limit={limit}")
        assert page == {"data": streamed[after : after + limit], "has_more": after + limit < 17_000}


def test_a_row_gets_the_same_effect_stored_alone_in_a_batch_and_as_csv(server, table, model):
    stored = pytest.approx(server.effects(model), abs=1e-5)
    rows = numeric_rows(table)
    assert [row["cate"] for row in predict(server, model, rows)] == stored
    as_table = server.call("POST", model + "/predict?format=csv", table).expect(200).body
    assert [float(row["cate"]) for row in read_csv(as_table)] == stored
    (alone,) = predict(server, model, [dict(reversed(rows[17].items()))])
    assert alone["cate"] == pytest.approx(server.effects(model)[17], abs=1e-5)
    assert predict(server, model, []) == []


def test_categories_and_missing_values_are_scored_and_surprises_are_flagged(server, table):
    rows = read_csv(table)
    for number, row in enumerate(rows):
        row["q1"] = ["low", "Middle", "high", "middle", ""][number % 5]
        row["m1"] = "" if number % 7 == 0 else row["m1"]
        row["c2"] = "yes" if row["c2"] == "1" else "no"
    model = server.train(as_csv(rows), **QUICK)
    sent = predict(server, model, rows)
    assert [row["cate"] for row in sent] == pytest.approx(server.effects(model), abs=1e-5)
    assert {row["flags"] for row in sent} == {None}
    changes = [{"c2": rows[1]["c2"] == "yes"}, {"q1": "new"}, {"c1": 1e300}, {"c1": None}]
    surprised = predict(server, model, [{**rows[1], **change} for change in changes])
    assert surprised[0]["cate"] == pytest.approx(sent[1]["cate"], abs=1e-5)
    assert [row["flags"] for row in surprised] == [
        None,
        "unknown_category",
        "out_of_range",
        "unexpected_missing",
    ]


def test_bad_rows_to_predict(server, table, model):
    row = numeric_rows(table)[0]
    path = model + "/predict"
    refusal = problem(server.call("POST", path, {"rows": [row, {"q1": 1}]}), 422, "absent_columns")
    assert refusal["pointer"] == "/rows/1" and '"c2"' in refusal["detail"]
    reply = server.call("POST", path, {"rows": [{**row, "m2": "tall"}]})
    assert problem(reply, 422, "not_a_number")["pointer"] == "/rows/0/m2"
    reply = server.call("POST", path, {"rows": [{**row, "m2": "1,234"}]})
    problem(reply, 422, "ambiguous_number")
    problem(server.call("POST", path, row), 422, "invalid_field")
    problem(server.call("POST", path, b'{"rows": ['), 400, "malformed_json")
    problem(server.call("POST", path, b"q1,q2\n1,2\n"), 422, "absent_columns")
    problem(server.call("POST", "/v1/models/nobody/predict", {"rows": []}), 404, "not_found")


def test_a_checkpoint_is_a_safetensors_file(server, model):
    checkpoint = server.checkpoint(model)
    (size,) = struct.unpack("<Q", checkpoint[:8])
    header = json.loads(checkpoint[8 : 8 + size])
    assert all(isinstance(value, str) for value in header.pop("__metadata__").values())
    end = 0
    for tensor in sorted(header.values(), key=lambda tensor: tensor["data_offsets"]):
        length = tensor["shape"][0] * tensor["shape"][1] * int(tensor["dtype"][1:]) // 8
        assert tensor["data_offsets"] == [end, end + length]
        end += length
    assert 8 + size + end == len(checkpoint)
    assert len({name.split(".")[0] for name in header if "." in name}) == 9


def test_a_checkpoint_gives_the_same_answers_on_another_server(start, server, table, model):
    other = start()
    reply = other.call("POST", "/v1/models?name=moved", server.checkpoint(model)).expect(201)
    moved = reply.headers["Location"]
    rows = numeric_rows(table)[:50]
    assert predict(other, "/v1/models/moved", rows) == predict(server, model, rows)
    assert other.get(moved)["ate"] == server.get(model)["ate"]
    assert other.checkpoint(moved) == server.checkpoint(model)
    problem(other.call("GET", moved + "/cate"), 409, "no_training_rows")


def test_a_damaged_checkpoint_is_refused(start, server, model):
    other = start()
    whole = server.checkpoint(model)
    flipped = whole[:-5] + bytes([whole[-5] ^ 1]) + whole[-4:]
    edited = whole.replace(b'\\"rows_used\\":600', b'\\"rows_used\\":900')
    for damaged in (
        b"",
        b"a,b\n1,2\n3,4\n",
        whole[:100],
        whole[:-1],
        whole + b"x",
        flipped,
        edited,
    ):
        problem(other.call("POST", "/v1/models", damaged), 422, "damaged_checkpoint")
    newer = whole.replace(b'"format_version":"1"', b'"format_version":"2"')
    problem(other.call("POST", "/v1/models", newer), 422, "checkpoint_too_new")
    assert other.get("/v1/models")["data"] == [] and stored_chunks(other) == 0


def test_a_name_means_its_newest_model(server, table):
    row = numeric_rows(table)[:1]
    older, newer = (server.train(table, **QUICK, name="weekly", seed=seed) for seed in (1, 2))
    assert predict(server, "/v1/models/weekly", row) == predict(server, newer, row)
    problem(server.call("DELETE", "/v1/models/weekly"), 422, "id_required")
    server.call("DELETE", newer).expect(204)
    assert predict(server, "/v1/models/weekly", row) == predict(server, older, row)
    problem(server.call("POST", newer + "/predict", {"rows": row}), 404, "not_found")
