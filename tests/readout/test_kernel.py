"""Naming a map's cells by kernel regression."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.gaussian_process.kernels import RBF

from snn_ww import SpikingSOM, load
from snn_ww.network.spikes import closest
from snn_ww.readout import CellLabels, votes_of
from snn_ww.readout.kernel import LABEL_NOISE, SHARPNESS, Ballots

X, Y = load_digits(return_X_y=True)


def som(**changes):
    settings = {"map_shape": (12, 12), "epochs": 3, "voters": 8, "labelling": "kernel"}
    return SpikingSOM(random_state=0, **settings | changes)


@pytest.fixture
def model():
    return som().fit(X[:1200])


@given(st.integers(0, 1000), st.sampled_from([3, 40]), st.integers(1, 12))
def test_the_shares_are_the_mean_of_the_gaussian_process(seed, count, voters):
    rng = np.random.default_rng(seed)
    codes, labels = rng.normal(size=(9, 4)), rng.integers(3, size=count)
    matches, weights = closest(rng.random((count, 9)), voters + 1), rng.uniform(1, 3, count)
    named = CellLabels.regressed(codes, Ballots.cast(matches, labels, voters, weights))
    kernel = RBF((codes.var(axis=0).sum() / SHARPNESS) ** 0.5)(codes)
    votes, one_hot = votes_of(matches, 9).toarray(), labels[:, None] == named.classes
    prior, noise = weights @ one_hot / weights.sum(), np.diag(LABEL_NOISE / weights)
    pulls = np.linalg.solve(votes @ kernel @ votes.T + noise, one_hot - prior)
    np.testing.assert_allclose(named.shares, prior + kernel @ votes.T @ pulls, atol=1e-4)
    np.testing.assert_allclose(named.shares.sum(axis=1), 1)


def test_it_needs_no_links_and_its_probabilities_are_not_negative(model):
    assert model.label(X[:1200], Y[:1200]).score(X[1200:], Y[1200:]) > 0.92
    probabilities = model.predict_proba(X[1200:])
    assert model.readout_.links is None and model.readout_.labels.shares.min() < 0
    assert probabilities.min() >= 0 and np.allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(X[1200:]))


def test_labels_in_parts_give_what_they_give_together(model, tmp_path):
    names, low = np.char.add("d", Y.astype(str)), np.flatnonzero(Y[:300] < 4)
    together = model.label(X[:300], names[:300]).predict_proba(X[1200:])
    model.label(X[low], names[low]).save(tmp_path / "model.npz")
    rest = np.setdiff1d(np.arange(300), low)
    again = load(tmp_path / "model.npz").label(X[rest], names[rest], keep=True)
    np.testing.assert_allclose(again.predict_proba(X[1200:]), together, atol=1e-8)


def test_a_linked_map_can_try_it_and_go_back():
    model = som(labelling="frequency").fit(X[:1200]).label(X[:100], Y[:100])
    spread = model.predict_proba(X[1200:])
    kernel = model.set_params(labelling="kernel").label(X[:100], Y[:100]).predict_proba(X[1200:])
    assert np.abs(kernel - spread).max() > 0.1
    np.testing.assert_array_equal(model.link(X[:1200]).predict_proba(X[1200:]), kernel)
    model.set_params(labelling="frequency").label(X[:100], Y[:100])
    assert model.readout_.spreads and model.score(X[1200:], Y[1200:]) > 0.8


def test_a_stream_keeps_its_labels_while_the_map_moves():
    model = som(stream_length=1200).partial_fit(X[:200], Y[:200], classes=range(11))
    for first in range(200, 1400, 200):
        model.partial_fit(X[first : first + 200])
    assert model.readout_.labels.ballots and model.score(X[1400:], Y[1400:]) > 0.8
    assert model.label(X[200:300], Y[200:300], keep=True).classes_.tolist() == list(range(11))


def test_suggestions_and_the_unknown_answer_work_with_it(model):
    rows = model.suggest(X[:1200], 40)
    model.label(X[rows], Y[rows]).calibrate(X[1200:1500]).set_params(false_alarm=0.05)
    assert model.score(X[1500:], Y[1500:]) > 0.7
    assert model.predict(16 - X[:20]).tolist() == [-1] * 20


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"growth": 20}, "does not grow"), ({"map_shape": (120, 120)}, "at most 12,100 map cells")],
)
def test_maps_that_it_cannot_name_are_refused_before_training(changes, message):
    with pytest.raises(ValueError, match=message):
        som(**changes).check_training()


def test_a_ballot_for_a_cell_that_is_not_there_is_refused(model, tmp_path):
    model.label(X[:50], Y[:50]).save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as file:
        key = "readout/labels/ballots/cells"
        np.savez(tmp_path / "b.npz", **dict(file) | {key: file[key] + 100})
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "b.npz")
