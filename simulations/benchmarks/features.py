"""Each feature at its usual size and at ten times that, and just under the stated limits.

The images are Fashion-MNIST's, on which the shipped models were not tuned.
"""

from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks.commands import command
from benchmarks.cortex import MODEL
from benchmarks.senses import large_recording
from benchmarks.timing import SHIPPED, resized, timed
from PIL import Image
from scipy import sparse
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

from simulations.experiments.order import bars, glides
from snn_ww import (
    Lesion,
    Perturbation,
    SpikingSOM,
    Stimulation,
    WhatWhereSOM,
    load,
    load_dataset,
    physiology,
    plots,
)
from snn_ww.data.senses import Camera


def of_images(images, labels):
    """A feature's name, its usual number of inputs, and a function of that number."""
    cortex, paper = load(MODEL), load(SHIPPED)

    def answering(**changes):
        return lambda n: copy(cortex).set_params(**changes).predict(images[:n])

    def learning(**changes):
        model = WhatWhereSOM.from_preset("cortex", random_state=0, passes=1, **changes)
        return lambda n: model.partial_fit(images[:n])

    yield "cortex: predict", 500, answering()
    yield "cortex: predict, Poisson", 200, answering(coding="poisson")
    yield "cortex: predict on rate", 50, answering(backend="rate")
    yield "cortex: jitter and mismatch", 100, answering(jitter=0.002, mismatch=0.1)
    treatments = [Lesion("what", range(99)), Stimulation("map", [1], strength=0.1)]
    treatments.append(Perturbation("where", spike_loss=0.1))
    yield "cortex: interventions", 100, answering(interventions=treatments)
    yield "cortex: partial_fit", 100, learning(map_shape=(20, 20))
    yield (
        "cortex: partial_fit, pair STDP",
        100,
        learning(map_shape=(20, 20), rules={"what": "pair_stdp"}),
    )
    yield "cortex: record", 20, lambda n: cortex.record(images[:n])
    yield "cortex: record, trials", 20, lambda n: cortex.record(images[:1], trials=n)
    yield "cortex: sense", 100, lambda n: cortex.sense(images[:n])
    yield "cortex: decode", 1000, lambda n: cortex.decode(np.ones((n, len(cortex.map_)), int))
    moments = np.arange(1, 11) / 100
    yield "cortex: predict_over_time", 100, lambda n: cortex.predict_over_time(images[:n], moments)
    yield "physiology: psth", 5, lambda n: physiology.psth(cortex, images[:n] / 255)
    noise = physiology.noise((28, 28), 2000)
    yield (
        "physiology: receptive_fields",
        200,
        lambda n: physiology.receptive_fields(cortex, noise[:n]),
    )
    yield (
        "physiology: orientation_tuning",
        1,
        lambda n: physiology.orientation_tuning(cortex, trials=n),
    )
    wandering = paper.with_scan_path("random", fixations=100, seed=0)
    yield "scan path: predict", 1000, lambda n: wandering.predict(images[:n])
    yield (
        "scan path: predict_over_time",
        200,
        lambda n: wandering.predict_over_time(images[:n], [0.2, 1, 2]),
    )
    yield "has_learned", 6000, lambda n: paper.has_learned(images[:n])
    kernel = copy(paper).set_params(labelling="kernel")
    yield "kernel labelling", 600, lambda n: kernel.label(images[:n], labels[:n])
    drawing = copy(paper).set_params(preprocess="drawing")
    yield "predict drawings", 200, lambda n: drawing.predict(255 - images[:n])
    patches = extract_patches_2d(
        load_sample_images().images[0], (32, 32), max_patches=500, random_state=0
    )
    few = {"what_windows": 5000, "views": 50, "map_shape": (5, 5), "random_state": 0}
    colour = WhatWhereSOM.from_preset("colour", **few).fit(patches[:50])
    yield "colour: winners", 50, lambda n: colour.winners(patches[:n])


def of_tables(images):
    x = resized(images[:50_000], (8, 16))
    gaps = np.where(np.random.default_rng(0).random(x.shape) < 0.2, np.nan, x)
    thin = sparse.random_array((10_000, 5000), density=0.005, rng=0, format="csr")

    def learning(table, **changes):
        return lambda n: SpikingSOM(random_state=0, **changes).fit(table[:n])

    yield "map: fit", 5000, learning(x)
    yield "map: fit, a torus of hexagons", 5000, learning(x, hexagonal=True, toroidal=True)
    yield "map: fit, cosine", 5000, learning(x, metric="cosine")
    yield "map: fit, missing values", 5000, learning(gaps)
    yield "map: fit, sparse, 5,000 columns", 1000, learning(thin, metric="cosine")
    yield "map: fit, shape from the data", 5000, learning(x, map_shape="auto")
    model = learning(x)(5000)
    yield "map: winners", 5000, lambda n: model.winners(x[:n])
    yield "map: transform", 2000, lambda n: model.transform(x[:n])
    yield "map: label", 2000, lambda n: copy(model).label(x[:n], np.arange(n) % 10)
    yield "map: impute", 5000, lambda n: model.impute(gaps[:n])
    yield (
        "map: component planes",
        3,
        lambda n: plots.component_planes(model, range(n)).canvas.draw(),
    )


def of_signals():
    few = {"passes": 1, "epochs": 1, "random_state": 0}
    for preset, signals in ("events", bars(200, 0)[0]), ("speech", glides(200, 0, 16_000)[0]):
        model = WhatWhereSOM.from_preset(preset, **few).fit(signals[:30])
        yield f"{preset}: winners", 20, lambda n, m=model, s=signals: m.winners(s[:n])
    rng = np.random.default_rng(0)
    trials = [(np.sort(rng.random(2000)), rng.integers(100, size=2000)) for _ in range(2000)]
    yield "trains: fit", 200, lambda n: WhatWhereSOM.from_preset("trains").fit(trials[:n])


def of_commands(folder, images, labels):
    def file(n):
        np.savez(path := folder / f"{n}.npz", images=images[:n], labels=labels[:n])
        return path

    def pictures(n):
        (path := folder / str(n)).mkdir(exist_ok=True)
        for index in range(n):
            if not (name := path / f"{index}.png").exists():
                Image.fromarray(255 - images[index]).resize((140, 140)).save(name)
        return path

    pictures(1000)
    out = "--overwrite", "--out"
    yield "snn-ww predict, cortex", 500, lambda n: command("predict", MODEL, file(n))
    yield "snn-ww predict, PNG files", 100, lambda n: command("predict", SHIPPED, pictures(n))
    yield (
        "snn-ww raster, cortex",
        1,
        lambda n: command("raster", MODEL, file(10), "--images", n, *out, folder / "r.png"),
    )
    yield (
        "snn-ww compare, cortex",
        20,
        lambda n: command("compare", MODEL, file(n), "--images", n, *out, folder / "c"),
    )


def rows(setup):
    data = load_dataset(setup.other)
    images, labels = data.train_images, data.train_labels
    with TemporaryDirectory() as folder:
        commands = of_commands(Path(folder), images, labels)
        for features in of_images(images, labels), of_tables(images), of_signals(), commands:
            for feature, count, work in features:
                if features is not commands:
                    work(min(count, 100))  # loads or compiles its loops
                usual, tenfold = (timed(work, n)[0] for n in (count, 10 * count))
                yield {"feature": feature, "count": count, "seconds": usual, "tenfold": tenfold}


def limit_rows(setup):
    images, rng = load_dataset(setup.other).train_images, np.random.default_rng(0)
    x, cortex = resized(images[:30_000], (4, 4)), load(MODEL)

    def row(limit, *call):
        return {"limit": limit, "seconds": timed(*call)[0]}

    largest = SpikingSOM(map_shape=(200, 200), voters=6, random_state=0)
    yield row("a map of 40,000 cells: fit on 30,000 x 16", largest.fit, x)
    yield row("the same: label 600", largest.label, x[:600], np.arange(600) % 10)
    yield row("the same: suggest 30", largest.suggest, x, 30)
    kernel = SpikingSOM(map_shape=(110, 110), labelling="kernel", voters=8, random_state=0).fit(x)
    yield row(
        "kernel labelling of 12,100 cells: 4,000 labels",
        kernel.label,
        x[:4000],
        np.arange(4000) % 10,
    )
    large = [np.asarray(Image.fromarray(image).resize((512, 512))) for image in images[:10]]
    model = WhatWhereSOM(map_shape=(3, 3), random_state=0)
    yield row("paper: fit on 10 images of 512 x 512", model.fit, np.stack(large))
    slow = copy(cortex).set_params(duration=60)
    yield row("cortex: an image for 60 s", slow.predict, images[:1])
    yield row("cortex: record 1,000 images", cortex.record, images[:1000])
    events = large_recording(49_000_000)
    yield row("49 million events: sense", Camera((720, 1280), (27, 48)).apply, [events])
    del events
    speech = WhatWhereSOM.from_preset("speech", passes=1, epochs=1).fit(glides(20, 0, 16_000)[0])
    yield row(
        "speech: 59 s of sound at 48 kHz",
        speech.winners,
        [(rng.normal(0, 0.1, 59 * 48_000), 48_000)],
    )
