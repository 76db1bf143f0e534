"""Each query of the operations dashboard, run by Prometheus's engine on a live server's scrapes."""

import re
import subprocess

import pytest
import yaml

from tests.clients.common import DEPLOY, READER, dashboard, each_panel, fill, needs, settings

pytestmark = needs("promtool")

BOARD = dashboard("operations")
(JOB,) = settings("prometheus.yaml")["scrape_configs"]
(INSTANCE,) = JOB["static_configs"][0]["targets"]
VARIABLES = {"instance": INSTANCE, "__rate_interval": "1m"}


@pytest.fixture(scope="module")
def series(server):
    """Three scrapes with requests between them, under our name and under that of a twin."""
    samples = {"up{}": [1, 1, 1]}
    for turn in range(3):
        server.get("/v1/models/programme/policy")
        text = server.call("GET", "/metrics", headers=READER).expect(200).body.decode()
        for name, labels, value in re.findall(r"(?m)^(\w+)(\{.*\})? (\S+)$", text):
            samples.setdefault(name + (labels or "{}"), ["_"] * 3)[turn] = value
    return [
        {
            "series": name.replace("{", f'{{job="{JOB["job_name"]}",instance="{instance}",', 1),
            "values": " ".join(map(str, values)),
        }
        for name, values in samples.items()
        for instance in (INSTANCE, "twin:8080")
    ]


def expect(folder, series, answers):
    """Each expression must give one sample, with no labels and that value."""
    cases = [
        {"expr": expression, "eval_time": "30s", "exp_samples": [{"labels": "{}", "value": value}]}
        for expression, value in answers.items()
    ]
    test = {"interval": "15s", "input_series": series, "promql_expr_test": cases}
    (folder / "cases.yaml").write_text(
        yaml.safe_dump({"evaluation_interval": "15s", "tests": [test]})
    )
    subprocess.run(["promtool", "test", "rules", folder / "cases.yaml"], check=True)


@each_panel(BOARD)
def test_every_query_gives_numbers_with_a_legend_of_their_own(tmp_path, series, panel):
    served = {entry["series"].partition("{")[0] for entry in series}
    answers = {}
    for target in panel["targets"]:
        query = fill(target["expr"], VARIABLES)
        assert set(re.findall(r"dlrce_\w+", query)) <= served
        assert query.count("{") == query.count(f'instance="{INSTANCE}"') > 0
        labels = re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))
        answers[f"count(abs({query}) < Inf) > bool 0"] = 1
        answers[f"max(count by ({', '.join(labels)}) ({query}))"] = 1
        for label in labels:
            answers[f"count(({query}) unless on ({label}) vector(0)) > bool 0"] = 1
    expect(tmp_path, series, answers)


def test_the_menu_finds_both_servers(tmp_path, series):
    (variable,) = BOARD["templating"]["list"]
    selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
    assert variable["name"] == label
    expect(tmp_path, series, {f"count(count by ({label}) ({selector}))": 2})


def test_the_counts_are_the_apis(tmp_path, server, series):
    queries = {panel["title"]: panel["targets"][0]["expr"] for panel in BOARD["panels"]}
    counts = {"Jobs in hand": 0, "Age of the oldest job": 0}
    for title, things in (("Datasets", "datasets"), ("Models", "models"), ("Ended jobs", "jobs")):
        counts[title] = len(server.get("/v1/" + things)["data"])
    answers = {f"sum({fill(queries[title], VARIABLES)})": n for title, n in counts.items()}
    expect(tmp_path, series, answers)


def test_promtool_accepts_the_scrape_config():
    command = ["promtool", "check", "config", "--syntax-only", DEPLOY / "prometheus.yaml"]
    subprocess.run(command, check=True)
