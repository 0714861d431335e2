"""Files for other programs: recordings and weight histories as NPZ, CSV and Neo, and networks as
NIR. See docs/recording.md and docs/export.md."""

from dataclasses import fields
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np

from snn_ww.learning.history import WeightHistory
from snn_ww.recording import Recording
from snn_ww.storage.nir_graph import nir_module
from snn_ww.support.files import PathLike, atomic, file_format
from snn_ww.support.parallel import slices

FORMATS = (".npz", ".csv")
"""Of a recording."""


def write(recording: Recording | WeightHistory, path: PathLike, overwrite: bool = False) -> None:
    """Write a recording as NPZ (all of it) or CSV (its spikes), or a weight history as NPZ."""
    if not isinstance(recording, Recording | WeightHistory):
        raise ValueError(f"expected a Recording or a WeightHistory, got {type(recording).__name__}")
    suffix = file_format(path, FORMATS if isinstance(recording, Recording) else (".npz",))
    with atomic(path, overwrite) as file:
        if isinstance(recording, WeightHistory):
            np.savez_compressed(file, **_history_arrays(recording))
        elif suffix == ".npz":
            np.savez_compressed(file, **_recording_arrays(recording))
        else:
            _write_csv(recording, file)


def write_nir(graph: Any, path: PathLike, overwrite: bool = False) -> None:
    """Write the `graph` that `to_nir` gave to a `path` ending in .nir, whole or not at all.

    Raises FileExistsError if `path` exists, unless `overwrite` is given.
    """
    nir = nir_module()
    if not isinstance(graph, nir.NIRGraph):
        raise ValueError(f"expected a NIRGraph, as to_nir gives, got {type(graph).__name__}")
    file_format(path, (".nir",))
    with atomic(path, overwrite) as file:
        nir.write(content := BytesIO(), graph)  # HDF5 reads back what it writes
        file.write(content.getbuffer())


def to_neo(recording: Recording) -> Any:
    """The recording as a `neo.Block` of one segment, with a group of spike trains for each layer.

    Each cell has a train, annotated with `layer` and `neuron`. Membrane potentials are irregularly
    sampled signals, and images and fixations are epochs.
    """
    try:
        import neo
    except ImportError as error:
        raise ImportError("to_neo needs Neo: pip install 'snn-ww[neo]'") from error

    about = {name: getattr(recording, name) for name in ("backend", "coding", "dt")}
    block, segment = neo.Block(name="snn-ww", **about), neo.Segment(name="recording")
    block.segments.append(segment)
    trains = []
    for layer, spikes in recording.items():
        order = np.argsort(spikes.neurons, kind="stable")
        cuts = np.searchsorted(spikes.neurons[order], np.arange(1, spikes.size))
        own = [
            neo.SpikeTrain(
                times, recording.duration, "s", name=f"{layer} {cell}", layer=layer, neuron=cell
            )
            for cell, times in enumerate(np.split(spikes.times[order], cuts))
        ]
        block.groups.append(neo.Group(own, name=layer))
        trains += own
    segment.spiketrains.extend(trains)
    for layer, trace in recording.voltages.items():
        signal = neo.IrregularlySampledSignal(
            trace.times,
            trace.values,
            units=trace.unit or "dimensionless",
            time_units="s",
            name=layer,
            array_annotations={"neuron": trace.cells},
            threshold=trace.threshold,
        )
        segment.irregularlysampledsignals.append(signal)

    starts, (rows, columns) = recording.image_times, recording.fixation_pixels.T
    shown = {"winner": recording.winners, "input": recording.inputs, "trial": recording.trials}
    for name, times, durations, notes in (
        ("images", starts[:-1], np.diff(starts), shown),
        (
            "fixations",
            recording.fixation_times,
            np.full(len(rows), recording.cycle),
            {"row": rows, "column": columns},
        ),
    ):
        labels = np.arange(len(times)).astype(str)
        segment.epochs.append(
            neo.Epoch(times, durations, labels, units="s", name=name, array_annotations=notes)
        )
    return block


def _recording_arrays(recording: Recording) -> dict[str, Any]:
    arrays = _fields(recording)
    for group in ("spikes", "voltages"):
        for layer, content in arrays.pop(group).items():
            arrays |= _fields(content, f"{group}/{layer}/")
    arrays |= {f"lags/{layer}": lag for layer, lag in arrays.pop("lags").items()}
    return arrays | {"where_lag": recording.where_lag, "layers": np.array(list(recording), str)}


def _fields(content: Any, prefix: str = "") -> dict[str, Any]:
    return {prefix + field.name: getattr(content, field.name) for field in fields(content)}


def _history_arrays(history: WeightHistory) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for layer in history.layers:
        try:
            weights = history.weights(layer)
        except (KeyError, ValueError):  # the model had no such layer
            continue
        cells = np.arange(weights.shape[1]) if history.cells is None else np.array(history.cells)
        found = {"steps": history.steps(layer), "weights": weights, "cells": cells}
        arrays |= {f"{layer}/{name}": value for name, value in found.items()}
    if not arrays:
        raise ValueError("expected a history that was passed to fit, got an empty one")
    return arrays


def _write_csv(recording: Recording, file: BinaryIO) -> None:
    file.write(b"layer,neuron,time_s,step,image\n")
    image_steps = np.rint(recording.image_times[:-1] / recording.dt)
    for layer, spikes in recording.items():
        for part in slices(len(spikes), 100_000):
            images = np.searchsorted(image_steps, spikes.steps[part], "right") - 1
            rows = np.column_stack(
                [spikes.neurons[part], spikes.times[part], spikes.steps[part], images]
            )
            np.savetxt(file, rows, fmt=f"{layer},%d,%.9f,%d,%d")
