"""What the direct-fit estimators do with their inputs and parameters before they learn."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from snn_ww.support.checks import require

_FARTHEST = 1e15
"""In units of the training data's spread: beyond this, squared distances overflow float32."""

_SAMPLE = 2000


def vectors(estimator: BaseEstimator, X: Any, fitting: bool = False) -> np.ndarray:
    """`X`, of vectors or of images, as a checked matrix with one row for each."""
    if not fitting:
        check_is_fitted(estimator)
    x = check_array(X, dtype=(np.float64, np.float32), allow_nd=True, estimator=estimator)
    rows = x if x.ndim == 2 else check_array(x.reshape(len(x), -1), ensure_all_finite=False)
    validate_data(estimator, X if x.ndim == 2 else rows, reset=fitting, skip_check_array=True)
    return rows


def coding_problem(atoms: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """A dictionary and the rows to be coded with it, checked."""
    atoms, x = check_array(atoms, dtype=float, input_name="atoms"), check_array(X, dtype=float)
    if x.shape[1] != atoms.shape[1]:
        raise ValueError(
            f"expected rows of {atoms.shape[1]} values, as the atoms, got {x.shape[1]}"
        )
    return atoms, x


def check_counts(least: int = 1, **counts: Any) -> None:
    for name, value in counts.items():
        require(name, value, least, whole=True)


def check_optional_counts(**counts: Any) -> None:
    check_counts(**{name: value for name, value in counts.items() if value is not None})


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")


def check_shares(**shares: Any) -> None:
    for name, value in shares.items():
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise ValueError(f"{name} must be a number from 0 to 1, got {value!r}")


def check_neighbours(n_neighbors: Any, stored: int) -> None:
    check_counts(n_neighbors=n_neighbors)
    if n_neighbors > stored:
        raise ValueError(
            f"expected n_neighbors of at most the {stored:,} items to choose from, "
            f"got {n_neighbors:,}"
        )


def thinned(x: np.ndarray, most: int) -> np.ndarray:
    """At most `most` rows, evenly spaced."""
    return x[:: -(-len(x) // most)]


def unit_rows(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row at length 1, in float64, and the lengths as a column. Zero rows stay zero."""
    peaks = np.abs(x).max(axis=1, keepdims=True).astype(float)
    tame = x / np.where(peaks > 0, peaks, 1)
    lengths = np.linalg.norm(tame, axis=1, keepdims=True)
    return tame / np.maximum(lengths, 1), peaks * lengths


@dataclass(frozen=True)
class Scale:
    """One shift and one zoom that bring data of any range near 1, and keep its geometry."""

    centre: np.ndarray
    unit: float

    @classmethod
    def of(cls, x: np.ndarray) -> Self:
        """Medians, so that a few wild rows cost the others no precision."""
        sample = thinned(x, _SAMPLE)
        centre = np.median(sample, axis=0)
        reach = np.abs(sample - centre).max(axis=1)
        unit = np.median(reach[reach > 0]) if reach.any() else np.abs(x - centre).max()
        return cls(centre, float(unit) or 1.0)

    def apply(self, x: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
        scaled = x - self.centre
        if (far := float(max(scaled.max(), -scaled.min()))) > _FARTHEST * self.unit:
            raise ValueError(
                f"expected values within {_FARTHEST:g} times the spread of the training data "
                f"({self.unit:g}), got one {far:g} from its centre"
            )
        scaled /= self.unit
        return scaled.astype(dtype, order="C", copy=False)

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        return scaled.astype(float) * self.unit + self.centre


def principal_axes(x: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` orthonormal columns along which the rows vary most, the widest first."""
    sample = thinned(x, 5 * _SAMPLE)
    return randomized_svd(sample - sample.mean(axis=0), count, n_iter=2, random_state=0)[2].T
