"""The finder in spikes recovers what was planted, and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulations.experiments.polychrony.synthetic import (
    bursts,
    degraded,
    likeness,
    poisson,
    random_group,
    shuffled,
)
from snn_ww.polychrony import Group, find_groups_in_spikes
from snn_ww.polychrony.groups import Raster

CELLS, SECONDS = 40, 20


def group(rng, size=8, span=0.04, repeats=30):
    return random_group(rng, CELLS, size, span, SECONDS, repeats)


def record(rng, groups, jitter=0.0005, loss=0.0, rate=5):
    own = degraded(rng, Raster.joined(*(g.at(g.onsets) for g in groups)), jitter, loss)
    return Raster.joined(own, poisson(rng, CELLS, SECONDS, rate))


def assert_recovered(groups, spikes, least=1.0):
    found = find_groups_in_spikes(*spikes)
    assert len(found) == len(groups)
    assert all(max(likeness(f, g) for f in found) >= least for g in groups)
    return found


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(4, 15), st.floats(0.015, 0.06), st.floats(0, 0.001))
def test_a_planted_group_gives_its_neurons_lags_and_onsets(seed, size, span, jitter):
    rng = np.random.default_rng(seed)
    truth = group(rng, size, span)
    (found,) = assert_recovered([truth], record(rng, [truth], jitter))
    assert found.lags[0] == 0 and (np.diff(found.lags) >= 0).all()
    assert found.span == pytest.approx(span, abs=0.0015)
    assert np.median(np.abs(found.onsets[:, None] - truth.onsets).min(axis=0)) < 0.001


@pytest.mark.parametrize("noise", [{"jitter": 0.003}, {"loss": 0.3}, {"rate": 30}, {"rate": 0}])
def test_noise(noise):
    rng = np.random.default_rng(1)
    truth = [group(rng, repeats=40)]
    assert_recovered(truth, record(rng, truth, **noise), least=0.75)


def test_groups_of_the_same_neurons_in_other_orders():
    rng = np.random.default_rng(2)
    cells = group(rng).neurons
    truth = [replace(group(rng), neurons=rng.permutation(cells)) for _ in range(3)]
    assert_recovered(truth, record(rng, truth))


@pytest.mark.parametrize("shared", [2, 4, 6])
def test_groups_that_begin_alike(shared):
    rng = np.random.default_rng(3)
    one = replace(group(rng), neurons=np.arange(8))
    other = Group(np.r_[:shared, 8 : 16 - shared], one.lags, group(rng).onsets)
    assert_recovered([one, other], record(rng, [one, other]))


def test_groups_that_run_at_the_same_time():
    rng = np.random.default_rng(4)
    one = group(rng)
    other = replace(group(rng), onsets=one.onsets + rng.uniform(-0.03, 0.03, 30))
    assert_recovered([one, other], record(rng, [one, other]))


def test_a_group_that_repeats_regularly_is_found_once():
    rng = np.random.default_rng(5)
    truth = [replace(group(rng, span=0.03), onsets=0.1 * np.arange(200))]
    assert_recovered(truth, record(rng, truth))


def test_order_numbering_and_origin_do_not_matter():
    rng = np.random.default_rng(6)
    truth = group(rng)
    times, neurons = (spikes := record(rng, [truth])).take(rng.permutation(len(spikes.times)))
    renamed = replace(truth, neurons=10**9 * truth.neurons)
    assert_recovered([renamed], ((times - 1e5).tolist(), (10**9 * neurons).tolist()))


def cell_bursts(rng, interval):
    starts = poisson(rng, CELLS, SECONDS, 1.5)
    times = np.add.outer(starts.times, interval * np.arange(6))
    return Raster(times.ravel(), starts.neurons.repeat(6))


CONTROLS = {
    "nothing more": lambda rng: poisson(rng, CELLS, SECONDS, 20),
    "volleys": lambda rng: bursts(rng, CELLS, SECONDS, 40, 0.0),
    "narrow bursts": lambda rng: bursts(rng, CELLS, SECONDS, 40, 0.003),
    "broad bursts": lambda rng: bursts(rng, CELLS, SECONDS, 40, 0.02),
    "bursts of a few cells": lambda rng: bursts(rng, 8, SECONDS, 80, 0.005),
    "fast bursts of each cell": lambda rng: cell_bursts(rng, 0.004),
    "slow bursts of each cell": lambda rng: cell_bursts(rng, 0.025),
    "shuffled groups": lambda rng: shuffled(rng, record(rng, [group(rng)], rate=0)),
}


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("seed", range(3))
def test_no_group_in_poisson_noise_with(control, seed):
    rng = np.random.default_rng(seed)
    spikes = Raster.joined(poisson(rng, CELLS, SECONDS, 3), CONTROLS[control](rng))
    assert find_groups_in_spikes(*spikes) == []


@pytest.mark.parametrize(
    "spikes",
    [
        ([], []),
        ([0.1], [3]),
        (np.zeros(50), np.arange(50)),
        (np.arange(50), [0] * 50),
        ([1] * 50,) * 2,
    ],
)
def test_degenerate_records_have_no_groups(spikes):
    assert find_groups_in_spikes(*spikes) == []


def test_matches_give_the_share_of_a_group_that_fired():
    truth = Group(np.arange(4), np.array([0, 0.01, 0.02, 0.03]))
    onsets, shares = truth.matches(truth.at([1.0, 2.0]).take(np.arange(7)))
    assert (shares[np.isclose(onsets, 1)].max(), shares[np.isclose(onsets, 2)].max()) == (1, 0.75)


@pytest.mark.parametrize(
    ("spikes", "options", "cause"),
    [
        (([0.1], [1, 2]), {}, "one length"),
        (([np.nan], [1]), {}, "finite"),
        (([0.1], [1.5]), {}, "integers"),
        (([0.1], [-1]), {}, "integers >= 0"),
        (([0.1], ["a"]), {}, "integers"),
        (([0.1], [1]), {"tolerance": 0}, "tolerance"),
        (([0.1], [1]), {"max_gap": 50}, "max_gap"),
        (([0.1], [1]), {"min_size": 2}, "min_size"),
    ],
)
def test_bad_input_is_refused(spikes, options, cause):
    with pytest.raises(ValueError, match=cause):
        find_groups_in_spikes(*spikes, **options)
