"""What holds for the tests and the docstrings' examples alike."""

import sys

import pytest


@pytest.fixture(autouse=True)
def _no_figure_outlives_its_test():
    """Once any test has imported pyplot, it keeps every figure, and warns at the twenty-first."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
