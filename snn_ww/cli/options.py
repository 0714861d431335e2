"""The options that several commands share."""

from ast import literal_eval
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from snn_ww.parameters.presets import BACKENDS, PRESETS

SOURCES = (
    "sample, mnist, fashion-mnist, cifar-10, or a file or folder of images, event recordings, "
    "sounds or spike trains"
)

Model = Annotated[Path, Argument(metavar="MODEL", help="A model file.", show_default=False)]
Input = Annotated[
    str, Argument(metavar="INPUT", help=f"{SOURCES}. Of a data set, the test part is taken.")
]
Data = Annotated[str, Option(metavar="NAME|PATH", help=f"{SOURCES}.")]
Preset = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help=f"{', '.join(PRESETS)}. By default paper, or for signals events, speech or trains.",
    ),
]
Backend = Annotated[
    str | None,
    Option(metavar="NAME", help=f"{', '.join(BACKENDS)}. By default the preset's or the model's."),
]
Seed = Annotated[int, Option(metavar="N", help="One seed gives one model.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any parameter, such as dt=0.0005. Repeatable."),
]
LabelFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Labels in CSV, XLSX, NPY or IDX, in place of the images' own."),
]
Count = Annotated[int, Option("--images", metavar="N", help="Take this many images.")]
Folder = Annotated[
    Path | None, Option(metavar="DIR", help="Where results go. By default a new folder in runs/.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results.")]
Unseen = Annotated[
    bool, Option("--unseen", help="Vouch that the model has not learned from INPUT.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress bars.")]


def parameters(settings: list[str] | None, **options: Any) -> dict[str, Any]:
    """The options that were given, then each NAME=VALUE. A value is a Python literal, or text."""
    given = {name: value for name, value in options.items() if value is not None}
    for setting in settings or ():
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise ValueError(f"expected a setting as NAME=VALUE, got {setting!r}")
        try:
            given[name] = literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            given[name] = text
        # The seed 0 and the progress bars are what a command passes when no option is given.
        if name != "verbose" and options.get(name) and options[name] != given[name]:
            raise ValueError(f"expected one {name}, got {options[name]} and --set {setting}")
    return given


def refuse_idle(reason: str, given: dict[str, Any]) -> None:
    """Refuse the first of these options that was given, as it would have no effect."""
    for name, value in given.items():
        if value is not None and value is not False:
            raise ValueError(f"{name} has no effect {reason}: leave it out")


def refuse_false_alarm(given: dict[str, Any]) -> None:
    """Refuse this parameter in a command that never answers "unknown"."""
    refuse_idle("on this command", {"--set false_alarm": given.get("false_alarm")})
