"""The command that runs many trials."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from snn_ww.cli import options
from snn_ww.support.files import refuse_existing

if TYPE_CHECKING:
    from snn_ww.sweep import Progress, Sweep

SHOWN = 10
"""Lines of the best settings, and of failures, that are printed."""

Source = Annotated[
    str | None, Option(metavar="NAME|PATH", help=f"{options.SOURCES}. By default the file's.")
]
Workers = Annotated[
    int | None, Option(metavar="N", min=1, help="Local processes. By default one for each core.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask cluster to use, such as tcp://node:8786.")
]


def sweep(
    path: Annotated[Path, Argument(metavar="FILE", help="The sweep, in TOML.", show_default=False)],
    data: Source = None,
    settings: options.Settings = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: options.Folder = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Search over parameters, seeds and backends.

    Each finished trial is stored at once. The results are in results.csv.
    """
    from snn_ww.cli.sweep_table import summary_lines
    from snn_ww.sweep import read_sweep, summarise

    plan = read_sweep(path, overrides := options.parameters(settings, data=data))
    plan.refuse_idle(overrides)
    progress, table = run_in_folder(plan, out, workers, scheduler, overwrite, quiet)
    if ranked := sorted(summarise(progress.rows()), key=lambda summary: -summary.mean):
        echo(f"The highest {plan.split} accuracies:\n{summary_lines(ranked[:SHOWN])}")
    echo(f"Results: {table}")
    require_success(progress, table)


def run_in_folder(
    plan: "Sweep",
    out: Path | None,
    workers: int | None,
    scheduler: str | None,
    overwrite: bool,
    quiet: bool,
) -> "tuple[Progress, Path]":
    """Run what the folder lacks of a sweep. Its table is written even after an interruption."""
    from tqdm import tqdm

    from snn_ww.cli.outputs import claimed, folder_for, resumable
    from snn_ww.cli.sweep_table import describe, write_table
    from snn_ww.sweep import open_sweep

    if workers is not None and scheduler is not None:
        raise ValueError("expected --workers or --scheduler, got both")
    with folder_for(out) as folder, claimed(table := folder / "results.csv"):
        store = folder / "trials.sqlite"
        refuse_existing(table, overwrite or store.exists())
        progress, failures = open_sweep(plan, store, overwrite), 0
        total, done = len(progress.trials), len(progress.trials) - len(progress.remaining())
        write_table(table, progress.rows())
        try:
            with (
                resumable(folder),
                tqdm(
                    desc="trials", total=total, initial=done, unit=" trials", disable=quiet
                ) as bar,
                closing(progress.run(workers, scheduler)) as finished,
            ):
                for trial, outcome in finished:
                    bar.update()
                    if "error" in outcome and (failures := failures + 1) <= SHOWN:
                        with tqdm.external_write_mode():
                            echo(f"{outcome['error']} ({describe(trial.settings)})", err=True)
        finally:
            write_table(table, progress.rows())
    return progress, table


def require_success(progress: "Progress", table: Path) -> None:
    if failed := len(progress.remaining()):
        raise ValueError(
            f"{failed:,} of {len(progress.trials):,} trials failed: {table} gives the causes"
        )
