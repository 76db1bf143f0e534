"""Files as people save and send them."""

import csv
import datetime
import gzip
import io
import json
import random

import pytest

from tests.harness import stat_files
from tests.harness.server import read_csv
from tests.http.common import codes, problem, stored_chunks

CLEAN = "age,city\n31,Zürich\n4.5,Oslo\n".encode()
ROWS = [{"age": 31, "city": "Zürich"}, {"age": 4.5, "city": "Oslo"}]
FORM = {"Content-Type": "multipart/form-data; boundary=cut"}


def form(*files):
    part = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n%s\r\n'
    return b"".join(part % file for file in files) + b"--cut--\r\n"


def send(server, body, query="", headers=None):
    return server.call("POST", "/v1/datasets" + query, body, headers)


def rows_of(server, dataset):
    return server.get(f"/v1/datasets/{dataset['id']}/rows?limit=1000")["data"]


def cells_of(server, dataset):
    return [{k: v for k, v in row.items() if k != "row"} for row in rows_of(server, dataset)]


def only_column(server, cells, query=""):
    table = "x\tn\n" + "".join(f"{cell}\t0\n" for cell in cells)
    dataset = server.upload(table.encode(), query)
    return dataset, [row["x"] for row in cells_of(server, dataset)]


@pytest.mark.parametrize(
    "body, query, headers",
    [
        (CLEAN, "", None),
        (CLEAN, "", {"Content-Type": "application/x-www-form-urlencoded"}),
        (gzip.compress(CLEAN), "", None),
        (gzip.compress(CLEAN[:12]) + gzip.compress(CLEAN[12:]), "", {"Content-Encoding": "gzip"}),
        (CLEAN.decode().encode("cp1252"), "?charset=windows-1252", None),
        (CLEAN.decode().encode("utf-16"), "", {"Content-Type": "text/csv; charset=utf-16"}),
        (CLEAN.replace(b",", b"~"), "?separator=~", None),
        (b"from,to\nmay,june\n" + CLEAN, "?header_row=3", None),
        (json.dumps(ROWS).encode(), "", {"Content-Type": "application/json"}),
        (json.dumps({"rows": ROWS}).encode(), "", {"Content-Type": "application/json"}),
    ],
    ids=range(10),
)
def test_every_wrapping_gives_the_same_rows_and_its_own_bytes_back(server, body, query, headers):
    dataset = send(server, body, query, headers).expect(201).json
    assert cells_of(server, dataset) == ROWS
    assert server.call("GET", f"/v1/datasets/{dataset['id']}/source").body == body


def test_a_form_holds_one_file(server):
    for body in (CLEAN, gzip.compress(CLEAN)):
        dataset = send(server, form(body), "", FORM).expect(201).json
        assert cells_of(server, dataset) == ROWS
        assert server.call("GET", f"/v1/datasets/{dataset['id']}/source").body == body
    problem(send(server, form(CLEAN, CLEAN), "", FORM), 422, "invalid_form")
    problem(send(server, form(), "", FORM), 422, "empty_table")
    problem(send(server, form(CLEAN)[:-14], "", FORM), 400, "malformed_form")


@pytest.mark.parametrize(
    "body, query, status, words",
    [
        (gzip.compress(CLEAN * 50)[:-12], "", 422, "gzip"),
        (CLEAN.decode().encode("cp1252"), "", 422, "charset"),
        (CLEAN.decode().encode("utf-16"), "", 422, "charset"),
        (CLEAN, "?charset=ascii", 422, "charset given"),
        (CLEAN, "?charset=klingon", 422, "klingon"),
        (CLEAN.replace(b"\n", b""), "", 422, "--data-binary"),
        (b"PK\x03\x04" + bytes(40), "", 415, "CSV"),
        (b"PAR1\x15\x04" + bytes(40), "", 415, "Parquet"),
        (CLEAN, "?types=aeg:number", 422, "aeg"),
        (CLEAN, "?types=age:colour", 422, "types are"),
    ],
    ids=range(10),
)
def test_a_refusal_names_its_cause_and_keeps_nothing(start, body, query, status, words):
    server = start()
    assert words in send(server, body, query).expect(status).json["detail"]
    assert stored_chunks(server) == 0


@pytest.mark.parametrize(
    "cells, query, values",
    [
        (["1,234.5", "1e3", "+2", "\u22123"], "", [1234.5, 1000, 2, -3]),
        (["12%", "3.5%"], "", [12, 3.5]),
        (["$5", "$1,200.50"], "", [5, 1200.5]),
        (["1", "", "NA", "NaN", "null", ".", "#N/A"], "", [1] + [None] * 6),
        (["1", "-99", "refused"], "?missing=-99,refused", [1, None, None]),
        (["1,234", "2,000"], "?decimal=comma", [1.234, 2]),
        (["007", "7"], "?types=x:category", ["007", "7"]),
        (["13/02/2020", "01/03/2020"], "", ["2020-02-13", "2020-03-01"]),
        (["2/13/20", "Mar 1, 2020", "01apr2020"], "", ["2020-02-13", "2020-03-01", "2020-04-01"]),
        (["03.14.2021", "03.04.2021"], "", ["2021-03-14", "2021-03-04"]),
        (["01.02.2020"], "?date_order=day_first", ["2020-02-01"]),
    ],
    ids=range(11),
)
def test_cells_are_read_as_meant(server, cells, query, values):
    dataset, read = only_column(server, cells, query)
    assert (read, codes(dataset)) == (values, [])
    assert dataset["columns"][0]["missing"] == values.count(None)


def test_any_table_in_any_dialect_and_wrapping_reads_back_equal(server):
    draw = random.Random(4)
    words = ["a,b", "c;d", 'e"f', "g\nh", "i|j\tk", "café"]
    for _ in range(40):
        separator = draw.choice(",;\t|")
        mark = draw.choice(".,")
        spelling = draw.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %B %Y"])
        charset = draw.choice(["utf-8", "utf-16", "cp1252"])
        text = io.StringIO()
        line_end = draw.choice(["\n", "\r\n"])
        writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
        writer.writerow(["n", "day", "word"])
        expected = []
        for _ in range(30):
            number, word = draw.randrange(-99999, 99999) / 100, draw.choice(words)
            day = datetime.date(1950, 1, 1) + datetime.timedelta(draw.randrange(30000))
            writer.writerow([f"{number:.2f}".replace(".", mark), day.strftime(spelling), word])
            expected.append({"n": number, "day": day.isoformat(), "word": word})
        body = draw.choice([bytes, gzip.compress])(text.getvalue().encode(charset))
        assert cells_of(server, server.upload(body, "?charset=" + charset)) == expected


@pytest.mark.parametrize("kind", ["dta", "sav", "sas7bdat", "xport"])
def test_statistical_files_are_read_and_damage_is_survived(server, kind):
    body = stat_files.write(kind, {"age": [31, 0.125, None], "city": ["Bern", "a,b", "Oslo"]})
    dataset = send(server, body).expect(201).json
    assert [list(row.values()) for row in cells_of(server, dataset)] == [
        [31, "Bern"],
        [0.125, "a,b"],
        [None, "Oslo"],
    ]
    problem(send(server, body[:150]), 422, "damaged_file")
    draw = random.Random(5)
    for _ in range(10):
        damaged = bytearray(body)
        for _ in range(8):
            damaged[draw.randrange(40, min(len(body), 1500))] = draw.randrange(256)
        assert send(server, bytes(damaged)).status in (201, 413, 415, 422)


def test_stored_numbers_keep_every_bit(server):
    draw = random.Random(8)
    values = [round(draw.gauss(0, 1), i % 19) * 10.0 ** draw.randint(-25, 25) for i in range(1000)]
    dataset = send(server, stat_files.write("dta", {"x": values})).expect(201).json
    assert [float(row["x"]) for row in cells_of(server, dataset)] == values


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_value_labels_become_text(server, kind):
    body = stat_files.write(kind, {"arm": [1, 2, 1]}, labels={"arm": {1: "placebo", 2: "drug"}})
    read = cells_of(server, send(server, body).expect(201).json)
    assert [row["arm"] for row in read] == ["placebo", "drug", "placebo"]


@pytest.mark.parametrize(
    "kind, display, epoch, per_day",
    [
        ("dta", "%td", datetime.date(1960, 1, 1), 1),
        ("dta", "%tc", datetime.date(1960, 1, 1), 86_400_000),
        ("sav", "ADATE10", datetime.date(1582, 10, 14), 86_400),
        ("sas7bdat", "YYMMDD", datetime.date(1960, 1, 1), 1),
        ("xport", "DATETIME", datetime.date(1960, 1, 1), 86_400),
    ],
)
def test_stored_dates_become_dates(server, kind, display, epoch, per_day):
    count = (datetime.date(2021, 3, 14) - epoch).days * per_day
    dataset = send(server, stat_files.write(kind, {"DAY": [count]}, display=display)).json
    assert cells_of(server, dataset) == [{"DAY": "2021-03-14"}]


def test_user_defined_missing_values_are_missing(server):
    body = stat_files.write(
        "sav", {"pay": [10, 99, 30]}, labels={"pay": {99: "refused"}}, missing={"pay": 99}
    )
    read = cells_of(server, send(server, body).expect(201).json)
    assert [row["pay"] for row in read] == [10, None, 30]


def test_the_profile_is_close_to_the_truth_for_a_large_column(server):
    values = list(range(100_000))
    random.Random(6).shuffle(values)
    table = "n,k\n" + "".join(f"{value / 2},{'abbb'[value % 4]}\n" for value in values)
    number, category = server.upload(table.encode())["columns"]
    assert (number["min"], number["max"]) == (0, 49_999.5)
    assert number["distinct"] == pytest.approx(100_000, rel=0.06)
    for name, value in number["quantiles"].items():
        assert value == pytest.approx(500 * int(name[1:]), abs=1500)
    assert category["top"] == [{"value": "b", "count": 75_000}, {"value": "a", "count": 25_000}]


def test_rows_page_and_stream_and_formulas_stay_text(server):
    table = b"n,=sum\n" + b"".join(b"%d,=cmd()\n" % -i for i in range(150_000))
    path = f"/v1/datasets/{server.upload(table)['id']}/rows"
    page = server.get(path + "?after=149997&limit=2")
    assert [(row["row"], row["n"]) for row in page["data"]] == [
        (149_998, -149_997),
        (149_999, -149_998),
    ]
    assert page["has_more"]
    rows = read_csv(server.call("GET", path + "?format=csv").body)
    assert [int(row["n"]) for row in rows] == [-i for i in range(150_000)]
    assert rows[0]["'=sum"] == "'=cmd()"


def test_json_with_too_many_rows_is_refused_before_it_is_parsed(server):
    refusal = problem(send(server, b"[" + b"{}," * 2_000_000 + b"{}]"), 413, "too_many_rows")
    assert "1000000" in refusal["detail"]
    braces = json.dumps([{"text": '"' + "{" * 100_000}] * 20).encode()
    assert send(server, braces).expect(201).json["rows"] == 20


def test_a_name_cannot_break_a_header(server):
    dataset = server.upload(CLEAN, "?name=a%22%3B%20b%3D%5C")
    reply = server.call("GET", f"/v1/datasets/{dataset['id']}/source")
    assert reply.headers["Content-Disposition"] == "attachment"


@pytest.mark.parametrize(
    "flag, limit, fits, exceeds, code",
    [
        ("--max-rows", 7, b"a\n" + b"1\n" * 7, b"a\n" + b"1\n" * 8, "too_many_rows"),
        ("--max-columns", 2, b"a,b\n1,2\n", b"a,b,c\n1,2,3\n", "too_many_columns"),
        ("--max-field-bytes", 300, b"a\n" + b"x" * 300, b"a\n" + b"x" * 301, "field_too_long"),
        (
            "--max-upload-bytes",
            90_000,
            gzip.compress(b"a\n" + b"1\n" * 40_000),
            gzip.compress(b"a\n" + b"1\n" * 4_000_000),
            "body_too_large",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_limit_can_be_set_and_is_named(start, flag, limit, fits, exceeds, code):
    server = start(flag, limit)
    assert str(limit) in problem(send(server, exceeds), 413, code)["detail"]
    assert stored_chunks(server) == 0
    send(server, fits).expect(201)
