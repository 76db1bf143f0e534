"""Metrics and alerts."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import yaml

from tests.harness.server import ROOT, run, until
from tests.http.common import ENDLESS, ROLES, sqlite_only

ALERTS = ROOT / "deploy" / "alerts.yaml"
ALERT_CASES = Path(__file__).with_name("alert_cases.yaml")

needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is absent")


def test_metrics_follow_requests_the_queue_and_storage(start, table):
    began = int(time.time())
    server = start("--workers", 1, "--max-queued-jobs", 7)
    assert server.metrics()["oldest_queued_job_timestamp_seconds"] == 0
    dataset = server.upload(table)
    for _ in range(3):
        server.submit(dataset, **ROLES, **ENDLESS)
    until(lambda: server.metrics()["workers_busy"] == 1)
    metrics = server.metrics()
    assert (metrics['jobs{status="queued"}'], metrics["queue_limit"]) == (2, 7)
    for name in ("oldest_queued_job_timestamp", "oldest_running_job_timestamp", "start_time"):
        assert began - 1 <= metrics[name + "_seconds"] <= time.time()
    assert (metrics["workers"], metrics['jobs{status="running"}']) == (1, 1)
    assert metrics["database_bytes"] + metrics.get("wal_bytes", 0) > len(table)
    assert server.database or 0 < metrics["disk_room_bytes"] < metrics["disk_bytes"]
    until(lambda: server.metrics()['http_duration_seconds_count{lane="heavy"}'] == 3)


@sqlite_only
def test_alerts_and_the_operations_page_name_what_the_server_has(server):
    served = {series.split("{")[0] for series in server.metrics()}
    assert set(re.findall(r"dlrce_(\w+)", ALERTS.read_text())) <= served
    page = (ROOT / "docs" / "operations.md").read_text()
    families = {re.sub(r"_(bucket|count|sum)$", "", name) for name in served}
    flags = re.findall(r"(?m)^  (--[a-z-]+)", run("serve", "--help").stdout)
    assert [name for name in [*families, *flags] if f"`{name}`" not in page] == []


@needs_promtool
def test_promtool_accepts_the_metrics_and_sees_every_alert_fire(server, model):
    metrics = server.call("GET", "/metrics").body
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", ALERTS], check=True)
    subprocess.run(["promtool", "test", "rules", ALERT_CASES], check=True)
    rules = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
    tested = re.findall(r"- alertname: (\w+)", ALERT_CASES.read_text())
    assert tested == [rule["alert"] for rule in rules]
