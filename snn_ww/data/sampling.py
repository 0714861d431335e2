"""Parts of a data set that stand for all of its classes, whatever the order of its images."""

import numpy as np

TOLERANCE = 4
"""Standard deviations by which a class's count in a fair sample may miss the expected one."""


def is_fair(labels: np.ndarray, sample: np.ndarray) -> bool:
    """Tell whether `sample` has every class of `labels`, about as often as a random draw would.

    >>> labels = np.repeat([0, 1], 50)
    >>> is_fair(labels, labels[:55]), is_fair(labels, labels[::5])
    (False, True)
    """
    classes, sizes = np.unique(labels, return_counts=True)
    counts = np.bincount(np.searchsorted(classes, sample), minlength=len(classes))
    share = len(sample) / len(labels)
    deviation = np.sqrt(sizes * share * (1 - share) * (1 - sizes / len(labels)))
    return bool(counts.all() and (abs(counts - share * sizes) <= TOLERANCE * deviation + 0.5).all())


def share_of_each_class(labels: np.ndarray, count: int) -> np.ndarray:
    """Return the mask of about `count` random images, with the classes in proportion.

    It has at least one image of each class, but never a whole class.
    """
    ranks, sizes = _ranks(labels)
    return ranks < np.clip(np.rint(sizes * count / len(labels)), 1, sizes - 1)


def fair_order(labels: np.ndarray) -> np.ndarray:
    """Return the images' positions, shuffled so that the first few have the classes in proportion.

    >>> labels = np.repeat([0, 1], [40, 20])
    >>> labels[fair_order(labels)[:6]].tolist()
    [0, 1, 0, 0, 1, 0]
    """
    ranks, sizes = _ranks(labels)
    order = _shuffled(len(labels))
    return order[np.argsort(((ranks + 0.5) / sizes)[order], kind="stable")]


def _ranks(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each image's place in a random order of its class, and the size of that class."""
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    order = _shuffled(len(labels))
    places = np.argsort(order[np.argsort(classes[order], kind="stable")])
    return places - (sizes.cumsum() - sizes)[classes], sizes[classes]


def _shuffled(count: int) -> np.ndarray:
    # RandomState's stream is frozen, so a sample is the same under every version of NumPy.
    return np.random.RandomState(0).permutation(count)
