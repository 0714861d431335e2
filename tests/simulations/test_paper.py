"""The scripts in simulations/paper: their quick modes, their tables, and the page on them."""

import re

import pytest
from PIL import Image
from scripts import ROOT, run_script
from sweeps import column

from snn_ww.cli.sweep_table import read_table
from snn_ww.sweep import read_sweep

PAPER = ROOT / "simulations" / "paper"
SCRIPTS = sorted(path.stem for path in PAPER.glob("[!_]*.py"))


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
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n == "figure6ab")) for n in SCRIPTS]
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
