"""The files of event cameras, read a piece at a time."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.data.images import named
from snn_ww.data.numpy_files import read_npy
from snn_ww.data.signals.content import Events
from snn_ww.data.signals.events import as_events, check_count
from snn_ww.data.signals.spike_tables import table_pieces
from snn_ww.support import limits
from snn_ww.support.parallel import slices
from snn_ww.support.values import expect

DECODED = {".aedat4": "aedat", ".aedat": "aedat", ".raw": "evt", ".dat": "dat", ".es": "es"}
"""The suffixes of the files that faery decodes, with its names for their formats."""

SUFFIXES = (".bin", *DECODED)

PIECE = 1 << 18
"""Events that are read at once."""

UNSTATED = (limits.CAMERA_SIDE,) * 2
"""What faery is told to call the size of a camera whose file states none."""

OVERFLOW_ROW, OVERFLOW_TIME = 240, 2**13
"""In N-MNIST's format, the y of an event that only advances the clock, and by how much."""


def read_events(path: Path) -> Events:
    """All events of a file, in its own order."""
    pieces, count = [], 0
    for piece in event_pieces(path):
        pieces.append(piece)
        with named(path):
            check_count(count := count + len(piece.t))
    if len(pieces) == 1:
        return pieces[0]
    parts: Any = (np.concatenate([piece[field] for piece in pieces]) for field in range(4))
    return Events(*parts)._replace(size=pieces[0].size)


def event_pieces(path: Path) -> Iterator[Events]:
    """The events of a file in at least one piece. A damaged or foreign file raises ValueError."""
    suffix, is_empty = path.suffix.lower(), True
    array = read_npy(path) if suffix == ".npy" else None
    pieces: Iterator[Events]
    with named(path):
        if array is not None:
            pieces = (as_events(array[part]) for part in slices(array.size, PIECE))
        elif suffix in DECODED:
            pieces = _decoded(path, DECODED[suffix])
        elif suffix == ".bin":
            pieces = _n_mnist(path)
        else:
            pieces = (as_events(piece) for piece in table_pieces(path, "events", PIECE))
        for piece in pieces:
            is_empty = False
            yield piece
    if is_empty:
        yield as_events(dict.fromkeys("txyp", ()))


def _n_mnist(path: Path) -> Iterator[Events]:
    """Five bytes an event: x, y, and then one bit of polarity and 23 of microseconds."""
    length, overflows = path.stat().st_size, 0
    expect(not length % 5, "N-MNIST's five bytes for each event", f"{length:,} bytes in all")
    with path.open("rb") as file:
        while content := file.read(5 * PIECE):
            x, y, high, middle, low = np.frombuffer(content, np.uint8).reshape(-1, 5).T.copy()
            t = (high & 127).astype(np.int64) << 16 | middle.astype(np.int32) << 8 | low
            is_event = y != OVERFLOW_ROW
            counted = overflows + np.cumsum(~is_event) if overflows or not is_event.all() else 0
            events = Events(
                t + OVERFLOW_TIME * counted, x.astype(np.int16), y.astype(np.int16), high > 127
            )
            overflows += int(np.count_nonzero(~is_event))
            events = events.take(is_event) if overflows else events
            # The format has no header, so only its times can tell it from any other bytes.
            is_jumbled = np.count_nonzero(np.diff(events.t) < 0) > 0.1 * len(t)
            if is_jumbled and np.ptp(events.t) > 2**20:
                raise ValueError("expected events in N-MNIST's format, got times in no order")
            yield events


def _decoded(path: Path, kind: str) -> Iterator[Events]:
    try:
        faery = import_module("faery")
    except ImportError as error:
        raise ValueError("this format needs faery: pip install 'snn-ww[events]'") from error
    if kind in ("evt", "dat"):
        _check_prophesee(path, kind)
    try:
        if kind == "dat":  # its streams would refuse the older type of event that N-CARS has
            with faery.dat.Decoder(path, UNSTATED, "dat2") as decoder:
                expect(decoder.dimensions, "a camera's events", "triggers")
                for packet in decoder:
                    parts = {name: packet[name] for name in "txy"} | {"p": packet["payload"] > 0}
                    yield as_events(parts, _stated(*decoder.dimensions))
            return
        stream = faery.events_stream_from_file(path, dimensions_fallback=UNSTATED, file_type=kind)
        for packet in stream:
            yield as_events(packet, _stated(*stream.dimensions()))
    except (ValueError, MemoryError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # a panic in faery's Rust is not an Exception
        cause = " ".join(str(error).split())
        raise ValueError(f"the file is truncated, damaged or of another format: {cause}") from None


def _stated(width: int, height: int) -> tuple[int, int] | None:
    return None if (height, width) == UNSTATED else (height, width)


def _check_prophesee(path: Path, kind: str) -> None:
    """faery would decode any bytes as events, and pass over a last word that is cut short."""
    with path.open("rb") as file:
        header = b""
        while file.peek(1)[:1] == b"%" and not header.endswith(b"% end\n"):
            header += file.readline(1000)
    expect(header, "Prophesee's header, whose lines start with %", "another format")
    is_evt2 = b"evt 2" in header.lower() or b"evt2" in header.lower()
    word, lead = (8, 2) if kind == "dat" else (4 if is_evt2 else 2, 0)
    if (path.stat().st_size - len(header) - lead) % word:
        raise ValueError(f"the file is truncated: it ends within a word of {word} bytes")
