"""The scripts in simulations/paper: their quick modes, their tables, and the page on them."""

import csv
import re

import pandas as pd
import pytest
from PIL import Image
from scripts import ROOT, run_script
from sweeps import column

from simulations.experiments import readings
from snn_ww.cli.sweep_table import read_table
from snn_ww.sweep import read_sweep

PAPER = ROOT / "simulations" / "paper"
SCRIPTS = sorted(path.stem for path in PAPER.glob("[!_]*.py"))
SWEEPS = [name for name in SCRIPTS if name != "readings"]


@pytest.fixture
def script(tmp_path, capsys):
    def run(name, *arguments):
        status = run_script(f"paper/{name}", "--out", tmp_path, *arguments)
        printed = capsys.readouterr()
        assert status == 0, printed.err
        with Image.open(tmp_path / f"{name}.png") as picture:
            assert len(picture.getcolors()) > 8
        return printed.out

    return run


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n == "figure6ab")) for n in SWEEPS]
)
def test_the_quick_mode(script, tmp_path, monkeypatch, name):
    def here(trials, data, workers):  # starting a worker takes longer than these trials
        return ((trial, {"measures": trial.run(data)}) for trial in trials)

    if name != "figure6ab":
        monkeypatch.setattr("snn_ww.sweep.run.run_locally", here)
    script(name, "--quick", "--workers=1")
    assert set(column(tmp_path, "status")) == {"ok"} and max(column(tmp_path, "accuracy")) > 0.4


@pytest.mark.slow
def test_the_page_quotes_what_the_scripts_print_from_their_tables(script):
    printed = "".join(script(name) for name in SCRIPTS).replace("%", "")
    quoted = re.findall(r"([\d.]+) ± ([\d.]+)", (ROOT / "docs/paper.md").read_text("utf-8"))
    assert len(quoted) > 20
    assert [pair for pair in quoted if " +- ".join(pair) not in printed] == []


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.stem, marks=[pytest.mark.slow] * ("autoencoder" in path.read_text()))
        for path in sorted(PAPER.glob("*.toml"))
    ],
)
def test_a_committed_table_is_its_sweep_complete(name):
    rows = read_table(ROOT / "figures" / "paper" / f"{name}.csv")
    found = {(row["search"], row["trial"]): row for row in rows if row["status"] == "ok"}
    for search, trials in read_sweep(PAPER / f"{name}.toml").searches.items():
        for number, trial in enumerate(trials):
            row = found.pop((search, number))
            assert (trial.settings | {"labels": row["labels"]}).items() <= row.items()
    assert not found


@pytest.mark.slow
def test_the_search_of_readings_runs(script, tmp_path):
    script("readings", "--quick", "--seeds=1")
    rows = list(csv.DictReader((tmp_path / "readings.csv").read_text().splitlines()))
    assert len({row["stage"] for row in rows}) == 9
    assert min(float(row["best draw"]) - float(row["width 1"]) for row in rows) >= 0
    assert max(float(row["width 1"]) for row in rows) > 70


def test_the_published_readings_are_those_that_the_script_chooses():
    rows = pd.read_csv(ROOT / "figures/paper/readings.csv").to_dict("records")
    search = [row for row in rows if row["stage"] == "search"]
    drawn = [reading for n in range(len(search) // 4) for reading in readings.random_family(n, 4)]
    assert all(own.items() <= row.items() for own, row in zip(drawn, search, strict=True))
    finalists = readings.finalists(search)
    assert {row["stage"] for row in rows} == {"search", *finalists}
    assert all(finalists[row["stage"]].items() <= row.items() for row in rows[len(search) :])
