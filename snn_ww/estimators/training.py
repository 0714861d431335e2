"""Training a map: from a whole set with checkpoints, or from a stream."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from hashlib import sha256
from math import exp
from pathlib import Path
from typing import Any, Self

import numpy as np
from tqdm.auto import tqdm

from snn_ww import modelfile
from snn_ww.data import as_labels, is_labelled
from snn_ww.estimators.labelled import LabelledMap, class_labels
from snn_ww.history import WeightHistory
from snn_ww.spikes import Leaders, closest
from snn_ww.stages import growth, sheet
from snn_ww.stages.calibration import hold_out
from snn_ww.stages.encoder import MINI_BATCH
from snn_ww.stages.links import ballots
from snn_ww.stages.names import Examples, latest_examples
from snn_ww.stages.run import Run
from snn_ww.support.files import PathLike
from snn_ww.support.parallel import single_products, slices
from snn_ww.support.seeds import generator


class CheckpointError(ValueError):
    """The file at a checkpoint's path is damaged, or belongs to another training."""


class TrainedMap(LabelledMap):
    seen_: int
    growth_: growth.Growth

    @abstractmethod
    def _open_new(self, X: Any) -> Any:
        """The checked inputs of a model that is about to learn from them."""

    @abstractmethod
    def _prepare(self, run: Run, inputs: Any) -> None:
        """Learn whatever comes before the map."""

    @abstractmethod
    def _width(self) -> int:
        """The number of the map's inputs."""

    @abstractmethod
    def _vectors(self, run: Run, inputs: Any, rows: np.ndarray) -> np.ndarray:
        """What the map learns from."""

    @abstractmethod
    def _stream(self, run: Run, X: Any) -> Iterator[np.ndarray]:
        """What the map learns from, in mini-batches, while the stages before it learn too."""

    def _columns(self, X: Any) -> dict[str, Any]:
        """What there is to learn from the headings of a table."""
        return {}

    def _anneals(self) -> bool:
        return not self.growth and self.seen_ < sheet.stream_length(self)

    def fit(
        self,
        X: Any,
        y: Any = None,
        checkpoint: PathLike | None = None,
        history: WeightHistory | None = None,
    ) -> Self:
        """Learn without labels; then, if `y` has any (-1 means none), `label` with them.

        With a `checkpoint` path, progress is saved there after the encoder and after each epoch.
        If the file exists, training resumes from it and ends as an uninterrupted one would.
        With a `false_alarm`, some inputs are kept from learning, to `calibrate` with.
        """
        self.check()
        inputs = self._open_new(X)
        labels, columns = None if y is None else class_labels(y, len(inputs)), self._columns(X)
        if labels is not None and np.asarray(y).dtype.kind == "f" and np.isnan(y).all():
            raise ValueError("expected labels, or y=None, got only NaN")
        draft = copy(self)  # an interrupted fit leaves this estimator as it was
        draft._learn(inputs, checkpoint, history)
        self._restore(draft._learned() | columns)
        if labels is not None and is_labelled(labels).any():
            self.label(inputs, labels)
        return self

    def partial_fit(
        self, X: Any, y: Any = None, history: WeightHistory | None = None, classes: Any = None
    ) -> Self:
        """Go on learning from the next inputs of a stream, and from any labels in `y`.

        The map anneals over the first `stream_length` inputs, and goes on at its last rate.
        While it anneals its cells change their meaning, so it keeps the latest labelled inputs of
        each class to name them anew. Each new label adds its vote. A map with `growth` never
        anneals. Any `classes` are in `classes_` from the first label on, and others may follow.
        """
        run = self._training(history, getattr(self, "seed_", None))
        if y is not None:
            y = class_labels(y, len(self._open(X) if hasattr(self, "seed_") else self._open_new(X)))
        if (
            classes is not None
            and not is_labelled(classes := as_labels(classes, len(classes))).all()
        ):
            raise ValueError('expected classes other than -1 and "", which mean no label')
        if renames := hasattr(self, "names_") and self._anneals():
            self._require_examples()
        total = sheet.stream_length(self)
        with run.progress("map", total, " images", getattr(self, "seen_", 0)) as bar:
            for x in self._stream(run, X):
                self.__dict__.pop("calibration_", None)  # it told of the map as it was
                if not hasattr(self, "map_"):
                    self._seed_map(run, x, total)
                    self.seen_ = 0
                if len(x):
                    (self._grow if self.growth else self._anneal)(run, x, bar)
                    self.seen_ += len(x)
        if renames:
            self._rename(run)
        if not self._anneals():
            self.__dict__.pop("examples_", None)
        if y is not None and is_labelled(y).any():
            self.label(X, y, keep=True)
        if classes is not None and hasattr(self, "names_"):
            self.names_ = self.names_.with_classes(classes)
        return self

    def _require_examples(self) -> None:
        """If a map that had settled anneals again, its named cells stand in for the examples."""
        labels = self._names().of(np.arange(len(self.map_)))
        if not hasattr(self, "examples_"):
            rows, weights = latest_examples(labels, np.ones(len(labels)))
            self.examples_ = Examples(self._cell_vectors()[rows], labels[rows], weights)

    def _require_same_structure(self, *checked: str) -> None:
        """A map that grows may get more rows, and another `growth`."""
        if hasattr(self, "growth_"):
            self._require_same_map()
            checked += ("map_shape", "growth")
        super()._require_same_structure(*checked)

    def _require_same_map(self) -> None:
        if not self.growth:
            raise ValueError(
                "expected growth to be a number, as in the training so far, got None: "
                "call fit to start afresh"
            )
        if self.map_shape is not None:
            rows, columns = self.map_.shape
            self._require_unchanged(map_shape=(max(rows, self.map_shape[0]), columns))

    def _seed_map(self, run: Run, x: np.ndarray, count: int) -> None:
        sheet.check_size(self, x.shape[1])
        if not len(x):
            raise ValueError("expected images that make the what layer fire, got only silent ones")
        if self.growth:
            self.map_, self.growth_ = growth.first_cell(self, x)
        else:
            self.map_ = sheet.seed_sheet(self, run.seed, x, count)
        if self.voters > 1 or self.growth:
            self.links_ = self._no_links()

    def _anneal(self, run: Run, x: np.ndarray, bar: tqdm) -> None:
        """One mini-batch of a stream, for a map of fixed size."""
        progress = sheet.stream_progress(self, self.seen_)
        order = generator(run.seed, "stream", self.seen_).permutation(len(x))
        self.map_ = sheet.teach_sheet(run, self, self.map_, x, order, progress, bar)
        if hasattr(self, "links_"):
            step = sheet.stream_progress(self, self.seen_ + len(x)) - progress
            kept = exp(-10 * step) if progress < 1 else 1.0
            self._add_links(self._lead(run, x), kept)

    def _grow(self, run: Run, x: np.ndarray, bar: tqdm) -> None:
        """One mini-batch, for a map that grows."""
        leaders, before = self._lead(run, x), self.map_
        with single_products():
            grown = growth.grow(run, self, before, self.growth_, x, leaders)
        self.map_, self.growth_, parents = grown
        if hasattr(self, "names_"):
            self.names_ = self.names_.with_recruits(parents)
        if hasattr(self, "links_"):
            self._add_links(leaders)
        if history := run.watching(before):
            history.plan(before, bar.total)
            history.note(self.map_, len(x))
        bar.update(len(x))

    def _lead(self, run: Run, x: np.ndarray) -> Leaders:
        count = self.links_.voters + 1 if hasattr(self, "links_") else 1

        def work(batch: slice) -> Leaders:
            return closest(run.backend.distances(self.map_, x[batch], count), count)

        return Leaders.join(run.batches("links", len(x), len(self.map_) // 16 + 1, work, False))

    def _add_links(self, leaders: Leaders, kept: float = 1.0) -> None:
        self.links_ = self.links_.with_inputs(ballots(leaders, len(self.map_)), kept)

    def _learn(
        self, inputs: Any, checkpoint: PathLike | None, history: WeightHistory | None
    ) -> None:
        job = self._fingerprint(inputs) if checkpoint else ""
        learned, done = self._resume(checkpoint, job)
        self._restore(learned)
        run = self._training(history, learned.get("seed"))
        held = None
        if self.false_alarm:
            inputs, held = (inputs[r] for r in hold_out(run.seed, len(inputs), self.false_alarm))

        def keep(epochs: int) -> None:
            if checkpoint:
                state = self._learned() | {"unfinished": {"job": job, "epochs": epochs}}
                self._write(checkpoint, state, overwrite=True)

        if not learned:
            self.seed_, self.seen_ = run.seed, sheet.stream_length(self)
            self._prepare(run, inputs)
            keep(0)
        if done < self.epochs:
            sheet.check_size(self, self._width())
            with sheet.shards(
                run.seed, len(inputs), self._width(), lambda rows: self._vectors(run, inputs, rows)
            ) as parts:
                if not done:
                    self._seed_map(run, parts[0](), len(inputs))
                for epoch in self._epochs(run, parts, len(inputs), done):
                    keep(epoch)
        if held is not None:
            # All of them count: a further input is as likely to repeat a learned one as they are.
            LabelledMap.calibrate(self, held)

    def _epochs(
        self, run: Run, parts: Sequence[sheet.Shard], count: int, done: int
    ) -> Iterator[int]:
        """Go through the epochs after the first `done`, and yield how many are finished."""
        with run.progress("map", count * self.epochs, " images", count * done) as bar:
            for epoch in range(done, self.epochs):
                for x, order, progress in sheet.rounds(run.seed, self.epochs, epoch, parts):
                    if self.growth:
                        for batch in slices(len(order), MINI_BATCH):
                            self._grow(run, x[order[batch]], bar)
                    else:
                        self.map_ = sheet.teach_sheet(run, self, self.map_, x, order, progress, bar)
                    del x
                if epoch + 1 == self.epochs and hasattr(self, "links_"):
                    self.links_ = self._no_links()
                    for part in parts:
                        self._add_links(self._lead(run, part()))
                yield epoch + 1

    def _fingerprint(self, inputs: Any) -> str:
        """Identifies a training: the inputs, and the parameters that shape its result."""
        params = {k: v for k, v in self.get_params().items() if k not in ("n_jobs", "verbose")}
        if isinstance(self.random_state, np.random.RandomState):
            params["random_state"] = None  # the checkpoint holds the seed that was drawn
        digest = sha256(repr({k: np.asarray(v).tolist() for k, v in params.items()}).encode())
        for batch in slices(len(inputs), 256):
            for item in inputs[batch]:
                digest.update(np.asarray(item).tobytes())
        return digest.hexdigest()

    def _resume(self, checkpoint: PathLike | None, job: str) -> tuple[dict[str, Any], int]:
        """What a checkpoint had learned, and its finished epochs."""
        if not checkpoint or not Path(checkpoint).exists():
            return {}, 0
        try:
            content = modelfile.read(checkpoint)
        except ValueError as error:
            raise CheckpointError(f"{error}. Delete it to start afresh") from error
        progress = content.pop("unfinished", None)
        if progress is None or progress["job"] != job:
            found = "other inputs or parameters: delete it to start afresh"
            raise CheckpointError(
                f"expected a checkpoint of this training in {checkpoint}, "
                f"got {'a finished model' if progress is None else found}"
            )
        del content["estimator"], content["parameters"]
        return content, progress["epochs"]
