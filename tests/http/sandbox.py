"""Servers with mounts of their own, for small disks and made-up control groups."""

import shutil
import subprocess

import pytest


def after_mounting(script):
    """A Server's `wrapper`. The script's mounts are seen by that server alone."""
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", script + '; exec "$@"', "sh"]


def can_mount():
    command = after_mounting("mount -t tmpfs none /tmp") + ["true"]
    return shutil.which("unshare") and subprocess.run(command, capture_output=True).returncode == 0


needs_mounts = pytest.mark.skipif(not can_mount(), reason="mount namespaces are not allowed here")
