"""Naming all cells of a map together, by kernel regression from the labels' votes."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy import sparse

from snn_ww.network.spikes import BestMatches
from snn_ww.readout.links import votes_of
from snn_ww.support.values import Value, array, expect

SHARPNESS = 2.0
"""Two cells at the mean squared distance have their shares correlated by exp(-SHARPNESS)."""

LABEL_NOISE = 0.03
"""The variance of a label around what its voters say, relative to that of a cell's shares."""


class Ballots(Value):
    """The cells that voted for each labelled input, kept so that further labels can join them.

    Parameters
    ----------
    voters : the number of cells that vote for an input.
    cells : those cells, as (inputs, voters).
    votes : their votes, in that shape. A row sums to 1.
    labels : each input's class.
    weights : the number of labels that each stands for.
    """

    voters: Annotated[int, Field(ge=1)]
    cells: np.ndarray = array("ballots", "voters", types="i", least=0)
    votes: np.ndarray = array("ballots", "voters", least=0)
    labels: np.ndarray = array("ballots", types="iU")
    weights: np.ndarray = array("ballots", least=1e-9)

    @classmethod
    def cast(
        cls, matches: BestMatches, labels: np.ndarray, voters: int, weights: Any = 1.0
    ) -> "Ballots":
        """Those of the inputs that are not silent. `matches` has their first `voters` + 1 cells."""
        heard = matches.cells[:, 0] >= 0
        cells, distances = (part[heard] for part in matches)
        places = np.broadcast_to(np.arange(cells.shape[1]), cells.shape)
        votes = votes_of(BestMatches(places, distances), cells.shape[1]).toarray()
        more = (0, 0), (0, max(voters - cells.shape[1], 0))  # a small map has fewer
        cells, votes = (np.pad(part[:, :voters], more) for part in (cells, votes))
        weights = np.full(len(labels), weights)[heard]
        return cls(voters, cells.astype(np.int32), votes.astype(np.float32), labels[heard], weights)

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"voters": self.voters})
        expect((self.cells < lengths["cells"]).all(), "votes of map cells", "others")

    def after(self, earlier: "Ballots") -> "Ballots":
        """The earlier ballots, and then these."""
        names = "cells", "votes", "labels", "weights"
        parts = (np.concatenate([getattr(each, n) for each in (earlier, self)]) for n in names)
        return Ballots(self.voters, *parts)

    def shares(self, codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The shares of the classes, as (cells, classes), with which the votes fit the labels best.

        Before any label, cells with similar weights `codes` are expected to have similar shares.
        A row sums to 1. A share below 0 says that the cell speaks against a class.
        """
        from sklearn.metrics.pairwise import rbf_kernel

        count, scale = len(self.labels), np.sqrt(self.weights)[:, None]
        used, columns = np.unique(self.cells.ravel(), return_inverse=True)
        starts = self.voters * np.arange(count + 1)
        votes = sparse.csr_array(((scale * self.votes).ravel(), columns, starts))
        one_hot = self.labels[:, None] == classes
        prior = np.average(one_hot, axis=0, weights=self.weights)
        codes = codes - codes.mean(axis=0)
        codes /= np.sqrt(2 * np.vecdot(codes, codes).mean()) or 1
        kernel, targets = rbf_kernel(codes, codes[used], SHARPNESS), scale * (one_hot - prior)
        if count <= len(used):  # the same solution, from the smaller system
            pulls = votes.T @ _ridge(votes @ (votes @ kernel[used]).T, targets)
        else:
            pulls = _ridge((votes.T @ votes).toarray() @ kernel[used], votes.T @ targets)
        return prior + kernel @ pulls


def _ridge(system: np.ndarray, targets: np.ndarray) -> np.ndarray:
    system[np.diag_indices(len(system))] += LABEL_NOISE
    return np.linalg.solve(system, targets)
