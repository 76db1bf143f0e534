"""Public files as their authors saved them, with the traps that they hold."""

import os
from pathlib import Path

import pytest

from tests.accuracy import real
from tests.http.common import needs_real_data, plain_build_only, problem

pytestmark = needs_real_data


def test_every_file_uploads_except_workbooks(server):
    paths = [path for path in Path(os.environ["DATA_DIR"]).rglob("*.*") if path.suffix != ".md"]
    assert {".csv", ".dta", ".sav", ".xlsx"} <= {path.suffix for path in paths}
    for path in paths:
        reply = server.call("POST", "/v1/datasets", path.read_bytes())
        if path.suffix == ".xlsx":
            assert "Excel" in problem(reply, 415, "unsupported_format")["detail"]
        else:
            assert reply.expect(201).json["warnings"] == []


@plain_build_only
def test_stata_and_csv_give_the_same_estimate(server):
    from_csv = real.ask(server, "cattaneo2")
    job = server.submit(
        server.upload(real.read("cattaneo2.dta")),
        treatment="mbsmoke",
        outcome="bweight",
        confounders=real.QUESTIONS["cattaneo2"].covariates.split(),
    )
    from_stata = server.get(server.model_of(job) + "/ate")
    assert abs(from_stata["estimate"] - from_csv["estimate"]) < from_csv["std_error"] / 2


def objections(server, file, **settings):
    job = {"dataset_id": server.upload(real.read(file))["id"], "validate_only": True, **settings}
    reply = server.call("POST", "/v1/jobs", job).json
    return reply.get("detail") or " ".join(warning["message"] for warning in reply["warnings"])


@pytest.mark.parametrize(
    "name, trap",
    [
        ("cattaneo2", "lbweight"),
        ("cattaneo2", "msmoke"),
        ("PSID", "data_id"),
        ("CPS", "data_id"),
        ("NHEFS", "wt82"),
        ("NHEFS", "smkintensity82_71"),
        ("NHEFS", "seqn"),
        ("401(k)", "p401"),
        ("401(k)", "nifa"),
        ("401(k)", "tw"),
    ],
)
def test_a_trap_is_named(server, name, trap):
    question = real.QUESTIONS[name]
    roles = {"treatment": question.treatment, "outcome": question.outcome}
    confounders = question.covariates.split() + [trap]
    assert f'"{trap}"' in objections(server, question.file, **roles, confounders=confounders)


def test_two_columns_that_together_give_away_the_treatment_are_named(server):
    roles = {"treatment": "education", "treated_above": 12, "outcome": "wage"}
    said = objections(server, "schooling_returns.csv", **roles, confounders="rest")
    assert '"age"' in said and '"experience"' in said
