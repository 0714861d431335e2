"""A sweep's results as a CSV file, and as lines of text."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from snn_ww.cli.predictions import as_text
from snn_ww.support.files import write_csv
from snn_ww.support.spread import MeanAndSpread
from snn_ww.sweep.run import Row
from snn_ww.sweep.summary import MEASURES, Summary

TEXT = ("search", "error")


def write_table(path: Path, rows: Sequence[Row]) -> None:
    """The settings, then the measures. A cell is empty where a row has no such value."""
    names = dict.fromkeys(name for row in rows for name in row)
    header = [n for n in names if n not in MEASURES] + [n for n in MEASURES if n in names]
    cells = ({name: _cell(name, value) for name, value in row.items()} for row in rows)
    write_csv(path, header, cells, overwrite=True)


def read_table(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        return [{name: _value(name, cell) for name, cell in row.items() if cell} for row in rows]


def summary_lines(summaries: Iterable[Summary], style: str = ".2%") -> str:
    """
    >>> print(summary_lines([Summary({"window": 5, "map_shape": [8, 8]}, 0.9, 0.01, 3)]))
    90.00% +- 1.00%  n=3  window=5 map_shape=[8,8]
    """
    return "\n".join(
        f"{MeanAndSpread(mean, spread):{style}}  n={trials}  {describe(settings)}".rstrip()
        for settings, mean, spread, trials in summaries
    )


def describe(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={_cell(name, value)}" for name, value in settings.items())


def _cell(name: str, value: Any) -> str:
    if isinstance(value, str):
        return as_text(value)
    return json.dumps(round(value, 6) if name in MEASURES else value, separators=(",", ":"))


def _value(name: str, cell: str) -> Any:
    try:
        return cell if name in TEXT else json.loads(cell)
    except ValueError:
        return cell
