"""The errors of a map, against maps whose errors are known."""

from dataclasses import replace

import numpy as np
import pytest

from snn_ww import SpikingSOM
from snn_ww.topology import map_errors


@pytest.mark.parametrize("backend", ["event", "rate"])
@pytest.mark.parametrize(
    ("shape", "order", "error"),
    [((1, 4), [0, 1, 2, 3], 0), ((1, 4), [0, 2, 1, 3], 2 / 3), ((2, 2), [0, 2, 3, 1], 0)],
)
def test_a_line_of_cells_in_order_and_twisted(backend, shape, order, error):
    model = SpikingSOM(map_shape=shape, backend=backend, random_state=0).fit([[0], [30]])
    model.map_ = replace(model.map_, weights=np.array(order)[:, None] / 3)
    assert map_errors(model, [[1], [12], [27]]) == pytest.approx((2, error), abs=1e-3)


def test_silent_images_are_left_out(tiny_model, sample):
    images, blank = sample.test_images[:20], np.zeros((1, 28, 28), np.uint8)
    assert map_errors(tiny_model, np.vstack([images, blank])) == map_errors(tiny_model, images)
    with pytest.raises(ValueError, match="only silent"):
        map_errors(tiny_model, blank)
