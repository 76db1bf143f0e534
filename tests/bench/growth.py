"""How a job's time and memory follow its rows and its cores."""

from dataclasses import dataclass
from pathlib import Path

from tests.bench.common import ALL_CORES, ROUNDS, on_cores, report, run_peer, seconds, write_table
from tests.harness.server import Json, Server, roles_of, simulate


@dataclass
class Cost:
    upload: float  # in seconds
    job: float
    megabytes: float
    checkpoint: bytes


def cost_of(folder: Path, table: bytes) -> Cost:
    with Server(folder) as server:
        dataset: Json = {}
        upload = seconds(lambda: dataset.update(server.upload(table)))
        job = seconds(lambda: server.model_of(server.submit(dataset, name="m", **roles_of(table))))
        return Cost(upload, job, server.peak_memory() / 1e6, server.checkpoint("/v1/models/m"))


def large(folder: Path) -> None:
    """The default job on a million rows."""
    table, path = write_table(folder, 1_000_000)
    ours = cost_of(folder, table)
    (peer,) = run_peer("adjustment_peer.py", "linear-dr", len(ALL_CORES), path)
    report(
        "default job, 1,000,000 rows", ours.upload + ours.job, peer["name"], peer["seconds"], "s", 2
    )
    report("its peak memory", ours.megabytes, peer["name"], peer["peak_bytes"] / 1e6, "MB", 2)


def growth(folder: Path) -> None:
    """The default job, by the latent model and by adjustment, on ten times the rows."""
    for name in ("both", "measured"):
        few, many = (cost_of(folder / f"{name}{n}", simulate(name, n)) for n in (10**6, 10**7))
        ratios = many.job / few.job, many.megabytes / few.megabytes
        print(f"{name}: {few.job:.1f} s and {few.megabytes:.0f} MB at 1,000,000 rows;", end="")
        print(f" {many.job:.1f} s ({ratios[0]:.1f}x) and {many.megabytes:.0f} MB", end="")
        print(f" ({ratios[1]:.1f}x) at 10,000,000 ({'met' if max(ratios) <= 10 else 'SHORT'})")


def cores(folder: Path) -> None:
    """The default job on a million rows, with the whole server held to one core and to two."""
    for name in ("both", "measured"):
        table, costs = simulate(name, 1_000_000), []
        for count in (1, 2):
            with on_cores(count):
                rounds = (cost_of(folder / f"{name}{count}-{n}", table) for n in range(ROUNDS))
                costs.append(min(rounds, key=lambda cost: cost.job))
        if costs[0].checkpoint != costs[1].checkpoint:
            raise AssertionError("the number of cores changed the checkpoint")
        report(
            f"{name} on two cores, the same bits", costs[1].job, "one core", costs[0].job, "s", 1.7
        )
