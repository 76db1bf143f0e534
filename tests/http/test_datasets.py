import socket

import pytest

from tests.harness.server import read_csv, simulate, until
from tests.http.common import QUICK, ROLES, codes, plain_build_only, problem, stored_chunks


def test_an_upload_is_described_and_can_be_read_back(server):
    table = b"age,smokes,city,note\n31,yes,Oslo,\nNA,No,oslo,\n4.5e1,,Bern,\n"
    reply = server.call("POST", "/v1/datasets?name=caf%C3%A9+1", table).expect(201)
    dataset = reply.json
    assert (dataset["name"], dataset["rows"], dataset["bytes"]) == ("café 1", 3, len(table))
    assert [(c["name"], c["type"], c["missing"]) for c in dataset["columns"]] == [
        ("age", "number", 1),
        ("smokes", "yes_no", 1),
        ("city", "category", 0),
        ("note", "empty", 3),
    ]
    assert dataset["columns"][2]["distinct"] == 2
    assert server.get(reply.headers["Location"]) == dataset


@pytest.mark.parametrize(
    "table, status, code, line",
    [
        (b"", 422, "empty_table", None),
        (b"a,b\n", 422, "no_rows", 1),
        (b"a,b1,23,4", 422, "no_rows", None),
        (b"a,b\n1,2\n3\n", 422, "ragged_row", 3),
        (b"a,b\r\n1,2\r\n\r\n3,4,5\r\n", 422, "ragged_row", 4),
        (b'a,b\n1,"2\n3,4\n', 422, "bad_quote", 2),
        (b"a,b\n1,caf\xe9\n", 422, "not_utf8", 2),
        (b"1,2\n3,4\n", 422, "no_header", 1),
        (b"a," * 1000 + b"a\n1\n", 413, "too_many_columns", 1),
        (b'a,b\n1,"' + b"x" * 3_000_000, 413, "field_too_long", 2),
        (b"a,b\n" + b"1,2\n" * 2_200_000 + b"3\n", 422, "ragged_row", 2_200_002),
        (b"PK\x03\x04....", 415, "unsupported_format", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused_with_its_cause_and_nothing_is_kept(
    start, table, status, code, line
):
    server = start()
    assert problem(server.call("POST", "/v1/datasets", table), status, code).get("line") == line
    assert server.get("/v1/datasets")["data"] == []
    assert stored_chunks(server) == 0


def test_an_oversized_body_is_refused_whether_or_not_it_declares_its_size(start):
    server = start("--max-upload-bytes", 6_000_000)
    lines = [b"a,b\n"] + [b"1,2\n" * 40_000] * 60
    for body in (b"".join(lines), iter(lines)):
        refusal = problem(server.call("POST", "/v1/datasets", body), 413, "body_too_large")
        assert "6000000" in refusal["detail"]
    until(lambda: stored_chunks(server) == 0)
    assert server.call("POST", "/v1/datasets", iter(lines[:31])).json["rows"] == 1_200_000


def test_a_client_that_asks_first_is_refused_before_it_sends(server):
    headers = {"Content-Length": str(10**12), "Expect": "100-continue"}
    problem(server.call("POST", "/v1/datasets", None, headers), 413, "body_too_large")


def test_an_abandoned_upload_leaves_nothing(start):
    server = start()
    for waits in (True, False, False, False):
        with socket.create_connection(("127.0.0.1", server.port)) as client:
            client.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\n")
            client.sendall(b"Content-Length: 9000000\r\n\r\na,b\n" + b"1,2\n" * 2_200_000)
            until(lambda: not waits or stored_chunks(server) == 8)
    until(lambda: sum(line["event"] == "request" for line in server.log()) == 4, seconds=60)
    until(lambda: stored_chunks(server) == 0)

    assert server.get("/v1/datasets")["data"] == []


@plain_build_only
def test_an_upload_is_never_whole_in_memory(start):
    server = start()
    header, rows = simulate("both", 20_000).split(b"\n", 1)
    before = server.peak_memory()
    dataset = server.call("POST", "/v1/datasets", iter([header + b"\n"] + [rows] * 80)).json
    assert dataset["rows"] == 1_600_000
    assert server.peak_memory() - before < dataset["bytes"] / 5


def test_the_same_table_saved_in_other_ways_gives_the_same_model(server, table, model):
    header, *rows = table.splitlines()
    european = table.replace(b",", b";").replace(b".", b",").replace(b"\n", b"\r\n")
    mirrored = [b",".join(line.split(b",")[::-1]) for line in [header] + rows[::-1]]
    for variant in (
        b"\xef\xbb\xbf" + european,
        b"sep=;\n" + european,
        b"Survey of 2020\n\n" + table.replace(b",", b"\t") + b"\t\t\n",
        table.replace(b",", b" , ").replace(b"\n", b",\r"),
        b"\n".join(mirrored),
    ):
        other = server.model_of(server.submit(server.upload(variant), **ROLES, **QUICK))
        assert server.checkpoint(other) == server.checkpoint(model)


def test_a_stray_word_is_a_warning_and_then_stops_a_job_that_uses_the_column(server, table):
    lines = table.splitlines()
    lines[7] = b"unknown," + lines[7].split(b",", 1)[1]
    dataset = server.upload(b"\n".join(lines))
    assert (dataset["columns"][0]["type"], codes(dataset)) == ("number", ["not_a_number"])
    reply = server.post_job(dataset, **ROLES)
    refusal = problem(reply, 422, "not_a_number")
    assert (refusal["line"], refusal["column"]) == (8, 1) and "unknown" in refusal["detail"]


def test_an_ambiguous_number_needs_the_decimal_mark(server):
    table = b"w;y\n" + b"".join(b"%d;%d.%03d\n" % (i % 2, 1 + i % 2, i % 3) for i in range(60))
    settings = {"treatment": "w", "outcome": "y", **QUICK}
    dataset = server.upload(table)
    assert codes(dataset) == ["ambiguous_number"]
    reply = server.post_job(dataset, **settings)
    problem(reply, 422, "ambiguous_number")
    for mark, effect in (("point", 1), ("comma", 1000)):
        model = server.model_of(server.submit(server.upload(table, "?decimal=" + mark), **settings))
        assert server.get(model + "/ate")["estimate"] == pytest.approx(effect, rel=0.05)


def test_lists_page_newest_first_and_keep_names_as_text(start):
    server = start()
    ids = [server.upload(b"a\n1\n", "?name=%3Dcmd(%22x%22)")["id"] for _ in range(5)][::-1]
    first = server.get("/v1/datasets?limit=3")
    server.call("DELETE", "/v1/datasets/" + ids[2]).expect(204)
    rest = server.get("/v1/datasets?limit=2&after=" + ids[2])
    assert [dataset["id"] for dataset in first["data"] + rest["data"]] == ids
    assert (first["has_more"], rest["has_more"]) == (True, False)
    assert read_csv(server.call("GET", "/v1/datasets?format=csv").body)[0]["name"] == '\'=cmd("x")'
    problem(server.call("GET", "/v1/datasets?limit=0"), 422, "invalid_parameter")
