"""CSV files with a row for each event or spike, whose header says what the columns hold."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from snn_ww.data.signals.events import FIELDS
from snn_ww.data.tables import HEAD
from snn_ww.support.values import expect

SUFFIXES = ".csv", ".tsv"

CELLS = "cells", "cell", "neurons", "neuron", "units", "unit"

COLUMNS = {"events": FIELDS, "trains": {"t": (*FIELDS["t"], "times"), "cells": CELLS}}
"""For each sense, the headings that each of its columns may have."""

UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}

_TRUTH = {"true": 1, "false": 0}


class Header(NamedTuple):
    sense: str
    line: int
    delimiter: str | None
    columns: dict[str, int]
    unit: float | None
    """The seconds in one unit of the times, if their heading names it."""
    words: list[str]


def header_of(path: Path) -> Header | None:
    """The header of a table of events or spikes. Any other file has none."""
    with _opened(path) as file:
        return _header([file.readline(2000) for _ in range(HEAD)])


def table_pieces(path: Path, sense: str, rows: int) -> Iterator[dict[str, np.ndarray]]:
    """The columns by their first names, so many rows at a time.

    Times of events come in microseconds, and those of spike trains in seconds.
    """
    wanted, header = ", ".join(COLUMNS[sense]), header_of(path)
    if header is None or header.sense != sense:
        raise ValueError(f"expected a header with the columns {wanted}, got none")
    for word in {"trial", "image", "layer"}.intersection(header.words):
        raise ValueError(f"expected one recording or trial in a table, got a column {word!r}")
    own = UNITS["us" if sense == "events" else "s"]
    with _opened(path) as file:
        lines = islice(file, header.line + 1, None)
        while first := next(filter(_has_cells, lines), ""):
            columns = _numbers([first, *islice(lines, rows - 1)], header)
            times = columns["t"]
            if header.unit is None and sense == "events":
                hint = "fractions: head the column t_s or t_ms if it holds those"
                expect(not (times % 1).any(), "whole microseconds as t", hint)
            times = times * ((header.unit or own) / own)
            yield columns | {"t": np.rint(times) if sense == "events" else times}


def _has_cells(line: str) -> bool:
    """A spreadsheet saves a row that was once used as delimiters, and its errors start with #."""
    return bool(line.strip(',;"`\t \n')) and not line.startswith("# ")


def _opened(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


def _header(lines: list[str]) -> Header | None:
    for number, line in enumerate(lines):
        delimiter = next((mark for mark in "\t;|," if mark in line), None)
        cells = line.lower().removeprefix("#").split(delimiter)
        parts = [re.findall(r"[^\W\d_]+", cell) or [""] for cell in cells]
        words = [part[0] for part in parts]
        for sense, names in COLUMNS.items():
            found = {n: [i for i, w in enumerate(words) if w in names[n]] for n in names}
            if all(len(places) == 1 for places in found.values()):
                columns = {name: places[0] for name, places in found.items()}
                unit = UNITS.get(parts[columns["t"]][-1])
                return Header(sense, number, delimiter, columns, unit, words)
    return None


def _numbers(lines: list[str], header: Header) -> dict[str, np.ndarray]:
    options: dict[str, Any] = {"delimiter": header.delimiter, "quotechar": '"', "ndmin": 2}
    options |= {"usecols": list(header.columns.values()), "comments": None}
    if not "".join(lines).encode().translate(None, b"0123456789,;|\t \n"):
        with suppress(ValueError):  # a camera's own integers parse three times as fast
            table = np.loadtxt(lines, np.int64, **options)
            return dict(zip(header.columns, table.T, strict=True))
    if "p" in header.columns and re.search("true|false", lines[0], re.IGNORECASE):
        options["converters"] = {header.columns["p"]: lambda text: _TRUTH[text.strip().lower()]}
    try:
        table = np.loadtxt(filter(_has_cells, lines), **options)
    except ValueError as error:
        raise ValueError(f"expected a number in every cell below the header: {error}") from None
    expect(np.isfinite(table).all(), "finite numbers", "NaN or inf")
    return dict(zip(header.columns, table.T, strict=True))
