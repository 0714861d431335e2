"""Training a classifier: from a whole set with checkpoints, or from a stream."""

from copy import copy
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Self

import numpy as np

from snn_ww.data import as_labels, is_labelled
from snn_ww.learning import sheet
from snn_ww.learning.history import WeightHistory
from snn_ww.learning.lesson import Lesson
from snn_ww.learning.run import Inputs
from snn_ww.learning.training import fit_layers, map_rules
from snn_ww.model.classifier import MapClassifier, class_labels
from snn_ww.network import Network, layers
from snn_ww.readout import Readout
from snn_ww.readout.labels import Examples, latest_examples
from snn_ww.readout.novelty import hold_out
from snn_ww.storage import modelfile
from snn_ww.storage.learned import Learned
from snn_ww.storage.modelfile import Checkpoint
from snn_ww.support.files import PathLike
from snn_ww.support.parallel import slices
from snn_ww.support.values import expect, plain


class CheckpointError(ValueError):
    """The file at a checkpoint's path is damaged, or belongs to another training."""


class TrainedMap(MapClassifier):
    def fit(
        self,
        X: Any,
        y: Any = None,
        checkpoint: PathLike | None = None,
        history: WeightHistory | None = None,
    ) -> Self:
        """Learn without labels, one layer after another; then `label` with any that `y` has.

        With a `false_alarm`, some inputs are kept from learning, to `calibrate` with.

        Parameters
        ----------
        X : for `WhatWhereSOM`, an array of shape (images, height, width[, channels]) or any
            source of `read_images`; for `SpikingSOM`, a table of shape (rows, features).
        y : None, or a class for each input, as integers or strings. -1 and "" mean no label.
        checkpoint : a file in which progress is saved, after the encoder and after each epoch of
            the map. If it exists, training resumes from it and ends as an uninterrupted one would.
        history : takes snapshots of the weights.

        Returns
        -------
        The estimator. If the training is interrupted, it stays as it was.
        """
        learned, inputs = self._begin_fit(X)
        labels = None if y is None else class_labels(y, len(inputs))
        if labels is not None and np.asarray(y).dtype.kind == "f" and np.isnan(y).all():
            raise ValueError("expected labels, or y=None, got only NaN")
        job, done = self._fingerprint(inputs) if checkpoint else "", None
        if checkpoint and Path(checkpoint).exists():
            learned, done = _resumed(checkpoint, job, learned)
        shown, held = inputs, None
        if self.false_alarm:
            shown, held = (inputs[r] for r in hold_out(learned.seed, len(inputs), self.false_alarm))

        def keep(learned: Learned, epochs: int) -> Learned:
            if checkpoint:
                self._write(checkpoint, learned, Checkpoint(job, epochs), overwrite=True)
            return learned

        run = self._start_learning(history, learned.network, learned.seed)
        lesson, network = Lesson(run, Inputs(shown, learned.preprocessing)), learned.network
        if done is None:
            network = fit_layers(network, lesson, network.layers[:-1])
            learned = keep(replace(self._noting(learned, shown), network=network), done := 0)
        if not done or done < network.last.epochs:
            trained = map_rules(network)[0](
                network.last, network, lesson, done, self._first_links(network)
            )
            for epoch, (last, links) in enumerate(trained, done + 1):
                network, readout = network.with_layers(last), Readout(links=links)
                learned = keep(replace(learned, network=network, readout=readout), epoch)
        draft = copy(self)
        draft.learned_ = learned
        if held is not None:
            # All of them count: a further input is as likely to repeat a learned one as they are.
            MapClassifier.calibrate(draft, held)
        self.learned_ = draft.learned_
        if labels is not None and is_labelled(labels).any():
            self.label(inputs, labels)
        return self

    def partial_fit(
        self, X: Any, y: Any = None, history: WeightHistory | None = None, classes: Any = None
    ) -> Self:
        """Let all layers go on learning from the next inputs of a stream, and then label with `y`.

        The map anneals over the first `stream_length` inputs, and goes on at its last rate.
        While it anneals its cells change their meaning, so it keeps the latest labelled inputs of
        each class to name them anew. Each new label adds its vote. A map that grows never anneals.

        Parameters
        ----------
        X, y, history : as for `fit`.
        classes : these are in `classes_` from the first label on, and others may follow.

        Returns
        -------
        The estimator. It has lost any calibration, since its map has moved.
        """
        learned, inputs = self._begin_stream(X)
        labels = None if y is None else class_labels(y, len(inputs))
        if classes is not None:
            named = is_labelled(classes := as_labels(classes, len(classes))).all()
            expect(named, 'classes other than -1 and "", which mean no label', "one of those")
        network, last = learned.network, learned.network.last
        run = self._start_learning(history, network, learned.seed)
        readout = learned.readout if self.learned_ else Readout(links=self._first_links(network))
        examples = self._examples() if readout.labels and sheet.anneals(last) else None
        lesson = Lesson(run, Inputs(inputs, learned.preprocessing))
        learned = self._noting(learned, inputs)
        with run.progress(last.name, sheet.stream_length(last), " images", last.seen) as bar:
            for network, done in self._stream(learned, lesson, list(learned.network)[:-1]):
                sources, learn = [done[name] for name in last.inputs], map_rules(network)[1]
                last, links, parents = learn(last, network, lesson, sources, readout.links, bar)
                readout = readout.after_learning(links, parents)
                self.learned_ = replace(learned, network=network.with_layers(last), readout=readout)
        if examples:
            self._relabel(run, examples)
        if labels is not None and is_labelled(labels).any():
            self.label(inputs, labels, keep=True)
        if classes is not None and self.readout_.labels:
            self._read_out_with(labels=self.readout_.labels.with_classes(classes))
        return self

    def _noting(self, learned: Learned, inputs: Any) -> Learned:
        """What is learned, with a note of the inputs that the network is about to learn from."""
        return learned

    def _examples(self) -> Examples:
        """If a map that had settled anneals again, its named cells stand in for the examples."""
        labels = self.readout_.cell_labels().of(np.arange(len(self.map_)))
        rows, weights = latest_examples(labels, np.ones(len(labels)))
        return self.readout_.examples or Examples(self._cell_codes()[rows], labels[rows], weights)

    def _first_links(self, network: Network) -> Any:
        return self._no_links() if self._is_for_links() or network.last.growth else None

    def _check_network(self, network: Network) -> None:
        last = network.last
        expect(isinstance(last, layers.KohonenMap), "a network that ends in a KohonenMap", last)
        sheet.check_size(last, network)
        self._check_labelling(last)

    def _fixed(self) -> dict[str, Any]:
        """A map that grows may get more rows, and another `growth`."""
        fixed = super()._fixed()
        if fixed["growth"] and self.growth and isinstance(shape := plain(self.map_shape), tuple):
            rows, columns = self.map_.shape
            fixed |= {"growth": self.growth, "map_shape": (max(rows, shape[0]), columns)}
        return fixed

    def _fingerprint(self, inputs: Any) -> str:
        """Identifies a training: the inputs, and the parameters that shape its result."""
        params = self.get_params() | {"n_jobs": None, "verbose": None}
        if isinstance(self.random_state, np.random.RandomState):
            params["random_state"] = None  # the checkpoint holds the seed that was drawn
        digest = sha256(repr({name: plain(value) for name, value in params.items()}).encode())
        for layer in params.get("network") or ():  # a layer's repr leaves its arrays out
            for value in layer.content().values():
                digest.update(value.tobytes() if isinstance(value, np.ndarray) else b"")
        for batch in slices(len(inputs), 256):
            for item in inputs[batch]:
                digest.update(np.asarray(item).tobytes())
        return digest.hexdigest()


def _resumed(checkpoint: PathLike, job: str, fresh: Learned) -> tuple[Learned, int]:
    """What a checkpoint had learned, and its finished epochs."""
    try:
        content = modelfile.read(checkpoint)
    except ValueError as error:
        raise CheckpointError(f"{error}. Delete it to start afresh") from error
    if content.unfinished is None or content.unfinished.job != job:
        found = "other inputs or parameters: delete it to start afresh"
        raise CheckpointError(
            f"expected a checkpoint of this training in {checkpoint}, "
            f"got {found if content.unfinished else 'a finished model'}"
        )
    return replace(content.learned, parameters=fresh.parameters), content.unfinished.epochs
