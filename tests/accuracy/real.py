"""Public data sets with reference effects, read from the folder in DATA_DIR."""

import os
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.accuracy.trial import Trial, score
from tests.harness.server import Json, Server, read_csv


@dataclass(frozen=True)
class Question:
    file: str
    treatment: str
    outcome: str
    covariates: str
    proxies: str  # those covariates that an analyst might take for signs of a hidden confounder
    low: float = -np.inf  # the reference effect, less and plus one standard error
    high: float = np.inf


LALONDE = ("treat", "re78", "age education black hispanic married nodegree re74 re75")
QUESTIONS = {
    # Almond, Chay and Lee (2005); Cattaneo (2010). The range is the literature's.
    "cattaneo2": Question(
        "cattaneo2.csv",
        "mbsmoke",
        "bweight",
        "mage mmarried deadkids mrace medu fedu nprenatal monthslb fbaby alcohol",
        "mmarried mrace medu fedu",
        -250,
        -200,
    ),
    # Hernan and Robins: 3.44, from 2.41 to 4.47.
    "NHEFS": Question(
        "nhefs.csv",
        "qsmk",
        "wt82_71",
        "sex race age education smokeintensity smokeyrs exercise active wt71",
        "education exercise active",
        3.44 - 0.53,
        3.44 + 0.53,
    ),
    # Chernozhukov et al. (2018): 8,048 to 8,850 over four learners, with errors from 1,100.
    "401(k)": Question(
        "sipp1991_401k.csv",
        "e401",
        "net_tfa",
        "age inc educ fsize marr twoearn db pira hown",
        "inc educ pira hown",
        8048 - 1100,
        8850 + 1100,
    ),
    # LaLonde (1986); Dehejia and Wahba (1999): an experiment.
    "NSW": Question("lalonde_nsw.csv", *LALONDE, "education re74 re75", 1794 - 671, 1794 + 671),
    "PSID": Question("lalonde_psid.csv", *LALONDE, "education re74 re75"),
    "CPS": Question("lalonde_cps.csv", *LALONDE, "education re74 re75"),
}
NSW_EFFECT = 1794


def is_available() -> bool:
    return "DATA_DIR" in os.environ


def read(name: str) -> bytes:
    return (Path(os.environ["DATA_DIR"]) / name).read_bytes()


def fit(server: Server, name: str, **settings: object) -> str:
    """The model's address. Covariates that the settings give no role are confounders."""
    question = QUESTIONS[name]
    named = [column for role in settings.values() if isinstance(role, list) for column in role]
    job = server.submit(
        server.upload(read(question.file)),
        treatment=question.treatment,
        outcome=question.outcome,
        confounders=[column for column in question.covariates.split() if column not in named],
        **settings,
    )
    return server.model_of(job)


def ask(server: Server, name: str, **settings: object) -> Json:
    return dict(server.get(fit(server, name, **settings) + "/ate"))


def ask_with_random_roles(server: Server, name: str, seed: int) -> Json:
    chance = random.Random(seed)
    roles = {column: chance.randrange(3) for column in QUESTIONS[name].covariates.split()}
    proxies, m_bias = ([column for column in roles if roles[column] == role] for role in (0, 1))
    return ask(server, name, proxies=proxies, m_bias=m_bias)


def ihdp_trial(server: Server, number: int) -> Trial:
    """Hill (2011), as replicated by Louizos et al. (2017): real covariates, simulated outcomes."""
    table = read(f"ihdp/ihdp_npci_{number}.csv")
    truth = np.array([float(row["mu1"]) - float(row["mu0"]) for row in read_csv(table)])
    confounders = [f"x{j}" for j in range(1, 26)]
    return score(
        server, table, truth, treatment="treatment", outcome="y_factual", confounders=confounders
    )
