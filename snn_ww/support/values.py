"""Frozen values that check their own fields. Parameters, layers and model files share this scheme.

A field's annotation states its bounds, and pydantic holds the value to them.
"""

import re
from dataclasses import dataclass, field, fields
from functools import cache, partial
from typing import Annotated, Any, ClassVar, Literal, dataclass_transform, get_type_hints

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import core_schema

Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]
Flag = bool | Literal[0, 1]

KINDS: dict[str, type["Value"]] = {}
"""Every class of values, by the name under which a model file knows it."""

_STRICT = ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)


def validated(instance: Any) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults, in the types that it declares.

    Raises ValueError for the first one that its annotation does not allow.
    """
    values = {}
    for name, default, hint in _declared(instance):
        if (value := getattr(instance, name)) is default:
            continue
        try:
            [values[name]] = _adapter(hint).validate_python((plain(value),))
        except ValidationError as error:
            raise ValueError(f"{name} must {_expectation(error)}, got {value!r}") from None
    return values


def plain(value: Any) -> Any:
    """NumPy's numbers as Python's, and lists as tuples."""
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value


def array(*axes: str, types: str = "f", least: float = -np.inf, **options: Any) -> Any:
    """Declare a field that holds a learned array. It is empty until it has been learned.

    Parameters
    ----------
    axes : a name for each axis. Axes of one name have one length, and "inputs" is the number of
        a layer's input cells.
    types : the allowed kinds of NumPy type, such as "f" for floats and "i" for integers.
    least : the lowest value allowed.
    """
    if "default" not in options:
        options["default_factory"] = partial(np.empty, 0)
    return field(metadata={"axes": axes, "types": types, "least": least}, **options)


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class Value:
    """Every subclass is a frozen dataclass, which equals another with the same content.

    Its arrays are read-only, since backends keep what they derive from them. To change a value,
    make a new one with `dataclasses.replace`.
    """

    kind: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)
        cls.kind = cls.__name__ if cls.__module__.startswith("snn_ww.") else f"user.{cls.__name__}"
        KINDS[cls.kind] = cls

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.is_instance_schema(cls)

    def __post_init__(self) -> None:
        for name, value in validated(self).items():
            if isinstance(value, np.ndarray):
                value = value.view()
                value.flags.writeable = False
            vars(self)[name] = value

    def content(self) -> dict[str, Any]:
        """The fields by name."""
        return {name: getattr(self, name) for name, _, _ in _declared(self)}

    def check(self, lengths: dict[str, int]) -> None:
        """Raise ValueError unless the arrays, here and in the values within, are as declared.

        `lengths` has the known length of each axis, and gains those of its own arrays. The compiled
        loops check no bounds, so whatever comes from outside passes through here.
        """
        for declared in fields(self):
            value, rule = getattr(self, declared.name), declared.metadata
            if isinstance(value, Value):
                value.check(dict(lengths))
            elif rule and value is not None:
                _check_array(declared.name, value, lengths, **rule)

    def __eq__(self, other: Any) -> bool:
        return type(self) is type(other) and all(
            a is b or (np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b)
            for a, b in zip(self.content().values(), other.content().values(), strict=True)
        )

    def __hash__(self) -> int:
        return hash(tuple(v for v in self.content().values() if isinstance(v, str | int | tuple)))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.content()), ()

    def __repr__(self) -> str:
        shown = [
            f"{name}={f'<array {value.shape}>' if isinstance(value, np.ndarray) else repr(value)}"
            for name, default, _ in _declared(self)
            if getattr(value := getattr(self, name), "size", 1) and repr(value) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def expect(holds: Any, expected: str, got: Any) -> None:
    if not holds:
        raise ValueError(f"expected {expected}, got {got}")


def _expectation(error: ValidationError) -> str:
    """What pydantic asks of a value, in words that follow "must"."""
    # Of the types in a union, the one that the value comes closest to says most about it.
    # "auto" is never the only choice, and says least.
    problem = min(
        error.errors(),
        key=lambda e: (e["msg"].endswith("be 'auto'"), e["type"].endswith("_type"), -len(e["loc"])),
    )
    if problem["type"] in ("tuple_type", "missing"):
        return "be a pair of numbers"
    words = re.sub(r"^\w+ should |^Value error, | after validation.*", "", problem["msg"])
    return words + " in each entry" * any(isinstance(part, int) for part in problem["loc"][1:])


def _check_array(
    name: str,
    value: np.ndarray,
    lengths: dict[str, int],
    axes: tuple[str, ...],
    types: str,
    least: float,
) -> None:
    is_typed = value.dtype.isnative and value.dtype.kind in types and value.dtype != np.float16
    expect(is_typed, f"{name} of the type {types!r}", value.dtype)
    expect(value.ndim == len(axes), f"{name} as ({', '.join(axes)})", f"the shape {value.shape}")
    for axis, length in zip(axes, value.shape, strict=True):
        expect(
            lengths.setdefault(axis, length) == length, f"{lengths[axis]} {axis} in {name}", length
        )
    if value.size and value.dtype.kind != "U":
        expect(np.isfinite(value).all(), f"finite {name}", "NaN or inf")
        expect(value.min() >= least, f"{name} of at least {least:g}", value.min())


def _declared(instance: Any) -> list[tuple[str, Any, Any]]:
    """Each field's name, default and annotation."""
    return _fields_of(instance.__class__)


@cache
def _fields_of(kind: Any) -> list[tuple[str, Any, Any]]:
    hints = get_type_hints(kind, include_extras=True)
    return [(each.name, each.default, hints[each.name]) for each in fields(kind)]


@cache
def _adapter(hint: Any) -> TypeAdapter:
    return TypeAdapter(tuple[hint], config=_STRICT)
