"""A network is a frozen value, and refuses layers that do not fit together."""

import pickle
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snn_ww import WhatWhereEncoder, WhatWhereSOM
from snn_ww.network import Network, preset
from snn_ww.network.columns import Wiring, all_to_all
from snn_ww.network.layers import Competition, GridPool, KohonenMap, Linear, PlaceCells, Relay
from snn_ww.network.leaky import most_spikes
from snn_ww.network.sensors import Patches, WholeImage, Windows
from snn_ww.parameters.presets import PRESETS

EYE, WHAT = Windows("pixels", 3), Competition("what", "pixels", 4)
WHERE = PlaceCells("where", "what")


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_is_a_value(name):
    network = preset(name)
    twin = pickle.loads(pickle.dumps(network))
    assert twin == network == Network(network.layers) and hash(twin) == hash(network)
    assert network != preset(name, epochs=123)


def test_a_change_makes_a_new_network_and_leaves_the_old_one(tiny_model):
    network = tiny_model.network_
    with pytest.raises(FrozenInstanceError):
        network["what"].threshold = 0.1
    with pytest.raises(ValueError, match="read-only"):
        network["what"].weights[0] = 0
    other = network.with_layers(replace(network["what"], weights=network["what"].weights / 2))
    assert other != network and other["map"] is network["map"]
    with pytest.raises(KeyError, match=r"one of \['pixels', .*got 'wat'"):
        network.with_layers(replace(WHAT, name="wat"))


@pytest.mark.parametrize("before", [["what"], ["what", "where"], ["pixels"]], ids=str)
@pytest.mark.parametrize("after", [["what"], ["what", "where"], ["pixels"]], ids=str)
def test_a_replaced_layer_gets_its_relays_anew(before, after):
    network, new = Network([EYE, WHAT, WHERE, Competition("s", before)]), Competition("s", after, 7)
    assert network.with_layers(new) == Network([EYE, WHAT, WHERE, new])
    assert network.with_layers(network["s"]) == network


@pytest.mark.parametrize(
    ("model", "branches", "places"),
    [
        (WhatWhereSOM(), [(5, 190, 0)], 190),
        (WhatWhereEncoder.from_preset("divergent"), [(5, 160, 4), (9, 320, 3)], 5440),
        (WhatWhereSOM(stride=(2, 3), what_units=8, place_grid=2), [(5, 8, 2)] * 2, 64),
    ],
)
def test_an_estimator_lists_its_branches_and_place_cells(model, branches, places):
    assert (model.branches, model.places) == (branches, places)


@given(st.integers(0, 2**32), st.integers(1, 12))
def test_equal_counts_go_by_index_however_many_cells_are_asked_for(seed, count):
    counts = np.random.default_rng(seed).integers(1, 4, (5, 200)) / np.float32(320)
    expected = np.argsort(-counts, axis=1, kind="stable")[:, :count]
    assert most_spikes(counts, count).cells.tolist() == expected.tolist()


def test_one_bit_leaves_signed_weights_three_values():
    wiring = Wiring(all_to_all(5), np.array([[-1, -0.7, 0.1, 0.6, 1]]), tau=0.1)
    for bits in (1, 2):
        assert wiring.with_bits(bits).weights.tolist() == [[-1, -1, 0, 1, 1]]


@given(st.data())
def test_every_layer_gets_its_inputs_as_values_in_one_cycle(data):
    found = [EYE, WholeImage("image")]
    for index in range(data.draw(st.integers(1, 6))):
        names = st.sampled_from([layer.name for layer in found])
        inputs = data.draw(st.lists(names, min_size=1, max_size=3, unique=True))
        kind = data.draw(st.sampled_from([Competition, KohonenMap, Linear]))
        found.append(kind(f"layer{index}", inputs))
    network = Network(found)
    assert Network(network.layers) == network
    for layer in (network[each.name] for each in found[2:]):
        [timing] = set(map(network.timing, layer.inputs))
        assert network.timing(layer.name) == timing._replace(cycle=timing.cycle + layer.delay)
        assert not any(network[name].competes for name in layer.inputs)
        assert not layer.needs_unit_length or network[layer.inputs[0]].unit_length


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ([], "at least one layer"),
        ([WHAT], "'what': expected inputs among the earlier layers .*, got 'pixels'"),
        ([EYE, Relay("relay", [])], "at least one input"),
        ([EYE, Relay("relay", ["pixels", "pixels"])], "each input once"),
        ([EYE, EYE], "a name of its own"),
        ([EYE, WHAT, Relay("what_inhibition", "what")], "a name of its own"),
        ([EYE, PlaceCells("where", "pixels")], "a Competition without a margin"),
        ([EYE, WHAT, GridPool("where", "what")], "a Competition with a margin"),
        ([WholeImage("pixels"), WHAT, WHERE], "an input that works at each fixation"),
        ([WholeImage("pixels"), Patches("patches", "pixels")], "works at each fixation"),
        ([EYE, "what"], "layers must .*Layer"),
    ],
)
def test_layers_that_do_not_fit_are_refused(found, message):
    with pytest.raises(ValueError, match=message) as error:
        Network(found)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "change",
    [{"name": "a/b"}, {"cells": 0}, {"cells": True}, {"margin": np.nan}, {"weights": [[1.0]]}],
    ids=str,
)
def test_an_impossible_field_is_named(change):
    with pytest.raises(ValueError, match=f"^{next(iter(change))} must .*, got "):
        replace(WHAT, **change)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (WhatWhereSOM(network=Network([EYE, WHAT, WHERE])), "ends in a KohonenMap"),
        (WhatWhereEncoder(network=Network([EYE, WHAT])), "ends in a code for each image"),
        (WhatWhereSOM(network=preset("paper"), window=3), "window has no effect with a network"),
        (WhatWhereSOM(network=[EYE]), "network must .*Network"),
        (WhatWhereEncoder(network=Network([EYE, Linear("own", "pixels")])), "weights for .*'own'"),
        (WhatWhereSOM(network=preset("cortex")), "set coding='regular'"),
    ],
    ids=["no map", "no code", "keyword", "list", "no weights", "coding"],
)
def test_an_estimator_refuses_a_network_that_it_cannot_use(sample, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(sample.train_images[:5])


def test_weights_that_do_not_fit_cannot_be_put_into_a_model(tiny_model):
    model, what = pickle.loads(pickle.dumps(tiny_model)), tiny_model.network_["what"]
    with pytest.raises(ValueError, match="layer 'what': expected 25 inputs in weights, got 24"):
        model.network_ = model.network_.with_layers(replace(what, weights=what.weights[:, 1:]))
    assert model.network_ == tiny_model.network_
