"""The latency circuit in closed form."""

from itertools import pairwise
from math import prod

import numpy as np

from snn_ww.backends.event import kohonen
from snn_ww.backends.event.gather import ideal_charges
from snn_ww.backends.event.holding import levels, normalised
from snn_ww.backends.event.place import where_spikes
from snn_ww.backends.event.race import all_spikes, first_spikes, free_spikes, synapses_of
from snn_ww.backends.wiring import (
    GUARD,
    Banks,
    Volley,
    WinnerTakeAll,
    filled_length,
    soft_peaks,
    to_leads,
    to_spikes,
)
from snn_ww.network import Layer
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.parallel import slices, thread_count


class Engine:
    batch_values = 150_000

    def __init__(self, settings: Simulation) -> None:
        self.threads = thread_count(settings.n_jobs)

    def fire(
        self, race: WinnerTakeAll, heard: Volley, inhibition: bool, trace: bool, first: int = 0
    ) -> Firing:
        """Without `inhibition`, `first` says how many of each cycle's spikes must be listed."""
        x = heard.values
        if not race.leak and not (inhibition and race.delay):
            spikes = _ideal(race, x, 1 if inhibition else first)
            woken = spikes if inhibition else spikes.take(np.empty(0, int))
            interneuron = woken._replace(cell=np.zeros_like(woken.cell))
        else:
            spikes = _every_crossing(race, heard, race.delay if inhibition else race.steps)
            earliest = np.full(len(x), np.inf)
            if inhibition:
                np.minimum.at(earliest, spikes.cycle, spikes.time)
            earliest[earliest == np.inf] = -1
            interneuron = _fired(np.zeros(len(x), int), earliest)
        voltage = _race_voltage(race, heard, spikes, interneuron) if trace else None
        return Firing(spikes, interneuron, voltage)

    def learn(
        self,
        race: WinnerTakeAll,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        keep: bool,
    ) -> Firing:
        weights, winners, times = kohonen.learn(race, x, order, rate, sigma, self.threads)
        spikes = _fired(winners, times)
        interneuron = spikes._replace(cell=np.zeros_like(spikes.cell))
        return Firing(_wave(race, spikes, sigma) if keep else spikes, interneuron, None, weights)

    def where(
        self,
        banks: Banks,
        what: Spikes,
        position: Spikes,
        starts: np.ndarray,
        keep: bool,
        trace: bool,
    ) -> tuple[Firing, Spikes]:
        first = banks.fields.starts
        peaks, place_times, gate_times = where_spikes(
            what, position, starts, banks.weights, first, banks.slope, banks.steps, keep
        )
        row, column = np.nonzero(place_times >= 0)
        place = Spikes(what.cycle[row], first[what.cell[row]] + column, place_times[row, column])
        row = np.flatnonzero(gate_times >= 0)
        gates = Spikes(what.cycle[row], what.cell[row], gate_times[row])
        voltage = _place_voltage(banks, starts[-1], what, position, place, gates) if trace else None
        return Firing(place, gates, voltage), to_spikes(peaks, banks.steps)

    def gather(
        self,
        race: WinnerTakeAll,
        heard: Volley,
        position: np.ndarray,
        starts: np.ndarray,
        lag: float,
        length: float,
    ) -> Spikes:
        x, cells = heard.values, len(race.bias)
        if race.leak:
            leads = to_leads(
                self.fire(race, heard, True, False).spikes, race.steps, lag, (len(x), cells)
            )
            charges = np.stack([position[a:b].T @ leads[a:b] for a, b in pairwise(starts)])
        else:
            if race.mirrored:  # the same sums, from half as many products
                x = np.subtract(*np.hsplit(x, 2))
            synapses = synapses_of(race, x.shape[1] if race.mirrored else None)
            charges = ideal_charges(x, synapses, cells, position, starts, race.ramp, lag)
        code = normalised(charges.reshape(len(charges), -1), length)
        return to_spikes(code / soft_peaks(code), race.steps)

    def transmit(
        self, layer: Layer, heard: Volley, starts: np.ndarray | None, steps: int
    ) -> Spikes:
        code = levels(layer, heard.values, starts)
        return to_spikes(code / soft_peaks(code) if filled_length(layer) else code, steps)


def _fired(cells: np.ndarray, times: np.ndarray) -> Spikes:
    """From the same number of cells in each cycle, and their times or -1."""
    fired, each = np.flatnonzero(times >= 0), prod(times.shape[1:])
    return Spikes(fired // each if each > 1 else fired, cells.ravel()[fired], times.ravel()[fired])


def _ideal(race: WinnerTakeAll, x: np.ndarray, first: int) -> Spikes:
    """The `first` spikes of perfect integrators in each cycle, or with 0 all of them."""
    if first:
        return _fired(*first_spikes(race, x, min(first, len(race.bias))))
    x = x.astype(float)
    needed = race.threshold + race.energy * np.vecdot(x, x) / 2
    return Spikes(*free_spikes(x @ race.drive.T, needed, race.bias, race.ramp))


def _every_crossing(race: WinnerTakeAll, heard: Volley, delay: int) -> Spikes:
    parts = [Spikes(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for rows in slices(len(heard.values), 256):
        # What a perfect integrator holds at the end does not depend on the gain.
        x = Volley(heard.values[rows])
        if race.leak:
            x = Volley(x.values, heard.filled, heard.scales[rows])
        charge = _charge(x, race, race.steps) @ race.drive.T
        deficit = race.threshold + _energy(x, race, race.steps) - race.bias
        times = all_spikes(charge, deficit, race.ramp, race.leak, delay)
        cycle, cell = np.nonzero(times >= 0)
        parts.append(Spikes(rows.start + cycle, cell, times[cycle, cell]))
    return Spikes(*map(np.concatenate, zip(*parts, strict=True)))


def _charge(heard: Volley, race: WinnerTakeAll, steps: int) -> np.ndarray:
    """What a synapse of weight 1 has delivered after so many steps of the input phase."""
    x = heard.levels
    elapsed = np.maximum(steps - race.steps * (1 - np.minimum(x.astype(float), 1)), 0) * (x > GUARD)
    if not race.leak:
        return heard.scaled(elapsed / race.steps)
    whole = np.maximum(np.ceil(elapsed) - 1, 0)
    kept = (1 - race.leak) ** whole
    return heard.scaled(((elapsed - whole) * kept + (1 - kept) / race.leak) / race.steps)


def _energy(heard: Volley, race: WinnerTakeAll, steps: int) -> np.ndarray:
    """The common inhibition after so many steps of the input phase."""
    x = heard.values.astype(float)
    arrived = race.steps * (1 - heard.levels.astype(float)) < steps
    return race.energy * (x * x * arrived).sum(axis=1, keepdims=True) / 2


def _wave(race: WinnerTakeAll, winners: Spikes, sigma: float) -> Spikes:
    """The winners' spikes, and those of the neighbours that their lateral waves wake."""
    away = race.population.lattice.offsets(np.arange(len(race.bias)), winners.cell[:, None])
    row, cell = np.nonzero(away.max(axis=2) <= race.population.lattice.radius(sigma))
    distance = np.hypot(*away[row, cell].T)
    lag = np.where(distance > 0, 1 + race.wave_lag * distance, 0)
    return Spikes(winners.cycle[row], cell, winners.time[row] + lag)


def _race_voltage(
    race: WinnerTakeAll, x: Volley, spikes: Spikes, interneuron: Spikes
) -> np.ndarray:
    n, cycles = race.steps, len(x.values)
    shunted = np.full((cycles, len(race.bias)), np.inf)  # the step that returns a cell to rest
    shunted[interneuron.cycle] = np.floor(interneuron.time)[:, None] + race.delay
    shunted[spikes.cycle, spikes.cell] = np.floor(spikes.time)
    voltage = np.empty((cycles, 2 * n, len(race.bias)))
    for step in range(n):
        charge, energy = _charge(x, race, step + 1) @ race.drive.T, _energy(x, race, step + 1)
        voltage[:, step] = race.bias + charge - energy
    for step in range(n):
        free = charge * (1 - race.leak) ** (step + 1) + race.ramp[step + 1] - energy
        voltage[:, n + step] = race.bias + free * (step <= shunted)
    return voltage


def _place_voltage(
    banks: Banks, cycles: int, what: Spikes, position: Spikes, place: Spikes, gates: Spikes
) -> np.ndarray:
    n, bank = banks.steps, banks.fields.bank
    open_until = np.full((cycles, len(banks.slope)), -1.0)
    open_until[what.cycle, what.cell] = n
    open_until[gates.cycle, gates.cell] = np.floor(gates.time)
    open_until = open_until[:, bank]
    open_until[place.cycle, place.cell] = np.floor(place.time)
    voltage = np.empty((cycles, 2 * n, len(bank)))
    charge = np.zeros((cycles, banks.weights.shape[1]))
    for step in range(n):
        charge[position.cycle, position.cell] = np.maximum(step + 1 - position.time, 0) / n
        voltage[:, step] = charge @ banks.weights.T
    for step in range(n):
        rise = banks.slope[bank] * (np.minimum(step, open_until) + 1)
        voltage[:, n + step] = voltage[:, n - 1] + rise
    return voltage
