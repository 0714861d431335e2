"""Draw the figures of the README and of docs/plots.md, from a model trained on the sample."""

from copy import copy

import _checkout  # noqa: F401
import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from simulations.harness import FIGURES, Bench, first, run
from snn_ww import SpikingSOM, WeightHistory, WhatWhereSOM, plots
from snn_ww.plasticity import learning_cycle


def main(bench: Bench) -> None:
    data = first(bench.dataset, bench.size(None, 600))
    model = bench.new_model("paper", 0).fit(data.train_images)
    model.label(data.train_images[:600], data.train_labels[:600])

    digits = data.test_images[np.unique(data.test_labels, return_index=True)[1]]
    recording = model.record(digits[[2, 5, 7]])
    fine = copy(model).set_params(dt=1e-4).record(digits[2], voltages=["what"])
    cycle = learning_cycle(copy(model).set_params(backend="brian2-runtime"), digits[5])
    sheets = Figure(figsize=(10, 4), layout="constrained")
    plots.u_matrix(model, sheets.add_subplot(1, 2, 1))
    plots.hit_map(model, data.train_images, sheets.add_subplot(1, 2, 2))

    wines = load_wine()
    table = SpikingSOM(map_shape="auto", hexagonal=True, random_state=0).fit(scale(wines.data))
    planes = plots.component_planes(table, [0, 6, 9, 12])
    for ax, column in zip(planes.axes[::2], [0, 6, 9, 12], strict=True):
        ax.set_title(f"{wines.feature_names[column].replace('_', ' ')} (z-score)")

    figures = {
        "component_planes": planes,
        "raster": plots.raster(recording),
        "fixation": plots.raster(recording, fixation=118),
        "competition": plots.competition(fine, "what", 118),
        "wave": plots.wave(cycle),
        "stdp_window": plots.stdp_window(cycle),
        "what_features": plots.what_features(model),
        "place_fields": plots.place_fields(model),
        "labelled_map": plots.labelled_map(model, data.train_images),
        "u_matrix_and_hits": sheets,
        "winners": plots.winner_image(model, digits, data.train_images),
        "confusion_matrix": plots.confusion_matrix(
            data.test_labels, model.predict(data.test_images)
        ),
    }
    for name, figure in figures.items():
        bench.write_figure(figure, bench.out / f"{name}.png")

    history = WeightHistory(["map"], snapshots=14)
    small = WhatWhereSOM(map_shape=(12, 12), map_sigma=(6.0, 0.3), random_state=0)
    small.fit(data.train_images, history=history)
    film = plots.animate_map(small, history, data.train_images)
    plots.save(film, bench.out / "organising.gif", overwrite=True)


if __name__ == "__main__":
    run(__file__, main, out=FIGURES)
