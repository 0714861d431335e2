"""The sensors that bring event recordings, sounds and spike trains into a network's form."""

from snn_ww.data.senses.camera import Camera
from snn_ww.data.senses.cochlea import Cochlea
from snn_ww.data.senses.form import SignalForm
from snn_ww.data.senses.histogram import Histogram

__all__ = ["Camera", "Cochlea", "Histogram", "SignalForm"]
