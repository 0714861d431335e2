"""The product-manifold forest (section III-C): neighbours, clusters and novelty."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.cluster import spectral_clustering
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from snn_ww.directfit import inputs, search
from snn_ww.directfit.composition import ProductManifoldTree
from snn_ww.directfit.escape import Escape
from snn_ww.directfit.inputs import Scale, vectors
from snn_ww.directfit.neighbours import Neighbours, without_self
from snn_ww.directfit.search import Found
from snn_ww.support.parallel import in_order, slices, thread_count

TREE_AXES = 64
SKETCH_AXES = 127
"""With the length of what they leave out, a sketch is 128 bytes: two cache lines."""

PROBES = 500
"""Stored items on which `fit` tries out its search."""


@dataclass(kw_only=True, eq=False, repr=False)
class ProductManifoldForest(Neighbours, Escape, BaseEstimator):
    """Approximate Euclidean neighbours, from the intersections of factors' neighbourhoods.

    Each tree deals the data's principal axes among its factors in its own way, and proposes the
    items in the root cells nearest to a query. Short sketches then choose the few to be measured.

    Parameters
    ----------
    n_neighbors : the default of `kneighbors`, and the number for which the search is tuned.
    n_trees, n_factors : the trees, and the factors of each.
    recall : `fit` finds the least effort that returns this share of the true neighbours of some
        stored items. If it is 1, or if the trees would save no work, the search is exact.
    n_candidates, shortlist : items that a tree proposes, and items measured in full. They override
        what `fit` found, and may be set afterwards.
    false_alarms : the share of new inputs, of the stored kind, that count as novel.
    n_jobs : threads; by default all cores.

    Attributes
    ----------
    n_candidates_, shortlist_ : the effort that `fit` found.
    threshold_ : the novelty above which an input is novel.

    Examples
    --------
    >>> forest = ProductManifoldForest(random_state=0).fit([[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> forest.kneighbors([[0.9, 0.2]], 2, return_distance=False).tolist()
    [[2, 3]]
    >>> forest.escape([[0.5, 0.5], [9, 9]]).tolist(), forest.is_novel([[9, 9]]).tolist()
    ([False, True], [False])
    """

    n_neighbors: int = 10
    n_trees: int = 2
    n_factors: int = 2
    recall: float = 0.97
    n_candidates: int | None = None
    shortlist: int | None = None
    false_alarms: float = 0.05
    random_state: Any = None
    n_jobs: int | None = None

    @property
    def n_samples_fit_(self) -> int:
        return len(self.data_)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the items, and tune the search and the novelty threshold. `y` is ignored."""
        self._check()
        x = vectors(self, X, fitting=True)
        self.scale_ = Scale.of(x)
        self.data_ = self.scale_.apply(x)
        return self._build()

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Store more items, numbered after the others. Twice as many make the forest refit."""
        if not hasattr(self, "trees_"):
            return self.fit(X)
        x = self._scaled(X)
        self.data_ = np.vstack([self.data_, x])
        if len(self.data_) >= 2 * self.n_built_:
            return self._build()
        coordinates = self._coordinates(x)
        self.sketches_: np.ndarray = np.vstack([self.sketches_, self._sketch(coordinates)])
        for tree, deal in zip(self.trees_, self.deals_, strict=True):
            tree.partial_fit(coordinates[:, deal])
        self.members_ = list(map(_members, self.trees_))
        return self

    def cluster(self, n_clusters: int) -> np.ndarray:
        """A cluster for each stored item: the normalised cut of the graph of neighbours."""
        check_is_fitted(self)
        inputs.check_counts(n_clusters=n_clusters)
        if n_clusters > (size := len(self.data_)):
            raise ValueError(f"expected at most {size:,} clusters, one an item, got {n_clusters:,}")
        if n_clusters in (1, size):
            return np.arange(size) % n_clusters
        graph = self.kneighbors_graph(None, min(self.n_neighbors, max(size // n_clusters - 1, 1)))
        # A faint chain through all items: the embedding expects the graph in one piece.
        graph += 1e-6 * sparse.eye(size, k=1)
        return spectral_clustering(
            graph + graph.T,
            n_clusters=n_clusters,
            eigen_solver="lobpcg",
            eigen_tol=1e-4,
            assign_labels="cluster_qr",
            random_state=self.random_state,
        )

    def novelty(self, X: Any) -> np.ndarray:
        """The distance to the nearest stored item: higher is more novel.

        What looks novel is searched for again, exactly, so no missed neighbour raises an alarm.
        """
        x = self._scaled(X)
        distances = self._distances(self._search(x, 1, *self._effort(1))[0][:, 0])
        if (doubted := distances > self.threshold_).any():
            distances[doubted] = self._distances(self._exact(x[doubted], 1)[0][:, 0])
        return distances

    def _check(self) -> None:
        inputs.check_counts(n_neighbors=self.n_neighbors, n_trees=self.n_trees)
        inputs.check_counts(2, n_factors=self.n_factors)
        inputs.check_optional_counts(n_candidates=self.n_candidates, shortlist=self.shortlist)
        inputs.check_shares(recall=self.recall, false_alarms=self.false_alarms)
        inputs.check_jobs(self.n_jobs)

    def _nearest(self, X: Any, count: int) -> Found:
        x = self.data_ if X is None else self._scaled(X)
        squares, items = self._search(x, count, *self._effort(count))
        return self._distances(squares), items

    def _scaled(self, X: Any) -> np.ndarray:
        x = vectors(self, X)
        return self.scale_.apply(x)

    def _distances(self, squares: np.ndarray) -> np.ndarray:
        return self.scale_.unit * np.sqrt(squares, dtype=float)

    def _build(self) -> Self:
        random, data = check_random_state(self.random_state), self.data_
        self.axes_, self.n_built_ = inputs.principal_axes(data, SKETCH_AXES), len(data)
        coordinates = self._coordinates(data)
        sample = inputs.thinned(coordinates, 2000)
        self.middle_ = np.median(sample, axis=0)
        self.step_ = float(np.quantile(np.abs(sample - self.middle_).max(axis=1), 0.99)) / 127 or 1
        self.sketches_ = self._sketch(coordinates)
        axes = min(TREE_AXES, coordinates.shape[1])
        self.deals_: list[np.ndarray] = [
            _deal(axes, self.n_factors, random) for _ in range(self.n_trees)
        ]
        settings = {"n_factors": self.n_factors, "random_state": random}
        self.trees_: list[ProductManifoldTree] = [
            ProductManifoldTree(**settings).fit(coordinates[:, deal]) for deal in self.deals_
        ]
        self.members_ = list(map(_members, self.trees_))
        self._tune(random.permutation(len(data))[:PROBES])
        return self

    def _coordinates(self, x: np.ndarray) -> np.ndarray:
        """Along the principal axes, and then the length of the rest: no distance grows."""
        head = x @ self.axes_
        rest = np.einsum("ij,ij->i", x, x) - np.einsum("ij,ij->i", head, head)
        return np.column_stack([head, np.sqrt(rest.clip(0)) * (head.shape[1] < x.shape[1])])

    def _sketch(self, coordinates: np.ndarray) -> np.ndarray:
        return np.rint((coordinates - self.middle_) / self.step_).clip(-127, 127).astype(np.int8)

    def _tune(self, rows: np.ndarray) -> None:
        """Search for the neighbours of some stored items, with ever more effort."""
        size, probes = len(self.data_), self.data_[rows]
        self.n_candidates_, self.shortlist_, self.threshold_ = None, None, 0.0
        if size == 1:
            return
        count = min(self.n_neighbors + 1, size)
        truth = without_self(rows, self._exact(probes, count))[0]
        self.threshold_ = float(np.quantile(self._distances(truth[:, 0]), 1 - self.false_alarms))

        def misses(candidates: int, shortlist: int) -> float:
            squares = without_self(rows, self._search(probes, count, candidates, shortlist))[0]
            return float(np.mean(squares > truth[:, -1:] * (1 + 1e-5)))

        # Beyond these shares of the items, one matrix product with all of them costs less.
        most, longest, allowed = size // 8, max(size // 100, 8 * count), 1 - self.recall
        for candidates in _ladder(2 * count, most if allowed else 0):
            if misses(candidates, longest) <= allowed / 2:
                lengths = (n for n in _ladder(count, longest) if misses(candidates, n) <= allowed)
                self.n_candidates_, self.shortlist_ = candidates, next(lengths, longest)
                return

    def _effort(self, count: int) -> tuple[int, int]:
        self._check()
        more, size = max(1, count / (self.n_neighbors + 1)), len(self.data_)
        candidates = self.n_candidates or round(more * (self.n_candidates_ or size))
        shortlist = self.shortlist or round(more * (self.shortlist_ or size))
        return max(candidates, count), max(shortlist, count)

    def _search(self, x: np.ndarray, count: int, candidates: int, shortlist: int) -> Found:
        if candidates >= len(self.data_):
            return self._exact(x, count)

        # Like queries go together, and so find their items still in the processor's cache.
        order = np.lexsort((x @ self.axes_[:, :10] > 0).T[::-1])

        def work(batch: slice) -> Found:
            coordinates = self._coordinates(queries := x[order[batch]])
            marks = np.zeros((len(queries), len(self.data_) // 64 + 1), np.uint64)
            for tree, deal, members in zip(self.trees_, self.deals_, self.members_, strict=True):
                simple = np.hstack(tree.factor_distances(coordinates[:, deal]))
                search.mark_neighbourhoods(simple, tree.links_, *members, candidates, marks)
            found, sketches = search.nothing_yet(len(queries), count), self._sketch(coordinates)
            search.rank_marked(
                marks, self.sketches_, self.data_, sketches, queries, shortlist, *found
            )
            return found

        results = in_order(work, slices(len(x), 128), thread_count(self.n_jobs))
        squares, items = map(np.vstack, zip(*results, strict=True))
        back = np.argsort(order)
        return squares[back], items[back]

    def _exact(self, x: np.ndarray, count: int) -> Found:
        """Distances are measured again: those from inner products are not 0 for equal rows."""
        items = NearestNeighbors(n_neighbors=count).fit(self.data_).kneighbors(x, count, False)
        squares = np.column_stack([np.square(self.data_[row] - x).sum(axis=1) for row in items.T])
        order = np.argsort(squares, axis=1, kind="stable")
        return np.take_along_axis(squares, order, 1), np.take_along_axis(items, order, 1)


def _deal(axes: int, factors: int, random: Any) -> np.ndarray:
    """Axes in an order that gives each factor one of the widest, one of the next, and so on."""
    rounds = np.lexsort((random.random(axes), np.arange(axes) // factors))
    return np.concatenate([rounds[factor::factors] for factor in range(min(factors, axes))])


def _members(tree: ProductManifoldTree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The root's rows, starts and members, as `mark_neighbourhoods` takes them."""
    sizes = np.bincount(tree.labels_)
    rows = np.append(np.unique(tree.links_[-len(sizes) :, 0], return_index=True)[1], len(sizes))
    starts, members = np.append(0, sizes.cumsum()), np.argsort(tree.labels_, kind="stable")
    return rows.astype(np.uint32), starts.astype(np.uint32), members.astype(np.uint32)


def _ladder(first: int, last: int) -> Iterator[int]:
    while first <= last:
        yield first
        first += first // 4 + 1
