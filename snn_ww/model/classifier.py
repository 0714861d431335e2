"""A trained map as a classifier: labelling it, and reading it out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self
from warnings import warn

import numpy as np
from scipy import sparse

from snn_ww.data import as_labels, is_labelled
from snn_ww.data.labels import labelled_rows
from snn_ww.learning import sheet
from snn_ww.learning.run import Run
from snn_ww.model.base import Estimator
from snn_ww.network.activity import QUIET, WINNERS, Activity, Request
from snn_ww.network.keywords import MapKeywords
from snn_ww.network.spikes import BestMatches, closest
from snn_ww.network.weights import Population
from snn_ww.readout import Answers, Calibration, CellLabels, Links, Readout, votes_of
from snn_ww.readout.kernel import Ballots
from snn_ww.readout.labels import Examples, joined_examples, latest_examples, vote_width
from snn_ww.support import limits
from snn_ww.support.checks import require
from snn_ww.support.parallel import slices
from snn_ww.support.values import expect

VOTERS = 6
"""Of links that are learned for a model whose `voters` is 1, or is for the kernel."""

DISTANCES, FIRING = Request(distances=True), "inputs that make the map fire"


class Decisions(NamedTuple):
    """What a map decided about each input, as arrays of shape (inputs,)."""

    classes: np.ndarray
    """As `predict` gives them."""
    winners: np.ndarray
    """The flat index of the map cell that won, or -1 if the map was silent."""


def class_labels(y: Any, count: int) -> np.ndarray:
    """`as_labels`, with the error and the warning that scikit-learn's classifiers give."""
    given = np.asarray(y)
    if given.dtype.kind == "f" and (fractions := given[given > np.floor(given)]).size:
        raise ValueError(f"expected class labels, got continuous values such as {fractions[0]:g}")
    if given.shape == (count, 1):
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected"
        warn(message, DataConversionWarning, stacklevel=3)
    return as_labels(y, count)


class MapClassifier(Estimator, MapKeywords):
    @property
    def map_(self) -> Population:
        """The map's `weights`, as (cells, inputs), and its `shape`. Assign another to try it."""
        return self.network_.last.population

    @map_.setter
    def map_(self, cells: Population) -> None:
        last = self.network_.last
        shape = last.shape if last.growth else cells.shape
        self.network_ = self.network_.with_layers(replace(last, weights=cells.weights, shape=shape))

    @property
    def readout_(self) -> Readout:
        """The cells' labels, their links and the calibration. Assign another to try it."""
        return self._learned().readout

    @readout_.setter
    def readout_(self, readout: Readout) -> None:
        self._replace(readout=readout)

    @property
    def classes_(self) -> np.ndarray:
        """The classes of the labels so far, sorted."""
        return self.readout_.cell_labels().classes

    @property
    def cell_labels_(self) -> np.ndarray:
        """Each map cell's class, in the shape of the map. A place without a cell has none."""
        return self.readout_.cell_labels().of(self.map_.on_sheet(np.arange(len(self.map_)), -1))

    def label(self, X: Any, y: Any, keep: bool | None = None) -> Self:
        """Name the map's cells from a few labelled inputs. No weight changes.

        With `labelling="kernel"` all cells are named together, by regression. Otherwise the labels
        spread along any links that the map has.

        Parameters
        ----------
        X : the inputs, as for `fit`.
        y : a class for each, as integers or strings. -1 and "" mean no label.
        keep : whether these labels add to the earlier ones, and do not replace them. By default
            only a map that grows keeps them.

        Returns
        -------
        The estimator, which now has `classes_` and `cell_labels_`.
        """
        run, inputs, readout = self.start_run(), self.open(X), self.readout_
        rows = labelled_rows(labels := class_labels(y, len(inputs)))
        expect(len(rows), "at least one label", f"none among {len(labels):,}")
        by_default, keep = keep is None, bool(self.network_.last.growth) if keep is None else keep
        earlier = readout.cell_labels() if keep and readout.labels else None
        if not earlier and labels.dtype.kind == "i" and np.array_equal(np.unique(labels), [-1, 1]):
            raise ValueError("expected classes other than -1, which means no label, got -1 and 1")
        if by_default and not keep:
            self._refuse_a_lone_class(labels)
        if len(rows) < len(labels):
            inputs, labels = inputs[rows], labels[rows]
        if earlier.ballots if earlier else self.labelling == "kernel":
            matches = self.best_matches(inputs, self.voters + 1)
            named = self._regress(matches, labels, earlier)
        elif readout.links and not (earlier and earlier.votes is None):
            votes = votes_of(self.best_matches(inputs, readout.links.voters + 1), len(self.map_))
            named = CellLabels.spread(self.map_, readout.links, votes, labels, earlier)
        elif earlier:
            named = earlier.with_winners(self.winners(inputs), labels)
        else:
            named = self._vote(self.distances(inputs), labels)
        examples = None
        if sheet.anneals(self.network_.last):
            latest, weights = latest_examples(labels, np.ones(len(labels)))
            codes = np.concatenate([a.heard for a in self._activities(run, inputs[latest], QUIET)])
            whole, examples = np.isfinite(codes).all(axis=1), readout.examples if earlier else None
            if whole.any():  # a table's row may have no value at all
                new = Examples(codes[whole], labels[latest][whole], weights[whole])
                examples = joined_examples(examples, new)
        self._read_out_with(labels=named, examples=examples)
        self._note_labelled(inputs, keep)
        return self

    def link(self, X: Any) -> Self:
        """Learn lateral links from the inputs `X`, without labels, for labels to spread along.

        `fit` does this itself if `voters` is more than 1, and in a map that grows. Labels that
        were spread before spread anew. After any others, the model answers once it is labelled
        again. A map that grows adds to its links, and renames no cell until it gets more labels.

        Returns
        -------
        The estimator, with the links in `readout_.links`.
        """
        grows, readout = self.network_.last.growth, self.readout_
        links = readout.links if grows and readout.links else self._no_links()
        matches = self.best_matches(X, links.voters + 1)
        expect(matches.cells.max() >= 0, FIRING, "only silent ones")
        links, labels = links.with_inputs(matches, len(self.map_)), readout.labels
        if labels and not grows:
            labels = labels.with_links(self.map_, links)
        self._read_out_with(links=links, labels=labels)
        return self

    def suggest(self, X: Any, count: int) -> np.ndarray:
        """The positions in `X` of the `count` inputs that are most worth labelling, the best first.

        They are chosen for labels that spread, so `link` a model that has no links yet.

        Parameters
        ----------
        X : inputs without labels, as for `fit`.
        count : at most the number of those that make the map fire.

        Returns
        -------
        Integers of shape (count,).
        """
        require("the number of suggestions", count, 1, whole=True)
        matches = self.best_matches(X, self._no_links().voters + 1)
        links = self.readout_.links or self._no_links().with_inputs(matches, len(self.map_))
        return links.suggest(self.map_, matches, count)

    def calibrate(self, X: Any) -> Self:
        """Note how novel the familiar inputs `X` are, so that `false_alarm` can be kept to.

        The model must not have learned from them: those that it has seem less novel than new ones.

        Parameters
        ----------
        X : inputs as for `fit`, of which at least 1 / `false_alarm` - 1 are not silent.

        Returns
        -------
        The estimator, with their novelties in `readout_.calibration`.
        """
        novelties = np.sort(self.novelty(X))
        expect(np.isfinite(novelties[0]), FIRING, "only silent ones")
        calibration = Calibration(novelties[np.isfinite(novelties)], self._distance_coding())
        if self.false_alarm:
            calibration.threshold(self.false_alarm)
        self._read_out_with(calibration=calibration)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class that each input's winner, or with links its first `voters` cells, stand for.

        Returns
        -------
        One of `classes_` for each input. One that is silent, or unknown at the `false_alarm` rate,
        gets -1, or "" if the classes are strings.
        """
        return self.readout_.cell_labels().predict(self.answers(X).votes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The voting cells' shares of the labels, as (inputs, classes) in `classes_`' order."""
        return self.readout_.cell_labels().predict_proba(self.answers(X).votes)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share, from 0 to 1, of all the inputs whose prediction is their label in `y`.

        No label, which is -1 or "", is matched only by the answer to a silent or unknown input.

        Parameters
        ----------
        X, y : the inputs and a class for each, as for `label`.
        sample_weight : how much each input counts, as (inputs,). By default all count the same.
        """
        self.readout_.cell_labels()
        inputs = self.open(X)
        labels, answers = class_labels(y, len(inputs)), self.predict(inputs)
        right = answers.astype(str) == labels.astype(str)
        right |= ~is_labelled(answers) & ~is_labelled(labels)
        return float(np.average(right, weights=sample_weight))

    def answers(self, X: Any) -> Answers:
        """Each input's winner, votes and novelty. `readout_.labels` turns votes into classes."""
        run, readout, threshold = self.start_run(), self.readout_, self.novelty_threshold()
        activities = self._activities(run, self.open(X), readout.request(threshold))
        winners, votes, novelty = zip(
            *(readout.answers(a, threshold) for a in activities), strict=True
        )
        joined = votes[0] if len(votes) == 1 else sparse.vstack(votes, "csr")
        return Answers(np.concatenate(winners), joined, np.concatenate(novelty))

    def winners(self, X: Any) -> np.ndarray:
        """For each input, the flat index of the map cell that wins, or -1 if the map is silent.

        The result has the shape (inputs,). Cells are numbered row by row.
        """
        activities = self._activities(self.start_run(), self.open(X), WINNERS)
        return np.concatenate([activity.winners for activity in activities])

    def read_out(self, network: Any) -> Decisions:
        """The answers of a Brian2 network that you have changed and run, from its map's spikes.

        Those of an unchanged network are the answers of `predict`. See docs/circuit.md.

        Parameters
        ----------
        network : from this model's `brian2_network`, once it has run for its `duration`.

        Returns
        -------
        The `classes` and the `winners`, with one of each for every input that it presented.
        """
        from snn_ww.recording.listening import ModelCircuit

        is_circuit = isinstance(network, ModelCircuit)
        expect(is_circuit, "a network from brian2_network", f"a {type(network).__name__}")
        readout, threshold = self.readout_, self.novelty_threshold()
        labels, request = readout.cell_labels(), readout.request(threshold)
        activity = network.map_activity(self.map_, request, threshold < np.inf)
        winners, votes, _ = readout.answers(activity, threshold)
        return Decisions(labels.predict(votes), winners)

    def best_matches(self, X: Any, count: int) -> BestMatches:
        """The first `count` map cells to fire and their distances, each as (inputs, count)."""
        require("count", count, 1, whole=True)
        activities = self._activities(self.start_run(), self.open(X), Request(matches=count))
        return BestMatches.join(activity.matches for activity in activities)

    def distances(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the distances to every map cell for one batch after another, as (inputs, cells)."""
        return (a.distances for a in self._activities(self.start_run(), self.open(X), DISTANCES))

    def novelty(self, X: Any) -> np.ndarray:
        """Each input's distance to the nearest map cell, which the first spike's latency tells.

        Returns
        -------
        Floats of shape (inputs,), in the unit of the code, or of a `SpikingSOM`'s table. Higher is
        more novel, and silence is infinite.
        """
        return self.best_matches(X, 1).distances[:, 0]

    def novelty_threshold(self) -> float:
        """The novelty above which an input is unknown. It is infinite without a `false_alarm`."""
        return self.readout_.novelty_threshold(self.false_alarm, self._distance_coding())

    def _activities(self, run: Run, inputs: Any, request: Request) -> Iterator[Activity]:
        """The map's activity for one batch of opened inputs after another."""
        network, x = self._presenting(inputs)

        def respond(batch: slice) -> Activity:
            return network.activity(run.backend, x[batch], network.last.name, request)

        return run.batches("map", len(x), network.cost(x.shape), respond)

    def _respond_to_codes(self, run: Run, codes: np.ndarray, request: Request) -> Activity:
        """The map's activity for inputs that it has `heard` before."""
        last = self.network_.last
        source = Activity(codes.astype(np.float32), layer=self.network_[last.inputs[0]])
        return last.respond(run.backend, [source], request)

    def _cell_codes(self) -> np.ndarray:
        """The cells' weights, in the units of what the map has `heard`."""
        return self.map_.weights

    def _note_labelled(self, inputs: Any, keep: bool) -> None:
        """Called with the inputs whose labels have just named the cells."""

    def _read_out_with(self, **changes: Any) -> None:
        self.learned_ = replace(self._learned(), readout=replace(self.readout_, **changes))

    def _vote(self, distances: Any, labels: np.ndarray, weights: Any = None) -> CellLabels:
        if self.labelling == "paper":
            return CellLabels.from_distances(distances, labels)
        sizes = np.bincount(np.unique(labels, return_inverse=True)[1], weights)
        return CellLabels.from_distances(distances, labels, vote_width(self._cell_codes()), sizes)

    def _regress(
        self,
        matches: BestMatches,
        labels: np.ndarray,
        earlier: CellLabels | None,
        weights: Any = 1.0,
    ) -> CellLabels:
        self._check_labelling(self.network_.last)
        ballots = Ballots.cast(matches, labels, self.voters, weights)
        return CellLabels.regressed(self._cell_codes(), ballots, earlier)

    def _check_labelling(self, last: Any) -> None:
        if self.labelling == "kernel":
            expect(not last.growth, "a map that does not grow for labelling='kernel'", "growth")
            most, cells = limits.KERNEL_CELLS, last.width(0)
            expect(
                cells <= most, f"at most {most:,} map cells for labelling='kernel'", f"{cells:,}"
            )

    def _relabel(self, run: Run, examples: Examples) -> None:
        """Name the cells anew from the examples, because the cells have moved since."""
        readout, batches = self.readout_, slices(len(examples.labels), 256)
        shown = (self._respond_to_codes(run, examples.vectors[b], DISTANCES) for b in batches)
        distances = (activity.distances for activity in shown)
        if readout.cell_labels().ballots:
            matches = BestMatches.join(closest(d, self.voters + 1) for d in distances)
            named = self._regress(matches, examples.labels, None, examples.weights)
        elif readout.links and readout.spreads:
            matches = BestMatches.join(closest(d, readout.links.voters + 1) for d in distances)
            votes = sparse.diags_array(examples.weights) @ votes_of(matches, len(self.map_))
            named = CellLabels.spread(
                self.map_, readout.links, votes.tocsr(), examples.labels, None
            )
        else:
            named = self._vote(distances, examples.labels, examples.weights)
        kept = examples if sheet.anneals(self.network_.last) else None
        self._read_out_with(labels=named.with_classes(self.classes_), examples=kept)

    def _refuse_a_lone_class(self, labels: np.ndarray) -> None:
        """One class is what a novelty detector learns, but it must not push other classes out."""
        if len(classes := np.unique(labels[is_labelled(labels)])) > 1:
            return
        if (named := self.readout_.labels) and len(named.classes) > 1:
            raise ValueError(
                f"expected at least two classes to replace the model's {len(named.classes)}, "
                f"got only {classes[0]}: add it with keep=True, or replace them with keep=False"
            )
        if not is_labelled(labels).all() and not self.false_alarm:
            raise ValueError(
                f"expected at least two classes, got only {classes[0]} and inputs without a label "
                "(-1 means no label): rename that class, or leave those inputs out"
            )

    def _distance_coding(self) -> str:
        """The rate model's distances are those of the coding that is not random."""
        exact = "regular" if self.is_retinotopic() else "latency"
        return exact if self.backend == "rate" else self.coding

    def _no_links(self) -> Links:
        return Links.none(self.voters if self._is_for_links() else VOTERS)

    def _is_for_links(self) -> bool:
        """Whether `voters` asks for links."""
        return self.voters > 1 and self.labelling != "kernel"
