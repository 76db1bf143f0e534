import os
import re

import pytest

from tests.harness.server import read_csv, run, simulate
from tests.http.sandbox import after_mounting, needs_mounts


def test_every_scenario_in_the_help_gives_a_table():
    names = re.findall(r"^  ([a-z][a-z-]+) ", run("simulate", "--help").stdout, re.MULTILINE)
    assert len(names) >= 13
    for name in names:
        rows = read_csv(simulate(name, 50))
        assert len(rows) == 50 and list(rows[0])[-3:] == ["w", "y", "true_cate"]
        assert {row["w"] for row in rows} == {"0", "1"}


def test_a_seed_fixes_the_table_and_flags_beat_the_environment():
    assert simulate("both", 5000, 7).startswith(simulate("both", 20, 7))
    assert simulate("both", 20, 7) != simulate("both", 20, 8)
    result = run("simulate", "both", "--seed=7", DLRCE_ROWS="20", DLRCE_SEED="8")
    assert result.stdout.encode() == simulate("both", 20, 7)


@pytest.mark.parametrize(
    "words, complaint",
    [
        ([], "Usage"),
        (["train"], "no command"),
        (["simulate"], "NAME is missing"),
        (["simulate", "nothing"], "no scenario"),
        (["simulate", "both", "--rows"], "needs a value"),
        (["simulate", "both", "--rows", "ten"], "whole number"),
        (["serve", "--port", "1"], "no flag --port"),
        (["serve", "--listen", "8080"], "HOST:PORT"),
    ],
)
def test_misuse_is_explained(words, complaint):
    result = run(*words)
    assert result.returncode != 0 and complaint in result.stderr and result.stdout == ""


def test_a_busy_port_is_explained(server, tmp_path):
    result = run("serve", "--listen", f"127.0.0.1:{server.port}", "--data-dir", tmp_path)
    assert result.returncode == 1 and "already in use" in result.stderr


GIB = 2**30
VERSION_1 = "4:memory:/a/b\n2:cpu,cpuacct:/a/b\n"


@needs_mounts
@pytest.mark.parametrize(
    "groups, files, cores, memory",
    [
        ("0::/\n", {"cpu.max": "50000 100000", "memory.max": GIB}, 1, GIB),
        ("0::/\n", {"cpu.max": "150000 100000", "memory.max": "max"}, 2, None),
        ("0::/\n", {"cpu.max": "max 100000"}, None, None),
        ("0::/a/b\n", {"a/cpu.max": "1 1", "a/memory.max": GIB, "a/b/memory.max": 2 * GIB}, 1, GIB),
        (
            VERSION_1,
            {
                "cpu,cpuacct/cpu.cfs_quota_us": 100000,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
                "memory/a/b/memory.limit_in_bytes": GIB,
            },
            1,
            GIB,
        ),
        (
            VERSION_1,
            {
                "cpu,cpuacct/a/b/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/a/b/cpu.cfs_period_us": 100000,
                "memory/a/b/memory.limit_in_bytes": 2**63 - 4096,
            },
            None,
            None,
        ),
    ],
)
def test_defaults_follow_the_control_group(start, tmp_path, groups, files, cores, memory):
    (tmp_path / "groups").write_text(groups)
    for name, content in files.items():
        (tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tree" / name).write_text(f"{content}\n")
    script = f"cd {tmp_path}; mount -B tree /sys/fs/cgroup; mount -B groups /proc/$$/cgroup"
    chosen = start(wrapper=after_mounting(script)).log()[0]
    assert chosen["workers"] == chosen["cores"] == min(cores or 256, len(os.sched_getaffinity(0)))
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert chosen["memory_budget"] == pytest.approx(0.6 * (memory or physical))
