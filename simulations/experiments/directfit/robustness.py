"""Section IV-C: recognition under rotation, illumination, occlusion and noise."""

from collections.abc import Mapping, Sequence

import numpy as np

from simulations.experiments.directfit import distortions
from simulations.experiments.directfit.digits import Digits
from simulations.harness.series import Points
from snn_ww.directfit import BinaryNeighbors, ProductManifoldForest
from snn_ww.support.seeds import generator

DISTORTIONS = {
    "rotation": distortions.rotated,
    "illumination": distortions.shaded,
    "occlusion": distortions.occluded,
    "noise": distortions.noisy,
}
VIEWS = (20, 40)
"""Degrees by which the further views of each stored digit are turned."""


def recognition(
    train: Digits, test: Digits, levels: Mapping[str, Sequence[float]], seed: int
) -> Points:
    """Accuracy of the nearest stored item's label, and of the trained map with its own labels."""
    random, model = generator(seed, "distortions"), train.model
    views = [model.transform(distortions.rotated(train.images, angle, random)) for angle in VIEWS]
    forests = {
        name: ProductManifoldForest(random_state=seed).fit(x)
        for name, x in (
            ("forest, codes", train.codes),
            ("forest, turned views", np.vstack([train.codes, *views])),
            ("forest, pixels", train.images),
        )
    }
    indexes = forests | {"anti-sparse bits": BinaryNeighbors(random_state=seed).fit(train.codes)}
    for panel, own in levels.items():
        for level in own:
            images = DISTORTIONS[panel](test.images, level, random)
            codes = model.transform(images)
            for name, index in indexes.items():
                x = images if "pixels" in name else codes
                nearest = index.kneighbors(x, 1)[1][:, 0] % len(train.labels)
                yield panel, name, level, np.mean(train.labels[nearest] == test.labels)
                if name in forests and panel == "rotation":
                    yield "escape", name, level, forests[name].is_novel(x).mean()
            yield panel, "map", level, model.score(images, test.labels)
