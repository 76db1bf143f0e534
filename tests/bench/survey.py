"""What the targets leave out: every method on tables of every shape, and every route."""

import statistics
import time
from pathlib import Path
from typing import Any, Iterator

from tests.bench.common import ALL_CORES, ROUNDS, run_peer, seconds
from tests.bench.shapes import SHAPES, draw
from tests.harness import contract
from tests.harness.postgres import Postgres
from tests.harness.server import ENDED, Json, Server, read_csv

# In seconds. A job is cancelled after that, and shows how far it came.
PATIENCE = {"auto": 120, "linear-dml": 120}
USUAL_PATIENCE = 10


def time_job(server: Server, dataset: Json, method: str, **settings: Any) -> str:
    start = time.perf_counter()
    deadline = start + PATIENCE.get(method, USUAL_PATIENCE)
    reply = server.post_job(dataset, method=method, **settings)
    if reply.status != 202:
        return str(reply.json["code"])
    job = reply.json
    while job["status"] not in ENDED and (left := deadline - time.perf_counter()) > 0:
        job = server.get(f"/v1/jobs/{job['id']}?wait={left:.3f}")
    took = time.perf_counter() - start
    server.call("DELETE", f"/v1/jobs/{job['id']}?cascade=true").expect(204)
    if job["status"] in ENDED:
        return f"{took:.2f} s" if job["status"] == "succeeded" else str(job["error"]["code"])
    return f"{job['progress']:.0%} in {took:.0f} s"


def shapes(folder: Path) -> None:
    """Each method with its defaults, alone on all cores; and `linear-dml` beside its peer."""
    for name, shape in SHAPES.items():
        table, roles = draw(shape)
        with Server(folder / name) as server:
            dataset: Json = {}
            print(f"{name}: upload {seconds(lambda: dataset.update(server.upload(table))):.2f} s")
            for method in (method["name"] for method in server.get("/v1/methods")["data"]):
                took = time_job(server, dataset, method, **roles)
                peak = f", {server.peak_memory() / 1e6:.0f} MB" * (method == "auto")
                print(f"    {method:18} {took}{peak}", flush=True)
            ours = time_job(server, dataset, "linear-dml", **roles, options={"folds": 2})
        (folder / "table.csv").write_bytes(table)
        (peer,) = run_peer("adjustment_peer.py", "linear-dml", len(ALL_CORES), folder / "table.csv")
        print(f"    with two folds, linear-dml {ours}; {peer['name']} {peer['seconds']:.2f} s")


def requests_of(server: Server, table: bytes, roles: Json) -> Iterator[tuple[str, str, str, Any]]:
    """A label, a method, a path and a body for every route that can be called again and again."""
    dataset = server.upload(table)
    question = {"dataset_id": dataset["id"], **roles}
    comparison = server.finish(server.compare(dataset, **roles, methods=["auto"]))
    (row,) = comparison["data"]
    ids = {"datasets": question["dataset_id"], "jobs": row["job_id"], "models": row["model_id"]}
    ids.update(comparisons=comparison["id"], simulations="both", console="main.js")
    for method, template, operation in contract.operations():
        steps = template.split("/")
        if method == "GET" and not template.endswith("/learners"):  # the latent model has none
            path = (
                template.replace("{id}", ids[steps[steps.index("{id}") - 1]])
                if "{id}" in steps
                else template
            )
            yield template, method, path + "?by=c1" * template.endswith("/subgroups"), None
    model = "/v1/models/" + row["model_id"]
    yield "cate as CSV", "GET", model + "/cate?format=csv", None
    yield "cate, sorted", "GET", model + "/cate?sort=-cate", None
    yield "predict one row", "POST", model + "/predict", {"rows": read_csv(table[:999])[:1]}
    yield "predict the file", "POST", model + "/predict?format=csv", table
    yield "upload", "POST", "/v1/datasets", table
    yield "validate a job", "POST", "/v1/jobs", {**question, "validate_only": True}
    yield "import a checkpoint", "POST", "/v1/models", server.checkpoint(model)


def time_routes(server: Server) -> dict[str, str]:
    table, roles = draw(SHAPES["usual"])
    times = {}
    for label, method, path, body in requests_of(server, table, roles):

        def call() -> None:
            reply = server.call(method, path, body)
            if reply.status >= 300:
                raise AssertionError(f"{path}: {reply.body!r}")

        first, *later = (1e3 * seconds(call) for _ in range(1 + ROUNDS))
        times[label] = f"{first:8.1f} {statistics.median(later):8.1f}"
    dataset = server.upload(table)
    for label, count in (("a job alone", 1), ("each of 8 jobs at once", 8)):
        jobs = (server.submit(dataset, **roles) for _ in range(count))
        took = seconds(lambda: [server.model_of(job) for job in list(jobs)])
        times[label] = f"{1e3 * took / count:8.1f} {'':8}"
    path = f"/v1/datasets/{dataset['id']}?cascade=true"
    took = seconds(lambda: server.call("DELETE", path).expect(204))
    return {**times, "delete those and their dataset": f"{1e3 * took:8.1f} {'':8}"}


def routes(folder: Path) -> None:
    """On the usual table and the default method's model."""
    with Server(folder / "sqlite") as server:
        on_sqlite = time_routes(server)
    with Postgres() as postgres, postgres.database() as url:
        with Server(folder / "postgresql", DLRCE_DATABASE=url) as server:
            on_postgres = time_routes(server)
    print(f"{'ms, first and again':34} {'SQLite':>17} {'PostgreSQL':>17}")
    for label, times in on_sqlite.items():
        print(f"{label:34} {times} {on_postgres[label]}")
