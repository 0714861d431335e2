"""The first trials of figure 4 on one local worker and on several, their start-up included."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import _checkout  # noqa: F401

from simulations.harness import Bench, run
from simulations.harness.sweeps import QUICK
from snn_ww.sweep import open_sweep, read_sweep

SMALL = QUICK | {"labels": 50, "rbm": {"epochs": 1}, "krotov": {"epochs": 1}}


def main(bench: Bench, trials: int = 28, workers: int = 2) -> None:
    path = Path(__file__).with_name("paper") / "figure4.toml"
    sweep = read_sweep(path, {"data": bench.data} | bench.size({"trials": trials}, SMALL))
    sweep = replace(sweep, searches={"spiking": sweep.searches["spiking"]})
    seconds, accuracies = [], []
    for count in (1, workers):
        with TemporaryDirectory() as folder:
            progress, start = open_sweep(sweep, Path(folder, "trials.sqlite")), perf_counter()
            finished = len(list(progress.run(count)))
            seconds.append(perf_counter() - start)
            accuracies.append([row["accuracy"] for row in progress.rows()])
        print(f"{finished} trials on {count}: {seconds[-1]:.1f} s", flush=True)
    same = "the same" if accuracies[0] == accuracies[1] else "different"
    print(f"{seconds[0] / seconds[1]:.2f} times as fast, with {same} results")


if __name__ == "__main__":
    run(__file__, main, data="mnist")
