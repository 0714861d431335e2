"""The parts of the experiments on polychrony, and each script in its quick mode."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scripts import ROOT, run_script

from simulations.experiments.controls import untrained
from simulations.experiments.polychrony import divergent, spontaneous, trials
from simulations.harness.claims import Claim, over_seeds
from snn_ww import load
from snn_ww.polychrony import Group, layered_network
from snn_ww.polychrony.groups import Raster

DIGITS = "--data", "sample", "--model", ROOT / "models/mnist.npz"


def quick_results(name, out, *arguments):
    """The measures that a script writes for two seeds, beside its figure."""
    assert run_script(name, "--quick", "--seeds", 2, "--out", out, *arguments) == 0
    stem = out / Path(name).name
    with Image.open(stem.with_suffix(".png")) as picture:
        assert np.asarray(picture.convert("L")).std() > 10
    return measures_in(stem.with_suffix(".json"))


def measures_in(path):
    results = json.loads(path.read_text())
    return {name: np.array(values, float) for name, values in results["measures"].items()}


@pytest.mark.parametrize(
    ("values", "bounds", "outcome"),
    [
        ([1.0, 1.1, 0.9], {"low": 0}, "holds"),
        ([1.0, 1.1, 0.9], {"low": 0.9}, "undecided"),
        ([1.0, 1.1, 0.9], {"high": 0.5}, "fails"),
        ([0.0, 0.0, 0.0], {"low": 0}, "fails"),
        ([0.4, 0.5, 0.6], {"low": 0.45, "high": 0.55}, "undecided"),
        ([np.nan, 1, 1], {"low": 0}, "undecided"),
        ([1.0, 1.1, 0.9], {"low": 0, "control": np.array([0.1, -0.1, 0])}, "holds"),
        ([1.0, 1.1, 0.9], {"low": 0, "control": np.array([0.5, 0.6, 0.4])}, "by construction"),
        ([1.0, 1.1, 0.9], {"low": 0, "control": np.array([3.0, -1, 1])}, "undecided"),
        ([-1.0, -1.1, -0.9], {"high": 0, "control": np.array([0.1, -0.1, 0])}, "holds"),
        ([-1.0, -1.1, -0.9], {"low": 0, "control": np.array([0.5, 0.6, 0.4])}, "fails"),
    ],
)
def test_a_claim_is_judged_by_its_whole_interval(values, bounds, outcome):
    assert Claim("", np.array(values), **bounds).outcome == outcome


def test_one_seed_is_too_few():
    with pytest.raises(ValueError, match="seeds must be an integer >= 2"):
        over_seeds(lambda seed: {"x": seed}, 1)


@given(st.integers(0, 1000))
def test_discrimination_is_perfect_for_distinct_responses_and_half_for_equal_ones(seed):
    responses = np.random.default_rng(seed).random((10, 4))
    assert trials.discrimination(responses, responses + 2) == 1
    assert trials.discrimination(responses, responses) == 0.5


def test_an_untrained_twin_has_the_same_sizes_and_none_of_the_skill(sample):
    model = load(DIGITS[-1])
    twin, test = untrained(model, 0), (sample.test_images[:200], sample.test_labels[:200])
    twin.label(sample.train_images[:300], sample.train_labels[:300], keep=False)
    assert twin.transform(test[0][:1]).shape == model.transform(test[0][:1]).shape
    assert twin.score(*test) < 0.7 and model.score(*test) > 0.9


def test_a_glance_replays_the_recorded_spikes(tiny_model, sample):
    recording = tiny_model.record(sample.test_images[1:2])
    glance = trials.glances(tiny_model, sample.test_images[:2], 0.001)[1]
    what, units = recording["what"], recording["what"].size
    cells, first = np.unique(what.neurons, return_index=True)
    own = glance.take(glance.neurons < units)
    assert list(own.neurons) == list(cells)
    np.testing.assert_allclose(own.times, 0.001 * (what.times[first] // recording.cycle))
    places = glance.neurons[glance.neurons >= units] - units
    assert set(places) <= set(recording["where"].neurons)
    assert set(tiny_model.network_["where"].fields.bank[places]) == set(cells)


def test_groups_are_owned_and_recalled_by_their_trials():
    lags = np.array([0, 0.01, 0.02])
    one = Group(np.arange(3), lags, 0.05 + trials.TRIAL * np.array([0, 2]))
    other = Group(np.arange(3)[::-1], lags, 0.05 + trials.TRIAL * np.array([1, 3]))
    assert list(divergent.owners([one, other], np.array([7, 4, 7, 5]))) == [7, -1]
    spikes = Raster.joined(one.at(one.onsets), other.at(other.onsets))
    assert list(divergent.recalled([one, other], spikes, 5)) == [0, 1, 0, 1, -1]


def test_without_stdp_training_only_scales_each_cells_weights(sample):
    stimuli = trials.glances(load(DIGITS[-1]), sample.test_images[:10], divergent.GLANCE)
    net = layered_network(804, [20])
    scaled, learned = (
        divergent.train(net, stimuli, 3, np.random.default_rng(0), pace) for pace in (0, 0.2)
    )
    cells = [(net.target == cell) & net.plastic for cell in range(804, 824)]
    assert all(np.ptp(scaled.weight[own]) == 0 for own in cells)
    assert np.ptp(scaled.weight[net.plastic]) > 0
    assert any(np.ptp(learned.weight[own]) > 0 for own in cells)


def test_the_planted_script(tmp_path):
    m = quick_results("polychrony/planted", tmp_path)
    assert m["recovered"].min() == 1 and m["in_controls"].max() == 0


def test_the_izhikevich_script(tmp_path):
    m = quick_results("polychrony/izhikevich", tmp_path)
    assert (m["rates"] > 0).all() and m["per_cell"].shape == (2, 3)


def test_the_divergent_script(tmp_path):
    m = quick_results("polychrony/divergent", tmp_path, *DIGITS)
    assert (m["synapses"][:, 0] == m["synapses"][:, 1]).all()
    assert m["selective"].sum() > 5 * m["selective_by_chance"].sum() and m["capacity"].max() > 1


def test_the_binding_script(tmp_path):
    m = quick_results("polychrony/binding", tmp_path, *DIGITS)
    assert m["same_winner"].min() == m["untrained same_winner"].min() == 1
    assert m["order_in_what"].min() > 0.6 and (m["order_in_pool"] == 0.5).all()
    assert m["same_class"].mean() > m["untrained same_class"].mean() + 0.15
    for task, control in ("sequential", "equal_delays"), ("swap_by_where", "swap_by_what"):
        assert m[task].mean() > 0.75 and abs(m[control].mean() - 0.5) < 0.15


@pytest.mark.slow
def test_stdp_makes_groups_that_need_their_delays():
    spikes, network = spontaneous.train(0, duration=600)
    assert 2 < (spikes.neurons < 800).sum() / 800 / spontaneous.RECORDED < 8
    controls = network.with_shuffled_delays(), network.strong(1.1)
    mixed, weak = (spontaneous.groups_per_cell(control) for control in controls)
    assert spontaneous.groups_per_cell(network) > mixed >= weak == 0
