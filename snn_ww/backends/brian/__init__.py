"""The spiking circuits as Brian2 neuron groups and synapses: the ground truth for spikes."""

from snn_ww.support.brian import b2

__all__ = ["b2"]
