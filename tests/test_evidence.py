"""The README's figures and the claims' verdicts are those of the tables in figures/."""

import csv
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")

FIGURE = re.compile(r'\[([\d.,]+)(?: ± ([\d.]+))?\]\((figures/[^ ]+\.csv) "([^"]+)"\)')
"""A number that links to its table. The link's title names cells of the row, and any column."""

VERDICT = re.compile(r'\[\*\*([a-z ]+)\*\*\]\(\.\./(figures/[^ ]+\.json) "([^"]+)"\)')
"""A verdict that links to its script's results. The link's title is the claim there."""


def is_rounded(written, value):
    decimals = len(written.partition(".")[2])
    return abs(float(written.replace(",", "")) - float(value)) <= 0.5001 * 10**-decimals


def test_rounding_is_strict():
    assert is_rounded("98.6", "98.618") and is_rounded("9,436", "9436.4")
    assert not is_rounded("99.0", "98.94") and not is_rounded("98.61", "98.618")


@pytest.mark.parametrize(("mean", "spread", "path", "title"), FIGURE.findall(README))
def test_a_figure_of_the_readme_is_in_its_table(mean, spread, path, title):
    table = csv.DictReader((ROOT / path).read_text("utf-8").splitlines())
    keys = set(title.split("; "))
    [column] = keys & set(table.fieldnames) or {"mean"}
    [row] = (row for row in table if keys - {column} <= set(row.values()))
    assert is_rounded(mean, row[column])
    assert not spread or is_rounded(spread, row["sd"])


def test_the_readme_has_no_figure_without_a_table():
    assert len(FIGURE.findall(README)) > 15
    rest = re.sub(r"```.*?```|Python 3\.\d+ to 3\.\d+", "", FIGURE.sub("", README), flags=re.S)
    assert re.findall(r"\d\.\d+|\d+\s(?:%|±|times)", rest) == []


def test_each_verdict_on_spiking_networks_is_that_of_its_script():
    page = (ROOT / "docs/claims.md").read_text("utf-8").partition("## Spiking networks")[2]
    verdicts = VERDICT.findall(page)
    assert len(verdicts) == len(re.findall(r"^\| [IV]+-", page, re.M)) > 20
    for verdict, path, claim in verdicts:
        lines = json.loads((ROOT / path).read_text("utf-8"))["claims"]
        assert [line.split(":")[0] for line in lines if f": {claim}: " in line] == [verdict], claim
