"""Refusing an impossible argument, in words that name it and what it should have been."""

from collections.abc import Collection
from math import inf
from numbers import Integral, Real
from typing import Any


def require(name: str, value: Any, least: float, whole: bool = False) -> None:
    """Refuse anything but a finite number of at least `least`. True is not a whole number."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    is_number = is_whole if whole else isinstance(value, Real)
    if not (is_number and least <= value < inf):
        kind = "an integer" if whole else "a number"
        raise ValueError(f"{name} must be {kind} >= {least:g}, got {value!r}")


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r}")


def not_fitted(message: str) -> ValueError:
    """Scikit-learn's error for a model that cannot answer yet, imported only when it is due."""
    from sklearn.exceptions import NotFittedError

    return NotFittedError(message)
