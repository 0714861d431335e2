"""What each part of `divergent` is worth, on the validation images."""

from collections import defaultdict

import _checkout  # noqa: F401

from simulations.experiments.labels import label_budgets
from simulations.harness import Bench, first, mean_and_spread, run
from snn_ww.evaluation import label_draws, validation_split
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
    for part in bench.size(WITHOUT, ["nothing", "the large windows"]):
        scores = defaultdict(list)
        for seed in range(bench.seeds):
            model = bench.new_model("divergent", seed, **WITHOUT[part]).fit(data.train_images)
            for budget, accuracies in label_budgets(model, data, draws).items():
                scores[budget] += accuracies
            if part == "nothing":
                model.readout_ = Readout()
                scores["600 random, not spread"].extend(label_draws(model, data, draws))
        cells = (f"{budget}: {mean_and_spread(own):.2%}" for budget, own in scores.items())
        print(f"without {part}:", "; ".join(cells), flush=True)


if __name__ == "__main__":
    run(__file__, main, data="mnist", seeds=1)
