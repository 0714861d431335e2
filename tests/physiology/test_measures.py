"""Measurements recover what was planted in a network, and agree with its recording."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import quantities as pq
from elephant.statistics import fanofactor, time_histogram
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from neo import SpikeTrain
from scripts import ROOT

from snn_ww import SpikingSOM, WhatWhereSOM, load
from snn_ww import physiology as ph
from snn_ww.network.weights import PlaceFields
from snn_ww.physiology import electrode
from snn_ww.support import limits

ANGLES = np.arange(12) * 15.0
SMALL = {"what_units": 12, "what_windows": 2000, "map_shape": (3, 3), "epochs": 1}
SCANNING = ["paper", "divergent", "poisson"]


@pytest.fixture(scope="module")
def models(sample, tiny_model):
    images, common = sample.train_images[:60], SMALL | {"random_state": 0}
    return {
        "cortex": load(ROOT / "models/mnist-cortex.npz"),
        "paper": tiny_model,
        "divergent": WhatWhereSOM.from_preset("divergent", slow_features=4, **common).fit(images),
        "poisson": WhatWhereSOM.from_preset("poisson", **common).fit(images),
    }


@pytest.fixture(scope="module")
def digits(sample):
    return sample.test_images[:100] / 255


def changed(model, name, **parts):
    model, network = copy(model), model.network_
    model.network_ = network.with_layers(replace(network[name], **parts))
    return model


def with_stripes(model, kind):
    """The model with a bright stripe at each of `ANGLES` as its what weights, and those cells."""
    side = 7 if kind == "cortex" else 5
    down, right = np.indices((side, side)).reshape(2, -1, 1) - side // 2
    across = right * np.sin(np.radians(ANGLES)) + down * np.cos(np.radians(ANGLES))
    stripes = np.cos(2 * np.pi * across / 6).T
    on, off = np.maximum(stripes, 0), np.maximum(-stripes, 0)
    layouts = {"cortex": np.dstack([on, off]).reshape(12, -1), "divergent": np.hstack([on, off])}
    planted, weights = layouts.get(kind, on), np.zeros_like(model.network_["what"].weights)
    weights[:12] = planted / np.linalg.norm(planted, axis=1, keepdims=True)
    cells = ph.column_cells(model)[:12] if kind == "cortex" else np.arange(12)
    return changed(model, "what", weights=weights), cells, stripes


def correlations(fields, weights):
    """The correlation of each field with each row of weights."""
    return np.corrcoef(fields.reshape(len(weights), -1), weights)[: len(weights), len(weights) :]


@pytest.mark.parametrize("kind", ["cortex", *SCANNING])
def test_planted_orientations_are_recovered(models, kind):
    """Stripes 30 degrees apart. A high threshold keeps a latency cell from winning by default."""
    model, cells, _ = with_stripes(models[kind], kind)
    weights = model.network_["what"].weights.copy()
    weights[::2] = 0
    strict = {"threshold": 0.8} if model.coding == "latency" else {}
    model, phases = changed(model, "what", weights=weights, **strict), 8 if kind == "cortex" else 2
    tuning = ph.orientation_tuning(
        model, cells=cells[1::2], trials=phases // 2, phases=phases, period=6
    )
    assert np.abs((tuning.preferred - ANGLES[1::2] + 90) % 180 - 90).max() < 7.5
    own = np.arange(1, 12, 2)
    assert (tuning.mean[range(6), own] > tuning.mean[range(6), own - 6]).all()


@pytest.mark.parametrize("kind", SCANNING)
def test_planted_windows_are_recovered_around_the_fixation(models, kind):
    model, cells, stripes = with_stripes(models[kind], kind)
    fields = ph.receptive_fields(model, ph.noise(model, 60, 0.3), cells=cells)
    near = np.abs(fields.rows) <= 2
    matches = correlations(fields.values[:, near][:, :, near], stripes)
    assert fields.frame == "eye" and matches.diagonal().min() > 0.75
    assert list(matches.argmax(axis=1)) == list(range(12))


def test_a_learned_receptive_field_matches_its_own_cells_weights_best(models):
    model = models["cortex"]
    cells = ph.column_cells(model, position=(8, 18))
    fields = ph.receptive_fields(model, ph.noise(model, 1000, 0.5), cells=cells)
    weights = model.network_["what"].weights
    matches = correlations(fields.values[:, 5:12, 15:22], weights[:, ::2] - weights[:, 1::2])
    assert np.mean(matches.argmax(axis=1) == np.arange(96)) > 0.9
    assert np.median(matches.diagonal()) > 0.8
    assert (np.abs(fields.peaks[fields.spikes >= 50] - (8, 18)) <= 3).all()


def test_the_second_branchs_column_looks_where_it_is_said_to(models):
    model = models["cortex"]
    cells = ph.column_cells(model, "what_1", (19, 7))
    spots = ph.spot(model, ph.positions(model, 3))
    spikes = ph.present(model, spots, cells=cells).counts.sum(axis=(2, 3))
    centre = np.tensordot(spikes, ph.positions(model, 3)) / spikes.sum()
    assert len(cells) == 192 and np.abs(centre - (19, 7)).max() < 1.5


def test_spots_show_the_centre_and_surround_of_retinal_cells(models):
    model, on = models["cortex"], 2 * (28 * 10 + 17)
    spots = ph.spot(model, ph.positions(model)[5:16, 12:23], diameter=1)
    fields = ph.receptive_fields(model, spots, "retina", [on, on + 1])
    assert fields.peaks[0].tolist() == [10, 17]
    assert fields.values[0, 10, 17] > 0 > fields.values[1, 10, 17]
    assert fields.values[0, 10, 19] < 0 < fields.values[1, 10, 19]


def test_a_moved_bar_finds_the_grid_of_place_fields(models):
    model, *_ = with_stripes(models["cortex"], "cortex")
    fields = ph.place_fields(model, ph.bar((7, 7), 90, 7), cells=6 * 16 + np.arange(16))
    grid = np.stack(np.meshgrid(fields.rows, fields.columns, indexing="ij"), axis=-1)
    centres = np.tensordot(fields.values, grid) / fields.values.sum(axis=(1, 2))[:, None]
    planted = 13 + 6 * (np.argwhere(np.ones((4, 4))) - 1.5)
    assert fields.unit == "Hz" and np.abs(centres - planted).max() < 2


def test_latencies_among_landmarks_find_the_divergent_place_fields(models):
    model, *_ = with_stripes(models["divergent"], "divergent")
    corners = ph.spot(model, [(2, 2), (2, 25), (25, 2), (25, 25)], 4).max(axis=0)
    cells = 12 * np.array([5, 6, 9, 10]) + 6  # the middle four places of the upright stripe
    fields = ph.place_fields(model, ph.bar((7, 7), 90, 7), cells=cells, step=3, landmarks=corners)
    assert fields.unit == "s"
    assert (fields.peaks > 13.5).tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.mark.parametrize("kind", ["paper", "poisson"])
def test_planted_place_fields_are_recovered_in_the_object_frame(models, kind):
    model, means = copy(models[kind]), np.array([[-0.6, -0.2], [0.1, 0.6], [0.5, -0.5]])
    covariances = np.tile(0.01 * np.eye(2), (36, 1, 1))
    planted = PlaceFields(np.arange(36) // 3, np.ones(36), np.tile(means, (12, 1)), covariances)
    sheet = replace(model.network_["map"], weights=np.ones((len(model.map_), 36)))
    where = replace(model.network_["where"], fields=planted)
    model.network_ = model.network_.with_layers(where, sheet)
    discs = (
        ph.spot(model, [(9, 9), (18, 17), (9, 18)], [12, 14, 13])
        * ph.noise(model, 20, 0.7)[:, None]
    )
    fields = ph.fixation_fields(model, discs, bins=10)
    rates = fields.values.reshape(12, 3, 10, 10).sum(axis=0)
    own = np.abs(means[..., None] - fields.rows).argmin(axis=2)
    at_means = rates[:, own[:, 0], own[:, 1]]
    assert (at_means * (1 - np.eye(3))).max() < 0.1 * at_means.diagonal().min()
    assert np.isnan(rates[:, 0, 0]).all()


def test_a_rate_map_divides_by_the_time_spent(models, digits):
    """The interneuron fires once in each fixation of 20 ms that has a winner."""
    fields = ph.fixation_fields(models["paper"], digits[:10], "what_inhibition")
    assert np.allclose(fields.values[~np.isnan(fields.values)], 50)
    dot = ph.spot((28, 28), (6, 21), 1)
    fields = ph.fixation_fields(models["paper"], dot, "pixels", [12], bins=28, frame="image")
    assert np.allclose(fields.peaks, [[6, 21]]) and np.nansum(fields.values) == pytest.approx(50)


def test_a_chosen_scan_path_gives_the_same_rate_maps_in_any_order(models, digits):
    model = models["paper"]
    read, jumped = (
        ph.fixation_fields(m, digits[:3]) for m in (model, model.with_scan_path("random"))
    )
    assert read.spikes.any() and np.allclose(read.values, jumped.values, equal_nan=True)
    staring = ph.present(model.with_scan_path([(14, 14)] * 3), ph.bar(model))
    assert staring.durations == pytest.approx([0.06]) and staring.rates.max() == pytest.approx(50)


@pytest.mark.parametrize("kind", ["cortex", *SCANNING])
def test_counts_and_latencies_are_those_of_a_recording(models, digits, kind):
    model, stimuli = models[kind], np.stack([digits[0], 0 * digits[0], digits[1]])
    recording = model.record(stimuli, trials=2)
    for layer, spikes in recording.items():
        responses = ph.present(model, stimuli, layer, trials=2)
        for index, counts in enumerate(responses.counts.reshape(6, -1)):
            own = spikes.neurons[spikes.between(*recording.image_times[index : index + 2])]
            assert (counts == np.bincount(own, minlength=spikes.size)).all(), layer
        assert (np.isnan(responses.latencies) == (responses.counts == 0)).all()
        assert not responses.rates[1].any()
    first = recording["map"].times[0] - recording.readout_times[0]
    assert np.nanmin(ph.present(model, stimuli[0], "map").latencies) == pytest.approx(first)


@pytest.mark.filterwarnings("ignore:The 'copy' argument in Quantity")
@pytest.mark.parametrize(("kind", "layer"), [("cortex", "slow"), ("poisson", "what")])
def test_the_psth_is_elephants(models, digits, kind, layer):
    recording = models[kind].record(digits[:1], [layer], trials=3)
    spikes, cell = recording[layer], np.bincount(recording[layer].neurons).argmax()
    starts = recording.fixation_times if kind == "poisson" else recording.image_times[:-1]
    stop, times = recording.cycle, spikes.times[spikes.neurons == cell] + recording.dt / 2
    trains = [
        SpikeTrain(times[(times > start) & (times < start + stop)] - start, stop, "s")
        for start in starts
    ]
    theirs = time_histogram(trains, 0.01 * pq.s, output="rate").rescale("Hz").magnitude.ravel()
    ours = ph.psth(models[kind], digits[0], layer, [cell], trials=3, bin_width=0.01)
    assert theirs.max() > 1 and np.allclose(ours.rates[0], theirs)


def test_a_psth_integrates_to_the_count_with_a_short_last_bin(models, digits):
    found = ph.psth(models["cortex"], digits[:2], "slow", trials=2, bin_width=0.03)
    counts = ph.present(models["cortex"], digits[:2], "slow", trials=2).counts
    assert np.allclose(found.edges, [0, 0.03, 0.06, 0.09, 0.1])
    assert np.allclose(found.rates @ np.diff(found.edges), counts.mean(axis=1))


def test_the_fano_factor_tells_a_poisson_retina_from_a_regular_one(models, digits):
    regular, digit = models["cortex"], digits[0]
    rates = regular.network_["retina"].rates(digit[None])[0]
    cells, model = np.flatnonzero(rates > 50), copy(regular).set_params(coding="poisson")
    responses = ph.present(model, digit, "retina", cells, trials=40)
    fano = ph.fano_factor(responses)
    assert np.mean(responses.rates / rates[cells]) == pytest.approx(1, abs=0.02)
    assert fano.mean() == pytest.approx(1 - rates[cells].mean() / 1000, abs=0.05)  # a binomial's
    trains = [SpikeTrain(np.zeros(count), 1, "s") for count in responses.counts[:, 0]]
    assert fano[0] == pytest.approx(fanofactor(trains) * 40 / 39)
    assert 0 < ph.fano_factor(ph.present(regular, digit, "retina", cells, 10)).mean() < 0.05


def test_batches_keep_within_the_limit_and_change_nothing(models, digits, monkeypatch):
    model, stimuli = copy(models["cortex"]).set_params(trial=7), digits[[0, 1, 0]]
    whole = ph.present(model, stimuli, "slow", trials=3).counts
    assert len(np.unique(whole.reshape(9, -1), axis=0)) == 9
    monkeypatch.setattr(limits, "RECORDED_VALUES", 6000)
    monkeypatch.setattr(electrode, "BATCH_VALUES", 6000)
    with pytest.raises(ValueError, match="a recording holds at most"):
        model.record(stimuli, ["slow"], trials=3)
    assert (ph.present(model, stimuli, "slow", trials=3).counts == whole).all()
    assert model.trial == 7


def test_stimuli_reach_any_model_unaltered(sample):
    model = WhatWhereSOM(preprocess="drawing", random_state=0, **SMALL)
    model.fit(255 - sample.train_images[:60])
    stimuli = ph.bar(model, [0, 30], centre=(5, 20), level=0.6, background=0.1)
    [epochs] = electrode.Electrode(model, stimuli, "what", None, 1).show()
    assert (epochs.recording.images == stimuli).all()
    assert (model.record(stimuli).images != stimuli).any()


def responses_of(rates):
    """For rates of the shape (values, trials, cells)."""
    return ph.Responses(rates, rates * np.nan, np.ones(rates.shape[:2]), np.arange(rates.shape[2]))


@given(st.floats(0, 179), st.floats(0.01, 1))
def test_a_cosine_has_its_own_peak_and_half_its_depth_as_selectivity(peak, depth):
    curve = 1 + depth * np.cos(np.radians(2 * (ANGLES - peak)))
    tuning = ph.tuning_curves(responses_of(curve[:, None, None] * [[1], [3]]), ANGLES, 180)
    assert tuning.preferred[0] == pytest.approx(peak, abs=1e-6)
    assert tuning.selectivity[0] == pytest.approx(depth / 2)
    assert np.allclose(tuning.mean, 2 * curve) and np.allclose(tuning.spread, curve)


@given(arrays(int, (12, 2, 3), elements=st.integers(0, 9)))
def test_selectivity_is_a_share_and_ignores_a_turn(counts):
    one, turned = (ph.tuning_curves(responses_of(counts), ANGLES + by, 180) for by in (0, 40))
    assert np.allclose(one.selectivity, turned.selectivity, equal_nan=True)
    assert not (one.selectivity > 1 + 1e-12).any()


@pytest.mark.parametrize("cycle", [None, 180])
def test_flat_and_silent_cells_prefer_nothing(cycle):
    counts = np.column_stack([np.zeros(12), np.ones(12), ANGLES == 45])[:, None]
    tuning = ph.tuning_curves(responses_of(counts), ANGLES, cycle)
    assert np.allclose(tuning.preferred, [np.nan, np.nan, 45], equal_nan=True)


BLANK, FLAT = np.zeros((2, 28, 28)), responses_of(np.ones((4, 1, 1)))


@pytest.mark.parametrize(
    ("kind", "measure", "message"),
    [
        ("paper", lambda m: ph.present(m, BLANK + 255), "from 0 to 1.*preprocessing_.apply"),
        ("paper", lambda m: ph.present(m, BLANK * np.nan), "from 0 to 1"),
        ("paper", lambda m: ph.present(m, BLANK[:, :20]), r"shape \(..., 28, 28\)"),
        ("paper", lambda m: ph.present(m, BLANK, "slow"), "layer must be among"),
        ("paper", lambda m: ph.present(m, BLANK, cells=[12]), "from 0 to 11"),
        ("paper", lambda m: ph.present(m, BLANK, cells=[1, 1]), "each cell once"),
        ("paper", lambda m: ph.present(m, BLANK, trials=0), "trials must be"),
        ("paper", lambda m: ph.present(copy(m).set_params(backend="rate"), BLANK), "spiking"),
        (
            "paper",
            lambda m: ph.present(SpikingSOM(map_shape=(2, 2)).fit(np.eye(4)), BLANK),
            "of images",
        ),
        ("paper", lambda m: ph.psth(m, BLANK, bin_width=5), "up to 0.02 s"),
        ("paper", lambda m: ph.psth(m, BLANK, bin_width=0.0015), "whole steps"),
        ("paper", lambda m: ph.place_fields(m, [[1]]), "give landmarks"),
        ("paper", lambda m: ph.present(m.with_scan_path([[(1, 1)], [(2, 2)]]), BLANK), "one scan"),
        ("paper", lambda m: ph.column_cells(m), "columns on a retina"),
        ("paper", lambda m: ph.orientation_tuning(m, period=[4, 8]), "one value for each"),
        ("paper", lambda m: ph.fano_factor(FLAT), "at least 2 trials"),
        ("paper", lambda m: ph.tuning_curves(FLAT, [0, 60, 120, 180], 180), "without the end"),
        ("paper", lambda m: ph.tuning_curves(FLAT, [0, 1]), "4 finite values"),
        ("paper", lambda m: ph.tuning_curves(FLAT, range(4)).selectivity, "circular"),
        ("divergent", lambda m: ph.place_fields(m, [[1]]), "give landmarks"),
        ("divergent", lambda m: ph.fixation_fields(m, BLANK), "use place_fields"),
        ("cortex", lambda m: ph.present(m, BLANK, trials=1000), "fewer cells"),
        ("cortex", lambda m: ph.column_cells(m, position=(3, 28)), "within"),
    ],
)
def test_what_cannot_be_measured_is_refused(models, kind, measure, message):
    with pytest.raises(ValueError, match=message):
        measure(models[kind])
