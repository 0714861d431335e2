"""Lesions and perturbations of one layer, in the latency and Poisson circuits."""

from dataclasses import replace

import numpy as np
import pytest
from circuits import SPIKING, assert_same_recordings, changed, small_digits

from snn_ww import SpikingSOM, WhatWhereSOM
from snn_ww.parameters.interventions import Lesion, Perturbation, Stimulation
from snn_ww.plasticity import learning_cycle

codings = pytest.mark.parametrize("coding", ["latency", "poisson"])
SMALL = {"what_units": 6, "what_windows": 600, "map_shape": (3, 3), "epochs": 1, "random_state": 0}


@pytest.fixture(scope="module")
def digits(sample):
    return small_digits(sample, 40)


@pytest.fixture(scope="module")
def stripe(digits):
    """One image with few fixations."""
    return digits[:1] * (np.abs(np.arange(28) - 14) < 2)


@pytest.fixture(scope="module")
def divergent(digits):
    sizes = {"window": (3, 5), "what_units": (4, 5), "place_grid": 2, "slow_features": 3}
    return WhatWhereSOM.from_preset("divergent", **SMALL | sizes | {"voters": 2}).fit(digits)


def under(model, *interventions, **settings):
    return changed(model, interventions=interventions, **settings)


@codings
@pytest.mark.parametrize("layer", ["pixels", "what", "where", "map"])
def test_lesioned_cells_are_silent(tiny_model, digits, coding, layer):
    model, x = changed(tiny_model, coding=coding), digits[:1]
    busiest = model.record(x).counts(layer).argmax()
    counts = under(model, Lesion(layer, busiest)).record(x).counts(layer)
    assert counts[0, busiest] == 0 < counts.sum()
    whole = under(model, Lesion(layer))
    assert len(whole.record(x, voltages=["what", "where", "map"])[layer]) == 0
    assert whole.winners(x) == -1


@codings
def test_a_lesioned_cell_leaves_the_race_as_if_it_had_never_been_there(digits, coding):
    x = digits.reshape(40, -1)[:, 400:420]
    som = SpikingSOM(map_shape=(1, 6), random_state=0).fit(x).set_params(coding=coding)
    best = np.bincount(som.winners(x)).argmax()
    lesioned, without = under(som, Lesion("map", [best])), changed(som)
    sheet = som.network_["map"]
    without.network_ = som.network_.with_layers(
        replace(sheet, shape=(1, 5), weights=np.delete(sheet.weights, best, axis=0))
    )
    others = np.append(np.delete(np.arange(6), best), -1)
    np.testing.assert_array_equal(lesioned.winners(x), others[without.winners(x)])


@codings
def test_without_its_interneuron_a_layer_has_no_competition(tiny_model, digits, coding):
    model, x = changed(tiny_model, coding=coding), digits[:1]
    intact, free = model.record(x), under(model, Lesion("what_inhibition")).record(x)
    assert len(free["what_inhibition"]) == 0 < len(free["map_inhibition"])
    assert len(free["what"]) > {"latency": 1.5, "poisson": 1.1}[coding] * len(intact["what"])


def test_cells_are_numbered_across_branches_in_the_code_too(divergent, digits):
    model = under(divergent, Lesion("what", [1, 4 + 2]))
    recording = model.record(digits[:5])
    assert list(np.flatnonzero(~recording.counts("what").any(axis=0))) == [1, 6]
    places = [*(1 + 4 * np.arange(4)), *(16 + 2 + 5 * np.arange(4))]
    assert list(np.flatnonzero(~recording.counts("where").any(axis=0))) == places
    by_branch = under(divergent, Lesion("what", 1), Lesion("what_1", 2))
    np.testing.assert_array_equal(by_branch.transform(digits), model.transform(digits))
    assert not under(divergent, Lesion("what")).transform(digits).any()


@pytest.mark.parametrize(
    ("name", "value", "layers"),
    [
        ("jitter", 3e-4, ["pixels", "where"]),
        ("spike_loss", 0.2, ["pixels", "where"]),
        ("inhibition_delay", 2e-3, ["what", "map"]),
        ("leak", 15.0, ["what", "map"]),
        ("dead_cells", 0.3, ["what", "where", "map"]),
        ("weight_bits", 3, ["what", "where", "map"]),
    ],
)
def test_a_perturbation_of_each_layer_adds_up_to_the_models(
    tiny_model, digits, name, value, layers
):
    each, x = [Perturbation(layer, **{name: value}) for layer in layers], digits[:10]
    everywhere = changed(tiny_model, **{name: value}).record(x)
    assert_same_recordings(under(tiny_model, *each).record(x), everywhere)
    early = ["pixels", "what"]
    late = under(tiny_model, each[-1])
    assert_same_recordings(late.record(x, early), tiny_model.record(x, early))
    assert not np.array_equal(late.record(x)["map"].times, tiny_model.record(x)["map"].times)


def test_a_layer_can_be_spared(tiny_model, digits):
    spared = under(tiny_model, Perturbation("pixels", jitter=0), jitter=3e-4)
    early, x = ["pixels", "what"], digits[:2]
    assert_same_recordings(spared.record(x, early), tiny_model.record(x, early))
    assert (spared.transform(x) != tiny_model.transform(x)).any()


def test_only_the_chosen_source_of_a_layer_loses_spikes(divergent, digits):
    model = under(divergent, Perturbation("where_1", spike_loss=1))
    cut = under(divergent, Lesion("where_1"))
    np.testing.assert_allclose(model.transform(digits), cut.transform(digits), atol=1e-4)
    assert np.abs(cut.transform(digits) - divergent.transform(digits)).max() > 0.1


def test_perturbations_of_one_layer_in_the_poisson_coding(tiny_model, digits):
    model, x = changed(tiny_model, coding="poisson"), digits[:2]
    intact = model.record(x)
    lossy = under(model, Perturbation("pixels", spike_loss=0.25)).record(x)
    assert len(lossy["pixels"]) / len(intact["pixels"]) == pytest.approx(0.75, abs=0.01)
    dead = under(model, Perturbation("what", dead_cells=0.5)).record(x)
    assert len(set(dead["what"].neurons)) == 6 < len(set(intact["what"].neurons))
    coarse = under(model, Perturbation("map", weight_bits=1)).record(x)
    np.testing.assert_array_equal(coarse["pool"].times, intact["pool"].times)
    assert (coarse.counts("map") != intact.counts("map")).any()


@pytest.mark.parametrize(
    "circuit",
    ["latency", *(pytest.param(name, marks=pytest.mark.slow) for name in ("poisson", "divergent"))],
)
def test_both_simulators_fire_alike(tiny_model, divergent, sample, stripe, circuit):
    model = divergent if circuit == "divergent" else changed(tiny_model, coding=circuit)
    model = under(
        model,
        Lesion("pixels", [4, 12]),
        Lesion("what", [0, 5]),
        Lesion("where", [0, 9]),
        Lesion("what_inhibition"),
        Perturbation("pixels", spike_loss=0.1),
        Perturbation("map", weight_bits=4),
    )
    x = sample.test_images[2:3] if circuit == "poisson" else stripe  # its map needs more to fire
    layers = [name for name in model.record(x) if name != "what_inhibition"]
    assert_same_recordings(*(changed(model, backend=b).record(x, layers) for b in SPIKING))


@codings
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_other_cells_learn_around_a_lesion(digits, coding, method):
    def weights(*interventions, **settings):
        model = WhatWhereSOM(coding=coding, interventions=interventions, **SMALL | settings)
        return getattr(model, method)(digits[:10]).network_["what"].weights

    lesion = Lesion("what", [0, 1])
    learned, slower = weights(lesion), weights(lesion, what_rate=(0.01, 0.01))
    np.testing.assert_array_equal(learned[:2], slower[:2])
    assert np.abs(learned[2:] - slower[2:]).max(axis=1).min() > 0.01
    assert np.abs(learned[2:] - weights()[2:]).max() > 0.001


def test_both_simulators_learn_alike_around_a_lesion(digits):
    settings = SMALL | {"what_windows": 20, "interventions": [Lesion("what", [0, 1])]}
    model = WhatWhereSOM(**settings).fit(digits[:5])
    population = model.network_["what"].population
    x = model.network_.values(model.start_run().backend, digits[:1] / np.float32(255), ["pixels"])
    first, second = (
        changed(model, backend=b).start_run().backend.learn(population, x, np.arange(20), 0.2, 0.0)
        for b in SPIKING
    )
    assert np.abs(first[0].weights - population.weights).max() > 0.01
    np.testing.assert_allclose(first[0].weights, second[0].weights, atol=1e-6)


@pytest.mark.parametrize(
    ("intervention", "coding", "cause"),
    [
        (Stimulation("map", strength=0.1), "latency", "only the cells of a retinotopic network"),
        (Perturbation("map", mismatch=0.1), "latency", "only the cells of a retinotopic network"),
        (Perturbation("what", jitter=1e-3), "latency", "only on spikes that carry values"),
        (Perturbation("pixels", jitter=1e-3), "poisson", "needs the latency coding"),
        (Perturbation("pixels", jitter=0.02), "latency", "'pixels': jitter must be at most one"),
        (Perturbation("pixels", dead_cells=0.1), "latency", "it is a sensor"),
        (Perturbation("where", leak=1), "latency", "its cells do not compete"),
        (Perturbation("where", weight_bits=4), "poisson", "no weights that can be rounded"),
        (Lesion("position"), "latency", "a lesion of one of .*'map_inhibition'.*, got 'position'"),
        (Lesion("what", [12]), "latency", "from 0 to 11, got 12"),
    ],
)
def test_what_a_circuit_cannot_do_is_refused(tiny_model, intervention, coding, cause):
    with pytest.raises(ValueError, match=cause):
        changed(tiny_model).set_simulation(interventions=[intervention], coding=coding)


def test_nothing_ignores_an_intervention(tiny_model, digits):
    model = under(tiny_model, Lesion("map", [0]))
    for learn in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match="intact circuit for learning, got a lesion of 'map'"):
            learn(digits)
    with pytest.raises(ValueError, match="intact map for learning"):
        learning_cycle(model, digits[0])
    with pytest.raises(ValueError, match="got interventions"):
        model.brian2_network(digits[:1])
    with pytest.raises(ValueError, match="interventions need a spiking backend"):
        changed(model, backend="rate").predict(digits)
