"""The commands in the docs run as printed."""

import json
import re
import subprocess
import sys

import pytest

from tests.harness import stat_files
from tests.harness.docs import block_with, blocks_of, run_script
from tests.harness.server import ROOT, Server, read_csv
from tests.http.common import as_csv, plain_build_only

NUMBER = r"-?\d+(?:\.\d+)?"


@plain_build_only
def test_the_readmes_walk_through(tmp_path):
    script = block_with("curl", "README.md")
    ate, prediction = map(json.loads, run_script(script, tmp_path).splitlines()[-2:])
    assert ate["estimate"] == pytest.approx(3, abs=0.3)
    assert prediction["data"][0]["cate"] == pytest.approx(3, abs=1)
    assert len((tmp_path / "cate.csv").read_text().splitlines()) > 1000
    assert (tmp_path / "model.safetensors").stat().st_size > 1000


@plain_build_only
def test_in_the_comparison_only_the_default_is_right(tmp_path):
    (script,) = blocks_of("docs/comparing.md", "sh")
    rows = read_csv(run_script(script, tmp_path).encode())
    covers = [float(row["ci_low"]) < 3 < float(row["ci_high"]) for row in rows]
    assert covers == [True, False, False]


@plain_build_only
def test_the_tutorial_prints_what_it_shows(tmp_path):
    printed = run_script("".join(blocks_of("docs/tutorial.md", "sh")), tmp_path)
    shown = "".join(blocks_of("docs/tutorial.md", "text"))
    assert re.sub(NUMBER, "#", printed) == re.sub(NUMBER, "#", shown)
    numbers = [[float(x) for x in re.findall(NUMBER, text)] for text in (printed, shown)]
    assert numbers[0] == pytest.approx(numbers[1], abs=0.15)


@plain_build_only
def test_the_demo_shows_that_ours_holds_the_truth_and_adjustment_misses_it(tmp_path):
    printed = run_script(f"{ROOT}/scripts/demo.sh dlrce", tmp_path)
    assert re.search("our estimate .* holds the truth", printed)
    assert re.search("adjustment .* misses it", printed)


def test_the_uploads(server, tmp_path):
    (tmp_path / "survey.csv").write_text("id,age\na,34\nb,-99\n")
    (tmp_path / "survey.dta").write_bytes(
        stat_files.write("dta", {"id": ["a", "b"], "age": [34.0, None]})
    )
    script = block_with("survey.dta", "docs/data.md")
    text, stata = map(json.loads, run_script(script, tmp_path, server.port).splitlines())
    for dataset in (text, stata):
        rows = server.get(f"/v1/datasets/{dataset['id']}/rows")["data"]
        assert [row["age"] for row in rows] == [34, None]
    for text in block_with("dataframe_split", "docs/data.md", "json").splitlines():
        dataset = server.call("POST", "/v1/datasets", text.encode()).expect(201).json
        assert [column["name"] for column in dataset["columns"]] == ["age", "smoker"]


def test_the_job_request(server, table):
    rows = [
        dict(
            patient=i,
            dose=int(row["w"]) * (1 + i % 3),
            recovered=row["y"],
            discharged=row["y"],
            age=row["c1"],
        )
        for i, row in enumerate(read_csv(table))
    ]
    job = json.loads(block_with("treated_above", "docs/api.md", "json"))
    del job["dataset_id"]
    assert server.submit(server.upload(as_csv(rows)), **job)["confounders"] == ["age"]


def test_the_backup(tmp_path, table):
    script = block_with("dlrce backup", "docs/operations.md").replace("/backups", "backups")
    backup, serve = (line.split("#")[0] for line in script.splitlines())
    (tmp_path / "backups").mkdir()
    with Server(tmp_path) as server:
        dataset = server.upload(table)
        script = f"""{backup.replace("/var/lib/dlrce", str(server.data_dir))}
            {serve} &
            curl --retry 30 --retry-connrefused --retry-delay 1 localhost:8080/v1/datasets"""
        assert json.loads(run_script(script, tmp_path).splitlines()[-1])["data"] == [dataset]


@pytest.mark.parametrize("target", ["accuracy", "bench"])
def test_each_study_that_the_docs_name_exists(target):
    pages = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    named = " ".join(re.findall(f'make {target} ARGS="?([a-z_ -]+)', pages)).split()
    command = [sys.executable, "-m", f"tests.{target}", "?"]
    usage = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr
    assert named and set(named) <= set(usage.split())
