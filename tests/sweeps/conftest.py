import pytest

import simulate


@pytest.fixture
def sweep():
    """`simulate.sweep`, small and quiet unless told otherwise."""

    def run(**given):
        small = {"task": "tmaze", "episodes": 200, "agents": 8, "predict": False}
        return simulate.sweep(small, **{"threads": 1, "figures": False, "progress": False} | given)

    return run
