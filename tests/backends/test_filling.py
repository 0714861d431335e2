"""The divergent model's spikes fill their phase, so that it bears jitter."""

import numpy as np
import pytest
from circuits import backend, changed

from snn_ww import WhatWhereSOM
from snn_ww.network.activity import Request
from snn_ww.parameters.simulation import PHASE


@pytest.fixture(scope="module")
def model(sample):
    size = {"what_units": (24, 32), "what_windows": 5000, "slow_features": 30, "epochs": 2}
    untrained = WhatWhereSOM.from_preset("divergent", random_state=0, n_jobs=1, **size)
    return untrained.fit(sample.train_images[:800], sample.train_labels[:800])


def test_a_millisecond_of_jitter_costs_little(model, sample):
    test = sample.test_images[:300], sample.test_labels[:300]
    intact, jittered = model.score(*test), changed(model, jitter=1e-3).score(*test)
    assert intact > 0.9 and jittered > intact - 0.06


@pytest.mark.parametrize("layer", ["pixels", "where", "slow"])
def test_each_layer_fires_from_the_start_of_its_phase_to_the_end(model, sample, layer):
    times = model.record(sample.test_images[:1], layer)[layer].times
    phases, shares = np.divmod(times / PHASE + 1e-9, 1)
    assert max(shares[phases == each].min() for each in set(phases)) < 0.3
    assert shares.max() > 0.9


@pytest.fixture(scope="module")
def codes(model, sample):
    return model.transform(sample.test_images[:50])


def wired(model, **settings):
    return backend("event", **settings).wired_for(model.network_, model.network_["map"])


@pytest.mark.parametrize("dt", [2.5e-3, 1e-3, 1e-4])
def test_the_bent_ramp_gives_every_distance(model, codes, dt):
    sheet = model.network_["map"].population
    expected = backend("rate").distances(sheet, codes)
    np.testing.assert_allclose(wired(model, dt=dt).distances(sheet, codes), expected, atol=1e-5)


def test_the_spikes_of_all_map_cells_are_jittered(model, codes, monkeypatch):
    sheet, noisy = model.network_["map"].population, wired(model, jitter=2e-4)
    monkeypatch.setattr(noisy, "_hear", wired(model)._hear)  # the inputs stay intact
    ramp = noisy.race(sheet)[0].ramp
    before, after = (
        np.interp(each.distances(sheet, codes) ** 2 / 2, ramp, np.linspace(0, PHASE, 11))
        for each in (wired(model), noisy)
    )
    first = np.sort(noisy.distances(sheet, codes))[:, :7]
    np.testing.assert_array_equal(noisy.nearest(sheet, codes, 7).distances, first)
    assert np.std(after - before) == pytest.approx(2e-4, rel=0.05)


def test_an_image_meets_the_same_noise_in_any_batch(model, sample):
    images, network = sample.test_images[:6] / np.float32(255), model.network_
    whole, part = (
        network.activity(backend("event", jitter=1e-3), x, "map", Request(matches=7)).matches
        for x in (images, images[4:])
    )
    np.testing.assert_array_equal(whole.cells[4:], part.cells)
