import json
import ssl
import subprocess

import pytest

from tests.harness import contract
from tests.harness.server import run, until
from tests.http.common import QUICK, ROLES, problem, sqlite_only

DASHBOARD = "https://dash.example:8443"


def bearer(token):
    return {"Authorization": "Bearer " + token}


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_an_address_beyond_loopback_needs_a_token(tmp_path, address):
    result = run("serve", "--listen", address, "--data-dir", tmp_path / "data")
    assert result.returncode == 1 and "DLRCE_TOKEN" in result.stderr
    assert not (tmp_path / "data").exists()


def test_every_route_with_no_token_a_wrong_one_and_a_read_only_one(start):
    server = start(DLRCE_TOKEN="open-sesame", DLRCE_READ_TOKEN="peek-sesame")
    server.environment = {}
    wrong = ["", "Bearer ", "Bearer open", "Bearer open-sesame-2", "Basic open-sesame"]
    for declared, template, operation in contract.operations():
        path = template.replace("{id}", "main.js")
        only_reads = declared == "GET" or template.endswith("/predict")
        for method in [declared] + ["HEAD"] * (declared == "GET"):
            for headers in [{}] + [{"Authorization": header} for header in wrong]:
                reply = server.call(method, path, headers=headers)
                assert reply.status == (200 if operation.get("security") == [] else 401), path
            allowed = server.call(method, path, headers=bearer("open-sesame")).status
            assert allowed not in (401, 403), path
            reply = server.call(method, path, headers=bearer("peek-sesame"))
            if only_reads:
                assert reply.status == allowed, path
            else:
                problem(reply, 403, "read_only_token")
    assert "sesame" not in server.log_path.read_text()


def test_a_read_only_token_predicts_and_changes_nothing(start, table):
    server = start(DLRCE_TOKEN="open-sesame", DLRCE_READ_TOKEN="peek-sesame")
    model = server.train(table, **QUICK)
    reader = bearer("peek-sesame")
    assert len(server.call("POST", model + "/predict", table, reader).json["data"]) == 600
    problem(server.call("DELETE", model, headers=reader), 403, "read_only_token")
    problem(server.call("POST", "/v1/datasets", table, reader), 403, "read_only_token")
    server.call("GET", model + "/ate", headers=reader).expect(200)
    assert len(server.get("/v1/datasets")["data"]) == 1


def test_tokens_come_several_at_once_from_lists_and_files(start, tmp_path):
    (tmp_path / "writers").write_bytes(b"writer-3\r\n\r\n  writer-4  \n")
    (tmp_path / "readers").write_bytes(b"reader-3")
    server = start(
        *("--token", "writer-1, writer-2", "--token-file", tmp_path / "writers"),
        DLRCE_READ_TOKEN="reader-1,reader-2",
        DLRCE_READ_TOKEN_FILE=str(tmp_path / "readers"),
    )
    expected = {f"writer-{n}": 404 for n in (1, 2, 3, 4)} | {f"reader-{n}": 403 for n in (1, 2, 3)}
    for token, status in (expected | {"writer-5": 401, "reader-1,reader-2": 401}).items():
        server.call("DELETE", "/v1/jobs/x", headers=bearer(token)).expect(status)


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (["--token", "open sesame"], "no spaces"),
        (["--token", "open", "sesame"], "belongs to no flag"),
        (["--token", "open,sesame"], "8 characters"),
        (["--token", "sesame", "--read-token", "sesame"], "both"),
        (["--token", ","], "holds no token"),
        (["--token-file", "/dev/null"], "holds no token"),
        (["--token-file", "sesame"], "No such file"),
        (["--token-file", "/dev/zero"], "not plain text"),
        (["--tls-cert", __file__], "go together"),
        (["--tls-cert", __file__, "--tls-key", __file__], "must be PEM"),
        (["--cors-origins", "*"], "no path or wildcard"),
        (["--cors-origins", "https://a.example/"], "no path or wildcard"),
    ],
)
def test_doubtful_access_settings_stop_the_start_and_quote_no_secret(tmp_path, flags, complaint):
    result = run("serve", "--listen", "127.0.0.1:0", "--data-dir", tmp_path, *flags)
    assert result.returncode in (1, 2) and complaint in result.stderr
    assert "sesame" not in result.stderr


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_tls_carries_uploads_and_streams_and_refuses_anything_older(start, tmp_path):
    certificate, key = tmp_path / "certificate", tmp_path / "key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command.split() + names, check=True, capture_output=True)
    context = ssl.create_default_context(cafile=certificate)
    server = start("--tls-cert", certificate, "--tls-key", key, tls=context)
    assert server.log()[0]["url"] == server.url
    large = b"a,b\n" + b"1,2\n" * 700_000
    assert server.call("GET", f"/v1/datasets/{server.upload(large)['id']}/source").body == large

    context.maximum_version = ssl.TLSVersion.TLSv1_2
    server.get("/healthz")
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    for server.tls in (context, None):
        with pytest.raises(OSError):
            server.get("/healthz")


def test_a_refused_upload_stores_nothing(start, table):
    server = start(DLRCE_TOKEN="open-sesame")
    reply = server.call("POST", "/v1/datasets", table * 40, {"Authorization": ""})
    problem(reply, 401, "unauthorized")
    assert reply.headers["WWW-Authenticate"] == "Bearer"
    assert server.get("/v1/datasets")["data"] == []


def test_without_a_token_other_sites_pages_are_refused(server):
    for headers in (
        {"Origin": "https://a.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "a.example"},
        {"Host": "localhost.a.example"},
        {"Host": "a.example", "Origin": "http://a.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ):
        for method, path in (("GET", "/v1/jobs"), ("POST", "/v1/datasets"), ("GET", "/healthz")):
            problem(server.call(method, path, headers=headers), 403, "foreign_site")
    for headers in (
        {"Origin": server.url, "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost:1"},
        {"Host": "[::1]:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        server.call("GET", "/v1/jobs?limit=1", headers=headers).expect(200)


def preflight(server, origin):
    asks = {"Access-Control-Request-Method": "POST", "Authorization": ""}
    return server.call("OPTIONS", "/v1/jobs", headers={"Origin": origin, **asks})


def test_cors_is_off_by_default(start):
    server = start(DLRCE_TOKEN="open-sesame")
    problem(preflight(server, DASHBOARD), 403, "foreign_site")
    reply = server.call("GET", "/v1/jobs", headers={"Origin": DASHBOARD}).expect(200)
    assert "access-control" not in str(reply.headers).lower()


@pytest.mark.parametrize("environment", [{}, {"DLRCE_TOKEN": "open-sesame"}])
def test_listed_origins_may_read_replies_and_no_others(start, environment):
    server = start("--cors-origins", "http://a.example, " + DASHBOARD, **environment)
    allowed = preflight(server, DASHBOARD).expect(204).headers
    assert allowed["Access-Control-Allow-Origin"] == DASHBOARD
    assert "POST" in allowed["Access-Control-Allow-Methods"]
    assert allowed["Access-Control-Allow-Headers"] == "Authorization, *"
    for path in ("/v1/jobs", "/v1/jobs/x"):
        reply = server.call("GET", path, headers={"Origin": DASHBOARD})
        assert reply.headers["Access-Control-Allow-Origin"] == DASHBOARD
    reply = server.call("GET", "/v1/jobs", headers={"Origin": DASHBOARD, "Authorization": ""})
    reply.expect(401 if environment else 200)
    for other in ("https://dash.example", DASHBOARD + "0", "https://a.example", "null"):
        assert "Access-Control-Allow-Origin" not in preflight(server, other).expect(403).headers


@sqlite_only
def test_data_files_are_private_even_if_they_came_otherwise(start):
    server = start()
    assert server.data_dir.stat().st_mode & 0o077 == 0
    for _ in range(2):
        assert [path.stat().st_mode & 0o777 for path in server.data_dir.iterdir()] == [0o600] * 3
        server.stop()
        (server.data_dir / "dlrce.db").chmod(0o644)
        server.start()


def test_no_cell_reaches_the_log_or_the_metrics_even_through_errors(start, table):
    server = start()
    header, *lines = table.splitlines()
    rows = [b"%s,secret%d,secret-%d" % (line, n % 3, n) for n, line in enumerate(lines)]
    dataset = server.upload(b"\n".join([header + b",group,who", *rows]))
    roles = {**ROLES, "confounders": ["c1", "group"], "id_column": "who"}
    model = server.model_of(server.submit(dataset, **roles, **QUICK))
    row = {name: "secret" for name in header.decode().split(",") + ["group"]}
    job = {"dataset_id": dataset["id"], **ROLES}
    replies = [
        server.call("POST", "/v1/datasets", b"a,b\n1,2\n3,4\nsecret,secret,secret\n"),
        server.call("POST", "/v1/datasets", b'a,b\nsecret,"secret'),
        server.call("POST", "/v1/datasets", b'[{"a": secret}]'),
        server.call("POST", "/v1/datasets", b"<stata_dta><header><release>secret" * 9),
        server.call("POST", "/v1/datasets", b"\x1f\x8bsecret"),
        server.call("POST", "/v1/jobs", {**job, "treatment": "group"}),
        server.call("POST", "/v1/jobs", {**job, "treated_value": "secret"}),
        server.call("POST", "/v1/models", b"secret" * 9),
        server.call("POST", model + "/predict", json.dumps({"rows": [row]})),
        server.call("GET", model + "/cate?secret=secret"),
    ]
    assert [reply.body for reply in replies if not 400 <= reply.status < 500] == []
    assert any(b"secret" in reply.body for reply in replies)  # errors do quote cells
    assert b"secret" in server.cate_csv(model)
    assert b"secret" not in server.call("GET", "/metrics").body
    server.stop()
    assert "secret" not in server.log_path.read_text()


def test_each_request_gets_one_log_line_and_one_count_without_its_data(start):
    server = start()
    server.call("GET", "/healthz")
    server.call("POST", "/v1/datasets?name=private", b'a,b\nprivate,"\n')
    server.call("GET", "/x%0A%22y")
    until(lambda: len(server.log()) == 4)
    logged = {(e["method"], e["path"], e["status"], e.get("code")) for e in server.log()[1:]}
    assert logged == {
        ("GET", "/healthz", 200, None),
        ("POST", "/v1/datasets", 422, "bad_quote"),
        ("GET", '/x\n"y', 404, "not_found"),
    }
    assert "private" not in server.log_path.read_text()
    metrics = server.call("GET", "/metrics").body.decode()
    assert 'requests_total{method="POST",route="/v1/datasets",status="4xx"} 1\n' in metrics
    assert "dlrce_datasets 0\n" in metrics
