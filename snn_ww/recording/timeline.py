"""When each image and each fixation is presented, in time steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snn_ww.backends.spiking import SpikingBackend
from snn_ww.network import Network, retina
from snn_ww.network.activity import Activity
from snn_ww.network.scanning import Gaze
from snn_ww.network.sensors import scan_path
from snn_ww.recording.populations import Group


@dataclass(frozen=True)
class Timeline:
    """Images one after another. Each takes a cycle for each fixation, and then a read-out."""

    network: Network
    backend: SpikingBackend
    images: np.ndarray
    first_step: int = 0

    @cached_property
    def fixations(self) -> retina.Fixations | Gaze:
        """Those of the scan path, or else of the largest window. Without windows there are none."""
        if path := scan_path(self.network):
            return path.gaze(self.images)
        if self.network.window:
            return retina.fixate(self.images, self.network.window)
        return retina.fixate(np.zeros((len(self.images), 1, 1), np.float32), 1)

    @cached_property
    def image_steps(self) -> np.ndarray:
        """The start of each image, and the end of the last."""
        starts, pause = self.fixations.starts, self.backend.readout_steps(self.network)
        return self.first_step + self.backend.cycle_steps * starts + pause * np.arange(len(starts))

    @cached_property
    def readout_steps(self) -> np.ndarray:
        """The end of each image's last fixation."""
        return self.image_steps[1:] - self.backend.readout_steps(self.network)

    @cached_property
    def fixation_steps(self) -> np.ndarray:
        starts, cycle = self.fixations.starts, self.backend.cycle_steps
        paused = np.repeat(self.image_steps[:-1] - cycle * starts[:-1], np.diff(starts))
        return paused + cycle * np.arange(starts[-1])

    def turns(self, name: str) -> np.ndarray:
        """The steps at which a layer's turns begin: fixations, places of a grid, or read-outs."""
        per_image, _, places = self.network.timing(name)
        if places:
            return (
                self.readout_steps[:, None] + self.backend.cycle_steps * np.array(places)
            ).ravel()
        return self.readout_steps if per_image else self.fixation_steps

    def onsets(self, group: Group, done: dict[str, Activity]) -> np.ndarray:
        """For each row of a population's spikes, the step from which their times count."""
        delay = group.phase * self.backend.phase_steps
        if group.per_image:
            return self.turns(group.pacemaker) + delay
        own = done[group.layer.name].fixations or done[group.layer.inputs[0]].fixations
        assert own is not None
        if isinstance(self.fixations, Gaze):
            return self.fixation_steps[own.turns] + delay
        return self.fixation_steps[np.searchsorted(self.fixations.spots, own.spots)] + delay
