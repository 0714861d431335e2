"""Predictions as CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

import numpy as np
from tqdm import tqdm

from snn_ww.data import ImageSet
from snn_ww.estimators import WhatWhereSOM
from snn_ww.support.parallel import slices

HEADER = ("image", "label", "confidence", "winner", "status", "novelty")
"""The last only with a false-alarm rate."""

CHUNK = 4096
"""Images whose rows are held in memory."""

_FORMULA = re.compile(r"(?!-[0-9]+\Z)(\s*[-=+@]|[\t\r\n])")


def as_text(value: object) -> str:
    """A cell that no spreadsheet takes for a formula.

    >>> as_text("=1+1"), as_text("-7"), as_text("seven.png")
    ("'=1+1", '-7', 'seven.png')
    """
    text = str(value).encode(errors="replace").decode()  # a file name need not be valid Unicode
    text = text.replace("\r", "\n")  # the csv module quotes only the line ending in use
    return f"'{text}" if _FORMULA.match(text) else text


def write_predictions(
    model: WhatWhereSOM, sources: Iterable[ImageSet], file: TextIO, verbose: bool
) -> None:
    """Write a header and a row for each image, a chunk at a time."""
    names, has_bar = model._names(), np.isfinite(model._bar())
    width = len(HEADER) - (not has_bar)
    writer, header = csv.writer(file, lineterminator="\n"), [HEADER[:width]]
    for found in sources:
        total = len(found.images)
        with tqdm(desc="predicting", total=total, unit=" images", disable=not verbose) as bar:
            for chunk in slices(total, CHUNK):
                winners, votes, novelties = model._answers(found.images[chunk])
                confidences = names.probabilities(votes).max(axis=1)
                columns = names.elected(votes), confidences, winners, novelties
                rows = zip(found.names[chunk], np.diff(votes.indptr) > 0, *columns, strict=True)
                with tqdm.external_write_mode():
                    writer.writerows(header)
                    writer.writerows(_row(*row)[:width] for row in rows)
                    file.flush()
                header = []
                bar.update(len(winners))


def _row(
    name: str, known: bool, label: object, confidence: float, winner: int, novelty: float
) -> tuple[object, ...]:
    if winner < 0:
        return as_text(name), "", "", "", "silent", ""
    answer = (as_text(label), f"{confidence:.4f}") if known else ("", "")
    return as_text(name), *answer, winner, "ok" if known else "unknown", f"{novelty:.4f}"
