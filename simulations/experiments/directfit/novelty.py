"""The package's novelty detectors, on one split."""

from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from simulations.experiments.directfit.digits import Digits
from simulations.harness.series import Points
from snn_ww.directfit import AsymmetricAutoencoder, ProductManifoldForest
from snn_ww.estimators import WhatWhereSOM
from snn_ww.support.seeds import generator


def detectors(
    train: Digits, test: Digits, foreign: Any, model: WhatWhereSOM, steps: int, seed: int
) -> Points:
    """Each detector learns half of the classes, as does `model`, which supplies map and codes.

    The labels only make the split. Scores are areas under the ROC curve, for the other classes
    and for the foreign images against new images of the known classes.
    """
    classes = generator(seed, "known classes").permutation(np.unique(train.labels))
    known = classes[: len(classes) // 2]
    stored, familiar = train.images[np.isin(train.labels, known)], np.isin(test.labels, known)
    foreign = train.model.preprocessing_.apply(foreign)
    groups = [test.images[familiar], test.images[~familiar], foreign]
    scores = {"map, codes": list(map(model.fit(stored).novelty, groups))}
    for name, encode in (("codes", model.transform), ("pixels", np.asarray)):
        x, *shown = map(encode, (stored, *groups))
        for kind, detector in (
            ("forest", ProductManifoldForest(random_state=seed)),
            ("autoencoder", AsymmetricAutoencoder(n_steps=steps, random_state=seed)),
        ):
            scores[f"{kind}, {name}"] = list(map(detector.fit(x).novelty, shown))
    for name, (normal, *others) in scores.items():
        for task, novel in zip(("other classes", "foreign images"), others, strict=True):
            ranks = rankdata(np.append(normal, novel))  # a silent image's score is infinite
            yield "novelty", name, task, roc_auc_score(np.arange(len(ranks)) >= len(normal), ranks)
