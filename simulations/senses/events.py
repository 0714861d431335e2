"""Accuracy of `events` on event recordings, beside its rate twin and the latency circuit.

Give --data a folder with Train and Test, as N-MNIST has.
"""

import _checkout  # noqa: F401

from simulations.experiments.senses import circuits, dataset, scores
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Points, tabulate


def main(bench: Bench, labels: int = 100) -> None:
    data = dataset(bench, "events")

    def measure(bench: Bench, seed: int) -> Points:
        for name, model in circuits(bench, "events", seed).items():
            model.fit(data.train_images)
            for count in labels, None:
                for score in scores(model, data, count):
                    yield "accuracy", name, f"{count or 'all'} labels", score
            if name == "events":
                for score in scores(model, data, labels, backend="rate"):
                    yield "accuracy", "rate twin", f"{labels} labels", score
                spikes = sum(map(len, model.record(some := data.test_images[::10]).values()))
                yield "cost", "spikes", "a recording", spikes / len(some)

    tabulate(bench, measure)


if __name__ == "__main__":
    run(__file__, main, data="n-mnist", validate=False, seeds=3, out=FIGURES / "senses")
