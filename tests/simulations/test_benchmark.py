"""The benchmark's parts that need no peer run to their end. No time is asserted."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "simulations" / "benchmark.py"


@pytest.mark.slow
def test_the_kernels_are_timed_and_written(tmp_path):
    command = [sys.executable, SCRIPT, "kernels", "--data", "sample", "--out", tmp_path]
    subprocess.run(command, check=True)
    rows = list(csv.DictReader((tmp_path / "kernels.csv").read_text().splitlines()))
    assert {row["path"].partition(":")[0] for row in rows} >= {"paper", "divergent"}
    assert all(float(row["microseconds"]) > 0 for row in rows)
