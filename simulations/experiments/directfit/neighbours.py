"""Section III-C: lemma 3, and the forest's neighbours, clusters and escape mechanism."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics.cluster import contingency_matrix

from simulations.experiments.directfit.digits import Digits
from simulations.harness.series import Points
from snn_ww.directfit import ProductManifoldForest, intersect_neighbourhoods
from snn_ww.directfit.inputs import principal_axes
from snn_ww.directfit.search import scan
from snn_ww.support.seeds import generator

K = 10

Search = Callable[[np.ndarray], np.ndarray]
"""From queries to the indices of their K nearest items."""


def recall(found: Iterable[np.ndarray], truth: np.ndarray) -> float:
    """The share of the true neighbours that are among those found."""
    return float(np.mean([np.isin(own, items) for own, items in zip(truth, found, strict=True)]))


def brute_force(items: np.ndarray) -> Search:
    """Exact search by one float32 matrix product: q.x - |x|^2 / 2 is largest for the nearest x."""
    flat = items.reshape(len(items), -1)
    rows = np.column_stack([flat, -np.square(flat).sum(axis=1) / 2]).astype(np.float32)

    def search(queries: np.ndarray) -> np.ndarray:
        ones = np.column_stack([queries.reshape(len(queries), -1), np.ones(len(queries), "f4")])
        return scan(ones, rows.__getitem__, len(rows), K)[1]

    return search


def lemma(items: np.ndarray, queries: np.ndarray, sizes: Sequence[int]) -> Points:
    """Intersections of neighbourhoods in two factors of 8 principal axes, against brute force."""
    axes = principal_axes(items, 16).astype(float)
    factors, asked = ([x @ axes[:, 0::2], x @ axes[:, 1::2]] for x in (items, queries))
    apart = np.array(list(map(cdist, asked, factors)))
    distances = np.hypot(*apart)
    truth, radii = np.argsort(distances)[:, :K], np.sort(distances)[:, K - 1] * (1 + 1e-9)
    balls = intersect_neighbourhoods(factors, asked, radius=radii)
    boxes = map(np.flatnonzero, apart.max(axis=0) <= radii[:, None])
    equal = np.mean([*map(np.array_equal, balls, boxes)])
    yield "balls", "share", "equal to the max-metric ball", equal
    yield "balls", "share", "true neighbours inside", recall(balls, truth)
    yield "balls", "items", "inside", np.mean([*map(len, balls)])
    for size in sizes:
        found = intersect_neighbourhoods(factors, asked, n_neighbors=size)
        yield "lemma", "intersection", size, recall(found, truth)


def effort(items: np.ndarray, queries: np.ndarray, totals: Sequence[int], seed: int) -> Points:
    """Recall against the candidates that the trees propose, all of which are measured."""
    truth = brute_force(items)(queries)
    for trees, factors in ((1, 2), (2, 2), (2, 4)):
        forest = ProductManifoldForest(n_trees=trees, n_factors=factors, random_state=seed)
        name = f"{trees} x {factors} factors"
        share = recall(forest.fit(items).kneighbors(queries)[1], truth)
        yield "default recall", name, "codes", share
        for total in totals:
            forest.set_params(n_candidates=total // trees, shortlist=total)
            yield "effort", name, total, recall(forest.kneighbors(queries)[1], truth)


def without_structure(items: np.ndarray, queries: np.ndarray, total: int, seed: int) -> Points:
    """A control: recall among so many candidates, once each value is dealt out among the items."""
    random = generator(seed, "no structure")
    items, queries = (random.permuted(x, axis=0) for x in (items, queries))
    forest = ProductManifoldForest(n_candidates=total // 2, shortlist=total, random_state=seed)
    found = forest.fit(items).kneighbors(queries)[1]
    yield "effort", "2 x 2, shuffled codes", total, recall(found, brute_force(items)(queries))


def pixel_recall(train: Digits, test: Digits, seed: int) -> Points:
    found = ProductManifoldForest(random_state=seed).fit(train.images).kneighbors(test.images)[1]
    truth = brute_force(train.images)(test.images)
    yield "default recall", "2 x 2 factors", "pixels", recall(found, truth)


def clusters(digits: Digits, seed: int) -> Points:
    """Accuracy of one cluster for each class, under the best naming of the clusters."""
    count = len(np.unique(digits.labels))
    for name, x in (
        ("codes", digits.codes),
        ("shuffled codes", generator(seed, "no structure").permuted(digits.codes, axis=0)),
        ("pixels", digits.images.reshape(len(digits.images), -1)),
    ):
        found = {
            "forest": ProductManifoldForest(random_state=seed).fit(x).cluster(count),
            "k-means": KMeans(count, random_state=seed).fit_predict(x),
        }
        for series, labels in found.items():
            table = contingency_matrix(digits.labels, labels)
            yield "clusters", series, name, table[linear_sum_assignment(-table)].sum() / len(x)


def escapes(train: Digits, test: Digits, shown: Sequence[int], seed: int) -> Points:
    """What counts as novel while a forest meets ever more of a class that it was not given."""
    left_out = np.unique(train.labels)[(3 * seed + 2) % len(np.unique(train.labels))]
    stream, new = train.codes[train.labels == left_out], test.labels == left_out
    forest = ProductManifoldForest(random_state=seed).fit(train.codes[train.labels != left_out])
    for start, stop in zip((0, *shown), shown, strict=False):
        if stop:
            forest.escape(stream[start:stop])
            yield "escape", "items already met", stop, forest.is_novel(stream[:stop]).mean()
        novel = forest.is_novel(test.codes)
        yield "escape", "others of the new class", stop, novel[new].mean()
        yield "escape", "known classes", stop, novel[~new].mean()


def least_effort(
    search_with: Callable[[int], Search], queries: np.ndarray, truth: np.ndarray, target: float
) -> Search:
    """A peer at the lowest setting, in steps of about a tenth, that reaches the target recall."""
    setting = 1
    while recall(search_with(setting)(queries), truth) < target and setting < 4096:
        setting += setting // 10 + 1
    return search_with(setting)


def race(
    builders: Mapping[str, Callable[[], Search]], queries: np.ndarray, turns: int
) -> list[dict[str, Any]]:
    """Build each search, then run them in turns. The first is the truth and the unit of speed."""
    searches, built, found = {}, {}, {}
    seconds: dict[str, list[float]] = {name: [] for name in builders}
    for name, build in builders.items():
        start = perf_counter()
        searches[name] = build()
        built[name] = perf_counter() - start
    for _ in range(turns):
        for name, search in searches.items():
            start = perf_counter()
            found[name] = search(queries)
            seconds[name].append(perf_counter() - start)
    first = next(iter(builders))
    return [
        {
            "method": name,
            "recall": round(recall(found[name], found[first]), 4),
            "queries_per_second": round(len(queries) / min(own)),
            "median_per_second": round(len(queries) / float(np.median(own))),
            "times_brute_force": round(min(seconds[first]) / min(own), 2),
            "build_seconds": round(built[name], 1),
        }
        for name, own in seconds.items()
    ]
