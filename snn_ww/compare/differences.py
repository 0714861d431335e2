"""How the answers of two sides differ, layer by layer.

Each side runs the whole chain by itself, so a difference in one layer reaches those above it.
The measures are defined in docs/cli.md.
"""

from collections.abc import Mapping
from math import sqrt
from typing import Any

import numpy as np

from snn_ww.compare.outcomes import TIE_MARGIN, Outcome
from snn_ww.compare.sides import Side, share
from snn_ww.data import as_labels, is_labelled
from snn_ww.estimators import WhatWhereSOM
from snn_ww.support.parallel import slices


def compare(
    model: WhatWhereSOM,
    images: Any,
    a: str | Mapping[str, Any] = "rate",
    b: str | Mapping[str, Any] = "event",
    labels: Any = None,
    unseen: bool = False,
) -> dict[str, Any]:
    """Measure how two ways of running a trained model differ. The result can be written as JSON.

    Parameters
    ----------
    model : a trained `WhatWhereSOM`, which is left as it is.
    images : an array of (images, height, width), or anything else that `read_images` takes.
    a, b : a name such as "brian2" or "event:poisson", or parameters such as {"jitter": 1e-3}.
    labels : one for each image. With them, a labelled model's accuracy is measured too, on
        the images that it has not learned from. `n_withheld` in the result counts the others.
    unseen : vouches that the model has learned from none of the images.

    Returns
    -------
    A dictionary. `layers` has each layer's `winner_agreement`, from 0 to 1, and its `code_error`.
    `sides` lists a and b, each with its `accuracy` or None, its `seconds_per_image`, and the spikes
    and ties of its `layers`. docs/cli.md defines the measures.

    Examples
    --------
    >>> from snn_ww import WhatWhereSOM, load_dataset
    >>> images = load_dataset("sample").train_images[:100]
    >>> model = WhatWhereSOM(what_units=20, map_shape=(4, 4), random_state=0).fit(images)
    >>> compare(model, images[:10], "rate", "event")["layers"]["map"]["winner_agreement"]
    1.0
    """
    sides = Side(model, a), Side(model, b)
    images, preprocessing = model.open(images), model.preprocessing_
    labels = None if labels is None else as_labels(labels, len(images))
    withheld = 0
    if labels is not None and model.readout_.labels and not unseen:
        learned = model.has_learned(images) & is_labelled(labels)
        labels = np.where(learned, "" if labels.dtype.kind == "U" else -1, labels)
        withheld = int(learned.sum())
    differences = {layer: _Difference() for layer in sides[0].totals}
    for each in sides:
        each.warm_up(preprocessing.apply(images[:4]))
    with sides[0].run.progress("comparing", len(images), " images") as bar:
        for batch in slices(len(images), max(each.batch_size for each in sides)):
            shown = preprocessing.apply(images[batch])
            first, second = (each.present(shown) for each in sides)
            for layer, difference in differences.items():
                difference.add(first[layer], second[layer])
            bar.update(len(shown))
    return {
        "n_images": len(images),
        "n_withheld": withheld,
        "tie_margin": TIE_MARGIN,
        "layers": {layer: difference.summary() for layer, difference in differences.items()},
        "sides": [each.summary(len(images), labels) for each in sides],
    }


class _Difference:
    """Running sums of how one layer's answers differ between the sides."""

    def __init__(self) -> None:
        self.competitions = self.agreements = 0
        self.squares, self.largest = np.zeros(3), 0.0

    def add(self, a: Outcome, b: Outcome) -> None:
        self.competitions += len(a.winners)
        self.agreements += int((a.winners == b.winners).sum())
        for part in slices(len(a.rows), 1024):
            x, y = a.table[a.rows[part]], b.table[b.rows[part]]
            self.squares += [np.square(z, dtype=float).sum() for z in (x - y, x, y)]
            self.largest = max(self.largest, float(np.abs(x - y).max()))

    def summary(self) -> dict[str, Any]:
        return {
            "competitions": self.competitions,
            "winner_agreement": share(self.agreements, self.competitions),
            "code_error": sqrt(share(self.squares[0], self.squares[1:].max()) or 0),
            "largest_code_error": self.largest,
        }
