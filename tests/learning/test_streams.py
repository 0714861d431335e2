"""What `partial_fit` keeps, skips and refuses between calls."""

import numpy as np
import pytest

from snn_ww import SpikingSOM, WhatWhereSOM, load

TINY = {"what_units": 8, "what_windows": 1000, "map_shape": (3, 3), "random_state": 0}
CENTRES = np.array([[0, 0], [0, 9], [9, 0], [9, 9]])


def test_a_settled_map_keeps_its_labels_and_takes_in_a_new_class(tmp_path):
    y = np.arange(400) % 4
    x = CENTRES[y] + np.random.default_rng(0).normal(0, 0.3, (400, 2))
    som = SpikingSOM(map_shape=(2, 2), random_state=0).fit(x, np.where(y < 3, y, -1))
    som.partial_fit(x[:1], y[:1], classes=[0, 1, 2, 3])
    assert som.predict(CENTRES[:3]).tolist() == [0, 1, 2]
    som.partial_fit(x[3:40:4], y[3:40:4]).save(tmp_path / "som.npz")
    assert load(tmp_path / "som.npz").predict(CENTRES).tolist() == [0, 1, 2, 3]


def test_blank_images_at_the_start_of_a_stream_are_passed_over(sample):
    images = sample.train_images[:30]
    late = np.concatenate([np.zeros((100, 28, 28), np.uint8), images])
    a, b = (WhatWhereSOM(**TINY).partial_fit(x) for x in (images, late))
    np.testing.assert_array_equal(a.map_.weights, b.map_.weights)


@pytest.mark.parametrize(
    "change",
    [{"map_shape": (4, 4)}, {"window": 7}, {"what_units": 9}, {"threshold": 0.8}, {"saccades": 5}],
)
def test_a_stream_refuses_a_parameter_that_could_have_no_effect(sample, change):
    model = WhatWhereSOM(**TINY).partial_fit(sample.train_images[:20])
    with pytest.raises(ValueError, match=f"expected {next(iter(change))}=.*, got .*: call fit"):
        model.set_params(**change).partial_fit(sample.train_images[20:40])
    assert model.network_.last.seen == 20
