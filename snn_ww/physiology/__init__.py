"""Stimuli, and measurements of single cells from their recorded spikes. See docs/physiology.md."""

from snn_ww.physiology.electrode import column_cells
from snn_ww.physiology.fields import Fields, fixation_fields, place_fields, receptive_fields
from snn_ww.physiology.responses import PSTH, Responses, fano_factor, present, psth
from snn_ww.physiology.stimuli import bar, grating, noise, placed, positions, spot
from snn_ww.physiology.tuning import Tuning, orientation_tuning, tuning_curves

__all__ = [
    "PSTH",
    "Fields",
    "Responses",
    "Tuning",
    "bar",
    "column_cells",
    "fano_factor",
    "fixation_fields",
    "grating",
    "noise",
    "orientation_tuning",
    "place_fields",
    "placed",
    "positions",
    "present",
    "psth",
    "receptive_fields",
    "spot",
    "tuning_curves",
]
