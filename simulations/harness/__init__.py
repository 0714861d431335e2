"""What every script in simulations/ shares. See docs/simulations.md."""

from simulations.harness.bench import FIGURES, MODEL, MODELS, ON_DIGITS, Bench, first
from simulations.harness.command import run
from snn_ww.support.spread import mean_and_spread

__all__ = ["FIGURES", "MODEL", "MODELS", "ON_DIGITS", "Bench", "first", "mean_and_spread", "run"]
