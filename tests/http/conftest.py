import itertools

import pytest

from tests.harness import contract
from tests.harness.server import Server, simulate
from tests.http.common import QUICK


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared, for tests that neither restart it nor count what it holds."""
    with Server(tmp_path_factory.mktemp("shared"), inspect=contract.check) as running:
        yield running


@pytest.fixture
def start(tmp_path):
    """Starts servers of the test's own."""
    started = []
    numbers = itertools.count()

    def starter(*flags, **environment):
        folder = tmp_path / f"server{next(numbers)}"
        started.append(Server(folder, *flags, inspect=contract.check, **environment))
        return started[-1]

    yield starter
    for running in started:
        running.stop()


@pytest.fixture(scope="session")
def table():
    return simulate("gaussian", 600)


@pytest.fixture(scope="session")
def dataset(server, table):
    return server.upload(table)


@pytest.fixture(scope="session")
def model(server, table):
    return server.train(table, **QUICK)
