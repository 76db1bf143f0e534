"""One question put to several methods, and the list of methods."""

import pytest

from tests.harness.server import read_csv, until
from tests.http.common import ENDLESS, QUICK, ROLES, codes, events_of, problem, stored_chunks


def ask(server, dataset, methods, headers=None, **fields):
    body = {"dataset_id": dataset["id"], **ROLES, "methods": methods, **fields}
    return server.call("POST", "/v1/comparisons", body, headers)


def finish(server, reply):
    return server.finish(reply.expect(202).json)


def test_each_method_says_what_it_is_and_assumes(server):
    methods = server.get("/v1/methods")["data"]
    assert methods[0]["name"] == "auto"
    assert all(method["assumptions"] for method in methods)
    table = read_csv(server.call("GET", "/v1/methods?format=csv").expect(200).body)
    assert [row["name"] for row in table] == [method["name"] for method in methods]


def test_the_table_holds_each_jobs_own_result(server, dataset):
    comparison = finish(server, ask(server, dataset, ["auto", "aipw", QUICK], seed=4))
    assert (comparison["status"], comparison["progress"], comparison["jobs"]) == ("succeeded", 1, 3)
    assert [row["method"] for row in comparison["data"]] == ["auto", "aipw", "dlrce"]
    for row in comparison["data"]:
        ate, job = server.get(f"/v1/models/{row['model_id']}/ate"), f"/v1/jobs/{row['job_id']}"
        assert all(row[key] == ate[key] for key in ("estimate", "ci_low", "ci_high", "rows_used"))
        assert (row["method_used"], row["warnings"].split()) == (ate["method"], codes(ate))
        assert (server.get(job)["comparison_id"], server.get(job)["seed"]) == (comparison["id"], 4)
    table = read_csv(server.call("GET", f"/v1/comparisons/{comparison['id']}?format=csv").body)
    assert [float(row["estimate"]) for row in table] == pytest.approx(
        [row["estimate"] for row in comparison["data"]]
    )
    assert server.get("/v1/comparisons?limit=1")["data"][0]["id"] == comparison["id"]


def test_by_default_every_method_that_can_is_compared(start, table):
    server = start("--workers", 0)
    dataset = server.upload(table)
    methods = server.get("/v1/methods")["data"]
    everything = ask(server, dataset, None).expect(202).json
    assert [row["method"] for row in everything["data"]] == [method["name"] for method in methods]
    assert (everything["status"], everything["warnings"]) == ("queued", [])
    fewer = ask(server, dataset, None, proxies=[], m_bias=[], confounders="rest").expect(202).json
    assert "dlrce-exact" not in [row["method"] for row in fewer["data"]]
    assert "dlrce-exact is left out" in fewer["warnings"][0]["message"]


@pytest.mark.parametrize(
    "methods, fields, code, pointer",
    [
        ([], {}, "invalid_field", "/methods"),
        ("aipw", {}, "invalid_field", "/methods"),
        (["aipw"] * 33, {}, "invalid_field", "/methods"),
        (["aipw", "nothing"], {}, "unknown_method", "/methods/1"),
        (["aipw", {"method": "aipw", "seed": 2}], {}, "invalid_field", "/methods/1"),
        ([{"method": "auto", "options": {"folds": 2}}], {}, "unknown_field", "/methods/0"),
        (
            [{"method": "aipw", "options": {"folds": 1}}],
            {},
            "invalid_field",
            "/methods/0/options/folds",
        ),
        (["aipw", "dlrce-exact"], {"proxies": [], "m_bias": []}, "no_latents", "/methods/1"),
        (["aipw"], {"method": "aipw"}, "unknown_field", "/method"),
        (["aipw"], {"outcome": "absent"}, "unknown_column", "/outcome"),
        (["aipw"], {"dataset_id": "absent"}, "unknown_dataset", "/dataset_id"),
    ],
)
def test_a_bad_request_names_its_fault_and_queues_nothing(
    server, dataset, methods, fields, code, pointer
):
    newest = server.get("/v1/jobs?limit=1")["data"]
    assert problem(ask(server, dataset, methods, **fields), 422, code)["pointer"] == pointer
    assert [job["id"] for job in server.get("/v1/jobs?limit=1")["data"]] == [
        job["id"] for job in newest
    ]


def test_a_retry_makes_no_twin_and_a_full_queue_takes_none(start, table):
    server = start("--workers", 0, "--max-queued-jobs", 3)
    dataset, key = server.upload(table), {"Idempotency-Key": "once"}
    first, again = (ask(server, dataset, ["aipw", "auto"], key).expect(202) for _ in range(2))
    assert again.json == first.json and again.headers["Idempotent-Replayed"]
    problem(ask(server, dataset, ["aipw"], key), 422, "idempotency_key_reused")
    assert ask(server, dataset, ["aipw", "auto"]).json["code"] == "queue_full"
    assert len(server.get("/v1/jobs")["data"]) == 2


def test_cancelling_and_deleting_reach_every_job(start, table):
    server = start("--workers", 1)
    dataset = server.upload(table)
    chunks = stored_chunks(server)
    reply = ask(server, dataset, [QUICK, ENDLESS, "aipw"]).expect(202)
    address = reply.headers["Location"]
    server.finish(server.get(f"/v1/jobs/{reply.json['data'][0]['job_id']}"))
    problem(server.call("DELETE", address), 409, "in_use")
    assert server.get(address + "?wait=0.05")["jobs"] == 3
    cancelled = server.call("POST", address + "/cancel").expect(200).json
    assert [row["status"] for row in cancelled["data"]] == ["succeeded", "cancelled", "cancelled"]
    assert cancelled["status"] == "cancelled"
    server.call("DELETE", address + "?cascade=true").expect(204)
    problem(server.call("GET", address), 404, "not_found")
    assert server.get("/v1/jobs")["data"] == server.get("/v1/models")["data"] == []
    until(lambda: stored_chunks(server) == chunks)  # the worker may still be dropping a snapshot


def stages_of(server, row):
    return {event["stage"] for event in events_of(server, {"id": row["job_id"]})}


def test_a_first_stage_is_fitted_once_and_changes_no_bit(start, table):
    server = start("--workers", 3)
    dataset = server.upload(table)
    other_folds = {"method": "linear-dr", "options": {"folds": 3}}
    rows = finish(server, ask(server, dataset, ["linear-dml", "r-learner", other_folds]))["data"]
    assert ["crossfit" in stages_of(server, row) for row in rows] == [True, False, True]
    alone = server.model_of(server.submit(dataset, **ROLES, method="r-learner"))
    assert server.checkpoint(alone) == server.checkpoint(f"/v1/models/{rows[1]['model_id']}")


@pytest.mark.parametrize("method, ending", [("POST", "/cancel"), ("DELETE", "?cascade=true")])
def test_a_job_does_not_wait_for_one_that_is_gone(start, table, method, ending):
    server = start("--workers", 0)
    reply = ask(server, server.upload(table), ["linear-dml", "linear-dr"]).expect(202)
    assert server.call(method, f"/v1/jobs/{reply.json['data'][0]['job_id']}{ending}").status < 300
    server.stop()
    server.flags = []
    server.start()
    assert finish(server, reply)["data"][-1]["status"] == "succeeded"
