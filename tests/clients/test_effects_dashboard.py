"""Each query of the effects dashboard, run on a live server in the way that Infinity runs it."""

import functools
import json
import operator
import re
import subprocess
from urllib.parse import urlencode

import pytest

from tests.clients.common import READ_TOKEN, dashboard, data_source, each_panel, fill, needs
from tests.harness.server import simulate

pytestmark = needs("gojq")

BOARD = dashboard("effects")
PANELS = {panel["title"]: panel for panel in BOARD["panels"]}
VARIABLES = {variable["name"]: variable for variable in BOARD["templating"]["list"]}
DEFAULTS = {name: v["current"]["value"] for name, v in VARIABLES.items() if "current" in v}
TYPES = {"string": (str,), "number": (int, float)}
ABOUT_THE_AVERAGE = list(PANELS)[:5]


def fetch(server, owner, query, variables):
    source = data_source(owner["datasource"]["uid"])
    environment = {"DLRCE_URL": server.url, "DLRCE_READ_TOKEN": READ_TOKEN}
    pairs = query["url_options"].get("params", [])
    search = urlencode({pair["key"]: fill(pair["value"], variables) for pair in pairs})
    url = fill(source["url"], environment) + fill(query["url"], variables)
    allowed = tuple(fill(host, environment) for host in source["jsonData"]["allowedHosts"])
    assert url.startswith(allowed)
    assert source["jsonData"]["auth_method"] == "bearerToken"
    token = fill(source["secureJsonData"]["bearerToken"], environment)
    path = url.removeprefix(server.url) + (search and "?" + search)
    method = query["url_options"]["method"]
    return server.call(method, path, headers={"Authorization": "Bearer " + token})


def select(query, reply):
    """The rows are the selector's outputs, or its one output if that is an array."""
    assert (query["type"], query["source"], query["parser"]) == ("json", "url", "jq-backend")
    command = ["gojq", "--compact-output", query["root_selector"]]
    printed = subprocess.check_output(command, input=reply.expect(200).body)
    rows = [json.loads(line) for line in printed.splitlines()]
    return rows[0] if len(rows) == 1 and isinstance(rows[0], list) else rows


def options(server, name, **chosen):
    query = VARIABLES[name]["query"]["infinityQuery"]
    rows = select(query, fetch(server, VARIABLES[name], query, chosen))
    assert all(row["__text"].startswith(row["__value"]) for row in rows)
    assert "null" not in str(rows)
    return [row["__value"] for row in rows]


def shown(server, title, **chosen):
    """A panel's fields by name. One that the reply lacks is an error, where Infinity shows null."""
    (query,) = PANELS[title]["targets"]
    rows = select(query, fetch(server, PANELS[title], query, {**DEFAULTS, "by": "m1", **chosen}))
    fields = {}
    for column in query["columns"]:
        path = column["selector"].split(".")
        values = [functools.reduce(operator.getitem, path, row) for row in rows]
        assert all(value is None or type(value) in TYPES[column["type"]] for value in values)
        fields[column["text"]] = values
    return fields


@pytest.fixture(scope="module")
def awkward(server):
    """An unnamed model with a dose, a yes/no outcome, and gaps in an oddly named column."""
    header, *lines = simulate("gaussian-binary", 800).splitlines()
    lines = [line + b"," + [b"north", b"south", b""][i % 3] for i, line in enumerate(lines)]
    table = b"\n".join([header + ",région & co".encode(), *lines])
    model = server.train(table, treated_above=0, confounders=["région & co", "c1", "c2"])
    return model.rpartition("/")[2]


@each_panel(BOARD)
def test_every_field_has_values(server, awkward, panel):
    for model in ("programme", "warned", awkward):
        by = options(server, "by", model=model)[0]
        for name, values in shown(server, panel["title"], model=model, by=by).items():
            assert values and (name == "Note" or None not in values), (model, name)
            assert "null" not in str(values)  # what jq makes of a missing field within a label


@each_panel(BOARD)
def test_a_panel_styles_and_orders_only_fields_that_it_has(panel):
    fields = [column["text"] for column in panel["targets"][0]["columns"]]
    overrides = panel.get("fieldConfig", {}).get("overrides", [])
    named = [override["matcher"]["options"] for override in overrides]
    if panel["type"] in ("barchart", "trend"):
        named.append(panel["options"]["xField"])
    assert set(named) <= set(fields)

    if panel["type"] != "trend":
        order = sorted(fields)  # Infinity sorts the fields by name.
        for step in panel.get("transformations", []):
            order.sort(key=step["options"]["indexByName"].__getitem__)
        assert order == fields


def test_the_menus_offer_names_then_ids_and_the_covariates(server, awkward):
    ids = [model["id"] for model in server.get("/v1/models")["data"]]
    assert options(server, "model") == ["programme", "warned", *ids]
    assert options(server, "by", model="programme") == "m1 m2 m3 q1 q2 q3 q4".split()


def test_the_effect_comes_with_every_warning_at_the_top(server):
    ate = server.get("/v1/models/warned/ate")
    assert len(ate["warnings"]) > 1
    assert shown(server, "Average effect", model="warned") == {
        "Effect": [ate["estimate"]],
        "95% low": [ate["ci_low"]],
        "95% high": [ate["ci_high"]],
        "Warnings": [len(ate["warnings"])],
    }
    messages = [warning["message"] for warning in ate["warnings"]]
    assert shown(server, "Warnings", model="warned")["Message"] == messages
    assert shown(server, "Warnings", model="programme")["Message"] == ["No warnings."]
    assert PANELS["Average effect"]["gridPos"]["y"] == PANELS["Warnings"]["gridPos"]["y"] == 0


def test_subgroups_of_an_unused_column_are_warned_of_first(server):
    codes = shown(server, "Warnings on these subgroups", model="warned", by="true_cate")["Code"]
    assert codes == ["column_not_adjusted", *shown(server, "Warnings", model="warned")["Code"]]


def test_the_cost_and_the_direction_reach_the_policy_and_the_curve(server):
    def actions(**chosen):
        title = "Whom to treat, at a cost of ${cost}"
        return set(shown(server, title, model="programme", **chosen)["Action"])

    assert actions() == {"treat"}
    assert actions(cost="3") == {"treat", "do_not_treat"}
    assert actions(better="lower") == {"do_not_treat"}
    curve = shown(server, "Qini curve", model="programme", better="lower")
    assert curve["Best first"][-1] == pytest.approx(-3, abs=0.5)
    assert curve["Share treated"] == sorted(curve["Share treated"])


def test_a_model_without_reports_still_shows_its_effect_and_warnings(server):
    quick = {"width": 8, "epochs": 10, "replicates": 2}
    address = server.train(simulate("gaussian", 300), method="dlrce", options=quick)
    model = address.rpartition("/")[2]
    for title in ABOUT_THE_AVERAGE:
        assert all(v and None not in v for v in shown(server, title, model=model).values())
    assert "residual_confounding" in shown(server, "Warnings", model=model)["Code"]


def test_an_imported_model_fills_the_panels_that_need_no_rows(server):
    checkpoint = server.checkpoint(server.train(simulate("measured", 300)))
    model = server.call("POST", "/v1/models", checkpoint).expect(201).json["id"]
    assert options(server, "by", model=model)
    for title, panel in PANELS.items():
        if not re.search("/(subgroups|qini|rate|policy)", panel["targets"][0]["url"]):
            assert all(shown(server, title, model=model).values()), title
