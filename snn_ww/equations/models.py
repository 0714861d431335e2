"""`Neuron` and `Rule`: a user's strings, as values that a layer holds and a model file keeps."""

import ast
from collections.abc import Mapping
from dataclasses import KW_ONLY
from functools import cached_property
from numbers import Real
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from snn_ww.equations import syntax
from snn_ww.equations.program import Program, translated
from snn_ww.equations.syntax import Equation, Statements
from snn_ww.support.values import Flag, Value, expect

Method = Literal["euler", "exponential_euler", "rk2", "rk4"]

TEACHING_NAMES = ("post", "most", "h")
BATCH_NAMES = ("w", "rate", "hebb", "hebb_length", "taught", "mean_taught")


def _as_text(value: Any) -> Any:
    """A number, or one of Brian2's quantities, as it would be written in an equation."""
    if hasattr(value, "in_best_unit"):
        return value.in_best_unit(precision=15, python_code=True)
    return repr(float(value)) if isinstance(value, Real) else value


def _as_pairs(constants: Any) -> Any:
    """Constants are kept as pairs of a name and a text."""
    given = constants.items() if isinstance(constants, Mapping) else constants
    try:
        pairs = tuple((name, _as_text(value)) for name, value in given)
    except (TypeError, ValueError):
        raise ValueError("be a table of names and values") from None
    if not all(isinstance(part, str) for pair in pairs for part in pair):
        raise ValueError("have names, each with a number, a quantity or a text")
    return pairs


Quantity = Annotated[str, BeforeValidator(_as_text)]
Constants = Annotated[Any, BeforeValidator(_as_pairs)]


class Neuron(Value):
    """A cell model in Brian2's notation, for any layer of a retinotopic network.

    In each step of 1 ms the equations advance, that step's spikes add to the `input`, and the cell
    fires if the `threshold` holds. Training calibrates how much a spike adds. The strings are
    checked when a layer takes the neuron. See docs/equations.md.

    Parameters
    ----------
    equations : differential equations, subexpressions and parameters, each with its unit.
    threshold : the condition for a spike.
    reset : the assignments that follow a spike.
    refractory : the time after a spike in which it cannot fire, in seconds or with a unit. It holds
        the variables whose equations end in "(unless refractory)".
    input : the variable to which spikes add. Inhibition subtracts from it.
    inhibitory_input : a variable to which inhibition adds instead, such as a conductance.
    constants : by name, numbers, Brian2's quantities, or strings such as "20*ms".
    start : assignments that set the variables, which are otherwise 0, before the cell settles.
        Each image meets it at the rest to which it settles.
    method : Brian2's integrator: "euler", "exponential_euler", "rk2" or "rk4".

    Examples
    --------
    >>> Neuron("dv/dt = -v / tau : volt", "v > 15*mV", "v = 0*mV", constants={"tau": "20*ms"}).input
    'v'
    """

    equations: str
    threshold: str = "v > 1"
    reset: str = "v = 0"
    _: KW_ONLY
    refractory: Quantity | None = None
    input: str = "v"
    inhibitory_input: str | None = None
    constants: Constants = ()
    start: str = ""
    method: Method = "euler"

    @cached_property
    def model(self) -> tuple[Equation, ...]:
        """Its equations, once they are seen to be plain arithmetic."""
        return syntax.equations(self.equations, ["unless refractory"])

    def program(self, paced: bool = False) -> Program:
        """Its translation. Raises ValueError for an unknown name or a wrong unit."""
        blocks = {name: syntax.statements(getattr(self, name)) for name in ("reset", "start")}
        threshold, units = syntax.expression(self.threshold), units_of(self.constants)
        settings = self.method, self.refractory is not None, paced
        program = translated("neuron", self.model, units, threshold, blocks, *settings)
        for name in filter(None, (self.input or "''", self.inhibitory_input)):
            known = f"an input among the variables {', '.join(program.variables)}"
            expect(name in program.variables, known, repr(name))
        is_held = any(each.flag == "unless refractory" for each in self.model)
        expect(self.refractory or not is_held, "a refractory period for that flag", "none")
        _require_use(self.constants, self.model, (("", threshold),), *blocks.values())
        expect(self.input != self.inhibitory_input, "two different inputs", repr(self.input))
        return program


class Rule(Value):
    """A learning rule in Brian2's notation, for any layer of a retinotopic network.

    The weight is `w`, without a unit. A rule may follow single spikes, in `on_pre` and `on_post`,
    or the rates of a whole mini-batch, in `on_batch`, or both. docs/equations.md lists the names
    that each may use; among them are the learning `rate` and the map's neighbourhood `h`.

    Parameters
    ----------
    equations : each synapse's traces, which start every image at 0.
    on_pre, on_post : the assignments at a spike of the synapse's input, and of its cell.
    teaching : an expression for how much one image teaches a cell, for `on_batch`.
    on_batch : the assignments after each mini-batch.
    constants : by name, numbers, Brian2's quantities, or strings such as "20*ms".
    scaling : whether synaptic scaling keeps the length of each cell's weights.
    homeostasis : the most by which a mini-batch raises a busy cell's threshold, or lowers an idle
        one's, as a share of that threshold.
    method : Brian2's integrator for equations that are not event-driven.

    Examples
    --------
    >>> Rule("dx/dt = -x / (20*ms) : 1 (event-driven)", "x += 1", "w += 0.01 * h * x").timed
    True
    """

    equations: str = ""
    on_pre: str = ""
    on_post: str = ""
    _: KW_ONLY
    teaching: str = "post"
    on_batch: str = ""
    constants: Constants = ()
    scaling: Flag = True
    homeostasis: Annotated[float, Field(ge=0, le=1)] = 0.0
    method: Method = "euler"

    @cached_property
    def model(self) -> tuple[Equation, ...]:
        """Its equations, with `w`, once they are seen to be plain arithmetic."""
        found = syntax.equations(self.equations, ["event-driven", "clock-driven"])
        own = [each for each in found if each.name == "w"]
        for w in own:
            is_variable = w.flag != "event-driven" and (w.differential or not w.expression)
            expect(w.unit == "1" and is_variable, "the weight as 'w : 1', or clock-driven", w)
        return (*found, *[Equation("w", False, "", "1", "")] * (not own))

    @cached_property
    def events(self) -> dict[str, Statements]:
        """Without subexpressions, behind which Brian2 would miss a trace that it must update."""
        defined = {e.name: e.expression for e in self.model if e.expression and not e.differential}
        return {
            event: tuple(
                (name, syntax.substituted(value, defined))
                for name, value in syntax.statements(getattr(self, event))
            )
            for event in ("on_pre", "on_post")
        }

    @property
    def timed(self) -> bool:
        """Whether it follows single spikes."""
        return bool(any(self.events.values()) or any(each.differential for each in self.model))

    @property
    def uses_neighbourhood(self) -> bool:
        """Whether what it does at single spikes depends on `h`."""
        texts = [value for code in self.events.values() for _, value in code]
        texts += [each.expression for each in self.model if each.expression]
        return any("h" in syntax.names_in(text) for text in texts)

    def acts_without_post(self, weights: np.ndarray, rate: float, steps: int) -> bool:
        """Whether such weights change although their cell is silent, by a trial of many inputs."""
        rng, program = np.random.default_rng(0), self.program
        w, chance = np.linspace(weights.min(), weights.max(), 256), rng.uniform(0, 0.5, 256)
        state = dict.fromkeys(program.variables, 0 * w) | {"w": w, "h": rng.integers(0, 2, 256)}
        state |= program.numbers(numbers_of(self.constants) | {"rate": rate})
        for spikes in rng.random((steps, 256)) < chance:
            state = syntax.execute(program.blocks["update"], state)
            after = syntax.execute(program.blocks["on_pre"], state)
            state |= {
                name: np.where(spikes, after[name], state[name]) for name in program.variables
            }
            state = syntax.execute(program.blocks["decay"], state)
        return not np.array_equal(state["w"], w)

    @cached_property
    def program(self) -> Program:
        """The translation of what it does at single spikes."""
        units = units_of(self.constants) | {"rate": "1"}
        return translated("rule", self.model, units, self.events, self.method)

    @cached_property
    def batch(self) -> tuple[str, Statements, dict[str, float]]:
        """`teaching`, `on_batch`, and the constants without a unit, which those may use."""
        teaching, code = syntax.expression(self.teaching), syntax.statements(self.on_batch)
        units, numbers = units_of(self.constants), numbers_of(self.constants)
        for name in sorted(units.keys() & {*TEACHING_NAMES, *BATCH_NAMES}):
            raise ValueError(f"expected a constant's name that is not reserved, got {name!r}")
        plain = {"e": np.e, "pi": np.pi} | {n: numbers[n] for n in units if units[n] == "1"}
        _require_known(teaching, [*TEACHING_NAMES, *plain], "teaching")
        known = [*BATCH_NAMES, *plain]
        for name, value in code:
            _require_known(value, known, "on_batch")
            known.append(name)
        expect(not code or code[-1][0] == "w", "on_batch to end in a change of w", self.on_batch)
        expect(code or self.teaching == "post", "on_batch, which teaching is for", "none")
        return teaching, code, plain

    def check_strings(self) -> None:
        """Raise ValueError for anything but arithmetic, for an unknown name or a wrong unit."""
        teaching, code, _ = self.batch
        if self.timed:
            program = self.program
            known = program.numbers(numbers_of(self.constants))
            after = syntax.execute(
                program.blocks["decay"], dict.fromkeys(program.variables, 1.0) | known
            )
            if not all(np.isfinite(after[name]) for name in program.variables):
                raise ValueError("its traces diverge: give equal time constants one name")
        expect(
            self.timed or not self.equations, "on_pre or on_post, which equations are for", "none"
        )
        changes = [name for part in (code, *self.events.values()) for name, _ in part]
        if "w" not in changes + [each.name for each in self.model if each.differential]:
            raise ValueError(
                "expected a rule that changes w, got none: to adjust a built-in rule, start from "
                "the model 'competitive' or 'kohonen'"
            )
        _require_use(self.constants, self.model, (("", teaching),), code, *self.events.values())


def units_of(constants: Any) -> dict[str, str]:
    """Each constant with 1 in place of its number."""
    units = {name: split(text)[1] for name, text in constants}
    expect(len(units) == len(constants), "each constant once", [name for name, _ in constants])
    for name in units:
        syntax.check_name(name)
    return units


def numbers_of(constants: Any) -> dict[str, float]:
    """Each constant's number, without its unit."""
    return {name: split(text)[0] for name, text in constants}


def split(quantity: str) -> tuple[float, str]:
    """A quantity's number and the rest, so that other numbers need no new translation.

    >>> split("-65 * mV / ms"), split("0.02")
    ((-65.0, '1 * mV / ms'), (0.02, '1'))
    """
    node = syntax.tree(text := syntax.expression(quantity))
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        node = node.left
    first = ast.unparse(node)
    if syntax.names_in(first) or not text.startswith(first):
        return 1.0, text
    return float(syntax.evaluate(first, {})), f"1{text.removeprefix(first)}"


def _require_use(constants: Any, model: tuple[Equation, ...], *blocks: Statements) -> None:
    texts = [each.expression for each in model if each.expression]
    used = set().union(*map(syntax.names_in, [*texts, *(v for code in blocks for _, v in code)]))
    for name, _ in constants:
        expect(name in used, "each constant to be used in a string", f"{name!r} in none")


def _require_known(text: str, known: list[str], place: str) -> None:
    for name in sorted(syntax.names_in(text) - {*known, "inf"}):
        raise ValueError(f"the name {name!r} is unknown in {place}, which has {', '.join(known)}")
