"""Rate coding: Poisson spikes go in, and results are read from spike counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from snn_ww.backends import lif, wiring
from snn_ww.backends.damage import among_all, survivors
from snn_ww.backends.rate import values as relayed
from snn_ww.backends.spiking import SpikingBackend, reported
from snn_ww.network import Layer, Network, layers
from snn_ww.network.activity import QUIET, Activity, Request
from snn_ww.network.base import Cells
from snn_ww.network.spikes import BestMatches, Firing, Spikes, closest
from snn_ww.network.weights import BLOCK, PlaceFields, Population, derived
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.compiled import kernel
from snn_ww.support.parallel import slices
from snn_ww.support.seeds import per_image

_survivors = derived(survivors)


class Coding(SpikingBackend):
    voltage_unit, phase_steps = "mV", 0

    def __init__(self, settings: Simulation, seed: int, engine: Any) -> None:
        super().__init__(settings, seed, engine)
        self.cycle_steps = round(settings.fixation_time / settings.dt)
        self.map_steps = round(settings.map_time / settings.dt)
        # A pixel's window causes about as many spikes as three cells at the peak rate.
        spikes_a_pixel = 3 * lif.PEAK_RATE * settings.fixation_time
        self.batch_values = int(engine.batch_spikes / spikes_a_pixel)

    def compete(
        self,
        population: Population,
        x: np.ndarray,
        starts: np.ndarray | None = None,
        margin: float | None = None,
        request: Request = QUIET,
    ) -> Activity:
        inhibition = not self.treatment(population.name).interneurons
        firing, inputs = self._respond(population, x, starts, inhibition, request.voltage)
        winners = most_active(firing.spikes, len(x), len(population))
        activity = reported(firing, input=inputs)._replace(winners=winners)
        if not request.values:
            return activity
        won = winners[:, None] == np.arange(len(population))
        return activity._replace(values=won.astype(np.float32))

    def distances(self, population: Population, x: np.ndarray) -> np.ndarray:
        """Without inhibition a cell's rate is linear in its match, which gives the distance."""
        x = self.treatment(population.name).arrival.surviving(x)
        spikes = self._respond(population, x, None, inhibition=False)[0].spikes
        counts, cell = spikes.counts(len(x), len(population)), lif.membrane(population)
        # The mean potential that leaks in a cell that keeps firing includes one step's input.
        hover = lif.THRESHOLD - lif.RESET / 2 + 2 * cell.gain * self.settings.dt / cell.tau
        charge = lif.RESET * counts + hover - cell.start
        settled = hover + charge * cell.tau / self.settings.map_time
        match = np.clip(cell.least + (settled - lif.THRESHOLD) / cell.gain * (counts > 0), 0, 1)
        return np.sqrt(2 * (1 - match) / lif.Stimuli.of(population, x, 0).scale[:, None])

    def nearest(self, population: Population, x: np.ndarray, count: int) -> BestMatches:
        return closest(self.distances(population, x), count)

    def _learn(
        self,
        population: Population,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        request: Request,
    ) -> tuple[Population, Activity]:
        """The activity is that of the last rows, if there are too many to simulate at once."""
        seconds = self.steps(population) * self.settings.dt
        plasticity = min(rate / (lif.RHYTHM * seconds), 1.0), sigma
        spikes_a_row = lif.PEAK_RATE * seconds * x.shape[1] / 3
        rows = BLOCK * max(int(self.engine.batch_spikes / (BLOCK * spikes_a_row)), 1)
        activity = Activity()
        for batch in slices(len(order), rows):
            samples = x[order[batch]]
            starts = np.append(np.arange(0, len(samples), BLOCK), len(samples))
            firing, inputs = self._present(population, samples, starts, True, plasticity)
            assert firing.weights is not None
            population = replace(population, weights=firing.weights)
            activity = reported(firing, input=inputs)
        return population, activity

    def pool(
        self,
        fields: PlaceFields,
        what: Activity,
        positions: np.ndarray,
        starts: np.ndarray,
        request: Request = QUIET,
    ) -> Activity:
        """Each place cell's largest share, at any fixation, of the winning bank's spikes."""
        cells, tuning = wiring.position_tuning(positions, lif.POSITION_SIDE)
        levels = (
            tuning / wiring.PEAK_TUNING * (1 - self.treatment(self.running).settings.spike_loss)
        )
        inputs = self._draw(positions, cells, levels, starts, self.cycle_steps)
        gates = what.spikes["cells"]
        if not (request.spikes or request.voltage):  # the other banks change no result
            gates = gates.take(gates.cell == what.winners[gates.cycle])
        firing = self.engine.where(
            fields, gates, inputs, len(positions), self.cycle_steps, request.voltage
        )
        if (damage := self.damage(self.running)).kills:  # no place cell acts on another
            alive = damage.is_alive("where", len(fields))
            firing = firing._replace(spikes=firing.spikes.take(alive[firing.spikes.cell]))
            if firing.voltage is not None:
                firing.voltage[..., ~alive] = np.nan
        spikes = firing.spikes
        spikes = spikes.take(fields.bank[spikes.cell] == what.winners[spikes.cycle])
        pairs, counts = np.unique(spikes.cycle * len(fields) + spikes.cell, return_counts=True)
        cycle, cell = np.divmod(pairs, len(fields))
        codes = np.zeros((len(starts) - 1, len(fields)), np.float32)
        shares = counts / np.bincount(spikes.cycle, minlength=len(positions))[cycle]
        image = np.searchsorted(starts, cycle, side="right") - 1
        np.maximum.at(codes, (image, cell), shares.astype(np.float32))
        activity = reported(firing, position=inputs)._replace(values=codes)
        if not request.winners:
            return activity
        return activity._replace(winners=most_active(spikes, len(positions), len(fields)))

    def transmit(
        self,
        layer: Layer,
        x: np.ndarray,
        starts: np.ndarray | None = None,
        request: Request = QUIET,
    ) -> Activity:
        """Only a relay gets here. Like the pool, it works on counts outside the network."""
        x, cells = self.treatment(layer.name).arrival.surviving(x), layer.width(x.shape[1])
        alive = self.damage(layer.name).is_alive(layer.name, cells)
        return Activity(np.asarray(relayed(layer, x, starts), np.float32) * alive)

    def readout_steps(self, network: Network) -> int:
        once = [layer for layer in network if network.timing(layer.name).per_image]
        has_what = any(isinstance(layer, layers.Competition) for layer in once)
        return max(self.map_steps, self.cycle_steps * has_what)

    def threshold(self, layer: Layer) -> float:
        return lif.THRESHOLD

    def expected_spikes(self, layer: Layer, cells: Cells, steps: int) -> float:
        many = cells.at_arrival or self.treatment(layer.name).interneurons
        return lif.PEAK_RATE * steps * self.settings.dt * (cells.size / 2 if many else 2)

    def steps(self, population: Population) -> int:
        """The steps for which a population is shown each input."""
        return self.cycle_steps if population.cosine else self.map_steps

    def _respond(
        self,
        population: Population,
        x: np.ndarray,
        starts: np.ndarray | None,
        inhibition: bool,
        trace: bool = False,
    ) -> tuple[Firing, Spikes]:
        """`_present`, to the living cells of a population."""
        damage, arrival = self.damage(population.name), self.treatment(population.name).arrival
        living, x = _survivors(population, damage), arrival.surviving(x)
        firing, inputs = self._present(living, x, starts, inhibition, trace=trace)
        return among_all(firing, population, damage), inputs

    def _present(
        self,
        population: Population,
        x: np.ndarray,
        starts: np.ndarray | None,
        inhibition: bool,
        plasticity: tuple[float, float] | None = None,
        trace: bool = False,
    ) -> tuple[Firing, Spikes]:
        """What the population did, and the input spikes that were drawn for it."""
        stimuli = lif.Stimuli.of(population, x, self.steps(population))
        cells = np.broadcast_to(np.arange(x.shape[1]), x.shape)
        # To lose spikes of a Poisson train at random is to lower its rate.
        kept = 1 - self.treatment(population.name).arrival.spike_loss
        inputs = self._draw(x, cells, x / stimuli.contrast[:, None] * kept, starts, stimuli.steps)
        return self.engine.fire(population, stimuli, inputs, inhibition, plasticity, trace), inputs

    def _draw(
        self,
        content: np.ndarray,
        cells: np.ndarray,
        levels: np.ndarray,
        starts: np.ndarray | None,
        steps: int,
    ) -> Spikes:
        """In each step, each of a cycle's `cells` fires at its level of the peak rate."""
        chance = levels * (lif.PEAK_RATE * self.settings.dt)
        mean = steps * chance.sum()
        out = Spikes(*np.empty((3, int(mean + 10 * np.sqrt(mean)) + 100), np.int32))
        cells, count = np.ascontiguousarray(cells, np.int32), 0
        for rows, rng in per_image(self.seed, "poisson", content, starts):
            count = _bernoulli(rng, chance, cells, rows.start, rows.stop, steps, out, count)
        return Spikes(*(part[:count] for part in out))


@kernel()
def _bernoulli(
    rng: np.random.Generator,
    chance: np.ndarray,
    cells: np.ndarray,
    start: int,
    stop: int,
    steps: int,
    out: Spikes,
    count: int,
) -> int:
    """Append the cycles' spikes to `out` in order of time, and return its new length."""
    out_cycle, out_cell, out_time = out
    room = steps * cells.shape[1]
    drawn_cell, drawn_step = np.empty(room, np.uint32), np.empty(room, np.uint32)
    place = np.empty(steps + 1, np.uint64)
    for cycle in range(start, stop):
        drawn, place[:] = 0, 0
        for i in range(cells.shape[1]):
            if chance[cycle, i] < 1e-12:
                continue
            mean_gap = -1 / np.log1p(-chance[cycle, i])  # whole parts of such gaps are geometric
            step = int(mean_gap * rng.standard_exponential())
            while step < steps:
                drawn_cell[drawn], drawn_step[drawn] = cells[cycle, i], step
                place[step + 1] += 1
                drawn, step = drawn + 1, step + 1 + int(mean_gap * rng.standard_exponential())
        if count + drawn > len(out_cell):
            raise MemoryError("drew ten standard deviations more spikes than expected")
        place[0] = count
        for step in range(steps):  # a counting sort
            place[step + 1] += place[step]
        for i in range(drawn):
            at = place[drawn_step[i]]
            out_cycle[at], out_cell[at], out_time[at] = cycle, drawn_cell[i], drawn_step[i]
            place[drawn_step[i]] += 1
        count += drawn
    return count


def most_active(spikes: Spikes, cycles: int, cells: int) -> np.ndarray:
    """The cell with most spikes in each cycle, or -1; among equals, the earliest on average."""
    pairs, index, counts = np.unique(
        spikes.cycle * cells + spikes.cell, return_inverse=True, return_counts=True
    )
    cycle, cell = np.divmod(pairs, cells)
    order = np.lexsort((np.bincount(index, spikes.time), -counts, cycle))
    best = order[np.diff(cycle[order], prepend=-1) > 0]
    winners = np.full(cycles, -1)
    winners[cycle[best]] = cell[best]
    return winners
