"""Learning from shortlists gives the winners and weights of one step at a time, on any data."""

import numpy as np
import pytest
from circuits import backend
from hypothesis import given, settings
from hypothesis import strategies as st

from snn_ww.backends.event import shortlist
from snn_ww.network.weights import BLOCK, Population

STEPS = 12 * BLOCK + 5  # enough for sketches to pay


def flat(rng, inputs):
    return (
        0.9 * rng.random((400, 3)) @ rng.dirichlet([0.3] * 3, inputs).T
        + rng.random((400, inputs)) / 50
    )


KINDS = {
    "flat": flat,
    "noise": lambda rng, inputs: rng.random((400, inputs)),
    "twins": lambda rng, inputs: flat(rng, inputs)[rng.integers(9, size=400)],
    "huddled": lambda rng, inputs: 0.9 + flat(rng, inputs) / 100,
    "far apart": lambda rng, inputs: flat(rng, inputs) / 100 + 0.9 * rng.integers(2, size=(400, 1)),
}


def lesson(kind, seed, cells=390, inputs=130):
    """A sheet whose last row has vacancies, its inputs, and their order."""
    rng = np.random.default_rng(seed)
    x = KINDS[kind](rng, inputs).astype(np.float32)
    sheet = Population("map", x[rng.integers(400, size=cells)].astype(float), (-(-cells // 20), 20))
    return sheet, x, rng.integers(400, size=STEPS)


@settings(max_examples=25)
@given(
    st.sampled_from(list(KINDS)),
    st.integers(0, 1000),
    st.sampled_from([1, 16, 130]),
    st.sampled_from([0.01, 0.3, 0.9]),
    st.sampled_from([0.0, 0.3, 0.5]),
)
def test_it_learns_as_the_rate_model(kind, seed, inputs, rate, sigma):
    given = *lesson(kind, seed, inputs=inputs), rate, sigma
    learned, expected = (backend(name).learn(*given)[0].weights for name in ("event", "rate"))
    # The rate model's neighbourhood is cut off a little further out.
    np.testing.assert_allclose(learned, expected, rtol=0, atol=1e-5 * np.ptp(expected))


@pytest.mark.parametrize("kind", ["flat", "noise"])
def test_neither_threads_nor_cuts_change_a_float32_map(kind):
    sheet, x, order = lesson(kind, 0, inputs=500)
    whole, _ = backend("event", n_jobs=1).learn(sheet, x, order, 0.2, 0.3)
    for part in np.split(order, [77, 1300]):
        sheet, _ = backend("event", n_jobs=5).learn(sheet, x, part, 0.2, 0.3)
    np.testing.assert_array_equal(sheet.weights, whole.weights)


@pytest.mark.parametrize(("kind", "ranks"), [("flat", [32]), ("noise", [32, 0])])
def test_sketches_are_kept_only_while_they_shorten_the_lists(monkeypatch, kind, ranks):
    tried, share = [], shortlist.share

    def noting(*given):
        tried.append(given[-2].basis.shape[1])
        share(*given)

    monkeypatch.setattr(shortlist, "share", noting)
    backend("event").learn(*lesson(kind, 0, inputs=300), 0.02, 0.0)
    assert tried == ranks
