"""Takes the code blocks from the docs, and runs them as printed."""

import os
import re
import subprocess
from pathlib import Path

from tests.harness.server import BINARY, ROOT, clean_environment, free_port


def blocks_of(page: str, language: str) -> list[str]:
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def block_with(words: str, page: str, language: str = "sh") -> str:
    (block,) = (block for block in blocks_of(page, language) if words in block)
    return block


def run_script(script: str, folder: Path, port: int = 0) -> str:
    """Gives what it prints. Port 8080 becomes `port`, or a free one, and servers are stopped."""
    port = port or free_port()
    (folder / "build").mkdir()
    os.symlink(BINARY, folder / "build" / "dlrce")
    # With the shell's own kill, since a bare Debian has no other.
    stop = "trap 'for job in $(jobs -p); do kill $job; done; wait' EXIT\n"
    script = stop + script.replace("8080", str(port))
    path = f"{folder / 'build'}:{os.environ['PATH']}"
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=clean_environment(DLRCE_LISTEN=f"127.0.0.1:{port}", no_proxy="*", PATH=path),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
