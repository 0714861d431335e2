"""The stimuli have the stated geometry."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snn_ww.physiology.stimuli import bar, grating, noise, placed, positions, spot

angles = st.floats(-360, 360)


def test_angles_run_anticlockwise_from_horizontal_as_displayed():
    flat, rising, upright = bar((5, 5), [0, 45, 90], length=9, width=1)
    assert np.allclose(flat, np.outer(np.arange(5) == 2, np.ones(5)))
    assert np.allclose(upright, flat.T, atol=1e-6)
    assert rising[0, 4] == pytest.approx(1) and rising[0, 0] == 0
    assert np.allclose(np.fliplr(grating((5, 5), 45)).diagonal(), 1)


@given(angles, st.floats(2, 30), angles, st.floats(0, 1))
def test_a_grating_turns_and_inverts_with_its_angles(orientation, period, phase, contrast):
    one = grating((9, 9), orientation, period, phase, contrast)
    turned = grating((9, 9), orientation + 90, period, phase, contrast)
    assert np.allclose(np.rot90(one), turned, atol=1e-5)
    assert np.allclose(one + grating((9, 9), orientation, period, phase + 180, contrast), 1)
    assert np.abs(one - 0.5).max() <= contrast / 2 + 1e-6


def test_a_grating_has_its_period_contrast_and_drift():
    first, later = grating((24, 3), period=8, phase=[0, 45], contrast=0.4, centre=(0, 0))
    assert np.flatnonzero(first[:, 0] == first.max()).tolist() == [0, 8, 16]
    assert np.ptp(first) / (first.max() + first.min()) == pytest.approx(0.4)
    assert np.allclose(later[:-1], first[1:])


def test_an_aperture_leaves_the_background():
    settings = {"shape": (20, 30), "orientation": 30, "centre": (6, 20)}
    away = np.hypot(*(positions((20, 30)) - (6, 20)).transpose(2, 0, 1))
    shown = grating(**settings, aperture=9)
    assert (shown[away >= 5] == 0.5).all()
    assert np.allclose(shown[away <= 4], grating(**settings)[away <= 4])
    assert not grating(**settings, aperture=9, background=0)[away >= 5].any()


@given(angles, st.floats(4, 10), st.floats(2, 4), st.floats(10, 14), st.floats(10, 18))
def test_bars_and_spots_have_their_area_and_centre(orientation, length, width, row, column):
    shape, centre = (25, 29), (row, column)
    for image, area in (
        (bar(shape, orientation, length, width, centre), length * width),
        (1 - spot(shape, centre, length, level=0, background=1), np.pi * length**2 / 4),
    ):
        assert image.sum() == pytest.approx(area, rel=0.1)
        assert np.allclose(np.tensordot(image, positions(shape)) / image.sum(), centre, atol=0.15)


def test_a_feature_is_placed_by_its_middle_and_cut_at_the_edge():
    feature, landmarks = np.arange(1, 16).reshape(3, 5) / 15, np.eye(8, 10, 9)
    inside, corner = placed((8, 10), feature, [(4, 5), (0, 0)], landmarks) - landmarks
    assert np.allclose(inside[3:6, 3:8], feature) and np.count_nonzero(inside) == 15
    assert np.allclose(corner[:2, :3], feature[1:, 2:]) and np.count_nonzero(corner) == 6


def test_noise_is_seeded_and_has_its_density(tiny_model):
    images = noise(tiny_model, 50, density=0.3)
    assert images.shape == (50, 28, 28) and images.mean() == pytest.approx(0.3, abs=0.01)
    assert (images == noise((28, 28), 50, 0.3)).all()
    assert (images != noise((28, 28), 50, 0.3, seed=1)).any()


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        (grating, {"period": 1.5}, "period must be at least 2, got 1.5"),
        (grating, {"contrast": [1, 50]}, "contrast must be from 0 to 1, got 50"),
        (grating, {"orientation": np.nan}, "orientation must be finite"),
        (grating, {"background": 0}, "an aperture"),
        (bar, {"orientation": "upright"}, "numbers for orientation"),
        (spot, {"centre": 3}, r"centre as \(row, column\)"),
        (noise, {"count": 5, "density": 1}, "density"),
        (placed, {"feature": np.ones((2, 3)), "centre": (1, 1)}, "odd sides"),
        (placed, {"feature": [[1]], "centre": (1, 1), "landmarks": np.eye(3)}, "landmarks"),
        (placed, {"feature": [[1]], "centre": (1, 1), "landmarks": np.ones((8, 8, 3))}, "landm"),
    ],
)
def test_impossible_settings_are_refused(make, settings, message):
    with pytest.raises(ValueError, match=message):
        make((8, 8), **settings)
