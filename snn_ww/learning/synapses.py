"""What a `Rule` makes of one mini-batch: of its single spikes, and of its mean rates.

The weights stay as they are while the mini-batch is shown. A row of `post` is one column of one
image, and all columns teach the weights that they share.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from snn_ww.backends.counts import heard
from snn_ww.equations.models import Rule
from snn_ww.equations.syntax import evaluate, execute
from snn_ww.network.activity import Activity, Backend
from snn_ww.network.columns import Pairings
from snn_ww.support.parallel import slices

PAIRING_STEPS = 50_000_000
"""Pairings times steps that a backend is given at once."""

LEAST_H = 0.01
"""Cells further out in the neighbourhood do not learn from single spikes."""


@dataclass(frozen=True)
class Shown:
    """A layer's answer to one mini-batch, and the learning rate that it has got to."""

    layer: Any
    backend: Backend
    sources: Sequence[Activity]
    activity: Activity
    rate: float

    @property
    def post(self) -> np.ndarray:
        """Spikes a step, as (images x columns, cells of a column)."""
        return self.activity.values.reshape(-1, self.layer.column_cells)


def spike_changes(shown: Shown, rule: Rule, w: np.ndarray, h: np.ndarray | None = None) -> Any:
    """What `on_pre` and `on_post` add to the weights `w`, as (cells, synapses).

    Each row starts from `w`. The changes to a cell are summed, and divided by the number of rows in
    which it took part, if that is over 1. With the map's neighbourhood `h`, in the shape of `post`,
    a rule that uses it lets the winner's spikes stand for those of its neighbours.
    """
    if not rule.timed:
        return 0
    layer, post, steps = shown.layer, shown.post[:, : len(w)], shown.backend.steps
    if (engine := getattr(shown.backend, "engine", None)) is None:
        raise ValueError(
            f"layer {layer.name!r}: its rule follows single spikes, so it needs a spiking backend "
            "to learn, got 'rate'"
        )
    wiring, spikes = layer.wiring, shown.activity.spikes["cells"]
    (columns, each), inputs = wiring.shape, heard(shown.sources)
    column, cell = np.divmod(spikes.cell, each)
    row, winners = spikes.cycle * columns + column, None
    if h is not None and rule.uses_neighbourhood:
        h, winners = h * (h >= LEAST_H), post.argmax(axis=1)
        takes_part = h > 0
    else:
        h, takes_part = np.ones(post.shape, np.float32), post > 0
    simulated = takes_part | rule.acts_without_post(w, shown.rate, steps)
    delays, changes = None if wiring.delays is None else wiring.delays[: len(w)], np.zeros(w.shape)
    at_once = int(PAIRING_STEPS * len(post) / (steps * np.count_nonzero(simulated) + 1))
    for part in slices(len(post), max(at_once, 1)):
        rows, cells = np.nonzero(simulated[part])
        if not len(rows := rows + part.start):
            continue
        followed = rows * each + (cells if winners is None else winners[rows])
        trains = _trains(followed, row * each + cell, spikes.time, steps)
        trains &= takes_part[rows, cells, None]
        own = *np.divmod(rows, columns), cells, h[rows, cells].astype(float), trains
        pairings = Pairings(wiring.connections, w, delays, inputs, *own)
        changes += engine.adapt(layer.name, rule, pairings, shown.rate)
    return (changes / np.maximum((h * takes_part).sum(axis=0), 1)[:, None]).astype(w.dtype)


def after_batch(
    rule: Rule,
    w: np.ndarray,
    pre: np.ndarray,
    post: np.ndarray,
    rate: float,
    h: np.ndarray | None = None,
    least: float = -np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """The cells that are taught more than `least`, and their weights after `on_batch`.

    `pre` has the inputs of each row. Rows in which no cell fired teach nothing.
    """
    teaching, code, constants = rule.batch
    if not code:
        return np.arange(len(w)), w
    fired = post.any(axis=1)
    pre, post = pre[fired], post[fired]
    names = {"post": post, "most": post.max(axis=1, keepdims=True)}
    names["h"] = np.float32(post > 0) if h is None else h[fired]
    with np.errstate(all="ignore"):
        factor = np.broadcast_to(evaluate(teaching, constants | names), post.shape)
    taught = (factor := factor.astype(np.float32, copy=False)).sum(axis=0)
    cells = np.flatnonzero(~(np.abs(taught) <= least))
    hebb = (factor if len(cells) == len(w) else factor[:, cells]).T @ pre
    names = {"w": w[cells], "taught": taught[cells, None] + 1e-30, "hebb": hebb}
    names["hebb_length"] = np.linalg.norm(hebb, axis=1, keepdims=True) + 1e-30
    shared = {"rate": rate, "mean_taught": factor.sum() / len(w) + 1e-30}
    return cells, np.broadcast_to(execute(code, constants | names | shared)["w"], hebb.shape)


def with_weights(shown: Shown, rule: Rule, **learned: Any) -> Any:
    """The layer with what it has learned, and with the thresholds that homeostasis moves."""
    layer, counts = shown.layer, shown.post.sum(axis=0)
    weights = next(iter(learned.values()))
    if not np.abs(weights).max() < 1e6:
        raise ValueError(f"layer {layer.name!r}: its rule makes the weights diverge")
    if not weights.any():
        raise ValueError(f"layer {layer.name!r}: it falls silent, as its rule leaves no weight")
    if rule.homeostasis and counts.any():
        factors = np.exp(rule.homeostasis * (counts - counts.mean()) / counts.max())
        before = 1.0 if layer.thresholds is None else layer.thresholds
        learned["thresholds"] = np.clip(before * factors, 0.1, 10)
    return replace(layer, **learned)


def _trains(wanted: np.ndarray, fired: np.ndarray, times: np.ndarray, steps: int) -> np.ndarray:
    """The spikes of the `wanted` cells, as booleans of (cells, steps)."""
    cells, index = np.unique(wanted, return_inverse=True)
    place = np.minimum(np.searchsorted(cells, fired), len(cells) - 1)
    trains, is_wanted = np.zeros((len(cells), steps), bool), cells[place] == fired
    trains[place[is_wanted], times[is_wanted]] = True
    return trains[index]
