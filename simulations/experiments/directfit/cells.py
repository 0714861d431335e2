"""Section III-B: simple cells, the convex decomposition, and complex cells."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

from simulations.experiments.directfit.digits import Digits
from simulations.harness.series import Points
from snn_ww.directfit import ConvexDifference, PartitionTree, ProductManifoldTree
from snn_ww.directfit.antisparse import tight_frame
from snn_ww.support.seeds import generator

SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "XOR": lambda x: x.prod(axis=1) < 0,
    "ring": lambda x: np.abs(np.hypot(*x.T) - 0.65) < 0.25,
}


def _unexplained(kind: str, x: np.ndarray, seed: int) -> float:
    tree = PartitionTree(kind=kind, depth=6, random_state=seed).fit(x[::2])
    new = x[1::2]
    return np.square(new - tree.centres_[tree.apply(new)]).mean() / new.var(axis=0).mean()


def adaptation(widths: Sequence[int], count: int, seed: int) -> Points:
    """The variance left within 64 cells, for a plane in ever more dimensions and for a cloud."""
    random = generator(seed, "adaptation")
    for width in widths:
        plane = random.normal(size=(count, 2)) @ tight_frame(width, 2, random).T
        for name, x in (("plane", plane), ("cloud", random.normal(size=(count, width)))):
            for kind in ("rp", "kd"):
                yield "adaptation", f"{name}, {kind}", width, _unexplained(kind, x, seed)


def contrast(widths: Sequence[int], count: int, seed: int) -> Points:
    """How much farther the farthest of some uniform points is than the nearest, under l_p."""
    for width in widths:
        x = generator(seed, "contrast").random((count + 20, width))
        for p in (0.5, 1, 2):
            distances = cdist(x[:20], x[20:], "minkowski", p=p)
            yield "contrast", f"p = {p}", width, np.median(distances.max(1) / distances.min(1) - 1)


def decompositions(count: int, train: Digits, test: Digits, seed: int) -> Points:
    """Accuracy on new points of two shapes and on codes of 3 and 5, beside one hyperplane."""
    x, new = generator(seed, "shapes").uniform(-1, 1, (2, count, 2))
    tasks = {name: (x, shape(x), new, shape(new)) for name, shape in SHAPES.items()}
    train, test = (part.where(np.isin(part.labels, (3, 5))) for part in (train, test))
    tasks["3 or 5, codes"] = train.codes, train.labels, test.codes, test.labels
    for name, (known, y, unknown, truth) in tasks.items():
        hulls = ConvexDifference().fit(known, y)
        for series, model in (("hulls", hulls), ("hyperplane", LogisticRegression().fit(known, y))):
            yield "shapes", series, name, model.score(unknown, truth)
        yield "shape terms", "hulls", name, len(hulls.hulls_)
        if name == "XOR":
            side = np.linspace(-1, 1, round(3 * np.sqrt(count)))
            depth = hulls.depth(np.dstack(np.meshgrid(side, side)).reshape(-1, 2))
            picture = (depth % 2 * (0.3 + 0.7 * depth / depth.max())).reshape(-1, len(side))
            yield "xor", "", "", picture


def combs(teeth: Sequence[int]) -> Points:
    """The terms for intervals on a line, which crosses a convex set's edge at most twice."""
    for count in teeth:
        line = np.arange(6 * count)
        terms = len(ConvexDifference().fit(line[:, None], line // 3 % 2).hulls_)
        yield "comb", "nested hulls", count, terms


def _torus(circles: int, count: int, random: np.random.Generator) -> np.ndarray:
    return np.exp(2j * np.pi * random.random((count, circles))).view(float)


def _dimension(x: np.ndarray, new: np.ndarray) -> float:
    radii = KDTree(x).query(new, 10)[0]
    return 1 / np.log(radii[:, -1:] / radii[:, :-1]).mean()


def products(circles: Sequence[int], seed: int) -> Points:
    """For products of circles: their dimension, by Levina and Bickel's estimate, and the items to
    store before 9 in 10 new ones fall in a known root cell, with 4 simple cells on each circle.
    """
    random = generator(seed, "products")
    for count in circles:
        x, new = _torus(count, 2000 + 5 * 4**count, random), _torus(count, 500, random)
        yield "dimension", "independent circles", count, _dimension(x, new)
        tied = (np.tile(points[:, :2], count) for points in (x, new))
        yield "dimension", "circles that turn together", count, _dimension(*tied)
        tree = ProductManifoldTree(n_factors=count, depth=2, random_state=seed).fit(x)
        cells, firsts = np.unique(tree.apply(x)[:, -1], return_index=True)
        seen_after = dict(zip(cells, firsts + 1, strict=True))
        waits = [seen_after.get(cell, len(x)) for cell in tree.apply(new)[:, -1]]
        yield "coverage", "items", count, np.quantile(waits, 0.9)


def invariance(train: Digits, test: Digits, seed: int) -> Points:
    """The share of active cells that stay active when a digit moves a pixel to the right."""
    tree = ProductManifoldTree(n_factors=4, depth=3, random_state=seed).fit(train.images)
    before, after = tree.apply(test.images), tree.apply(np.roll(test.images, 1, axis=2))
    for name, nodes in (("simple", [0, 1, 2, 3]), ("pairs", [4, 5]), ("root", [6])):
        yield "invariance", "kept", name, (before == after)[:, nodes][before[:, nodes] >= 0].mean()
