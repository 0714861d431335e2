"""Accuracy of `speech` on spoken digits, beside its rate twin and the latency circuit.

Give --data a folder with train and test, whose files are named DIGIT_SPEAKER_TAKE.wav as in the
Free Spoken Digit Dataset. Each speaker is also left out of the training in turn, and tested alone.
--strangers names a folder of further speakers, with a subfolder for each digit.
"""

from dataclasses import replace
from pathlib import Path

import _checkout  # noqa: F401
import numpy as np

from simulations.experiments.senses import circuits, dataset, scores, speakers_of, without
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Points, tabulate
from snn_ww import read_images


def main(bench: Bench, labels: int = 200, strangers: Path | None = None) -> None:
    data = dataset(bench, "speech")
    others = read_images(strangers) if strangers else None

    def measure(bench: Bench, seed: int) -> Points:
        for name, model in circuits(bench, "speech", seed).items():
            model.fit(data.train_images)
            for count in labels, None:
                for score in scores(model, data, count):
                    yield "known speakers", name, f"{count or 'all'} labels", score
            if name == "speech":
                for score in scores(model, data, labels, backend="rate"):
                    yield "known speakers", "rate twin", f"{labels} labels", score
            if others:
                tested = replace(data, test_images=others.images, test_labels=others.labels)
                yield "further speakers", name, "all labels", *scores(model, tested, None)
            for speaker in np.unique(speakers_of(data.train_images)):
                own = without(data, speaker)
                [score] = scores(model.fit(own.train_images), own, None)
                yield "left out", name, str(speaker), score
                yield "left out", name, "all speakers", score

    tabulate(bench, measure)


if __name__ == "__main__":
    run(__file__, main, data="spoken-digits", validate=False, seeds=3, out=FIGURES / "senses")
