"""What cells derive from their weights, worked out anew whenever a run begins.

A standalone device cannot show Python the weights that a run will start with, so the simulation
does the sums itself. It does each once a run, whereas a summed variable is updated at every step.
"""

from typing import Any

import brian2 as b2
import numpy as np
from brian2.equations.codestrings import Expression
from brian2.groups.group import CodeRunner
from brian2.synapses.synapses import SummedVariableUpdater

from snn_ww.backends.brian.place import Where
from snn_ww.backends.brian.ports import Competitors
from snn_ww.backends.wiring import KNEES, LOG_GATE, SLOW_RANGE, Banks, WinnerTakeAll

SHARPENING, ROUNDS = 32.0, 10
"""A maximum is the limit of norms whose order grows by this factor in each of so many rounds."""

RAMP = f"""
span = 0.51 * (length ** 2 + largest)
typical = length ** 2 + mean_square - 2 * centre_square
share = sqrt(clip(typical / (2 * span), 0.01, inf))
pace = share * {SLOW_RANGE[0] / KNEES[0]}
slow = share * {(SLOW_RANGE[1] - SLOW_RANGE[0]) / (KNEES[1] - KNEES[0])}
bend_1 = slow - pace
bend_2 = (1 - share * {SLOW_RANGE[1]}) / {1 - KNEES[1]} - slow
"""
"""The `span` and `pace` of a `WinnerTakeAll` whose inputs fill their phase."""


class Norms(b2.BrianObject):
    """Steps that are taken in turn before each run, unless this object is made inactive."""

    def __init__(self, cells: b2.NeuronGroup) -> None:
        super().__init__(clock=cells.clock, name=f"{cells.name}_norms")
        self.steps: list[CodeRunner] = []

    def sum(self, synapses: b2.Synapses, term: str, variable: str, side: str = "post") -> None:
        """Add a step that sets a variable of the cells on one side to the sum of a term."""
        group = synapses.target if side == "post" else synapses.source
        index, alias = f"_{side}synaptic_idx", f"{variable}_{side}"
        if variable not in group.variables:
            group.variables.add_array(variable, size=len(group))
        if alias not in synapses.variables:
            synapses.variables.add_reference(alias, group, variable, index=index)
        self.steps.append(
            SummedVariableUpdater(Expression(term), alias, synapses, group, f"N_{side}", index)
        )

    def do(self, group: b2.Group, code: str) -> None:
        """Add a step that runs statements in a group."""
        name = f"{self.name}_{len(self.steps)}"
        self.steps.append(CodeRunner(group, "stateupdate", code, clock=self.clock, name=name))

    def before_run(self, run_namespace: dict[str, Any]) -> None:
        device = b2.get_device()
        if not getattr(device, "run_args_applied", True):
            device.apply_run_args()  # weights that are given to a finished standalone build
        for step in dict.fromkeys(self.steps):
            step.before_run({})
        for step in self.steps:
            step.run()


def competing(layer: Competitors, race: WinnerTakeAll | None = None) -> Norms:
    """Each cell's |w|^2, from which its gain or bias follows, and any ramp that depends on w."""
    cells, inputs, norms = layer.cells, layer.inputs, Norms(layer.cells)
    norms.sum(inputs, "w ** 2", "squares")
    if race is None or not race.length:
        return norms
    norms.sum(inputs, "w / N_post", f"{cells.name}_centre", "pre")
    norms.sum(inputs, f"w * {cells.name}_centre_pre", "overlap")
    model, shared = "order : 1\nlargest : 1", ("span", "pace", "bend_1", "bend_2")
    model += "".join(f"\n{name} : 1" for name in shared)
    sheet = b2.NeuronGroup(1, model, clock=cells.clock, name=f"{cells.name}_sheet")
    sheet.variables.add_constant("length", race.length)
    pooling = b2.Synapses(cells, sheet, clock=cells.clock, name=f"{cells.name}_pooling")
    pooling.connect()
    norms.contained_objects.extend([sheet, pooling])
    norms.sum(pooling, "squares_pre / N_pre", "mean_square")
    norms.sum(pooling, "overlap_pre / N_pre", "centre_square")
    norms.do(sheet, f"largest = {len(cells)} * mean_square + 1e-30; order = {SHARPENING}")
    norms.sum(pooling, "clip(squares_pre / largest_post, 0, 1) ** order_post", "powers")
    norms.do(sheet, f"largest *= clip(powers, 1e-300, inf) ** (1 / order); order *= {SHARPENING}")
    norms.steps += norms.steps[-2:] * (ROUNDS - 1)
    norms.do(sheet, RAMP)
    for name in shared:
        cells.variables.add_reference(f"new_{name}", sheet, name, index="0")
    norms.do(cells, "\n".join(f"{name} = new_{name}" for name in shared))
    return norms


def places(where: Where, banks: Banks) -> Norms:
    """Each bank's slope. The depth from which its cells must rise scales with its weights."""
    norms, normalisers, bank = Norms(where.cells), where.normalisers, banks.fields.bank
    length = np.sqrt(np.bincount(bank, np.vecdot(banks.weights, banks.weights)))
    least = (LOG_GATE + 1) / banks.steps
    normalisers.variables.add_array("depth", size=len(normalisers))
    normalisers.depth = (banks.slope - least) / np.where(length > 0, length, np.inf)
    norms.sum(where.inputs, "w ** 2", "squares")
    where.summing.variables.add_reference("own", where.cells, "squares", index="_presynaptic_idx")
    norms.sum(where.summing, "own", "squares")
    norms.do(normalisers, f"slope = {least} + depth * sqrt(squares); growth = exp(slope)")
    norms.sum(where.summing, "slope_post", "slope", "pre")
    return norms
