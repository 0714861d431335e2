"""From checked strings to plain arithmetic, by Brian2's unit checker, integrators and optimiser."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import isfinite
from typing import Any

from snn_ww.support.brian import b2  # isort: skip

from brian2.codegen.translation import make_statements
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import Constant, Variable
from brian2.equations.equations import dimensions_and_type_from_string
from brian2.parsing.expressions import is_boolean_expression, parse_expression_dimensions
from brian2.parsing.sympytools import str_to_sympy
from brian2.stateupdaters.base import UnsupportedEquationsException
from brian2.units.fundamentalunits import DIMENSIONLESS, get_unit
from brian2.utils.stringtools import word_substitute

from snn_ww.equations import syntax
from snn_ww.equations.program import Program
from snn_ww.equations.syntax import Equation, Statements
from snn_ww.support.values import expect

_DEFINED = DEFAULT_UNITS | {name: c.value for name, c in DEFAULT_CONSTANTS.items()}
_TAKEN = {"dt", "t", "i", "j", "N", "xi", "inf", "lastspike", "not_refractory", "lastupdate"}
_TAKEN |= {"weight", "delay", "N_incoming", "N_outgoing", "t_in_timesteps"}


def quantity(text: str) -> Any:
    """The value of a checked expression of numbers and units."""
    for name in syntax.names_in(text) - _DEFINED.keys():
        raise ValueError(f"expected a number with a unit, got the unknown name {name!r}")
    return syntax.evaluate(text, _DEFINED)


def duration(unit: str) -> Program:
    """A unit of time as the factor "unit". A plain number is in seconds."""
    value = quantity(unit)
    is_time = b2.is_dimensionless(value) or b2.have_same_dimensions(value, b2.second)
    expect(is_time, "a time as refractory period", unit)
    return Program((), {}, {"unit": float(value)}, (), {})


def neuron(
    model: Sequence[Equation],
    units: Mapping[str, str],
    threshold: str,
    blocks: Mapping[str, Statements],
    method: str,
    refractory: bool,
    paced: bool,
) -> Program:
    """The blocks "update" and "threshold", and the given ones.

    `units` has those of the constants. If it is `paced`, each cell's time runs at `own_pace`.
    """
    scope = _Scope(model, units)
    scope.check(threshold := scope.resolved(threshold), None, "the threshold")
    expect(is_boolean_expression(threshold, scope.variables), "a condition as threshold", threshold)
    checked = {name: scope.checked(code, name) for name, code in blocks.items()}
    scope.variables["not_refractory"] = Variable("not_refractory", dtype=bool)
    scope.variables["own_pace"] = Variable("own_pace", dtype=float)
    stepped = []
    for each in scope.differential:
        factors = (
            "int(not_refractory) * " * (refractory and bool(each.flag)) + "own_pace * " * paced
        )
        stepped.append(each._replace(expression=f"{factors}({each.expression})", flag=""))
    code = {"update": scope.integrated(stepped, method), "threshold": f"_fires = {threshold}"}
    return scope.program(code | checked)._replace(passive=scope.is_passive(threshold))


def rule(
    model: Sequence[Equation],
    units: Mapping[str, str],
    blocks: Mapping[str, Statements],
    method: str,
) -> Program:
    """The blocks "update" and "decay", of clock-driven and event-driven equations, and the given
    ones. The neighbourhood `h` differs from cell to cell."""
    scope = _Scope(model, units, ["h"])
    checked = {name: scope.checked(code, name) for name, code in blocks.items()}
    traces = [each for each in scope.differential if each.flag == "event-driven"]
    stepped = [each for each in scope.differential if each not in traces]
    for one, others in ((traces, stepped), (stepped, traces)):
        for each in one:
            mixed = syntax.names_in(each.expression) & {other.name for other in others}
            expect(not mixed, f"{each.name} to be driven like all that it depends on", mixed)
    code = {"update": scope.integrated(stepped, method), "decay": scope.integrated(traces, "exact")}
    return scope.program(code | checked)


class _Scope:
    """The names that the strings of one model may use, as Brian2's variables."""

    def __init__(
        self, model: Sequence[Equation], units: Mapping[str, str], given: Iterable[str] = ()
    ) -> None:
        self.definitions = {
            e.name: e.expression for e in model if e.expression and not e.differential
        }
        self.state = tuple(e.name for e in model if e.name not in self.definitions)
        self.constants = {name: quantity(unit) for name, unit in units.items()}
        self.variables: dict[str, Any] = DEFAULT_FUNCTIONS | {n: _variable(n) for n in given}
        self.variables["dt"] = Constant("dt", 1.0, b2.second.dim)
        self.used: dict[str, float] = {}
        for name in [*(each.name for each in model), *units]:
            is_free = name not in self.variables and not _is_reserved(name)
            expect(is_free, "a name that is defined once, and is not reserved", repr(name))
            with _one_line(f"the name {name!r}"):
                b2.Equations.check_identifier(name)
            self.variables[name] = None
        # SymPy may write `e` and `pi` where the user did not.
        for name, value in ({"e": _DEFINED["e"], "pi": _DEFINED["pi"]} | self.constants).items():
            self._define(name, value)
        for each in model:
            quantity(each.unit)
            with _one_line(f"the unit of {each.name}"):
                unit, _ = dimensions_and_type_from_string(each.unit)
            self.variables[each.name] = _variable(each.name, unit)
        self.differential = []
        for each in filter(lambda each: each.expression, model):
            text, unit = self.resolved(each.expression), self.variables[each.name].dim
            left = str(each).partition(" =")[0]
            self.check(text, unit / b2.second.dim if each.differential else unit, left)
            self.differential += [each._replace(expression=text)] * each.differential

    def resolved(self, text: str) -> str:
        """An expression without subexpressions, once all of its names are seen to be known."""
        text = syntax.substituted(text, self.definitions)
        for name in sorted(syntax.names_in(text)):
            if name in _DEFINED and name not in self.variables:
                self._define(name, _DEFINED[name])
            if name in ("t", "i", "j", "N", "lastspike") or name.partition("_")[0] == "xi":
                cause = "noise and Brian2's own variables could not be the same on every backend"
                raise ValueError(f"the name {name!r} is not available, since {cause}")
            if name.endswith(("_pre", "_post")):
                cause = "a rule sees only spikes, and the library delivers those to the cell"
                raise ValueError(f"the name {name!r} is not available, since {cause}")
            if not isinstance(self.variables.get(name), Variable):
                raise ValueError(f"the name {name!r} is unknown: define it, or add it to constants")
        return text

    def check(self, text: str, unit: Any, place: str) -> Any:
        """The unit of an expression, which must be `unit` unless that is None."""
        for node in ast.walk(syntax.tree(text)):
            for part in (node.left, node.right) if isinstance(node, ast.BinOp) else ():
                is_number = not isinstance(part, ast.Compare | ast.BoolOp)
                expect(is_number, f"int(...) around a condition in the arithmetic of {place}", text)
        with _one_line(place):
            found = parse_expression_dimensions(text, self.variables)
        if unit is not None and found is not unit:
            expected, got = (_unit(each, repr) or "1" for each in (unit, found))
            raise ValueError(f"{place} must have the unit {expected}, got {got}")
        return found

    def checked(self, code: Statements, place: str) -> str:
        """Assignments with known names and right units. A new name must be used further on."""
        known, lines = dict(self.variables), []
        for index, (name, value) in enumerate(code):
            unit, value = known[name].dim if name in self.state else None, self.resolved(value)
            found = self.check(value, unit, f"{name} in {place}")
            if name not in self.state:
                is_used = any(name in syntax.names_in(later) for _, later in code[index + 1 :])
                if not is_used or name in {*known, *_DEFINED} or _is_reserved(name):
                    variables = ", ".join(self.state)
                    raise ValueError(f"{place} must assign to one of {variables}, got {name!r}")
                self.variables[name] = _variable(name, found)
            lines.append((name, value))
        for name, _ in code:
            if name not in self.state:
                self.variables.pop(name, None)
        return syntax.written(tuple(lines))

    def integrated(self, model: Sequence[Equation], method: str) -> str:
        """One step of some differential equations."""
        if not model:
            return ""
        with _one_line(f"the method {method!r}"):
            equations = b2.Equations("\n".join(map(str, model)))
            variables = {name: each for name, each in self.variables.items() if name != "dt"}
            return b2.StateUpdateMethod.stateupdaters[method](equations, variables)

    def is_passive(self, threshold: str) -> bool:
        """Whether there is one linear equation, whose variable fires above a fixed level."""
        match self.differential, self.state, syntax.tree(threshold):
            case [only], [name], ast.Compare(ast.Name(left), [ast.Gt() | ast.GtE()], [level]):
                is_fixed = left == name and name not in syntax.names_in(ast.unparse(level))
                if is_fixed and "int(" not in only.expression:
                    symbol = str_to_sympy(name)
                    return not str_to_sympy(only.expression).diff(symbol).has(symbol)
        return False

    def program(self, code: Mapping[str, str]) -> Program:
        prelude, blocks = [], {}
        for name, text in code.items():
            with _one_line(name):
                scalar, vector = make_statements(text, self.variables, float)
            own = {each.var: f"_{name}_{each.var}" for each in scalar}  # blocks share the prelude
            prelude += [_assignment(each, own) for each in scalar]
            blocks[name] = tuple(_assignment(each, own) for each in vector)
        units = {name: _unit(self.variables[name].dim, str) for name in self.state}
        return Program(self.state, units, self.used, tuple(prelude), blocks)

    def _define(self, name: str, value: Any) -> None:
        self.variables[name] = Constant(name, 1.0, b2.get_dimensions(value))
        if name != "inf":  # which `evaluate` knows
            expect(isfinite(value), f"a finite value for {name}", value)
            self.used[name] = float(value)


def _is_reserved(name: str) -> bool:
    return name in _TAKEN or name.startswith("own_") or name.endswith(("_pre", "_post"))


def _unit(dimensions: Any, spelled: Any) -> str:
    return "" if dimensions is DIMENSIONLESS else spelled(get_unit(dimensions))


def _variable(name: str, unit: Any = DIMENSIONLESS) -> Variable:
    return Variable(name, unit, dtype=float)


def _assignment(statement: Any, renamed: Mapping[str, str]) -> tuple[str, str]:
    name, op = renamed.get(statement.var, statement.var), statement.op
    value = word_substitute(statement.expr, renamed)
    return name, value if op in ("=", ":=") else f"{name} {op[0]} ({value})"


@contextmanager
def _one_line(place: str) -> Iterator[None]:
    try:
        yield
    except b2.DimensionMismatchError as error:
        raise ValueError(f"the units in {place} do not agree: {_line(error)}") from None
    except (SyntaxError, ValueError, TypeError, UnsupportedEquationsException) as error:
        raise ValueError(f"Brian2 does not take {place}: {_line(error)}") from None


def _line(error: Exception) -> str:
    return " ".join(str(error).split())
