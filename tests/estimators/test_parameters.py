"""A parameter that does not apply, or cannot take effect on a trained model, is refused."""

from copy import copy
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from snn_ww import SpikingSOM, WhatWhereEncoder, WhatWhereSOM, load

ENCODER = {"what_units": 6, "what_windows": 500, "random_state": 0}
TINY = ENCODER | {"map_shape": (3, 3), "epochs": 1}
PRESETS = (
    "paper",
    "paper-fashion",
    "stream",
    "poisson",
    "divergent",
    "divergent-fashion",
    "continual",
)
RELEASED = [
    path
    for pattern in ("models/sample-*.npz", "simulations/*.npz", "tests/fixtures/version-[12]-*.npz")
    for path in sorted(Path(__file__).parents[2].glob(pattern))
    if "answers" not in path.name
]

WITHOUT_EFFECT = [
    ({"fixation_time": 0.2}, {}),
    ({"map_time": 0.2}, {}),
    ({"margin": 0.3}, {}),
    ({"whitening": 2}, {}),
    ({"object_frame": False}, {}),
    ({"eye_movement": 0.2}, {}),
    ({"eye_movement": 0.2}, {"place_grid": 2}),
    ({"neighbours": 3}, {"place_grid": 2}),
    ({"where_samples": 50}, {"where_learning": "online"}),
    ({"where_samples": 50}, {"place_grid": 2}),
    ({"place_cells": 3}, {"place_grid": 2}),
    ({"map_rate": (0.5, 0.1)}, {"growth": 5}),
    ({"map_sigma": (1, 0.1)}, {"growth": 5}),
    ({"stream_length": 100}, {"growth": 5}),
]
STRUCTURE = [
    {"image_shape": (8, 8)},
    {"window": 3},
    {"what_units": 7},
    {"threshold": 0.5},
    {"where_learning": "online"},
    {"where_samples": 50},
    {"place_cells": 3},
    {"saccades": 9},
    {"place_grid": 2},
    {"margin": 0.3},
    {"map_shape": (4, 3)},
    {"map_shape": None},
    {"epochs": 2},
    {"voters": 3},
    {"growth": 5},
]


@pytest.fixture(scope="module")
def data(sample):
    return sample.train_images[:40], sample.train_labels[:40]


@pytest.fixture(scope="module", params=["fit", "partial_fit", "load"])
def trained(request, data, tmp_path_factory):
    if request.param != "load":
        return getattr(WhatWhereSOM(**TINY), request.param)(*data)
    WhatWhereSOM(**TINY).fit(*data).save(path := tmp_path_factory.mktemp("trained") / "m.npz")
    return load(path)


@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
@pytest.mark.parametrize(("given", "others"), WITHOUT_EFFECT, ids=str)
def test_a_parameter_that_does_not_apply_is_refused(data, given, others, learn):
    for kind in (WhatWhereSOM, WhatWhereEncoder, SpikingSOM):
        if (given | others).keys() <= kind().get_params().keys():
            x = data[0].reshape(40, -1) if kind is SpikingSOM else data[0]
            with pytest.raises(ValueError, match=f"{next(iter(given))} has no effect"):
                getattr(kind(**given | others), learn)(x)


@pytest.mark.parametrize("kind", [WhatWhereSOM, WhatWhereEncoder])
def test_place_cells_apply_only_where_fields_are_learned_online(data, kind):
    with pytest.raises(ValueError, match="place_cells has no effect in fit"):
        kind(**ENCODER, place_cells=3).fit(data[0])
    assert kind(**ENCODER, place_cells=3).partial_fit(data[0]).transform(data[0]).shape == (40, 18)


@pytest.mark.parametrize("change", STRUCTURE, ids=str)
def test_a_trained_model_refuses_a_change_that_cannot_take_effect(trained, data, change, tmp_path):
    (images, labels), name = data, next(iter(change))
    model = copy(trained).set_params(**change)
    for use in (
        lambda: model.predict(images),
        lambda: model.transform(images),
        lambda: model.label(images, labels),
        lambda: model.partial_fit(images),
        lambda: model.save(tmp_path / "m.npz"),
    ):
        with pytest.raises(ValueError, match=name):
            use()
    model.set_params(**{name: trained.get_params()[name]})
    np.testing.assert_array_equal(model.predict(images), trained.predict(images))


@pytest.mark.parametrize("change", [{"window": 3}, {"voters": 3}, {"map_shape": (4, 3)}], ids=str)
def test_fit_takes_up_a_change(trained, data, change):
    model = copy(trained).set_params(**change)
    expected = clone(model).fit(*data).predict_proba(data[0])
    np.testing.assert_array_equal(model.fit(*data).predict_proba(data[0]), expected)


@pytest.mark.parametrize(
    "change",
    [
        {"map_rate": (0.5, 0.2)},
        {"map_sigma": (3, 2)},
        {"stream_length": 1_000_000},
        {"what_windows": 5000},
    ],
    ids=str,
)
def test_partial_fit_takes_up_a_change_of_the_schedule(trained, data, change, tmp_path):
    copy(trained).set_params(**change).save(tmp_path / "m.npz")
    a, b = (model.partial_fit(data[0]) for model in (load(tmp_path / "m.npz"), copy(trained)))
    assert not np.array_equal(a.novelty(data[0]), b.novelty(data[0]))


def test_preprocess_and_the_simulation_may_change_after_training(trained, data):
    changes = {"preprocess": "none", "backend": "rate", "n_jobs": 1, "random_state": 5}
    assert len(copy(trained).set_params(**changes).predict(data[0])) == 40
    with pytest.raises(ValueError, match="map_time has no effect in the latency coding"):
        copy(trained).set_params(map_time=0.1).predict(data[0])


@pytest.mark.parametrize("change", [{"backend": "rate"}, {"coding": "latency"}], ids=str)
def test_a_poisson_model_runs_in_other_ways_with_the_times_that_it_had(change):
    model = SpikingSOM(map_shape=(1, 2), epochs=1, coding="poisson", map_time=0.05, random_state=0)
    assert len(model.fit(np.eye(2)).set_params(**change).winners(np.eye(2))) == 2


@pytest.mark.parametrize(
    ("preset", "change"),
    [
        *((preset, {}) for preset in PRESETS),
        ("paper-fashion", {"where_learning": "em"}),
        ("poisson", {"where_learning": "online"}),
        ("divergent", {"growth": 5}),
        ("divergent-fashion", {"slow_features": None}),
    ],
    ids=str,
)
def test_a_preset_is_never_refused_for_its_own_values(data, preset, change):
    small = TINY | {"backend": "rate"}
    if preset.startswith("divergent"):
        small["slow_features"] = 3
    assert WhatWhereSOM.from_preset(preset, **small | change).fit(*data).score(*data) > 0.2


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_model_is_saved_again_with_its_parameters_and_labelling(path, tmp_path):
    (model := load(path)).save(tmp_path / "m.npz")
    assert load(tmp_path / "m.npz").get_params() == model.get_params()
    assert model.labelling == "paper"
