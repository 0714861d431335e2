"""What each part of `divergent` is worth, on the validation images."""

import _checkout  # noqa: F401

from simulations.experiments.labels import draw_each_class, label_budgets
from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, tabulate
from snn_ww.evaluation import label_draws, labels_of, validation_split
from snn_ww.readout import Readout

WITHOUT = {
    "nothing": {},
    "the large windows": {"window": 5, "what_units": 160, "place_grid": 4},
    "the small windows": {"window": 9, "what_units": 320, "place_grid": 3},
    "late inhibition": {"margin": 0.001},
    "whitening": {"whitening": 0},
    "the object frame": {"object_frame": False},
    "the slow layer": {"slow_features": None},
    "eye movements": {"eye_movement": 0},
    "neighbours": {"neighbours": 0},
}


def main(bench: Bench, images: int = 2500) -> None:
    data, draws = first(validation_split(bench.dataset), bench.size(images, 600)), bench.size(10, 2)
    known, truth = labels_of(data)

    def measure(bench: Bench, seed: int) -> Points:
        for part in bench.size(WITHOUT, ["nothing", "the large windows"]):
            model = bench.new_model("divergent", seed, **WITHOUT[part]).fit(data.train_images)
            for budget, accuracy in label_budgets(model, data, draws):
                yield "without", part, budget, accuracy
            if part == "nothing":
                model.readout_ = Readout()
                for budget, count, own in ("600 random", 600, draws), ("all", len(known), 1):
                    for accuracy in label_draws(model, data, own, min(count, len(known))):
                        yield "without", "spreading", budget, 100 * accuracy
                winners = model.answers(data.test_images).votes
                for draw in range(1000 * seed, 1000 * seed + draws):
                    rows = draw_each_class(known, 1, draw)
                    named = model.label(data.train_images[rows], known[rows]).readout_.cell_labels()
                    yield (
                        "without",
                        "spreading",
                        "1 a class",
                        100 * (named.predict(winners) == truth).mean(),
                    )

    tabulate(bench, measure)


if __name__ == "__main__":
    run(__file__, main, data="mnist", seeds=2, out=FIGURES / "divergent")
