"""One neuron by itself: its step as plain arithmetic, its rest, and how much input it needs."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from snn_ww.equations import syntax
from snn_ww.equations.models import Neuron, numbers_of, split
from snn_ww.equations.program import STEP, translated
from snn_ww.equations.syntax import Statements, execute
from snn_ww.support.values import expect

SETTLING, PROBING = 6000, 100
"""Steps that a cell is given to come to rest, and to answer an input."""

BOUND = 1e12
"""A variable beyond this has diverged."""

DIVERGES = "its membrane diverges in steps of 1 ms: check the signs and time constants"


class Cell:
    """A neuron's blocks of assignments. Making one raises ValueError if the neuron cannot work.

    The block "receive" reads the sum of the arriving weights as `_sum`, that of the positive ones
    as `_positive`, and the interneuron's inhibition as `_drop`. `_gain` and `_inhibitory_gain` turn
    those into the units of the inputs. A `varied` cell has its `own_pace` of time, the
    `own_strength` of its inputs and an `own_current`, and fires only if it is `own_alive`.
    Otherwise each variable stays at its `_rest_NAME`.
    """

    def __init__(self, neuron: Neuron, varied: bool) -> None:
        self.neuron, self.varied, self.program = neuron, varied, neuron.program(varied)
        self.numbers = self.program.numbers(numbers_of(neuron.constants))
        self.refractory = _steps(neuron.refractory)
        self.numbers["_refractory"] = float(self.refractory)
        self.variables = self.program.variables + ("_wait",) * (neuron.refractory is not None)
        self.blocks = self._blocks()
        self.potential = self._potential()
        if not varied:
            self.rest, self.rests = self._settled()
            self.kick, self.balance = 1.0, 1.0
            self.kick = self._least_kick()
            self.balance = self._balance() if neuron.inhibitory_input else 1.0

    def gains(self, gain: float) -> dict[str, float]:
        """What a weight of 1 adds to each input, at so many times the kick that fires the cell."""
        return {"_gain": gain * self.kick, "_inhibitory_gain": gain * self.kick * self.balance}

    def counts(self, excitation: Any, inhibition: Any, steps: int, first: Any = 0.0) -> np.ndarray:
        """Its spikes from rest under steady input, in kicks a step, and more in the `first`."""
        shape = np.broadcast(excitation, inhibition, first).shape
        state = {name: np.full(shape, value) for name, value in self.rest.items()}
        counts = np.zeros(shape)
        for step in range(steps):
            state, fires = self._step(state, excitation + first * (step == 0), inhibition)
            counts += fires
        return counts

    @cached_property
    def decay(self) -> float | None:
        """The share of its distance from rest that a passive cell keeps in a step, or None.

        Without input such a cell only moves towards rest, so those steps can be taken at once.
        """
        if not (self.program.passive and self.rests and self.neuron.refractory is None):
            return None
        [(name, rest)] = self.rest.items()
        moved = execute(self.blocks["update"], self.numbers | {name: rest + self.kick})[name]
        return share if 0 <= (share := float(moved - rest) / self.kick) <= 1 else None

    @cached_property
    def threshold(self) -> float:
        """The lowest potential at which a cell at rest would fire, or NaN if it never would."""
        rest = self.rest[self.potential]

        def fires(rise: np.ndarray) -> np.ndarray:
            state = self.numbers | self.rest | {self.potential: rest + rise, "not_refractory": True}
            return execute(self.blocks["threshold"], state)["_fires"] * rise > 0

        return float(f"{rest + _least(fires):.4g}")

    def _step(self, state: Mapping[str, Any], excitation: Any, inhibition: Any) -> tuple[Any, Any]:
        inputs = {"_sum": excitation, "_positive": excitation, "_drop": inhibition}
        code = self.blocks["update"] + self.blocks["receive"] + self.blocks["threshold"]
        after = execute(code, self.numbers | self.gains(1.0) | inputs | dict(state))
        reset, fires = execute(self.blocks["reset"], after), after["_fires"]
        return {name: np.where(fires, reset[name], after[name]) for name in state}, fires

    def _blocks(self) -> dict[str, Statements]:
        neuron, blocks = self.neuron, dict(self.program.blocks)
        excited, inhibited = neuron.input, neuron.inhibitory_input
        strength, current = ("own_strength * ", " + own_current") if self.varied else ("", "")
        receive = [(excited, f"{excited} + {strength}_gain * (_sum - _drop{current})")]
        if inhibited:
            up, down = "_positive", "_positive - _sum + _drop"
            if self.varied:
                up, down = (
                    f"{up} + clip(own_current, 0, inf)",
                    f"{down} - clip(own_current, -inf, 0)",
                )
            receive = [
                (excited, f"{excited} + {strength}_gain * ({up})"),
                (inhibited, f"{inhibited} + {strength}_inhibitory_gain * ({down})"),
            ]
        blocks["receive"] = tuple(receive)
        if neuron.refractory is not None:
            held, free = (
                [e.name for e in neuron.model if e.flag == "unless refractory"],
                "_wait < 1",
            )
            for name in ("update", "receive"):
                blocks[name] = (
                    *((f"_held_{v}", v) for v in held),
                    ("not_refractory", free),
                    *blocks[name],
                    *((v, f"where(not_refractory, {v}, _held_{v})") for v in held),
                )
            blocks["update"] = (("_wait", "clip(_wait - 1, 0, inf)"), *blocks["update"])
            blocks["threshold"] += (("_fires", f"_fires and {free}"),)
            blocks["reset"] += (("_wait", "_refractory"),)
        if self.varied:
            # No reset would catch a dead cell's upstroke, so that cell is held at rest.
            blocks["threshold"] += (
                ("_fires", "_fires and own_alive > 0"),
                *((v, f"where(own_alive > 0, {v}, _rest_{v})") for v in self.program.variables),
            )
        return blocks

    def _potential(self) -> str:
        """The variable that a recording samples: `v`, or else the first in the threshold."""
        tested = syntax.names_in(syntax.expression(self.neuron.threshold))
        return max(self.program.variables, key=lambda name: (name == "v", name in tested))

    def _settled(self) -> tuple[dict[str, float], bool]:
        """Its state after a long time without input, and whether it stays there.

        That of a cell that fires by itself is the one to which a spike resets it.
        """
        self.kick = self.balance = 1.0
        zeros = dict.fromkeys(self.variables, np.float64(0))
        started = execute(self.blocks["start"], self.numbers | zeros)
        state, rests = {name: np.float64(started[name]) for name in self.variables}, False
        now = largest = np.array(list(state.values()))
        after_spike = None
        for _ in range(SETTLING):
            before, (state, fires) = now, self._step(state, 0.0, 0.0)
            now, after_spike = np.array(list(state.values())), state if fires else after_spike
            if not (largest := np.maximum(np.abs(largest), np.abs(now))).max() < BOUND:
                raise ValueError(DIVERGES)
            if rests := bool(not fires and (np.abs(now - before) <= 1e-14 * largest).all()):
                break
        state = state if rests else after_spike or state
        rest = {name: float(value) for name, value in state.items()}
        rest |= dict.fromkeys(rest.keys() & {"_wait"}, 0.0)  # no image starts refractory
        if rests and self._growth(rest) > 1 + 1e-4:
            raise ValueError(DIVERGES)
        return rest, rests

    def _growth(self, rest: dict[str, float]) -> float:
        """The most by which a step magnifies a small departure from rest.

        An unstable cell would otherwise pass unnoticed, since each spike resets it.
        """
        names, point = list(rest), np.array(list(rest.values()))
        nudges = np.diag(1e-7 * np.where(point, np.abs(point), 1e-9))
        moved = [
            execute(self.blocks["update"], self.numbers | dict(zip(names, x, strict=True)))
            for x in (point[:, None] + nudges, point[:, None] - nudges)
        ]
        jacobian = np.array([(moved[0][n] - moved[1][n]) / (2 * nudges.diagonal()) for n in names])
        return float(np.abs(np.linalg.eigvals(np.nan_to_num(jacobian))).max())

    def _least_kick(self) -> float:
        """The least single input that makes it fire well before it would anyway, to 3 digits."""
        steps = PROBING
        while not self.rests and self.counts(0.0, 0.0, 2 * steps):
            expect(steps := steps // 2, "a cell that does not fire in every step", "one that does")
        kick = _least(lambda kicks: self.counts(0.0, 0.0, steps, kicks) > 0)
        if np.isnan(kick):
            cause = f"no input to {self.neuron.input} makes {self.neuron.threshold} true"
            raise ValueError(f"it stays silent, since {cause}")
        return float(f"{kick:.3g}")

    def _balance(self) -> float:
        """The inhibitory input that cancels one of excitation, in a cell that fires at 50 Hz."""
        drive = _least(lambda drives: self.counts(drives, 0.0, PROBING) >= 5)
        balance = _least(lambda more: self.counts(2 * drive, more * drive, PROBING) < 5)
        name = self.neuron.inhibitory_input
        expect(np.isfinite(balance), f"that {name} can keep the cell from firing", "that it cannot")
        return float(f"{balance:.3g}")


@lru_cache(maxsize=64)
def cell_of(neuron: Neuron, varied: bool = False) -> Cell:
    """The cell of a neuron. Only one that is not `varied` knows its rest and its gains."""
    return Cell(neuron, varied)


def _least(holds: Any) -> float:
    """The least positive number for which a test of many numbers at once holds, or NaN."""
    grid = np.geomspace(1e-15, 1e6, 211)
    for _ in range(3):
        if not (found := holds(grid)).any():
            return np.nan
        grid = np.geomspace(grid[max(found.argmax() - 1, 0)], grid[found.argmax()], 100)
    return float(grid[-1])


def _steps(refractory: str | None) -> int:
    """A refractory period in whole steps, as Brian2 rounds it."""
    if refractory is None:
        return 0
    number, unit = split(refractory)
    seconds = number * translated("duration", unit).factors["unit"]
    expect(0 <= seconds <= 60, "a refractory period from 0 to 60 s", refractory)
    return int(seconds / STEP + 1e-3)
