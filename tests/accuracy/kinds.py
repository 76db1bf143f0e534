"""Kinds of data beyond `dlrce simulate`'s, with coefficients drawn afresh from each seed."""

from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

Array = Any
Rng = np.random.Generator


@dataclass(frozen=True)
class Kind:
    z: str = "normal"  # the hidden confounder's shape
    z_size: int = 1
    proxies: int = 4
    seen_as: str = "linear"  # how the proxies show it
    lf: str = ""  # the shape of L and F; none leaves out the M-bias columns
    m_bias: int = 0  # how many such columns; 0 draws three or four
    m_seen_as: str = "linear"
    missing: float = 0.0
    confounders: int = 2
    outcome: str = "linear"
    twist: str = ""
    holds: bool = True  # whether the graph does
    identified: bool = True


KINDS = {
    "skewed-proxies": Kind(seen_as="skewed", lf="two"),
    "ordinal-proxies": Kind(z="two", proxies=6, seen_as="ordinal", lf="two"),
    "yes-no-proxies": Kind(proxies=8, seen_as="yes-no"),
    "category-proxies": Kind(z="three", seen_as="categories"),
    "curved-proxies": Kind(proxies=5, seen_as="curved"),
    "heavy-proxies": Kind(z="uniform", seen_as="heavy"),
    "partly-missing": Kind(z="two", proxies=5, lf="two", missing=0.2),
    "three-classes": Kind(z="three", lf="three"),
    "skewed-z": Kind(z="skewed", lf="two"),
    "skewed-m": Kind(z="two", lf="two", m_seen_as="skewed"),
    "ordinal-m": Kind(z="two", lf="two", m_bias=6, m_seen_as="ordinal"),
    "two-m": Kind(z="two", lf="two", m_bias=2),
    "two-dimensions": Kind(z_size=2, proxies=7),
    "shared-noise": Kind(proxies=6, twist="shared noise"),
    "linked-confounders": Kind(twist="confounders move z"),
    "curved-outcome": Kind(outcome="curved"),
    "rough-outcome": Kind(outcome="rough"),
    "yes-no-outcome": Kind(z="two", lf="two", outcome="yes-no"),
    "count-outcome": Kind(lf="two", outcome="count"),
    "revenue": Kind(z="three", outcome="revenue"),
    "two-proxies": Kind(proxies=2),
    "skewed-l-and-f": Kind(z="two", lf="skewed", identified=False),
    "normal-l-and-f": Kind(z="two", lf="normal", identified=False),
    "one-proxy": Kind(proxies=1, identified=False),
    "proxy-is-confounder": Kind(twist="a proxy acts", holds=False),
    "m-is-confounder": Kind(lf="two", twist="m acts", holds=False),
    "linked-latents": Kind(lf="normal", twist="z moves l", holds=False),
}


def logistic(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def signed(rng: Rng, low: float, high: float, size: Any = None) -> Array:
    return rng.uniform(low, high, size) * rng.choice([-1, 1], size)


def latent(rng: Rng, shape: str, rows: int) -> Array:
    def classes(places: list[float]) -> Array:
        masses = rng.uniform(1, 2, len(places))
        return rng.choice(places, rows, p=masses / masses.sum())

    draws: dict[str, Callable[[], Array]] = {
        "normal": lambda: rng.normal(size=rows),
        "uniform": lambda: rng.uniform(size=rows),
        "skewed": lambda: rng.gamma(rng.uniform(1, 3), size=rows),
        "two": lambda: classes([0, 1]),
        "three": lambda: classes([0, rng.uniform(0.35, 0.65), 1]),
    }
    values = draws[shape]()
    return (values - values.mean()) / values.std()


def proxy(rng: Rng, seen_as: str, signal: Array, noise: Array) -> Array:
    raw = signal + noise
    if seen_as == "skewed":
        return np.exp(rng.uniform(0.4, 0.9) * raw)
    if seen_as == "ordinal":
        return np.digitize(raw, np.sort(rng.uniform(-1.8, 1.8, rng.integers(2, 6))))
    if seen_as == "yes-no":
        return 1 * (raw > rng.uniform(-0.8, 0.8))
    if seen_as == "curved":
        return raw + signed(rng, 0.15, 0.4) * signal**2
    if seen_as == "heavy":
        return signal + 0.7 * rng.standard_t(4, len(signal))
    if seen_as == "categories":
        utility = np.outer(signal, [0, 1.5, -1.5, 0.5]) + rng.gumbel(size=(len(signal), 4))
        return np.array(["red", "green", "blue", "grey"])[utility.argmax(axis=1)]
    return raw


def outcome(rng: Rng, kind: str, base: Array, z: Array, c: Array, w: Array) -> tuple[Array, Array]:
    """The outcome, and each row's true effect."""
    rows, effect = len(base), rng.uniform(2, 4)
    if kind == "yes-no":
        start = rng.uniform(-1, 0) + 0.4 * base
        means = [logistic(start), logistic(start + 0.4 * effect)]
        return 1 * (rng.uniform(size=rows) < np.where(w, *means[::-1])), means[1] - means[0]
    if kind == "count":
        rate = np.exp(rng.uniform(0, 1) + 0.2 * base)
        lift = 1 + 0.2 * effect
        return rng.poisson(rate * lift**w), rate * (lift - 1)
    if kind == "revenue":
        buys = [logistic(-1.5 + 0.25 * base + arm * 0.3 * effect) for arm in (0, 1)]
        basket = 40 * np.exp(0.1 * base)
        bought = rng.uniform(size=rows) < np.where(w, *buys[::-1])
        return bought * basket * rng.lognormal(-0.18, 0.6, rows), basket * (buys[1] - buys[0])
    effects = np.full(rows, effect)
    if kind == "rough":
        base = base + signed(rng, 1.5, 3) * (c[0] > 0) * (c[1] > 0) + np.sin(2 * c[0] * c[1])
    if kind == "curved":
        base = base + signed(rng, 0.3, 0.7) * z**2 + np.sin(2 * c[0]) + 0.5 * z * c[1]
        effects += signed(rng, 0.3, 0.8) * z + np.tanh(c[0])
    return base + effects * w + rng.uniform(0.7, 1.5) * rng.normal(size=rows), effects


def draw_columns(kind: Kind, rows: int, rng: Rng) -> dict[str, Array]:
    c = rng.normal(size=(kind.confounders, rows))
    z = np.array([latent(rng, kind.z, rows) for _ in range(kind.z_size)])
    if kind.twist == "confounders move z":
        z = 0.8 * z + signed(rng, 0.3, 0.6) * c[0]
    noise = rng.normal(size=(kind.proxies, rows))
    if kind.twist == "shared noise":
        noise[1] = 0.6 * noise[0] + 0.8 * noise[1]
    columns = {}
    for j in range(kind.proxies):
        signal = signed(rng, 0.7, 1.3) * z[j % kind.z_size]
        signal += rng.uniform(-0.3, 0.3) * z[(j + 1) % kind.z_size] * (kind.z_size > 1)
        columns[f"q{j + 1}"] = proxy(rng, kind.seen_as, signal, noise[j])
    sign = rng.choice([-1, 1])
    log_odds = rng.uniform(-0.7, 0.3) + sign * rng.uniform(0.7, 1.3, kind.z_size) @ z
    log_odds += signed(rng, 0.2, 0.5, kind.confounders) @ c
    base = rng.uniform(1.5, 3, kind.z_size) @ z + signed(rng, 0.3, 1, kind.confounders) @ c
    if kind.twist == "a proxy acts":
        log_odds += 0.5 * columns["q1"]
        base += signed(rng, 0.8, 1.5) * columns["q1"]
    if kind.lf:
        el, f = latent(rng, kind.lf, rows), latent(rng, kind.lf, rows)
        el = 0.8 * el + 0.6 * z[0] if kind.twist == "z moves l" else el
        for j in range(kind.m_bias or 3 + rng.integers(2)):
            m = rng.uniform(0.4, 1) * el + rng.uniform(0.4, 1) * f
            blur = rng.uniform(0.5, 0.7) * rng.normal(size=rows)
            columns[f"m{j + 1}"] = proxy(rng, kind.m_seen_as, m, blur)
            base += signed(rng, 0.1, 0.4) * columns[f"m{j + 1}"]
        log_odds += rng.uniform(0.9, 1.5) * el if kind.twist != "m acts" else columns["m1"]
        base += -sign * rng.uniform(1, 2) * f
    w = 1 * (rng.uniform(size=rows) < logistic(log_odds))
    y, effects = outcome(rng, kind.outcome, base, z[0], c, w)
    for name in list(columns) if kind.missing else []:
        columns[name] = np.where(rng.uniform(size=rows) < kind.missing, np.nan, columns[name])
    columns.update({f"c{j + 1}": values for j, values in enumerate(c)})
    return {**columns, "w": w, "y": y, "true_cate": effects}


def draw_table(name: str, rows: int, seed: int) -> bytes:
    columns = draw_columns(KINDS[name], rows, np.random.default_rng([seed, *name.encode()]))
    line = ",".join("%s" if c.dtype.kind == "U" else "%.6g" for c in columns.values()) + "\n"
    cells = zip(*(values.tolist() for values in columns.values()))
    return (",".join(columns) + "\n" + "".join(line % row for row in cells)).encode()
