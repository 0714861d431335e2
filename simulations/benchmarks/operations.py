"""The estimators' methods, for each preset and backend, on small and on large images."""

from copy import copy, deepcopy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import least, timed, untuned
from sklearn.base import clone

from snn_ww import WhatWhereSOM, load
from snn_ww.parameters.presets import PRESETS

WINDOWS = 20
"""That the what layer learns from, for each image. With one map epoch, a small fit then costs an
image what a large one does."""


def in_proportion(model, images):
    """A retinotopic network has no windows, and limits its passes over a small set by itself."""
    windows = {} if model.is_retinotopic() else {"what_windows": WINDOWS * len(images)}
    return model.set_params(**windows)


def learning(model, images, clock):
    """Operations, each with its number of images and its seconds."""
    fresh = in_proportion(clone(model), images)
    yield "fit", len(images), clock(fresh.fit, images)
    yield "partial_fit", len(images), clock(lambda: deepcopy(model).partial_fit(images))


def reading(model, images, labels, clock):
    yield "transform", len(images), clock(model.transform, images)
    yield "label", len(images), clock(copy(model).label, images, labels)
    yield "predict", len(images), clock(model.predict, images)
    yield "predict", 1, clock(model.predict, images[:1])
    yield "novelty", len(images), clock(model.novelty, images)
    if model.backend != "rate":
        yield "record", 1, clock(model.record, images[:1])


def storing(model):
    with TemporaryDirectory() as folder:
        yield "save", 1, least(partial(model.save, overwrite=True), path := Path(folder, "m.npz"))
        yield "load", 1, least(load, path)


def trained(preset, images, labels):
    model = WhatWhereSOM.from_preset(preset, random_state=0, epochs=1)
    return in_proportion(model, images).fit(images, labels)


def table(name, preset, backend, timings):
    head = {"images": name, "preset": preset, "backend": backend}
    for operation, count, seconds in timings:
        yield head | {"operation": operation, "count": count, "ms_each": 1e3 * seconds / count}


def rows(setup):
    for name, (images, labels) in untuned().items():
        for preset in (name for name in PRESETS if "sensor" not in PRESETS[name]):
            count = min(200_000 // images[0].size, len(images)) // (4 if preset == "poisson" else 1)
            model = trained(preset, images[:count], labels[:count])
            yield from table(name, preset, "event", storing(model))
            for backend, part in ("event", slice(count)), ("rate", slice(count // 4)):
                own, write = copy(model).set_params(backend=backend), partial(table, name, preset)
                yield from write(backend, learning(own, images[part], least))
                yield from write(backend, reading(own, images[part], labels[part], least))


def brian2_rows(setup):
    """One call each, compilation included. Fixed costs rule here, so the maps are small."""

    def once(call, *arguments):
        return timed(call, *arguments)[0]

    (small, (digits, labels)), (large, (patches, _)) = untuned().items()
    for preset in ("paper", "poisson", "divergent"):
        shrunk = {"what_windows": 2000, "map_shape": (10, 10), "epochs": 1, "random_state": 0}
        model = WhatWhereSOM.from_preset(preset, **shrunk).fit(digits[:100], labels[:100])
        on_patches = clone(model).fit(patches[:20], labels[:20])
        for backend in ("brian2", "brian2-runtime") if preset == "paper" else ("brian2",):
            own, write = copy(model).set_params(backend=backend), partial(table, small, preset)
            yield from write(backend, learning(own, digits[:4], once))
            yield from write(backend, reading(own, digits[:4], labels[:4], once))
            seconds = once(copy(on_patches).set_params(backend=backend).predict, patches[:1])
            yield from table(large, preset, backend, [("predict", 1, seconds)])
