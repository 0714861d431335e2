"""A search for the paper's 97.86 % among the readings that its text leaves open.

Random readings learn from 15,000 digits. The most promising ones then learn from 50,000, with new
seeds. Without --run, the script reports on the published table.
"""

import csv
from typing import Annotated

import _checkout  # noqa: F401
import typer

from simulations.experiments import readings
from simulations.experiments.figures.paper import reading_panels
from simulations.harness import FIGURES, Bench, mean_and_spread, run

FRESH = 100
"""The first seed of the finalists, so that none repeats a run for which it was chosen."""


def measure(bench: Bench) -> list[dict]:
    families, maps, few, draws = bench.size((60, 4, 15_000, 5), (2, 2, 300, 1))
    rows = []
    for number in range(families):
        found = readings.scored(
            readings.random_family(number, maps), bench.dataset, number, draws, few
        )
        rows += [{"stage": "search"} | row for row in found]
    for stage, reading in readings.finalists(rows).items():
        for seed in range(FRESH, FRESH + bench.seeds):
            [row] = readings.scored(
                [reading], bench.dataset, seed, 2 * draws, bench.size(50_000, 300)
            )
            rows.append({"stage": stage} | row)
    return rows


def main(
    bench: Bench,
    again: Annotated[bool, typer.Option("--run", help="Run the search first.")] = False,
) -> None:
    table = FIGURES / "paper" / "readings.csv"
    if again or bench.quick:
        bench.write_table(measure(bench), show=False)
        table = bench.out / table.name
    rows = list(csv.DictReader(table.read_text("utf-8").splitlines()))
    for stage in dict.fromkeys(row["stage"] for row in rows):
        for name in (*readings.LABELLINGS, "best draw"):
            own = [float(row[name]) for row in rows if row["stage"] == stage]
            print(f"{stage}, {name}: {mean_and_spread(own):.2f}, at most {max(own):.2f}")
    bench.write_figure(reading_panels(rows))


if __name__ == "__main__":
    run(__file__, main, data="mnist", seeds=3, out=FIGURES / "paper")
