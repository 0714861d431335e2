"""Anti-sparse coding, and neighbour search on its signs (section IV-B)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from snn_ww.directfit import inputs
from snn_ww.directfit.inputs import Scale, unit_rows, vectors
from snn_ww.directfit.minimax import spread
from snn_ww.directfit.neighbours import Neighbours
from snn_ww.directfit.search import Found, scan
from snn_ww.support.checks import require_choice
from snn_ww.support.parallel import slices


def tight_frame(count: int, width: int, random: Any) -> np.ndarray:
    """`count` random atoms, as rows, whose columns are orthonormal if there are enough."""
    left, _, right = np.linalg.svd(random.standard_normal((count, width)), full_matrices=False)
    return left @ right


@dataclass(kw_only=True, eq=False, repr=False)
class FrameCoder(TransformerMixin, BaseEstimator):
    """Projections of centred inputs on random atoms. Their signs are sign random projections.

    Parameters
    ----------
    n_bits : atoms, and so the length of a code.
    n_components : inputs with more features keep only this many principal axes; None keeps all.
    frame : "tight" makes the projections keep lengths and angles; "gaussian" draws each freely.
    depth : times that the space is halved, after a random rotation. Each part has its own atoms,
        and the dictionary is their direct sum.

    Attributes
    ----------
    axes_ : orthonormal columns that span the coded space.
    blocks_ : the atoms of each part, as rows, along its run of `axes_`.
    """

    n_bits: int = 256
    n_components: int | None = 64
    frame: str = "tight"
    depth: int = 0
    random_state: Any = None

    @property
    def components_(self) -> np.ndarray:
        """The atoms, as rows, in the space of the inputs."""
        return block_diag(*self.blocks_) @ self.axes_.T

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the mean and the axes, and draw the atoms. `y` is ignored."""
        inputs.check_counts(n_bits=self.n_bits)
        inputs.check_counts(0, depth=self.depth)
        inputs.check_optional_counts(n_components=self.n_components)
        require_choice("frame", self.frame, ("tight", "gaussian"))
        x, random = vectors(self, X, fitting=True), check_random_state(self.random_state)
        self.mean_ = x.mean(axis=0, dtype=float)
        if self.n_components and self.n_components < x.shape[1]:
            axes = inputs.principal_axes(Scale.of(x).apply(x, float), self.n_components)
        else:
            axes = np.eye(x.shape[1])
        width = axes.shape[1]
        self.axes_ = axes @ tight_frame(width, width, random)
        parts = min(2**self.depth, width, self.n_bits)
        sizes = (map(len, np.array_split(range(total), parts)) for total in (self.n_bits, width))
        draw = tight_frame if self.frame == "tight" else _gaussian_frame
        self.blocks_ = [draw(count, side, random) for count, side in zip(*sizes, strict=True)]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The codes, as (inputs, n_bits)."""
        parts = np.array_split(self.coordinates(X), len(self.blocks_), axis=1)
        return np.hstack(list(map(self._encode, self.blocks_, parts)))

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The flat inputs that codes stand for."""
        check_is_fitted(self)
        return check_array(X) @ self.components_ + self.mean_

    def coordinates(self, X: Any) -> np.ndarray:
        """The centred inputs along `axes_`: what the codes describe."""
        return (vectors(self, X) - self.mean_) @ self.axes_

    def _encode(self, atoms: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x @ atoms.T


@dataclass(kw_only=True, eq=False, repr=False)
class AntiSparseCoder(FrameCoder):
    """Codes whose largest coefficient is least, so that most lie at one of two values.

    With `depth` it is the recursive version: each part of the space is solved by itself.

    Parameters
    ----------
    penalty, tol : as for `spread`. A penalty of 0 is equation 2; more is equation 3.

    The others are those of `FrameCoder`.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(5, 3))
    >>> coder = AntiSparseCoder(n_bits=8, penalty=0, tol=1e-9, random_state=0)
    >>> codes = np.abs(coder.fit_transform(x))
    >>> (codes == codes.max(axis=1, keepdims=True)).sum(axis=1).tolist()  # 8 - 3 + 1
    [6, 6, 6, 6, 6]
    """

    penalty: float = 0.3
    tol: float = 1e-3

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the mean and the axes, and draw the atoms. `y` is ignored."""
        inputs.check_shares(penalty=self.penalty, tol=self.tol)
        return super().fit(X)

    def _encode(self, atoms: np.ndarray, x: np.ndarray) -> np.ndarray:
        return spread(atoms, x, self.penalty, self.tol)


@dataclass(kw_only=True, eq=False, repr=False)
class BinaryNeighbors(Neighbours, BaseEstimator):
    """Neighbours by angle about the mean, among items stored as the signs of their codes.

    Parameters
    ----------
    coder : a `FrameCoder` or, by default, an `AntiSparseCoder`.
    metric : "hamming" counts the bits in which a query's code differs (equation 4). "cosine" is
        1 minus the cosine between the query itself and the vector that an item's bits stand for.
    random_state : if not None, it replaces the coder's.

    Attributes
    ----------
    bits_ : the stored items, eight bits to a byte.

    Examples
    --------
    >>> index = BinaryNeighbors(random_state=0).fit([[1, 0], [0, 1], [-1, 0], [0, -1]])
    >>> index.kneighbors([[0.1, 5]], 1, return_distance=False).tolist()
    [[1]]
    """

    coder: FrameCoder | None = None
    n_neighbors: int = 10
    metric: str = "cosine"
    random_state: Any = None

    @property
    def n_samples_fit_(self) -> int:
        return len(self.bits_)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the coder, and store the items' bits. `y` is ignored."""
        inputs.check_counts(n_neighbors=self.n_neighbors)
        require_choice("metric", self.metric, ("hamming", "cosine"))
        if not isinstance(self.coder, FrameCoder | None):
            raise ValueError(
                f"coder must be a FrameCoder or an AntiSparseCoder, got {self.coder!r}"
            )
        x = vectors(self, X, fitting=True)
        self.coder_ = AntiSparseCoder() if self.coder is None else clone(self.coder)
        if self.random_state is not None:
            self.coder_.set_params(random_state=self.random_state)
        self.coder_.fit(x)
        signs = (self.coder_.transform(x[batch]) > 0 for batch in slices(len(x), 4096))
        self.bits_ = np.vstack([np.packbits(batch, axis=1) for batch in signs])
        return self

    def _nearest(self, X: Any, count: int) -> Found:
        require_choice("metric", self.metric, ("hamming", "cosine"))
        hamming = self.metric == "hamming"
        rows = self._signs if hamming else self._directions
        if X is None:
            queries = rows(slice(None))
        elif hamming:
            queries = np.where(self.coder_.transform(vectors(self, X)) > 0, 1, -1)
        else:
            queries = unit_rows(self.coder_.coordinates(vectors(self, X)))[0]
        products, items = scan(queries, rows, len(self.bits_), count)
        distances = (self.coder_.n_bits - products) / 2 if hamming else (1 - products).clip(0)
        return distances.astype(float), items

    def _signs(self, items: slice) -> np.ndarray:
        bits = np.unpackbits(self.bits_[items], axis=1, count=self.coder_.n_bits)
        return 2 * bits.astype(np.float32) - 1

    def _directions(self, items: slice) -> np.ndarray:
        decoded = self._signs(items) @ block_diag(*self.coder_.blocks_).astype(np.float32)
        return unit_rows(decoded)[0].astype(np.float32)


def _gaussian_frame(count: int, width: int, random: Any) -> np.ndarray:
    return random.standard_normal((count, width)) / np.sqrt(count)
