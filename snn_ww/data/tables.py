"""The rows of a CSV or XLSX file, as spreadsheets save it, and what its headings mean."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from snn_ww.data.idx import read_content

SUFFIXES = (".csv", ".tsv", ".xlsx", ".csv.gz", ".tsv.gz")

Row = tuple[int, list[str]]
"""A line number, from 1, and the cells on that line."""

HEAD = 20
"""The number of rows among which a header is looked for."""

_ENCODINGS = ["utf-8", "windows-1252"]
_LABEL = re.compile(r"(labels?|class|classes|target|category|digit|y)(id|name)?")
_ID = re.compile(r"(image|img|file)(id|name|path)?|id|index|name|path")


def is_table(path: Path) -> bool:
    """Tell whether `path` is a table. A gzipped file is one unless it starts as IDX does."""
    if path.name.lower().endswith((*SUFFIXES, ".txt")):
        return True
    if path.suffix.lower() == ".gz" and "idx" not in path.name.lower():
        with suppress(EOFError, gzip.BadGzipFile, zlib.error), gzip.open(path) as file:
            return file.read(2) != b"\0\0"
    return False


def read_rows(path: Path) -> Iterator[Row]:
    """Yield the rows that hold anything, each without the empty cells at its end."""
    for line, row in _sheet_rows(path) if path.suffix.lower() == ".xlsx" else _text_rows(path):
        cells = list(map(str.strip, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (len(cells) == 1 and cells[0].startswith(("# ", "sep=", "```"))):
            yield line, cells


def label_columns(header: list[str]) -> list[int]:
    """Return the columns that are headed as labels. `label` takes precedence over `label_name`."""
    words = [_word(heading) for heading in header]
    found = {
        column: match
        for column, word in enumerate(words)
        # Beside a column `x`, a column `y` is a coordinate.
        if (match := _LABEL.fullmatch(word)) and not (word == "y" and "x" in words)
    }
    return [column for column, match in found.items() if not match[2]] or list(found)


def id_columns(header: list[str]) -> list[int]:
    """Return the columns that are headed as the names or ids of images."""
    return [column for column, heading in enumerate(header) if _ID.fullmatch(_word(heading))]


def has_index(header: list[str]) -> bool:
    """Tell whether the first column is a data frame's index, which is saved without a heading."""
    return bool(header) and _word(header[0]) in ("", "unnamed0")


def only_label_column(path: Path, header: list[str], columns: list[int]) -> int:
    """Return the one column in `columns` that could hold the labels, and refuse none or several."""
    if len(columns) != 1:
        got = " and ".join(column_name(header, column) for column in columns[:4]) or "none"
        raise ValueError(
            f"{path}: expected one column of labels, got {got}; "
            "head the right one 'label', and no other as a label"
        )
    return columns[0]


def column_name(header: list[str], column: int) -> str:
    """Return a column's heading, or else its number from 1, as a message names it."""
    return f"column {cell(header, column) or column + 1!r}"


def cell(cells: list[str], column: int) -> str:
    """Return the cell in `column`, which is empty if the row ends before it."""
    return cells[column] if column < len(cells) else ""


def _word(heading: str) -> str:
    return re.sub(r"[\s_:#-]", "", heading.lower())


def _text_rows(path: Path) -> Iterator[Row]:
    from bs4.dammit import UnicodeDammit

    if not (content := read_content(path).tobytes()):
        return
    # A byte order mark decides, and otherwise the first of the encodings that fits every byte.
    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise ValueError(f"{path}: expected text, got zero bytes in it; save it as CSV UTF-8")
    # StringIO would keep four bytes for each character of a large table of pixels.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    del content, text
    head = list(islice(lines, 50))
    reader = csv.reader(chain(head, lines), delimiter=_delimiter(head), skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise ValueError(f"{path} cannot be read as CSV: {error}") from error


def _sheet_rows(path: Path) -> Iterator[Row]:
    """Return the rows of a workbook's only sheet, or of the only one with a column of labels."""
    from openpyxl import load_workbook

    try:
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = {sheet.title: _values(sheet) for sheet in book.worksheets}
    except (BadZipFile, KeyError, SyntaxError, zlib.error) as error:
        raise ValueError(f"{path} cannot be read as XLSX: {error}") from error
    titles = [title for title, rows in sheets.items() if any(map(any, rows))]
    titles = [title for title in titles if any(map(label_columns, sheets[title][:HEAD]))] or titles
    if len(titles) > 1:
        raise ValueError(
            f"{path}: expected one sheet, got {titles[0]!r} and {titles[1]!r}; "
            "save the right one as a file of its own"
        )
    return enumerate(sheets[titles[0]] if titles else [], 1)


def _values(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs record a wrong size.
    return [["" if value is None else str(value) for value in row] for row in sheet.values]


def _delimiter(lines: list[str]) -> str:
    """Return the delimiter that splits most lines.

    csv.Sniffer is misled by title rows. The comma loses ties, because beside another delimiter it
    is a decimal mark. A space counts only between numbers, as np.savetxt writes them.
    """
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    counts = {mark: sum(mark in line for line in unquoted) for mark in "\t;|,"}
    counts[" "] = sum(bool(re.search(r"\d +[-+]?\d", line)) for line in unquoted)
    return max(counts, key=counts.__getitem__)
