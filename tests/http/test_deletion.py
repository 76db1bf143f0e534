import pytest

from tests.harness.server import until
from tests.http.common import ENDLESS, QUICK, ROLES, events_of, problem, stored_chunks


@pytest.fixture
def trained(start, table):
    server = start("--workers", 1, "--checkpoint-seconds", 0)
    dataset = server.upload(table)
    job = server.submit(dataset, **ROLES, **QUICK)
    return server, dataset, job, server.model_of(job)


def test_a_dataset_in_use_goes_only_with_cascade_and_stops_its_jobs(trained, table):
    server, dataset, job, model = trained
    running = server.submit(dataset, **ROLES, **ENDLESS)
    until(lambda: len(events_of(server, running)) > 3)
    path = "/v1/datasets/" + dataset["id"]
    problem(server.call("DELETE", path), 409, "in_use")
    server.get(model + "/cate?limit=1")
    server.call("DELETE", path + "?cascade=true").expect(204)
    for gone in (path, model, "/v1/jobs/" + job["id"], "/v1/jobs/" + running["id"]):
        problem(server.call("GET", gone), 404, "not_found")
    until(lambda: stored_chunks(server) == 0)
    server.train(table, **QUICK)


def test_keep_models_leaves_them_as_if_imported(trained, table):
    server, dataset, _, model = trained
    before = server.call("POST", model + "/predict", table).body
    server.call("DELETE", f"/v1/datasets/{dataset['id']}?keep_models=true").expect(204)
    assert (server.get(model)["dataset_id"], server.get(model)["job_id"]) == (None, None)
    assert server.call("POST", model + "/predict", table).body == before
    problem(server.call("GET", model + "/cate"), 409, "no_training_rows")
    assert stored_chunks(server) == 1


def test_deleting_a_job_keeps_its_model_unless_it_cascades(trained):
    server, dataset, job, model = trained
    server.call("DELETE", "/v1/jobs/" + job["id"]).expect(204)
    server.get(model + "/cate?limit=1")
    second = server.submit(dataset, **ROLES, **QUICK)
    second_model = server.model_of(second)
    server.call("DELETE", f"/v1/jobs/{second['id']}?cascade=true").expect(204)
    problem(server.call("GET", second_model), 404, "not_found")

    endless = "/v1/jobs/" + server.submit(dataset, **ROLES, **ENDLESS)["id"]
    problem(server.call("DELETE", endless), 409, "in_use")
    server.call("DELETE", endless + "?cascade=true").expect(204)
    server.call("DELETE", model).expect(204)
    server.call("DELETE", "/v1/datasets/" + dataset["id"]).expect(204)
    until(lambda: stored_chunks(server) == 0)
