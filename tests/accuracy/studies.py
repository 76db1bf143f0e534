"""The accuracy targets, and the studies that measure them. Each study yields one line a target."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Iterable, Iterator, Optional

import numpy as np

from tests.accuracy import real
from tests.accuracy.kinds import KINDS
from tests.accuracy.trial import Trial, run_trial
from tests.harness.server import Server

Line = tuple[str, bool]  # the figures, and whether they meet the target
LARGE, SMALL = 10_000, 2_000


@dataclass(frozen=True)
class Target:
    error: float = np.inf  # the mean absolute error, as a share of the effect
    pehe: float = np.inf
    width: float = np.inf  # of the mean interval, as a share of the effect
    bias: float = np.inf
    warning: Optional[str] = None


AUTO = {
    "paper-linear": Target(0.025, 0.06),
    "paper-nonlinear": Target(0.025, 0.06),
    "m-bias": Target(0.025, 0.10, width=0.10),
    "proxy-bias": Target(0.025, 0.10, width=0.10),
    "both": Target(0.025, 0.10, width=0.10),
    "both-varied": Target(0.025, 0.20),
    "gaussian": Target(0.03, 0.15),
    "gaussian-binary": Target(0.08, 0.06),
    "gaussian-m-bias": Target(warning="weakly_identified"),
    "spend": Target(0.18, bias=0.08),
    "spend-trial": Target(0.11),
    "measured": Target(0.02, 0.20),
    "wrong-roles": Target(0.03, warning="roles_do_not_fit"),
}
DLRCE = {"paper-linear": Target(0.05, 0.30), "paper-nonlinear": Target(0.05, 0.30)}


def trials(server: Server, name: str, rows: int, seeds: int, **settings: Any) -> list[Trial]:
    with ThreadPoolExecutor(3) as clients:
        numbers = range(1, seeds + 1)
        return list(clients.map(lambda n: run_trial(server, name, rows, n, **settings), numbers))


def mean(values: Iterable[float]) -> float:
    return float(np.mean(list(values)))


def judge(name: str, runs: list[Trial], target: Target) -> Line:
    error, bias = mean(abs(run.error) for run in runs), mean(run.error for run in runs)
    pehe, width = mean(run.pehe for run in runs), mean(run.width for run in runs)
    warned = not target.warning or all(run.warns(target.warning) for run in runs)
    met = error <= target.error and pehe <= target.pehe and width <= target.width
    text = f"{name:20} error {error:5.1%}  bias {bias:+6.1%}  sqrt-PEHE {pehe:.3f}"
    return f"{text}  width {width:6.1%}", met and abs(bias) <= target.bias and warned


def scenarios(server: Server) -> Iterator[Line]:
    """`auto`: errors over 20 seeds at 10,000 rows; coverage over 400 at 2,000 and 100 at 10,000."""
    pooled: list[Trial] = []
    for name, target in AUTO.items():
        large, small = trials(server, name, LARGE, 100), trials(server, name, SMALL, 400)
        pooled += large
        text, met = judge(name, large[:20], target)
        covered = [mean(run.covered for run in runs) for runs in (small, large)]
        alarms = mean(run.warns("roles_do_not_fit") for run in large + small)
        text += f"  covered {covered[0]:.1%}, {covered[1]:.0%}  roles_do_not_fit {alarms:.1%}"
        yield text, met and covered[0] >= 0.9 and (alarms <= 0.05 or name == "wrong-roles")
    coverage = mean(run.covered for run in pooled)
    yield f"{'pooled at 10,000':20} covered {coverage:.1%}", coverage >= 0.9


def judge_kind(name: str, runs: list[Trial], plain: list[Trial], small: list[Trial]) -> Line:
    """`plain` is `aipw` on the first of the same tables."""
    kind = KINDS[name]
    error, rival = mean(abs(run.error) for run in runs), mean(abs(run.error) for run in plain)
    text = f"{name:20} error {error:5.1%}  aipw {rival:5.1%}"
    if not kind.holds:
        pairs = list(zip(runs, plain))
        warned = mean(run.warns("roles_do_not_fit") for run in runs)
        worse = mean(
            abs(run.error) > abs(other.error) + other.ate["std_error"] / abs(other.truth)
            for run, other in pairs
        )
        return f"{text}  warned {warned:.0%}  worse {worse:.0%}", warned >= 0.95 and worse <= 0.05
    covered = [mean(run.covered for run in group) for group in (small, runs)]
    weak = mean(run.warns("weakly_identified") for run in runs)
    text += f"  covered {covered[0]:.0%}, {covered[1]:.0%}  weakly_identified {weak:.0%}"
    # The sign of the confounding is drawn afresh, so our error is signed by that of aipw's.
    far_off = [
        (run.error, other.error) for run, other in zip(runs, plain) if abs(other.error) > 0.15
    ]
    left = (
        mean(e * np.sign(o) for e, o in far_off) / mean(abs(o) for _, o in far_off)
        if far_off
        else 0
    )
    text += f"  bias left {left:+.0%}" if far_off else ""
    pooled = mean(run.covered for run in small + runs)
    return text, pooled >= 0.88 and (abs(left) <= 1 / 3 if kind.identified else weak >= 0.9)


def kinds(server: Server) -> Iterator[Line]:
    """`auto` on further kinds: 25 seeds at 10,000 rows, 10 beside `aipw`, and 100 at 2,000."""
    for name, kind in KINDS.items():
        runs, plain = trials(server, name, LARGE, 25), trials(
            server, name, LARGE, 10, method="aipw"
        )
        yield judge_kind(name, runs, plain, trials(server, name, SMALL, 100 * kind.holds))


def public(server: Server) -> Iterator[Line]:
    """`auto` on public data, with its covariates as confounders, and with some as proxies."""
    pehe = mean(real.ihdp_trial(server, number).pehe for number in range(1, 11))
    yield f"{'IHDP':20} sqrt-PEHE {pehe:.3f}", pehe <= 0.55
    for name, question in real.QUESTIONS.items():
        for proxies in ([], question.proxies.split()):
            ate = real.ask(server, name, proxies=proxies)
            codes = [warning["code"] for warning in ate["warnings"]]
            text = f"{name + ' with proxies' * bool(proxies):24} {ate['estimate']:.4g}"
            text += (
                f" ({ate['ci_low']:.4g} to {ate['ci_high']:.4g}) {ate['method']} {' '.join(codes)}"
            )
            overlaps = np.isfinite(question.low)
            met = question.low <= ate["estimate"] <= question.high
            yield text, met and ("poor_overlap" in codes) != overlaps
    replies = [real.ask_with_random_roles(server, "NSW", seed) for seed in range(50)]
    covered = sum(ate["ci_low"] <= real.NSW_EFFECT <= ate["ci_high"] for ate in replies)
    yield f"{'NSW, random roles':24} covered {covered} of 50", covered >= 48


def paper(server: Server) -> Iterator[Line]:
    """`dlrce` on the paper's data: 20 seeds at 10,000 rows."""
    for name, target in DLRCE.items():
        runs = trials(server, name, LARGE, 20, method="dlrce")
        text, met = judge(name, runs, target)
        yield f"{text}  covered {mean(run.covered for run in runs):.0%}", met
