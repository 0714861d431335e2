"""Single cells of a retinotopic model, each measure beside a control; and a figure of examples."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from simulations.harness import Bench
from simulations.harness.series import Points
from snn_ww import physiology
from snn_ww.network import leaky
from snn_ww.plots import canvas
from snn_ww.plots import physiology as plots
from snn_ww.support.seeds import Rng, generator

ANGLES, PHASES = np.arange(0, 180, 15), np.arange(0, 360, 45)


def measure(bench: Bench, seed: int) -> Points:
    model, rng = copy(bench.trained).set_params(random_state=seed), generator(seed, "shuffle")
    for layer in model.network_:
        if isinstance(layer, leaky.Columns):
            yield from _orientation(bench, model, layer, rng)
            yield from _receptive_fields(bench, model, layer, seed)
    yield from _place_fields(bench, model, rng)
    digits = model.preprocessing_.apply(bench.dataset.test_images[: bench.size(10, 1)])
    for coding in ("regular", "poisson"):
        model.set_params(coding=coding)
        for name in ("retina", "what", "where", "slow", "map"):
            responses = physiology.present(model, digits, name, trials=bench.size(40, 3))
            active = responses.counts.mean(axis=1) >= 1
            yield "Fano factor", coding, name, physiology.fano_factor(responses)[active].mean()


def _orientation(bench: Bench, model: Any, layer: leaky.Columns, rng: Rng) -> Points:
    """The control deals each cell's counts to the presentations at random."""
    gratings = physiology.grating(model, ANGLES[:, None], phase=PHASES)
    cells = physiology.column_cells(model, layer.name)
    responses = physiology.present(model, gratings, layer.label, cells, bench.size(10, 1))
    counts = responses.counts.reshape(-1, len(cells))
    active = counts.sum(axis=0) >= bench.size(20, 2)
    shuffled = rng.permuted(counts, axis=0).reshape(responses.counts.shape)
    yield "cells that answer gratings (%)", "measured", layer.name, 100 * active.mean()
    for series, own in {"measured": responses.counts, "control": shuffled}.items():
        tuning = physiology.tuning_curves(replace(responses, counts=own), ANGLES, cycle=180)
        yield "median selectivity", series, layer.name, np.median(tuning.selectivity[active])


def _receptive_fields(bench: Bench, model: Any, layer: leaky.Columns, seed: int) -> Points:
    """Each field beside its cell's ON less OFF weights. The control is the best other cell's."""
    cells = physiology.column_cells(model, layer.name)
    noise = physiology.noise(model, bench.size(4000, 50), density=0.5, seed=seed)
    fields = physiology.receptive_fields(model, noise, layer.label, cells)
    middle = (cells[0] - physiology.column_cells(model, layer.name, (0, 0))[0]) // len(cells)
    windows = fields.values.reshape(len(cells), -1)[:, layer.connections.sources[middle, ::2] // 2]
    weights = layer.weights[:, ::2] - layer.weights[:, 1::2]
    matches = np.nan_to_num(np.corrcoef(windows, weights)[: len(cells), len(cells) :])
    own, other = matches.diagonal(), (matches - 2 * np.eye(len(cells))).max(axis=1)
    yield "median correlation with weights", "measured", layer.name, np.median(own)
    yield "median correlation with weights", "control", layer.name, np.median(other)
    yield "fields nearest their own weights (%)", "measured", layer.name, 100 * np.mean(own > other)


def _place_fields(bench: Bench, model: Any, rng: Rng) -> Points:
    """How far each field's centre of mass lies from that of its cell's weights, or another's."""
    where, what = model.network_["where"], model.network_["what"]
    cells = range(model.network_.width("where"))
    bar = physiology.bar((7, 7), 90, 7)
    fields = physiology.place_fields(model, bar, "where", cells, bench.size(5, 1), bench.size(1, 4))
    active = np.flatnonzero(fields.spikes >= bench.size(20, 2))
    measured = _centres(fields.values[active], fields.rows, fields.columns)
    pixels = what.connections.sources[:, what.window**2 // 2 * 2] // 2  # each column's middle one
    weights = where.wiring.weights / where.wiring.weights.sum(axis=1, keepdims=True)
    wired = weights[active % len(weights)] @ np.transpose(np.divmod(pixels, what.input_shape[1]))
    yield "cells that answer a bar (%)", "measured", "where", 100 * len(active) / len(cells)
    for series, centres in {"measured": wired, "control": rng.permutation(wired)}.items():
        distance = np.median(np.linalg.norm(measured - centres, axis=1))
        yield "median distance from the weights' centre (pixels)", series, "where", distance


def _centres(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    shares = values / values.sum(axis=(1, 2), keepdims=True)
    return np.column_stack([shares.sum(axis=2) @ rows, shares.sum(axis=1) @ columns])


def examples(bench: Bench) -> Figure:
    """The what cell that gratings drive most, and a place cell that listens to its feature."""
    model, trials = bench.trained, bench.size(20, 2)
    cells, places = physiology.column_cells(model), model.network_["where"].grid ** 2
    tuning = physiology.orientation_tuning(model, cells=cells, trials=trials)
    feature = tuning.mean.sum(axis=1).argmax()
    cell, angle = [cells[feature]], tuning.preferred[feature]
    gratings = physiology.grating(model, angle, phase=PHASES)
    best = gratings[physiology.present(model, gratings, cells=cell).counts.argmax()]
    noise = physiology.noise(model, bench.size(10_000, 50), density=0.5)
    bar, bank = physiology.bar((7, 7), angle, 7), places * feature + np.arange(places)

    figure = canvas.figure_or_new(None, 8.4, 6.6)
    axes = figure.subplots(2, 2).ravel()
    plots.tuning_curves(tuning, ax=axes[0])
    timed = physiology.psth(model, best, cells=cell, trials=25 * trials, bin_width=0.002)
    plots.time_histogram(timed, ax=axes[1])
    plots.field(physiology.receptive_fields(model, noise, cells=cell), ax=axes[2])
    step = bench.size(1, 4)
    plots.field(physiology.place_fields(model, bar, "where", bank, trials // 2, step), ax=axes[3])
    titles = "Orientation tuning of three what cells", f"What cell {cell[0]} at its best grating"
    titles_of_fields = "Its receptive field", "A place field for its feature"
    for ax, title in zip(axes, titles + titles_of_fields, strict=True):
        ax.set_title(title)
    return figure
