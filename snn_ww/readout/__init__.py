"""From a map's activity to answers: labels, lateral links and novelty."""

from snn_ww.network.spikes import BestMatches
from snn_ww.readout.answers import Answers, Readout
from snn_ww.readout.labels import CellLabels
from snn_ww.readout.links import Links, votes_of
from snn_ww.readout.novelty import Calibration

__all__ = ["Answers", "BestMatches", "Calibration", "CellLabels", "Links", "Readout", "votes_of"]
