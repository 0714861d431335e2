"""Sparsity and selectivity against depth and familiarity (Li, section V-A)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from simulations.experiments.controls import untrained
from simulations.experiments.polychrony.trials import image_counts
from simulations.harness.claims import (
    Claim,
    Measures,
    Observations,
    against_untrained,
    with_untrained,
)
from snn_ww.data import Dataset
from snn_ww.estimators import WhatWhereSOM
from snn_ww.evaluation import labels_of
from snn_ww.support.parallel import slices
from snn_ww.support.seeds import generator

LAYERS = ("what", "where", "map")
RARITY = 0.03
"""How often a rare class is seen, against a familiar one."""

LATE_INHIBITION = {"dt": 1e-4, "inhibition_delay": 2e-4}
"""With instant inhibition exactly one map cell would fire, whatever it had learned."""


@dataclass(frozen=True)
class Plan:
    training: int = 10_000
    shown: int = 2000
    model: dict[str, Any] = field(default_factory=dict)


def selectivity(fired: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each image: how often another that fires one of its cells is of the same class.

    `fired` is (images, cells). Grandmother cells give 1, and cells that ignore the class give its
    frequency. It is NaN where no other image fires any of the cells.
    """
    classes = np.unique(labels, return_inverse=True)[1]
    by_class = np.eye(classes.max() + 1)[classes].T @ fired
    others = by_class.sum(axis=0) - 1
    counted = fired & (others > 0)
    shares = (by_class[classes] - 1) / np.maximum(others, 1)
    return np.ma.masked_array(shares, ~counted).mean(axis=1).filled(np.nan)


def _responses(model: WhatWhereSOM, shown: np.ndarray) -> list[np.ndarray]:
    """For each layer, which cells fire at each image."""
    model.set_params(**LATE_INHIBITION)
    recordings = (model.record(shown[batch], LAYERS) for batch in slices(len(shown), 250))
    fired = [[image_counts(recording, layer) > 0 for layer in LAYERS] for recording in recordings]
    return [np.concatenate(parts) for parts in zip(*fired, strict=True)]


def measure(seed: int, data: Dataset, plan: Plan) -> Observations:
    """One model sees all classes alike. Another seldom sees a random half of them."""
    train_labels, test_labels = labels_of(data)
    rng, classes = generator(seed, "familiarity"), np.unique(train_labels)
    rare = rng.choice(classes, len(classes) // 2, replace=False)
    order = rng.permutation(len(train_labels))
    kept = ~np.isin(train_labels[order], rare) | (rng.random(len(order)) < RARITY)
    rows = rng.permutation(len(test_labels))[: plan.shown]
    shown, labels = np.asarray(data.test_images)[rows], test_labels[rows]
    models = [
        WhatWhereSOM.from_preset("paper", random_state=seed, **plan.model).fit(
            np.asarray(data.train_images)[seen[: plan.training]]
        )
        for seen in (order, order[kept])
    ]
    even, skewed, naive = (_responses(m, shown) for m in (*models, untrained(models[0], seed)))
    halves = ~np.isin(labels, rare), np.isin(labels, rare)

    def by_depth(responses: list[np.ndarray]) -> Observations:
        return {
            "active": [fired.mean() for fired in responses],
            "selectivity": [np.nanmean(selectivity(fired, labels)) for fired in responses],
            "shuffled": [np.nanmean(selectivity(f, rng.permutation(labels))) for f in responses],
        }

    return with_untrained(by_depth(even), by_depth(naive)) | {
        # As (skewed or even training, familiar or rare half).
        "map_spikes": [[m[-1][half].sum(axis=1).mean() for half in halves] for m in (skewed, even)],
        "map_selectivity": [
            [np.nanmean(selectivity(m[-1], labels)[half]) for half in halves]
            for m in (skewed, even)
        ],
        "example": (even, labels),
    }


def claims(m: Measures) -> list[Claim]:
    def familiarity(table: np.ndarray) -> np.ndarray:
        """Familiar less rare, beyond the same difference after even training."""
        return np.diff(np.diff(table, axis=2), axis=1).ravel()

    return [
        *against_untrained(_depth, m),
        Claim("familiarity's effect on map spikes", familiarity(m["map_spikes"]), high=0),
        Claim("familiarity's effect on selectivity", familiarity(m["map_selectivity"]), low=0),
    ]


def _depth(m: Measures) -> list[Claim]:
    return [
        Claim("active share: the least fall a layer", -np.diff(m["active"]).max(axis=1), low=0),
        Claim("selectivity: the least rise a layer", np.diff(m["selectivity"]).min(axis=1), low=0),
        Claim("map selectivity; 1 for grandmother cells", m["selectivity"][:, -1], low=0.5),
    ]
