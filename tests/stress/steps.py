"""The steps of the main path, in the form that faults.py can repeat."""

import functools
import gzip
import json
from dataclasses import dataclass
from typing import Any, Callable, Optional

from tests.harness import samples
from tests.harness.server import ENDED, Reply, Server
from tests.stress.common import model_reads

MODEL = "/v1/models/fixture"


@functools.cache
def table(rows: int = 200) -> bytes:
    return samples.mixed_table(rows)


@dataclass
class Step:
    name: str
    set_up: Callable[[Server], Any]  # gives what `act` needs
    act: Callable[[Server, Any], Reply]
    undo: Optional[Callable[[Server], Any]] = None  # without it, `set_up` is run again
    trains: bool = False
    is_sampled: bool = False  # it has too many operations, or too slow, to fail them all
    workers: int = 1


def nothing(_: Server) -> None:
    pass


def with_dataset(server: Server) -> str:
    return str(server.upload(table())["id"])


def with_model(method: str) -> Callable[[Server], str]:
    def set_up(server: Server) -> str:
        job = server.submit(server.upload(table()), **samples.job_of(method), name="fixture")
        server.model_of(job)
        return str(job["dataset_id"])

    return set_up


def exported(server: Server) -> bytes:
    return server.checkpoint(server.train(table(), **samples.job_of("dlrce")))


def delete_newest(collection: str) -> Callable[[Server], Reply]:
    def undo(server: Server) -> Reply:
        newest = server.get(f"/v1/{collection}?limit=1")["data"][0]["id"]
        return server.call("DELETE", f"/v1/{collection}/{newest}?cascade=true").expect(204)

    return undo


def sending(method: str, path: str, body: Any = None) -> Callable[[Server, Any], Reply]:
    return lambda server, _: server.call(method, path, body)


def submit(server: Server, dataset: str, method: str = "dlrce") -> Reply:
    return server.call("POST", "/v1/jobs", {"dataset_id": dataset, **samples.job_of(method)})


def train(server: Server, dataset: str, method: str) -> Reply:
    path = submit(server, dataset, method).expect(202).headers["Location"]
    while (reply := server.call("GET", path + "?wait=0.1")).json["status"] not in ENDED:
        if reply.json["status"] == "queued":
            # After a failed claim a worker sleeps for seconds, unless another job wakes it.
            other = submit(server, dataset, method).expect(202).headers["Location"]
            server.call("DELETE", other + "?cascade=true").expect(204)
    return reply


def delete(server: Server, dataset: str) -> Reply:
    return server.call("DELETE", f"/v1/datasets/{dataset}?cascade=true")


def upload_once(server: Server, _: None) -> Reply:
    return server.call("POST", "/v1/datasets", table(10), {"Idempotency-Key": "once"})


def import_model(server: Server, checkpoint: bytes) -> Reply:
    return server.call("POST", "/v1/models", checkpoint)


def reading(ending: str) -> Step:
    def set_up(server: Server) -> None:
        with_model("auto")(server)
        if server.call("GET", MODEL + ending).status != 200:  # it is another method's report
            with_model("aipw")(server)

    name = ending[1:].split("?")[0].replace("/", "-") or "model"
    is_report = name not in ("model", "ate", "cate", "checkpoint")
    return Step(f"get-{name}", set_up, sending("GET", MODEL + ending), is_sampled=is_report)


def all_steps() -> list[Step]:
    rows = samples.rows_to_predict(table(), 2)
    files = {"csv": table(), "json": gzip.compress(json.dumps(rows).encode())}
    queries = {"json": rows, "csv": table(10)}
    quick, default = with_model("dlrce"), with_model("auto")
    return [
        *(
            Step(
                f"upload-{name}",
                nothing,
                sending("POST", "/v1/datasets", file),
                delete_newest("datasets"),
            )
            for name, file in files.items()
        ),
        Step("upload-keyed", nothing, upload_once, delete_newest("datasets")),
        Step("submit", with_dataset, submit, delete_newest("jobs"), workers=0),
        *(
            Step(
                f"train-{method}",
                with_dataset,
                functools.partial(train, method=method),
                delete_newest("jobs"),
                trains=True,
                is_sampled=True,
            )
            for method in ("dlrce", "auto", "aipw")  # on this table, auto runs dlrce-exact
        ),
        *map(reading, model_reads()),
        *(
            Step(f"predict-{name}", default, sending("POST", MODEL + "/predict", body))
            for name, body in queries.items()
        ),
        Step("import", exported, import_model, delete_newest("models")),
        Step("delete", quick, delete),
    ]
