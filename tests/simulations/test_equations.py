"""The script that tables the shipped neurons and rules."""

import csv

import pytest
from scripts import run_script


@pytest.mark.slow
def test_it_tables_accuracy_order_and_window(tmp_path):
    options = "--quick", "--seeds=1", "--only=pair_stdp", "--out", tmp_path
    assert run_script("cortex/equations", *options) == 0
    with (tmp_path / "equations.csv").open() as file:
        found = {(row["panel"], row["x"]): float(row["mean"]) for row in csv.DictReader(file)}
    assert found["accuracy", "per cent"] > 20 and 0 < found["topographic error", "per cent"] < 100
    assert found["window", "-10"] < 0 < found["window", "10"]
