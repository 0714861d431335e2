"""A script's command line: the options that all scripts share, and then its own."""

import ast
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from simulations.harness.bench import Bench
from snn_ww.cli.errors import guarded
from snn_ww.cli.options import SOURCES
from snn_ww.cli.outputs import RUNS

OPTIONS: dict[str, tuple[Any, str]] = {
    "quick": (bool, "Check that it runs: a small version, on the embedded sample."),
    "data": (str | None, f"{SOURCES}."),
    "validate": (bool, "Score on training images that are held out."),
    "model": (Path | None, "A trained model's file."),
    "seeds": (int | None, "How many seeds, counted from 0."),
    "out": (Path | None, "The folder for the results. A quick or validating run uses runs/."),
}


def run(script: str, main: Callable[..., None], **defaults: Any) -> None:
    """Call `main` with a `Bench`, and with its further parameters as options.

    Every script has --quick. Each keyword adds the option of that name in OPTIONS, and gives its
    default. An error that the user can put right is reported in one line.
    """
    path = Path(script).resolve()

    @guarded()
    def command(**given: Any) -> None:
        shared = {name: given.pop(name, None) for name in OPTIONS}
        options = dict(defaults)
        if shared["quick"]:
            options |= {"data": "sample", "seeds": min(defaults.get("seeds", 1), 2)}
        if shared["quick"] or shared["validate"]:  # These must not replace published results.
            options["out"] = RUNS / path.parent.name
        options |= {name: value for name, value in shared.items() if value is not None}
        main(Bench(path.stem, **options), **given)

    own = list(inspect.signature(main).parameters.values())[1:]
    offered = [_option(name, default) for name, default in ({"quick": False} | defaults).items()]
    command.__signature__ = inspect.Signature(own + offered)  # type: ignore[attr-defined]
    command.__doc__ = ast.get_docstring(ast.parse(path.read_bytes()))
    typer.run(command)


def _option(name: str, default: Any) -> inspect.Parameter:
    """An option that is None unless it is given, because its default may depend on --quick."""
    kind, text = OPTIONS[name]
    shown = str(default) if default else False
    option = typer.Option(
        f"--{name}", help=text, show_default=shown, min=1 if name == "seeds" else None
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )
