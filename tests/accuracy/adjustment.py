"""The study of the final stages, on tables where adjustment is right."""

from functools import partial
from typing import Iterator

import numpy as np

from tests.accuracy.reports import Figures, over_seeds
from tests.accuracy.studies import SMALL, Line, mean
from tests.harness.server import Server, read_csv, roles_of, simulate

SEEDS = 100


def methods_of(server: Server) -> list[str]:
    return [method["name"] for method in server.get("/v1/methods")["data"] if method["first_stage"]]


def judge(server: Server, scenario: str, seed: int) -> Figures:
    table = simulate(scenario, SMALL, seed)
    truth = np.array([float(row["true_cate"]) for row in read_csv(table)])
    dataset = server.upload(table)
    comparison = server.compare(dataset, **roles_of(table), methods=methods_of(server))
    figures = {}
    for job in server.jobs_of(comparison):
        model = server.model_of(job)
        ate = server.get(model + "/ate")
        rows = read_csv(server.cate_csv(model))
        cate, low, high = (
            np.array([float(r[k]) for r in rows]) for k in ("cate", "ci_low", "ci_high")
        )
        own = {
            "error": abs(ate["estimate"] / truth.mean() - 1),
            "covered": ate["ci_low"] <= truth.mean() <= ate["ci_high"],
            "width": (ate["ci_high"] - ate["ci_low"]) / truth.mean(),
            "rows covered": np.mean((low <= truth) & (truth <= high)),
            "variation found": server.get(model + "/rate")["data"][0]["p_value"] < 0.05,
            "sqrt-PEHE": np.sqrt(np.mean((cate - truth) ** 2)),
        }
        figures.update({f"{job['method']} {name}": float(value) for name, value in own.items()})
    server.call("DELETE", f"/v1/datasets/{dataset['id']}?cascade=true").expect(204)
    return figures


def final_stages(server: Server) -> Iterator[Line]:
    """100 seeds at 2,000 rows. The effect varies in `measured`, and not in `wrong-roles`."""
    for scenario in ("measured", "wrong-roles"):
        runs = over_seeds(partial(judge, server, scenario), SEEDS)
        for method in methods_of(server):
            own = {
                key.split(" ", 1)[1]: mean(runs[key]) for key in runs if key.split()[0] == method
            }
            pehe = own.pop("sqrt-PEHE")
            text = "  ".join(f"{name} {value:.1%}" for name, value in own.items())
            met = own["error"] < 0.15 and own["covered"] >= 0.9 and own["rows covered"] >= 0.85
            is_quiet = scenario == "measured" or own["variation found"] <= 0.1
            yield f"{scenario:12}{method:18} {text}  sqrt-PEHE {pehe:.2f}", met and is_quiet
