"""The labels that name a map's cells after it has learned."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import scipy
from scipy import sparse

from snn_ww.data import is_labelled
from snn_ww.network.weights import Population
from snn_ww.readout.kernel import Ballots
from snn_ww.readout.links import Links, as_shares
from snn_ww.support.values import Count, Value, array

EARLIER_VOTES = 3
"""In a stream, what a cell's labels so far weigh against those of one call to `partial_fit`."""

VOTE_WIDTH = 0.2
"""The distance over which a label's vote falls by a factor of e, in spacings of the map's cells."""

PRIOR_LABELS = 10
"""Labels added to each class's size, because a small draw says little about which is rare."""

EXAMPLES = 1000
"""The labelled inputs that a map keeps while it anneals, in equal parts for the classes."""

ALL_SILENT = "expected labelled inputs that make the map fire, got only silent ones"


class CellLabels(Value):
    """The classes that labelled examples have voted for, cell by cell.

    Parameters
    ----------
    classes : sorted integers or strings, as (classes,).
    shares : each map cell's shares of the classes, as (cells, classes). A row sums to 1.
    votes : the votes before they spread along links, in that shape, or None if they do not spread.
    recruits : the number of cells, at the end of the map, that have joined since it was labelled.
    before_links : whether links were learned after these labels, which then cannot answer.
    ballots : the labels' own votes, if the shares come from kernel regression.
    """

    classes: np.ndarray = array("classes", types="iU")
    shares: np.ndarray = array("cells", "classes")  # each row sums to 1
    votes: np.ndarray | None = array("cells", "classes", default=None)  # before they spread
    recruits: Count = 0  # the last cells, which have joined the map since it was labelled
    before_links: bool = False  # links were learned later, and there are no votes to spread
    ballots: Ballots | None = None

    @classmethod
    def from_distances(
        cls,
        distances: Iterable[np.ndarray],
        labels: np.ndarray,
        width: float = 1.0,
        class_sizes: np.ndarray | None = None,
    ) -> "CellLabels":
        """Name the cells from batches of distances to every cell.

        An example votes exp(-distance / width) for each cell, relative to its winner. A cell's
        votes are averaged for each class, and multiplied by any `class_sizes`. Silent examples
        have no vote. The defaults give the labelling of Khacef et al., in which a rare class
        weighs as much as a common one.

        Parameters
        ----------
        distances : arrays of shape (examples of a batch, cells), as a model's `distances` yields.
        labels : each example's class, as (examples,).
        width : in the unit of the distances.
        class_sizes : the number of labels of each class in sorted order, to which 10 are added.
        """
        classes, index = np.unique(labels, return_inverse=True)
        log_votes, voters, start = None, np.zeros(len(classes)), 0
        for batch in distances:
            if log_votes is None:
                log_votes = np.full((len(classes), batch.shape[1]), -np.inf)
            nearest, own = batch.min(axis=1), index[start : start + len(batch)]
            start += len(batch)
            for k in np.unique(own[np.isfinite(nearest)]):
                rows = (own == k) & np.isfinite(nearest)
                votes = (nearest[rows, None] - batch[rows]) / width
                top = votes.max(axis=0)
                summed = top + np.log(np.exp(votes - top).sum(axis=0))
                log_votes[k] = np.logaddexp(log_votes[k], summed)
                voters[k] += rows.sum()
        if log_votes is None or not voters.any():
            raise ValueError(ALL_SILENT)
        if class_sizes is not None:
            log_votes += np.log(class_sizes + PRIOR_LABELS)[:, None]
        return cls(
            classes, scipy.special.softmax(log_votes.T - np.log(np.maximum(voters, 1)), axis=1)
        )

    @classmethod
    def spread(
        cls,
        sheet: Population,
        links: Links,
        label_votes: sparse.csr_array,
        labels: np.ndarray,
        earlier: "CellLabels | None",
    ) -> "CellLabels":
        """Add the labels' votes to any `earlier` ones, and spread them along the links.

        A cell that earlier labels voted for keeps its class, unless these vote for it more.
        Labels that fall mostly on new recruits are for them. Of the other cells they rename only
        one that had no vote, and now gets a whole label's.

        Parameters
        ----------
        sheet, links : the map, as a model's `map_`, and its links.
        label_votes : the examples' votes from `votes_of`, as (examples, cells).
        labels : each example's class, as (examples,).
        earlier : the labels to add to, or None.
        """
        heard = np.diff(label_votes.indptr) > 0
        if earlier is None or earlier.votes is None:
            if not heard.any():
                raise ValueError(ALL_SILENT)
            before = labels[:0], np.zeros((len(sheet), 0))
        else:
            before = earlier.classes, earlier.votes
        classes, votes, index = _widened(*before, labels[heard])
        one_hot = sparse.eye_array(len(classes), format="csr")[index]
        new = (label_votes[heard].T @ one_hot).toarray()
        shares = links.spread(sheet, votes + new)
        if earlier:
            old = _widened(earlier.classes, earlier.shares, labels[heard])[1]
            kept = (votes.sum(axis=1) > new.sum(axis=1)) & (old.argmax(1) != shares.argmax(1))
            named = len(sheet) - earlier.recruits
            if new[named:].sum() > new.sum() / 2:
                taken = ~votes.any(axis=1) & (new.sum(axis=1) >= 1)
                kept = (np.arange(len(sheet)) < named) & ~taken
            shares[kept] = old[kept]
        return cls(classes, shares, votes + new)

    @classmethod
    def regressed(
        cls, codes: np.ndarray, ballots: Ballots, earlier: "CellLabels | None" = None
    ) -> "CellLabels":
        """Name all cells together by kernel regression, from these ballots and any earlier ones.

        Parameters
        ----------
        codes : the cells' weights, as (cells, inputs).
        ballots : from `snn_ww.readout.kernel.Ballots.cast`.
        earlier : labels that were regressed too, or None.
        """
        classes = ballots.labels
        if earlier and earlier.ballots:
            ballots, classes = ballots.after(earlier.ballots), np.append(earlier.classes, classes)
        if not len(ballots.labels):
            raise ValueError(ALL_SILENT)
        return cls(classes := np.unique(classes), ballots.shares(codes, classes), ballots=ballots)

    def with_winners(self, winners: np.ndarray, labels: np.ndarray) -> "CellLabels":
        """These labels after a vote by each label at its winner. The other cells keep theirs.

        `winners` has each example's map cell, or -1, and `labels` its class.
        """
        heard = winners >= 0
        classes, votes, index = _widened(self.classes, EARLIER_VOTES * self.shares, labels[heard])
        np.add.at(votes, (winners[heard], index), 1)
        return CellLabels(classes, votes / votes.sum(axis=1, keepdims=True))

    def with_classes(self, classes: np.ndarray) -> "CellLabels":
        """These labels with a column for each of the `classes` too, even if it has no label yet."""
        together, shares, _ = _widened(self.classes, self.shares, classes)
        votes = None if self.votes is None else _widened(self.classes, self.votes, classes)[1]
        return replace(self, classes=together, shares=shares, votes=votes)

    def with_links(self, sheet: Population, links: Links) -> "CellLabels":
        """These labels after their votes have spread along new links, if they have kept votes."""
        if self.votes is None:
            return replace(self, before_links=not self.ballots)
        return CellLabels(self.classes, links.spread(sheet, self.votes), self.votes)

    def with_recruits(self, parents: np.ndarray) -> "CellLabels":
        """New cells go by their parents' labels until labels reach them.

        `parents` has the index of the parent of each new cell.
        """
        votes = None if self.votes is None else np.pad(self.votes, ((0, len(parents)), (0, 0)))
        shares = np.vstack([self.shares, self.shares[parents]])
        return CellLabels(self.classes, shares, votes, self.recruits + len(parents))

    def of(self, winners: np.ndarray) -> np.ndarray:
        """Each winner's class. Silence has none: -1 among integers, "" among strings.

        `winners` holds indices of map cells, or -1, and the result has its shape.
        """
        return self._classes_or_none(np.append(self.shares.argmax(axis=1), -1)[winners])

    def predict(self, votes: sparse.csr_array) -> np.ndarray:
        """The class that each input's voting cells favour, or none if it has no vote.

        `votes` has the shape (inputs, cells), as in `Answers`, and the result (inputs,).
        """
        favourites = (votes @ self.shares).argmax(axis=1)
        return self._classes_or_none(np.where(np.diff(votes.indptr) > 0, favourites, -1))

    def predict_proba(self, votes: sparse.csr_array) -> np.ndarray:
        """The shares of each input's voting cells. No vote gives every class the same.

        `votes` has the shape (inputs, cells), as in `Answers`, and the result (inputs, classes).
        """
        voted = np.diff(votes.indptr)[:, None] > 0
        shares = votes @ self.shares
        if self.ballots:
            shares = as_shares(np.maximum(shares, 0))
        return np.where(voted, shares, 1 / len(self.classes))

    def _classes_or_none(self, index: np.ndarray) -> np.ndarray:
        return np.append(self.classes, "" if self.classes.dtype.kind == "U" else -1)[index]


class Examples(Value):
    """The latest labelled inputs of each class, which name a map anew while its cells move."""

    vectors: np.ndarray = array("examples", "inputs")
    labels: np.ndarray = array("examples", types="iU")
    weights: np.ndarray = array("examples", least=1e-9)  # how many labels each one stands for


def latest_examples(labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last rows of each class, and weights for them that keep the class's total weight."""
    index = np.unique(labels, return_inverse=True)[1]
    totals = np.bincount(index, weights)
    most = max(EXAMPLES // len(totals), 1)
    rows = np.sort(np.concatenate([np.flatnonzero(index == k)[-most:] for k in range(len(totals))]))
    return rows, (totals / np.bincount(index[rows]))[index[rows]]


def joined_examples(earlier: Examples | None, new: Examples) -> Examples:
    """The latest of the earlier and the new examples."""
    if earlier is None:
        return new
    labels = np.append(earlier.labels, new.labels)
    rows, weights = latest_examples(labels, np.append(earlier.weights, new.weights))
    return Examples(np.vstack([earlier.vectors, new.vectors])[rows], labels[rows], weights)


def vote_width(cells: np.ndarray) -> float:
    """The width of a label's vote, from the median distance of a cell to the nearest other one.

    It scales with the inputs' unit, so the labels do not depend on that.
    """
    apart = scipy.spatial.distance.cdist(cells[:: len(cells) // 100 + 1], cells)
    spacing = np.median(np.where(apart > 0, apart, np.inf).min(axis=1))
    return float(VOTE_WIDTH * spacing) if np.isfinite(spacing) else 1.0


def accuracy(predictions: np.ndarray, labels: np.ndarray) -> float:
    """The share of right predictions among the inputs that have a label."""
    known = is_labelled(labels)
    if not known.any():
        raise ValueError(f"expected at least one label, got none among {len(labels):,}")
    return float((predictions.astype(str) == labels.astype(str))[known].mean())


def _widened(
    classes: np.ndarray, votes: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes and their votes with room for any new ones, and each label's column."""
    together, index = np.unique(np.append(classes, labels), return_inverse=True)
    wider = np.zeros((len(votes), len(together)))
    wider[:, index[: len(classes)]] = votes
    return together, wider, index[len(classes) :]
