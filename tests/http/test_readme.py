import json
import os
import re
import socket
import subprocess

import pytest

from tests.harness.server import BINARY, ROOT, clean_environment
from tests.http.common import plain_build_only


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@plain_build_only
def test_the_walk_through_runs_as_printed(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (script,) = [block for block in blocks if "curl" in block]
    port = free_port()
    (tmp_path / "build").mkdir()
    os.symlink(BINARY, tmp_path / "build" / "dlrce")
    result = subprocess.run(
        [
            "bash",
            "-euo",
            "pipefail",
            "-c",
            "trap 'kill $!; wait' EXIT\n" + script.replace("8080", str(port)),
        ],
        cwd=tmp_path,
        env=clean_environment(DLRCE_LISTEN=f"127.0.0.1:{port}", no_proxy="*"),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    ate, prediction = (json.loads(line) for line in result.stdout.splitlines()[-2:])
    assert ate["estimate"] == pytest.approx(3, abs=0.3)
    assert prediction["data"][0]["cate"] == pytest.approx(3, abs=1)
    assert len((tmp_path / "cate.csv").read_text().splitlines()) > 1000
    assert (tmp_path / "model.safetensors").stat().st_size > 1000
