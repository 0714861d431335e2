"""All that a model knows beside its network, and the answers that follow from it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from snn_ww.network.activity import Activity, Request
from snn_ww.network.spikes import BestMatches
from snn_ww.readout.labels import CellLabels, Examples
from snn_ww.readout.links import Links, votes_of
from snn_ww.readout.novelty import Calibration
from snn_ww.support.checks import not_fitted
from snn_ww.support.values import Value, expect


class Answers(NamedTuple):
    """What a map made of some inputs, before its cells' labels are looked up."""

    winners: np.ndarray
    """The flat index of each input's winning map cell, or -1 for silence, as (inputs,)."""
    votes: sparse.csr_array
    """Sparse, as (inputs, cells). A row sums to 1, or to 0 for a silent or unknown input."""
    novelty: np.ndarray
    """The distance to the winner, as (inputs,), or NaN unless voters or `false_alarm` needed it."""


class Readout(Value):
    """What turns the activity of a map into classes.

    Parameters
    ----------
    labels : each cell's shares of the classes, once the map is labelled.
    links : lateral links, along which labels spread.
    calibration : the novelty of familiar inputs, for the unknown answer.
    examples : labelled inputs, which name the cells anew while a stream moves them.
    """

    labels: CellLabels | None = None
    links: Links | None = None
    calibration: Calibration | None = None
    examples: Examples | None = None

    @property
    def spreads(self) -> bool:
        """Whether the labels that the map has, or else those that it will get, follow its links."""
        return self.labels.votes is not None if self.labels else self.links is not None

    @property
    def voters(self) -> int:
        """The number of cells that share an input's vote, or 0 if it is the winner's alone."""
        if self.labels and self.labels.ballots:
            return self.labels.ballots.voters
        return self.links.voters if self.links and self.spreads else 0

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths)
        expect(self.links or not self.spreads, "links for the votes", "none")
        expect(self.labels or not self.examples, "labels for the examples", "none")

    def cell_labels(self) -> CellLabels:
        """The labels, or a NotFittedError that says why the model cannot answer."""
        if self.labels is None:
            raise not_fitted("expected a labelled model, got one without labels: label it first")
        if self.labels.before_links:
            raise not_fitted(
                "expected labels that have spread along the links, got labels from before the "
                "links were learned: label the model again, without keep"
            )
        return self.labels

    def novelty_threshold(self, false_alarm: float | None, coding: str) -> float:
        """The novelty above which an input is unknown. Without a rate it is infinite."""
        if not false_alarm:
            return np.inf
        if self.calibration is None or self.calibration.coding != coding:
            found = f"one for the {self.calibration.coding} coding" if self.calibration else "none"
            raise not_fitted(
                f"expected a calibration for false_alarm, got {found}: calibrate the model with "
                "familiar inputs that it has not learned from"
            )
        return self.calibration.threshold(false_alarm)

    def request(self, threshold: float = np.inf) -> Request:
        """What `answers` needs of the map's activity."""
        if self.voters:
            return Request(matches=self.voters + 1)
        return Request(winners=True, matches=int(threshold < np.inf))

    def answers(self, activity: Activity, threshold: float = np.inf) -> Answers:
        """The votes in a map's activity. An input more novel than `threshold` gets none."""
        cells, distances = activity.matches
        if not self.voters:
            cells = activity.winners[:, None]
            distances = distances if distances.size else np.full(cells.shape, np.nan)
        known = np.where(distances[:, :1] > threshold, -1, cells)
        votes = votes_of(BestMatches(known, np.nan_to_num(distances)), len(activity.layer.weights))
        return Answers(cells[:, 0], votes, distances[:, 0])

    def after_learning(self, links: Links | None, parents: np.ndarray) -> "Readout":
        """This read-out for a map that has moved on, and has a new cell for each of `parents`.

        The calibration told of the map as it was, and is dropped.
        """
        labels = self.labels.with_recruits(parents) if self.labels and len(parents) else self.labels
        return replace(self, labels=labels, links=links, calibration=None)
