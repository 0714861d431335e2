"""Accuracy and spikes of a circuit that is disturbed in one way, or in three together."""

from copy import copy
from typing import Any

import numpy as np

from snn_ww.data import Dataset
from snn_ww.data.sampling import fair_order, is_fair
from snn_ww.estimators import WhatWhereSOM
from snn_ww.evaluation import labels_of
from snn_ww.job import LABELS, draw_labels
from snn_ww.readout.labels import accuracy

TOGETHER = {"jitter": 1e-3, "inhibition_delay": 1e-3, "leak": 10}
"""Levels that each cost the paper's model under a point. A level of "together" multiplies them."""


def robustness(
    model: WhatWhereSOM, data: Dataset, levels: dict[str, list[Any]], images: int, seeds: int
) -> list[dict[str, Any]]:
    """Accuracy and spikes per image at each level of each perturbation, or of "together".

    Each seed draws its own noise, dead cells and labels. `accuracy` is with the labels that the
    intact circuit gave the map; `relabelled`, with the same examples shown to the perturbed one.
    """
    train_labels, test_labels = labels_of(data)
    chosen = np.arange(len(test_labels))[:images]
    if not is_fair(test_labels, test_labels[chosen]):
        chosen = fair_order(test_labels)[:images]
    shown, truth, results = data.test_images[chosen], test_labels[chosen], []
    for seed in range(seeds):
        rows = draw_labels(train_labels, LABELS, seed, every_class=False)
        examples = data.train_images[rows], train_labels[rows]
        intact = copy(model).set_params(random_state=seed).label(*examples, keep=False)
        for name, values in levels.items():
            for value in values:
                together = {each: value * level for each, level in TOGETHER.items()}
                changes = together if name == "together" else {name: value}
                perturbed = copy(intact).set_params(**changes)
                votes, recording = perturbed.answers(shown).votes, perturbed.record(shown[:20])
                kept = accuracy(intact.readout_.cell_labels().predict(votes), truth)
                if (perturbed.winners(examples[0]) >= 0).any():  # A silent map cannot be labelled.
                    perturbed.label(*examples, keep=False)
                results.append(
                    {
                        "perturbation": name,
                        "level": value,
                        "seed": seed,
                        "accuracy": kept,
                        "relabelled": accuracy(
                            perturbed.readout_.cell_labels().predict(votes), truth
                        ),
                        "spikes": sum(map(len, recording.values())) / len(recording.images),
                    }
                )
    return results
