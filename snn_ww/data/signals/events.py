"""Event arrays as Tonic has them: their fields, their polarity and their clock."""

from typing import Any

import numpy as np

from snn_ww.data.signals.content import Events
from snn_ww.support import limits
from snn_ww.support.values import expect

FIELDS = {
    "t": ("t", "timestamp", "time", "ts"),
    "x": ("x",),
    "y": ("y",),
    "p": ("p", "on", "polarity", "pol"),
}
"""The names under which each part of an event may come."""

CLOCKS = 2**24, 2**31, 2**32
"""The microseconds after which a camera's clock may start again."""

NEARLY = 63 / 64
"""A clock has wrapped where it jumps by at least this share of its period."""


def fields_of(source: Any) -> tuple[str, ...]:
    """The fields of a structured array, the columns of a data frame or the keys of a dictionary."""
    if isinstance(source, np.ndarray):
        return tuple(source.dtype.fields or ())
    return tuple(source) if type(source) is dict or hasattr(source, "columns") else ()


def column(source: Any, names: tuple[str, ...]) -> np.ndarray | None:
    """The first of these fields that the source has."""
    return next((np.asarray(source[name]) for name in names if name in fields_of(source)), None)


def as_events(source: Any, size: tuple[int, int] | None = None) -> Events:
    """The checked events of anything with the fields x, y, t and p, in the order given."""
    if isinstance(source, Events):
        return source
    t, x, y, p = (column(source, names) for names in FIELDS.values())
    if t is None or x is None or y is None or p is None:
        got = ", ".join(map(str, fields_of(source))) or f"a {type(source).__name__} without fields"
        raise ValueError(f"expected events with the fields x, y, t and p, got {got}")
    shapes = [part.shape for part in (x, y, t, p)]
    expect(t.ndim == 1 and len(set(shapes)) == 1, "one x, y, t and p for each event", shapes)
    check_count(len(t))
    if not len(t):
        none = np.empty(0, np.int16)
        return Events(none.astype(np.int64), none, none, none > 0, size)
    rows, columns = size or (limits.CAMERA_SIDE,) * 2
    expect(max(rows, columns) <= limits.CAMERA_SIDE, f"at most {limits.CAMERA_SIDE} pixels", size)
    x, y = whole_numbers("x", x, 0, columns - 1), whole_numbers("y", y, 0, rows - 1)
    if p.dtype != bool:
        p = whole_numbers("the polarity", p, -1, 1)
        expect(p.min() >= 0 or p.all(), "a polarity of 0 and 1, or -1 and 1", "-1 and 0")
    if t.dtype.kind == "f" and (t % 1).any() and np.ptp(t) < 1000:
        raise ValueError(f"expected t in microseconds, got fractions over a span of {np.ptp(t):g}")
    t = whole_numbers("t", np.floor(t) if t.dtype.kind == "f" else t, -(2**62), 2**62)
    return Events(t.astype(np.int64), x.astype(np.int16), y.astype(np.int16), p > 0, size)


def whole_numbers(name: str, values: np.ndarray, low: int, high: int) -> np.ndarray:
    """The values, once they are seen to be whole and within these bounds."""
    expected = f"whole numbers from {low:,} to {high:,} as {name}"
    expect(values.dtype.kind in "iuf", expected, f"the type {values.dtype}")
    values = np.ascontiguousarray(values)
    if values.dtype.kind == "f" and len(broken := values[values != np.floor(values)]):
        raise ValueError(f"expected {expected}, got {broken[0]}")
    for end in (values.min(), values.max()) if len(values) else ():
        expect(low <= end.item() <= high, expected, end)
    return values


def check_count(count: int) -> None:
    if count > limits.EVENTS:
        raise ValueError(
            f"expected at most {limits.EVENTS:,} events or spikes at once, got more: cut them "
            "into recordings, or feed them to a stream"
        )


def wraps_in(steps: np.ndarray) -> np.ndarray:
    """The microseconds that a wrapping clock has lost at each of these steps from event to event.

    An event from before the wrap that comes after it takes them back.
    """
    lost, size = np.zeros(len(steps), np.int64), np.abs(steps)
    for period in CLOCKS:
        wraps = (size > NEARLY * period) & (size <= period)
        lost[wraps] = -np.sign(steps[wraps]) * period
    return lost


def in_order(events: Events) -> Events:
    """A whole recording in order of time, on a clock that does not wrap."""
    steps = np.diff(events.t)
    if steps.min(initial=0) >= 0:
        return events
    if steps.min() < -NEARLY * CLOCKS[0]:
        lost = wraps_in(steps)
        # In a long recording that is merely shuffled, some steps are that long by chance.
        if (steps + lost).min() > (NEARLY - 1) * np.abs(lost).max():
            events = events._replace(t=events.t + np.append(0, lost.cumsum()))
    return events.take(events.t.argsort(kind="stable"))
