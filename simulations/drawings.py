"""How well each shipped model reads printed digits, and handwritten forms that MNIST lacks."""

import _checkout  # noqa: F401

from simulations.experiments.drawings import FORMS, printed, written
from simulations.harness import FIGURES, MODELS, Bench, run
from simulations.harness.series import Points, pooled
from snn_ww import load
from snn_ww.support.seeds import generator


def main(bench: Bench) -> None:
    models = {path.name: load(path) for path in sorted(MODELS.glob("mnist*.npz"))}

    def measure(seed: int) -> Points:
        rng = generator(seed, "drawings")
        sets = {"printed": printed(rng, bench.size((40, 120), (40,)))}
        sets |= {form: written(form, bench.size(100, 5), rng) for form in FORMS}
        for kind, (pages, digits) in sets.items():
            for name, model in models.items():
                yield "accuracy", name, kind, 100 * model.score(pages, digits)

    bench.write_table(pooled(point for seed in range(bench.seeds) for point in measure(seed))[0])


if __name__ == "__main__":
    run(__file__, main, seeds=3, out=FIGURES)
