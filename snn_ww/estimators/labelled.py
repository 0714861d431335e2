"""A trained map as a classifier: labelling it, and reading it out."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self
from warnings import warn

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from snn_ww.data import as_labels, is_labelled
from snn_ww.data.labels import labelled_rows
from snn_ww.estimators.base import Estimator
from snn_ww.params import MapParams
from snn_ww.spikes import Leaders, closest
from snn_ww.stages.calibration import Calibration
from snn_ww.stages.links import Links, ballots
from snn_ww.stages.names import Examples, Names, joined_examples, latest_examples, vote_width
from snn_ww.stages.run import Run
from snn_ww.state import Population
from snn_ww.support.checks import require
from snn_ww.support.parallel import slices

Reader = Callable[[Population, np.ndarray, float], np.ndarray]
"""From a map, its inputs and the length of their unit, to one result for each input."""

VOTERS = 6
"""Of links that are learned for a model whose `voters` is 1."""


class Answers(NamedTuple):
    """What a map made of some inputs, before its cells' names are looked up."""

    winners: np.ndarray
    ballots: sparse.csr_array  # none for an input that is silent or unknown
    novelty: np.ndarray  # NaN unless links or a false_alarm needed it


def accuracy(predictions: np.ndarray, labels: np.ndarray) -> float:
    """The share of right predictions among the inputs that have a label."""
    known = is_labelled(labels)
    if not known.any():
        raise ValueError(f"expected at least one label, got none among {len(labels):,}")
    right = predictions.astype(str) == labels.astype(str)
    return float(right[known].mean())


def class_labels(y: Any, count: int) -> np.ndarray:
    """`as_labels`, with the error and the warning that scikit-learn's classifiers give."""
    given = np.asarray(y)
    if given.dtype.kind == "f" and (fractions := given[given > np.floor(given)]).size:
        raise ValueError(f"expected class labels, got continuous values such as {fractions[0]:g}")
    if given.shape == (count, 1):
        message = "A column-vector y was passed when a 1d array was expected"
        warn(message, DataConversionWarning, stacklevel=3)
    return as_labels(y, count)


class LabelledMap(ClassifierMixin, Estimator, MapParams):
    map_: Population
    names_: Names
    examples_: Examples
    links_: Links
    calibration_: Calibration

    @abstractmethod
    def _open(self, X: Any) -> Any:
        """The checked inputs of a trained model."""

    @abstractmethod
    def _read(
        self, run: Run, inputs: Any, rows: np.ndarray | None, reader: Reader, silent: Any
    ) -> Iterator[np.ndarray]:
        """Batches of the reader's results, with `silent` for an input that reaches no map cell."""

    @abstractmethod
    def _anneals(self) -> bool:
        """Whether the cells would change their meaning if the stream went on."""

    def label(self, X: Any, y: Any, keep: bool | None = None) -> Self:
        """Name the map's cells from a few labelled inputs. No weight changes.

        With `keep` these labels add to the earlier ones; otherwise they replace them. By default
        only a map that grows keeps them. If the map has links, labels spread along those.
        """
        run, inputs = self._run(), self._open(X)
        labels = class_labels(y, len(inputs))
        rows = labelled_rows(labels)
        if not len(rows):
            raise ValueError(f"expected at least one label, got none among {len(labels):,}")
        by_default, keep = keep is None, hasattr(self, "growth_") if keep is None else keep
        earlier = self._names() if keep and hasattr(self, "names_") else None
        if not earlier and labels.dtype.kind == "i" and np.array_equal(np.unique(labels), [-1, 1]):
            raise ValueError("expected classes other than -1, which means no label, got -1 and 1")
        if by_default and not keep:
            self._refuse_a_lone_class(labels)
        if hasattr(self, "links_") and not (earlier and earlier.votes is None):
            leaders = self._leaders(run, inputs, rows, self.links_.voters + 1)
            votes = ballots(leaders, len(self.map_))
            self.names_ = Names.spread(self.map_, self.links_, votes, labels[rows], earlier)
        elif earlier:
            self.names_ = earlier.with_winners(self.winners(inputs[rows]), labels[rows])
        else:
            self.names_ = self._vote(self._distances(run, inputs, rows), labels[rows])
        if self._anneals():
            latest, weights = latest_examples(labels[rows], np.ones(len(rows)))
            rows = rows[latest]
            new = Examples(self._example_vectors(run, inputs, rows), labels[rows], weights)
            before = getattr(self, "examples_", None) if earlier else None
            self.examples_ = joined_examples(before, new)
        else:
            self.__dict__.pop("examples_", None)
        return self

    def _refuse_a_lone_class(self, labels: np.ndarray) -> None:
        """One class is what a novelty detector learns, but it must not push other classes out."""
        if len(classes := np.unique(labels[is_labelled(labels)])) > 1:
            return
        if hasattr(self, "names_") and len(self.names_.classes) > 1:
            raise ValueError(
                f"expected at least two classes to replace the model's {len(self.names_.classes)}, "
                f"got only {classes[0]}: add it with keep=True, or replace them with keep=False"
            )
        if not is_labelled(labels).all() and not self.false_alarm:
            raise ValueError(
                f"expected at least two classes, got only {classes[0]} and inputs without a label "
                "(-1 means no label): rename that class, or leave those inputs out"
            )

    def _vote(
        self, distances: Iterator[np.ndarray], labels: np.ndarray, weights: np.ndarray | None = None
    ) -> Names:
        if self.labelling == "paper":
            return Names.vote(distances, labels)
        sizes = np.bincount(np.unique(labels, return_inverse=True)[1], weights)
        return Names.vote(distances, labels, vote_width(self._cell_vectors()), sizes)

    def _rename(self, run: Run) -> None:
        """Name the cells anew from the examples, because they have moved since."""
        examples, cells = self.examples_, len(self.map_)
        distances = self._example_distances(run, examples.vectors)
        if self._spreads():
            leaders = Leaders.join(closest(batch, self.links_.voters + 1) for batch in distances)
            votes = (sparse.diags_array(examples.weights) @ ballots(leaders, cells)).tocsr()
            names = Names.spread(self.map_, self.links_, votes, examples.labels, None)
        else:
            names = self._vote(distances, examples.labels, examples.weights)
        self.names_ = names.with_classes(self.names_.classes)

    def _cell_vectors(self) -> np.ndarray:
        """The cells' weights, in the units of `_example_vectors`."""
        return self.map_.weights

    def _example_vectors(self, run: Run, inputs: Any, rows: np.ndarray) -> np.ndarray:
        """The inputs as the map receives them. A silent one is all 0."""
        silent = np.zeros(self.map_.weights.shape[1], np.float32)
        return np.concatenate(list(self._read(run, inputs, rows, lambda _, x, unit: x, silent)))

    def _example_distances(self, run: Run, vectors: np.ndarray) -> Iterator[np.ndarray]:
        for batch in slices(len(vectors), 256):
            x = vectors[batch].astype(np.float32)
            yield np.where(
                x.any(axis=1, keepdims=True), run.backend.distances(self.map_, x), np.inf
            )

    def link(self, X: Any) -> Self:
        """Learn lateral links from inputs without labels, for labels to spread along.

        `fit` does this itself if `voters` is more than 1, and in a map that grows. Labels that
        were spread before spread anew. After any others, the model answers once it is labelled
        again. A map that grows adds to its links, and renames no cell until it gets more labels.
        """
        links, leaders = self._new_links(X)
        if not len(links.pairs):
            raise ValueError("expected images that make the map fire, got only silent ones")
        if hasattr(self, "growth_"):
            links = self.links_.with_inputs(ballots(leaders, len(self.map_)))
        elif hasattr(self, "names_"):
            self.names_ = self.names_.with_links(self.map_, links)
        self.links_ = links
        return self

    def suggest(self, X: Any, count: int) -> np.ndarray:
        """The positions of the `count` inputs that are most worth labelling, the best first.

        They are chosen for labels that spread, so `link` a model that has no links yet.
        """
        require("the number of suggestions", count, 1, whole=True)
        links, leaders = self._new_links(X)
        return getattr(self, "links_", links).suggest(self.map_, leaders, count)

    def calibrate(self, X: Any) -> Self:
        """Note how novel familiar inputs are, so that `false_alarm` can be kept to.

        The model must not have learned from them: those that it has seem less novel than new ones.
        """
        novelties = np.sort(self.novelty(X))
        if not np.isfinite(novelties[0]):
            raise ValueError("expected images that make the map fire, got only silent ones")
        calibration = Calibration(novelties[np.isfinite(novelties)], self._code())
        if self.false_alarm:
            calibration.bar(self.false_alarm)
        self.calibration_ = calibration
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The classes of the labels so far, sorted."""
        return self._names().classes

    @property
    def cell_labels_(self) -> np.ndarray:
        """Each map cell's class, in the shape of the map. A place without a cell has none."""
        return self._names().of(self.map_.on_sheet(np.arange(len(self.map_)), -1))

    def winners(self, X: Any) -> np.ndarray:
        """The flat index of the map cell that wins each input, or -1 if the map stays silent."""
        run = self._run()

        def reader(population: Population, x: np.ndarray, unit: float) -> np.ndarray:
            return run.backend.compete(population, x).winners

        return np.concatenate(list(self._read(run, self._open(X), None, reader, -1)))

    def predict(self, X: Any) -> np.ndarray:
        """The class that the winner, or with links the first `voters` cells, stand for.

        An input that is silent, or unknown at the `false_alarm` rate, gets -1, or "" if the
        classes are strings.
        """
        return self._names().elected(self._answers(X).ballots)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The voting cells' shares of the label votes, in the order of `classes_`."""
        return self._names().probabilities(self._answers(X).ballots)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of all the inputs whose prediction is their label.

        No label, which is -1 or "", is matched only by the answer to a silent or unknown input.
        """
        self._names()
        inputs = self._open(X)
        labels, answers = class_labels(y, len(inputs)), self.predict(inputs)
        right = answers.astype(str) == labels.astype(str)
        right |= ~is_labelled(answers) & ~is_labelled(labels)
        return float(np.average(right, weights=sample_weight))

    def novelty(self, X: Any) -> np.ndarray:
        """The distance to the nearest map cell, which the map's first spike tells by its latency.

        Higher is more novel, and silence is infinite.
        """
        return self._leaders(self._run(), self._open(X), None, 1).distances[:, 0]

    def _answers(self, X: Any) -> Answers:
        run, bar, cells = self._run(), self._bar(), len(self.map_)
        if self._spreads():
            leaders = self._leaders(run, self._open(X), None, self.links_.voters + 1)
        else:

            def reader(population: Population, x: np.ndarray, unit: float) -> np.ndarray:
                novelty = np.full(len(x), np.nan)
                if self.false_alarm:
                    novelty = unit * run.backend.distances(population, x, 1).min(axis=1)
                return np.column_stack([run.backend.compete(population, x).winners, novelty])

            both = np.concatenate(list(self._read(run, self._open(X), None, reader, [-1, np.inf])))
            leaders = Leaders(both[:, :1].astype(int), both[:, 1:])
        winners, novelty = leaders.cells[:, 0], leaders.distances[:, 0]
        known = np.where((novelty > bar)[:, None], -1, leaders.cells)
        votes = ballots(Leaders(known, np.nan_to_num(leaders.distances)), cells)
        return Answers(winners, votes, novelty)

    def _spreads(self) -> bool:
        """Whether the names that the map has, or else those that it will get, follow its links."""
        return self.names_.votes is not None if hasattr(self, "names_") else hasattr(self, "links_")

    def _bar(self) -> float:
        """The novelty above which an input is unknown."""
        if not self.false_alarm:
            return np.inf
        calibration = getattr(self, "calibration_", None)
        if calibration is None or calibration.coding != self._code():
            found = f"one for the {calibration.coding} coding" if calibration else "none"
            raise NotFittedError(
                f"expected a calibration for false_alarm, got {found}: calibrate the model with "
                "familiar inputs that it has not learned from"
            )
        return calibration.bar(self.false_alarm)

    def _code(self) -> str:
        """The rate model's distances are the latency coding's."""
        return "latency" if self.backend == "rate" else self.coding

    def _no_links(self) -> Links:
        return Links.none(self.voters if self.voters > 1 else VOTERS)

    def _new_links(self, X: Any) -> tuple[Links, Leaders]:
        links = self._no_links()
        leaders = self._leaders(self._run(), self._open(X), None, links.voters + 1)
        return links.with_inputs(ballots(leaders, len(self.map_))), leaders

    def _leaders(self, run: Run, inputs: Any, rows: np.ndarray | None, count: int) -> Leaders:
        count = min(count, len(self.map_))

        def reader(population: Population, x: np.ndarray, unit: float) -> np.ndarray:
            return np.hstack(closest(unit * run.backend.distances(population, x, count), count))

        silent = np.repeat([-1, np.inf], count)
        both = np.concatenate(list(self._read(run, inputs, rows, reader, silent)))
        return Leaders(both[:, :count].astype(int), both[:, count:])

    def _distances(self, run: Run, inputs: Any, rows: np.ndarray | None) -> Iterator[np.ndarray]:
        def reader(population: Population, x: np.ndarray, unit: float) -> np.ndarray:
            return unit * run.backend.distances(population, x)

        return self._read(run, inputs, rows, reader, np.full(len(self.map_), np.inf))

    def _names(self) -> Names:
        self._require_fitted()
        if not hasattr(self, "names_"):
            raise NotFittedError(
                "expected a labelled model, got one without labels: label it first"
            )
        if self.names_.before_links:
            raise NotFittedError(
                "expected labels that have spread along the links, got labels from before the "
                "links were learned: label the model again, without keep"
            )
        return self.names_
