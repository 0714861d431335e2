"""Networks of a user's own, and a new kind of layer, work wherever the presets do."""

import json
from dataclasses import replace

import brian2 as b2
import numpy as np
import pytest
from circuits import assert_fires_as_recorded, assert_same_recordings, changed
from sklearn.base import clone

from snn_ww import WhatWhereEncoder, WhatWhereSOM, load
from snn_ww.backends import rate
from snn_ww.backends.brian import holding as brian_holding
from snn_ww.backends.event import holding as event_holding
from snn_ww.compare import compare
from snn_ww.network import Layer, Network, array, layers, sensors
from snn_ww.report import write_report
from snn_ww.support.values import KINDS


class AboveMean(Layer):
    """One cell for each input, which passes on what exceeds that input's learned mean."""

    mean: np.ndarray = array("inputs", kw_only=True)

    def learn(self, x):
        return replace(self, mean=x.mean(axis=0, dtype=float))


@rate.values.register
@event_holding.levels.register
def _above_mean(layer: AboveMean, x, starts):
    return np.maximum(x - layer.mean, 0)


@brian_holding.build.register
def _above_mean_cells(layer: AboveMean, context):
    source, hear = context.source.cells, f"heard_post = {brian_holding.VALUE}"
    model = "heard : 1\nusual : 1 (constant)\ndrive = clip(heard - usual, 0, 1) : 1"
    built = brian_holding.holding_cells(layer.name, len(source), context, model, ["heard"])
    built.cells.usual = layer.mean
    inputs = b2.Synapses(source, built.cells, on_pre=hear, clock=source.clock)
    inputs.connect(j="i")
    return built._replace(objects=[*built.objects, inputs])


def what(name, inputs, cells=5, threshold=0.3, **settings):
    return layers.Competition(name, inputs, cells, threshold, steps=400, **settings)


def sheet(*inputs, name="map"):
    return layers.KohonenMap(name, inputs, (2, 3), epochs=1, sigma=(1, 0.1))


def places(name, inputs):
    return layers.PlaceCells(name, inputs, samples=40)


def branch(tag, size):
    pixels, features, where = (f"{name}{tag}" for name in ("pixels", "what", "where"))
    return [
        sensors.ContrastWindows(pixels, size, group="pixels"),
        what(features, pixels, margin=0.2, group="what"),
        layers.GridPool(where, features, 2, length=3**-0.5, group="where"),
    ]


EYE, IMAGE = sensors.Windows("pixels", 3), sensors.WholeImage("image")
WHAT, WHERE = what("what", "pixels"), places("where", "what")
GRADED, POOL = what("what", "pixels", margin=0.2), layers.GridPool("where", "what", 2)
SLOW = layers.SlowFeatures("slow", "where", features=4)
PATCHES = sensors.Patches("patches", "what", size=2, spacing=1)

NETWORKS = {
    "second what": [EYE, WHAT, what("parts", "what"), places("where", "parts"), sheet("where")],
    "second what with margins": [
        *(EYE, GRADED, what("parts", "what", margin=0.3)),
        *(layers.GridPool("where", "parts", 2), sheet("where")),
    ],
    "patches": [
        *(EYE, WHAT, PATCHES, what("parts", "patches", threshold=0.1)),
        *(places("top", "parts"), sheet("top")),
    ],
    "three branches": [
        *(*branch("", 2), *branch("_1", 3), *branch("_2", 4)),
        sheet("where", "where_1", "where_2"),
    ],
    "map on an image": [IMAGE, sheet("image")],
    "map on windows": [EYE, sheet("pixels")],
    "map on a what layer": [EYE, what("what", "pixels", 20), sheet("what")],
    "map on leads": [EYE, replace(GRADED, cells=30), sheet("what")],
    "map on slow features": [EYE, GRADED, POOL, SLOW, sheet("slow")],
    "map on two timings": [IMAGE, EYE, WHAT, WHERE, sheet("image", "what", "where")],
    "map on a map": [IMAGE, sheet("image", name="lower"), sheet("lower")],
    "what on an image": [IMAGE, what("what", "image", threshold=0, margin=0.3), sheet("what")],
    "new kind on a code": [EYE, WHAT, WHERE, AboveMean("excess", "where"), sheet("excess")],
    "new kind on windows": [
        *(EYE, AboveMean("excess", "pixels"), what("what", "excess", 20)),
        *(WHERE, sheet("where")),
    ],
}

POISSON = {"coding": "poisson", "fixation_time": 0.05, "map_time": 0.1}
WITHOUT_POISSON_FORM = {
    "second what with margins": "what",
    "three branches": "what",
    "map on leads": "what",
    "map on slow features": "what",
    "what on an image": "what",
    "new kind on a code": "excess",
    "new kind on windows": "excess",
}


def on_brian2(names, quick):
    """Run a test on these networks. Brian2 takes seconds for each, so most count as slow."""
    cases = [pytest.param(n, marks=() if n in quick else pytest.mark.slow) for n in names]
    return pytest.mark.parametrize("name", cases, indirect=True, scope="module")


@pytest.fixture(scope="module")
def data(sample):
    return sample.train_images[:60, 4:24:4, 4:24:4], sample.train_labels[:60] % 2


@pytest.fixture(scope="module")
def shown():
    """Two strokes with a blank image between them: few enough fixations for Brian2's runtime."""
    images = np.zeros((3, 5, 5), np.uint8)
    images[0, 0, :2], images[2, 3:, 4] = (250, 90), (130, 210)
    return images


@pytest.fixture(scope="module", params=NETWORKS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, data):
    network = Network(NETWORKS[name])
    return WhatWhereSOM(network=network, preprocess="none", random_state=0).fit(*data)


def test_it_learns_and_answers_as_the_rate_model(model, data):
    twin = clone(model).set_params(backend="rate").fit(*data)
    assert all(layer.trained for layer in model.network_) and not model.network.last.trained
    np.testing.assert_allclose(twin.transform(data[0]), model.transform(data[0]), atol=5e-3)
    assert len(set(model.winners(data[0]))) > 1
    on_rate = changed(model, backend="rate")
    np.testing.assert_allclose(on_rate.novelty(data[0]), model.novelty(data[0]), atol=1e-3)


def test_it_is_saved_whole_and_goes_on_learning(model, data, tmp_path):
    model.save(tmp_path / "a.npz")
    (loaded := load(tmp_path / "a.npz")).save(tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert loaded.network_ == model.network_ and loaded.network == model.network
    np.testing.assert_array_equal(loaded.predict_proba(data[0]), model.predict_proba(data[0]))
    further = changed(model).partial_fit(*data).network_
    assert loaded.partial_fit(*data).network_ == further != model.network_


def test_it_starts_from_a_stream(model, name, data):
    if SLOW in NETWORKS[name]:
        with pytest.raises(ValueError, match="fit before partial_fit"):
            clone(model).partial_fit(*data)
    else:
        streamed = clone(model).partial_fit(data[0][:30]).partial_fit(*data)
        assert len(set(streamed.winners(data[0]))) > 1


def test_it_is_compared_layer_by_layer(model, data):
    result = compare(model, data[0][:10])
    assert list(result["layers"])[-1] == "map" and "nan" not in json.dumps(result).lower()
    assert all(layer["code_error"] < 1e-3 for layer in result["layers"].values())


@pytest.mark.slow
def test_it_has_a_report(model, data, tmp_path):
    images, labels = data[0][:6], data[1][:6]
    write_report(tmp_path / "report.html", model, images, labels, model.predict(images), {})
    assert "Spikes of every layer" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
@on_brian2(NETWORKS, quick=["map on leads", "new kind on a code"])
def test_brian2_fires_as_event_does(model, shown):
    event, brian = (
        changed(model, backend=backend).record(shown, voltages=["map"])
        for backend in ("event", "brian2-runtime")
    )
    assert_same_recordings(event, brian, within=1e-6)
    np.testing.assert_array_equal(event.winners, model.winners(shown))
    assert (event.winners >= 0).tolist() == [True, False, True]


@pytest.mark.slow
@on_brian2(NETWORKS, quick=["second what with margins", "map on two timings", "new kind on a code"])
def test_one_brian2_network_fires_the_recorded_spikes(model, shown):
    assert_fires_as_recorded(model, shown)


def test_the_poisson_coding_works_or_is_refused_with_the_cause(model, name, data, shown):
    poisson = changed(model, **POISSON)
    if name in WITHOUT_POISSON_FORM:
        message = f"for the layer '{WITHOUT_POISSON_FORM[name]}', since .* no Poisson form"
        for use in (poisson.predict, poisson.fit):
            with pytest.raises(ValueError, match=message):
                use(shown)
        return
    np.testing.assert_array_equal(poisson.record(shown).winners, poisson.winners(shown))
    assert (clone(poisson).fit(data[0][:20]).winners(data[0][:20]) >= 0).any()
    assert compare(poisson, shown)["n_images"] == 3


@on_brian2([name for name in NETWORKS if name not in WITHOUT_POISSON_FORM], quick=["map on a map"])
def test_one_brian2_network_fires_the_recorded_poisson_spikes(model, data):
    blank_and_digit = np.stack([0 * data[0][0], data[0][0]])
    assert_fires_as_recorded(changed(model, **POISSON), blank_and_digit)


def test_an_encoder_gives_the_codes_of_all_its_ends(data, tmp_path):
    network = Network([IMAGE, AboveMean("excess", "image"), EYE, WHAT, WHERE])
    encoder = WhatWhereEncoder(network=network, random_state=0).fit(data[0])
    encoder.save(tmp_path / "encoder.npz")
    codes = load(tmp_path / "encoder.npz").transform(data[0])
    assert codes.shape == (60, 25 + encoder.network_.width("where"))
    np.testing.assert_array_equal(codes, encoder.transform(data[0]))


def test_a_checkpoint_belongs_to_the_weights_that_were_given(data, tmp_path):
    def fit(weights):
        fixed = layers.Linear("fixed", "image", weights=weights, rest=np.zeros(2))
        model = WhatWhereSOM(network=Network([IMAGE, fixed, sheet("fixed")]), random_state=0)
        return model.fit(data[0], checkpoint=tmp_path / "checkpoint.npz")

    assert fit(np.eye(2, 25, 12)).network_ == fit(np.eye(2, 25, 12)).network_
    with pytest.raises(ValueError, match="other inputs or parameters"):
        fit(np.eye(2, 25, 11))


@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_given_weights_are_checked_once_their_inputs_are_known(data, learn):
    fixed = layers.Linear("fixed", "image", weights=np.eye(2, 24), rest=np.zeros(2))
    with pytest.raises(ValueError, match="'fixed': expected 25 inputs in weights, got 24"):
        getattr(WhatWhereEncoder(network=Network([IMAGE, fixed])), learn)(data[0])


def test_a_map_may_grow_only_beneath_layers_without_weights():
    lower = layers.KohonenMap("lower", "image", (10, 10), growth=20)
    relayed = Network([IMAGE, lower, layers.Relay("relay", "lower")])
    for above in (sheet("lower"), sheet("relay"), AboveMean("map", ["image", "relay"])):
        with pytest.raises(ValueError, match=r"layer 'map': .*which grow: set growth=None"):
            Network([*relayed, above])


@pytest.mark.slow
def test_an_equation_is_refused_if_the_layer_would_ignore_it(data):
    fixed = layers.Linear("fixed", "excess", weights=np.eye(2, 25), rest=np.zeros(2))
    network = Network([IMAGE, AboveMean("excess", "image"), fixed])
    model, equation = WhatWhereEncoder(network=network).fit(data[0]), "dv/dt = I / phase : 1"
    circuit = model.brian2_network(data[0][:1], {"fixed": equation})
    assert circuit["fixed"].equations["v"].expr.code == "I / phase"
    with pytest.raises(ValueError, match=r"layer 'excess', .*context\.membrane"):
        model.brian2_network(data[0][:1], {"excess": equation})


def test_a_file_names_the_class_that_it_needs(data, tmp_path, monkeypatch):
    network = Network([IMAGE, AboveMean("excess", "image")])
    WhatWhereEncoder(network=network).fit(data[0]).save(tmp_path / "own.npz")
    monkeypatch.delitem(KINDS, AboveMean.kind)
    with pytest.raises(ValueError, match="the class AboveMean to be defined"):
        load(tmp_path / "own.npz")


@pytest.mark.parametrize(
    ("backend", "function"),
    [("rate", "rate.values"), ("event", "holding.levels"), ("brian2-runtime", "holding.build")],
)
def test_a_backend_names_the_function_that_a_new_kind_lacks(shown, backend, function):
    class Unknown(Layer):
        pass

    encoder = WhatWhereEncoder(network=Network([IMAGE, Unknown("own", "image")]), backend=backend)
    with pytest.raises(ValueError, match=f"for Unknown layers, got none: use @.*{function}"):
        encoder.fit_transform(shown)
