"""Lemma 3 and the product-manifold forest, against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from simulations.experiments.directfit.neighbours import brute_force
from snn_ww.directfit import ProductManifoldForest, intersect_neighbourhoods
from snn_ww.directfit.search import _cutoff

few = settings(max_examples=15)
seeds = st.integers(0, 1000)


def manifold(count, seed=0, dimension=4, width=150):
    """A curved sheet of low dimension in a wide space."""
    frequencies = np.random.default_rng(9).normal(size=(dimension, width))
    return np.sin(np.random.default_rng(seed).random((count, dimension)) @ frequencies * 2)


def share_right(forest, x, queries, count=10):
    """By distance, so that any of several equally near items is right."""
    distances, items = forest.kneighbors(queries, count)
    true = cdist(queries, x)
    found = np.take_along_axis(true, items, 1)
    assert np.allclose(distances, found, rtol=1e-3, atol=1e-5 * np.median(true))
    assert (np.diff(distances) >= 0).all() and (np.diff(np.sort(items)) > 0).all()
    return np.mean(found <= np.sort(true)[:, count - 1, None] * (1 + 1e-4))


@pytest.fixture(scope="module")
def forest():
    return ProductManifoldForest(random_state=0).fit(manifold(2500))


@few
@given(seeds, st.lists(st.integers(1, 3), min_size=1, max_size=3), st.floats(0.2, 2))
def test_lemma_3(seed, widths, radius):
    random = np.random.default_rng(seed)
    factors, queries = ([random.normal(size=(n, w)) for w in widths] for n in (80, 5))
    apart = np.array(list(map(cdist, queries, factors)))
    found = intersect_neighbourhoods(factors, queries, radius=radius)
    for items, own in zip(found, apart.swapaxes(0, 1), strict=True):
        assert np.array_equal(items, np.flatnonzero(own.max(axis=0) <= radius))
        assert np.isin(np.flatnonzero(np.linalg.norm(own, axis=0) <= radius), items).all()


def test_the_nearest_item_may_be_nearest_in_no_factor():
    factors, queries = [[[0], [9], [1]], [[9], [0], [1]]], [[[0]], [[0]]]
    assert intersect_neighbourhoods(factors, queries, n_neighbors=1)[0].tolist() == []
    assert intersect_neighbourhoods(factors, queries, n_neighbors=2)[0].tolist() == [2]
    with pytest.raises(ValueError, match="one of radius and n_neighbors"):
        intersect_neighbourhoods(factors, queries)


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1, max_size=70), st.data())
def test_a_cutoff_lets_enough_through(values, data):
    values, wanted = np.float32(values), data.draw(st.integers(1, len(values)))
    assert (values <= _cutoff(values, np.ones_like(values), wanted)).sum() >= wanted


def test_a_small_share_of_the_items_gives_the_recall(forest):
    assert forest.n_candidates_ < 200 and forest.shortlist_ < 30
    for count in (1, 10, 40):
        assert share_right(forest, manifold(2500), manifold(200, seed=1), count) > 0.93


RANDOM = np.random.default_rng(0)
DATA = {
    "line": RANDOM.normal(size=(1100, 1)),
    "plane far from zero": RANDOM.normal(size=(1100, 2)) + 1e7,
    "no structure": RANDOM.normal(size=(1100, 60)),
    "duplicates": RANDOM.integers(0, 2, (1100, 3)),
    "heavy tails": RANDOM.standard_cauchy((1100, 3)),
    "uneven features": RANDOM.normal(size=(1100, 4)) * [1e4, 1, 0, 1e-4],
    "tight clusters": make_blobs(1100, 20, cluster_std=0.01, random_state=0)[0],
    "tiny": RANDOM.normal(size=(112, 5)),
}


@pytest.mark.parametrize("name", DATA)
def test_the_defaults_suit_other_data(name):
    queries, x = DATA[name][:100], DATA[name][100:]
    assert share_right(ProductManifoldForest(random_state=0).fit(x), x, queries) > 0.92


@few
@given(seeds, st.integers(2, 5), st.integers(1, 3), st.integers(1, 9))
def test_with_nearly_every_candidate_the_trees_are_exact(seed, factors, trees, width):
    x, queries = np.split(np.random.default_rng(seed).normal(size=(110, width)), [100])
    forest = ProductManifoldForest(n_factors=factors, n_trees=trees, n_candidates=99, shortlist=100)
    assert share_right(forest.set_params(random_state=seed).fit(x), x, queries, 3) == 1


def test_an_exact_forest_answers_as_scikit_learn_does():
    x, queries = manifold(300), manifold(20, seed=1)
    ours, theirs = ProductManifoldForest(recall=1).fit(x), NearestNeighbors(n_neighbors=10).fit(x)
    assert np.array_equal(brute_force(x)(queries), theirs.kneighbors(queries)[1])
    for asked in (queries, None):
        for own, other in zip(ours.kneighbors(asked), theirs.kneighbors(asked), strict=True):
            assert np.allclose(own, other, rtol=1e-5)
        for mode in ("connectivity", "distance"):
            gap = ours.kneighbors_graph(asked, 4, mode) - theirs.kneighbors_graph(asked, 4, mode)
            assert abs(gap).max() < 1e-4


def test_an_item_is_not_its_own_neighbour_among_its_equals():
    items = ProductManifoldForest().fit(np.zeros((9, 2))).kneighbors(None, 3, False)
    assert items.shape == (9, 3) and (items != np.arange(9)[:, None]).all()


def test_threads_change_nothing(forest):
    one, two = (forest.set_params(n_jobs=n).kneighbors(manifold(400, seed=1)) for n in (1, 2))
    assert np.array_equal(one, two)


def test_impossible_questions_are_refused(forest):
    with pytest.raises(ValueError, match="at most the 2,500 items"):
        forest.kneighbors(manifold(1), 2501)
    with pytest.raises(ValueError, match="spread of the training data"):
        forest.kneighbors(manifold(1) * 1e30)
    with pytest.raises(ValueError, match="at most 2,500 clusters"):
        forest.cluster(2501)


def test_the_threshold_gives_the_false_alarms(forest):
    assert 0.02 < forest.is_novel(manifold(1000, seed=1)).mean() < 0.09


def test_a_poor_search_raises_no_false_alarm():
    x, new = manifold(500), manifold(200, seed=1)
    poor = ProductManifoldForest(n_candidates=1, shortlist=1, random_state=0).fit(x)
    assert share_right(poor, x, new, 1) < 0.9
    assert np.array_equal(poor.is_novel(new), cdist(new, x).min(axis=1) > poor.threshold_)


@pytest.mark.parametrize(("count", "shift"), [(1, 1), (300, 0.5), (300, 1000), (1200, 1)])
def test_what_escaped_is_normal_afterwards(count, shift):
    x = manifold(1200)
    forest = ProductManifoldForest(random_state=0).fit(x)
    stream = np.vstack([x[:5], manifold(count, seed=1) + shift])
    assert forest.n_candidates_ and forest.escape(stream).tolist() == [False] * 5 + [True] * count
    distances, items = forest.kneighbors(stream, 1)
    assert items.ravel().tolist() == [*range(5), *range(1200, 1200 + count)]
    assert not distances.any() and not forest.escape(stream).any()
    assert share_right(forest, np.vstack([x, stream[5:]]), manifold(100, seed=2)) > 0.9


def test_a_forest_can_start_from_one_item():
    forest, x = ProductManifoldForest(random_state=0), manifold(9)
    for row in x:
        forest.partial_fit([row])
    assert share_right(forest, x, manifold(5, seed=1), 3) == 1


@pytest.mark.parametrize(
    ("x", "truth"),
    [
        make_circles(400, noise=0.03, factor=0.5, random_state=0),
        make_blobs(300, 10, centers=6, random_state=0),
        make_blobs(8, 3, centers=2, random_state=0),
    ],
)
def test_clusters_follow_the_manifolds(x, truth):
    labels = ProductManifoldForest(random_state=0).fit(x).cluster(truth.max() + 1)
    assert adjusted_rand_score(truth, labels) == 1
