"""The inputs that each target starts from. Each target's source describes its format."""

import gzip
import itertools
import json
import re
import urllib.parse
from typing import Any, Callable, Iterator

from tests.harness import contract, samples
from tests.harness.server import ROOT, Json, Server, simulate

CSV = b"age,city\n31,Z\xc3\xbcrich\n4.5,Oslo\n"
# Past the first bytes, which reach each stage in one piece however they were sent.
LONG = CSV.decode() + "7,Málaga\n" * 40
RECORDS = [{"age": 31, "city": "Zürich", "member": True}, {"age": 4.5, "city": None, "member": 0}]
FILES = [
    CSV,
    gzip.compress(CSV[:12], mtime=0) + gzip.compress(CSV[12:], mtime=0),
    b'\xef\xbb\xbfSurvey of 2021\r\n\r\nx;y;;x\r\n1,5;"a ""b""\r\nc";;1.234,5\r\n-99;NA;;2\r\n',
    b"sep=|\nday|paid|share\n13/02/2020|$1,200.50|12%\nMar 1, 2020|(5)|3.5%\n01apr2020|1e3|.\n",
    b"at\tdone\n2021-03-04T05:06:07+01:00\tyes\n03.04.21 5:06 PM\tFALSE\n",
    b"a b  c\r1 2  3\r4 5  6\r",
    b"id,n\n" + b"".join(b"p%d,%d\n" % (n, n * n) for n in range(60)),
    json.dumps(RECORDS).encode(),
    json.dumps({"rows": RECORDS}).encode(),
    b'{"columns": ["a", "b"], "index": [0, 1], "data": [[1, "x"], [2.5, null]]}',
    b'{"a": [1, 2], "b": ["x", "y"]}',
    b'{"a": {"0": 1, "1": 2}, "b": {"0": "x", "1": "y"}}',
    b"sep=\xf7\na\n1\n",
    b"PK\x03\x04" + bytes(40),
]
FORM = (
    b'--cut\r\nContent-Disposition: form-data; name="file"; filename="t"\r\n\r\n%s\r\n--cut--\r\n'
)
# Options that keep a checkpoint small, for whichever methods take them.
SMALL = {**samples.METHODS["dlrce"], "folds": 2, "trees": 50}
STAND_INS = {"simulations": "both", "console": "main.js"}
HEADERS = [
    "Accept: text/csv",
    "Accept: text/event-stream\nLast-Event-ID: 2",
    "Host: localhost:80\nOrigin: http://localhost:80",
    "Host: [::1]:80\nAuthorization: Bearer secret\nIdempotency-Key: first",
]


def tables(_: Server) -> Iterator[bytes]:
    for file in FILES:
        yield bytes([0, 0, 0, 0, 0, 0, 4]) + b"\n\n" + file
        yield bytes([1, 0, 0, 1, 2, 0, 0]) + b"-99,refused\n\n" + file
    yield bytes(7) + b"\nage:category,city:text\n" + CSV
    for number, charset in ((2, "cp1252"), (3, "utf-16"), (4, "utf-32")):
        yield bytes([0, 0, 0, 0, 0, number, 2]) + b"\n\n" + LONG.encode(charset)


def documents(_: Server) -> Iterator[bytes]:
    yield from (file for file in FILES if file[:1] in b"[{")
    yield rb'{"\u00e9\n": ["\ud83d\ude00\"\\\/\b\f\r\t", -0, 1.5e-3, 2E+308, true, false, null]}'
    yield '\ufeff [9223372036854775807, -9223372036854775808, 1e-400, {}, "é€😀"]\r\n'.encode()
    yield b"[" * 300
    edges = [0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xD800, 0xDBFF, 0xDC00, 0xDFFF, 0xE000, 0xFFFF]
    yield from (b'["\\u%04x\\u%04x"]' % pair for pair in itertools.product(edges, edges))


def checkpoints(server: Server) -> Iterator[bytes]:
    table = samples.mixed_table(300)
    for method in samples.METHODS:
        for outcome in ("y", "won"):
            job = {**samples.job_of(method), "outcome": outcome}
            yield server.checkpoint(server.train(table, **job))
    for other in server.get("/v1/methods")["data"]:
        if other["name"] not in samples.METHODS:
            options = {o["name"]: SMALL[o["name"]] for o in other["options"] if o["name"] in SMALL}
            model = server.train(table, **samples.ROLES, method=other["name"], options=options)
            yield server.checkpoint(model)
    design = {"weights": "share", "cluster": "joined", "confounders": ["c1", "region"]}
    yield server.checkpoint(server.train(table, **{**samples.job_of("aipw"), **design}))
    for scenario in ("both-varied", "spend"):  # between them, these bring in every learner
        for method in ("auto", "aipw"):
            yield server.checkpoint(server.train(simulate(scenario, 1500), method=method))


def leave_fixture(server: Server) -> None:
    """One dataset, comparison, job and model, for the targets that run the server."""
    dataset = server.upload(samples.mixed_table(200))
    server.finish(server.compare(dataset, **samples.ROLES, methods=["auto"]))


def jobs(server: Server) -> Iterator[bytes]:
    leave_fixture(server)
    fields = contract.closed(contract.DOCUMENT["components"]["schemas"]["JobRequest"])["properties"]
    changes: list[Json] = [{field: None} for field in fields]
    changes += [{field: "share"} for field in fields]
    for method in server.get("/v1/methods")["data"]:
        changes += [
            {"method": method["name"], "options": {option["name"]: 2}}
            for option in method["options"]
        ]
    changes += [samples.job_of(method) for method in samples.METHODS]
    changes += [
        {"validate_only": False, "name": "weekly", "seed": 7},
        {"confounders": "rest", "exclude": ["won"]},
        {"treatment": "share", "treated_above": 1.2, "outcome": "won", "outcome_value": 0},
        {"treatment": "member", "treated_value": "no", "confounders": ["c1"]},
    ]
    for change in changes:
        job = {"dataset_id": "@dataset", "validate_only": True, **samples.job_of("dlrce")}
        yield json.dumps({**job, **change}).encode()


def values_of(parameter: Json) -> list[Any]:
    schema = contract.resolve(parameter["schema"])
    if "example" in parameter:
        return [parameter["example"]]
    usual: dict[str, list[Any]] = {"boolean": ["true"], "string": ["region", "c1"]}
    return list(schema.get("enum", usual.get(str(schema.get("type")), [2, 0.5, "1e30"])))


def requests(server: Server) -> Iterator[bytes]:
    job = server.submit(server.upload(samples.mixed_table(80)), **samples.job_of("dlrce"))
    checkpoint = server.checkpoint(server.model_of(job))
    server.call("DELETE", f"/v1/datasets/{job['dataset_id']}?cascade=true").expect(204)
    leave_fixture(server)
    table = samples.mixed_table(10)
    files = [
        ("Content-Type: text/csv; charset=utf-8", table),
        ("Content-Type: multipart/form-data; boundary=cut", FORM % table),
        ("Content-Type: application/json", json.dumps(samples.rows_to_predict(table, 2)).encode()),
    ]
    comparison = {"dataset_id": "@dataset", "methods": ["auto", {"method": "aipw", "options": {}}]}
    bodies = {
        "/v1/datasets": files,
        "/v1/jobs": [("", json.dumps({"dataset_id": "@dataset", **samples.ROLES}).encode())],
        "/v1/comparisons": [("", json.dumps({**comparison, **samples.ROLES}).encode())],
        "/v1/models": [("", checkpoint)],
        "/v1/models/{id}/refits": [("", b'{"placebo": true, "subset": 0.99, "seed": 2}')],
        "/v1/models/{id}/predict": files + [("", b'{"dataset_id": "@dataset"}')],
    }
    for method, template, operation in contract.operations():
        kind = template.split("/{")[0].split("/")[-1]
        stand_in = "absent" if method == "DELETE" else STAND_INS.get(kind, "@" + kind[:-1])
        path = re.sub("{.*}", stand_in, template)
        queries = [
            "?" + urllib.parse.urlencode({**samples.query_for(operation), parameter["name"]: value})
            for parameter in map(contract.resolve, operation.get("parameters", []))
            if parameter["in"] == "query"
            for value in values_of(parameter)
        ]
        for header, body in method == "POST" and bodies.get(template) or [("", b"")]:
            for ending in [""] + queries + ["\n" + line for line in HEADERS]:
                yield f"{method} {path}{ending}\n{header}".rstrip().encode() + b"\n\n" + body


def dictionary(folders: list[str]) -> str:
    """The short strings in the code under test, in the form that libFuzzer reads."""
    sources = (file.read_text() for folder in folders for file in (ROOT / folder).glob("*.c"))
    strings = {text for source in sources for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', source)}
    words = (text for text in strings if re.fullmatch(r"([ -\[\]-~]|\\x\w\w){1,20}", text))
    return "".join(f'"{word}"\n' for word in sorted(words) if not word.endswith(".h"))


Seeder = Callable[[Server], Iterator[bytes]]
