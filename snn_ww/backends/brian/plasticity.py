"""A rule at single spikes, as Brian2 synapses between cells that replay a mini-batch."""

import brian2 as b2
import numpy as np

from snn_ww.backends.brian.session import session
from snn_ww.equations import syntax
from snn_ww.equations.models import Rule
from snn_ww.equations.translation import quantity
from snn_ww.network.columns import Pairings
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.parallel import slices

SYNAPSES = 5_000_000
"""The most in one run. All pairings of a run are simulated side by side."""


def adapt(
    settings: Simulation, name: str, rule: Rule, pairings: Pairings, rate: float
) -> np.ndarray:
    """The sum of the changes that the pairings make to each weight, as (cells, synapses)."""
    changes, sources = np.zeros(pairings.weights.shape), pairings.connections.sources
    width = int(sources.max()) + 2  # a synapse beyond the image's edge hears a silent cell
    constants = {
        label: quantity(syntax.expression(text)) for label, text in dict(rule.constants).items()
    }
    # Brian2 asks for a flag on each of a synapse's differential equations.
    model = [e._replace(flag=e.flag or "clock-driven") if e.differential else e for e in rule.model]
    for part in slices(len(pairings.cell), max(SYNAPSES // sources.shape[1], 1)):
        image, cell, trains = pairings.image[part], pairings.cell[part], pairings.trains[part]
        heard = pairings.inputs
        heard = heard.take(
            (heard.cycle >= image[0]) & (heard.cycle <= image[-1]) & (heard.cell < width - 1)
        )
        with session(settings, f"rule-{name}") as run:
            dt, (pair, step) = run.clock.dt, np.nonzero(trains)
            pre = b2.SpikeGeneratorGroup(
                int(image[-1] - image[0] + 1) * width,
                (heard.cycle - image[0]) * width + heard.cell,
                heard.time * dt,
                clock=run.clock,
                name="inputs",
            )
            post = b2.SpikeGeneratorGroup(len(cell), pair, step * dt, clock=run.clock, name="cells")
            synapses = b2.Synapses(
                pre,
                post,
                "\n".join([*map(str, model), "h : 1 (constant)"]),
                **{event: syntax.written(code) for event, code in rule.events.items() if code},
                method=rule.method,
                namespace=constants | {"rate": rate},
                clock=run.clock,
                name="synapses",
            )
            own = (image - image[0])[:, None] * width + sources[pairings.column[part]] % width
            synapses.connect(i=own.ravel(), j=np.arange(len(cell)).repeat(own.shape[1]))
            before = pairings.weights[cell].astype(float)
            synapses.w, synapses.h = before.ravel(), pairings.h[part].repeat(own.shape[1])
            if pairings.delays is not None and rule.events["on_pre"]:
                synapses.pre.delay = pairings.delays[cell].ravel() * dt
            run.run([pre, post, synapses], trains.shape[1])
            np.add.at(changes, cell, synapses.w[:].reshape(own.shape) - before)
    return changes
