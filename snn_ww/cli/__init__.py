"""The command line. Commands import what they need when they run, so help appears at once."""

import gc

import typer

from snn_ww.cli.errors import guarded
from snn_ww.cli.labelling import calibrate, label
from snn_ww.cli.learning import run, train
from snn_ww.cli.sweep import sweep
from snn_ww.cli.using import compare, export, predict, raster

app = typer.Typer(
    help="Image classification learned without labels by a spiking What-Where map.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (run, train, label, calibrate, predict, raster, compare, export, sweep):
    app.command()(guarded()(command))


def main() -> None:
    try:
        app(prog_name="snn-ww")
    finally:
        gc.freeze()  # a last search for garbage among the imports would take a fifth of a second
