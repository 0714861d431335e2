"""The part of Brian2's notation that a model may hold: arithmetic, and a few known functions.

Brian2 and SymPy evaluate strings as Python, and a model file may come from anyone. So every string
is parsed here first, and they are given only what is written anew from the checked tree.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from snn_ww.support.values import expect

Statements = tuple[tuple[str, str], ...]
"""Assignments in order, each as a name and an expression."""

LONGEST, HIGHEST_POWER = 2000, 16
"""Characters in a string, and the highest power. Beyond such sizes SymPy could work for ever."""

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh")},
    **{name: getattr(np, name) for name in ("abs", "sign", "floor", "ceil", "clip")},
    "int": np.trunc,
}
_CONDITIONS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    **{op: lambda *x, holds=holds: 1.0 * holds(*x) for op, holds in _CONDITIONS.items()},
}
NUMPY: dict[Any, Callable[..., Any]] = {**FUNCTIONS, **OPERATORS, "where": np.where, float: float}
"""The operations with which `evaluate` works on arrays. `float` makes a number."""

_NAME = r"[A-Za-z][A-Za-z0-9_]*"
_EQUATION = re.compile(
    rf"(?:d(?P<rate>{_NAME})\s*/\s*dt|(?P<name>{_NAME}))\s*(?:=(?P<expression>[^:]*))?:"
    r"(?P<unit>[^\n]*?)(?:(?<=[\w)]) *\((?P<flag>[a-z][a-z ,-]*)\))?[ \t\r]*(?:\n\s*|$)"
)


class Equation(NamedTuple):
    """One line of a model. A parameter has no expression."""

    name: str
    differential: bool
    expression: str
    unit: str
    flag: str

    def __str__(self) -> str:
        left = f"d{self.name}/dt" if self.differential else self.name
        right = f" = {self.expression}" * bool(self.expression)
        return f"{left}{right} : {self.unit}" + f" ({self.flag})" * bool(self.flag)


def expression(text: str) -> str:
    """The expression written anew. Raises ValueError unless it is plain arithmetic."""
    parts = _parsed(" ".join(_uncommented(text).split()))
    if len(parts) != 1 or not isinstance(parts[0], ast.Expr):
        raise ValueError(f"expected one expression, got {_quoted(text)}")
    return _checked(parts[0].value)


def statements(text: str) -> Statements:
    """The assignments in a text, which are parted by semicolons or line breaks."""
    found = []
    for part in _parsed("\n".join(line.strip() for line in _uncommented(text).splitlines())):
        match part:
            case ast.Assign([ast.Name(name)], value):
                found.append((name, _checked(value)))
            case ast.AugAssign(ast.Name(name), op, value):
                found.append((name, _checked(ast.BinOp(ast.Name(name), op, value))))
            case _:
                raise ValueError(f"expected an assignment, got {_quoted(ast.unparse(part))}")
        check_name(name)
    return tuple(found)


def equations(text: str, flags: Iterable[str]) -> tuple[Equation, ...]:
    """The equations in a text. A differential one may have one of the `flags`."""
    rest, found = _uncommented(text).strip(), []
    while rest:
        if not (line := _EQUATION.match(rest)) or (line["rate"] and not line["expression"]):
            example = "an equation with its unit, such as 'dv/dt = -v / (20*ms) : 1'"
            raise ValueError(f"expected {example}, got {_quoted(rest.splitlines()[0])}")
        name, flag, rest = line["rate"] or line["name"], line["flag"] or "", rest[line.end() :]
        allowed = list(flags) if line["rate"] else ["constant"] * (not line["expression"])
        expect(flag in ("", *allowed), f"no flag for {name}, or one of {allowed}", repr(flag))
        right = "" if line["expression"] is None else expression(line["expression"])
        found.append(Equation(name, bool(line["rate"]), right, expression(line["unit"]), flag))
    return tuple(found)


def check_name(name: str) -> None:
    is_plain = re.fullmatch(_NAME, name) and "__" not in name
    expect(is_plain, "a name of letters, digits and single underscores", _quoted(name))


def written(code: Statements) -> str:
    """Assignments as Brian2 takes them."""
    return "\n".join(f"{name} = {value}" for name, value in code)


def names_in(text: str) -> set[str]:
    """The variables, constants and units of an expression."""
    nodes = list(ast.walk(tree(text)))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    return {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}


def substituted(text: str, definitions: Mapping[str, str]) -> str:
    """An expression with these definitions, and any within them, in place of their names."""
    for _ in range(len(definitions) + 1):
        if not names_in(text) & definitions.keys():
            return text
        text = re.sub(
            rf"\b{_NAME}", lambda n: f"({definitions[n[0]]})" if n[0] in definitions else n[0], text
        )
        text = expression(text)
    raise ValueError(f"expected no circle among the definitions of {', '.join(definitions)}")


@lru_cache(maxsize=4096)
def tree(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def evaluate(text: str, names: Mapping[str, Any], operations: Mapping[Any, Any] = NUMPY) -> Any:
    """The value of an expression. Its tree is walked, and nothing in it is executed."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Name("inf"):
                return operations[float](np.inf)
            case ast.Name(name):
                return names[name]
            case ast.Constant(number):
                return operations[float](number)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return operations[type(op)](value(left), value(right))
            case ast.UnaryOp(op, operand):
                return operations[type(op)](value(operand))
            case ast.BoolOp(op, operands):
                return reduce(operations[type(op)], map(value, operands))
            case ast.Call(ast.Name(name), arguments) if name in operations:
                return operations[name](*map(value, arguments))
        raise ValueError(f"expected arithmetic and known functions, got {ast.unparse(node)}")

    try:
        return value(tree(text))
    except ArithmeticError as error:
        raise ValueError(f"expected a finite value of {text}, got: {error}") from None


def execute(code: Statements, names: Mapping[str, Any]) -> dict[str, Any]:
    """The names with the values that they have after some assignments."""
    names = dict(names)
    with np.errstate(all="ignore"):
        for name, value in code:
            names[name] = evaluate(value, names)
    return names


def _uncommented(text: str) -> str:
    expect(len(text) <= LONGEST, f"at most {LONGEST:,} characters", f"{len(text):,}")
    return re.sub(r"#.*", "", text)


def _parsed(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"expected arithmetic in Brian2's notation, got {_quoted(text)}") from None


def _checked(root: ast.expr) -> str:
    def power(node: ast.expr, depth: int) -> float:
        """Refuse all but arithmetic, and return the highest power to which anything is raised."""
        expect(depth < 60, "fewer than 60 levels in an expression", "more")
        parts: list[ast.expr] = []
        match node:
            case ast.Name(name):
                check_name(name)
            case ast.Constant(int(number) | float(number)) if number < 1e30:
                pass
            case ast.BinOp(left, ast.Pow(), right):
                return _exponent(right) * power(left, depth + 1)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in OPERATORS
            ):
                parts = [left, right]
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                parts = [operand]
            case ast.BoolOp(_, parts):
                pass
            case ast.Call(ast.Name(name), parts, []) if name in FUNCTIONS:
                count = 3 if name == "clip" else 1
                expect(len(parts) == count, f"{count} in the arguments of {name}", len(parts))
            case _:
                known = f"only arithmetic and the functions {', '.join(FUNCTIONS)}"
                raise ValueError(f"expected {known}, got {_quoted(ast.unparse(node))}")
        return max((power(part, depth + 1) for part in parts), default=1)

    highest = power(root, 0)
    expect(highest <= HIGHEST_POWER, f"powers of at most {HIGHEST_POWER}", f"{highest:g}")
    for node in ast.walk(root):
        _check_size(node)
    return ast.unparse(root)


def _check_size(node: ast.AST) -> None:
    """Refuse a number that is not finite, and an argument that overflows whatever its names are."""
    match node:
        case ast.Call(ast.Name("exp" | "sin" | "cos" | "tanh"), [argument]):
            parts = [argument, node]
        case ast.Call() | ast.BinOp():
            parts = [node]
        case _:
            return
    for part in parts:
        names = sorted(names_in(text := ast.unparse(part)))
        if part is node and names:
            continue
        trial = {name: np.float64(1 + np.sin(i) / 10) for i, name in enumerate(names)}
        with np.errstate(all="ignore"):
            value = evaluate(text, trial, NUMPY | {float: np.float64})
        is_fine = not np.isinf(value) if names else abs(value) < 1e30
        expect(is_fine, "finite values", _quoted(text))


def _exponent(node: ast.expr) -> float:
    match node:
        case ast.Name(name):
            check_name(name)
            return 1
        case ast.Constant(number) | ast.UnaryOp(ast.USub(), ast.Constant(number)) if isinstance(
            number, int | float
        ):
            return max(min(abs(number), 1e30), 1)
    raise ValueError(f"expected a number or a name as a power, got {_quoted(ast.unparse(node))}")


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
