"""Lesions, stimulation and perturbations of one layer in the retinotopic circuit."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from circuits import SPIKING, assert_fires_as_recorded, assert_same_recordings, changed
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from small_models import crops, small_cortex, untrained_cortex

from snn_ww import load
from snn_ww.parameters.interventions import Lesion, Perturbation, Stimulation, parsed

LAYERS = ["retina", "what", "where", "slow", "map"]
SIZES = dict(zip(LAYERS, (240, 150 + 84, 20 + 28, 8, 9), strict=True))
IN_ONE_NETWORK = (
    Lesion("retina", range(100, 120)),
    Lesion("what", range(1, 234, 4)),
    Lesion("map", [4]),
    Stimulation("what", range(140, 160), strength=0.13, start=0.01, stop=0.03),
    Stimulation("where", strength=-0.003),
    Stimulation("map", [0, 4], strength=0.1, start=0.005),
    Perturbation("what", inhibition_delay=0.002, mismatch=0.1),
    Perturbation("slow", weight_bits=4, dead_cells=0.2),
)
EVERYTHING = (
    *IN_ONE_NETWORK,
    Lesion("what_inhibition", range(10, 35)),
    Perturbation("what_1", jitter=0.002, spike_loss=0.1),
)


def under(*interventions, **params):
    return changed(small_cortex(), interventions=interventions, **params)


def record(*interventions, images=3, **params):
    return under(*interventions, **params).record(crops()[:images])


@settings(max_examples=25)
@given(st.sampled_from(LAYERS), st.data())
def test_lesioned_cells_are_silent_and_earlier_layers_fire_as_before(layer, data):
    cells = data.draw(st.sets(st.integers(0, SIZES[layer] - 1), min_size=1))
    intact, lesioned = record(), record(Lesion(layer, cells))
    assert not lesioned.counts(layer)[:, list(cells)].any()
    for earlier in LAYERS[: LAYERS.index(layer)]:
        np.testing.assert_array_equal(lesioned[earlier].times, intact[earlier].times)
    if layer in ("retina", "where", "slow"):  # whose cells do not compete
        np.testing.assert_array_equal(
            *(np.delete(each.counts(layer), list(cells), axis=1) for each in (intact, lesioned))
        )


@pytest.mark.parametrize("layer", LAYERS)
def test_without_any_one_layer_there_is_no_answer(layer):
    assert (
        under(Lesion(layer)).winners(crops()[:10]).max() == -1 < under().winners(crops()[:10]).max()
    )


def test_a_lesioned_cell_frees_its_rivals_and_a_stimulated_one_silences_them():
    counts = record().counts("what")[0, :150].reshape(30, 5)
    column, feature = np.unravel_index(counts.argmax(), counts.shape)
    cell, rivals = 5 * column + feature, np.setdiff1d(range(5), feature) + 5 * column
    lesioned = record(Lesion("what", cell)).counts("what")[0]
    assert lesioned[rivals].sum() > counts.ravel()[rivals].sum()
    forced = record(Stimulation("what", rivals[0], strength=2)).counts("what")[0]
    assert forced[rivals[0]] == 40 and forced[cell] < counts.max() / 2


def test_without_its_interneuron_only_that_column_fires_more():
    intact = record()
    column = 30 + intact.counts("what_inhibition")[0, 30:].argmax()  # in the second branch
    freed = record(Lesion("what_inhibition", column))
    assert not freed.counts("what_inhibition")[:, column].any()
    more = (freed.counts("what") - intact.counts("what"))[0]
    own = 150 + 7 * (column - 30) + np.arange(7)
    assert more[own].sum() > 0 and not np.delete(more, own).any()


def test_a_current_charges_a_cell_from_start_to_stop_in_each_image():
    pulse = Stimulation("slow", [2], strength=0.02, start=0.01, stop=0.02)
    traced = under(pulse, pulse).record(0 * crops()[:2], voltages=["slow"])
    steps = np.arange(1, 41)
    charged = 0.04 * (1 - 0.99 ** np.clip(steps - 10, 0, 10)) / 0.01
    expected = np.outer(charged * 0.99 ** np.clip(steps - 20, 0, None), np.arange(8) == 2)
    np.testing.assert_allclose(traced.voltages["slow"].values, np.tile(expected, (2, 1)), atol=1e-3)


def test_stimulation_makes_a_map_cell_win_unless_it_is_lesioned():
    drive, x = Stimulation("map", [7], strength=1.5), crops()[:10]
    assert set(under(drive).winners(x)) == {7} != set(under().winners(x))
    assert 7 not in under(drive, Lesion("map", [7])).winners(x)


@pytest.mark.parametrize(
    ("name", "value", "layers"),
    [
        ("jitter", 0.002, LAYERS),
        ("spike_loss", 0.05, LAYERS),
        ("inhibition_delay", 0.003, ["what", "map"]),
        ("dead_cells", 0.3, LAYERS[1:]),
        ("weight_bits", 3, LAYERS[1:]),
        ("mismatch", 0.2, LAYERS[1:]),
    ],
)
def test_a_perturbation_of_each_layer_adds_up_to_the_models(name, value, layers):
    each, intact = [Perturbation(layer, **{name: value}) for layer in layers], record(images=100)
    assert_same_recordings(record(*each, images=100), record(images=100, **{name: value}))
    for one in each:
        alone = record(one, images=100)
        same = [np.array_equal(alone[layer].times, intact[layer].times) for layer in LAYERS]
        assert LAYERS[same.index(False)] == one.layer


def test_both_simulators_fire_alike():
    assert_same_recordings(
        *(under(*EVERYTHING, backend=b).record(crops()[:2], voltages=LAYERS[1:]) for b in SPIKING)
    )


def test_the_brian2_network_fires_as_recorded():
    assert_fires_as_recorded(under(*IN_ONE_NETWORK), crops()[:2])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_each_layer_learns_from_the_spikes_of_the_treated_network(method):
    def learned(*interventions):
        model = untrained_cortex(interventions=interventions)
        network = getattr(model, method)(crops()[:30]).network_
        return {name: network[name].weights for name in ("what", "what_1", "slow", "map")}

    intact = learned()
    for intervention, altered in (
        (Lesion("what", range(150, 234, 7)), ["what_1", "slow", "map"]),
        (Lesion("what_inhibition", range(30)), ["what", "slow", "map"]),
        (Perturbation("slow", spike_loss=0.5), ["slow", "map"]),
        (Stimulation("map", [0], strength=0.5), ["map"]),
    ):
        treated = learned(intervention)
        assert [n for n in intact if not np.array_equal(intact[n], treated[n])] == altered


@pytest.mark.slow
def test_both_simulators_learn_alike():
    first, second = (
        untrained_cortex(interventions=EVERYTHING, backend=b).partial_fit(crops()[:4]).network_
        for b in SPIKING
    )
    assert first == second


def test_tables_stand_for_interventions_and_both_are_saved(tmp_path):
    tables = json.loads(json.dumps([each.table() for each in EVERYTHING]))
    assert parsed(tables) == EVERYTHING
    assert clone(under(*EVERYTHING)).interventions == EVERYTHING
    tables[0]["cells"], tables[1]["cells"] = np.arange(100, 120), np.arange(1, 234, 4)
    expected = record(*EVERYTHING)
    for index, interventions in enumerate((EVERYTHING, tables)):
        under(*interventions).save(path := tmp_path / f"{index}.npz")
        loaded = load(path)
        assert list(loaded.interventions) == [each.table() for each in EVERYTHING]
        assert_same_recordings(loaded.record(crops()[:3]), expected)


@pytest.mark.parametrize(
    ("interventions", "cause"),
    [
        (Lesion("what"), "interventions must be a list"),
        (["what"], "must each be a Lesion, Stimulation or Perturbation"),
        ([{"lesion": "what", "cell": 1}], r"the keys of a lesion among \['cells'\], got 'cell'"),
        ([{"stimulation": "map"}], "expected a stimulation's strength, got none"),
        ([{"perturbation": "map"}], "expected a perturbation of 'map', such as"),
        ([{"lesion": "what", "cells": []}], "cells must name at least one cell"),
        ([{"lesion": "what", "cells": [-1]}], "cells must be greater than or equal to 0"),
        ([{"lesion": "what", "cells": [0.5]}], "cells must be a valid integer"),
        ([{"lesion": "what", "cells": np.ones(3, bool)}], "cells must be a valid integer"),
        ([Lesion("what", [234])], "cells of what must be integers from 0 to 233, got 234"),
        ([Lesion("slow_inhibition")], "expected a lesion of one of"),
        ([Stimulation("map_inhibition", strength=1)], "expected a stimulation of one of"),
        ([Stimulation("retina", strength=1)], "it is a sensor"),
        ([Stimulation("map", strength=1, start=0.04)], "'map': .* within the duration"),
        ([Stimulation("map", strength=1, stop=0.0105)], "stop in whole milliseconds"),
        ([Perturbation("what", leak=5)], "has its own tau"),
        ([Perturbation("slow", inhibition_delay=0.001)], "its cells do not compete"),
        ([Perturbation("what", spike_loss=2)], "'what': spike_loss must be less than or equal"),
        ([Perturbation("what", jitter=0.001)] * 2, "expected one jitter of 'what', got 2"),
    ],
)
def test_impossible_interventions_are_refused(interventions, cause):
    with pytest.raises(ValueError, match=cause):
        under().set_simulation(interventions=interventions)
    with pytest.raises(ValueError, match=cause):
        untrained_cortex(interventions=interventions).fit(crops())


def test_nothing_ignores_an_intervention():
    with pytest.raises(ValueError, match="interventions need a spiking backend"):
        under(Lesion("map"), backend="rate").winners(crops())
    with pytest.raises(ValueError, match="got interventions"):
        under(Perturbation("map", weight_bits=4)).to_nir()
    with pytest.raises(ValueError, match="got jitter"):
        under(Perturbation("map", jitter=0.001)).brian2_network(crops()[:1])
    with pytest.raises(ValueError, match="expected a map_shape"):
        untrained_cortex(interventions=[Lesion("map", [0])], map_shape=None).fit(crops())


def test_the_manuals_examples_do_what_they_say():
    page, names = (Path(__file__).parents[2] / "docs/interventions.md").read_text("utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(block, names)
    assert names["intact"].winners == names["winner"] != 24
    assert names["lesioned"].winners[0] not in (-1, names["winner"])
    assert names["forced"].winners == 24
    assert len(names["freed"]["what"]) > len(names["intact"]["what"])
    np.testing.assert_array_equal(names["same"]["map"].times, names["freed"]["map"].times)
    assert names["recovered"].counts("retina")[0, :784].any()
