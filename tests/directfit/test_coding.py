"""Sparse and anti-sparse codes, against their definitions and SciPy's linear programme."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate2d
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from simulations.experiments.directfit import antisparse, sparse
from snn_ww import directfit as df
from snn_ww.directfit.atoms import all_pairs
from snn_ww.directfit.inputs import unit_rows
from snn_ww.directfit.minimax import spread_by_simplex

few = settings(max_examples=15)
seeds = st.integers(0, 1000)


def problem(seed, width, atoms, count=3):
    random = np.random.default_rng(seed)
    return unit_rows(random.normal(size=(atoms, width)))[0], random.normal(size=(count, width))


@pytest.mark.parametrize("shrink", ["hard", "soft"])
def test_a_layer_is_a_thresholded_correlation(shrink):
    random = np.random.default_rng(0)
    image, filters = random.normal(size=(1, 9, 7)), random.normal(size=(2, 3, 3, 1))
    coder = df.LayeredThresholding(
        dictionaries=[filters], strides=[2], thresholds=[1], shrink=shrink
    )
    response = correlate2d(image[0], filters[1, :, :, 0], "valid")[::2, ::2]
    kept = response - np.sign(response) * (shrink == "soft")
    assert np.allclose(coder.fit(image).layers(image)[0][0, :, :, 1], kept * (abs(response) > 1))


@few
@given(seeds, st.integers(1, 9), st.integers(1, 9), st.integers(1, 4), st.integers(1, 3))
def test_synthesis_is_the_transpose_of_analysis(seed, height, width, window, stride):
    random = np.random.default_rng(seed)
    x = random.normal(size=(4, height, width, 2))
    coder = df.LayeredThresholding(
        n_atoms=(3, 2), widths=(window, 2), strides=(stride, 2), thresholds=(0, 0), random_state=0
    )
    codes = coder.fit_transform(x)
    other = random.normal(size=codes.shape)
    assert np.isclose(np.vdot(codes, other), np.vdot(x, coder.inverse_transform(other)))


def test_a_learned_threshold_keeps_its_share_of_the_energy(sample):
    images, coder = sample.train_images[:20], df.LayeredThresholding(random_state=0)
    kept, whole = (coder.set_params(energy=e).fit(images).layers(images)[0] for e in (0.6, 1))
    assert np.square(kept).sum() / np.square(whole).sum() == pytest.approx(0.6, abs=0.01)


def test_layered_thresholding_recovers_sparse_codes_and_not_dense_ones():
    found = {(name, x): value for _, name, x, value in sparse.layered_recovery([1, 32], 10, 0)}
    assert found["first layer", 1] == found["last layer", 1] == 1 and found["first layer", 32] < 0.5


def test_basis_pursuit_recovers_a_planted_code():
    atoms = problem(0, 30, 60)[0]
    codes = sparse.planted_codes(4, 60, 3, np.random.default_rng(0)) * np.linspace(-2, 3, 60)
    assert np.allclose(df.basis_pursuit(atoms, codes @ atoms), codes)
    assert np.allclose(df.basis_pursuit(atoms, codes @ atoms, 1e-6), codes, atol=1e-4)


@settings(max_examples=40)
@given(seeds, st.integers(1, 6), st.integers(1, 9), st.sampled_from([1e-3, 0.05, 0.5]))
def test_penalised_pursuit_is_optimal_even_on_dependent_atoms(seed, width, count, penalty):
    half = problem(seed, width, count)[0]
    atoms = unit_rows(np.vstack([np.kron(np.eye(2), half), all_pairs(half, half)]))[0]
    x = unit_rows(problem(seed + 1, 2 * width, 1)[1])[0]
    codes = df.basis_pursuit(atoms, x, penalty)
    pulls = (x - codes @ atoms) @ atoms.T / penalty
    assert np.abs(pulls).max() < 1 + 1e-5
    assert np.allclose(pulls[codes != 0], np.sign(codes[codes != 0]), atol=1e-5)


def test_composite_atoms_are_built_level_by_level():
    blocks = [problem(seed, 8, 10)[0] for seed in range(4)]
    x, used = np.hstack(blocks) * np.repeat([1, -2, 3, 1], 8), []
    for pairs in (0, 10):
        coder = df.CompositeCoder(dictionaries=blocks, n_pairs=pairs, penalty=1e-6).fit(x)
        codes = coder.transform(x)
        assert np.allclose(coder.inverse_transform(codes), x, atol=1e-4)
        used.append(set((np.abs(codes) > 1e-3).sum(axis=1)))
    assert used == [{4}, {1}]


def test_dictionaries_that_cannot_work_are_refused():
    x = problem(0, 8, 30)[0]
    with pytest.raises(ValueError, match="set n_pairs"):
        df.CompositeCoder(n_pairs=None).fit(x)
    with pytest.raises(ValueError, match=r"widths \[4, 4\], got \[3, 5\]"):
        df.CompositeCoder(levels=1, dictionaries=[np.eye(3), np.eye(5)]).fit(x)
    with pytest.raises(ValueError, match=r"dictionaries\[0\] of shape"):
        df.LayeredThresholding(dictionaries=[np.eye(3)], strides=[1]).fit(x)
    with pytest.raises(ValueError, match="rows of 8 values"):
        df.spread(x, [[1, 2]])


@few
@given(seeds, st.integers(1, 5), st.integers(0, 12))
def test_spread_codes_are_the_linear_programme_s_and_saturate(seed, width, spare):
    atoms, x = problem(seed, width, width + spare)
    codes = df.spread(atoms, x, tol=1e-8, max_iter=10**6)
    assert np.allclose(codes, spread_by_simplex(atoms, x), atol=1e-4)
    peaks = np.abs(codes).max(axis=1, keepdims=True)
    assert ((np.abs(codes) > peaks * (1 - 1e-7)).sum(axis=1) == spare + 1).all()


@few
@given(seeds, st.integers(1, 6), st.integers(1, 16), st.floats(0.01, 0.99))
def test_equation_3_is_solved(seed, width, count, penalty):
    """At the optimum the residual's pull is lambda in all, and only on saturated coefficients."""
    atoms, x = problem(seed, width, count)
    codes = df.spread(atoms, x, penalty, tol=1e-10)
    pulls, weights = (x - codes @ atoms) @ atoms.T, penalty * np.abs(x @ atoms.T).sum(axis=1)
    assert np.allclose(np.abs(pulls).sum(axis=1), weights)
    assert np.allclose((pulls * codes).sum(axis=1), weights * np.abs(codes).max(axis=1))


def test_the_negated_code_is_that_of_the_negated_input_alone():
    atoms, x = problem(0, 4, 12)
    codes = df.spread(atoms, x, tol=1e-6)
    assert np.allclose(df.spread(atoms, -x, tol=1e-6), -codes)
    assert np.allclose(-codes @ atoms - x, -2 * x, atol=1e-4)


def test_an_unfinished_solution_warns():
    with pytest.warns(ConvergenceWarning, match="3 of 3 codes"):
        df.spread(*problem(0, 4, 12), max_iter=2)


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_the_recursive_code_is_optimal_for_the_direct_sum(depth):
    x = problem(0, 9, 1, count=5)[1]
    coder = df.AntiSparseCoder(n_bits=22, depth=depth, penalty=0, tol=1e-7, random_state=0)
    codes = coder.fit_transform(x)
    best = spread_by_simplex(coder.components_, x - coder.mean_)
    assert len(coder.blocks_) == 2**depth and np.allclose(
        coder.inverse_transform(codes), x, atol=1e-5
    )
    assert np.allclose(np.abs(codes).max(axis=1), np.abs(best).max(axis=1), rtol=1e-5)


def test_binary_search_is_exact_for_its_metric():
    x, queries = np.split(problem(0, 6, 1, count=2110)[1], [2100])
    index = df.BinaryNeighbors(coder=df.AntiSparseCoder(n_bits=21), random_state=0).fit(x)
    coder = index.coder_
    stored, asked = (np.sign(coder.transform(part)) for part in (x, queries))
    expected = {
        "hamming": 21 * cdist(asked, stored, "hamming"),
        "cosine": cdist(queries - coder.mean_, stored @ coder.components_, "cosine"),
    }
    for metric, table in expected.items():
        distances, items = index.set_params(metric=metric).kneighbors(queries)
        assert np.allclose(distances, np.sort(table)[:, :10], atol=1e-5)
        assert np.allclose(distances, np.take_along_axis(table, items, 1), atol=1e-5)
        assert (index.kneighbors(None, 2, False) != np.arange(2100)[:, None]).all()


def test_spread_bits_beat_sign_random_projections():
    x, queries = np.split(unit_rows(problem(0, 12, 1, count=1100)[1])[0], [1000])
    points = antisparse.hashing("bits", x, queries, antisparse.by_bits([96], None), 0)
    found = {name: value for panel, name, _, value in points if panel == "bits, hamming"}
    assert found["anti-sparse, eq. 3"] > found["signs, tight frame"] + 0.03
    assert found["signs, tight frame"] > found["signs, Gaussian"]
