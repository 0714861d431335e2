"""Tuning curves: a cell's rate against one property of the stimulus."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from snn_ww.physiology.responses import Responses, present, ratio
from snn_ww.physiology.stimuli import grating
from snn_ww.support.checks import require
from snn_ww.support.spread import mean_and_spread
from snn_ww.support.values import expect


@dataclass(frozen=True, eq=False)
class Tuning:
    """The tuning curves of some cells."""

    values: np.ndarray
    """Those of the property that was varied."""
    mean: np.ndarray
    """The mean rate over trials in hertz, as (cells, values)."""
    spread: np.ndarray
    """Its standard deviation over trials, likewise."""
    cells: np.ndarray
    """The indices of the cells in their layer."""
    cycle: float | None
    """The value at which a circular property repeats, such as 180 for orientation."""

    @property
    def preferred(self) -> np.ndarray:
        """Each cell's best value, or NaN if its curve is flat.

        For a circular property it is the direction of the mean vector, from 0 up to `cycle`.
        """
        if self.cycle is None:
            return np.where(np.ptp(self.mean, axis=1), self.values[self.mean.argmax(1)], np.nan)
        turns = np.round(np.angle(self._vectors()) / (2 * np.pi), 12) % 1
        return np.where(self.selectivity > 1e-9, self.cycle * turns, np.nan)

    @property
    def selectivity(self) -> np.ndarray:
        """One minus the circular variance: 0 for a flat curve, and 1 if only one value is answered.

        For orientation it is |sum r exp(2i theta)| / sum r. It is NaN for a silent cell.
        """
        return ratio(np.abs(self._vectors()), self.mean.sum(axis=1))

    def _vectors(self) -> np.ndarray:
        if self.cycle is None:
            raise ValueError("selectivity needs a circular property: give a cycle, such as 180")
        return self.mean @ np.exp(2j * np.pi * self.values / self.cycle)


def tuning_curves(responses: Responses, values: Any, cycle: float | None = None) -> Tuning:
    """Each cell's rate against the property that varies along the first axis of the stimuli.

    Parameters
    ----------
    responses : from `present`. Any further axes of the stimuli, such as a grating's phases, are
        averaged within each trial.
    values : one for each entry of the first axis.
    cycle : for a circular property the value at which it repeats: 180 for orientation, or 360 for
        phase. The values must then go once round it in equal steps.

    Returns
    -------
    A `Tuning`, with `mean` and `spread` over trials in hertz, as (cells, values).
    """
    rates, values = responses.rates, np.asarray(values, float)
    expect(rates.ndim > 2, "responses to a series of stimuli", "those to one")
    fits = values.shape == rates.shape[:1] and np.isfinite(values).all()
    expect(fits, f"{len(rates)} finite values, one for each stimulus", f"the shape {values.shape}")
    if cycle is not None:
        # Any other sampling would make a flat curve look selective.
        is_even = len(values) > 2 and np.allclose(np.diff(np.sort(values)), cycle / len(values))
        expected = f"3 or more values in equal steps round {cycle:g}, without the end"
        expect(is_even, expected, f"{len(values)} from {values.min():g} to {values.max():g}")
    in_trials = rates.reshape(len(rates), -1, *rates.shape[-2:]).mean(axis=1)
    mean, spread = mean_and_spread(in_trials, axis=1)
    return Tuning(values, mean.T, spread.T, responses.cells, cycle)


def orientation_tuning(
    model: Any,
    layer: str = "what",
    cells: Any = None,
    trials: int = 5,
    orientations: int = 12,
    phases: int = 8,
    **settings: Any,
) -> Tuning:
    """Tuning to the orientation of gratings, averaged over their phases as a drift would do.

    Parameters
    ----------
    model, layer, cells, trials : as for `present`.
    orientations, phases : how many of each are shown, in equal steps.
    settings : one value each for `grating`'s others, such as `period`, `contrast` and `aperture`.

    Returns
    -------
    A `Tuning` over degrees anticlockwise from horizontal, with `preferred` and `selectivity`.
    """
    require("orientations", orientations, 3, whole=True)
    require("phases", phases, 1, whole=True)
    expect(grating(model, **settings).ndim == 2, "one value for each setting", "several")
    angles = np.linspace(0, 180, orientations, endpoint=False)
    shifts = np.linspace(0, 360, phases, endpoint=False)
    stimuli = grating(model, orientation=angles[:, None], phase=shifts, **settings)
    return tuning_curves(present(model, stimuli, layer, cells, trials), angles, cycle=180)
