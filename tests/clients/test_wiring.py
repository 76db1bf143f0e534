"""The compose overlay, the scrape config, the provisioning and the dashboards agree."""

import pytest

from tests.clients.common import DEPLOY, dashboard, data_source, fill, settings

OVERLAY = settings("compose.dashboards.yaml")
SERVICES = OVERLAY["services"]
PROMETHEUS = settings("prometheus.yaml")


def mounts(service):
    pairs = [volume.split(":")[:2] for volume in SERVICES[service]["volumes"]]
    return {inside: DEPLOY / outside for outside, inside in pairs if outside.startswith(".")}


@pytest.mark.parametrize("name", ["operations", "effects"])
def test_a_dashboard_is_loaded_and_uses_a_provisioned_source(name):
    folder = mounts("grafana")["/etc/grafana/provisioning/dashboards"]
    (provider,) = settings(folder / "dlrce.yaml")["providers"]
    assert (mounts("grafana")[provider["options"]["path"]] / f"{name}.json").is_file()
    board = dashboard(name)
    menus = [variable for variable in board["templating"]["list"] if variable["type"] == "query"]
    for user in board["panels"] + menus:
        assert data_source(user["datasource"]["uid"])["type"] == user["datasource"]["type"]


def test_grafana_and_prometheus_reach_the_server_with_the_read_only_token():
    environment = SERVICES["grafana"]["environment"]
    api = data_source("dlrce-api")
    (job,) = PROMETHEUS["scrape_configs"]
    (port,) = settings("compose.yaml")["services"]["dlrce"]["ports"]
    address = "dlrce:" + port.rpartition(":")[2]
    assert fill(api["url"], environment) == "http://" + address
    assert job["static_configs"] == [{"targets": [address]}]

    (secret,) = SERVICES["prometheus"]["secrets"]
    assert job["authorization"]["credentials_file"] == "/run/secrets/" + secret
    assert OVERLAY["secrets"][secret] == {"environment": "DLRCE_READ_TOKEN"}
    assert fill(api["secureJsonData"]["bearerToken"], environment) == "${DLRCE_READ_TOKEN}"
    assert SERVICES["dlrce"]["environment"]["DLRCE_READ_TOKEN"].startswith("${DLRCE_READ_TOKEN:")


def test_grafana_has_its_sources_and_prometheus_its_rules():
    environment = SERVICES["grafana"]["environment"]
    assert (mounts("grafana")["/etc/grafana/provisioning/datasources"] / "dlrce.yaml").is_file()
    assert environment["GF_PLUGINS_PREINSTALL_SYNC"].startswith(data_source("dlrce-api")["type"])
    metrics = data_source("dlrce-prometheus")
    assert fill(metrics["url"], environment) == "http://prometheus:9090"
    assert metrics["jsonData"]["timeInterval"] == PROMETHEUS["global"]["scrape_interval"]
    for name in ["prometheus.yml", *PROMETHEUS["rule_files"]]:
        assert mounts("prometheus")["/etc/prometheus/" + name].is_file()
