"""Figures of a model's spikes, weights and results. None needs a display. See docs/plots.md."""

from snn_ww.plots.animation import animate_map
from snn_ww.plots.canvas import save
from snn_ww.plots.confusion import confusion_matrix
from snn_ww.plots.contact import contact_sheet
from snn_ww.plots.drawing import winner_image
from snn_ww.plots.features import place_fields, what_features
from snn_ww.plots.labelled import labelled_map
from snn_ww.plots.learning import stdp_window, wave
from snn_ww.plots.membranes import competition
from snn_ww.plots.sheet import component_planes, hit_map, u_matrix
from snn_ww.plots.spikes import raster

__all__ = [
    "animate_map",
    "competition",
    "component_planes",
    "confusion_matrix",
    "contact_sheet",
    "hit_map",
    "labelled_map",
    "place_fields",
    "raster",
    "save",
    "stdp_window",
    "u_matrix",
    "wave",
    "what_features",
    "winner_image",
]
