"""The whole model: the encoder, then the map."""

from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from snn_ww.data import Images
from snn_ww.data.fingerprints import Fingerprints, fingerprints
from snn_ww.model.images import ImageEstimator
from snn_ww.model.scanning import cut_short
from snn_ww.model.stream import Stream
from snn_ww.model.training import TrainedMap
from snn_ww.network.activity import Activity, Request
from snn_ww.network.columns import STEP
from snn_ww.network.leaky import most_spikes
from snn_ww.parameters.simulation import PHASE
from snn_ww.readout.novelty import needed
from snn_ww.recording.counting import from_counts
from snn_ww.storage.learned import Learned
from snn_ww.storage.nir_graph import layers_to_map, to_nir
from snn_ww.support.checks import require
from snn_ww.support.values import expect


@dataclass(kw_only=True, eq=False, repr=False)
class WhatWhere(TrainedMap, ImageEstimator):
    """All of `WhatWhereSOM` that is not scikit-learn's."""

    def has_learned(self, X: Any) -> np.ndarray:
        """Whether each image may have shaped the model's weights or labels, as a boolean array.

        An accuracy means something only on the others. Images are recognised by their pixels, and
        not once they are altered. A model from a file without that record says True for all.
        """
        learned, images = self._learned(), self.open(X)
        if learned.learned_images is None:
            return np.ones(len(images), bool)
        asked = fingerprints(images)
        return learned.learned_images.may_hold(asked) | learned.labelled_images.may_hold(asked)

    def calibrate(self, X: Any, unseen: bool = False) -> Self:
        """Note how novel the familiar images `X` are, so that `false_alarm` can be kept to.

        Images that the weights were learned from seem less novel than new ones, and are left out.
        `unseen` vouches that there are none, which a model from an older file cannot tell.

        Returns
        -------
        The estimator, with their novelties in `readout_.calibration`.
        """
        record, images = self._learned().learned_images, self.open(X)
        if unseen:
            return super().calibrate(images)
        if record is None:
            raise ValueError(
                "expected a model with a record of its training images, got an older one: if it "
                "has not learned from these images, say so with --unseen, or unseen=True in Python"
            )
        new = np.flatnonzero(~record.may_hold(fingerprints(images)))
        if len(new) < min(least := needed(self.false_alarm or 0.5), len(images)):
            raise ValueError(
                f"expected at least {least:,} of the images to be new to the model, got "
                f"{len(new):,} of {len(images):,}: give others, or train with a false_alarm, "
                "which sets some aside"
            )
        return super().calibrate(images[new] if len(new) < len(images) else images)

    def predict_over_time(self, X: Any, times: Any = None, fixations: Any = None) -> np.ndarray:
        """The class of each image at several moments, each from what has been seen until then.

        A model that scans answers from the fixations that it has finished, and takes its object
        frame from those alone. A retinotopic one counts its spikes so far. See docs/scanning.md.

        Parameters
        ----------
        X : the images, as for `predict`.
        times : seconds since the image appeared, as (moments,). The time that a model that scans
            takes to read out after its last fixation is not counted.
        fixations : numbers of fixations in place of `times`, for a model that scans.

        Returns
        -------
        One of `classes_` for each image and moment, as (images, moments). Where there is no
        answer yet it is -1, or "" if the classes are strings.
        """
        self._check_trained()
        network, images = self.network_, self.open(X)
        self.readout_.cell_labels()
        if (times is None) == (fixations is None):
            raise ValueError("expected either times or fixations, got both or neither")
        if network.clocked:
            expect(fixations is None, "times for a retinotopic model", "fixations")
            return self._predict_after_steps(images, _whole("times", times, STEP))
        expect(network.window, "a model that scans or is retinotopic", "one without windows")
        cycle = self.fixation_time if self.coding == "poisson" else 2 * PHASE
        counts = _whole("fixations", fixations) if times is None else _whole("times", times, cycle)
        model, answers = copy(self), {}
        for count in set(counts):
            model.learned_ = replace(self._learned(), network=cut_short(network, count))
            answers[count] = model.predict(images)
        return np.column_stack([answers[count] for count in counts])

    def stream(self, window: float | None = None, hop: float | None = None) -> Stream:
        """A `Stream` that classifies a long recording as it comes in. See docs/senses.md.

        It answers for one window after another, or in a sound for each word between two pauses.

        Parameters
        ----------
        window : the seconds that each answer is about; by default those of a training recording.
            For sound, giving it replaces words with windows.
        hop : the seconds from one window to the next; by default half a window.
        """
        return Stream(self, window, hop)

    def sense(self, X: Any) -> np.ndarray:
        """The retina's spikes for the images `X`: those that `predict` uses on a spiking backend.

        Returns
        -------
        Booleans of shape (images, steps, channels, height, width). A step is 1 ms, and the
        channels are ON and OFF, in colour for one opponent channel after another.
        """
        retina: Any = layers_to_map(self.network_)[0]
        run, (network, images) = self._on_event().start_run(), self._presenting(X)
        rows, columns, channels = retina.output_shape
        sensed = np.zeros((len(images), run.backend.steps, channels, rows, columns), bool)

        def fill(batch: slice) -> None:
            activity = network.activity(
                run.backend, images[batch], retina.name, Request(spikes=True)
            )
            image, cell, step = activity.spikes["cells"]
            row, column, channel = np.unravel_index(cell, retina.output_shape)
            sensed[batch][image, step, channel, row, column] = True

        list(run.batches("sensing", len(images), network.cost(images.shape), fill))
        return sensed

    def to_nir(self, weight_bits: int | None = None) -> Any:
        """The retinotopic network, from the retina's spikes to the map's. See docs/export.md.

        It needs the extra `nir`. Another circuit, or a perturbation other than `weight_bits`,
        raises a ValueError.

        Parameters
        ----------
        weight_bits : round each cell's weights to so many bits; by default as the model does.

        Returns
        -------
        A `nir.NIRGraph` for steps of 1 ms. It takes one step of `sense`, as (channels, height,
        width), and gives the map's spikes in that step, as (map cells,).
        """
        layers_to_map(self.network_)
        model = self._on_event()
        if weight_bits is not None:
            model.set_simulation(weight_bits=weight_bits)
        if others := [name for name in model.perturbations() if name != "weight_bits"]:
            raise ValueError(
                f"expected no perturbation but weight_bits, got {others[0]}, which the graph "
                "cannot state: switch it off"
            )
        return to_nir(self.network_, model.weight_bits)

    def decode(self, counts: Any) -> np.ndarray:
        """The classes that the map's spikes stand for, whichever simulator made them.

        Parameters
        ----------
        counts : each map cell's number of spikes for each image, as (images, map cells).

        Returns
        -------
        One of `classes_` for each image. One without a spike gets -1, or "" if the classes are
        strings. Counts do not tell novelty, so a model with a `false_alarm` rate is refused.
        """
        last, readout = layers_to_map(self.network_)[-1], self.readout_
        labels, given, cells = readout.cell_labels(), np.asarray(counts), len(self.map_)
        if self.false_alarm:
            raise ValueError(
                "expected no false_alarm, as the map's counts do not tell novelty, got "
                f"{self.false_alarm}: set it to None"
            )
        fits = given.ndim == 2 and len(given) and given.shape[1] == cells
        expect(fits, f"counts of shape (images, {cells})", f"shape {given.shape}")
        expect(given.dtype.kind in "biuf", "counts that are numbers", f"the type {given.dtype}")
        wrong = given[~np.isfinite(given) | (given < 0) | (given != np.floor(given))]
        if wrong.size:
            raise ValueError(f"expected whole counts of at least 0, got {wrong[0]:g}")
        matches = most_spikes(given.astype(np.float32), max(readout.request().matches, 1))
        activity = Activity(winners=matches.cells[:, 0], matches=matches, layer=last)
        return labels.predict(readout.answers(activity).votes)

    def _predict_after_steps(self, images: Images, steps: list[int]) -> np.ndarray:
        """One run gives all answers, except on `rate`, which has no spikes to count."""

        def lasting(seconds: float) -> WhatWhere:
            return copy(self).set_simulation(duration=seconds)

        if self.backend == "rate":
            expect(min(steps) >= 10, "times of at least 0.01 s on 'rate'", f"{min(steps) * STEP:g}")
            return np.column_stack([lasting(n * STEP).predict(images) for n in steps])
        run = lasting(max(self.duration, max(steps) * STEP)).start_run()
        network, x = self._presenting(images)
        readout, threshold = self.readout_, self.novelty_threshold()
        requests = dict.fromkeys((*network.last.inputs, network.last.name), Request(spikes=True))

        def answer(batch: slice) -> np.ndarray:
            done = network.activities(run.backend, shown := x[batch], requests)
            spikes, request = (
                {name: done[name].spikes["cells"] for name in requests},
                readout.request(),
            )
            so_far = (from_counts(network, spikes, len(shown), n, request) for n in steps)
            votes = (readout.answers(activity, threshold).votes for activity in so_far)
            return np.column_stack([readout.cell_labels().predict(each) for each in votes])

        return np.concatenate(list(run.batches("map", len(x), network.cost(x.shape), answer)))

    def _on_event(self) -> Self:
        """A copy on `event`, since `rate` has neither spikes nor coarse weights."""
        return copy(self).set_simulation(backend="event")

    def _noting(self, learned: Learned, inputs: Images) -> Learned:
        """A model from an older file has no record, and gets none, as it could not be complete."""
        record = learned.learned_images
        return replace(learned, learned_images=record and record.with_images(inputs))

    def _note_labelled(self, inputs: Images, keep: bool) -> None:
        if (learned := self._learned()).learned_images:
            earlier = learned.labelled_images if keep else Fingerprints.none()
            self.learned_ = replace(learned, labelled_images=earlier.with_images(inputs))


class Predictor(WhatWhere):
    """A saved model for a command that only answers, and should start at once."""

    def get_params(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **changes: Any) -> Self:
        vars(self).update(changes)
        return self


def _whole(name: str, moments: Any, seconds: float | None = None) -> list[int]:
    """Numbers of fixations, or else the periods of so many seconds that are over at each time."""
    given = np.atleast_1d(moments)
    expect(given.ndim == 1 and len(given), f"{name} of shape (moments,)", f"shape {given.shape}")
    for moment in given.tolist():
        require(f"each of the {name}", moment, 0, whole=seconds is None)
    return [int(min(moment / (seconds or 1) + 1e-6, 2**31)) for moment in given.tolist()]
