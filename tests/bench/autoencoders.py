"""`cevae` and `tedvae` beside Pyro's CEVAE and the truth."""

import json
import math
import statistics
from pathlib import Path
from typing import Any

from tests.accuracy import real
from tests.accuracy.studies import trials
from tests.bench.adjustment import Table, agrees, describe, simulated, studies
from tests.bench.common import ROUNDS, on_cores, report, run_peer, seconds
from tests.harness.server import Json, Server

METHODS = ("cevae", "tedvae")
COVERAGE_SEEDS = 40
SIZES = {
    "our sizes": dict(width=32, depth=2, batch_size=256, z_size=20, epochs=100),
    "Pyro's sizes": dict(width=200, depth=3, batch_size=100, z_size=20, epochs=100),
}
CEVAE_DRAWS = 32


def cross_check(ate: Json, method: str) -> Json:
    return next(check for check in ate["cross_checks"] if check["method"] == method)


def train(server: Server, table: Table, method: str, **options: int) -> str:
    roles: Json = dict(confounders=table.covariates, proxies=[], m_bias=[])
    return server.train(table.text, method=method, options=options, **roles)


def ours(server: Server, table: Table, method: str) -> Json:
    model = train(server, table, method)
    ate = server.get(model + "/ate")
    # Agreement is judged by the smaller of the two errors that the interval is made from.
    error = min(cross_check(ate, name)["std_error"] for name in ("refits_alone", "adjustment"))
    return {**ate, "error": error, "effects": server.effects(model)}


def pyro(folder: Path, table: Table, **settings: int) -> Any:
    path = folder / "table.csv"
    path.write_bytes(table.text)
    columns = ("w", "y", ",".join(table.covariates))
    peer = run_peer("pyro_peer.py", path, *columns, json.dumps(settings))
    return {**peer, "estimate": statistics.mean(peer["effects"]), "std_error": math.nan}


def accuracy(folder: Path) -> None:
    """Both sides at their defaults. No TEDVAE can be installed, so ours too stands beside Pyro's
    CEVAE, and on the 401(k) data beside the published estimates."""
    with Server(folder) as server:
        for name, tables in studies():
            peers = [pyro(folder, table) for table in tables]
            theirs, their_pehe = describe(peers, tables)
            print(f"{name:8} Pyro {peers[0]['version']} {theirs}")
            for method in METHODS:
                results = [ours(server, table, method) for table in tables]
                figures, pehe = describe(results, tables)
                if method == "tedvae" and name in real.QUESTIONS:
                    question = real.QUESTIONS[name]
                    agreed = int(question.low <= results[0]["estimate"] <= question.high)
                else:
                    agreed = sum(map(agrees, results, peers, tables))
                verdict = "met" if agreed == len(tables) and pehe <= 1.1 * their_pehe else "SHORT"
                print(f"{name:8} {method:7} {figures}  {agreed} of {len(tables)} agree ({verdict})")


def coverage(folder: Path) -> None:
    """The default interval on `measured` at 4,000 rows, and that of the refits alone."""
    with Server(folder) as server:
        for method in METHODS:
            runs = trials(server, "measured", 4000, COVERAGE_SEEDS, method=method)
            refits = [(cross_check(run.ate, "refits_alone"), run.truth) for run in runs]
            narrow = sum(ate["ci_low"] <= truth <= ate["ci_high"] for ate, truth in refits)
            covered, worst = sum(run.covered for run in runs), max(abs(run.error) for run in runs)
            verdict = "met" if worst < 0.3 and covered >= 0.9 * len(runs) else "SHORT"
            print(
                f"{method:7} bias {statistics.mean(run.error for run in runs):+.1%},"
                f" worst error {worst:.1%}, width {statistics.mean(run.width for run in runs):.0%},"
                f" covered {covered} of {len(runs)}, by refits alone {narrow} ({verdict})"
            )


def speed(folder: Path) -> None:
    """From the table to each row's effect, on one core. Pyro gives no interval, so we fit none."""
    table = simulated("measured", 4000, 1)
    with on_cores(1), Server(folder) as server:
        for name, sizes in SIZES.items():
            peer = pyro(folder, table, **sizes, draws=CEVAE_DRAWS)
            for method in METHODS:

                def job() -> None:
                    server.effects(train(server, table, method, **sizes, replicates=0))

                took = min(seconds(job) for _ in range(ROUNDS))
                report(
                    f"{method}, {name}", took, f"Pyro {peer['version']}", peer["seconds"], "s", 5
                )


def run(folder: Path) -> None:
    for part in (accuracy, coverage, speed):
        part(folder / part.__name__)
