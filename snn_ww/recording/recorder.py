"""Presenting images to a model, and putting what its backend reports on one timeline."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from snn_ww import retina
from snn_ww.backends.spiking import SpikingBackend
from snn_ww.data import Images, Preprocessing
from snn_ww.recording.branches import observe
from snn_ww.recording.content import LayerSpikes, Recording, Voltages
from snn_ww.recording.plan import among, count_fixations, layout, probe
from snn_ww.stages.encoder import Encoder
from snn_ww.stages.run import Run
from snn_ww.stages.wide import WideEncoder
from snn_ww.state import Population
from snn_ww.support.parallel import slices


def record(
    run: Run,
    form: Preprocessing,
    encoder: Encoder | WideEncoder,
    sheet: Population | None,
    images: Images,
    layers: Sequence[str] | None,
    voltages: Sequence[str] | None,
    cells: Mapping[str, Sequence[int]],
) -> Recording:
    """What the estimators' `record` does, given a model's stages and its opened images."""
    backend = run.backend
    if not isinstance(backend, SpikingBackend):
        raise ValueError("expected a spiking backend to record from, got 'rate'")
    plan = layout(backend, encoder, sheet)
    sizes, onsets = plan.sizes, plan.onsets
    layers = among("layers", list(sizes) if layers is None else layers, list(sizes))
    traced = among("voltages", () if voltages is None else voltages, list(plan.inputs))
    if not isinstance(cells, Mapping):
        raise ValueError(f"cells must be like {{'what': [0, 7]}}, got a {type(cells).__name__}")
    among("cells", list(cells), traced)
    probes = {name: probe(name, cells.get(name), sizes[name]) for name in traced}
    fixations = count_fixations(backend, form, encoder.window, images, layers, plan, probes)

    shown = form.apply(images[:])
    lengths = fixations * backend.cycle_steps + backend.readout_steps
    image_steps = np.concatenate([[0], np.cumsum(lengths)])
    readout_steps = image_steps[1:] - backend.readout_steps
    first = np.concatenate([[0], np.cumsum(fixations)])
    fixation_steps = np.repeat(image_steps[:-1] - first[:-1] * backend.cycle_steps, fixations)
    fixation_steps += np.arange(first[-1]) * backend.cycle_steps

    backend.recording, backend.traced = True, tuple(traced)
    spikes: dict[str, list[Any]] = {name: [] for name in layers}
    traces: dict[str, list[Any]] = {name: [] for name in traced}
    pixels, winners = [], np.full(len(shown), -1)
    for batch in slices(len(shown), 1 if traced else max(backend.batch_values // shown[0].size, 1)):
        backend.spikes, backend.voltages = {}, {}
        if isinstance(encoder, WideEncoder):
            codes = encoder.slowed(run, observe(run, encoder, shown[batch]))
        else:
            codes = encoder.encode(run, shown[batch])
        pixels.append(retina.fixate(shown[batch], encoder.window).pixels)
        heard = batch.start + np.flatnonzero(codes.any(axis=1))
        if sheet is not None and len(heard):
            winners[heard] = backend.compete(sheet, codes[heard - batch.start]).winners
        own = fixation_steps[first[batch.start] : first[batch.stop]]
        begins = dict.fromkeys(plan.per_image, readout_steps[batch])
        begins |= dict.fromkeys(("pool", "map"), readout_steps[heard])
        for name in spikes.keys() & backend.spikes.keys():
            layer = name.removesuffix("_inhibition")
            spikes[name].append((begins.get(layer, own) + onsets[layer], backend.spikes[name]))
        for name in traces.keys() & backend.voltages.keys():
            samples = backend.voltages[name][..., probes[name]].astype(np.float32)
            traces[name].append((begins.get(name, own) + onsets[plan.inputs[name]], samples))

    dt = backend.settings.dt
    return Recording(
        spikes={name: LayerSpikes.on_timeline(spikes[name], sizes[name], dt) for name in layers},
        voltages={name: _samples(traces[name], probes[name], backend, name) for name in traced},
        images=shown,
        image_times=image_steps * dt,
        readout_times=readout_steps * dt,
        fixation_times=fixation_steps * dt,
        fixation_pixels=np.concatenate(pixels),
        winners=winners,
        cycle=backend.cycle_steps * dt,
        where_lag=onsets["position"] * dt,
        per_image=plan.per_image,
        window=encoder.window,
        dt=dt,
        coding=backend.settings.coding,
        backend=backend.settings.backend,
    )


def _samples(
    parts: list[tuple[np.ndarray, np.ndarray]],
    cells: np.ndarray,
    backend: SpikingBackend,
    name: str,
) -> Voltages:
    steps = [(at[:, None] + 1 + np.arange(v.shape[1])).ravel() for at, v in parts]
    values = [v.reshape(-1, len(cells)) for _, v in parts]
    return Voltages(
        np.concatenate([np.empty(0), *steps]) * backend.settings.dt,
        np.concatenate([np.empty((0, len(cells)), np.float32), *values]),
        cells,
        backend.thresholds[name],
        backend.voltage_unit,
    )
