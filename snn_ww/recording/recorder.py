"""Presenting inputs to a network, and putting the activity of its layers on one timeline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from math import prod
from typing import Any

import numpy as np

from snn_ww.backends.spiking import SpikingBackend
from snn_ww.learning.run import Inputs
from snn_ww.network import Layer, Network
from snn_ww.network.activity import Activity, Request, joined
from snn_ww.network.layers import KohonenMap
from snn_ww.readout import Readout
from snn_ww.recording import plan
from snn_ww.recording.content import LayerSpikes, Recording, Voltages
from snn_ww.recording.populations import groups_of, sizes
from snn_ww.recording.timeline import Timeline
from snn_ww.support.parallel import slices


def observe(
    network: Network, backend: Any, x: np.ndarray, voltages: Sequence[str] = (), matches: int = 0
) -> dict[str, Activity]:
    """The activity of every layer, with its spikes and winners, and the potentials of some."""
    requests = {
        layer.name: Request(winners=True, spikes=True, voltage=layer.label in voltages)
        for layer in network
    }
    requests[network.last.name] = requests[network.last.name]._replace(matches=matches)
    if network.clocked or not isinstance(seeds := backend.seed, np.ndarray):
        return network.activities(backend, x, requests)
    backend = copy(backend)

    def choose_seeds(layer: Layer, sources: Sequence[Activity]) -> Layer:
        """A silent input never reaches a map, so that input's seed must not either."""
        skips = isinstance(layer, KohonenMap) and sources[0].layer.can_be_silent
        backend.seed = seeds[joined(sources).any(axis=1)] if skips else seeds
        return layer

    return network.activities(backend, x, requests, choose_seeds)


def record(
    network: Network,
    backend: Any,
    inputs: Inputs,
    layers: Sequence[str] | None,
    voltages: Sequence[str],
    cells: Mapping[str, Sequence[int]],
    readout: Readout,
    repeats: int = 1,
) -> Recording:
    """What the estimators' `record` does."""
    if not isinstance(backend, SpikingBackend):
        raise ValueError("expected a spiking backend to record from, got 'rate'")
    dt, groups = backend.settings.dt, groups_of(network, backend.settings.coding)
    size, phase = sizes(groups), backend.phase_steps
    layers = plan.among("layers", list(size) if layers is None else layers, list(size))
    probed = plan.probes(groups, voltages, cells)
    scales = {name: plan.scale_of(name, groups, backend) for name in probed}
    plan.check_size(network, backend, inputs, groups, layers, probed, repeats)

    shown = np.arange(len(inputs)).repeat(repeats)
    whole = Timeline(network, backend, inputs[:][shown])
    trials = plan.trials_of(whole.images, backend.settings.trial)
    spikes, traces = defaultdict(list), defaultdict(list)
    winners = np.full(len(shown), -1)
    has_votes, answers = network.clocked and isinstance(network.last, KohonenMap), []
    matches = readout.request().matches if has_votes else 0
    voters = np.full((len(shown), max(matches - 1, int(has_votes))), -1)
    cost = network.cost(inputs.shape) if network.clocked else prod(inputs.shape)
    count = 1 if probed else max(backend.batch_values // cost, 1)
    for batch in slices(len(shown), count):
        part = Timeline(network, backend, whole.images[batch], whole.image_steps[batch.start])
        done = observe(
            network, backend.in_trials(trials[batch]), part.images, list(probed), matches
        )
        if isinstance(network.last, KohonenMap):
            winners[batch] = done[network.last.name].winners
        if has_votes:
            votes = readout.answers(done[network.last.name]).votes
            for row, own_cells in zip(
                voters[batch], np.split(votes.indices, votes.indptr[1:-1]), strict=True
            ):
                row[: len(own_cells)] = own_cells
            if readout.labels and not readout.labels.before_links:
                answers.append(readout.labels.predict(votes))
        for group in groups:
            onsets, voltage = part.onsets(group, done), done[group.layer.name].voltage
            if group.label in layers:
                own = group.spikes(network, done)
                spikes[group.label].append((onsets, own._replace(cell=own.cell + group.first)))
            if group.label in probed and voltage is not None:
                # The samples begin a phase before the spikes, when the input does.
                trace = _sampled(voltage, onsets - phase, probed[group.label] - group.first)
                traces[group.label].append(trace)

    # A population works from the phase before its spikes; input cells, in the phase of theirs.
    starts = {
        g.label: g.phase - (g.layer.has_membranes and g.cells.role != "position") for g in groups
    }
    return Recording(
        spikes={name: LayerSpikes.on_timeline(spikes[name], size[name], dt) for name in layers},
        voltages={
            name: _voltages(traces[name], cells, dt, *scales[name])
            for name, cells in probed.items()
        },
        images=whole.images if whole.images.ndim > 2 else whole.images[:, np.newaxis],
        inputs=shown,
        trials=trials,
        image_times=whole.image_steps * dt,
        readout_times=whole.readout_steps * dt,
        fixation_times=whole.fixation_steps * dt,
        fixation_pixels=whole.fixations.pixels.copy(),
        winners=winners,
        cycle=backend.cycle_steps * dt,
        lags={g.label: starts[g.label] * phase * dt for g in groups if not g.per_image},
        per_image=tuple(
            {g.label: 0 for g in groups if g.per_image and g.cells.role != "inhibition"}
        ),
        window=network.window,
        dt=dt,
        coding=backend.settings.coding,
        backend=backend.settings.backend,
        retinotopic=network.clocked,
        voters=voters,
        answers=np.concatenate(answers or [np.empty(0, int)]),
    )


def _sampled(
    voltage: np.ndarray, onsets: np.ndarray, cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The step at the end of each sample, and its values: NaN for the cells of other branches."""
    at_work, own = ~np.isnan(voltage[:, 0]).all(axis=1), (cells >= 0) & (cells < voltage.shape[2])
    steps = (onsets[at_work, None] + 1 + np.arange(voltage.shape[1])).ravel()
    values = np.full((len(steps), len(cells)), np.nan, np.float32)
    values[:, own] = voltage[..., cells[own]][at_work].reshape(len(steps), own.sum())
    return steps, values


def _voltages(
    parts: list[tuple[np.ndarray, np.ndarray]], cells: np.ndarray, dt: float, *scale: Any
) -> Voltages:
    steps = np.unique(np.concatenate([np.empty(0, int), *(steps for steps, _ in parts)]))
    values = np.full((len(steps), len(cells)), np.nan, np.float32)
    for own, part in parts:
        rows = np.searchsorted(steps, own)
        values[rows] = np.fmax(values[rows], part)
    return Voltages(steps * dt, values, cells, *scale)
