"""What every method must do through the API, and how the default chooses among them."""

import random
import statistics

import pytest

from tests.harness.server import read_csv, roles_of, simulate, until
from tests.http.common import ROLES, as_csv, codes, events_of, problem, query

FINAL_STAGES = """linear-dml sparse-linear-dml kernel-dml x-learner r-learner linear-dr
    causal-forest""".split()
METHODS = ["auto", "dlrce-exact", "aipw", *FINAL_STAGES]


@pytest.fixture(scope="module")
def awkward():
    """Gaps, categories, a yes/no column and a heap, in each role."""
    rows = read_csv(simulate("gaussian", 500, 3))
    for number, row in enumerate(rows):
        row["q1"] = ["low", "middle", "high"][(float(row["q1"]) > -1) + (float(row["q1"]) > 1)]
        row["q2"] = "yes" if float(row["q2"]) > 0 else "no"
        row["q3"] = max(float(row["q3"]), 0)
        row["c2"] = ["a", "b", "c", ""][number % 4]
        for name in ("q4", "m1", "c1"):
            row[name] = "" if random.Random(f"{name}{number}").random() < 0.1 else row[name]
    return as_csv(rows)


def assert_it_travels(other, server, model, awkward):
    stored = server.effects(model)
    sent = server.call("POST", model + "/predict", awkward).expect(200)
    assert [row["cate"] for row in sent.json["data"]] == pytest.approx(stored, abs=4e-5)
    strange = {**read_csv(awkward)[0], "q1": "new", "c2": "new", "m2": None, "q4": 1e9}
    server.call("POST", model + "/predict", {"rows": [strange]}).expect(200)

    moved = other.call("POST", "/v1/models", server.checkpoint(model)).expect(201)
    assert other.call("POST", moved.headers["Location"] + "/predict", awkward).body == sent.body
    assert moved.json["ate"] == server.get(model)["ate"]


@pytest.mark.parametrize("method", METHODS)
def test_stored_sent_and_imported_effects_agree(start, server, awkward, method):
    model = server.train(awkward, method=method)
    ate, stored = server.get(model + "/ate"), server.effects(model)
    slack = ate["std_error"] * (1 if method == "causal-forest" else 0.3)  # it corrects its mean
    assert statistics.mean(stored) == pytest.approx(ate["estimate"], abs=slack)
    assert ate["mean_treated"] - ate["mean_untreated"] == pytest.approx(ate["estimate"], abs=1e-4)
    assert_it_travels(start(), server, model, awkward)


@pytest.mark.parametrize("method", ["cevae", "tedvae"])
def test_an_autoencoders_effects_do_too(start, server, awkward, method):
    model = server.train(awkward, method=method, options={"epochs": 3, "replicates": 0})
    assert_it_travels(start(), server, model, awkward)


@pytest.mark.parametrize("method", METHODS)
def test_a_yes_no_outcome_gives_chances(server, method):
    model = server.train(simulate("gaussian-binary", 500), method=method)
    assert all(0 <= r["y0"] <= 1 and 0 <= r["y1"] <= 1 for r in server.get(model + "/cate")["data"])


@pytest.mark.parametrize("method", ["dlrce-exact", "aipw", "x-learner"])
def test_a_kill_changes_no_bit(start, method):
    table = simulate("gaussian", 1500)
    server = start("--checkpoint-seconds", 0, "--cores", 1)
    dataset = server.upload(table)
    first = server.submit(dataset, **ROLES, method=method)
    undisturbed = server.bits(server.model_of(first))

    def killed_midway():
        """False if the job gets to its end first."""
        job = server.submit(dataset, **ROLES, method=method)
        until(lambda: any(event["stage"] for event in events_of(server, job)))
        server.kill()
        status = query(server, f"SELECT status FROM jobs WHERE id = '{job['id']}'")
        server.start()
        return status == "running" and job

    assert server.bits(server.model_of(until(killed_midway))) == undisturbed
    progress = [event["progress"] for event in events_of(server, first)]
    assert progress == sorted(progress) and len(set(progress)) > 4


def test_a_result_states_its_method_assumptions_and_cross_checks(server):
    table = simulate("both", 2000)
    job = server.submit(server.upload(table), **roles_of(table))
    ate = server.get(server.model_of(job) + "/ate")
    assert (job["method"], ate["method"], codes(ate)) == ("auto", "dlrce-exact", [])
    assert any("proxies" in assumption for assumption in ate["assumptions"])
    checks = {check["method"]: check for check in ate["cross_checks"]}
    assert list(checks) == [
        "raw_difference",
        "adjustment",
        "adjustment_without_m_bias",
        "proximal_least_squares",
    ]
    assert checks["adjustment"]["ci_high"] < 3 < checks["adjustment_without_m_bias"]["estimate"]


def test_proximal_least_squares_removes_a_hidden_confounder(server):
    ate = server.get(server.train(simulate("gaussian", 3000), method="aipw") + "/ate")
    assert codes(ate) == ["roles_not_used"]
    proximal = ate["cross_checks"][-1]
    assert abs(proximal["estimate"] - 3) < 3 * proximal["std_error"] < ate["estimate"] - 3


def test_wrong_roles_fall_back_to_aipw_and_are_named(server):
    table = simulate("wrong-roles", 1000)
    roles = {"m_bias": [], "confounders": ["m1", "m2", "m3"]}
    ate, plain, forced = (
        server.get(server.train(table, method=method, **roles) + "/ate")
        for method in ("auto", "aipw", "dlrce-exact")
    )
    assert (ate["method"], codes(ate)) == ("aipw", ["roles_do_not_fit"])
    assert '"q1"' in ate["warnings"][0]["message"]
    assert (ate["estimate"], ate["ci_low"]) == (plain["estimate"], plain["ci_low"])
    assert ate["cross_checks"][-1]["estimate"] == forced["estimate"]
    assert "roles_do_not_fit" in codes(forced) and forced["ci_low"] < 3 < forced["ci_high"]


def test_too_little_for_the_latent_model(server):
    table = simulate("both", 60)
    dataset = server.upload(table)
    body = {"dataset_id": dataset["id"], **roles_of(table), "method": "dlrce-exact"}
    problem(server.call("POST", "/v1/jobs", body), 422, "too_few_rows")
    problem(
        server.call("POST", "/v1/jobs", {**body, "proxies": [], "m_bias": []}), 422, "no_latents"
    )
    ate = server.get(server.train(table) + "/ate")
    assert ate["method"] == "aipw" and "roles_not_used" in codes(ate)


def test_poor_overlap_widens_the_interval_and_points_to_the_treated(server):
    chance = random.Random(1)
    rows = []
    for _ in range(1500):
        x = chance.uniform(-4, 1)
        w = int(x > 0 and chance.random() < 0.5)
        rows.append({"c1": x, "w": w, "y": w * (2 + 2 * min(x, 0)) + chance.gauss(0, 1)})
    ate = server.get(server.train(as_csv(rows)) + "/ate")
    assert codes(ate) == ["poor_overlap"] and "on the treated" in ate["warnings"][0]["message"]
    assert ate["std_error"] > 3 * ate["cross_checks"][0]["std_error"]


def test_without_covariates_the_answer_is_the_raw_difference(server, dataset):
    ate = server.get(server.model_of(server.submit(dataset, treatment="w", outcome="y")) + "/ate")
    assert codes(ate) == ["no_covariates"]
    assert ate["estimate"] == pytest.approx(ate["cross_checks"][0]["estimate"], rel=0.01)


def test_auto_says_that_it_ignores_another_methods_options(server, dataset):
    job = server.submit(dataset, **ROLES, options={"width": 32, "epochs": 30})
    assert (codes(job), job["options"]) == (["options_ignored"], {})
    assert "options_ignored" in codes(server.get(server.model_of(job) + "/ate"))
    body = {"dataset_id": dataset["id"], **ROLES, "method": "aipw", "options": {"width": 32}}
    problem(server.call("POST", "/v1/jobs", body), 422, "unknown_field")


def compare(server, table, **settings):
    """The average effect by each final stage."""
    jobs = server.jobs_of(server.compare(server.upload(table), methods=FINAL_STAGES, **settings))
    return {job["method"]: server.get(server.model_of(job) + "/ate") for job in jobs}


def test_each_final_stage_finds_a_measured_effect(server):
    table = simulate("measured", 1500, 7)
    truth = statistics.mean(float(row["true_cate"]) for row in read_csv(table))
    for method, ate in compare(server, table, **roles_of(table)).items():
        assert ate["ci_low"] < truth < ate["ci_high"] < ate["ci_low"] + 0.15 * truth, method


def test_a_final_stage_that_cannot_fit_the_effect_says_so_and_still_covers(server):
    chance, rows = random.Random(1), []
    for _ in range(3000):
        x = chance.uniform(-1, 1)
        w = int(chance.random() < (0.5 if abs(x) < 0.5 else 0.1))
        rows.append({"c1": x, "w": w, "y": w * 6 * x * x + chance.gauss(0, 0.5)})
    ate = server.get(server.train(as_csv(rows), method="linear-dml") + "/ate")
    assert codes(ate) == ["final_stage_misfit"]
    assert ate["estimate"] < 1.7 and ate["ci_low"] < 2 < ate["ci_high"]


def test_each_final_stage_honours_weights_and_clusters(server):
    chance, rows = random.Random(2), []
    for school in range(60):
        w, shock = school % 2, chance.gauss(0, 1)
        for _ in range(15):
            x = chance.randrange(2)
            y = w * 8 * x + shock + chance.gauss(0, 0.3)
            rows.append({"c1": x, "w": w, "y": y, "school": school, "share": 1 + 8 * x})
    roles = {"treatment": "w", "outcome": "y", "confounders": ["c1"]}
    results = compare(server, as_csv(rows), **roles, weights="share", cluster="school")
    for method, ate in results.items():  # unweighted it is 4, and unclustered the error is 0.1
        assert abs(ate["estimate"] - 7.2) < 0.8 and ate["std_error"] > 0.2, method


def test_each_final_stage_copes_with_the_least_that_a_job_may_have(server):
    chance = random.Random(3)
    rows = [{"c1": i // 2 % 2, "w": i % 2, "y": i % 2 * 5 + chance.gauss(0, 1)} for i in range(20)]
    for confounders in ([], ["c1"]):
        roles = {"treatment": "w", "outcome": "y", "confounders": confounders}
        for method, ate in compare(server, as_csv(rows), **roles).items():
            assert 2 < ate["ci_low"] < 5 < ate["ci_high"] < 8, method


def test_more_coefficients_than_rows_need_the_sparse_method(server):
    chance, rows = random.Random(4), []
    for i in range(120):
        row = {f"c{j}": chance.gauss(0, 1) for j in range(150)}
        rows.append({**row, "w": i % 2, "y": 3 * (i % 2) + chance.gauss(0, 1)})
    table = as_csv(rows)
    body = {"dataset_id": server.upload(table)["id"], **roles_of(table), "method": "linear-dml"}
    detail = problem(server.call("POST", "/v1/jobs", body), 422, "too_few_rows")["detail"]
    assert "sparse-linear-dml" in detail
    ate = server.get(server.train(table, method="sparse-linear-dml") + "/ate")
    assert 2 < ate["ci_low"] < 3 < ate["ci_high"] < 4
