"""Train one small model in Brian2's synapses and one on `event`, and compare their accuracy."""

import _checkout  # noqa: F401

from simulations.harness import MODELS, Bench, mean_and_spread, run
from snn_ww.evaluation import label_draws


def main(bench: Bench) -> None:
    data = bench.dataset
    for backend in ("event", "brian2"):
        model = bench.new_model("paper", 0, map_shape=(12, 12), backend=backend, verbose=True)
        model.fit(data.train_images[: bench.size(None, 100)])
        scores = label_draws(model.set_params(backend="event", verbose=False), data)
        print(f"learned on {backend}: {mean_and_spread(scores):.2%}")
    model.label(data.train_images[:600], data.train_labels[:600])
    model.save(bench.out / "sample-brian2.npz", overwrite=True)


if __name__ == "__main__":
    run(__file__, main, out=MODELS)
