"""A model's network as a value: its sensors and layers. See docs/networks.md."""

from snn_ww.network import layers, leaky, neurons, rules, sensors
from snn_ww.network.base import Layer
from snn_ww.network.encoder_keywords import preset
from snn_ww.network.graph import Network
from snn_ww.support.values import array

__all__ = ["Layer", "Network", "array", "layers", "leaky", "neurons", "preset", "rules", "sensors"]
