"""A quick sample of `make accuracy`, and the checks on real data."""

import os
from pathlib import Path

import pytest

from tests.accuracy.trial import run_trial
from tests.http.common import plain_build_only

pytestmark = plain_build_only


def real_table(name):
    if "DATA_DIR" not in os.environ:
        pytest.skip("DATA_DIR does not name the folder of real data")
    return (Path(os.environ["DATA_DIR"]) / name).read_bytes()


@pytest.mark.parametrize("scenario", ["paper-linear", "paper-nonlinear"])
def test_dlrce_on_the_papers_data(server, scenario):
    trial = run_trial(server, scenario, 10_000, 1, method="dlrce", options={"replicates": 0})
    assert abs(trial.error) < 0.05 and trial.pehe < 0.30


def test_smoking_lowers_birth_weight_by_200_to_250_grams(server):
    job = server.submit(
        server.upload(real_table("cattaneo2.csv")),
        method="dlrce",
        treatment="mbsmoke",
        outcome="bweight",
        proxies=["mmarried", "mrace", "medu", "fedu"],
        m_bias=["nprenatal", "alcohol"],
        confounders=["mage", "deadkids", "monthslb", "fbaby"],
    )
    model = server.model_of(job)
    ate = server.get(model + "/ate")
    assert -250 < ate["estimate"] < -200 and 12 < ate["std_error"] < 50
    assert len(server.effects(model)) == 4642
