"""Multi-layer convolutional sparse coding by layered thresholding (equation 1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from snn_ww.directfit.atoms import learn_atoms
from snn_ww.directfit.inputs import check_counts, check_shares, thinned, vectors
from snn_ww.support.checks import require_choice
from snn_ww.support.parallel import slices

_TRAINING_VALUES = 500_000
_BATCH_VALUES = 50_000


@dataclass(kw_only=True, eq=False, repr=False)
class LayeredThresholding(TransformerMixin, BaseEstimator):
    """Codes G_k = P(D_k' G_(k-1)) of a signal G_0, for convolutional dictionaries D_k.

    A stack of images is filtered in two dimensions, and a matrix of vectors in one.

    Parameters
    ----------
    n_atoms, widths, strides : for each layer, its filters, their side and their step.
    dictionaries : filters to use in place of learned ones, each (atoms, height, width, channels).
    thresholds : one for each layer, in the units of the inputs. By default each is set so that the
        coefficients above it hold the share `energy` of the responses to the training data.
    shrink : "hard" keeps a coefficient above the threshold; "soft" subtracts the threshold from it.

    Attributes
    ----------
    dictionaries_, thresholds_ : as above.
    shapes_ : the height, width and channels of the signal and of each code.

    Examples
    --------
    >>> edge = np.array([1, -1]).reshape(1, 1, 2, 1) / np.sqrt(2)
    >>> coder = LayeredThresholding(dictionaries=[edge], strides=[1], thresholds=[0.5])
    >>> np.flatnonzero(coder.fit_transform([[1, 1, 1, 0, 0]])).tolist()
    [2]
    """

    n_atoms: Sequence[int] = (16, 32, 64)
    widths: Sequence[int] = (5, 3, 3)
    strides: Sequence[int] = (2, 2, 2)
    dictionaries: Sequence[Any] | None = None
    thresholds: Sequence[float] | None = None
    energy: float = 0.8
    shrink: str = "hard"
    random_state: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what was not given, a layer at a time. `y` is ignored."""
        self._check()
        x, random = vectors(self, X, fitting=True), check_random_state(self.random_state)
        sides = np.asarray(X).shape[1:]
        if len(sides) > 3:
            raise ValueError(f"expected vectors or images, got items of shape {sides}")
        self.shapes_ = [(1, *sides, 1) if len(sides) == 1 else (*sides, 1)[:3]]
        self.dictionaries_: list[np.ndarray] = []
        self.thresholds_: list[float] = []
        code = thinned(x, _TRAINING_VALUES // x.shape[1] + 1).reshape(-1, *self.shapes_[0])
        for layer, stride in enumerate(self.strides):
            self.dictionaries_.append(filters := self._filters(layer, code, random))
            responses = _analyse(code, filters, stride)
            if self.thresholds is None:
                self.thresholds_.append(_holding(responses, self.energy))
            else:
                self.thresholds_.append(float(self.thresholds[layer]))
            code = self._shrunk(responses, self.thresholds_[-1])
            self.shapes_.append(code.shape[1:])
        return self

    def layers(self, X: Any) -> list[np.ndarray]:
        """Every layer's code, each as (inputs, height, width, atoms)."""
        x = vectors(self, X)
        batches = map(self._codes, self._batches(x))
        return [np.concatenate(layer) for layer in zip(*batches, strict=True)]

    def transform(self, X: Any) -> np.ndarray:
        """The last layer's code, flat."""
        x = vectors(self, X)
        return np.concatenate([self._codes(b)[-1] for b in self._batches(x)]).reshape(len(x), -1)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The flat signals D_1 ... D_K G_K that the model makes from the last layer's codes."""
        check_is_fitted(self)
        code = check_array(X)
        if code.shape[1] != (width := prod(self.shapes_[-1])):
            raise ValueError(f"expected codes of {width:,} values, got {code.shape[1]:,}")
        code = code.reshape(-1, *self.shapes_[-1])
        for layer in reversed(range(len(self.dictionaries_))):
            code = _synthesise(code, self.dictionaries_[layer], self.strides[layer])
            code = code[:, : self.shapes_[layer][0], : self.shapes_[layer][1]]
        return code.reshape(len(code), -1)

    def _check(self) -> None:
        check_shares(energy=self.energy)
        require_choice("shrink", self.shrink, ("hard", "soft"))
        counted = ["strides", *(["n_atoms", "widths"] if self.dictionaries is None else [])]
        for name in (*counted, "dictionaries", "thresholds"):
            values = getattr(self, name)
            if values is None and name not in counted:
                continue
            if not hasattr(values, "__len__") or not 0 < len(values) == len(self.strides):
                raise ValueError(f"{name} must have one entry for each stride, and so each layer")
            for value in values if name in counted else ():
                check_counts(**{name: value})
        if self.thresholds is not None and not np.all(np.array(self.thresholds) >= 0):
            raise ValueError(f"thresholds must be at least 0, got {self.thresholds!r}")

    def _filters(self, layer: int, code: np.ndarray, random: Any) -> np.ndarray:
        if self.dictionaries is not None:
            filters = check_array(self.dictionaries[layer], dtype=float, allow_nd=True)
            if filters.ndim != 4 or filters.shape[3] != code.shape[3]:
                raise ValueError(
                    f"expected dictionaries[{layer}] of shape (atoms, height, width, "
                    f"{code.shape[3]}), got {filters.shape}"
                )
            return filters
        window = np.minimum(self.widths[layer], code.shape[1:3])
        patches = _patches(code, window, self.strides[layer])
        flat = patches.reshape(-1, prod(patches.shape[3:]))
        return learn_atoms(flat, self.n_atoms[layer], random).reshape(-1, *patches.shape[3:])

    def _batches(self, x: np.ndarray) -> list[np.ndarray]:
        return [x[batch] for batch in slices(len(x), _BATCH_VALUES // x.shape[1] + 1)]

    def _codes(self, x: np.ndarray) -> list[np.ndarray]:
        codes = [x.reshape(-1, *self.shapes_[0])]
        for layer, filters in enumerate(self.dictionaries_):
            responses = _analyse(codes[-1], filters, self.strides[layer])
            codes.append(self._shrunk(responses, self.thresholds_[layer]))
        return codes[1:]

    def _shrunk(self, responses: np.ndarray, threshold: float) -> np.ndarray:
        if self.shrink == "soft":
            return responses - responses.clip(-threshold, threshold)
        return responses * (np.abs(responses) > threshold)


def _patches(code: np.ndarray, window: Any, stride: int) -> np.ndarray:
    """(inputs, rows, columns, height, width, channels). Zeros complete the last window."""
    spare = np.array(code.shape[1:3]) - window
    below, right = np.where(spare < 0, -spare, -spare % stride)
    padded = np.pad(code, [(0, 0), (0, below), (0, right), (0, 0)])
    windows = sliding_window_view(padded, (1, *window, code.shape[3]))
    return windows[:, ::stride, ::stride, 0, 0]


def _analyse(code: np.ndarray, filters: np.ndarray, stride: int) -> np.ndarray:
    return np.tensordot(_patches(code, filters.shape[1:3], stride), filters, ((3, 4, 5), (1, 2, 3)))


def _synthesise(code: np.ndarray, filters: np.ndarray, stride: int) -> np.ndarray:
    """The transpose of `_analyse`, padding included."""
    (rows, columns), window = stride * (np.array(code.shape[1:3]) - 1), filters.shape[1:3]
    signal = np.zeros((len(code), rows + window[0], columns + window[1], filters.shape[3]))
    for top, left in np.ndindex(window):
        places = np.s_[:, top : top + rows + 1 : stride, left : left + columns + 1 : stride]
        signal[places] += code @ filters[:, top, left]
    return signal


def _holding(responses: np.ndarray, energy: float) -> float:
    """The threshold above which the responses hold the share `energy` of their squares."""
    sizes = np.sort(np.abs(responses[responses != 0]))
    if not len(sizes):
        return 0.0
    held = np.cumsum(np.square(sizes / sizes[-1]))
    # Just under the smallest one kept, so that rounding decides nothing about its equals.
    return float(sizes[np.searchsorted(held, (1 - energy) * held[-1])] * (1 - 1e-9))
