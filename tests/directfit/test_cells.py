"""Space partitioning, the convex decomposition and composition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snn_ww.directfit import ConvexDifference, PartitionTree, ProductManifoldTree
from snn_ww.directfit.convex import hull_distances

few = settings(max_examples=20)
seeds = st.integers(0, 1000)


@few
@given(seeds, st.sampled_from(["kd", "rp"]), st.integers(1, 6), st.integers(0, 4))
def test_cells_are_equally_full_and_convex(seed, kind, width, depth):
    x = np.random.default_rng(seed).normal(size=(64, width))
    tree = PartitionTree(kind=kind, depth=depth, random_state=seed).fit(x)
    cells = tree.apply(x)
    assert np.bincount(cells).tolist() == [64 // 2**depth] * 2**depth
    assert np.allclose(tree.centres_[0], x[cells == 0].mean(axis=0))
    assert np.array_equal(tree.apply((x + tree.centres_[cells]) / 2), cells)


def test_a_kd_tree_cuts_the_widest_coordinate():
    x = np.random.default_rng(0).normal(size=(50, 3)) * [1, 9, 1]
    cells = PartitionTree(kind="kd", depth=1).fit(x).apply(x)
    assert np.array_equal(cells, x[:, 1] > np.median(x[:, 1]))


def test_distances_to_a_hull():
    square = np.array([[0.0, 0], [0, 2], [2, 0], [2, 2]])
    points = np.array([[1.0, 1], [2, 2], [1, 5], [5, 6]])
    assert np.allclose(hull_distances(square, points), [0, 0, 3, 5])


def test_xor_is_or_without_and():
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    either, both, xor = (
        ConvexDifference().fit(corners, gate(*corners.T)).predict(corners)
        for gate in (np.bitwise_or, np.bitwise_and, np.bitwise_xor)
    )
    assert xor.tolist() == (either - both).tolist() == [0, 1, 1, 0]


def test_a_frame_is_a_square_without_a_square():
    x = np.array(list(np.ndindex(7, 7))) - 3
    model = ConvexDifference().fit(x, np.where(np.abs(x).max(axis=1) == 2, "wall", "air"))
    assert len(model.hulls_) == 2
    assert model.depth([[0.2, 0], [2.2, 0], [2.8, 0]]).tolist() == [2, 1, 0]
    assert model.predict([[0.2, 0], [2.2, 0]]).tolist() == ["air", "wall"]


@few
@given(seeds, st.integers(1, 4), st.sampled_from([0, None, 1]))
def test_any_finite_set_is_decomposed(seed, width, margin):
    random = np.random.default_rng(seed)
    x = np.unique(random.integers(-4, 5, (40, width)), axis=0)
    y = random.permutation(len(x)) % 2
    assert np.array_equal(ConvexDifference(margin=margin).fit(x, y).predict(x), y)


def test_hulls_are_widened_enough_in_many_dimensions():
    y = np.arange(160) % 2
    x = np.random.default_rng(0).normal(size=(160, 100)) + y[:, None]
    assert ConvexDifference().fit(x[:100], y[:100]).score(x[100:], y[100:]) > 0.9


def test_points_that_rounding_cannot_separate_end_the_decomposition():
    x = np.array([[0], [1e-13], [1], [1 + 1e-13], [5]])
    assert ConvexDifference().fit(x, [0, 1, 1, 0, 0]).predict([[5]]).tolist() == [0]


def test_a_decomposition_needs_two_classes():
    for y, message in (([1, 1, 1], "one class"), ([0, 1, 2], "binary")):
        with pytest.raises(ValueError, match=message):
            ConvexDifference().fit([[0], [1], [2]], y)


@few
@given(seeds, st.integers(1, 5))
def test_a_root_cell_is_the_intersection_of_simple_cells(seed, factors):
    stored, new = np.random.default_rng(seed).normal(size=(2, 30, 7))
    tree = ProductManifoldTree(n_factors=factors, depth=2, random_state=seed).fit(stored)
    before, cells = tree.apply(stored), tree.apply(new)
    same_parts = (cells[:, None, :factors] == before[:, :factors]).all(axis=2)
    assert np.array_equal(cells[:, None, -1] == before[:, -1], same_parts)
    assert np.array_equal(cells[:, -1] >= 0, same_parts.any(axis=1))
    assert np.array_equal(before[:, -1], tree.offsets_[-2] + tree.labels_)
    assert (tree.partial_fit(new).transform(new).sum(axis=1) == 2 * factors - 1).all()
