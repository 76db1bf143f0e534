"""A quick sample of `make accuracy`. A few seeds cannot show coverage, so these ask only for errors
within twice the targets, and for intervals that are not far off."""

import pytest

from tests.accuracy import real, studies
from tests.accuracy.kinds import KINDS
from tests.accuracy.trial import run_trial
from tests.http.common import needs_real_data, plain_build_only

pytestmark = plain_build_only


def is_near(run):
    return abs(run.ate["estimate"] - run.truth) < 3.5 * run.ate["std_error"]


@pytest.mark.parametrize("name", studies.AUTO)
def test_the_default_on_each_scenario(server, name):
    target = studies.AUTO[name]
    runs = studies.trials(server, name, 10_000, 3)
    assert studies.mean(abs(run.error) for run in runs) < 2 * target.error
    assert studies.mean(run.pehe for run in runs) < 2 * target.pehe
    for run in runs:
        assert is_near(run) and run.width < 1.2 * target.width
        assert run.warns("roles_do_not_fit") == (name == "wrong-roles")
        assert not target.warning or run.warns(target.warning)
        assert run.ate["method"] == (
            "aipw" if name in ("measured", "wrong-roles") else "dlrce-exact"
        )


@pytest.mark.parametrize("name", KINDS)
def test_the_default_on_each_further_kind(server, name):
    kind = KINDS[name]
    for run in studies.trials(server, name, 5_000, 2):
        assert run.warns("roles_do_not_fit") != kind.holds
        assert is_near(run) or not kind.holds
        assert kind.identified or run.warns("weakly_identified")


@pytest.mark.parametrize("name", studies.DLRCE)
def test_dlrce_on_the_papers_data(server, name):
    run = run_trial(server, name, 10_000, 1, method="dlrce", options={"replicates": 0})
    assert abs(run.error) < studies.DLRCE[name].error and run.pehe < studies.DLRCE[name].pehe


@needs_real_data
def test_every_target_on_public_data(server):
    assert [text for text, met in studies.public(server) if not met] == []


@needs_real_data
def test_dlrce_finds_that_smoking_lowers_birth_weight_by_200_to_250_grams(server):
    roles = {"proxies": ["mmarried", "mrace", "medu", "fedu"], "m_bias": ["nprenatal", "alcohol"]}
    ate = real.ask(server, "cattaneo2", method="dlrce", **roles)
    assert -250 < ate["estimate"] < -200 and 12 < ate["std_error"] < 50
    assert len(server.effects("/v1/models/" + ate["model_id"])) == 4642
