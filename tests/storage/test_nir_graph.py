"""The exported graph gives the very spikes of `event`, and `sense` and `decode` frame it."""

import re
import sys
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path

import nir
import numpy as np
import pytest
from commands import call, names_in, refusal, tiny_model
from numpy.lib.stride_tricks import sliding_window_view

from snn_ww import WhatWhereSOM, export, load, load_dataset
from snn_ww.network import Network
from snn_ww.network.activity import Request
from snn_ww.network.leaky import Columns, Places, Retina, SlowCells, SpikingMap

ROOT, DT = Path(__file__).parents[2], 1e-3
SHIPPED = ROOT / "models" / "mnist-cortex.npz"


def convolve(node, x):
    (top, left), (down, right), (tall, wide) = node.padding, node.stride, node.dilation
    x = np.pad(x, ((0, 0), (0, 0), (top, top), (left, left)))
    span = (np.array(node.weight.shape[2:]) - 1) * (tall, wide) + 1
    windows = sliding_window_view(x, span, (2, 3))[:, :, ::down, ::right, ::tall, ::wide]
    return np.moveaxis(np.tensordot(windows, node.weight, ((1, 4, 5), (1, 2, 3))), 3, 1)


def interpret(graph, spikes):
    """Every node's output as (images, steps, ...), by Euler steps of NIR's equations.

    An edge that closes a loop carries the output of the step before.
    """
    order, seen = [], set()

    def visit(name):
        if name not in seen:
            seen.add(name)
            for target in [b for a, b in graph.edges if a == name]:
                visit(target)
            order.insert(0, name)

    visit(*graph.inputs)
    out, v, history = dict.fromkeys(order, 0), dict.fromkeys(order, 0), []
    for step in spikes.swapaxes(0, 1).astype(float):
        for name in order:
            x = sum(out[a] for a, b in graph.edges if b == name)
            match node := graph.nodes[name]:
                case nir.Input():
                    x = step
                case nir.Conv2d():
                    x = convolve(node, x) + node.bias[:, None, None]
                case nir.Linear():
                    x = x @ node.weight.T
                case nir.Scale():
                    x = x * node.scale
                case nir.Flatten():
                    x = x.reshape(len(x), -1)
                case nir.LIF():
                    v[name] += (node.v_leak - v[name] + node.r * x) * DT / node.tau
                    x = 1.0 * (v[name] > node.v_threshold)
                    v[name] = np.where(x, node.v_reset, v[name])
            assert x.shape[1:] == tuple(node.output_type["output"]), name
            out[name] = x
        history.append(dict(out))
    return {name: np.stack([step[name] for step in history], 1) for name in order}


def on_event(model, images):
    """Every layer's spikes as (images, steps, cells), with sheets in NIR's order."""
    backend, x = model.start_run().backend, model.preprocessing_.apply(model.open(images))
    requests = {layer.name: Request(spikes=True) for layer in model.network_}
    found = {}
    for activity in model.network_.traverse(backend, x, requests):
        (image, cell, step), shape = activity.spikes["cells"], activity.layer.output_shape
        dense = np.zeros((len(x), backend.steps, np.prod(shape)), int)
        np.add.at(dense, (image, step, cell), 1)
        dense = np.moveaxis(dense.reshape(*dense.shape[:2], *shape), -1, 2)
        found[activity.layer.name] = dense.reshape(len(x), backend.steps, -1)
    return found


def what(name="what", source="retina", window=5, stride=2, gain=0.4):
    return Columns(name, source, 5, window, stride, gain, steps=40)


CASES = {
    "one branch": ((20, 20), [what(), Places("where", "what", 3)], ["where"], {}),
    "two branches": (
        (21, 17),
        [
            what(window=4, stride=3),
            Places("where", "what", 2),
            what("other", window=7, stride=1),
            Places("output", "other", 4, reset=0.5),
        ],
        ["where", "output"],
        {},
    ),
    "columns on columns": (
        (19, 22),
        [what(), what("deep", "what", 2, 3, gain=1.5), Places("where", "deep", 1)],
        ["where", "deep", "retina"],
        {"reset": -0.5},
    ),
    "a place at every column": (
        (15, 18),
        [what(stride=3), Places("where", "what", 4)],
        ["where"],
        {"reset": 0.0},
    ),
}


@cache
def trained(case="one branch", voters=3):
    (height, width), layers, ends, constants = CASES[case]
    data = load_dataset("sample")
    images = data.train_images[:80, 4 : 4 + height, 4 : 4 + width]
    slow = SlowCells("slow", ends, 6, steps=200)
    last = SpikingMap("map", "slow", shape=(3, 4), epochs=1, **constants)
    network = Network([Retina("retina"), *layers, slow, last])
    model = WhatWhereSOM(network=network, coding="regular", voters=voters, random_state=0)
    return model.fit(images).label(images, data.train_labels[:80]), images


@pytest.mark.parametrize("bits", [None, 4])
@pytest.mark.parametrize("case", CASES)
def test_a_graph_from_a_file_gives_the_spikes_of_event(case, bits, tmp_path):
    model, images = trained(case)
    export.write_nir(model.to_nir(bits), tmp_path / "graph.nir")
    graph = nir.read(tmp_path / "graph.nir")
    assert len(graph.inputs) == len(graph.outputs) == 1 and graph.metadata["dt"] == DT
    found = interpret(graph, model.sense(images[:4]))
    for name, spikes in on_event(copy(model).set_params(weight_bits=bits), images[:4]).items():
        assert spikes.any(), name
        assert np.array_equal(found[name].reshape(spikes.shape), spikes), name
    assert np.array_equal(found[next(iter(graph.outputs))], found["map"])


@pytest.mark.parametrize("voters", [1, 3])
@pytest.mark.parametrize("settings", [{}, {"coding": "poisson", "duration": 0.05}])
def test_sense_and_decode_frame_the_graph_as_predict_does(voters, settings):
    model, images = trained(voters=voters)
    model, images = copy(model).set_params(**settings), np.stack([*images[:20], 0 * images[0]])
    spikes = model.sense(images)
    assert spikes.dtype == bool and spikes.shape == (21, round(model.duration / DT), 2, 20, 20)
    assert np.array_equal(copy(model).set_params(backend="rate").sense(images[3:5]), spikes[3:5])
    answers = model.decode(interpret(model.to_nir(), spikes)["output"].sum(axis=1))
    assert list(answers) == list(model.predict(images))
    assert answers[-1] == -1 and len(set(answers)) > 2


def test_the_weights_follow_the_models_bits_unless_others_are_given():
    model = copy(trained()[0]).set_params(weight_bits=2)
    own, finer = (model.to_nir(bits).nodes["what_synapses"].weight[0] for bits in (None, 8))
    assert len(np.unique(own)) <= 4 < len(np.unique(finer)) and model.weight_bits == 2


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        (np.ones(12), r"shape \(images, 12\)"),
        (np.ones((2, 11)), r"shape \(images, 12\)"),
        (np.ones((0, 12)), r"shape \(images, 12\)"),
        (np.full((1, 12), "1"), "numbers"),
        *((np.full((1, 12), value), "whole counts") for value in (-1, 0.5, np.nan, np.inf)),
    ],
)
def test_what_cannot_be_counts_is_refused(counts, cause):
    with pytest.raises(ValueError, match=cause):
        trained()[0].decode(counts)


def test_what_the_graph_cannot_state_is_refused_with_the_cause():
    model, images = trained()
    latency = tiny_model()
    for use in (latency.to_nir, lambda: latency.sense(images), lambda: latency.decode([[1]])):
        with pytest.raises(ValueError, match="retinotopic"):
            use()
    for name in ("jitter", "inhibition_delay", "spike_loss", "dead_cells", "mismatch"):
        with pytest.raises(ValueError, match=name):
            copy(model).set_params(**{name: 0.002}).to_nir()
    with pytest.raises(ValueError, match="weight_bits"):
        model.to_nir(0)
    with pytest.raises(ValueError, match="false_alarm"):
        copy(model).set_params(false_alarm=0.1).decode(np.ones((1, 12)))


def test_a_layer_that_does_not_lead_to_the_map_is_left_out():
    model = copy(trained()[0])
    *first, last = model.network_
    model.network_ = Network([*first, replace(model.network_["where"], name="aside"), last])
    assert set(model.to_nir().nodes) == set(trained()[0].to_nir().nodes)


def test_the_command_writes_a_graph_and_replaces_none_by_accident(tmp_path, monkeypatch):
    path, out = tmp_path / "model.npz", tmp_path / "graph.nir"
    copy(trained()[0]).set_params(jitter=0.001).save(path)
    command = "export", path, "--out", out, "--set", "jitter=0"
    assert "jitter" in refusal(*command[:4])
    assert ".nir" in refusal("export", path, "--out", tmp_path / "graph.txt")
    assert "no effect" in refusal(*command, "--set", "duration=0.05")
    assert "weight_bits" in refusal(*command, "--weight-bits", 0)
    call(*command)
    assert "exists already" in refusal(*command)
    call(*command, "--weight-bits", 2, "--overwrite")
    assert len(np.unique(nir.read(out).nodes["what_synapses"].weight[0])) <= 4
    monkeypatch.setitem(sys.modules, "nir", None)
    assert "snn-ww[nir]" in refusal(*command, "--overwrite")
    assert names_in(tmp_path) == ["graph.nir", "model.npz"]


@pytest.mark.slow
def test_spikingjelly_gives_the_shipped_models_answers(tmp_path, monkeypatch):
    """The example of the manual defines `run`, which the rest of the images then go through."""
    monkeypatch.chdir(tmp_path)
    Path("models").symlink_to(SHIPPED.parent)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.S)[1], names)
    model, images = load(SHIPPED), load_dataset("sample").test_images[:1000]
    counts = np.concatenate([names["run"](model.sense(part)) for part in np.split(images, 20)])
    assert len(counts) == 1000 and np.mean(model.decode(counts) == model.predict(images)) >= 0.99
