"""What the scripts on photographs share: the read-outs of a trained model."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.linalg.blas import ssyrk

from snn_ww import WhatWhereSOM
from snn_ww.data import Images
from snn_ww.job import draw_labels
from snn_ww.network.activity import VALUES, Request
from snn_ww.network.spikes import BestMatches
from snn_ww.readout import CellLabels, Links, votes_of
from snn_ww.readout.kernel import Ballots
from snn_ww.readout.labels import accuracy
from snn_ww.support.parallel import slices

TINY = {"what_units": 8, "second_stage": (6, 16, 2), "slow_features": 8, "views": 300}

PENALTIES = {"where2": 0.05, "where": 0.15, "map": 0.5}
"""The layers that the linear read-outs hear, each with those before it, and its ridge penalty."""

BLOCKS, ROWS = 3, 5000
"""The first place cells are summed in so many blocks a side. So many codes are held at once."""

LINKED = 6
"""The voters with which labels spread, as in `divergent`."""


def codes_of(model: WhatWhereSOM, images: Images) -> tuple[list[np.ndarray], BestMatches]:
    """What the place cells of both stages and the map's voters say, from one pass."""
    run, network, x = model.start_run(), model.network_, model.preprocessing_.apply(images)
    requests = {"where2": VALUES, "where": VALUES, "map": Request(matches=model.voters + 1)}
    side = network["where"].grid // BLOCKS

    def work(batch: slice) -> tuple[np.ndarray, np.ndarray, BestMatches]:
        done = network.activities(run.backend, x[batch], requests)
        first = done["where"].values.reshape(len(x[batch]), BLOCKS, side, BLOCKS, side, -1)
        blocks = first.sum(axis=(2, 4)).reshape(len(first), -1) / side
        return done["where2"].values, blocks, done["map"].matches

    *places, parts = zip(*run.batches("", len(x), network.cost(x.shape[1:]), work), strict=True)
    matches = BestMatches.join(parts)
    votes = votes_of(matches, len(model.map_)).astype(np.float32).toarray()
    return [*map(np.vstack, places), votes], matches


class LinearReadouts:
    """Ridge regressions from codes to classes, which keep only the codes' second moments."""

    def __init__(self, model: WhatWhereSOM, images: Images, labels: np.ndarray) -> None:
        self.model, self.classes = model, np.unique(labels)
        codes = codes_of(model, images[:: len(images) // 500 + 1])[0]
        widths = [1, *(each.shape[1] for each in codes)]
        self.centre = np.hstack(codes).mean(axis=0)  # roughly, so that float32 is enough
        penalties = np.repeat(np.array([0, *PENALTIES.values()], np.float32), widths)
        moments, matches = np.diag(penalties).T, []
        targets = np.zeros((len(moments), len(self.classes)), np.float32)
        for batch in slices(len(images), ROWS):
            x, own = self._heard(images[batch])
            moments = ssyrk(1, x.T, 1, moments, overwrite_c=True)
            targets += x.T @ np.float32(labels[batch, None] == self.classes)
            matches.append(own)
        self.matches = BestMatches.join(matches)
        # The factor of the first layers' moments is a corner of the whole factor.
        factor = cholesky(moments, overwrite_a=True, check_finite=False)
        self.weights = {
            " + ".join(list(PENALTIES)[:count]): cho_solve(
                (factor[:end, :end], False), targets[:end], check_finite=False
            )
            for count, end in enumerate(np.cumsum(widths)[1:], 1)
        }

    def scores(self, images: Images, labels: np.ndarray) -> tuple[dict[str, float], BestMatches]:
        """The accuracy of each read-out, and the images' first map cells."""
        x, matches = self._heard(images)
        answers = {name: (x[:, : len(w)] @ w).argmax(axis=1) for name, w in self.weights.items()}
        return {name: accuracy(self.classes[a], labels) for name, a in answers.items()}, matches

    def _heard(self, images: Images) -> tuple[np.ndarray, BestMatches]:
        codes, matches = codes_of(self.model, images)
        x = np.hstack([np.ones((len(images), 1), np.float32), *codes])
        x[:, 1:] -= self.centre
        return x, matches


def map_scores(
    model: WhatWhereSOM,
    train: tuple[BestMatches, np.ndarray],
    test: tuple[BestMatches, np.ndarray],
    budgets: dict[int | None, int],
) -> Iterator[tuple[str, str, float]]:
    """The accuracy of both ways of labelling, for each number of labels and each of its draws.

    `train` and `test` are the images' first 65 map cells and their classes. None is all labels.
    This is what `label` and `score` give, but it shows each image to the map only once.
    """
    (matches, labels), sheet, voters = train, model.map_, train[0].cells.shape[1] - 1
    few, few_tested = (BestMatches(*(a[:, : LINKED + 1] for a in m)) for m in (matches, test[0]))
    links = Links.none(LINKED).with_inputs(few, len(sheet))
    votes, few_votes, few_test_votes = (votes_of(m, len(sheet)) for m in (test[0], few, few_tested))
    for count, draws in budgets.items():
        for seed in range(1000 * model.seed_, 1000 * model.seed_ + draws):
            rows = draw_labels(labels, count or len(labels), seed, every_class=False)
            ballots = Ballots.cast(BestMatches(*(a[rows] for a in matches)), labels[rows], voters)
            spread = CellLabels.spread(sheet, links, few_votes[rows], labels[rows], None)
            answers = {
                "kernel": CellLabels.regressed(sheet.weights, ballots).predict(votes),
                "spreading": spread.predict(few_test_votes),
            }
            for way, answer in answers.items():
                yield way, f"{count or 'all'} labels", 100 * accuracy(answer, test[1])
