"""A network with delays and STDP in Brian2."""

import numpy as np

from snn_ww.backends.brian import b2
from snn_ww.backends.brian.ports import connect_pairs
from snn_ww.backends.brian.session import session
from snn_ww.parameters.simulation import Simulation
from snn_ww.polychrony import network as model

CELL = """
v : 1
u : 1
I : 1
a : 1 (constant)
d : 1 (constant)
fired : 1
"""

# Izhikevich's scheme, on which his results depend: two half steps for v, then one step for u.
ADVANCE = f"""
v += 0.5 * ((0.04 * v + 5) * v + 140 - u + I)
v += 0.5 * ((0.04 * v + 5) * v + 140 - u + I)
u += a * ({model.COUPLING} * v - u)
I = 0
"""
RESET = f"v = {model.RESET}; u += d; fired = t_in_timesteps"

SYNAPSE = """
w : 1
change : 1
arrived : 1
"""
ON_ARRIVAL = f"""
I_post += w
change -= {model.DEPRESSION} * {model.DECAY} ** (t_in_timesteps - fired_post)
arrived = t_in_timesteps
"""
ON_SPIKE = f"change += {model.POTENTIATION} * {model.DECAY} ** (t_in_timesteps - 1 - arrived)"
CONSOLIDATE = f"""
w = clip(w + rate * ({model.DRIFT} + change), 0, {model.CEILING})
change *= {model.MOMENTUM}
"""
LONG_AGO = -1e6


def run(request: model.Request) -> tuple[np.ndarray, np.ndarray]:
    """The recorded spikes as events, and the last weights."""
    net, size, weight = request.network, len(request.network), request.network.weight.copy()
    with session(Simulation(backend=request.backend, dt=model.STEP), "polychrony") as simulation:
        clock = simulation.clock
        cells = b2.NeuronGroup(
            size, CELL, threshold=f"v >= {model.PEAK}", reset=RESET, clock=clock, name="cells"
        )
        cells.v, cells.u, cells.fired = model.REST, model.COUPLING * model.REST, LONG_AGO
        cells.a, cells.d = net.recovery, net.fatigue
        cells.resetter["spike"].when = "before_synapses"
        cells.run_regularly(ADVANCE, when="end", name="advance")
        monitor = b2.SpikeMonitor(cells, name="spikes")
        objects = [cells, monitor]
        objects += _events("forced", request.forced, cells, f"v_post = {model.PEAK}")
        objects += _events("kicks", request.kicks, cells, f"I_post += {model.KICK}")

        plastic = net.plastic & (request.learn > 0)
        if not plastic.all():
            objects.append(_synapses("fixed", net.keeping(~plastic), cells, "I_post += w"))
        if plastic.any():
            learning = _synapses("plastic", net.keeping(plastic), cells, ON_ARRIVAL, ON_SPIKE)
            learning.namespace["rate"] = request.learn
            learning.post.order = learning.pre.order - 1
            learning.run_regularly(CONSOLIDATE, dt=model.PERIOD * clock.dt, name="consolidate")
            objects.append(learning)
        simulation.run(objects, request.steps)
        if plastic.any():
            weight[plastic] = learning.w[:]
        steps = np.rint(monitor.t_[:] / model.STEP).astype(np.int64)
        return (steps * size + monitor.i[:])[steps >= request.record_from], weight


def _synapses(
    name: str, net: model.Network, cells: b2.NeuronGroup, on_pre: str, on_post: str | None = None
) -> b2.Synapses:
    pairs = net.source.astype(int), net.target.astype(int)
    synapses = connect_pairs(cells, cells, pairs, on_pre, name, model=SYNAPSE, on_post=on_post)
    # The step in which the cell integrates its input is the last millisecond of the delay.
    synapses.w, synapses.delay, synapses.arrived = net.weight, (net.delay - 1) * b2.ms, LONG_AGO
    return synapses


def _events(
    name: str, events: np.ndarray, cells: b2.NeuronGroup, effect: str
) -> list[b2.BrianObject]:
    """Objects that apply `effect` to a cell at each event, before that step's threshold."""
    steps, targets = np.divmod(events, len(cells))
    source = b2.SpikeGeneratorGroup(
        len(cells), targets, steps * b2.ms, clock=cells.clock, when="start", name=name
    )
    own = np.arange(len(cells))
    synapses = connect_pairs(source, cells, (own, own), effect, f"{name}_synapses")
    synapses.pre.when = "before_thresholds"
    return [source, synapses]
