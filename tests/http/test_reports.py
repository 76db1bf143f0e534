"""The reports, against known truth and against each other."""

import itertools
import math

import numpy as np
import pytest

from tests.accuracy import reports as studies
from tests.accuracy.populations import Design, sample
from tests.harness import contract
from tests.harness.server import read_csv
from tests.http.common import as_csv, codes, plain_build_only, problem

ROWS = 3000
REPORTS = [
    template.split("{id}")[1] + ("?by=m1" if "subgroups" in template else "?")
    for method, template, operation in contract.operations()
    if operation["tags"] == ["reports"] and "refits" not in template
]
FROM_CHECKPOINT = "importance diagnostics overlap balance learners loadings sensitivity benchmarks"


def table_of(server, model, report):
    return server.get(f"{model}/{report}")["data"]


def near(figure, truth, errors=3.5):
    return abs(figure["estimate"] - truth) < errors * figure["std_error"]


@pytest.fixture(scope="module")
def latent(server):
    """A model of `both-varied`, where plain adjustment is off by half, and its table's columns."""
    table, settings, columns = sample(Design("both-varied"), ROWS, 1)
    return server.model_of(server.submit(server.upload(table), **settings)), columns


@pytest.fixture(scope="module")
def shop(server):
    """A trial whose effect is 4 in the north above the age of 40, and 0 for everyone else."""
    random, count = np.random.default_rng(3), 2400
    region = random.choice(["north", "south", "east", "=cmd"], count, p=[0.5, 0.3, 0.15, 0.05])
    age, w = random.integers(20, 61, count), random.integers(2, size=count)
    y = 10 + age / 10 + 4 * w * ((region == "north") & (age > 40)) + random.normal(size=count)
    rows = [
        {
            "key": f"k{i}",
            "w": w[i],
            "y": y[i],
            "bought": int(y[i] > 15),
            "region": region[i],
            "age": age[i],
            '"months, in all"': 12 * age[i],
            "joined": f"2024-{1 + i % 12:02}-15" if i % 10 else "",
            "club": "treated only" if w[i] and i % 7 == 0 else "few" if i < 6 else "most",
        }
        for i in range(count)
    ]
    dataset = server.upload(as_csv(rows))
    settings = dict(treatment="w", confounders=["region", "age"], id_column="key")
    models = [server.submit(dataset, outcome=name, **settings) for name in ("y", "bought")]
    return [server.model_of(job) for job in models], rows


def test_each_estimand_carries_the_correction(server, latent):
    model, columns = latent
    replies = {}
    for name in ("ate", "att", "atc", "overlap"):
        reply = replies[name] = server.get(f"{model}/ate?estimand={name}")
        assert (reply["estimand"], reply["method"]) == (name, "dlrce-exact")
        assert near(reply, studies.true_mean("both-varied", name))
        assert reply["mean_treated"] - reply["mean_untreated"] == pytest.approx(
            reply["estimate"], 1e-4
        )
        assert reply["lift"] == pytest.approx(reply["estimate"] / reply["mean_untreated"], 1e-4)
        assert reply["risk_ratio"] is reply["odds_ratio"] is None
    assert not near(replies["ate"]["cross_checks"][1], 3, errors=8)
    treated = columns["w"] == 1
    mixed = np.average(
        [replies[name]["estimate"] for name in ("atc", "att")], weights=np.bincount(treated)
    )
    assert mixed == pytest.approx(replies["ate"]["estimate"], abs=0.02)
    assert replies["att"]["mean_treated"] == pytest.approx(columns["y"][treated].mean(), 1e-4)


def test_a_level_changes_the_intervals_alone(server, latent):
    usual, wide = (server.get(f"{latent[0]}/ate?level={level}") for level in (0.95, 0.99))
    assert usual == server.get(latent[0] + "/ate")
    for a, b in ((usual, wide), (usual["cross_checks"][0], wide["cross_checks"][0])):
        assert (a["estimate"], a["std_error"], b["level"]) == (b["estimate"], b["std_error"], 0.99)
        ratio = (b["ci_high"] - b["ci_low"]) / (a["ci_high"] - a["ci_low"])
        assert ratio == pytest.approx(2.576 / 1.960, rel=0.01)


def test_a_trials_ratios_are_those_of_its_counts(server, shop):
    (_, model), rows = shop
    risks = [np.mean([row["bought"] for row in rows if row["w"] == arm]) for arm in (0, 1)]
    ate = server.get(model + "/ate")
    assert ate["risk_ratio_ci_low"] < risks[1] / risks[0] < ate["risk_ratio_ci_high"]
    odds = [mean / (1 - mean) for mean in (ate["mean_untreated"], ate["mean_treated"])]
    assert ate["odds_ratio"] == pytest.approx(odds[1] / odds[0])
    assert ate["odds_ratio_ci_low"] < ate["odds_ratio"] < ate["odds_ratio_ci_high"]
    (limits,) = table_of(server, model, "sensitivity")
    for name, ratio in (("e_value", "risk_ratio"), ("e_value_ci", "risk_ratio_ci_low")):
        assert limits[name] == pytest.approx(ate[ratio] + math.sqrt(ate[ratio] * (ate[ratio] - 1)))


def test_per_row_intervals_cover_and_travel_with_the_checkpoint(server, latent):
    model, columns = latent
    covered, width = studies.row_coverage(server, model, columns["effect"])
    assert covered > 0.85 and width < 2
    copy = server.call("POST", "/v1/models", server.checkpoint(model)).headers["Location"]
    row = {name: float(values[0]) for name, values in columns.items()}
    (predicted,) = server.call("POST", copy + "/predict", {"rows": [row]}).json["data"]
    (stored,) = table_of(server, model, "cate?limit=1")
    for name in ("ci_low", "cate", "ci_high"):
        assert predicted[name] == pytest.approx(stored[name], abs=1e-4)
    assert stored["ci_low"] < stored["cate"] < stored["ci_high"]


@pytest.mark.parametrize("sort", ["row", "-row", "-cate", "y0", "ci_low", "-ci_high"])
def test_sorted_and_filtered_pages_make_up_the_whole(server, shop, sort):
    model = shop[0][0]
    rows = table_of(server, model, "cate?limit=9999")
    wanted = [row for row in rows if row["cate"] >= -0.1 and row["ci_high"] <= 4.4]
    assert 100 < len(wanted) < len(rows)
    seen, page = [], {"has_more": True}
    while page["has_more"]:
        after = seen[-1]["row"] if seen else 0
        page = server.get(
            f"{model}/cate?sort={sort}&min_cate=-0.1&max_ci_high=4.4&limit=700&after={after}"
        )
        assert page["data"]
        seen += page["data"]
    assert sorted(seen, key=lambda row: row["row"]) == wanted
    keys = [row[sort.lstrip("-")] for row in seen]
    assert keys == sorted(keys, reverse=sort.startswith("-"))


def test_the_top_of_a_long_table_is_that_of_the_whole_sorted(server, table):
    options = {"epochs": 1, "replicates": 0}
    header, body = table.split(b"\n", 1)
    model = server.train(header + b"\n" + body * 20, method="dlrce", options=options)
    whole = read_csv(server.call("GET", model + "/cate?sort=-cate&format=csv").body)
    top = server.get(model + "/cate?sort=-cate&limit=45")
    assert [row["row"] for row in top["data"]] == [int(row["row"]) for row in whole[:45]]
    assert top["has_more"] and len(whole) == 12000


def test_subgroups_and_the_projection_carry_the_correction(server, latent):
    model, _ = latent
    groups = table_of(server, model, "subgroups?by=m1&bins=4")
    assert [group["rows"] for group in groups] == [ROWS // 4] * 4
    assert all(a["high"] < b["low"] for a, b in itertools.pairwise(groups))
    assert all(map(near, groups, studies.true_groups("both-varied", groups)))
    (whole,) = table_of(server, model, "subgroups?by=m1&bins=1")
    ate = server.get(model + "/ate")
    assert whole["estimate"] == pytest.approx(ate["estimate"], 1e-4)
    assert whole["std_error"] == pytest.approx(ate["std_error"], 0.01)
    assert near(
        table_of(server, model, "projection?columns=m1")[1], studies.true_slope("both-varied")
    )
    first, *rest = table_of(server, model, "importance")
    assert first["column"] == "m1" and first["ci_low"] > max(row["estimate"] for row in rest)


def test_groups_of_categories_dates_and_one_arm(server, shop):
    model = shop[0][0]
    regions = table_of(server, model, "subgroups?by=region")
    assert [group["group"] for group in regions] == ["=cmd", "east", "north", "south"]
    assert all(map(near, regions, (0, 0, 4 * 20 / 41, 0)))
    assert b"'=cmd" in server.call("GET", model + "/subgroups?by=region&format=csv").body

    reply = server.call("GET", model + "/subgroups?by=joined&bins=2")
    names = [group["group"] for group in reply.json["data"]]
    assert names == ["[2024-01-15, 2024-06-15]", "[2024-07-15, 2024-12-15]", "(missing)"]
    assert codes(reply.json) == reply.headers["Dlrce-Warnings"].split(", ")
    assert "column_not_adjusted" in codes(reply.json)

    few, most, one_arm = table_of(server, model, "subgroups?by=club")
    assert (few["note"], most["note"], one_arm["note"]) == ("too_few_rows", None, "one_arm_only")
    assert few["estimate"] is one_arm["estimate"] is one_arm["ci_low"] is None


def test_a_projection_on_categories_is_the_difference_of_their_groups(server, shop):
    model = shop[0][0]
    groups = {g["group"]: g["estimate"] for g in table_of(server, model, "subgroups?by=region")}
    intercept, *terms = table_of(server, model, "projection?columns=region")
    assert intercept["estimate"] == pytest.approx(groups["north"], abs=0.02)
    assert {term["value"] for term in terms} == set(groups) - {"north"}
    for term in terms:
        assert term["estimate"] == pytest.approx(groups[term["value"]] - groups["north"], abs=0.05)
    _, months, age, few, one_arm = table_of(
        server, model, "projection?columns=months,%20in%20all,age,club"
    )
    assert (age["note"], few["note"], one_arm["note"]) == (
        "collinear",
        "too_few_rows",
        "one_arm_only",
    )
    years = table_of(server, model, "projection?columns=age,club")[1]
    assert 12 * months["estimate"] == pytest.approx(years["estimate"], 1e-3)


def test_real_variation_shows_in_every_ranking(server, latent):
    model, columns = latent
    (calibration,) = table_of(server, model, "calibration")
    assert calibration["p_value"] < 1e-3 and near(calibration, 1)
    ate = server.get(model + "/ate")["estimate"]
    quantiles = table_of(server, model, "quantiles?bins=3")
    assert np.mean([row["estimate"] for row in quantiles]) == pytest.approx(ate, abs=1e-3)
    assert quantiles[0]["ci_high"] < quantiles[2]["ci_low"]
    curve = table_of(server, model, "qini?bins=100")
    assert curve[-1]["qini"] == pytest.approx(ate, abs=1e-3) == curve[-1]["random"]
    autoc, qini = table_of(server, model, "rate")
    assert qini["estimate"] == pytest.approx(
        np.mean([p["qini"] - p["random"] for p in curve]), 0.01
    )
    best = (
        np.cumsum(-np.sort(-columns["effect"])) / np.arange(1, ROWS + 1) - columns["effect"].mean()
    )
    assert near(autoc, best.mean()) and autoc["p_value"] < 1e-3
    assert table_of(server, model, "qini?better=lower")[-1]["qini"] == pytest.approx(-ate, abs=1e-3)


def test_tied_forecasts_are_averaged_whatever_the_order_of_the_rows(server, shop):
    rows = sorted(shop[1], key=lambda row: row["y"] * (2 * row["w"] - 1))
    job = server.submit(server.upload(as_csv(rows)), treatment="w", outcome="y")
    model = server.model_of(job)
    ate = server.get(model + "/ate")["estimate"]
    for row in table_of(server, model, "quantiles"):
        assert (row["estimate"], row["note"]) == (
            pytest.approx(ate, 1e-4),
            "no_variation_predicted",
        )
    for point in table_of(server, model, "qini"):
        assert point["qini"] == pytest.approx(point["random"], abs=1e-5)
    tests = table_of(server, model, "rate") + table_of(server, model, "calibration")
    assert [test["p_value"] for test in tests] == [1, 1, 1]
    assert [rule["rule"] for rule in table_of(server, model, "policy")] == ["everyone"]


def test_a_policy_finds_who_gains_and_what_that_is_worth(server, shop):
    (model, _), rows = shop
    rules = table_of(server, model, "policy?cost=2")
    (treated,) = [rule for rule in rules if rule["action"] == "treat"]
    assert set(treated["rule"].split(" and ")) in [
        {'region is "north"', f"age > {age}"} for age in (39, 40, 41)
    ]
    assert sum(rule["rows"] for rule in rules) == len(rows)
    share = 0.5 * 20 / 41
    over_none, over_all, everyone = table_of(server, model, "policy/value?cost=2")
    assert near(over_none, 2 * share) and near(over_all, 2 * (1 - share))
    assert over_none["estimate"] - over_all["estimate"] == pytest.approx(everyone["estimate"], 1e-4)
    assert everyone["estimate"] == pytest.approx(server.get(model + "/ate")["estimate"] - 2, 1e-4)

    mirrored = table_of(server, model, "policy?cost=-2&better=lower")
    assert [rule["rule"] for rule in mirrored if rule["action"] != "treat"] == [treated["rule"]]
    (nobody,) = table_of(server, model, "policy?cost=50")
    assert (nobody["rule"], nobody["action"]) == ("everyone", "do_not_treat")
    assert len(table_of(server, model, "policy?cost=1&depth=1&columns=region")) == 2


def test_the_rules_as_written_put_each_row_where_they_say(server, latent):
    model, columns = latent
    for query in ("cost=3", "cost=4&depth=3&columns=m2,m3,q1"):
        rules = table_of(server, model, "policy?" + query)
        assert len(rules) > 1
        for rule in rules:
            inside = studies.treated_by([{**rule, "action": "treat"}], columns)
            assert inside.sum() == rule["rows"]


def test_diagnostics_match_the_rows(server, latent):
    model, columns = latent
    treated = columns["w"] == 1
    (m1,) = [row for row in table_of(server, model, "balance") if row["column"] == "m1"]
    arms = columns["m1"][~treated], columns["m1"][treated]
    pooled = math.sqrt((arms[0].var() + arms[1].var()) / 2)
    assert m1["treated_before"] == pytest.approx(arms[1].mean(), 1e-5)
    assert m1["difference_before"] == pytest.approx(
        (arms[1].mean() - arms[0].mean()) / pooled, 1e-4
    )
    assert abs(m1["difference_after"]) < 0.1
    (summary,) = table_of(server, model, "diagnostics")
    weights = 1 / columns["propensity"][treated]
    assert summary["effective_rows_treated"] == pytest.approx(
        weights.sum() ** 2 / (weights**2).sum(), 0.15
    )
    bins = table_of(server, model, "overlap")
    assert sum(row["rows_treated"] for row in bins) == treated.sum()
    assert sum(row["share_of_untreated"] for row in bins) == pytest.approx(1)
    proxies = [row for row in table_of(server, model, "loadings") if row["latent"] == "Z"]
    truths = [abs(a) / math.hypot(a, 2) for a in (1.2, 1.0, -0.8, 0.9)]
    assert [abs(row["loading"]) for row in proxies] == pytest.approx(truths, abs=0.07)
    assert 0.4 < proxies[0]["latent_r_squared"] < 0.7


def test_the_stack_fits_as_well_as_its_best_learner(server, shop):
    model = shop[0][0]
    stack, *learners = [
        row for row in table_of(server, model, "learners") if row["target"] == "outcome"
    ]
    assert stack["rmse"] == pytest.approx(1, abs=0.1)
    assert stack["rmse"] < 1.01 * min(row["rmse"] for row in learners)
    assert sum(row["weight"] for row in learners) == pytest.approx(1)
    problem(server.call("GET", model + "/loadings"), 409, "not_supported_by_method")


def test_a_benchmark_bounds_the_bias_of_a_hidden_twin(server):
    random = np.random.default_rng(5)
    seen, hidden, noise, other = random.normal(size=(4, 4000))
    w = 1 * (0.4 * (seen + hidden) + random.logistic(size=4000) > 0)
    rows = [dict(zip("wyab", row)) for row in zip(w, w + seen + hidden + 2 * noise, seen, other)]
    job = server.submit(
        server.upload(as_csv(rows)), treatment="w", outcome="y", confounders=["a", "b"]
    )
    model = server.model_of(job)
    twin, idle = table_of(server, model, "benchmarks")
    assert (twin["column"], twin["bias"]) == ("a", pytest.approx(0.38, rel=0.3))
    assert twin["ci_low"] < 1 and idle["bias"] < 0.02
    (limits,) = table_of(server, model, "sensitivity")
    share = twin["treatment_share"]
    scale = twin["bias"] / math.sqrt(twin["outcome_share"] * share / (1 - share))
    for name, reach in (("robustness_value", "estimate"), ("robustness_value_ci", "ci_low")):
        assert scale * limits[name] / math.sqrt(1 - limits[name]) == pytest.approx(limits[reach])


def test_refits_run_as_jobs_and_never_take_the_models_name(server):
    table, settings, _ = sample(Design("both-varied"), 1500, 2)
    dataset = server.upload(table)
    model = server.model_of(server.submit(dataset, name="checked", **settings))
    placebo, subset = (
        server.model_of(server.call("POST", "/v1/models/checked/refits", body).expect(202).json)
        for body in ({"placebo": True}, {"subset": 0.6, "seed": 7})
    )
    assert "placebo" in codes(server.get(placebo + "/ate")) and near(
        server.get(placebo + "/ate"), 0
    )
    assert len(server.effects(subset)) == 900
    assert model.endswith(server.get("/v1/models/checked")["id"])
    listed = [(row["kind"], row["verdict"]) for row in table_of(server, model, "refits")]
    assert listed == [("subset", "agrees"), ("placebo", "agrees")]
    problem(server.call("POST", model + "/refits", {}), 422, "missing_field")
    problem(server.call("POST", model + "/refits", {"outcome": "q1"}), 422, "unknown_field")
    named = {"dataset_id": dataset["id"], **settings, "placebo": True, "name": "checked"}
    assert (
        problem(server.call("POST", "/v1/jobs", named), 422, "invalid_field")["pointer"] == "/name"
    )
    assert server.get(model + "/calibration") == server.get("/v1/models/checked/calibration")
    server.call("DELETE", f"/v1/datasets/{dataset['id']}?keep_models=true").expect(204)
    for path, body in (("/calibration", None), ("/refits", {"placebo": True})):
        problem(server.call("POST" if body else "GET", model + path, body), 409, "no_training_rows")


@pytest.mark.parametrize("report", REPORTS)
def test_each_table_is_the_same_as_csv_and_says_what_it_cannot_do(server, latent, model, report):
    rows = server.get(latent[0] + report)["data"]
    flat = read_csv(server.call("GET", latent[0] + report + "&format=csv").body)
    assert [list(row) for row in flat] == [list(row) for row in rows] != []
    for a, b in zip(rows[0].values(), flat[0].values()):
        assert a == (b if isinstance(a, str) else float(b) if b else None)
    problem(server.call("GET", model + report), 409, "not_supported_by_method")
    copy = server.call("POST", "/v1/models", server.checkpoint(latent[0])).headers["Location"]
    if report.strip("/?") in FROM_CHECKPOINT.split():
        assert server.get(copy + report)["data"] == rows
    else:
        problem(server.call("GET", copy + report), 409, "no_training_rows")


def test_a_method_without_scores_gives_only_its_average(server, model):
    assert server.get(model + "/ate?level=0.8")["mean_treated"] is None
    assert table_of(server, model, "cate")[0]["ci_low"] is None
    for path in ("/ate?estimand=att", "/cate?sort=ci_low", "/cate?min_ci_low=0"):
        problem(server.call("GET", model + path), 409, "not_supported_by_method")


@pytest.mark.parametrize(
    "path, code, words",
    [
        ("ate?level=95", "invalid_parameter", "0.9"),
        ("ate?estimand=late", "invalid_parameter", "overlap"),
        ("subgroups", "missing_parameter", "by="),
        ("subgroups?by=Age", "unknown_column", '"age"'),
        ("subgroups?by=y", "invalid_column", "outcome"),
        ("subgroups?by=key", "invalid_column", "identifier"),
        ("subgroups?by=age&bins=101", "invalid_parameter", "100"),
        ("projection?columns=age,w", "invalid_column", "estimand=att"),
        ("policy?cost=cheap", "invalid_parameter", "cost"),
        ("policy?cost=1e300", "invalid_parameter", "units"),
        ("cate?sort=effect", "invalid_parameter", "-cate"),
        ("cate?sort=cate&after=99999", "invalid_parameter", "after"),
    ],
)
def test_a_bad_question_is_told_what_to_change(server, shop, path, code, words):
    assert words in problem(server.call("GET", f"{shop[0][0]}/{path}"), 422, code)["detail"]


@plain_build_only
def test_the_studies_hold_on_a_few_seeds(server):
    assert all(met for _, met in studies.decisions(server, seeds=8))
    design = Design("both-varied", weighted=True, clustered=True)
    runs = studies.over_seeds(lambda seed: studies.coverage_of(server, design, seed), 30)
    del runs["width"]
    assert np.mean(list(runs.values())) > 0.88
