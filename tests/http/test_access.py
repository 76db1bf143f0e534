import pytest

from tests.harness import contract
from tests.harness.server import run, until
from tests.http.common import problem


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_an_address_beyond_loopback_needs_a_token(tmp_path, address):
    result = run("serve", "--listen", address, "--data-dir", tmp_path / "data")
    assert result.returncode == 1 and "DLRCE_TOKEN" in result.stderr
    assert not (tmp_path / "data").exists()


def test_every_route_but_the_probes_needs_the_token(start):
    server = start(DLRCE_TOKEN="open-sesame")
    for method, template, operation in contract.operations():
        path = template.replace("{id}", "x")
        for wrong in ("", "Bearer open", "Bearer open-sesame-2", "Basic open-sesame"):
            reply = server.call(method, path, headers={"Authorization": wrong})
            assert reply.status == (200 if operation.get("security") == [] else 401)
        assert server.call(method, path).status != 401
    assert "sesame" not in server.log_path.read_text()


def test_a_refused_upload_stores_nothing(start, table):
    server = start(DLRCE_TOKEN="open-sesame")
    reply = server.call("POST", "/v1/datasets", table * 40, {"Authorization": ""})
    problem(reply, 401, "unauthorized")
    assert reply.headers["WWW-Authenticate"] == "Bearer"
    assert server.get("/v1/datasets")["data"] == []


def test_without_a_token_other_sites_pages_are_refused(server):
    for headers in ({"Origin": "https://a.example"}, {"Origin": "null"}, {"Host": "a.example"}):
        problem(server.call("GET", "/v1/jobs", headers=headers), 403, "foreign_site")
    for headers in ({"Origin": server.url}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}):
        server.call("GET", "/v1/jobs?limit=1", headers=headers).expect(200)


def test_data_files_are_private(server):
    for path in [server.data_dir, *server.data_dir.iterdir()]:
        assert path.stat().st_mode & 0o077 == 0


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
