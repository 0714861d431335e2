"""A `SpikingSOM` is a network too, so it is recorded and opened in Brian2."""

import numpy as np
import pytest
from circuits import SPIKING, assert_fires_as_recorded, assert_same_recordings, changed

from snn_ww import SpikingSOM

TABLE = np.vstack([np.zeros(3), np.random.default_rng(0).random((40, 3))])
ROWS = {"zeros": TABLE[:4], "outlier": np.vstack([TABLE[:3], [-6, 0.3, 9]])}


@pytest.fixture(scope="module")
def som():
    return SpikingSOM(map_shape=(2, 3), random_state=0).fit(TABLE)


@pytest.mark.slow
@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
def test_each_row_makes_its_winner_fire(som, rows):
    event, brian = (changed(som, backend=name).record(rows, voltages="map") for name in SPIKING)
    assert list(event) == ["vectors", "map", "map_inhibition"]
    np.testing.assert_array_equal(event["map"].neurons, som.winners(rows))
    assert_same_recordings(event, brian)


@pytest.mark.parametrize("coding", ["latency", "poisson"])
@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
def test_one_brian2_network_fires_the_recorded_spikes(som, rows, coding):
    times = {"map_time": 0.1} if coding == "poisson" else {}
    assert_fires_as_recorded(changed(som, coding=coding, **times), rows)
