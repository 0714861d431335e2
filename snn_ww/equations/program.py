"""A model as plain arithmetic. Translations are kept on disk, so that few runs wait for Brian2."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, NamedTuple

from snn_ww.equations.syntax import Statements, execute
from snn_ww.support.files import cache_folder, write_json
from snn_ww.support.values import plain

STEP = 1e-3
"""Seconds in one step. A spike is a cell and a step, and carries nothing else."""


class Program(NamedTuple):
    """Blocks of assignments to plain numbers, all in SI units."""

    variables: tuple[str, ...]
    units: Mapping[str, str]
    """The symbol of each variable's unit."""
    factors: Mapping[str, float]
    """The value of each unit that is named, and that of each constant's unit."""
    prelude: Statements
    """What the blocks need of the constants, worked out once."""
    blocks: Mapping[str, Statements]
    passive: bool = False
    """Whether it is one variable with a linear equation, and fires above a fixed level."""

    def numbers(self, constants: Mapping[str, float]) -> dict[str, Any]:
        """All that the blocks read besides the variables, given each constant in its own unit."""
        known = {name: constants.get(name, 1.0) * unit for name, unit in self.factors.items()}
        return execute(self.prelude, known | {"dt": STEP})


def translated(kind: str, *arguments: Any) -> Program:
    """The program that the function `kind` in `translation` makes of the arguments."""
    key = sha256(repr((_translator(), kind, arguments)).encode()).hexdigest()[:32]
    path = cache_folder() / "equations" / f"{key}.json"
    with suppress(OSError, ValueError):
        variables, units, factors, prelude, blocks, passive = json.loads(path.read_bytes())
        blocks = {name: plain(code) for name, code in blocks.items()}
        return Program(plain(variables), units, factors, plain(prelude), blocks, passive)
    program = getattr(import_module("snn_ww.equations.translation"), kind)(*arguments)
    with suppress(OSError):  # without a cache it is only slower
        write_json(path, program, overwrite=True)
    return program


@cache
def _translator() -> tuple[str, list[bytes]]:
    """What a translation depends on besides its strings."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return metadata.version("brian2"), [sha256(path.read_bytes()).digest() for path in sources]
