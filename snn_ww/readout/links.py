"""Lateral links between map cells that fire together, along which labels spread."""

from typing import Annotated

import numpy as np
import scipy
from pydantic import Field
from scipy import sparse

from snn_ww.network.spikes import BestMatches
from snn_ww.network.weights import Population
from snn_ww.support.values import Value, array, expect

PULL = 0.5
"""How many labels' votes a cell's partners weigh together."""

FADING = 0.02
"""The share of a label that is lost at each link that it crosses."""

SHEET_LINK = 1e-4
"""The strength of a link between neighbours on the sheet, relative to a cell's learned links.
It leads labels to cells that never fired."""

BALANCE, MOST_BIAS = 100, 2.0
"""How hard single labels pull their classes to equal sizes, and by what factor at most."""

MODES, LABEL_NOISE = 100, 0.3
"""For suggestions: the smoothest patterns over the links that stand for all, and how far one label
is trusted to tell its surroundings' class, as a variance relative to theirs."""

FILTERINGS, MOST_DEGREE = 4, 40
"""How often those patterns are smoothed, and by how many products with the links at most."""


def votes_of(matches: BestMatches, cells: int) -> sparse.csr_array:
    """Each input's vote, as (inputs, cells). A silent input has none.

    All but the last of the best matches vote. The earlier a cell fires than the last one, the more
    its vote counts.

    Parameters
    ----------
    matches : each input's first cells to fire, as from a model's `best_matches`.
    cells : the number of map cells.
    """
    heard = matches.cells[:, 0] >= 0
    distances = np.where(heard[:, None], matches.distances, 0)
    leads = distances[:, -1:] - distances
    leads[:, 0] += 1e-9  # if all fire together, the vote is the winner's
    leads = leads / leads.sum(axis=1, keepdims=True) * heard[:, None]
    voting = leads != 0
    starts = np.append(0, voting.sum(axis=1).cumsum())
    return sparse.csr_array((leads[voting], matches.cells[voting], starts), (len(leads), cells))


def as_shares(rows: np.ndarray) -> np.ndarray:
    """Each row divided by its sum, unless that is 0."""
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300)


class Links(Value):
    """Lateral links between map cells, along which labels spread.

    A link grows by the product of its two cells' votes, whenever both are among the first `voters`
    to fire. Each cell is linked to itself as well.

    Parameters
    ----------
    voters : the number of cells that vote for an input.
    pairs : the two cells of each link, the lower index first, as (links, 2).
    strength : each link's sum of those products, as (links,).
    """

    voters: Annotated[int, Field(ge=2)]
    pairs: np.ndarray = array("links", "ends", types="i", least=0)  # the lower cell first
    strength: np.ndarray = array("links", least=0)

    @classmethod
    def none(cls, voters: int) -> "Links":
        """No links yet, among so many voters."""
        return cls(voters, np.empty((0, 2), np.int64), np.empty(0))

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"ends": 2})
        expect((self.pairs < lengths["cells"]).all(), "links between map cells", "others")

    def with_inputs(self, matches: BestMatches, cells: int, kept: float = 1.0) -> "Links":
        """These links at `kept` times their strength, and those that further inputs make.

        `matches` has their first `voters` + 1 cells, and `cells` is the number of map cells.
        """
        votes = votes_of(matches, cells)
        grown = (kept * self._matrix(votes.shape[1]) + sparse.triu(votes.T @ votes)).tocoo()
        return Links(self.voters, np.column_stack(grown.coords).astype(np.int64), grown.data)

    def spread(self, sheet: Population, votes: np.ndarray) -> np.ndarray:
        """Each cell's shares of the classes, from the votes that labels gave it directly.

        A cell settles at the weighted mean of its own votes and its partners' shares. Then each
        class is scaled so that the inputs hear as much of it as the labels said.

        `sheet` is a model's `map_`. `votes` and the result have the shape (cells, classes).
        """
        system = sparse.diags_array(votes.sum(axis=1)) + PULL * self._laplacian(sheet)
        jacobi = sparse.diags_array(1 / system.diagonal())
        shares = np.column_stack(
            [scipy.sparse.linalg.cg(system, b, rtol=1e-10, M=jacobi)[0] for b in votes.T]
        )
        shares = np.maximum(shares, 1e-30)
        traffic, counts = self._traffic(len(sheet)), votes.sum(axis=0)
        shares *= counts / (traffic @ shares)
        return _balanced(shares, traffic / traffic.sum(), counts)

    def suggest(self, sheet: Population, matches: BestMatches, count: int) -> np.ndarray:
        """The inputs whose labels would tell most about the others, the most telling first.

        Classes are taken to vary smoothly over the links. Each choice is the one that lowers the
        variance at all inputs most, among the inputs that are most typical of their winners.

        `sheet` is a model's `map_`, and `matches` has each input's first `voters` + 1 cells. The
        result holds the positions of `count` of those inputs.
        """
        heard = np.flatnonzero(matches.cells[:, 0] >= 0)
        if not 1 <= count <= len(heard):
            raise ValueError(
                f"expected from 1 to {len(heard):,} suggestions, which is how many inputs make "
                f"the map fire, got {count:,}"
            )
        winners, distances = matches.cells[heard, 0], matches.distances[heard, 0]
        order = np.lexsort((distances, winners))
        rank = np.arange(len(order)) - np.searchsorted(winners[order], winners[order])
        typical = heard[order[rank.argsort(kind="stable")]][: max(np.sum(rank == 0), 2 * count)]
        everyone = votes_of(matches, len(sheet)) @ self._patterns(sheet)
        everyone -= everyone[heard].mean(axis=0)
        everyone /= np.sqrt(np.median((everyone[heard] ** 2).sum(axis=1))) or 1
        x, weight = everyone[typical], everyone[heard].T @ everyone[heard]
        # With C the posterior covariance, a candidate has the variance x C x, and its label lowers
        # that of all inputs by x C weight C x over this. Each choice takes one direction out of C.
        covariance, chosen = np.eye(x.shape[1]), list[int]()
        variance, lowering = np.vecdot(x, x) + LABEL_NOISE, np.vecdot(x @ weight, x)
        for _ in range(count):
            gain = lowering / variance
            gain[chosen] = -np.inf
            chosen.append(best := int(gain.argmax()))
            step = covariance @ x[best] / np.sqrt(variance[best])
            along, weighted = x @ step, x @ (covariance @ (weight @ step))
            lowering += along * (along * (step @ weight @ step) - 2 * weighted)
            variance -= along**2
            covariance -= np.outer(step, step)
        return typical[chosen]

    def _matrix(self, cells: int) -> sparse.csr_array:
        return sparse.csr_array((self.strength, tuple(self.pairs.T)), (cells, cells))

    def _traffic(self, cells: int) -> np.ndarray:
        """The sum of each cell's votes."""
        upper = self._matrix(cells)
        return upper.sum(axis=0) + upper.sum(axis=1) - upper.diagonal()

    def _laplacian(self, sheet: Population) -> sparse.csr_array:
        learned = sparse.triu(self._matrix(len(sheet)), 1)
        learned = learned + learned.T
        scale = sparse.diags_array((learned.sum(axis=1) + 1e-9) ** -0.5)  # busy cells count less
        ends = tuple(sheet.lattice.sides(len(sheet)).T)
        beside = sparse.csr_array((np.full(len(ends[0]), SHEET_LINK), ends), learned.shape)
        links = scale @ learned @ scale + beside + beside.T
        return (sparse.diags_array(links.sum(axis=1) + FADING) - links).tocsr()

    def _patterns(self, sheet: Population) -> np.ndarray:
        """The smoothest patterns, as (cells, modes), each as large as it is smooth."""
        used = np.flatnonzero(self._traffic(len(sheet)))  # each idle cell is a pattern by itself
        roughness, smoothest = _lowest_modes(self._laplacian(sheet)[used][:, used])
        patterns = np.zeros((len(sheet), len(roughness)))
        patterns[used] = smoothest / roughness
        return patterns


def _lowest_modes(laplacian: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The least eigenvalues and their eigenvectors.

    Many are nearly equal, and Lanczos's method takes minutes to tell those apart, which is of no
    use here. Chebyshev's polynomials damp the rough parts of some random patterns in a fixed time.
    """
    if laplacian.shape[0] <= 5 * MODES:
        roughness, modes = np.linalg.eigh(laplacian.toarray())
        return roughness[:MODES], modes[:, :MODES]
    top = abs(laplacian).sum(axis=1).max()
    modes = np.random.default_rng(0).standard_normal((laplacian.shape[0], 3 * MODES // 2))
    rough = top / 10
    for _ in range(FILTERINGS):
        centre = (top + rough) / 2 * sparse.eye_array(len(modes))
        twice = (4 / (top - rough) * (laplacian - centre)).tocsr().astype(np.float32)
        earlier = modes.astype(np.float32)
        modes = twice @ earlier / 2
        for _ in range(int(min(3 * np.sqrt(top / rough), MOST_DEGREE))):
            earlier, modes = modes, twice @ modes - earlier
        modes = modes.astype(float)
        roughness, mixtures = scipy.linalg.eigh(modes.T @ (laplacian @ modes), modes.T @ modes)
        modes, rough = modes @ mixtures, min(roughness[-1], top / 2)
    return roughness[:MODES], modes[:, :MODES]


def _balanced(shares: np.ndarray, traffic: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, after each class's bias has leant towards a fair part of the inputs.

    One odd example would otherwise lose most of its class to a neighbour. The pull fades as labels
    become many, and is too weak to move a border between clusters that few links cross.
    """
    shares = shares / shares.max(axis=1, keepdims=True)
    fair, pull = (counts + 5) / (counts + 5).sum(), BALANCE / counts.mean() ** 3
    bias = np.ones(len(counts))
    for _ in range(50):
        won = as_shares((shares * bias) ** 4)  # nearly all to each cell's favourite
        bias = (bias * (fair / (traffic @ won + 1e-12)) ** 0.25) ** (pull / (1 + pull))
        bias = np.clip(bias, 1 / MOST_BIAS, MOST_BIAS)
    return as_shares(shares * bias)
