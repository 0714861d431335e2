"""Scripts that report on a sweep: from its published table, or from a new run."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from typer import Option

from simulations.harness import command
from simulations.harness.bench import FIGURES, SMALL, Bench
from snn_ww.cli.options import Overwrite
from snn_ww.cli.outputs import RUNS
from snn_ww.cli.sweep import Scheduler, Workers, require_success, run_in_folder
from snn_ww.cli.sweep_table import read_table, summary_lines
from snn_ww.sweep import Summary, read_sweep
from snn_ww.sweep.run import Row

QUICK = SMALL | {
    "trials": 2,
    "random_state": 0,
    "images": 200,
    "test_images": 100,
    "draws": 2,
    "what_windows": 1000,
    "what_units": 40,
    "map_shape": [6, 6],
}
"""Overrides that shrink any of the sweeps to seconds."""


def run_sweep(
    script: str,
    report: Callable[[list[Row]], Figure | Axes],
    sweep: str | None = None,
    **quick_settings: Any,
) -> None:
    """Run a script whose sweep is the TOML file beside it, of its name or of the name `sweep`.

    `report` prints what the rows say and draws them. Keywords add to the settings of --quick.
    """
    path = Path(script).resolve()
    name, published = sweep or path.stem, FIGURES / path.parent.name

    def main(
        bench: Bench,
        run: Annotated[bool, Option("--run", help="Run or resume the sweep first.")] = False,
        workers: Workers = None,
        scheduler: Scheduler = None,
        overwrite: Overwrite = False,
    ) -> None:
        table = published / f"{name}.csv"
        if run or bench.quick:
            overrides = bench.size({}, QUICK | quick_settings)
            overrides |= {"data": bench.data} if bench.data else {}
            plan = read_sweep(path.with_name(f"{name}.toml"), overrides)
            if bench.out in (published, RUNS / published.name):  # Each sweep needs its own folder.
                bench = replace(bench, out=RUNS / f"{name}{'-quick' * bench.quick}")
            progress, table = run_in_folder(plan, bench.out, workers, scheduler, overwrite, False)
            require_success(progress, table)
        elif bench.data or workers or scheduler:
            raise ValueError("expected --run or --quick with --data, --workers or --scheduler")
        bench.write_figure(report(read_table(table)))

    command.run(script, main, data=None, out=published)


def show(title: str, summaries: list[Summary], style: str = ".2%") -> None:
    print(f"{title}\n{summary_lines(summaries, style)}")
