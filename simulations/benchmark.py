"""Time every public operation, and the peers beside them. Needs `make peers` and an idle machine.

Each part prints its rows, and writes them to a CSV file of its name.
"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import _checkout  # noqa: F401
import typer
from benchmarks import (
    commands,
    constructions,
    cortex,
    features,
    jobs,
    kernels,
    maps,
    operations,
    papers_map,
    senses,
)
from benchmarks.timing import Setup

from snn_ww.support.files import write_csv

PARTS = {
    "jobs": jobs.rows,
    "maps": maps.rows,
    "analysis": maps.analysis_rows,
    "papers_map": papers_map.rows,
    "kernels": kernels.rows,
    "operations": operations.rows,
    "brian2": operations.brian2_rows,
    "cortex": cortex.rows,
    "neurons": cortex.neuron_rows,
    "senses": senses.rows,
    "features": features.rows,
    "limits": features.limit_rows,
    "commands": commands.rows,
    "constructions": constructions.rows,
}
Part = StrEnum("Part", list(PARTS))


def main(
    parts: Annotated[list[Part] | None, typer.Argument(help="By default all.")] = None,
    data: Annotated[str, typer.Option(help="For the jobs and the kernels.")] = "mnist",
    other: Annotated[str, typer.Option(help="For the maps.")] = "fashion-mnist",
    peers: Path = Path(".venv-peers"),
    out: Path = Path("runs/benchmark"),
) -> None:
    for part in parts or PARTS:
        rows = []
        for row in PARTS[part](Setup(data, other, peers / "bin/python")):
            rounded = {k: float(f"{v:.4g}") for k, v in row.items() if isinstance(v, float)}
            rows.append(row | rounded)
            print(f"{part}:", ", ".join(f"{k} {v}" for k, v in rows[-1].items()), flush=True)
        write_csv(out / f"{part}.csv", list(rows[0]), rows, overwrite=True)


typer.run(main)
