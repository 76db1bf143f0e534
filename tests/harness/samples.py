"""A small study with columns of every type, and a quick way to fit it with each method."""

import random

from tests.harness import contract
from tests.harness.server import Json, read_csv, simulate

ROLES: Json = {
    "treatment": "w",
    "outcome": "y",
    "proxies": ["q1", "q2", "q3"],
    "m_bias": ["m1"],
    "confounders": ["c1", "region", "joined", "member"],
    "id_column": "person",
}
METHODS: dict[str, Json] = {
    "auto": {},
    "dlrce-exact": {},
    "aipw": {"folds": 2},
    "dlrce": {"width": 4, "depth": 1, "epochs": 3, "replicates": 2},
}


def job_of(method: str) -> Json:
    return {**ROLES, "method": method, "options": METHODS[method]}


def mixed_table(rows: int, seed: int = 1) -> bytes:
    draw = random.Random(seed)
    numbers = ["q1", "q2", "q3", "m1", "c1", "w", "y"]
    lines = [numbers + ["person", "region", "joined", "member", "share", "won", "note"]]
    for number, row in enumerate(read_csv(simulate("gaussian", rows, seed))):
        if number % 11 == 5:
            row["c1"] = ""
        lines.append(
            [row[name] for name in numbers]
            + [f"p{number:05}", draw.choice(["north", "south", "Zürich"])]
            + [f"2021-0{draw.randint(1, 9)}-1{draw.randint(0, 9)}", draw.choice(["yes", "no"])]
            + [f"{draw.uniform(0.5, 2):.2f}", str(int(float(row["y"]) > 0)), ""]
        )
    return "".join(",".join(line) + "\n" for line in lines).encode()


def rows_to_predict(table: bytes, count: int) -> Json:
    return {"rows": read_csv(table)[:count]}


def query_for(operation: Json) -> Json:
    """The parameters that an operation of the contract requires, each of which names a column."""
    parameters = map(contract.resolve, operation.get("parameters", []))
    return {parameter["name"]: "region" for parameter in parameters if parameter.get("required")}
