"""The neural method's step, and the default job."""

from pathlib import Path

from tests.bench.common import ALL_CORES, ROUNDS, on_cores, report, run_peer, seconds, write_table
from tests.harness.server import Server, roles_of


def step(folder: Path) -> None:
    """A step's time is the difference between a long job and a short one, snapshots included."""
    rows = 10_240
    table, path = write_table(folder, rows)
    with on_cores(1), Server(folder) as server:
        dataset = server.upload(table)
        for width, batch_size, extra_epochs, target in ((32, 256, 250, 10), (100, 512, 50, 4)):

            def train(epochs: int) -> float:
                options = dict(width=width, batch_size=batch_size, epochs=epochs, replicates=0)
                settings = dict(roles_of(table), method="dlrce", options=options)
                return seconds(lambda: server.model_of(server.submit(dataset, **settings)))

            short, long = (min(train(e) for _ in range(ROUNDS)) for e in (2, 2 + extra_epochs))
            ours = 1e3 * (long - short) / (extra_epochs * rows / batch_size)
            peer = run_peer("torch_peer.py", path, width, 2, batch_size)
            mode = min(peer["milliseconds"], key=peer["milliseconds"].get)
            work = f"dlrce step, 2 x {width}, batch {batch_size}"
            name = f"PyTorch {peer['version']} {mode}"
            report(work, ours, name, peer["milliseconds"][mode], "ms", target)


def job(folder: Path) -> None:
    """The default job on `both`, from upload to estimate."""
    table, path = write_table(folder, 10_000)
    with Server(folder) as server:
        ours = min(seconds(lambda: server.get(server.train(table) + "/ate")) for _ in range(ROUNDS))
        estimate = server.get("/v1/models?limit=1")["data"][0]["ate"]["estimate"]
    peer = run_peer("grf_peer.R", path, len(ALL_CORES))
    report("default job, 10,000 rows", ours, peer["name"], peer["seconds"], "s", 30)
    print(f"    The true effect is 3. Ours: {estimate:.2f}. The peer's: {peer['estimate']:.2f}.")
