from copy import copy

import numpy as np
import pytest

from snn_ww import WhatWhereEncoder, WhatWhereSOM, load_dataset
from snn_ww.network import retina
from snn_ww.support import limits

LAYERS = ["pixels", "what", "what_inhibition", "position", "where", "where_inhibition"]
READOUT = ["pool", "map", "map_inhibition"]


@pytest.fixture(scope="module")
def digits():
    return load_dataset("sample").train_images[:100]


@pytest.fixture(scope="module")
def model(digits):
    small = {"what_units": 12, "what_windows": 2000, "where_samples": 100, "epochs": 2}
    return WhatWhereSOM(map_shape=(3, 5), random_state=0, **small).fit(digits)


@pytest.fixture(scope="module")
def images(digits):
    return np.stack([digits[0], 0 * digits[0], digits[1]])


@pytest.fixture(scope="module")
def recording(model, images):
    return model.record(images, voltages=["what", "where", "map"])


def test_every_layer_is_recorded_in_order(recording):
    assert list(recording) == LAYERS + READOUT
    for spikes in recording.values():
        assert len(spikes) and (np.diff(spikes.times) >= 0).all()
        assert 0 <= spikes.neurons.min() <= spikes.neurons.max() < spikes.size
        assert spikes.times[-1] < recording.duration
        offsets = spikes.times / recording.dt - spikes.steps
        assert (offsets > -1e-9).all() and (offsets < 1 + 1e-9).all()


def test_timeline_has_a_cycle_for_each_window_and_none_for_a_blank_image(recording):
    fixations = retina.fixate(recording.images, 5)
    counts = np.diff(fixations.starts)
    assert counts[1] == 0
    np.testing.assert_allclose(np.diff(recording.image_times), 0.02 * counts + 0.04)
    np.testing.assert_allclose(recording.readout_times, recording.image_times[1:] - 0.04)
    np.testing.assert_array_equal(recording.fixation_pixels, fixations.pixels)
    owners = [recording.image_of(fixation) for fixation in range(counts.sum())]
    np.testing.assert_array_equal(owners, np.repeat([0, 1, 2], counts))


def test_each_fixation_holds_its_best_cosine_and_that_cells_bank(model, recording):
    weights = model.network_["what"].weights
    cosines = retina.fixate(recording.images, 5).windows @ weights.T
    cosines /= np.linalg.norm(weights, axis=1)
    assert (cosines.max(axis=1) < 0.6).any()
    for fixation, row in enumerate(cosines):
        what, where = (
            recording[name].neurons[recording[name].between(*recording.cycle_of(fixation, name))]
            for name in ("what", "where")
        )
        assert what.tolist() == ([row.argmax()] if row.max() > 0.6 else [])
        assert set(model.network_["where"].fields.bank[where]) == set(what)


def test_pool_latencies_are_the_code_and_map_spikes_the_winners(model, images, recording):
    pool, codes = recording["pool"], np.zeros((3, recording["pool"].size))
    image = np.searchsorted(recording.readout_times, pool.times) - 1
    codes[image, pool.neurons] = (recording.readout_times[image] + 0.03 - pool.times) / 0.01
    np.testing.assert_allclose(codes, model.transform(images), atol=1e-6)
    np.testing.assert_array_equal(recording.winners, model.winners(images))
    assert recording.winners[1] == -1
    np.testing.assert_array_equal(recording["map"].neurons, recording.winners[[0, 2]])


@pytest.mark.parametrize("layer", ["what", "where", "map"])
def test_membranes_cross_threshold_in_the_step_of_each_spike(recording, layer):
    spikes, trace = recording[layer], recording.voltages[layer]
    rows = np.searchsorted(np.rint(trace.times / recording.dt), spikes.steps + 1)
    assert (trace.values[rows, spikes.neurons] >= trace.threshold - 1e-5).all()
    assert (trace.values[rows - 1, spikes.neurons] <= trace.threshold + 1e-5).all()


def test_choosing_layers_and_cells_changes_no_value(model, images, recording):
    part = model.record(images, ["map", "what"], "what", {"what": [7, 2]})
    assert list(part) == ["what", "map"]
    np.testing.assert_array_equal(part["what"].times, recording["what"].times)
    whole = recording.voltages["what"].values
    np.testing.assert_array_equal(part.voltages["what"].values, whole[:, [7, 2]])
    with pytest.raises(KeyError, match=r"one of \['what', 'map'\], got 'pool'"):
        part["pool"]


def test_batches_of_images_join_without_a_seam(model, digits):
    many, last = model.record(digits[:70]), model.record(digits[69])
    for name, alone in last.items():
        own = many[name].between(*many.image_times[69:])
        np.testing.assert_array_equal(many[name].neurons[own], alone.neurons)
        np.testing.assert_allclose(many[name].times[own] - many.image_times[69], alone.times)


def test_noisy_spikes_are_those_behind_the_prediction(model, digits):
    noisy = copy(model).set_params(jitter=2e-3, spike_loss=0.2, dead_cells=0.2)
    recording = noisy.record(digits[:8], voltages="map")
    np.testing.assert_array_equal(recording.winners, noisy.winners(digits[:8]))
    assert np.isnan(recording.voltages["map"].values).all(axis=0).sum() == 3


def test_blank_image_alone(model, images):
    recording = model.record(images[1], voltages=["what", "map"])
    assert [len(spikes) for spikes in recording.values()] == [0] * 9
    assert recording.voltages["map"].values.shape == (0, 15)
    assert recording.duration == pytest.approx(0.04)


def test_encoder_has_no_readout(digits):
    encoder = WhatWhereEncoder(what_units=5, what_windows=500, where_samples=50, random_state=0)
    assert list(encoder.fit(digits[:20]).record(digits[:1])) == LAYERS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": ["wat"]}, "layers must be among .* got 'wat'"),
        ({"voltages": ["pool"]}, "voltages must be among .* got 'pool'"),
        ({"voltages": "what", "cells": {"map": [0]}}, r"among \['what'\], got 'map'"),
        ({"voltages": "what", "cells": [0]}, "cells must be like .* got a list"),
        ({"voltages": "what", "cells": {"what": [3, 12]}}, "from 0 to 11, got 12"),
        ({"voltages": "what", "cells": {"what": [0.5]}}, "integers .* got .*float"),
        ({"voltages": "what", "cells": {"what": []}}, "got none"),
    ],
)
def test_bad_choices(model, images, options, message):
    with pytest.raises(ValueError, match=message):
        model.record(images, **options)


def test_rate_backend_has_no_spikes(model, images):
    with pytest.raises(ValueError, match="expected a spiking backend"):
        copy(model).set_params(backend="rate").record(images)


def test_size_limit_counts_only_what_is_kept(model, digits, monkeypatch):
    monkeypatch.setattr(limits, "RECORDED_VALUES", 200_000)
    with pytest.raises(ValueError, match="at most 200,000 values, got about"):
        model.record(digits)
    assert len(model.record(digits, layers="map")["map"]) == 100
