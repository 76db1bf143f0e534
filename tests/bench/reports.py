"""The reports: their time on a large model, and their figures beside grf's."""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.accuracy import real
from tests.bench.common import ROUNDS, run_peer, seconds
from tests.harness.server import Server, roles_of, simulate

REPORTS = """ate?estimand=att cate/histogram cate?sort=-cate cate?sort=-cate&format=csv
    subgroups?by=m1 projection importance calibration quantiles rate qini policy?cost=3
    policy/value?cost=3 diagnostics overlap balance learners loadings sensitivity benchmarks"""


def reports(folder: Path) -> None:
    """The default job on a million rows, and each of its tables beside reading its CATE rows."""
    table = simulate("both-varied", 1_000_000)
    with Server(folder) as server:
        dataset = server.upload(table)
        took = seconds(lambda: server.model_of(server.submit(dataset, name="m", **roles_of(table))))
        print(f"default job, 1,000,000 rows: {took:.2f} s, {server.peak_memory() / 1e6:.0f} MB")

        def read(path: str) -> float:
            return seconds(lambda: server.call("GET", "/v1/models/m/" + path).expect(200))

        rows = min(read("cate?format=csv") for _ in range(ROUNDS))
        print(f"{'cate?format=csv':34} {rows:8.3f} s")
        for path in REPORTS.split():
            first, again = read(path), read(path)  # the server remembers a table
            verdict = "met" if first < 10 * rows else "SHORT"
            print(f"{path:34} {first:8.3f} s {first / rows:5.1f}x ({verdict}), again {again:.3f} s")
        with ThreadPoolExecutor(4) as clients:
            busy = [clients.submit(read, f"policy/value?cost={i / 7}") for i in range(12)]
            waits = []
            while not all(client.done() for client in busy):
                waits.append(seconds(lambda: server.get("/v1/models/m/ate")))
                time.sleep(0.005)
            for client in busy:
                client.result()
        p99 = 1e3 * statistics.quantiles(waits, n=100)[-1]
        print(f"/ate beside four policies: p99 {p99:.1f} ms, worst {1e3 * max(waits):.1f} ms")


def agreement(folder: Path) -> None:
    """`aipw`'s estimands and linear projection beside grf's, on public data."""
    if not real.is_available():
        print("agreement: SKIPPED, since DATA_DIR does not name the folder of real data")
        return
    with Server(folder) as server:
        for name in ("401(k)", "NHEFS"):
            question = real.QUESTIONS[name]
            model, columns = real.fit(server, name, method="aipw"), question.covariates.replace(
                " ", ","
            )
            ours = {
                key: server.get(f"{model}/ate?estimand={key}")
                for key in ("ate", "att", "atc", "overlap")
            }
            terms = server.get(f"{model}/projection?columns={columns}")["data"]
            ours.update({term["column"]: term for term in terms})
            path = Path(os.environ["DATA_DIR"], question.file)
            theirs = run_peer("grf_reports.R", path, question.treatment, question.outcome, columns)
            gaps = []
            for key, (estimate, error) in theirs.items():
                our = ours[key]
                # The smaller of the two errors, so that a wide interval cannot pass for agreement.
                gaps.append(abs(our["estimate"] - estimate) / min(error, our["std_error"]))
                print(
                    f"{name:7} {key:15} {our['estimate']:10.4g} ({our['std_error']:8.3g})", end=""
                )
                print(f"  grf {estimate:10.4g} ({error:8.3g})  {gaps[-1]:.2f} errors apart")
            close = sum(gap <= 1 for gap in gaps)
            verdict = "met" if close >= 0.8 * len(gaps) and max(gaps) <= 2 else "SHORT"
            print(f"{name}: {close} of {len(gaps)} within 1, at worst {max(gaps):.2f} ({verdict})")
