"""The latency circuit's population: the what layer and the map are both one of these."""

import brian2 as b2
import numpy as np

from snn_ww.backends.brian.ports import Competitors, connect_all, connect_pairs, neurons, table
from snn_ww.backends.wiring import GUARD, KNEES, WinnerTakeAll
from snn_ww.network.weights import TIE

MEMBRANE = "dv/dt = listening * I / phase - leak * v : 1"

CELL = """
vm = bias + free * (v + ramp - energy) : 1  # the membrane potential; v is its integrated input
I : 1        # the sum of the step currents that input spikes have switched on
free : 1     # 0 once the cell has fired or is shunted
squares : 1  # |w|^2
gain : 1
bias : 1
before : 1   # vm one step ago
offset : 1   # when in its step the last spike fell
bid : 1      # how far a cell that has crossed threshold got
onset : 1    # when the inhibition was fired
index : 1 (constant)
energy : 1 (linked)
best : 1 (linked)
span : 1 (shared)  # the ramp's height, its first slope, and the change of that at each knee
pace : 1 (shared)
bend_1 : 1 (shared)
bend_2 : 1 (shared)
k = t_in_timesteps % period : integer (shared)
listening = int(k < n) : 1 (shared)
elapsed = clip(k + 1.0 - n, 0, n) / n : 1 (shared)
bent = bend_1 * clip(elapsed - knee_1, 0, 1) + bend_2 * clip(elapsed - knee_2, 0, 1) : 1 (shared)
ramp = span * (pace * elapsed + bent) ** power : 1 (shared)
"""

VOTING_CELL = """
unshunted = bias + v + ramp - energy : 1  # vm without the inhibition
earlier : 1                               # that, one step ago
moment = int(earlier < theta) * (theta - earlier) / clip(unshunted - earlier, GUARD, inf) : 1
rise = ramp : 1
"""
VOTES = "k >= n and unshunted > theta + GUARD and (k == n or earlier <= theta + GUARD)"

PLASTIC_CELL = """
h : 1    # the learning rate of this cycle's spike
due : 1  # when the lateral wave makes the cell fire
rate : 1 (shared)
width : 1 (shared)  # of the plasticity window, in steps
"""

INTERNEURON = """
best : 1    # the highest bid of this cycle
energy : 1  # |x|^2 / 2, the common inhibition of the map
drive : 1
armed : 1
offset : 1
"""

DELIVER = """
I_post += gain_post * w * full_scale_pre
v_post += gain_post * w * full_scale_pre * (1 - offset_pre) / n
"""

# The presynaptic spike's time stands for x; a cell whose input stayed silent moves towards 0.
REMEMBER = """
x = 1 - (k_post + offset_pre) / n
stamp = t_in_timesteps // period
"""
STDP = """
change = h_post * (x * int(stamp == t_in_timesteps // period) - w)
squares_post += change * (2 * w + change)
w += change
"""

WAVE = """
due_post = k_post + 1 + offset_pre + late
offset_post = due_post - floor(due_post)
h_post = rate_post * exp(-0.5 * ((due_post - onset_post - 1) / width_post) ** 2)
"""


def build_race(
    source: b2.NeuronGroup,
    race: WinnerTakeAll,
    inhibition: bool = True,
    plasticity: tuple[float, float] | None = None,
    membrane: str | None = None,
    needs_input: bool = False,
    awake: np.ndarray | None = None,
    voting: bool = False,
) -> Competitors:
    """A population that listens to `source` in a cycle's first phase and races in its second.

    With `plasticity`, as (rate, sigma), it learns, and a third phase gives the wave its time.
    With `needs_input`, it sits out the cycles in which `source` is silent. If `awake` lists cycles,
    it sits out all others. With `voting`, the event "vote" marks the spike that each cell fires
    when the inhibition is off, at the `moment` within its step.
    """
    population, n, clock = race.population, race.steps, source.clock
    name, period = population.name, (3 if plasticity else 2) * n
    constants = {"n": n, "period": period, "phase": n * clock.dt, "leak": race.leak / clock.dt}
    constants |= {"power": race.power, "theta": race.threshold}
    constants |= {"knee_1": KNEES[0], "knee_2": KNEES[1], "GUARD": GUARD, "TIE": TIE}

    interneuron = neurons(
        1,
        INTERNEURON,
        {"n": n, "period": period},
        threshold="armed * drive > 0",
        reset="armed = 0",
        clock=clock,
        name=f"{name}_inhibition",
    )
    interneuron.thresholder["spike"].when = "after_synapses"  # in the step of the first spike
    interneuron.run_regularly(
        "best = -1e20; energy = 0; drive = 0; armed = 1; offset = 1", dt=period * clock.dt
    )

    namespace = {}
    if awake is not None:
        namespace["awake"] = table(f"{name}_awake", np.bincount(awake), period * clock.dt)
    wins = "free > 0 and bid >= best"
    crosses = "k >= n and k < 2 * n and free > 0 and vm > theta + GUARD"
    at_work = " and energy > 0" * needs_input + " and awake(t) > 0" * bool(namespace)
    cells = neurons(
        len(population),
        (membrane or MEMBRANE) + CELL + (PLASTIC_CELL if plasticity else "") + VOTING_CELL * voting,
        constants,
        threshold=f"({wins}) or floor(due) == k" if plasticity else wins,
        reset="free = 0",
        events={"cross": crosses + at_work}
        | ({"vote": VOTES + at_work} if voting else {})
        | ({"win": wins} if plasticity else {}),
        namespace=namespace,
        method="euler",
        clock=clock,
        name=name,
    )
    cells.index, cells.squares = np.arange(len(population)), race.squares
    cells.span, (cells.pace, cells.bend_1, cells.bend_2) = race.span, race.pace
    for variable in ("energy", "best"):
        setattr(cells, variable, b2.linked_var(interneuron, variable))
    tuning = "gain = 1 / sqrt(clip(squares, 1e-30, inf))"
    start = "v = 0; I = 0; free = 1; bid = -1e30; " + ("h = rate; due = -1; " if plasticity else "")
    cells.run_regularly(
        start + (tuning if population.cosine else "gain = 1; bias = -squares / 2"),
        dt=period * clock.dt,
        name=f"{name}_new_cycle",
    )
    remember = "before = vm" + "; earlier = unshunted" * voting
    cells.run_regularly(remember, when="end", name=f"{name}_memory")
    for event in ("cross", "vote")[: 1 + voting]:
        cells.set_event_schedule(event, when="after_groups")
    cells.run_on_event(
        "cross",
        """offset = int(before < theta) * (theta - before) / clip(vm - before, GUARD, inf)
        bid = vm - TIE * index""",
        when="after_groups",
        order=1,
    )

    learning = {"on_post": STDP} if plasticity else {}
    inputs = connect_all(
        source,
        cells,
        DELIVER + (REMEMBER if plasticity else ""),
        f"{name}_inputs",
        model="w : 1" + ("\nx : 1\nstamp : integer" if plasticity else ""),
        **learning,
    )
    inputs.w = population.weights.T.ravel()
    objects = [cells, interneuron, inputs]
    if race.energy:
        value = "full_scale_pre * (1 - (t_in_timesteps % period + offset_pre) / n)"
        squared = f"energy_post += 0.5 * ({value}) ** 2"
        objects.append(connect_all(source, interneuron, squared, f"{name}_energy"))
    if inhibition:
        objects += _inhibition(cells, interneuron, race.delay, "win" if plasticity else "spike")
    if plasticity:
        cells.rate, cells.width = plasticity[0], race.wave_lag * plasticity[1]
        cells.set_event_schedule("win", when="thresholds")
        objects += lateral_wave(cells, race, plasticity[1])
    return Competitors(cells, interneuron, inputs, objects)


def _inhibition(
    cells: b2.NeuronGroup, interneuron: b2.NeuronGroup, delay: int, event: str
) -> list[b2.Synapses]:
    """The first spike fires the interneuron, which shunts every cell for the rest of the cycle."""
    excite = connect_all(
        cells,
        interneuron,
        "drive_post += 1; offset_post = clip(offset_pre, 0, offset_post)",
        f"{cells.name}_excite",
        on_event=event,
    )
    inhibit = connect_all(
        interneuron,
        cells,
        # What arrives late must not reach into the next cycle.
        "free_post *= listening_post; onset_post = k_post + offset_pre",
        f"{cells.name}_inhibit",
        delay=delay * cells.clock.dt,
    )
    inhibit.pre.when, inhibit.pre.order = "after_synapses", 1
    if delay:
        return [excite, inhibit]
    # Inhibition cannot part cells that cross in one step, so the interneuron keeps the best bid.
    highest = "best_post = clip(bid_pre, best_post, inf)"
    arbitrate = connect_all(cells, interneuron, highest, f"{cells.name}_bids", on_event="cross")
    arbitrate.pre.when = "before_thresholds"
    return [excite, inhibit, arbitrate]


def lateral_wave(cells: b2.NeuronGroup, race: WinnerTakeAll, sigma: float) -> list[b2.Synapses]:
    """The winner wakes its neighbours, each after a delay that grows with its distance."""
    source, target, distance = race.population.lattice.neighbours(sigma)
    if not len(source):
        return []
    wave = connect_pairs(
        cells,
        cells,
        (source, target),
        WAVE,
        f"{cells.name}_wave",
        model="late : 1 (constant)",
        on_event="win",
    )
    whole, wave.late = np.divmod(race.wave_lag * distance, 1)
    wave.delay = whole * cells.clock.dt
    wave.pre.when, wave.pre.order = "after_synapses", 2  # behind the inhibition
    return [wave]
