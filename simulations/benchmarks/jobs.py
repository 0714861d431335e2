"""Whole trainings and the other codings, as shares of what BindsNET takes."""

import json
import os
import sys
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks.timing import SHIPPED, timed
from measure import peak_megabytes

from snn_ww import WhatWhereSOM, load, load_dataset

TURNS = 3


def job(*options):
    """The metrics of `snn-ww run` in a new process, and its peak memory."""
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "snn_ww", "run", "--quiet", "--out", out, *options]
        memory = peak_megabytes([*command, "--seed", "0"], os.environ)
        return json.loads(Path(out, "metrics.json").read_text()) | {"megabytes": memory}


def on_brian2(model, images):
    """Predictions, and the seconds of a call that finds its programs in the cache."""
    model = copy(model).set_params(backend="brian2")
    model.predict(images)
    return timed(model.predict, images)[::-1]


def rows(setup):
    dataset, rounds, jobs = load_dataset(setup.data), [], []
    train, test = dataset.train_images, dataset.test_images
    with TemporaryDirectory() as folder:
        np.save(images := f"{folder}/images.npy", train[:300])
        for _ in range(TURNS):  # in turns, and the best of each, against a changing pace
            rounds.append(setup.peer("bindsnet_peer.py", images))
            jobs.append(job("--data", setup.data))
    peer = {name: min(timings[name] for timings in rounds) / 1000 for name in rounds[0]}

    def row(task, seconds, against, count=1, note=""):
        theirs = peer[against] * count
        times = {"seconds": seconds, "bindsnet_seconds": theirs, "times_faster": theirs / seconds}
        return {"task": task, "against": against} | times | {"note": note}

    best = min(jobs, key=lambda metrics: metrics["seconds"])
    note = f"{best['megabytes']:.0f} MB; slowest {max(each['seconds'] for each in jobs):.1f} s"
    yield row("paper: the whole job", best["seconds"], "train_batch_32", len(train), note)

    divergent = job("--data", setup.data, "--preset", "divergent")
    seconds, note = (
        divergent["step_seconds"]["learn"],
        f"{divergent['megabytes']:.0f} MB; {divergent['accuracy']:.2%} right",
    )
    yield row("divergent: fit", seconds, "train_batch_32", len(train), note)

    model = load(SHIPPED)
    predictions, seconds = on_brian2(model, test[:1000])
    note = f"as event on {(predictions == model.predict(test[:1000])).sum()} of 1000"
    yield row("brian2: predict an image", seconds / 1000, "predict_batch_1", note=note)

    poisson = WhatWhereSOM.from_preset("poisson", random_state=0).fit(train[:200])
    seconds = timed(poisson.fit, train[:6000])[0] / (6000 * poisson.epochs)
    yield row("poisson: fit, an image and epoch", seconds, "train_batch_32")
    seconds = timed(poisson.winners, test[:2000])[0] / 2000
    yield row("poisson: predict an image", seconds, "train_batch_32")


def cortex_rows(setup):
    """A whole training of `cortex` and its answers, between two timings of each peer."""
    train = load_dataset(setup.data).train_images
    with TemporaryDirectory() as folder:
        np.save(images := f"{folder}/images.npy", train[:300])

        def peers():
            return setup.peer("bindsnet_peer.py", images) | setup.peer("spyker_peer.py", images)

        before, metrics, after = peers(), job("--data", setup.data, "--preset", "cortex"), peers()
    steps, note = metrics["step_seconds"], f"{metrics['megabytes']:.0f} MB"
    for task, ours, peer, key in [
        ("learn", steps["learn"] / len(train), "BindsNET", "train_batch_32"),
        ("learn", steps["learn"] / len(train), "Spyker", "learn"),
        ("predict", steps["test"] / metrics["n_test"], "Spyker", "encode"),
    ]:
        theirs = min(before[key], after[key])
        times = {"milliseconds": 1000 * ours, "peer_milliseconds": theirs}
        yield (
            {"task": task, "peer": peer}
            | times
            | {"times_faster": theirs / ours / 1000, "note": note}
        )
