"""Models with a user's neurons, rules and delays: on each backend, in files and in sweeps."""

from dataclasses import replace

import brian2 as b2
import numpy as np
import pytest
from circuits import SPIKING, assert_fires_as_recorded, assert_same_recordings, changed

from snn_ww import Neuron, Rule, WhatWhereSOM, load
from snn_ww.model import training
from snn_ww.network import neurons, preset, rules
from snn_ww.sweep import open_sweep, read_sweep
from snn_ww.topology import map_errors

TINY = {
    "window": 5,
    "stride": 2,
    "what_units": 8,
    "what_gain": 0.5,
    "place_grid": 2,
    "slow_features": 4,
    "map_shape": (4, 4),
    "epochs": 2,
    "voters": 3,
    "duration": 0.04,
    "random_state": 0,
    "n_jobs": 1,
}
LAYERS = "what", "where", "slow", "map"
OWN = {
    "neurons": {"what": neurons.adaptive_exponential(), "map": neurons.conductance_lif()},
    "rules": {"what": replace(rules.pair_stdp(), homeostasis=0.1), "map": rules.triplet_stdp()},
    "delays": {"what": (0, 0.002), "map": 0.001},
}


@pytest.fixture(scope="module")
def crops(sample):
    return sample.train_images[:300, 4:24:2, 2:26:2]


@pytest.fixture(scope="module")
def default(crops):
    return cortex().fit(crops)


@pytest.fixture(scope="module")
def own(crops):
    return cortex(**OWN).fit(crops)


@pytest.fixture(autouse=True)
def numpy_target(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")


def cortex(**changes):
    return WhatWhereSOM.from_preset("cortex", **TINY | changes)


def weights(model, name):
    return model.network_[name].wiring.weights


def test_the_built_in_cell_and_rules_in_a_users_words_learn_the_same(default, crops):
    lif = Neuron("dv/dt = (-65*mV - v) / (20*ms) : volt", "v > -50*mV", "v = -65*mV")
    kohonen = Rule(teaching="h", on_batch="w += (1 - exp(-rate * taught)) * (hebb / taught - w)")
    model = cortex(neurons={"what": lif}, rules={"map": kohonen}).fit(crops)
    for name in LAYERS:
        np.testing.assert_array_equal(weights(model, name), weights(default, name))
    ours, theirs = (
        m.record(crops[:2], voltages=["what"]).voltages["what"] for m in (default, model)
    )
    assert (theirs.unit, theirs.threshold) == ("mV", -50)
    np.testing.assert_allclose(theirs.values, -65 + 15 * ours.values, atol=1e-3)


@pytest.mark.parametrize("name", LAYERS)
def test_a_swapped_neuron_fires_as_often_as_the_built_in_cell_but_not_alike(name, crops):
    model = cortex(neurons={name: "izhikevich"}).fit(crops)
    swapped, layer = model.record(crops[:100], [name])[name], model.network_[name]
    model.network_ = model.network_.with_layers(replace(layer, neuron=None))
    built_in = model.record(crops[:100], [name])[name]
    assert len(swapped) == pytest.approx(len(built_in), rel=0.1)
    assert abs(np.log(layer.input_gain)) > 0.1
    assert not np.array_equal(swapped.steps[:100], built_in.steps[:100])


@pytest.mark.parametrize("name", LAYERS)
def test_any_layer_learns_by_its_rule(name, crops):
    still, moved = (cortex(rules={name: rules.oja(A=size)}).fit(crops[:100]) for size in (0.0, 0.2))
    assert np.abs(weights(still, name) - weights(moved, name)).max() > 0.01
    for earlier in LAYERS[: LAYERS.index(name)]:
        np.testing.assert_array_equal(weights(still, earlier), weights(moved, earlier))


def test_the_neighbourhood_orders_the_map_under_a_rule_that_uses_it(crops):
    def error(on_post):
        rule = Rule("dx/dt = -x / (20*ms) : 1 (event-driven)", "x += 1", on_post)
        model = cortex(rules={"map": rule}, map_shape=(7, 7), map_sigma=(3, 1), epochs=4)
        return map_errors(model.fit(crops), crops)[1]

    assert error("w += rate * h * x") < 0.3 < 0.6 < error("w += rate * x")


def test_scaling_keeps_the_weights_length_and_homeostasis_evens_out_the_rates(default, crops):
    def trained(**changes):
        return cortex(rules={"what": replace(rules.pair_stdp(), **changes)}).fit(crops)

    def unevenness(model):
        counts = np.bincount(model.record(crops[:100], ["what"])["what"].neurons % 8, minlength=8)
        return counts.std() / counts.mean()

    plain, free, held = trained(), trained(scaling=False), trained(homeostasis=0.2)
    np.testing.assert_allclose(np.linalg.norm(plain.network_["what"].weights, axis=1), 1, 1e-5)
    assert np.linalg.norm(free.network_["what"].weights, axis=1).max() > 1.1
    assert unevenness(held) < unevenness(plain) / 2


def test_a_delay_makes_the_spikes_later_by_so_much(default, crops):
    late = changed(default)
    late.network_ = late.network_.with_layers(
        replace(late.network_["what"], delay_range=(0.003,) * 2)
    )
    before, after = (model.record(crops[:1])["what"] for model in (default, late))
    np.testing.assert_array_equal(before.steps[before.steps < 37] + 3, after.steps)


@pytest.mark.slow
def test_brian2_fires_as_event_does(own, crops):
    assert_same_recordings(*(changed(own, backend=name).record(crops[:2]) for name in SPIKING))
    assert_fires_as_recorded(own, crops[:2])


@pytest.mark.slow
def test_both_simulators_learn_the_same_weights(crops):
    first, second = (
        cortex(**OWN, backend=name, epochs=1).partial_fit(crops[:4]) for name in SPIKING
    )
    for name in LAYERS:
        np.testing.assert_allclose(weights(first, name), weights(second, name), atol=1e-5)


def test_the_rate_twin_follows_such_a_model_and_refuses_to_learn_from_single_spikes(own, crops):
    spiking, twin = (changed(own, backend=name).transform(crops[:50]) for name in ("event", "rate"))
    assert np.corrcoef(spiking.ravel(), twin.ravel())[0, 1] > 0.6
    with pytest.raises(ValueError, match="layer 'what': its rule follows single spikes"):
        cortex(**OWN, backend="rate").fit(crops)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rules": {"what": Rule(on_batch="w = 0")}}, "'what': it falls silent"),
        (
            {"rules": {"map": Rule(on_batch="w = w / 1000", scaling=False)}},
            "'map': it stays silent",
        ),
        ({"rules": {"what": Rule(on_post="w = exp(w + 50)", scaling=False)}}, "'what'.*diverge"),
        ({"rules": {"what": Rule(on_batch="w = log(-w)")}}, "'what'.*diverge"),
    ],
)
def test_a_rule_that_ruins_its_layer_is_named(changes, cause, crops):
    with pytest.raises(ValueError, match=f"^layer {cause}[^\n]*$"):
        cortex(**changes).fit(crops)


def test_a_cell_that_a_mini_batch_leaves_silent_keeps_its_weights(crops):
    model = cortex(rules={"what": "kohonen"}, what_units=96).partial_fit(crops[:50])
    before = weights(model, "what")
    moved = np.abs(weights(model.partial_fit(crops[50:51]), "what") - before).max(axis=1) > 1e-5
    assert 0 < moved.sum() < 90


def test_nir_refuses_what_it_would_leave_out(own):
    with pytest.raises(ValueError, match="the layer 'what' with its own neuron"):
        own.to_nir()


def test_such_a_model_is_saved_whole_and_goes_on_learning(crops, tmp_path):
    table = {"equations": "dv/dt = -v / (kind * ms) : 1", "constants": {"kind": 50}}
    given = OWN | {"neurons": OWN["neurons"] | {"where": table}}
    model = cortex(**given, stream_length=300).partial_fit(crops[:100])
    model.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert loaded.network_ == model.network_ and loaded.neurons == model.neurons
    assert loaded.partial_fit(crops[100:]).network_ == model.partial_fit(crops[100:]).network_


def test_its_training_resumes_from_a_checkpoint(own, crops, tmp_path, monkeypatch):
    write, path = training.TrainedMap._write, tmp_path / "checkpoint.npz"

    def interrupted(self, at, learned, unfinished, overwrite):
        write(self, at, learned, unfinished, overwrite)
        if unfinished.epochs:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training.TrainedMap, "_write", interrupted)
        cortex(**OWN).fit(crops, checkpoint=path)
    with pytest.raises(ValueError, match="other inputs or parameters"):
        cortex(**OWN | {"rules": {"what": rules.pair_stdp(A_plus=1)}}).fit(crops, checkpoint=path)
    assert cortex(**OWN).fit(crops, checkpoint=path).network_ == own.network_


def test_a_network_of_ones_own_takes_the_keywords_too():
    model = WhatWhereSOM(network=preset("cortex"), coding="regular", rules={"map": "oja"})
    assert model.make_network()["map"].rule == rules.oja()


SWEEP = """
preset = "cortex"
images = 60
test_images = 20
labels = 20
what_units = 6
slow_features = 4
map_shape = [3, 3]
duration = 0.03
rules.map = { grid = ["kohonen", { model = "pair_stdp", constants = { A_plus = 0.1 } }] }
interventions = [{ lesion = "what", cells = [0, 1] }]
perturbed_learning = true

[neurons.what]
equations = "dv/dt = -v / tau : 1"
constants = { tau = { grid = ["10*ms", "10*mV"] } }
"""


@pytest.mark.slow
def test_a_sweep_searches_over_equations_from_a_toml_file(tmp_path):
    (tmp_path / "sweep.toml").write_text(SWEEP)
    progress = open_sweep(read_sweep(tmp_path / "sweep.toml"), tmp_path / "trials.sqlite")
    list(progress.run(1))
    rows = progress.rows()
    assert [row["status"] for row in rows] == ["ok", "failed"] * 2
    assert (
        rows[0]["rules"] == {"map": "kohonen"} and rows[2]["rules"]["map"]["model"] == "pair_stdp"
    )
    assert "layer 'what': dv/dt must have the unit hertz" in rows[1]["error"]
