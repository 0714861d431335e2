"""Comparing two ways of running one model."""

import json
from dataclasses import replace

import numpy as np
import pytest
from commands import call, digits, names_in, refusal, save_digits, tiny_model

from snn_ww.backends.event.latency import Engine
from snn_ww.cli.table import comparison_table
from snn_ww.compare import compare

LAYERS = ("what", "where", "map")


@pytest.fixture
def model():
    return tiny_model(digits()[1])


@pytest.fixture
def images():
    return digits()[0][:12]


def each_layer(part, measure):
    return [part["layers"][layer][measure] for layer in LAYERS]


def test_the_ideal_circuit_agrees_with_the_rate_model(model, images):
    labels = digits()[1][:12]
    result = compare(model, images, "rate", "event", labels, unseen=True)
    assert min(each_layer(result, "winner_agreement")) > 0.999
    assert max(each_layer(result, "largest_code_error")) < 1e-3
    assert [side["accuracy"] for side in result["sides"]] == [model.score(images, labels)] * 2
    assert each_layer(result["sides"][0], "spikes_per_image") == [None] * 3
    assert min(each_layer(result["sides"][1], "seconds_per_image")) > 0
    assert model.backend == "event"


def test_a_perturbation_shows(model, images):
    result = compare(model, images, "event", {"jitter": 2e-3})
    codes, noisy = model.transform(images), model.set_params(jitter=2e-3).transform(images)
    error = np.linalg.norm(codes - noisy) / max(np.linalg.norm(codes), np.linalg.norm(noisy))
    assert result["layers"]["where"]["code_error"] == pytest.approx(error, rel=1e-4)
    assert 0.2 < result["layers"]["what"]["winner_agreement"] < 0.95
    assert [side["name"] for side in result["sides"]] == ["event", "event jitter=0.002"]


@pytest.mark.parametrize("coding", ["latency", "poisson"])
def test_spikes_and_synaptic_events_are_those_of_a_recording(model, images, coding):
    layers = compare(model, images[:2], b=f"event:{coding}")["sides"][1]["layers"]
    recording = model.set_params(coding=coding).record(images[:2])
    counts = {name: len(spikes) / 2 for name, spikes in recording.items()}
    for layer in layers.values():
        for name, spikes in layer["spikes_by_population"].items():
            assert spikes == counts.get(name, 0)
    gated = np.bincount(model.network_["where"].fields.bank)[recording["what"].neurons].sum() / 2
    what = 12 * (counts["pixels"] + counts["what_inhibition"]) + gated + counts["what"]
    assert layers["what"]["synaptic_events_per_image"] == what
    sheet = 20 * (counts["pool"] + counts["map_inhibition"]) + counts["map"]
    assert layers["map"]["synaptic_events_per_image"] == sheet


def test_twin_cells_tie(model, images):
    assert compare(model, images)["sides"][0]["layers"]["map"]["tie_rate"] == 0
    model.map_ = replace(model.map_, weights=np.tile(model.map_.weights[:10], (2, 1)))
    result = compare(model, images)
    assert [side["layers"]["map"]["tie_rate"] for side in result["sides"]] == [1, 1]
    assert result["layers"]["map"]["winner_agreement"] == 1


@pytest.mark.parametrize(("digit_count", "silence"), [(0, 1), (3, 0.25)])
def test_blank_images_are_silent(model, images, digit_count, silence):
    result = compare(model, np.concatenate([0 * images[:1], images[:digit_count]]))
    assert [side["layers"]["map"]["silence_rate"] for side in result["sides"]] == [silence] * 2
    assert "nan" not in json.dumps(result).lower() + comparison_table(result)


def test_batches_change_no_measure(model, images, monkeypatch):
    whole = compare(model, images, "event", {"spike_loss": 0.2})
    monkeypatch.setattr(Engine, "batch_values", 5 * 28 * 28)
    cut = compare(model, images, "event", {"spike_loss": 0.2})
    for measure in ("winner_agreement", "code_error"):
        assert each_layer(cut, measure) == pytest.approx(each_layer(whole, measure))
    events = [each_layer(r["sides"][1], "synaptic_events_per_image") for r in (whole, cut)]
    assert events[0] == events[1]


@pytest.mark.slow
def test_brian2_fires_as_event_does(model, images):
    result = compare(model, images[:2], "event", "brian2")
    assert each_layer(result, "winner_agreement") == [1, 1, 1]
    event, brian2 = (each_layer(side, "spikes_by_population") for side in result["sides"])
    assert event == brian2
    assert "includes its compilation" in comparison_table(result)


def test_the_command_writes_a_table_json_and_a_figure(model, tmp_path):
    model.save(tmp_path / "model.npz")
    command = ["compare", tmp_path / "model.npz", save_digits(tmp_path / "digits.npz"), "--quiet"]
    command += ["--images", 5, "--out", tmp_path / "result", "--backend", "event"]
    assert "needs the latency coding" in refusal(*command, "--set", "leak=20")
    assert "got 'morse'" in refusal(*command, "--backend", "event:morse")
    assert "at most twice" in refusal(*command, "--backend", "rate", "--backend", "rate")
    table = call(*command, "--set-b", "leak=20").stdout
    result = json.loads((tmp_path / "result" / "comparison.json").read_text())
    assert [side["name"] for side in result["sides"]] == ["rate", "event leak=20"]
    assert f"{result['layers']['what']['winner_agreement']:.2%}" in table
    assert names_in(tmp_path / "result") == ["comparison.json", "comparison.png"]
    assert "exists already" in refusal(*command)
