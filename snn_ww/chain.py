"""A trained model as one Brian2 network, for users to inspect, change and run."""

from copy import copy
from dataclasses import replace

import numpy as np

from snn_ww import retina
from snn_ww.backends import latency, lif, make_backend, poisson
from snn_ww.backends.brian import b2, place, race, wide
from snn_ww.backends.brian import lif as lif_cells
from snn_ww.backends.brian.ports import Circuit, fixation_cycles, replay
from snn_ww.params import Simulation
from snn_ww.recording.branches import branch_sizes, shared_cycles
from snn_ww.stages.encoder import Encoder
from snn_ww.stages.run import Run
from snn_ww.stages.wide import WideEncoder
from snn_ww.state import Population


def chain(
    settings: Simulation,
    seed: int,
    encoder: Encoder | WideEncoder,
    sheet: Population | None,
    images: np.ndarray,
    equations: dict[str, str],
) -> Circuit:
    """The network, on the user's own Brian2 device.

    The object frame needs a whole image's what spikes before the first position spike, so a
    first sweep on `event` provides the input cells' spikes. Everything else happens in the network.
    """
    has_slow = isinstance(encoder, WideEncoder) and encoder.slow is not None
    layers = ["what", "where", *["slow"] * has_slow, *["map"] * (sheet is not None)]
    if unknown := [name for name in equations if name not in layers]:
        raise ValueError(f"equations must be for {', '.join(layers)}, got {unknown[0]!r}")
    if between := [p for p in settings.perturbations() if p not in ("leak", "inhibition_delay")]:
        raise ValueError(f"expected no perturbation but leak or inhibition_delay, got {between[0]}")
    first = copy(settings)
    first.backend = "event"
    backend = make_backend(first, seed)
    assert isinstance(backend, latency.Coding | poisson.Coding)
    backend.recording = True
    clock = b2.Clock(settings.dt * b2.second, name="steps")
    if isinstance(encoder, WideEncoder):
        objects, steps = _divergent(Run(backend, seed), encoder, sheet, images, equations, clock)
        return Circuit(objects, steps * clock.dt)
    codes = encoder.encode(Run(backend, seed), images)
    fixations = retina.fixate(images, encoder.window)
    if isinstance(backend, latency.Coding):
        objects, steps = _latency(backend, encoder, sheet, fixations, equations, clock)
    else:
        objects, steps = _poisson(backend, encoder, sheet, fixations, codes, equations, clock)
    return Circuit(objects, steps * clock.dt)


def _latency(
    backend: latency.Coding,
    encoder: Encoder,
    sheet: Population | None,
    fixations: retina.Fixations,
    equations: dict[str, str],
    clock: b2.Clock,
) -> tuple[list[b2.BrianObject], int]:
    n, spikes = backend.steps, backend.spikes
    cycles, rests = fixation_cycles(fixations.starts, 2)
    pixels = replay("pixels", encoder.window**2, spikes["pixels"], 2 * n * cycles, clock)
    position = replay(
        "position", backend.position_cells, spikes["position"], 2 * n * cycles + n, clock
    )
    what = race.build_race(
        pixels, backend.race(encoder.what)[0], membrane=equations.get("what", race.MEMBRANE)
    )
    banks, membrane = backend.banks(encoder.fields), equations.get("where", place.MEMBRANE)
    where = place.build_where(what.cells, position, banks, rests + 1, membrane)
    objects = [pixels, position, *what.objects, *where.objects]
    return objects + _map(backend, where.pool, sheet, equations), 2 * n * (rests[-1] + 2)


def _divergent(
    run: Run,
    encoder: WideEncoder,
    sheet: Population | None,
    images: np.ndarray,
    equations: dict[str, str],
    clock: b2.Clock,
) -> tuple[list[b2.BrianObject], int]:
    """The groups of the second and later branches end in their number, as in `what_1`."""
    backend = run.backend
    assert isinstance(backend, latency.Coding)
    own_cycles, starts = shared_cycles(encoder, images)
    cycles, rests = fixation_cycles(starts, 2)
    objects: list[b2.BrianObject] = []
    places, readouts = [], rests + (encoder.slow is None)
    for index, (branch, own) in enumerate(zip(encoder.branches, own_cycles, strict=True)):
        encoder.gather(run, branch, images)
        n, tag, sizes = backend.steps, f"_{index}" if index else "", branch_sizes(branch)
        pixels, position = (
            replay(name + tag, sizes[name], backend.spikes[name], 2 * n * cycles[own], clock)
            for name in ("pixels", "position")
        )
        wired, lag = backend.lagging(branch.what, encoder.margin)
        wired = replace(wired, population=replace(wired.population, name=f"what{tag}"))
        what = race.build_race(pixels, wired, membrane=equations.get("what", race.MEMBRANE))
        membrane = equations.get("where", wide.PLACE_MEMBRANE)
        where = wide.build_places(
            what.cells, position, n, lag, encoder.branch_length, readouts, f"where{tag}", membrane
        )
        objects += [pixels, position, *what.objects, *where.objects]
        places.append(where.cells)
    if encoder.slow:
        membrane = equations.get("slow", wide.SLOW_MEMBRANE)
        last = wide.build_slow(places, encoder.slow, n, rests + 1, membrane)
    else:
        last = wide.build_relay(places)
    objects += last.objects + _map(backend, last.cells, sheet, equations)
    return objects, 2 * n * (rests[-1] + 2)


def _map(
    backend: latency.Coding,
    source: b2.NeuronGroup,
    sheet: Population | None,
    equations: dict[str, str],
) -> list[b2.BrianObject]:
    if sheet is None:
        return []
    wired, membrane = backend.race(sheet)[0], equations.get("map", race.MEMBRANE)
    return race.build_race(source, wired, membrane=membrane, needs_input=True).objects


def _poisson(
    backend: poisson.Coding,
    encoder: Encoder,
    sheet: Population | None,
    fixations: retina.Fixations,
    codes: np.ndarray,
    equations: dict[str, str],
    clock: b2.Clock,
) -> tuple[list[b2.BrianObject], int]:
    """Spike counts are pooled outside the network, so the map runs beside the encoder."""

    def population(source: str, cells: Population, x: np.ndarray, steps: int) -> lif_cells.Layer:
        spikes = backend.spikes[source]
        inputs = lif_cells.input_cells(source, x.shape[1], spikes, len(x), steps, clock, False)
        membrane = equations.get(cells.name, lif_cells.MEMBRANE)
        layer = lif_cells.build_population(
            inputs, cells, lif.Stimuli.of(cells, x, steps), membrane=membrane
        )
        objects.extend([inputs, *layer.objects])
        return layer

    objects: list[b2.BrianObject] = []
    cycles, steps = len(fixations.windows), backend.cycle_steps
    what = population("pixels", encoder.what, fixations.windows, steps)
    position = lif_cells.input_cells(
        "position", backend.position_cells, backend.spikes["position"], cycles, steps, clock, False
    )
    membrane = equations.get("where", lif_cells.MEMBRANE)
    places = lif_cells.build_places(what.cells, position, encoder.fields, steps, membrane)[1]
    objects += [position, *places]
    if sheet is None:
        return objects, cycles * steps
    backend.compete(sheet, codes)
    population("pool", sheet, codes, backend.readout_steps)
    return objects, max(cycles * steps, len(codes) * backend.readout_steps)
