import pytest

from tests.clients.common import READ_TOKEN
from tests.harness.server import Server, simulate


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Holds two models: "programme" has no warnings, and "warned" has some."""
    tokens = {"DLRCE_TOKEN": "a-token-that-may-write", "DLRCE_READ_TOKEN": READ_TOKEN}
    with Server(tmp_path_factory.mktemp("shared"), **tokens) as running:
        running.train(simulate("both-varied", 3000), name="programme")
        running.train(simulate("gaussian", 600), name="warned", subset=0.9)
        yield running
