"""What the parts of the benchmark share."""

import json
import subprocess
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

SHIPPED = Path(__file__).parents[2] / "models" / "mnist.npz"


class Setup(NamedTuple):
    data: str
    other: str
    peer_python: Path

    def peer(self, script, *arguments):
        """What a script beside this one prints as JSON, in the peers' environment."""
        command = [self.peer_python, Path(__file__).with_name(script), *map(str, arguments)]
        return json.loads(subprocess.check_output(command).splitlines()[-1])


def timed(call, *arguments):
    start = perf_counter()
    result = call(*arguments)
    return perf_counter() - start, result


def least(call, *arguments, within=1.0):
    """The shortest of up to five calls. No more start after `within` seconds, but one under half a
    minute is repeated anyway, because it may have compiled."""
    times = [timed(call, *arguments)[0]]
    while len(times) < 5 and sum(times) < (within if len(times) > 1 else 30):
        times.append(timed(call, *arguments)[0])
    return min(times)


def untuned():
    """Small and large images that nothing was tuned on, each with labels."""
    digits, photographs = load_digits(), load_sample_images().images
    patches = [
        extract_patches_2d(photo[..., 1], (40, 40), max_patches=900, random_state=0)
        for photo in photographs
    ]
    return {
        "8 x 8 digits": ((digits.images * 15).astype(np.uint8), digits.target),
        "40 x 40 photographs": (np.stack(patches, 1).reshape(-1, 40, 40), np.tile([0, 1], 900)),
    }


def resized(images, shape):
    """Each image as a vector of so many pixels, from 0 to 1."""
    small = [np.asarray(Image.fromarray(image).resize(shape)) for image in images]
    return np.reshape(small, (len(small), -1)) / np.float32(255)
