"""Plots of activity: rasters, competitions and a learning cycle."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from snn_ww import WhatWhereSOM, load_dataset, plots
from snn_ww.network import retina
from snn_ww.plasticity import learning_cycle
from snn_ww.recording import LayerSpikes


@pytest.fixture(scope="module")
def digits():
    return load_dataset("sample").train_images[:100, :, 3:25]


@pytest.fixture(scope="module")
def model(digits):
    small = {"what_units": 12, "what_windows": 2000, "where_samples": 100, "epochs": 2}
    return WhatWhereSOM(map_shape=(8, 11), random_state=0, **small).fit(digits)


@pytest.fixture(scope="module")
def recording(model, digits):
    images = np.stack([digits[0], 0 * digits[0], digits[1]])
    return model.record(images, voltages=["what", "where", "map"])


@pytest.fixture(scope="module")
def cycle(model, digits):
    return learning_cycle(model, digits[0], rate=0.2, sigma=2.5)


def panels(figure):
    return {ax.get_label(): ax for ax in figure.axes}


def drawn(ax, gid):
    return next(artist for artist in ax.get_children() if artist.get_gid() == gid)


def boundaries(ax, gid):
    return [segment[0, 0] for segment in drawn(ax, gid).get_segments()]


def test_raster_has_every_spike_and_the_images(recording):
    axes = panels(plots.raster(recording, figure=Figure()))
    assert list(axes) == ["stimulus", *recording]
    for name, spikes in recording.items():
        expected = np.column_stack([spikes.times, spikes.neurons])
        np.testing.assert_array_equal(drawn(axes[name], "spikes").get_xydata(), expected)
        np.testing.assert_array_equal(boundaries(axes[name], "images"), recording.image_times[1:3])
    shown = [ax.images[0].get_array() for ax in axes["stimulus"].child_axes]
    np.testing.assert_array_equal(shown, recording.images)
    assert f"winner {recording.winners[2]}" in [text.get_text() for text in axes["map"].texts]


def test_raster_of_an_interval_marks_its_fixations(recording):
    what = panels(plots.raster(recording, 1.01, 1.09, figure=Figure()))["what"]
    times = recording["what"].times
    inside = times[(times >= 1.01) & (times < 1.09)]
    assert len(inside) and drawn(what, "spikes").get_xdata().tolist() == inside.tolist()
    np.testing.assert_allclose(boundaries(what, "fixations"), [1.02, 1.04, 1.06, 1.08])


def test_raster_of_one_fixation_shows_its_window_and_its_own_spikes(model, recording):
    fixation = len(recording.fixation_times) - 150
    axes = panels(plots.raster(recording, fixation=fixation, figure=Figure()))
    window = retina.fixate(recording.images, 5).windows[fixation]
    image, close = (ax.images[0].get_array() for ax in axes["stimulus"].child_axes)
    np.testing.assert_array_equal(image, recording.images[2])
    np.testing.assert_allclose(close.ravel() / np.linalg.norm(close), window, atol=1e-6)
    times, pixels = drawn(axes["pixels"], "spikes").get_data()
    assert sorted(pixels) == np.flatnonzero(window).tolist()
    np.testing.assert_allclose(times, 10 * (1 - window[pixels]), atol=1e-5)
    (winner,) = drawn(axes["what"], "spikes").get_ydata()
    assert set(model.network_["where"].fields.bank[drawn(axes["where"], "spikes").get_ydata()]) == {
        winner
    }


def test_blank_image_gives_an_empty_raster(model, digits):
    blank = model.record(0 * digits[0])
    axes = panels(plots.raster(blank, figure=Figure()))
    assert [len(drawn(axes[name], "spikes").get_xdata()) for name in blank] == [0] * 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 2, "stop": 1}, "got 2 to 1"),
        ({"start": 100}, "within the recording's"),
        ({"stop": float("nan")}, "got 0 to nan"),
        ({"fixation": -1}, r"from 0 to \d+, got -1"),
        ({"fixation": 0, "start": 0}, "got both"),
    ],
)
def test_bad_views(recording, options, message):
    with pytest.raises(ValueError, match=message):
        plots.raster(recording, **options)


@pytest.mark.parametrize(("layer", "index"), [("what", 120), ("where", 120), ("map", 2)])
def test_competition_picks_out_the_cell_that_fires_as_it_crosses(recording, layer, index):
    ax = plots.competition(recording, layer, index, Figure().add_subplot())
    trace, (time,) = ax.lines[0], drawn(ax, "spikes").get_xdata()
    times, values = trace.get_data()
    np.testing.assert_allclose(times, np.arange(1, 21))
    level = np.interp(time, times, values)
    assert level == pytest.approx(recording.voltages[layer].threshold, abs=1e-3)
    assert trace.get_label().endswith("fires")
    assert len(ax.collections[0].get_segments()) == recording[layer].size - 4


def test_competition_needs_voltages(model, digits, recording):
    with pytest.raises(ValueError, match=r"one of \[\], got 'what'"):
        plots.competition(model.record(digits[0]))
    with pytest.raises(ValueError, match="got the silent image 1"):
        plots.competition(recording, "map", 1)


def test_learning_cycle_is_one_kohonen_step_on_a_copy(model, digits, cycle):
    assert cycle.winner == model.winners(digits[0])[0]
    np.testing.assert_array_equal(model.map_.weights, cycle.before)
    squares = ((model.map_.grid - model.map_.grid[cycle.winner]) ** 2).sum(axis=1)
    np.testing.assert_allclose(cycle.moves(), 0.2 * np.exp(-squares / (2 * 2.5**2)), atol=1e-5)


def test_wave_spreads_at_one_speed_from_the_winner(model, cycle):
    ax = plots.wave(cycle, Figure().add_subplot())
    lags = ax.images[0].get_array()
    column, row = drawn(ax, "winner").get_xydata()[0].astype(int)
    assert lags.shape == (8, 11) and lags[row, column] == 0 and 1 < lags.max() < 10
    away = np.hypot(*(model.map_.grid - (row, column)).T)
    assert np.corrcoef(away[away > 0], lags.ravel()[away > 0])[0, 1] > 0.9999


def test_stdp_window_shows_the_observed_changes(cycle):
    axes = panels(plots.stdp_window(cycle, Figure()))
    dots = axes["inputs"].collections[0]
    (leads, changes), before = dots.get_offsets().T, dots.get_array()
    assert len(leads) == len(cycle.pool) and leads.min() > 0
    np.testing.assert_allclose(np.polyfit(leads, changes + 0.2 * before, 1)[0], 0.02, rtol=1e-4)
    assert (axes["no spike"].collections[0].get_offsets()[:, 1] <= 0).all()
    lags, moves = axes["neighbours"].collections[0].get_offsets().T
    assert (np.diff(moves[np.argsort(lags)]) < 1e-6).all() and moves.max() == pytest.approx(0.2)

    frozen = panels(plots.stdp_window(replace(cycle, after=cycle.before), Figure()))
    for name in ("inputs", "neighbours"):
        assert not frozen[name].collections[0].get_offsets()[:, 1].any()


def test_cells_that_fire_many_times(cycle):
    def spikes(size, steps, neurons):
        return LayerSpikes(np.array(steps) * 1e-3, np.array(neurons), np.array(steps), size)

    pool = spikes(cycle.pool.size, [1, 6, 8, 30], [0, 0, 1, 2])
    bursting = replace(cycle, pool=pool, map=spikes(88, [2, 4, 5, 10], [9, 3, 4, 3]))
    assert bursting.winner == 3
    assert replace(cycle, map=spikes(88, [2, 4, 5, 10], [9, 3, 3, 9])).winner == 3
    np.testing.assert_allclose(bursting.leads()[:3], [3.5e-3, 2e-3, np.nan])
    np.testing.assert_allclose(bursting.lags()[[9, 3, 4, 0]], [-2e-3, 0, 1e-3, np.nan])
    assert plots.wave(bursting, Figure().add_subplot()).images[0].get_array().count() == 3


def test_poisson_coding(model, digits):
    poisson = copy(model).set_params(coding="poisson")
    recording = poisson.record(digits[0], voltages="what")
    what = recording["what"]
    fixation = int(what.times[len(what) // 2] // recording.cycle)
    own = what.steps // round(recording.cycle / recording.dt) == fixation
    axes = panels(plots.raster(recording, fixation=fixation, figure=Figure()))
    assert drawn(axes["what"], "spikes").get_ydata().tolist() == what.neurons[own].tolist()

    ax = plots.competition(recording, "what", fixation, Figure().add_subplot())
    assert "(mV)" in ax.get_ylabel()
    assert len(drawn(ax, "spikes").get_xdata()) == np.bincount(what.neurons[own]).max() > 1

    cycle = learning_cycle(poisson, digits[0])
    axes = panels(plots.stdp_window(cycle, Figure()))
    away, moves = axes["neighbours"].collections[0].get_offsets().T
    assert moves[away.argsort()[:5]].mean() > moves[away.argsort()[-5:]].mean()


def test_learning_cycle_refusals(model, digits):
    for subject, image, options, message in (
        (model, 0 * digits[0], {}, "got a silent one"),
        (model, digits[:2], {}, "expected one image, got 2"),
        (model, digits[0], {"sigma": 0}, "got 0.1 and 0"),
        (copy(model).set_params(backend="rate"), digits[0], {}, "got 'rate'"),
    ):
        with pytest.raises(ValueError, match=message):
            learning_cycle(subject, image, **options)
