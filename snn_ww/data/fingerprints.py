"""A record of which images a model has seen, in eight bytes for each."""

from hashlib import sha256

import numpy as np

from snn_ww.data.images import Images
from snn_ww.support.values import Count, Value, array, expect

MOST = 2**18
"""The fingerprints in a full record."""


def fingerprints(images: Images) -> np.ndarray:
    """Return a 64-bit hash of each opened image, which is the same on every platform.

    It follows only which of two neighbouring pixels is the brighter, so an image is recognised on
    any scale of grey levels, as a file or as an array.

    >>> image = np.eye(4, dtype=np.uint8)[None] * 200
    >>> bool(fingerprints(image) == fingerprints(image / 255))
    True
    """
    if isinstance(images, np.ndarray):
        stacks = (images[start : start + 256] for start in range(0, len(images), 256))
    else:
        stacks = (image[None] for image in images)
    rows = (row.tobytes() for stack in stacks for row in _steps(stack))
    digests = b"".join(sha256(row).digest()[:8] for row in rows)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


class Fingerprints(Value):
    """The fingerprints of some images. When there are too many it keeps the lowest, so it stays
    complete up to its last entry, and can still tell for a share of all images that they are new.
    """

    size: Count  # their number, by which a file that has lost some is found out
    values: np.ndarray = array("fingerprints", types="u")  # ascending

    @classmethod
    def none(cls) -> "Fingerprints":
        """Return the record of no image."""
        return cls(0, np.empty(0, np.uint64))

    def check(self, lengths: dict[str, int]) -> None:
        super().check({"fingerprints": self.size})
        expect((self.values[1:] > self.values[:-1]).all(), "sorted fingerprints", "others")

    def with_images(self, images: Images) -> "Fingerprints":
        """Return a record that has these images as well."""
        more = fingerprints(images)
        new = np.unique(more[~self.may_hold(more)])
        values = np.insert(self.values, np.searchsorted(self.values, new), new)[:MOST]
        return Fingerprints(len(values), values)

    def may_hold(self, asked: np.ndarray) -> np.ndarray:
        """Return the mask of the fingerprints that the record has, or that it may have dropped."""
        places = np.searchsorted(self.values, asked)
        return (np.searchsorted(self.values, asked, "right") > places) | (places >= MOST)


def _steps(stack: np.ndarray) -> np.ndarray:
    """Return a row of bits for each image: where its grey level rises, and where it falls."""
    pixels = stack.reshape(len(stack), -1)
    if stack.ndim == 4:  # from channel to channel, and then within each channel
        pixels = np.hstack([pixels, np.moveaxis(stack, 3, 1).reshape(len(stack), -1)])
    here, after = pixels[:, :-1], pixels[:, 1:]
    return np.hstack([np.packbits(here < after, axis=1), np.packbits(here > after, axis=1)])
