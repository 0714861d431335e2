"""Whole trainings and the other codings, as shares of what BindsNET and Spyker take."""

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

PEERS = "BindsNET", "Spyker"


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
    """Peers and jobs take turns, and the best time of each counts, against a changing pace."""
    dataset, rounds, jobs = load_dataset(setup.data), [], []
    train, test = dataset.train_images, dataset.test_images
    with TemporaryDirectory() as folder:
        np.save(images := f"{folder}/images.npy", train[: 7 * 256])
        for preset in "divergent", "cortex":
            rounds.append({name: setup.peer(f"{name.lower()}_peer.py", images) for name in PEERS})
            jobs += [job("--data", setup.data, "--preset", each) for each in ("paper", preset)]
    first, divergent, second, cortex = jobs

    def row(task, seconds, against, count=1, note="", peer="BindsNET"):
        theirs = min(timings[peer][against] for timings in rounds) / 1000 * count
        times = {"seconds": seconds, "peer_seconds": theirs, "times_faster": theirs / seconds}
        return {"task": task, "peer": peer, "against": against} | times | {"note": note}

    def about(metrics):
        return f"{metrics['megabytes']:.0f} MB; {metrics['accuracy']:.2%} right"

    best, steps = min(first, second, key=lambda job: job["seconds"]), cortex["step_seconds"]
    for task, seconds, metrics in (
        ("paper: the whole job", best["seconds"], best),
        ("divergent: fit", divergent["step_seconds"]["learn"], divergent),
        ("cortex: fit", steps["learn"], cortex),
    ):
        for peer in PEERS:
            yield row(task, seconds, "learn", len(train), about(metrics), peer)
    batch = min((timings["BindsNET"] for timings in rounds), key=lambda own: own["learn"])["batch"]
    yield row("cortex: predict", steps["test"], "predict", len(test))
    yield row("cortex: predict", steps["test"], "encode", len(test), peer="Spyker")

    model = load(SHIPPED)
    predictions, seconds = on_brian2(model, test[:500])
    note = f"as event on {(predictions == model.predict(test[:500])).sum()} of 500"
    yield row("brian2: predict an image", seconds / 500, "predict", note=note)

    poisson = WhatWhereSOM.from_preset("poisson", random_state=0).fit(train[:200])
    seconds = timed(poisson.fit, train[:3000])[0] / (3000 * poisson.epochs)
    yield row(
        "poisson: fit, an image and epoch", seconds, "learn", note=f"its best batch is {batch}"
    )
    seconds = timed(poisson.winners, test[:2000])[0] / 2000
    yield row("poisson: predict an image", seconds, "predict")
