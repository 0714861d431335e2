"""Keeping the activity of leaky layers, so that a small set need not cause it anew in each pass."""

from collections.abc import Sequence

import numpy as np

from snn_ww.network.activity import Activity
from snn_ww.network.spikes import Spikes

MOST_VALUES = 20_000_000
"""The cells, times the images, whose activity is kept."""


def of_images(activity: Activity, rows: np.ndarray) -> Activity:
    """The counts and any spikes of some images, which are numbered anew."""
    chosen = Activity(activity.values[rows], layer=activity.layer)
    if not activity.spikes:
        return chosen
    spikes = activity.spikes["cells"]
    first, last = np.searchsorted(spikes.cycle, np.array([rows, rows + 1], spikes.cycle.dtype))
    own = spikes.take(np.concatenate(list(map(np.arange, first, last))))
    own = own._replace(cycle=np.arange(len(rows), dtype=np.int32).repeat(last - first))
    return chosen._replace(spikes={"cells": own}, seeds=activity.seeds[rows])


def in_turn(batches: Sequence[Activity]) -> Activity:
    """One layer's counts and any spikes for several batches, as for one."""
    whole = Activity(np.concatenate([each.values for each in batches]), layer=batches[0].layer)
    if not batches[0].spikes:
        return whole
    parts, first = [], 0
    for each in batches:
        parts.append(each.spikes["cells"]._replace(cycle=each.spikes["cells"].cycle + first))
        first += len(each.values)
    spikes = Spikes(*map(np.concatenate, zip(*parts, strict=True)))
    seeds = np.concatenate([each.seeds for each in batches])
    return whole._replace(spikes={"cells": spikes}, seeds=seeds)
