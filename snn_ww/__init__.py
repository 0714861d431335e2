"""Image classification learned without labels by a spiking What-Where map."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from snn_ww.data import load_dataset, read_images
    from snn_ww.equations.models import Neuron, Rule
    from snn_ww.estimators import SpikingSOM, WhatWhereEncoder, WhatWhereSOM, load
    from snn_ww.learning.history import WeightHistory
    from snn_ww.parameters.interventions import Lesion, Perturbation, Stimulation

__all__ = [
    "Lesion",
    "Neuron",
    "Perturbation",
    "Rule",
    "SpikingSOM",
    "Stimulation",
    "WeightHistory",
    "WhatWhereEncoder",
    "WhatWhereSOM",
    "load",
    "load_dataset",
    "read_images",
]

_MODULES = {"load_dataset": "data", "read_images": "data", "WeightHistory": "learning.history"}
_MODULES |= dict.fromkeys(["Neuron", "Rule"], "equations.models")
_MODULES |= dict.fromkeys(["Lesion", "Perturbation", "Stimulation"], "parameters.interventions")


def __getattr__(name: str) -> Any:
    """Import each name on first use, so that the command line starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'snn_ww' has no attribute {name!r}")
    return getattr(import_module(f"snn_ww.{_MODULES.get(name, 'estimators')}"), name)
