import pytest

from ncdfuzz.foreign.node import stop_all


@pytest.fixture(autouse=True, scope="module")
def _stop_nodes():
    yield
    stop_all()
