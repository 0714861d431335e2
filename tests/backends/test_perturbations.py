import numpy as np
import pytest
from circuits import SPIKING, assert_same_recordings, changed, small_digits

from snn_ww import WhatWhereSOM

PERTURBATIONS = {
    "jitter": 3e-4,
    "inhibition_delay": 2e-3,
    "leak": 15.0,
    "spike_loss": 0.1,
    "dead_cells": 0.3,
    "weight_bits": 3,
}


@pytest.mark.parametrize("names", [["leak", "dead_cells"], list(PERTURBATIONS)], ids=["two", "all"])
def test_both_simulators_fire_alike_under_perturbations(tiny_model, sample, names):
    settings = {name: PERTURBATIONS[name] for name in names}
    first, second = (
        changed(tiny_model, backend=backend, **settings).record(
            small_digits(sample, 1), voltages=["what", "where", "map"]
        )
        for backend in SPIKING
    )
    assert_same_recordings(first, second)


@pytest.mark.parametrize("name", PERTURBATIONS)
def test_each_perturbation_changes_codes_the_same_way_in_any_batch(tiny_model, sample, name):
    images = sample.test_images[:70]
    model = changed(tiny_model, **{name: PERTURBATIONS[name]})
    codes = model.transform(images)
    assert np.abs(codes - tiny_model.transform(images)).max() > 0.1
    np.testing.assert_array_equal(model.transform(images[66:]), codes[66:])


def test_jitter_has_the_stated_spread_and_loss_the_stated_rate(tiny_model, sample):
    images = sample.test_images[:5]
    clean = tiny_model.record(images, "pixels")["pixels"]
    lossy = changed(tiny_model, spike_loss=0.25).record(images, "pixels")["pixels"]
    assert len(lossy) / len(clean) == pytest.approx(0.75, abs=0.02)

    def by_cycle(spikes):
        return dict(
            zip(zip(spikes.steps // 20, spikes.neurons, strict=True), spikes.times, strict=True)
        )

    before = by_cycle(clean)
    after = by_cycle(changed(tiny_model, jitter=5e-5).record(images, "pixels")["pixels"])
    assert np.std([after[key] - before[key] for key in after]) == pytest.approx(5e-5, rel=0.05)


def test_slow_inhibition_lets_cells_fire_until_it_arrives(tiny_model, sample):
    spikes = changed(tiny_model, inhibition_delay=2e-3).record(sample.test_images[:2])
    first = dict(
        zip(spikes["what_inhibition"].steps // 20, spikes["what_inhibition"].steps, strict=True)
    )
    assert {step - first[step // 20] for step in spikes["what"].steps} == {0, 1, 2}


def test_dead_cells_never_fire(tiny_model, sample):
    spikes = changed(tiny_model, dead_cells=0.5).record(sample.test_images[:100], ["what", "map"])
    assert len(set(spikes["what"].neurons)) == 6
    assert len(set(spikes["map"].neurons)) <= 10


def test_losing_every_spike_leaves_silence(tiny_model, sample):
    assert changed(tiny_model, spike_loss=1.0).predict(sample.test_images[:3]).tolist() == [-1] * 3


def test_perturbations_are_refused_where_they_would_be_ignored(tiny_model, sample):
    with pytest.raises(ValueError, match="intact circuit for learning, got jitter"):
        WhatWhereSOM(jitter=1e-4).fit(sample.train_images[:10])
    for settings in ({"backend": "rate"}, {"coding": "poisson"}):
        with pytest.raises(ValueError, match="leak needs the latency coding"):
            changed(tiny_model, leak=5.0, **settings).predict(sample.test_images[:1])
