"""Predictions as CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from math import prod
from operator import itemgetter
from typing import TextIO

import numpy as np
from tqdm import tqdm

from snn_ww.data import Images, ImageSet, is_labelled
from snn_ww.data.images import SEVERAL
from snn_ww.model.stream import Stream, TimedAnswers
from snn_ww.model.what_where import WhatWhere
from snn_ww.support.parallel import in_order, slices, thread_count
from snn_ww.support.sensed import one_after_another

HEADER = ("image", "label", "confidence", "winner", "status", "novelty", "preprocessing")
"""There is a novelty only with a false-alarm rate."""

STREAM_HEADER = ("recording", "start_s", "stop_s", *HEADER[1:5])

CHUNK, CHUNK_PIXELS = 4096, 1 << 24
"""The most images, and the most pixels, that are held in memory."""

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
    model: WhatWhere, sources: Iterable[ImageSet], file: TextIO, verbose: bool
) -> None:
    """Write a header and a row for each image, a chunk at a time."""
    names, has_bar = model.readout_.cell_labels(), np.isfinite(model.novelty_threshold())
    shown = itemgetter(*(i for i, name in enumerate(HEADER) if has_bar or name != "novelty"))
    size = max(min(CHUNK, CHUNK_PIXELS // prod(model.preprocessing_.shape)), 1)
    writer, header = csv.writer(file, lineterminator="\n"), [shown(HEADER)]
    for found in sources:
        total = len(found.images)
        with tqdm(desc="predicting", total=total, unit=" images", disable=not verbose) as bar:
            for chunk in slices(total, size):
                pixels, notes = _prepare(model, found.images[chunk])
                winners, votes, novelties = model.answers(pixels)
                confidences = names.predict_proba(votes).max(axis=1)
                columns = names.predict(votes), confidences, winners, novelties, notes
                rows = zip(found.names[chunk], np.diff(votes.indptr) > 0, *columns, strict=True)
                with tqdm.external_write_mode():
                    writer.writerows(header)
                    writer.writerows(shown(_row(*row)) for row in rows)
                    file.flush()
                header = []
                bar.update(len(winners))


def write_stream(
    model: WhatWhere, sources: list[str], file: TextIO, window: float | None, hop: float | None
) -> None:
    """Write a header and a row for each window or word of long recordings, as they are read."""
    writer, header = csv.writer(file, lineterminator="\n"), [STREAM_HEADER]
    for source in sources:
        for answers in _streamed(model.stream(window, hop), source):
            rows = zip(is_labelled(answers.classes), *answers, strict=True)
            writer.writerows(header)
            for known, start, stop, *answer in rows:
                name, *cells = _row(source, known, *answer, 0, "")[:5]  # type: ignore[call-arg]
                writer.writerow([name, f"{start:.3f}", f"{stop:.3f}", *cells])
            file.flush()
            header = []


def _streamed(stream: Stream, source: str) -> Iterator[TimedAnswers]:
    yield from stream.through(source)
    yield stream.close()


def _prepare(model: WhatWhere, images: Images) -> tuple[np.ndarray, list[str]]:
    """Return the images as the network sees them, and what was done to each."""
    batches = [images[batch] for batch in slices(len(images), 64)]
    work = model.preprocessing_.apply_with_notes
    pixels, notes = zip(*in_order(work, batches, thread_count(model.n_jobs)), strict=True)
    return one_after_another(pixels), list(chain.from_iterable(notes))


def _row(
    name: str, known: bool, label: object, confidence: float, winner: int, novelty: float, note: str
) -> tuple[object, ...]:
    if note == SEVERAL or winner < 0:
        return as_text(name), "", "", "", "several" if note == SEVERAL else "silent", "", note
    answer = (as_text(label), f"{confidence:.4f}") if known else ("", "")
    return as_text(name), *answer, winner, "ok" if known else "unknown", f"{novelty:.4f}", note
