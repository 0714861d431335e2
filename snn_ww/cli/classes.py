"""What `snn-ww run` says of its data before it trains: the classes, and where they came from."""

import numpy as np

from snn_ww.data import Dataset, Images
from snn_ww.data.labels import class_counts
from snn_ww.data.signals.content import NOUNS
from snn_ww.support.sensed import sense_of

LISTED = 50
"""The most classes that a line lists."""


def describe_classes(data: Dataset) -> str:
    """Three lines: the source of the labels, and the images of each class in either part."""
    n_classes = len(class_counts(data.train_labels).keys() | class_counts(data.test_labels).keys())
    classes = "1 class" if n_classes == 1 else f"{n_classes:,} classes"
    lines = (
        f"{classes}, from {data.label_source}" if n_classes else "No labels were found",
        _part("training", data.train_images, data.train_labels),
        _part("test", data.test_images, data.test_labels),
    )
    return "\n".join(lines).encode(errors="replace").decode()  # a path need not be valid Unicode


def _part(part: str, images: Images, labels: np.ndarray | None) -> str:
    counts = class_counts(labels)
    items = [f"{name!r} ({count:,})" for name, count in counts.items()]
    if len(items) > LISTED:
        items[LISTED:] = [f"{len(items) - LISTED:,} more classes"]
    if unlabelled := len(images) - sum(counts.values()):
        items.append(f"no label ({unlabelled:,})")
    return f"{len(images):,} {part} {NOUNS[sense_of(images)]}: {', '.join(items)}"
