"""Time and memory of `snn-ww train` against the number of images, and against their size."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import _checkout  # noqa: F401
import numpy as np
from measure import peak_megabytes
from PIL import Image

from simulations.harness import Bench, run

CASES = [(60_000, 28), (300_000, 28), (600_000, 28), (10_000, 64), (10_000, 128), (20_000, 128)]


def write_images(path, digits, count, side):
    """Resized and repeated digits, one at a time: a child process inherits our peak memory."""
    header = {"descr": "|u1", "fortran_order": False, "shape": (count, side, side)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for index in range(count):
            file.write(Image.fromarray(digits[index % len(digits)]).resize((side, side)).tobytes())


def main(bench: Bench) -> None:
    digits = bench.dataset.train_images
    print(
        "| Images | Size | Input MB | Seconds | ns a pixel | Peak MB |\n|---|---|---|---|---|---|"
    )
    for count, side in bench.size(CASES, [(200, 28)]):
        with TemporaryDirectory() as folder:
            write_images(images := Path(folder, "images.npy"), digits, count, side)
            options = ["--quiet", "--data", images, "--out", Path(folder, "model.npz")]
            options += ["--set", f"image_shape={side},{side}"]
            start = perf_counter()
            memory = peak_megabytes([sys.executable, "-m", "snn_ww", "train", *options])
            seconds, pixels = perf_counter() - start, count * side * side
        cells = [f"{count:,}", f"{side} x {side}", f"{pixels / 2**20:.0f}", f"{seconds:.1f}"]
        cells += [f"{1e9 * seconds / pixels:.0f}", f"{memory:.0f}"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    run(__file__, main, data="mnist")
