"""Layers that grow against layers that shrink, as memories for digits (Li, section VI-B)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simulations.experiments.polychrony import trials
from simulations.experiments.polychrony.synthetic import degraded
from simulations.harness.claims import Claim, Measures, Observations
from snn_ww.estimators import WhatWhereSOM
from snn_ww.polychrony.groups import Group, Raster
from snn_ww.polychrony.mining import find_groups_in_spikes
from snn_ww.polychrony.network import CEILING, Network, layered_network
from snn_ww.polychrony.simulation import Result, simulate
from snn_ww.support.seeds import Rng, generator

GLANCE, JITTER, LOSS = 0.0001, 0.0002, 0.02
"""Seconds for each fixation of a digit, and the noise on its spikes at each showing."""

ACTIVITY, SCALING = 0.2, 0.1
"""The spikes a trial towards which each cell scales its weights, and how fast it does."""

LEARNING = 0.2
"""The pace of STDP, against that of Izhikevich's network."""

SELECTIVE = 0.9
"""The share of a selective group's occurrences that fall on one digit."""

CONDITIONS = ("divergent", "convergent", "divergent, no STDP")


@dataclass(frozen=True)
class Plan:
    widths: Sequence[int] = (16, 32, 64, 128)  # of the narrowest of the three layers
    digits: int = 50
    passes: int = 20
    repeats: int = 20  # showings of each digit in which groups are sought
    cues: int = 3  # further showings, for recall


def _show(net: Network, stimuli: Sequence[Raster], rng: Rng, learn: float) -> Result:
    spikes = degraded(rng, trials.in_turn(stimuli), JITTER, LOSS)
    return simulate(net, trials.TRIAL * len(stimuli), spikes, noise=0, learn=learn)


def train(
    net: Network,
    stimuli: Sequence[Raster],
    passes: int,
    rng: Rng,
    pace: float,
    target: float = ACTIVITY,
) -> Network:
    """Show the stimuli in random order, with STDP at that pace in all but the last fifth.

    After a pass each excitatory cell restores the sum of its weights, so that STDP only shifts
    weight among its synapses, and then scales them towards `target` spikes a stimulus.
    """
    feeds = net.plastic & ~net.inhibitory[net.target]
    targets, weight = net.target[feeds], net.weight.copy()
    for turn in range(passes):
        order = [stimuli[i] for i in rng.permutation(len(stimuli))]
        spikes, learned = _show(net, order, rng, pace * (turn < 0.8 * passes))
        activity = np.bincount(spikes.neurons, minlength=len(net))[targets] / len(stimuli)
        before, after = (np.bincount(targets, n.weight[feeds])[targets] for n in (net, learned))
        gain = before / after * (1 + SCALING * np.clip(1 - activity / target, -1, 1))
        weight[feeds] = np.minimum(learned.weight[feeds] * gain, CEILING)
        net = replace(net, weight=weight)
    return net


def owners(groups: Sequence[Group], shown: np.ndarray) -> np.ndarray:
    """The digit for which each group is selective, or -1. `shown` is the digit of each trial."""
    votes = [np.bincount(shown[trials.trial_of(g.onsets + g.span / 2)]) for g in groups]
    return np.array([v.argmax() if v.max() >= SELECTIVE * v.sum() else -1 for v in votes], int)


def recalled(groups: Sequence[Group], spikes: Raster, count: int) -> np.ndarray:
    """In each of `count` trials the most complete group, or -1 if none has half of its spikes."""
    best, chosen = np.full(count, 0.5), np.full(count, -1)
    for index, group in enumerate(groups):
        onsets, shares = group.matches(spikes)
        share = np.zeros(count)
        np.maximum.at(share, trials.trial_of(onsets + group.span / 2).clip(0, count - 1), shares)
        chosen[share > best], best = index, np.maximum(best, share)
    return chosen


def memory(
    stimuli: Sequence[Raster], inputs: int, widths: Sequence[int], stdp: bool, plan: Plan, seed: int
) -> Observations:
    """Train one network, find the groups of its last layer, and cue each digit."""
    rng, top = generator(seed, "showings"), inputs + sum(widths[:-1])
    net = train(
        layered_network(inputs, widths, seed=seed), stimuli, plan.passes, rng, LEARNING * stdp
    )

    def responses(repeats: int) -> tuple[np.ndarray, Raster, Raster]:
        shown = rng.permutation(len(stimuli) * repeats) % len(stimuli)
        spikes = _show(net, [stimuli[i] for i in shown], rng, learn=0).spikes
        spikes = spikes.take(~net.inhibitory[spikes.neurons])
        return shown, spikes, spikes.take(spikes.neurons >= top)

    shown, spikes, last = responses(plan.repeats)
    groups = find_groups_in_spikes(*last)
    owner = owners(groups, shown)
    selective = [group for group, digit in zip(groups, owner, strict=True) if digit >= 0]
    cued, _, answers = responses(plan.cues)
    named = np.append(owner[owner >= 0], -1)[recalled(selective, answers, len(cued))]
    return {
        "synapses": len(net.weight),
        "activity": len(last.times) / len(shown) / widths[-1],
        "groups": len(groups),
        "selective": len(selective),
        "selective_by_chance": (owners(groups, rng.permutation(shown)) >= 0).sum(),
        "capacity": (named == cued).sum() / plan.cues,
        "example": (spikes, selective, inputs + np.cumsum([0, *widths])),
    }


def measure(seed: int, model: WhatWhereSOM, images: np.ndarray, plan: Plan) -> Observations:
    """Each measure of `memory`, as (conditions, widths)."""
    chosen = generator(seed, "digits").choice(len(images), plan.digits, replace=False)
    stimuli = trials.glances(model, images[chosen], GLANCE)
    inputs = len(model.network_["what"].population) + len(model.network_["where"].fields)
    runs = [
        [memory(stimuli, inputs, [w * k for k in shape], stdp, plan, seed) for w in plan.widths]
        for shape, stdp in (((1, 2, 4), True), ((4, 2, 1), True), ((1, 2, 4), False))
    ]
    table = {name: [[run[name] for run in row] for row in runs] for name in runs[0][0]}
    return table | {"widths": plan.widths, "example": runs[0][-1]["example"]}


def claims(m: Measures) -> list[Claim]:
    selective, capacity = m["selective"], m["capacity"]
    beyond_chance, widths = (selective - m["selective_by_chance"]).mean(axis=2), m["widths"][0]
    narrow, wide = np.nonzero(4 * widths[:, None] == widths)
    return [
        Claim(
            "selective groups less those with shuffled trials; the control has no STDP",
            beyond_chance[:, 0],
            low=0,
            control=beyond_chance[:, 2],
        ),
        *(
            Claim(f"{name}, {contrast}", values, low=0)
            for name, table in (("selective groups", selective), ("capacity", capacity))
            for contrast, values in (
                ("widest less narrowest divergent", table[:, 0, -1] - table[:, 0, 0]),
                ("divergent less convergent", (table[:, 0] - table[:, 1]).mean(axis=1)),
                (
                    "divergent less convergent with as wide a last layer",
                    (table[:, 0, narrow] - table[:, 1, wide]).mean(axis=1),
                ),
                ("with less without STDP", (table[:, 0] - table[:, 2]).mean(axis=1)),
            )
        ),
    ]
