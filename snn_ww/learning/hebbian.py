"""The local rules of a retinotopic network. Each follows the spikes that one mini-batch caused.

A synapse's change depends on the counts of its own two cells, on its weight and traces, and on
signals that its cell shares with all of its synapses.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from snn_ww.learning.run import anneal
from snn_ww.learning.synapses import Shown, after_batch, spike_changes, with_weights
from snn_ww.network import rules
from snn_ww.network.columns import STEP
from snn_ww.network.leaky import Columns, Places, SlowCells, SpikingMap, on_and_off, opposed

RATES = 0.3, 0.03
"""The first and last rate of a `Rule` in any layer but the map."""

SLOW_RATES, TRACE, WARM_UP = (2.4, 0.12), 0.9, 2000
"""The slow layer's rate, relative to its inputs' changes; the share of the eligibility that a
mini-batch keeps; and the pairs of views over which the rate first rises."""

DECAY, LATERAL_LEAK = 0.2, 0.2
"""The decay of slow weights, relative to the mean change of an input; and each feature's own leak
in the lateral network."""

LEAST_TAUGHT = 1e-3
"""A map cell that a mini-batch teaches less than this is passed over."""

FULL_BATCH = 100
"""A mini-batch with fewer images counts for so much less."""


def imprinted(layer: Columns, x: np.ndarray, rng: np.random.Generator) -> Columns:
    """Each cell starts as the input counts `x` of some column, the strong ones more likely."""
    energy = np.vecdot(x, x).astype(float)
    if not energy.any():
        raise ValueError("expected images with something in them, got only blank ones")
    again = int(np.count_nonzero(energy)) < layer.cells
    chosen = rng.choice(len(x), layer.cells, again, energy / energy.sum())
    return replace(layer, weights=_unit(x[chosen]), seen=0)


def column_step(shown: Shown, x: np.ndarray, seen: int) -> Any:
    """One step of a rule in a what, where or slow layer. `x` has each column's input rates.

    Synaptic scaling keeps the length of each cell's weights. Only slow cells have negative ones.
    """
    layer, rule = shown.layer, shown.layer.rule or rules.competitive()
    before = layer.fields if isinstance(layer, Places) else layer.weights
    w = before + spike_changes(shown, rule, before)
    w = after_batch(rule, w, x, shown.post[:, : len(w)], shown.rate)[1].astype(np.float32)
    state: dict[str, Any] = {"seen": seen}
    if isinstance(layer, SlowCells):
        mean = layer.mean + (1 - layer.seen / seen) * (shown.backend.steps * x.mean(0) - layer.mean)
        w, state["mean"] = _without(w, mean), mean
        state["gain"] = _gain(layer, float(shown.post.mean()) / STEP) if x.any() else layer.gain
    else:
        w = np.maximum(w, 0)
    if rule.scaling:
        length = 1 if isinstance(layer, Columns) else np.linalg.norm(before, axis=1, keepdims=True)
        w = _unit(w) * np.float32(length)
    field = "learned_weights" if isinstance(layer, Places) else "weights"
    return with_weights(shown, rule, **{field: w}, **state)


def slow_start(
    layer: SlowCells, views: np.ndarray, steps: int, rng: np.random.Generator
) -> SlowCells:
    """Random weights, at about the gain that gives the cells their rate.

    `views` has the input counts, as (2, images, inputs).
    """
    mean, change = views.mean(axis=(0, 1)), np.square(views[0] - views[1]).mean(axis=0)
    if not change.any():
        raise ValueError("expected images that make the place cells fire, got only silent ones")
    weights = rng.standard_normal((layer.features, len(mean)), np.float32) / (
        2 * change.sum() ** 0.5
    )
    weights = _without(weights, mean)
    gain = 2 * layer.rate * STEP * steps / max(float(np.abs(views @ weights.T).mean()), 1e-3)
    lateral = np.eye(layer.features, dtype=np.float32)
    state = {"mean": mean, "change": change, "lateral": lateral, "eligibility": None}
    return replace(layer, weights=weights, gain=gain, seen=0, **state)  # type: ignore[arg-type]


def slow_step(
    layer: SlowCells, views: np.ndarray, fired: np.ndarray, steps: int, total: int
) -> SlowCells:
    """Hebbian in what two views share, and anti-Hebbian in what differs between them.

    `views` and `fired` have the counts of the inputs and of the cells, as (2, images, cells). With
    x and y their means over the two views, and dx and dy their differences, a weight changes by
    z x - dy dx. Here z is what is left of y once the lateral synapses, which follow y y', have
    inhibited it. That is the fixed point of `slowness.learn`, which converges faster in this form.
    """
    images, seen = views.shape[1], layer.seen + views.shape[1]
    # Strong and weak images count alike.
    scale = (views.sum(axis=2).mean(axis=0) + 1)[:, None] ** -0.5
    scale *= np.reshape(views.any(axis=(0, 2)), (-1, 1))
    scale /= np.sqrt(np.mean(scale**2)) + 1e-30
    first, second = (opposed(counts) / np.float32(layer.gain) for counts in fired)
    x, dx = scale * (views[0] + views[1]) / 2, scale * (views[0] - views[1])
    y, dy = scale * (first + second) / 2, scale * (first - second)

    memory = np.float32(max(images / seen, images / 10_000))
    mean = layer.mean + memory * (x.mean(axis=0) - layer.mean)
    change = layer.change + memory * (np.square(dx).mean(axis=0) - layer.change)
    lateral = layer.lateral + min(images / FULL_BATCH, 1) * (y.T @ y / images - layer.lateral)
    z = np.linalg.solve(lateral + LATERAL_LEAK * np.eye(len(lateral), dtype=np.float32), y.T)

    # A synapse whose input changes much takes small steps. The steps of all shrink together if
    # their inputs change together, which keeps the rule stable on any images.
    decay = DECAY * change.mean() + np.float32(1e-12)
    stiffness = np.linalg.norm(dx / (change + decay) @ dx.T) / images + 10
    step = ((z @ _without(x, mean) - dy.T @ dx) / images - decay * layer.weights) / (change + decay)
    eligibility = step if layer.eligibility is None else TRACE * layer.eligibility + step
    rate = anneal(SLOW_RATES, layer.seen / total) * min(seen / min(WARM_UP, total / 10), 1)
    # Homeostasis: a cell's mean input stays 0, and the layer's mean rate at its target.
    weights = _without(layer.weights + np.float32(rate / stiffness) * eligibility, mean)
    busy = float(np.mean(fired[:, scale[:, 0] > 0])) if scale.any() else layer.rate * STEP * steps
    gain = _gain(layer, busy / (STEP * steps))
    state = {"mean": mean, "change": change, "lateral": lateral, "seen": seen}
    state["eligibility"] = eligibility if seen < total else None
    return replace(layer, weights=weights, gain=gain, **state)  # type: ignore[arg-type]


def map_step(shown: Shown, x: np.ndarray, sigma: float) -> SpikingMap:
    """One step of a rule in the map, whose neighbourhood lies around the cell that fired most.

    Of equals only the first wins, or they would stay equal for ever. `x` is the slow cells' code.
    A feature's weight is that of its ON cell's synapse less that of its OFF cell's.
    """
    layer, post, rule = shown.layer, shown.post, shown.layer.rule or rules.kohonen()
    window = layer.population.lattice.window(sigma)
    row, column = np.divmod(post.argmax(axis=1, keepdims=True), window.columns)
    rows, columns = np.arange(window.rows), np.arange(window.columns)
    # The factors across an even and an odd row, and then those of all rows.
    parities, along = (1 + np.arange(2) - row % 2)[..., None], (columns - column - window.columns)
    h = window.across.astype(np.float32)[parities, along[:, None]][:, rows % 2]
    h *= window.down.astype(np.float32)[rows - row - window.rows, None]
    h = h.reshape(post.shape) * post.any(axis=1, keepdims=True)
    weights = layer.weights.copy()
    if rule.timed:
        weights = np.maximum(weights + spike_changes(shown, rule, weights, h), 0)
    cells, w = after_batch(rule, opposed(weights), opposed(x), post, shown.rate, h, LEAST_TAUGHT)
    weights[cells] = on_and_off(w) if rule.scaling else np.maximum(np.hstack([w, -w]), 0)
    if rule.timed and rule.scaling and len(cells) < len(weights):
        weights = on_and_off(opposed(weights))
    return with_weights(shown, rule, weights=weights)


def _gain(layer: SlowCells, rate: float) -> float:
    """The gain after a step of homeostasis, at a mean rate in hertz."""
    return layer.gain * float(np.clip(layer.rate / (rate + 1e-9), 0.5, 2)) ** 0.2


def _unit(rows: np.ndarray) -> np.ndarray:
    return (rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-30)).astype(np.float32)


def _without(rows: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The rows less their part along the mean input."""
    return rows - np.outer(rows @ _unit(mean), _unit(mean))
