"""Large tables, in and out."""

import resource
from pathlib import Path

from tests.bench.common import ROUNDS, report, run_peer, seconds, write_table
from tests.harness.server import Server, simulate


def tables(folder: Path) -> None:
    """A million rows in, and their effects out."""
    table, path = write_table(folder, 1_000_000)
    with Server(folder) as server:
        upload = min(seconds(lambda: server.upload(table)) for _ in range(ROUNDS))
        model = server.train(table, method="dlrce", options=dict(epochs=1, replicates=0))
        download = min(seconds(lambda: server.cate_csv(model)) for _ in range(ROUNDS))
        (folder / "cate.csv").write_bytes(server.cate_csv(model))
    peer = run_peer("pandas_peer.py", path, folder / "cate.csv")
    name = f"pandas {peer['version']} "
    report("upload 1,000,000 rows, durably", upload, name + "read_csv", peer["read"], "s", 1)
    report("1,000,000 CATE rows as CSV", download, name + "to_csv", peer["write"], "s", 3)


def uploads(folder: Path) -> None:
    """Uploads of growing size, each to a new server with 1 GiB for its data."""
    header, rows = simulate("both", 100_000).split(b"\n", 1)
    for copies in (10, 100):
        with Server(folder / str(copies)) as server:
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
            body = iter([header + b"\n"] + [rows] * copies)
            took = seconds(lambda: server.call("POST", "/v1/datasets", body).expect(201))
            peak = server.peak_memory() / 1e6
            print(f"upload {copies * 100_000:,} rows: {took:.2f} s, with {peak:.0f} MB at the peak")
