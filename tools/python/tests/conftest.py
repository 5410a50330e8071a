from pathlib import Path

import pytest


@pytest.fixture
def examples():
    return Path(__file__).parents[3] / "examples"
