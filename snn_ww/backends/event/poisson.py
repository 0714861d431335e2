"""The Poisson circuit on the clock-driven kernel."""

import numpy as np

from snn_ww.backends import lif
from snn_ww.backends.event.clocked import Cells, Plasticity, Trials, aligned, simulate
from snn_ww.network.lattice import Lattice
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.network.weights import PlaceFields, Population, derived
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.compiled import kernel
from snn_ww.support.parallel import thread_count

STATIC = Plasticity(0.0, Lattice((1, 1)).window(0))


def _by_input(population: Population) -> tuple[np.ndarray, np.ndarray]:
    w = aligned(population.weights.size).reshape(-1, len(population))
    w[:] = population.weights.T
    return w, np.vecdot(population.weights, population.weights)


_shared_by_input = derived(_by_input)


class Engine:
    batch_spikes = 500_000

    def __init__(self, settings: Simulation) -> None:
        self.threads, self.dt = thread_count(settings.n_jobs), settings.dt

    def fire(
        self,
        population: Population,
        stimuli: lif.Stimuli,
        inputs: Spikes,
        inhibition: bool,
        plasticity: tuple[float, float] | None,
        trace: bool,
    ) -> Firing:
        w, squares = (_by_input if plasticity else _shared_by_input)(population)
        rule, count = STATIC, len(stimuli.scale)
        if plasticity:
            rule = Plasticity(plasticity[0], population.lattice.window(plasticity[1]))
        everyone = np.zeros(count, int), np.full(count, len(population))
        trials = Trials(*everyone, stimuli.contrast, stimuli.scale, stimuli.tonic)
        cells = Cells(
            population.cosine, not population.cosine, inhibition, lif.membrane(population)
        )
        voltage = np.empty((count if trace else 0, stimuli.steps, len(population)))
        found = simulate(w, squares, inputs, trials, cells, rule, stimuli.steps, self.dt, voltage)
        spikes = Spikes(*found.T.astype(int))
        interneuron = spikes.take(spikes.cell < 0)
        return Firing(
            spikes.take(spikes.cell >= 0),
            interneuron._replace(cell=np.zeros_like(interneuron.cell)),
            voltage if trace else None,
            w.T.copy() if plasticity else None,
        )

    def where(
        self,
        fields: PlaceFields,
        what: Spikes,
        position: Spikes,
        cycles: int,
        steps: int,
        trace: bool,
    ) -> Firing:
        """A bank that no what spike opens stays at rest, so only the others are simulated."""
        what = what.take(np.lexsort((what.time, what.cell, what.cycle)))
        opens = np.flatnonzero(np.diff(what.cycle * len(fields) + what.cell, prepend=-1))
        cycle, bank, ones = what.cycle[opens], what.cell[opens], np.ones(len(opens))
        bounds = np.searchsorted(position.cycle, np.arange(cycles + 1, dtype=np.int32))
        heard = _gate(
            what.time.astype(np.int64),
            np.append(opens, len(what.time)),
            position,
            bounds[cycle],
            bounds[cycle + 1],
            round(lif.PLATEAU / self.dt),
        )
        trials = Trials(fields.starts[bank], fields.starts[bank + 1], ones, ones, 0 * ones)
        cells = Cells(False, False, False, lif.PLACE_MEMBRANE)
        samples = np.empty((len(opens) if trace else 0, steps, np.diff(fields.starts).max()))
        w, squares = lif.place_weights(fields), np.zeros(len(fields))
        found = simulate(w, squares, heard, trials, cells, STATIC, steps, self.dt, samples)
        spikes = Spikes(cycle[found[:, 0]], *found[:, 1:].T.astype(int))
        voltage = None
        if trace:
            voltage = np.full((cycles, steps, len(fields)), lif.PLACE_MEMBRANE.start)
            for own, at, first, stop in zip(samples, cycle, trials.first, trials.stop, strict=True):
                voltage[at, :, first:stop] = own[:, : stop - first]
        return Firing(spikes, spikes.take(np.arange(0)), voltage)


@kernel()
def _gate(
    openings: np.ndarray,
    opening_starts: np.ndarray,
    position: Spikes,
    begin: np.ndarray,
    end: np.ndarray,
    plateau: int,
) -> Spikes:
    """For each trial, the position spikes that fall within a plateau after one of its openings."""
    out, count = np.empty((3, (end - begin).sum()), np.int32), 0
    for trial in range(len(begin)):
        opening, until = opening_starts[trial], 0
        for i in range(begin[trial], end[trial]):
            while opening < opening_starts[trial + 1] and openings[opening] <= position.time[i]:
                opening, until = opening + 1, openings[opening] + plateau
            out[0, count], out[1, count], out[2, count] = trial, position.cell[i], position.time[i]
            count += position.time[i] < until
    return Spikes(out[0][:count], out[1][:count], out[2][:count])
