"""Runs fits through the API, and keeps each result on disk so that a run can go on later."""

import hashlib
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, Optional

import numpy as np

from tests.harness.server import BINARY, Json, Server
from tests.reproduce.tables import table_of

AUTOENCODERS = ("cevae", "tedvae", "dlrce")


@dataclass(frozen=True)
class Fit:
    table: str
    rows: int  # 0 for real data
    method: str
    options: tuple[tuple[str, float], ...] = ()

    def request(self) -> Json:
        # No experiment needs an interval, and its refits would not move the estimate.
        options = {"replicates": 0} if self.method in AUTOENCODERS else {}
        return {"method": self.method, "options": {**options, **dict(self.options)}}


class Results:
    """A line of JSON for each fit and repeat. Those of another build of dlrce are not used."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.build = hashlib.sha256(Path(BINARY).read_bytes()).hexdigest()[:16]
        text = path.read_text() if path.exists() else ""
        whole = text[: text.rfind("\n") + 1]  # a kill can leave half a line
        with path.open("a") as file:
            file.truncate(len(whole))
        lines = [json.loads(line) for line in whole.splitlines()]
        self.saved = {line["fit"]: line for line in lines if line["build"] == self.build}
        self.foreign = len(lines) - len(self.saved)

    @staticmethod
    def key(fit: Fit, repeat: int) -> str:
        return json.dumps([fit.table, fit.rows, fit.method, fit.options, repeat])

    def get(self, fit: Fit, repeat: int) -> Optional[Json]:
        return self.saved.get(self.key(fit, repeat))

    def add(self, fit: Fit, repeat: int, result: Json) -> None:
        line = {"fit": self.key(fit, repeat), "build": self.build, **result}
        with self.path.open("a") as file:
            file.write(json.dumps(line) + "\n")
        self.saved[line["fit"]] = line


def compare(server: Server, fits: list[Fit], repeat: int) -> Iterator[Json]:
    """The fits share one table. The repeat's number seeds both the table and the jobs."""
    table = table_of(fits[0].table, fits[0].rows, repeat)
    dataset = server.upload(table.text)
    methods = [fit.request() for fit in fits]
    comparison = server.finish(
        server.compare(dataset, **table.question, seed=repeat, methods=methods)
    )
    for row in comparison["data"]:
        if row["status"] != "succeeded":
            yield {"failure": row["error"]}
        elif table.effects is None:
            yield {"estimate": row["estimate"], "per_unit": row["estimate"] / table.step}
        else:
            misses = server.effects(f"/v1/models/{row['model_id']}") - table.effects
            signed = 100 * (row["estimate"] / table.effects.mean() - 1)
            yield {"signed": signed, "error": abs(signed), "pehe": np.sqrt(np.mean(misses**2))}
    server.call("DELETE", f"/v1/datasets/{dataset['id']}?cascade=true").expect(204)


def run(server: Server, results: Results, fits: Iterable[Fit], repeats: int) -> None:
    """Goes repeat by repeat, so that a run which is cut short has whole ones to show."""
    distinct = dict.fromkeys(fits)
    groups: dict[tuple[int, str, int], list[Fit]] = {}
    for repeat in range(1, repeats + 1):
        for fit in distinct:
            if not results.get(fit, repeat):
                groups.setdefault((repeat, fit.table, fit.rows), []).append(fit)
    total = sum(map(len, groups.values()))
    print(f"{total} fits to run, {len(distinct) * repeats - total} done before", file=sys.stderr)
    start, done = time.monotonic(), 0
    for (repeat, table, rows), group in groups.items():
        for result, fit in zip(compare(server, group, repeat), group, strict=True):
            results.add(fit, repeat, result)
        done += len(group)
        minutes = (time.monotonic() - start) * (total / done - 1) / 60
        where = f"repeat {repeat}, {table}" + (f", {rows:,} rows" if rows else "")
        print(f"{done}/{total}  {where}; about {minutes:.0f} min left", file=sys.stderr)
