"""Models of images with several channels, from the reader to the model file."""

import numpy as np
import pytest
from PIL import Image

from snn_ww import WhatWhereSOM, export, load, plots
from snn_ww.network import Network, layers, sensors
from snn_ww.report import write_report
from tests.data.test_channels import discs

X, Y = discs(160, side=16)
SMALL = {
    "paper": {"what_units": 12, "what_windows": 3000},
    "divergent": {"what_units": (12, 12), "what_windows": 3000, "slow_features": 8},
    "cortex": {"what_units": (12, 12), "slow_features": 8},
}


def trained(preset, images=X, **keywords):
    keywords = SMALL[preset] | {"map_shape": (5, 5), "random_state": 0, "n_jobs": 1} | keywords
    return WhatWhereSOM.from_preset(preset, **keywords).fit(images[:100], Y[:100])


@pytest.fixture(scope="module", params=SMALL)
def preset(request):
    return request.param


@pytest.fixture(scope="module")
def model(preset):
    return trained(preset)


def test_colour_tells_discs_of_equal_luminance_apart(preset, model):
    assert model.score(X[100:], Y[100:]) > 0.95
    assert trained(preset, channels=1).score(X[100:], Y[100:]) < 0.7


def test_the_rate_model_sees_colour(preset):
    assert trained(preset, backend="rate").score(X[100:], Y[100:]) > 0.95


@pytest.mark.slow
def test_brian2_has_the_same_winners(model):
    other = WhatWhereSOM(**model.get_params() | {"backend": "brian2-runtime"})
    other.learned_ = model.learned_
    np.testing.assert_array_equal(other.winners(X[100:102]), model.winners(X[100:102]))


@pytest.mark.parametrize("channels", [2, 6])
def test_any_number_of_channels(preset, channels):
    images = np.tile(X[..., :2] > 0, channels // 2)
    model = trained(preset, images)
    assert model.score(images[100:], Y[100:]) > 0.95
    assert model.predict(images[100]) == model.predict(np.moveaxis(images[100:101], 3, 1))
    assert plots.what_features(model).images[0].get_array().shape[2] == 4
    with pytest.raises(ValueError, match=f"the model's {channels} channels, got 3"):
        model.predict(X)


def test_the_model_file_and_the_record_of_images(model, tmp_path):
    model.save(tmp_path / "model.npz")
    again = load(tmp_path / "model.npz")
    np.testing.assert_array_equal(again.transform(X[:5]), model.transform(X[:5]))
    assert again.has_learned([Image.fromarray(image) for image in X[:5]]).all()
    assert not again.has_learned(np.roll(X[:5], 2, axis=3)[::2]).any()  # red discs, made blue


def test_grey_pictures_are_repeated_in_each_channel(model):
    grey = X[:4].max(axis=3)
    np.testing.assert_array_equal(model.transform(grey), model.transform(np.stack([grey] * 3, -1)))


def test_recordings_and_pictures_are_in_colour(model, tmp_path):
    recording = model.record(X[:1])
    export.write(recording, tmp_path / "spikes.npz")
    np.testing.assert_allclose(np.load(tmp_path / "spikes.npz")["images"], X[:1] / 255)
    shown = plots.raster(recording).axes[0].child_axes[0].images[0].get_array()
    np.testing.assert_allclose(shown[..., :3], X[0] / 255, atol=1e-6)
    sheet = plots.contact_sheet(model.preprocessing_.apply(X[:2]), ["a", "b"])
    np.testing.assert_allclose(sheet.images[1].get_array()[..., :3], X[1] / 255, atol=1e-6)
    image, winner = (ax.images[0].get_array() for ax in plots.winner_image(model, X[:1], X).axes)
    assert winner[..., :3].sum(axis=(0, 1)).argmax() == image[..., :3].sum(axis=(0, 1)).argmax()


@pytest.mark.slow
def test_the_report(model, tmp_path):
    write_report(tmp_path / "report.html", model, X[100:], Y[100:], model.predict(X[100:]), {})
    assert "Channels: 3" in (tmp_path / "report.html").read_text()


def test_a_stream_and_a_scan_path():
    model = WhatWhereSOM(**SMALL["paper"], map_shape=(4, 4), stream_length=100, random_state=0)
    model.partial_fit(X[:100]).label(X[:100], Y[:100])
    assert model.with_scan_path("contrast", fixations=40).score(X[100:], Y[100:]) > 0.9


def test_the_whole_image():
    network = Network([sensors.WholeImage("pixels"), layers.KohonenMap("map", "pixels", (6, 6))])
    model = WhatWhereSOM(network=network, random_state=0).fit(X[:100], Y[:100])
    assert model.network_.width("pixels") == X[0].size
    assert model.score(X[100:], Y[100:]) > 0.9


def test_the_retina_has_on_and_off_cells_for_each_opponent_channel():
    model = trained("cortex")
    spikes = model.sense([X[0], X[1], X[0, ..., 0]])
    assert spikes.shape[2:] == (6, 16, 16)
    red, green, _ = spikes[..., 6:10, 6:10].sum(axis=(1, 3, 4))
    assert red[2] > red[3] and red[4] > red[5] and green[5] > green[4] and not green[2:4].any()
    assert spikes[2].any(axis=(0, 2, 3)).tolist() == [1, 1, 0, 0, 0, 0]
    pytest.importorskip("nir")
    assert model.to_nir().nodes["retina"].input_type["input"].tolist() == [6, 16, 16]
