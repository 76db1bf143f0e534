import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.server import read_csv, until
from tests.http.common import ENDLESS, QUICK, ROLES, as_csv, codes, events_of, problem


def test_a_job_echoes_its_settings_and_ends_with_a_model(server, dataset):
    body = {"dataset_id": dataset["id"], **ROLES, **QUICK, "name": "echo"}
    reply = server.call("POST", "/v1/jobs", body).expect(202)
    job = reply.json
    assert reply.headers["Location"] == "/v1/jobs/" + job["id"]
    assert {key: job[key] for key in ROLES} == ROLES
    assert (job["treated_value"], job["seed"], job["options"]["batch_size"]) == (1, 1, 256)
    done = server.finish(job)
    assert (done["status"], done["progress"], done["error"]) == ("succeeded", 1, None)
    assert server.get("/v1/models/echo")["id"] == done["model_id"]
    assert done in server.get("/v1/jobs")["data"]


@pytest.mark.parametrize(
    "change, code, pointer, words",
    [
        ({"dataset_id": "nothing"}, "unknown_dataset", "/dataset_id", "nothing"),
        ({"dataset_id": None}, "missing_field", "/dataset_id", "dataset_id"),
        ({"outcome": None}, "missing_field", "/outcome", "outcome"),
        ({"treatmnet": "w"}, "unknown_field", "/treatmnet", "treatment"),
        ({"proxies": ["q1", "Q2"]}, "unknown_column", "/proxies/1", 'mean "q2"'),
        ({"proxies": "q1"}, "invalid_field", "/proxies", "list"),
        ({"confounders": ["q1"]}, "repeated_column", "/confounders/0", "q1"),
        ({"confounders": ["w"]}, "repeated_column", "/confounders/0", "treatment"),
        (
            {"treatment": "c1", "confounders": []},
            "treatment_not_binary",
            "/treatment",
            "treated_above",
        ),
        ({"outcome": "true_cate"}, "constant_outcome", "/outcome", "true_cate"),
        ({"treatment": "true_cate"}, "treatment_not_binary", "/treatment", "one value"),
        ({"treated_value": 2}, "unknown_value", "/treated_value", '"0" and "1"'),
        ({"outcome_value": 1}, "invalid_field", "/outcome_value", "two values"),
        ({"method": "magic"}, "unknown_method", "/method", "dlrce"),
        ({"seed": 1.5}, "invalid_field", "/seed", "whole"),
        ({"name": "a/b"}, "invalid_name", "/name", "letters"),
        ({"options": {"a/b": 1}}, "unknown_field", "/options/a~1b", "width"),
        ({"options": {"width": "8"}}, "invalid_field", "/options/width", "1024"),
        ({"options": {"width": 1024, "depth": 8}}, "model_too_large", "/options", "limit"),
    ],
)
def test_a_job_that_cannot_run_is_never_queued(server, dataset, change, code, pointer, words):
    before = server.get("/v1/jobs?limit=1")["data"][:1]
    body = {"dataset_id": dataset["id"], **ROLES, "method": "dlrce", **change}
    refusal = problem(server.call("POST", "/v1/jobs", body), 422, code)
    assert refusal["pointer"] == pointer and words in refusal["detail"]
    assert [job["id"] for job in server.get("/v1/jobs?limit=1")["data"]] == [
        job["id"] for job in before
    ]


@pytest.mark.parametrize("body", [b"", b'{"a":\n  1,}', b'{"seed": 1, "seed": 2}', b"\xff"])
def test_malformed_json(server, body):
    problem(server.call("POST", "/v1/jobs", body), 400, "malformed_json")


def test_an_oversized_job(server):
    problem(server.call("POST", "/v1/jobs", b" " * 2_000_000), 413, "body_too_large")


@pytest.mark.parametrize(
    "no, yes, named",
    [("No", "YES", None), ("false", "True", None), ("control", "Treated", None)]
    + [(2, 1, 1), (1, 2, "2"), ("b", "a", "a")],
)
def test_any_coding_of_the_treatment_gives_the_same_effect(server, table, model, no, yes, named):
    rows = [{**row, "w": yes if row["w"] == "1" else no} for row in read_csv(table)]
    dataset = server.upload(as_csv(rows))
    if named:
        reply = server.post_job(dataset, **ROLES)
        problem(reply, 422, "ambiguous_coding")
    job = server.submit(dataset, **ROLES, **QUICK, treated_value=named)
    assert job["treated_value"] is not None
    assert server.effects(server.model_of(job)) == server.effects(model)


def test_rows_without_a_treatment_or_an_outcome_are_dropped_but_keep_their_numbers(server, table):
    rows = read_csv(table)
    rows[0]["y"], rows[2]["w"], rows[3]["c1"] = "", "NA", ""
    model = server.train(as_csv(rows), **QUICK)
    ate = server.get(model + "/ate")
    assert ate["rows_used"] == len(rows) - 2 and "rows_dropped" in codes(ate)
    assert [row["row"] for row in server.get(model + "/cate?limit=3")["data"]] == [2, 4, 5]


def test_useless_and_dangerous_covariates_are_named(server, table, model):
    rows = read_csv(table)
    for number, row in enumerate(rows):
        row.update(copy=row["c1"], dose=int(row["w"]) * (1 + number % 3), again=row["y"])
    dataset = server.upload(as_csv(rows))
    roles = {**ROLES, "confounders": ["c1", "c2", "copy", "true_cate"]}
    job = server.submit(dataset, **roles, **QUICK)
    assert codes(job) == ["duplicate_column", "constant_column"]
    assert server.effects(server.model_of(job)) == server.effects(model)
    for column, code in (("dose", "treatment"), ("again", "outcome")):
        body = {"dataset_id": dataset["id"], **ROLES, "confounders": [column]}
        refusal = problem(server.call("POST", "/v1/jobs", body), 422, "covariate_reveals_" + code)
        assert column in refusal["detail"]


def test_too_few_rows(server, table):
    dataset = server.upload(b"\n".join(table.splitlines()[:15]))
    problem(server.post_job(dataset, **ROLES), 422, "too_few_rows")


def test_a_diverged_fit_is_a_failed_job(server, dataset):
    options = {"learning_rate": 1000, "epochs": 20}
    job = server.finish(server.submit(dataset, **ROLES, method="dlrce", options=options))
    assert (job["status"], job["error"]["code"], job["model_id"]) == ("failed", "diverged", None)


def test_early_stopping_reports_its_choice_and_that_choice_repeats_the_fit(server, dataset):
    options = {"width": 8, "replicates": 0}
    job = server.finish(server.submit(dataset, **ROLES, method="dlrce", options=options))
    search = [event for event in events_of(server, job) if event["stage"] == "search"]
    assert search[-1]["held_out_loss"] < search[0]["held_out_loss"]
    again = server.submit(dataset, **ROLES, method="dlrce", options=job["options"])
    assert server.effects(server.model_of(again)) == server.effects(server.model_of(job))


def test_events_give_every_epoch_as_a_table_and_as_a_stream(server, dataset):
    job = server.submit(dataset, **ROLES, **QUICK)
    path = f"/v1/jobs/{job['id']}/events"
    live = {"Accept": "text/event-stream"}
    stream = server.call("GET", path, headers=live).expect(200).body.decode()
    events = events_of(server, job)
    assert [json.loads(line[6:]) for line in stream.split("\n") if line[:5] == "data:"] == events
    assert [e["status"] for e in events if not e["stage"]] == ["queued", "running", "succeeded"]
    epochs = [event for event in events if event["stage"] == "fit"]
    assert [event["step"] for event in epochs] == list(range(1, 41))
    assert epochs[-1]["loss"] < epochs[0]["loss"]
    assert [event["progress"] for event in events] == sorted(e["progress"] for e in events)

    assert server.get(path + "?after=2&limit=3") == {"data": events[2:5], "has_more": True}
    assert len(read_csv(server.call("GET", path + "?format=csv").body)) == len(events)
    resumed = server.call("GET", path, headers={**live, "Last-Event-ID": str(len(events) - 1)})
    assert resumed.body.count(b"data:") == 1
    server.call("GET", path, headers={**live, "Last-Event-ID": str(len(events))}).expect(204)


def test_cancelling_frees_the_worker_and_wakes_those_who_wait(start, table):
    server = start("--workers", 1)
    dataset = server.upload(table)
    running, queued = (server.submit(dataset, **ROLES, **ENDLESS) for _ in range(2))
    last = server.submit(dataset, **ROLES, **QUICK)
    until(lambda: len(events_of(server, running)) > 3)
    assert server.get(f"/v1/jobs/{queued['id']}?wait=0.05")["status"] == "queued"
    # More waiters than the server has threads.
    with ThreadPoolExecutor(40) as clients:
        waits = [clients.submit(server.get, f"/v1/jobs/{running['id']}?wait=50") for _ in range(40)]
        for job in (queued, running, running):
            reply = server.call("POST", f"/v1/jobs/{job['id']}/cancel").expect(200)
            assert reply.json["status"] == "cancelled"
        assert {wait.result()["status"] for wait in waits} == {"cancelled"}
    server.model_of(last)
    assert server.call("POST", f"/v1/jobs/{last['id']}/cancel").json["status"] == "succeeded"
    assert len(server.get("/v1/models")["data"]) == 1
