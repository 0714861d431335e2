"""The direct-fit estimators, and the finders of polychronous groups."""

from importlib.util import find_spec

import numpy as np
from benchmarks.timing import least, timed, untuned

from simulations.experiments.polychrony import spontaneous, synthetic
from snn_ww import directfit, polychrony


def estimators():
    for name in directfit.__all__:
        if name[0].isupper() and (name != "AsymmetricAutoencoder" or find_spec("torch")):
            model = getattr(directfit, name)()
            yield model.set_params(**dict.fromkeys({"random_state"} & model.get_params().keys(), 0))


def rows(setup):
    def row(task, inputs, count, seconds):
        return {"task": task, "inputs": inputs, "count": count, "seconds": seconds}

    for name, (images, labels) in untuned().items():
        x, y = images[:500] / np.float32(255), labels[:500] % 2
        for model in estimators():
            title = type(model).__name__
            yield row(f"{title}.fit", name, len(x), timed(model.fit, x, y)[0])
            method = next(m for m in ("kneighbors", "transform", "predict") if hasattr(model, m))
            yield row(f"{title}.{method}", name, 100, least(getattr(model, method), x[:100]))

    for cells, duration in (200, 60), (1000, 3600):
        took, trained = timed(spontaneous.train, 0, cells, duration)
        yield row("polychrony: simulate, with STDP", f"{cells} cells", duration, took)
        took, groups = timed(polychrony.find_groups, trained.network)
        yield row("find_groups", f"{cells} cells", len(groups), took)
        spikes = synthetic.poisson(np.random.default_rng(0), cells, cells / 10, 5.0)
        took = least(polychrony.find_groups_in_spikes, *spikes)
        yield row("find_groups_in_spikes", f"{cells} cells", len(spikes[0]), took)
