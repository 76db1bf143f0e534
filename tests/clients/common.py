import json
import re
import shutil

import pytest
import yaml

from tests.harness.server import ROOT

DEPLOY = ROOT / "deploy"
READ_TOKEN = "a-token-that-only-reads"
READER = {"Authorization": "Bearer " + READ_TOKEN}


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is absent")


def settings(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def dashboard(name):
    return json.loads((DEPLOY / "grafana" / "dashboards" / f"{name}.json").read_text())


def data_source(uid):
    sources = settings("grafana/provisioning/datasources/dlrce.yaml")["datasources"]
    return {source["uid"]: source for source in sources}[uid]


def fill(text, variables):
    """Replaces $name and ${name}, as Grafana does. An unknown name is an error."""
    return re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda found: variables[found[1] or found[2]], text)


def each_panel(board):
    return pytest.mark.parametrize("panel", board["panels"], ids=lambda panel: panel["title"])
