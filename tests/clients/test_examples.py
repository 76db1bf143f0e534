"""The examples in docs/dashboards.md run as printed, and print what the API gives."""

import importlib.util
import re
import subprocess
import sys

import pytest

from tests.clients.common import READ_TOKEN, needs
from tests.harness.server import ROOT, clean_environment, read_csv

needs_pandas = pytest.mark.skipif(not importlib.util.find_spec("pandas"), reason="pandas is absent")
in_each_language = pytest.mark.parametrize(
    "language",
    [pytest.param("python", marks=needs_pandas), pytest.param("r", marks=needs("Rscript"))],
)


def run_example(server, language, model, token):
    page = (ROOT / "docs" / "dashboards.md").read_text()
    (script,) = re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)
    assert script.count("http://127.0.0.1:8080") == 1
    return subprocess.run(
        [{"python": sys.executable, "r": "Rscript"}[language], "-"],
        input=script.replace("http://127.0.0.1:8080", server.url).replace("programme", model),
        env=clean_environment(DLRCE_READ_TOKEN=token, no_proxy="*"),
        capture_output=True,
        text=True,
        timeout=300,
    )


@in_each_language
@pytest.mark.parametrize("model", ["programme", "warned"])
def test_an_example_prints_the_apis_figures_and_warnings(server, language, model):
    result = run_example(server, language, model, READ_TOKEN)
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    address = "/v1/models/" + model

    ate = server.get(address + "/ate")
    assert lines[0] == "Effect {estimate:.2f}, from {ci_low:.2f} to {ci_high:.2f}".format(**ate)
    warned = " ".join(line for line in lines if line.startswith("Warning"))
    assert bool(warned) == (model == "warned")
    for warning in ate["warnings"]:
        assert warning["message" if language == "python" else "code"] in warned

    groups = server.get(address + "/subgroups?by=m1")["data"]
    for line, group in zip(lines[-6:-1], groups, strict=True):
        figures = [float(word) for word in line.partition(group["group"])[2].split()]
        assert figures == [round(group[name], 2) for name in ("estimate", "ci_low", "ci_high")]

    rows = read_csv(server.cate_csv(address))
    gaining = sum(float(row["ci_low"]) > 0 for row in rows)
    assert lines[-1] == f"{gaining} of {ate['rows_used']} rows clearly gain"


@in_each_language
def test_an_example_stops_at_a_wrong_token(server, language):
    result = run_example(server, language, "programme", "not-one-of-the-servers-tokens")
    assert result.returncode != 0 and "401" in result.stderr and not result.stdout
