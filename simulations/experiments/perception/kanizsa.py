"""The Kanizsa triangle as its inducers move apart, against window size (Li, section V-B)."""

from collections.abc import Sequence

import numpy as np

from simulations.experiments.perception.observers import Plan, winner_maps
from simulations.harness.claims import Claim, Measures, Observations
from snn_ww.estimators import WhatWhereSOM
from snn_ww.perception.stimuli import WIDEST_GAP, kanizsa
from snn_ww.support.seeds import Rng, generator

WINDOWS, GAPS = (5, 9, 13, 17), (1, 3, 5, 8, 11, 14, 18, 24)


def _look(
    model: WhatWhereSOM, rng: Rng, gap: float, kind: str, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of new figures: the what cell at the middle of each side, and their novelty."""
    figures = [kanizsa(rng, gap, kind) for _ in range(count)]
    images, middles = (np.array(part) for part in zip(*figures, strict=True))
    maps = winner_maps(model.record(images, ["what"]), "what")
    return maps[np.arange(count)[:, None], middles[..., 0], middles[..., 1]], model.novelty(images)


def measure(
    seed: int, plan: Plan, windows: Sequence[int] = WINDOWS, gaps: Sequence[int] = GAPS
) -> Observations:
    """Models learn real triangles of every size. Results are (windows, gaps).

    `contour` is the share of sides whose middle fires a cell that the real side fires there.
    `figure` is how often the map finds an illusory figure less novel than a turned one.
    """
    rng, count = generator(seed, "kanizsa"), plan.shown // 2
    world = [kanizsa(rng, gap, "real")[0] for gap in rng.uniform(0, WIDEST_GAP, plan.training)]
    contour, control, figure = np.zeros((3, len(windows), len(gaps)))
    for row, window in enumerate(windows):
        model = plan.observer(world, window, seed)
        edge_cells = _look(model, rng, WIDEST_GAP, "real", plan.shown)[0]
        for column, gap in enumerate(gaps):
            novelties = []
            for kind, table in (("illusory", contour), ("turned", control)):
                cells, novelty = _look(model, rng, gap, kind, count)
                seen = (cells[:, None] == edge_cells).any(axis=1) & (cells >= 0)
                table[row, column] = seen.mean()
                novelties.append(novelty)
            figure[row, column] = (novelties[0][:, None] < novelties[1]).mean()
    return {
        "windows": windows,
        "gaps": gaps,
        "contour": contour,
        "turned": control,
        "figure": figure,
        # The gap at which a contour that is either seen or not would vanish.
        "reach": np.trapezoid(contour - control, gaps) + gaps[0] * (contour - control)[:, 0],
    }


def claims(m: Measures) -> list[Claim]:
    illusion, figure = (m["contour"] - m["turned"]).mean(axis=1), m["figure"].mean(axis=1)
    slope = np.polyfit(m["windows"][0], m["reach"].T, 1)[0]
    return [
        Claim("contour at the least gap, illusory less turned", illusion[:, 0], low=0),
        Claim("its fall to the widest gap", illusion[:, 0] - illusion[:, -1], low=0),
        Claim("pixels of reach for each pixel of window", slope, low=0),
        Claim("the map prefers the illusory figure at the least gap", figure[:, 0], low=0.5),
        Claim("that preference's fall to the widest gap", figure[:, 0] - figure[:, -1], low=0),
    ]
