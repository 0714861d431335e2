"""Event recordings, sounds and spike trains: their readers and sensors, and whole answers."""

import subprocess
import sys
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory

import faery
import numpy as np
import soundfile
from benchmarks.timing import least, timed

from simulations.experiments.order import bars, glides, write_n_mnist
from snn_ww import WhatWhereSOM, read_images
from snn_ww.data.senses import Camera

COUNT = 1000
"""Signals in a folder."""


def row(task, seconds, signal_seconds=None, events=None):
    return {
        "task": task,
        "seconds": seconds,
        "times_real_time": signal_seconds and signal_seconds / seconds,
        "million_events_a_second": events and events / seconds / 1e6,
    }


def large_recording(count):
    """A disc of events that crosses a camera of 1280 x 720 in two seconds."""
    rng, events = np.random.default_rng(0), np.zeros(count, faery.EVENTS_DTYPE)
    events["t"], angle = np.sort(rng.integers(2_000_000, size=count)), rng.uniform(0, 7, count)
    events["x"] = 200 + events["t"] / 2300 + 150 * np.cos(angle) + rng.uniform(-9, 9, count)
    events["y"], events["p"] = 360 + 150 * np.sin(angle), np.cos(angle) > 0
    return events


def reader_rows(folder):
    for suffix in (".aedat4", ".raw", ".dat", ".npy", ".csv"):
        events, path = large_recording(count := 5_000_000), folder / f"large{suffix}"
        if suffix == ".npy":
            np.save(path, events.astype([(n, events.dtype[n]) for n in "txyp"]))
        else:
            faery.events_stream_from_array(events, (1280, 720)).to_file(path)
        seconds = least(Camera((720, 1280), (27, 48)).apply, path)
        yield row(f"read and sense 1280 x 720, {suffix}", seconds, events=count)


def streamed(model, chunks):
    stream = model.stream()
    return [*map(stream.feed, chunks), stream.close()]


def model_rows(preset, folder, seconds, chunks):
    """`seconds` is the length of all the signals in the folder, and of all the chunks."""
    found = read_images(folder)
    few = found.take(np.arange(0, COUNT, 5))
    model = WhatWhereSOM.from_preset(preset, random_state=0)
    yield row(
        f"{preset}: fit on {len(few.names)} files", timed(model.fit, few.images, few.labels)[0]
    )
    yield row(f"{preset}: predict a folder", least(model.predict, folder), seconds)
    yield row(f"{preset}: predict one file", least(model.predict, few.images[:1]), seconds / COUNT)
    yield row(f"{preset}: stream, 0.1 s a chunk", least(streamed, model, chunks), seconds / 5)
    taken = timed(copy(model).set_params(backend="rate").predict, few.images[:50])[0]
    yield row(f"{preset}: predict 50 on rate", taken, seconds * 50 / COUNT)
    model.save(path := folder.with_suffix(".npz"))
    command = [sys.executable, "-m", "snn_ww", "predict", path, folder, "--quiet"]
    yield row(
        f"{preset}: snn-ww predict a folder", least(subprocess.check_output, command), seconds
    )


def tenths(values, times):
    return np.split(values, np.searchsorted(times, np.arange(0.1, times[-1], 0.1)))


def rows(setup):
    with TemporaryDirectory() as name:
        yield from reader_rows(root := Path(name))
        (recordings, labels), sounds = bars(COUNT, 0), glides(COUNT, 0, rate := 44_100)[0]
        for index, label in enumerate(labels):
            for preset in ("events", "speech"):
                (root / preset / str(label)).mkdir(parents=True, exist_ok=True)
            write_n_mnist(root / f"events/{label}/{index}.bin", recordings[index])
            soundfile.write(root / f"speech/{label}/{index}.wav", *sounds[index])
        count, lengths = sum(map(len, recordings)), [each["t"][-1] for each in recordings]
        seconds = least(Camera((32, 32), (32, 32)).apply, root / "events")
        yield row("read and sense 32 x 32, .bin", seconds, events=count)

        events = np.concatenate(first := recordings[: COUNT // 5])
        events["t"] += np.cumsum([0, *lengths])[: len(first)].repeat(list(map(len, first)))
        chunks = tenths(events, events["t"] / 1e6)
        yield from model_rows("events", root / "events", sum(lengths) / 1e6, chunks)
        # Half as many words, with as much silence again between them.
        samples = np.concatenate([np.pad(s, (0, len(s))) for s, _ in sounds[: COUNT // 10]])
        chunks = [(part, rate) for part in tenths(samples, np.arange(len(samples)) / rate)]
        yield from model_rows(
            "speech", root / "speech", sum(len(s) for s, _ in sounds) / rate, chunks
        )
