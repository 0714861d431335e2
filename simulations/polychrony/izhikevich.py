"""Groups in Izhikevich's network after an hour of STDP, against shuffled delays and spike times."""

import _checkout  # noqa: F401

from simulations.experiments.figures import polychrony as figures
from simulations.experiments.polychrony import spontaneous
from simulations.harness import FIGURES, Bench, run
from simulations.harness.claims import judge


def main(bench: Bench, backend: str = "event", n_jobs: int | None = None) -> None:
    cells, seconds = bench.size((1000, 3600), (200, 2))

    def measure(seed):
        trained = spontaneous.train(seed, cells, seconds, backend)
        growth = spontaneous.growth(seed, trained.network, seconds, n_jobs)
        return spontaneous.measure(seed, trained, n_jobs) | growth

    judge(bench, measure, spontaneous.claims, figures.spontaneous)


if __name__ == "__main__":
    run(__file__, main, seeds=5, out=FIGURES / "polychrony")
