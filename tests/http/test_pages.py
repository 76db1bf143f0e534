"""What the server offers for the console's sake."""

import numpy as np
import pytest

from tests.harness import contract
from tests.harness.server import simulate
from tests.http.common import problem


def test_the_console_is_built_in_and_locked_down(server):
    for path in ("/", "/console/main.js", "/console/chart.js"):
        policy = server.call("GET", path).expect(200).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';") and policy.endswith(
            "frame-ancestors 'none'"
        )
        assert "unsafe" not in policy and "//" not in policy
    for path in ("/console/absent.js", "/console/..%2Fopenapi.yaml", "/console/"):
        problem(server.call("GET", path), 404, "not_found")


def test_the_contract_is_the_same_as_json(server):
    assert server.get("/openapi.json") == contract.DOCUMENT


def test_a_simulation_is_that_of_the_command(server):
    assert server.call("GET", "/v1/simulations/spend?rows=50&seed=3").body == simulate(
        "spend", 50, 3
    )
    problem(server.call("GET", "/v1/simulations/absent"), 404, "not_found")
    problem(server.call("GET", "/v1/simulations/both?rows=100001"), 422, "invalid_parameter")


def test_the_histogram_counts_the_rows_effects(server, model, table):
    bins = server.get(model + "/cate/histogram?bins=7")["data"]
    counts, edges = np.histogram(server.effects(model), 7)
    assert [one["rows"] for one in bins] == list(counts)
    assert [one["cate_to"] for one in bins] == pytest.approx(edges[1:])
    assert bins[0]["rows_above_zero"] is None
    plain = server.train(table, proxies=[], m_bias=[], confounders=[])
    (only,) = server.get(plain + "/cate/histogram")["data"]
    assert (only["rows"], only["rows_above_zero"], only["rows_below_zero"]) == (600, 600, 0)
