"""The Kanizsa triangle as its inducers move apart, against window size (Li, section V-B)."""

from collections.abc import Sequence

import numpy as np

from simulations.experiments.controls import untrained
from simulations.experiments.perception.observers import Plan, winner_maps
from simulations.harness.claims import (
    Claim,
    Measures,
    Observations,
    against_untrained,
    with_untrained,
)
from snn_ww.estimators import WhatWhereSOM
from snn_ww.perception.stimuli import WIDEST_GAP, kanizsa
from snn_ww.support.seeds import Rng, generator

WINDOWS, GAPS = (5, 9, 13, 17), (1, 3, 5, 8, 11, 14, 18, 24)


def _look(
    model: WhatWhereSOM, rng: Rng, gap: float, kind: str, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of new figures: the what cell at each side's middle, if its window is blank, and novelty."""
    figures = [kanizsa(rng, gap, kind) for _ in range(count)]
    images, middles = (np.array(part) for part in zip(*figures, strict=True))
    recording, blank = model.record(images, ["what"]), np.ones(images.shape, bool)
    blank[recording.fixation_images, *recording.fixation_pixels.T] = False
    sides = np.arange(count)[:, None], middles[..., 0], middles[..., 1]
    return winner_maps(recording, "what")[sides], blank[sides], model.novelty(images)


def measure(
    seed: int, plan: Plan, windows: Sequence[int] = WINDOWS, gaps: Sequence[int] = GAPS
) -> Observations:
    """Models learn real triangles of every size. Results are (windows, gaps)."""
    rng = generator(seed, "kanizsa")
    world = [kanizsa(rng, gap, "real")[0] for gap in rng.uniform(0, WIDEST_GAP, plan.training)]
    models = [plan.observer(world, window, seed) for window in windows]
    both = models, [untrained(model, seed) for model in models]
    found = with_untrained(*(_illusion(own, gaps, plan.shown, seed) for own in both))
    return {"windows": windows, "gaps": gaps} | found


def _illusion(
    models: Sequence[WhatWhereSOM], gaps: Sequence[int], shown: int, seed: int
) -> Observations:
    """`contour` is the share of sides whose middle fires a cell that the real side fires there.

    `blank` is the share of those middles at which the window holds nothing. `figure` is how often
    the map finds an illusory figure less novel than a turned one.
    """
    rng = generator(seed, "inducers")
    contour, turned, blank, figure = np.zeros((4, len(models), len(gaps)))
    for row, model in enumerate(models):
        edge_cells = _look(model, rng, WIDEST_GAP, "real", shown)[0]
        for column, gap in enumerate(gaps):
            novelties = []
            for kind, table in (("turned", turned), ("illusory", contour)):
                cells, is_blank, novelty = _look(model, rng, gap, kind, shown // 2)
                seen = (cells[:, None] == edge_cells).any(axis=1) & (cells >= 0)
                table[row, column], blank[row, column] = seen.mean(), is_blank.mean()
                novelties.append(novelty)
            figure[row, column] = (novelties[1][:, None] < novelties[0]).mean()
    return {
        "contour": contour,
        "turned": turned,
        "blank": blank,
        "figure": figure,
        # The gap at which a contour that is either seen or not would vanish.
        "reach": np.trapezoid(contour - turned, gaps) + gaps[0] * (contour - turned)[:, 0],
    }


def claims(m: Measures) -> list[Claim]:
    """A window that only tells ink from none loses the contour too, so it is the fall's control."""
    illusion, inked = (m["contour"] - m["turned"]).mean(axis=1), 1 - m["blank"].mean(axis=1)
    fall = illusion[:, 0] - illusion[:, -1]
    blind = Claim("its fall to the widest gap", fall, low=0, control=inked[:, 0] - inked[:, -1])
    first, *others = against_untrained(_predictions, m)
    return [first, blind, *others]


def _predictions(m: Measures) -> list[Claim]:
    illusion, figure = m["contour"] - m["turned"], m["figure"].mean(axis=1)
    slope = np.polyfit(m["windows"][0], m["reach"].T, 1)[0]
    last = np.maximum((m["blank"] == 0).sum(axis=2, keepdims=True) - 1, 0)
    fall = (illusion[..., :1] - np.take_along_axis(illusion, last, axis=2)).mean(axis=(1, 2))
    return [
        Claim("contour at the least gap, illusory less turned", illusion[..., 0].mean(1), low=0),
        Claim("its fall to the widest gap at which no window is blank", fall, low=0),
        Claim("pixels of reach for each pixel of window", slope, low=0),
        Claim("the map prefers the illusory figure at the least gap", figure[:, 0], low=0.5),
        Claim("that preference's fall to the widest gap", figure[:, 0] - figure[:, -1], low=0),
    ]
