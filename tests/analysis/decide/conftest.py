import pytest

from inplace._analysis.decide.settings import Settings
from tests.analysis.decide.builder import Builder

ORDERS = {
    "bottom-up": Settings(),
    "top-down": Settings(heuristic="top-down"),
    "from-terminators": Settings(heuristic="bottom-up-from-terminators"),
    **{f"shuffle-{seed}": Settings(shuffle_seed=seed) for seed in (1, 2, 3)},
}


@pytest.fixture(params=ORDERS)
def f(request):
    """A function to build. What a test says of it must hold in whatever order the operands are decided."""
    return Builder(ORDERS[request.param])


@pytest.fixture
def best():
    """A function that is decided in the default order, for tests of cost."""
    return Builder()
