import re

import pytest

from tests.harness.server import read_csv, run, simulate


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
