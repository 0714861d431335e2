"""Search spaces: settings whose values are grids or random draws."""

from collections.abc import Callable, Iterator
from itertools import product
from math import isfinite, prod
from typing import Any

from snn_ww.support.seeds import generator
from snn_ww.support.values import Value

Settings = dict[str, Any]

MOST_TRIALS = 100_000

_RANGES: dict[str, Callable[[Any, Any, float], Any]] = {
    "uniform": lambda low, high, u: _short(low + (high - low) * u, low, high),
    "log": lambda low, high, u: _short(low * (high / low) ** u, low, high),
    "integer": lambda low, high, u: low + int((high + 1 - low) * u),
    "log_integer": lambda low, high, u: min(int(low * ((high + 1) / low) ** u), high),
    "square": lambda low, high, u: [low + int((high + 1 - low) * u)] * 2,
}
"""From a range's ends and a number in [0, 1) to a value."""

KINDS = ("grid", "choice", *_RANGES)

TABLES = ("neurons", "rules", "delays", "interventions")
"""The settings whose values are tables themselves. Any entry of those may be searched over."""


def expand(space: Settings, draws: int, seed: int) -> Iterator[Settings]:
    """For each random draw, every combination of the grids.

    A value depends on the seed, the draw's number and the setting's name alone. So searches that
    share a range get the same values from it, and adding a setting changes no other.

    >>> list(expand({"window": {"grid": [3, 5]}, "map_shape": {"square": [8, 8]}}, 1, seed=0))
    [{'window': 3, 'map_shape': [8, 8]}, {'window': 5, 'map_shape': [8, 8]}]
    """
    axes = {name: _axis(name, value) for name, value in space.items()}
    _limit(draws * prod(map(len, axes.values())))
    for draw, values in product(range(draws), product(*axes.values())):
        yield {
            name: _draw(name, value, seed, draw) for name, value in zip(axes, values, strict=True)
        }


def is_random(value: Any) -> bool:
    """Whether a value that `expand` accepts may differ from one draw to the next."""
    if isinstance(value, dict):
        return bool(value.keys() & KINDS[1:]) or is_random(list(value.values()))
    return isinstance(value, list | tuple) and any(map(is_random, value))


def _axis(name: str, value: Any) -> list[Any]:
    if _is_table(name, value):
        axes = [_axis(f"{name}.{key}", item) for key, item in value.items()]
        _limit(prod(map(len, axes)))
        return [dict(zip(value, items, strict=True)) for items in product(*axes)]
    if name == "interventions" and isinstance(value, list):
        return [
            list(each.values()) for each in _axis(name, {str(i): v for i, v in enumerate(value)})
        ]
    is_grid = isinstance(value, dict) and _parts(name, value)[0] == "grid"
    return value["grid"] if is_grid else [value]


def _is_table(name: str, value: Any) -> bool:
    return name.startswith(TABLES) and isinstance(value, dict) and not value.keys() & KINDS


def _limit(count: int) -> None:
    if count > MOST_TRIALS:
        raise ValueError(f"expected at most {MOST_TRIALS:,} trials in a search, got {count:,}")


def _draw(name: str, value: Any, seed: int, draw: int) -> Any:
    if isinstance(value, list | tuple):
        return [_draw(f"{name}[{place}]", item, seed, draw) for place, item in enumerate(value)]
    if _is_table(name, value):
        return {key: _draw(f"{name}.{key}", item, seed, draw) for key, item in value.items()}
    if not isinstance(value, dict):
        if not isinstance(value, str | int | float | Value | None):
            raise ValueError(f"{name}: expected a number, text or a list, got {value}")
        return value
    (kind, items), u = _parts(name, value), generator(seed, name, draw).random()
    if kind == "grid":
        raise ValueError(f"{name}: expected a grid of whole values, got one inside a value")
    if kind == "choice":
        return _draw(f"{name} choice", items[int(u * len(items))], seed, draw)
    _check_range(name, kind, items)
    return _RANGES[kind](items[0], items[1], u)


def _parts(name: str, table: dict[str, Any]) -> tuple[str, list[Any]]:
    if len(table) != 1 or (kind := next(iter(table))) not in KINDS:
        raise ValueError(f"{name}: expected a table with one of {', '.join(KINDS)}, got {table}")
    if not isinstance(table[kind], list) or not table[kind]:
        raise ValueError(f"{name}: expected a list of values for {kind}, got {table[kind]!r}")
    return kind, table[kind]


def _check_range(name: str, kind: str, ends: list[Any]) -> None:
    types, positive = (int, float) if kind in ("uniform", "log") else (int,), "log" in kind
    numbers = len(ends) == 2 and all(type(end) in types and isfinite(end) for end in ends)
    if not numbers or ends[0] > ends[1] or (positive and ends[0] <= 0):
        words = f"{'positive ' * positive}{'numbers' if float in types else 'integers'}"
        raise ValueError(f"{name}: expected two {words} for {kind}, lowest first, got {ends}")


def _short(value: float, low: float, high: float) -> float:
    """With three digits, or as many more as a narrow range needs, so that tables stay readable."""
    digits = 3
    while digits < 15 and 10 ** (2 - digits) * abs(value) > high - low:
        digits += 1
    return float(min(max(float(f"{value:.{digits}g}"), low), high))
