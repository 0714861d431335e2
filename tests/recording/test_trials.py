"""Repeats of one input meet independent noise on the same hardware."""

import numpy as np
import pytest
from circuits import (
    SPIKING,
    assert_fires_as_recorded,
    assert_same_recordings,
    changed,
    small_digits,
)
from small_models import crops, small_cortex

from snn_ww import WhatWhereSOM, export

NOISES = {
    "phases": ("cortex", {}),
    "poisson retina": ("cortex", {"coding": "poisson"}),
    "cortex jitter and loss": ("cortex", {"jitter": 0.002, "spike_loss": 0.1, "mismatch": 0.1}),
    "jitter": ("paper", {"jitter": 3e-4}),
    "loss": ("paper", {"spike_loss": 0.1}),
    "poisson": ("paper", {"coding": "poisson"}),
    "saccades": ("saccades", {}),
}


@pytest.fixture(scope="module")
def models(tiny_model, sample):
    """Each with two inputs."""
    digits = small_digits(sample, 30)
    settings = {"what_units": 6, "what_windows": 500, "map_shape": (2, 2), "random_state": 0}
    return {
        "paper": (tiny_model, digits[:2]),
        "saccades": (WhatWhereSOM(saccades=4, **settings).fit(digits), digits[:2]),
        "cortex": (small_cortex(), crops()[:2]),
    }


def presentation(recording, index):
    """Every layer's spikes for one image, as steps from its onset and cells."""
    start, stop = np.rint(recording.image_times[index : index + 2] / recording.dt)
    return {
        name: sorted(zip(s.steps[own] - start, s.neurons[own], strict=True))
        for name, s in recording.items()
        for own in [(s.steps >= start) & (s.steps < stop)]
    }


@pytest.mark.parametrize(("name", "noise"), NOISES.values(), ids=NOISES)
def test_each_presentation_has_the_noise_of_its_trial(models, name, noise):
    model, (a, b) = changed(models[name][0], **noise), models[name][1]
    x = np.stack([a, 0 * a, b, a])  # a blank image never reaches a map
    recording = model.record(x, trials=2)
    assert list(recording.inputs) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert list(recording.trials) == [0, 1, 0, 1, 0, 1, 2, 3]
    shown = [presentation(recording, index) for index in range(8)]
    assert all(shown[i] != shown[j] for i, j in [(0, 1), (0, 6), (1, 6), (6, 7), (4, 5)])
    for index in (0, 5, 7):
        alone = changed(model, trial=int(recording.trials[index]))
        image = x[recording.inputs[index]][None]
        assert presentation(alone.record(image), 0) == shown[index]
        assert alone.winners(image) == recording.winners[index]


def test_the_parameter_redraws_saccades_on_the_rate_model_as_on_spikes(models):
    model, x = models["saccades"]
    codes = changed(model, backend="rate", trial=1).transform(x)
    assert np.abs(codes - changed(model, backend="rate").transform(x)).max() > 0.05
    np.testing.assert_allclose(codes, changed(model, trial=1).transform(x), atol=1e-3)


def test_a_circuit_without_noise_repeats_itself(models):
    recording = models["paper"][0].record(models["paper"][1][:1], trials=2)
    assert presentation(recording, 0) == presentation(recording, 1)


def test_poisson_cells_have_a_fano_factor_near_1_and_regular_ones_far_less(models):
    def fano(model, x, layer):
        counts = model.record(x[:1], [layer], trials=200).counts(layer)
        # At most one spike fits into a step, which takes the chance in a step off the factor.
        counts = counts[:, (counts.mean(axis=0) > 1) & (counts.mean(axis=0) < 3)]
        assert counts.shape[1] >= 10
        return np.mean(counts.var(axis=0, ddof=1) / counts.mean(axis=0))

    model, x = models["cortex"]
    assert fano(changed(model, coding="poisson"), x, "retina") == pytest.approx(0.95, abs=0.06)
    assert fano(model, x, "retina") < 0.2


def test_the_inputs_of_the_poisson_coding_have_a_fano_factor_near_1(models):
    model, x = models["paper"]
    recording = changed(model, coding="poisson").record(
        x[:1, :, :] * (np.eye(28) > 0), ["pixels"], trials=100
    )
    counts = recording.counts("pixels")
    counts = counts[:, counts.any(axis=0)]
    # The brightest pixel fires in a fifth of all steps, so its factor is 0.8.
    assert 0.75 < np.mean(counts.var(axis=0, ddof=1) / counts.mean(axis=0)) < 1


def test_the_hardware_stays_the_same_from_trial_to_trial(models):
    model, x = models["paper"]
    first, second = (changed(model, dead_cells=0.5, trial=k).record(x, ["what"]) for k in (0, 1))
    assert_same_recordings(first, second)
    model, x = models["cortex"]
    damaged = changed(model, dead_cells=0.3, mismatch=0.2)
    backends = [changed(damaged, trial=trial).start_run().backend for trial in (0, 1)]
    a, b = (each.variation(model.network_["what"], np.zeros(1, np.uint64)) for each in backends)
    np.testing.assert_equal(tuple(a), tuple(b))


@pytest.mark.parametrize(
    "noise", ["cortex jitter and loss", pytest.param("jitter", marks=pytest.mark.slow)]
)
def test_both_simulators_fire_alike_in_every_trial(models, noise):
    name, settings = NOISES[noise]
    model, x = models[name]
    x = x[:1] if name == "cortex" else x[:1] * (np.abs(np.arange(28) - 14) < 2)
    assert_same_recordings(
        *(changed(model, backend=each, **settings).record(x, trials=2) for each in SPIKING)
    )


@pytest.mark.parametrize("name", ["cortex", pytest.param("saccades", marks=pytest.mark.slow)])
def test_the_brian2_network_meets_the_same_noise_in_a_repeat(models, name):
    model, x = models[name]
    x = x[:1] if name == "cortex" else x[:1] * (np.abs(np.arange(28) - 14) < 2)
    assert_fires_as_recorded(changed(model, trial=3), x[[0, 0]])


def test_a_trial_redraws_the_noise_of_learning_and_nothing_else(models, sample):
    settings = {"what_units": 6, "what_windows": 500, "map_shape": (2, 2), "random_state": 0}
    first, second = (
        WhatWhereSOM(trial=k, **settings).fit(small_digits(sample, 20)) for k in (0, 1)
    )
    assert first.network_ == second.network_
    assert small_cortex(trial=1).network_ != small_cortex().network_


def test_files_tell_the_inputs_and_trials(models, tmp_path):
    model, x = models["cortex"]
    export.write(model.record(x, trials=2), tmp_path / "trials.npz")
    with np.load(tmp_path / "trials.npz") as file:
        assert (list(file["inputs"]), list(file["trials"])) == ([0, 0, 1, 1], [0, 1, 0, 1])


def test_impossible_trials_are_refused(models):
    model, x = models["cortex"]
    for trials in (0, 1.5, True, "2"):
        with pytest.raises(ValueError, match="trials must be a whole number of at least 1"):
            model.record(x, trials=trials)
    with pytest.raises(ValueError, match="or fewer trials"):
        model.record(x, trials=10**9)
    with pytest.raises(ValueError, match="trial must be greater than or equal to 0"):
        changed(model).set_simulation(trial=-1)
