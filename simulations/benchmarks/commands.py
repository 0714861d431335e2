"""The command line, start-up included, and the plots."""

import os
import subprocess
import sys
from compileall import compile_dir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from benchmarks.timing import SHIPPED, least, timed, untuned
from matplotlib import pyplot
from PIL import Image

from snn_ww import WhatWhereSOM, load, load_dataset, plots
from snn_ww.plasticity import learning_cycle


def command(*arguments, **environment):
    line = [Path(sys.executable).with_name("snn-ww"), *map(str, arguments)]
    subprocess.run(line, env=os.environ | environment, capture_output=True, check=True)


def figures(images, labels):
    model = WhatWhereSOM(random_state=0, epochs=1).fit(images, labels)
    recording, cycle = model.record(images[:1], voltages=["what"]), learning_cycle(model, images[0])
    return [
        partial(plots.raster, recording),
        partial(plots.competition, recording, "what", 30),
        partial(plots.wave, cycle),
        partial(plots.stdp_window, cycle),
        partial(plots.what_features, model),
        partial(plots.place_fields, model),
        partial(plots.labelled_map, model, images),
        partial(plots.u_matrix, model),
        partial(plots.hit_map, model, images),
        partial(plots.winner_image, model, images[:10], images),
        partial(plots.confusion_matrix, labels, model.predict(images)),
    ]


def rows(setup):
    def row(task, images, seconds):
        return {"task": task, "images": images, "seconds": seconds}

    compile_dir(SHIPPED.parents[1] / "snn_ww", quiet=1)  # as an install does
    with TemporaryDirectory() as folder:
        here, sample = Path(folder), ("run", "--out", Path(folder, "run"), "--overwrite")
        yield row("--help", "", least(command, "--help"))
        for use in ("first use", "later"):
            seconds = timed(partial(command, *sample, NUMBA_CACHE_DIR=folder))[0]
            yield row(f"run, {use}", "sample", seconds)
        digits = load_dataset("sample").test_images
        Image.fromarray(digits[0]).save(digit := here / "digit.png")
        for path in SHIPPED, SHIPPED.with_name("mnist-cortex.npz"):
            yield row(
                f"predict one, {path.name}",
                "sample",
                least(command, "predict", path, digit, within=6),
            )
            brian2 = partial(
                command, "predict", path, digit, "--backend", "brian2", SNN_WW_CACHE=folder
            )
            for use in ("first use", "later"):
                yield row(f"predict one on brian2, {path.name}, {use}", "sample", timed(brian2)[0])
            with patch.dict(os.environ, SNN_WW_CACHE=folder):
                model = load(path).set_params(backend="brian2")
                seconds = [timed(model.predict, [image])[0] for image in digits[1:3]]
            yield row(
                f"Python: predict one on brian2, {path.name}, second call", "sample", seconds[1]
            )
        for name, (images, labels) in untuned().items():
            np.savez(data := here / "data.npz", images=images, labels=labels)
            Image.fromarray(images[0]).save(one := here / "one.png")
            model = here / "model.npz"
            for task, arguments in {
                "train": ("train", "--data", data, "--out", model, "--overwrite"),
                "label": ("label", model, data, "--overwrite"),
                "predict": ("predict", model, data),
                "predict one": ("predict", SHIPPED, one),
                "raster": ("raster", model, one, "--out", here / "raster.png", "--overwrite"),
            }.items():
                yield row(task, name, least(command, *arguments))
            for draw in figures(images, labels):
                seconds = timed(lambda draw=draw: plots.save(draw(), one, overwrite=True))[0]
                yield row(f"plots.{draw.func.__name__}", name, seconds)
                pyplot.close("all")
