from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference values and public task files beside the checkout, if it is there."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no reference folder beside the checkout")
    return folder
