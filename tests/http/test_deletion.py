import random

import pytest

from tests.harness.server import reading, until
from tests.http.common import (
    ENDLESS,
    QUICK,
    ROLES,
    events_of,
    problem,
    query,
    stored_chunks,
    sqlite_only,
)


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


def stored_bytes(server):
    return b"".join(path.read_bytes() for path in server.data_dir.iterdir())


@sqlite_only
def test_a_deleted_dataset_leaves_no_byte_and_gives_back_its_space(start, table):
    server = start()
    empty = len(stored_bytes(server))
    header, *lines = table.splitlines()
    rows = [
        b"%s,secret%d,secret-%d,%s" % (line, n % 3, n, b"secret" * 2000)
        for n, line in enumerate(lines)
    ]
    dataset = server.upload(b"\n".join([header + b",group,who,notes", *rows]))
    roles = {**ROLES, "confounders": ["c1", "group"], "id_column": "who"}
    server.model_of(server.submit(dataset, **roles, **QUICK))
    later = server.upload(table)
    assert stored_bytes(server).count(b"secret") > 10**6
    server.call("DELETE", f"/v1/datasets/{dataset['id']}?cascade=true").expect(204)
    assert stored_bytes(server).count(b"secret") == 0
    assert len(stored_bytes(server)) < empty + 2 * len(table)
    assert server.call("GET", f"/v1/datasets/{later['id']}/source").body == table


@sqlite_only
def test_rows_that_moved_between_pages_leave_no_copy(start):
    server, chance, kept = start(), random.Random(0), {}
    for number in range(1200):
        if len(kept) < 30 or chance.random() < 0.55:
            mark = b"secret%05dx" % number
            rows = (mark + b",1\nz,2\n") * int(10 ** chance.uniform(0, 3.5))
            kept[mark] = server.upload(b"a,b\n" + rows)["id"]
        else:
            mark = chance.choice(list(kept))
            server.call("DELETE", "/v1/datasets/" + kept.pop(mark)).expect(204)
            assert stored_bytes(server).count(mark) == 0
    assert query(server, "PRAGMA integrity_check") == "ok"


@sqlite_only
def test_erasure_waits_for_a_long_read_and_covers_refused_uploads(start):
    server = start()
    dataset = server.upload(b"a\nsecret\n")
    with reading(server.data_dir) as reader:
        reader.execute("SELECT count(*) FROM datasets")
        server.call("DELETE", "/v1/datasets/" + dataset["id"]).expect(204)
        assert server.metrics()["erasure_held_up"] == 1
    server.call("POST", "/v1/datasets", b"a\n" + b"secret\n" * 800_000 + b'"').expect(422)
    until(lambda: b"secret" not in stored_bytes(server))
    until(lambda: server.metrics()["erasure_held_up"] == 0)
