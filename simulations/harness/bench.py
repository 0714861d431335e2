"""What a script works with: its data, its model, its seeds and a folder for its results."""

from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from snn_ww import WhatWhereSOM, load, load_dataset
from snn_ww.cli.outputs import RUNS
from snn_ww.data import Dataset
from snn_ww.evaluation import labels_of, validation_split
from snn_ww.plots.canvas import DPI, close, whole_figure
from snn_ww.support.files import atomic, write_csv, write_json

ROOT = Path(__file__).parents[2]
FIGURES, MODELS = ROOT / "figures", ROOT / "models"
MODEL = ROOT / "simulations" / "mnist.npz"
"""A `paper` model that never changes, so that the experiments on it give the same figures."""

ON_DIGITS: dict[str, Any] = {"data": "mnist", "validate": False, "model": MODEL}
"""The options of a script that shows digits to a trained model, with their defaults."""

SMALL = {"what_windows": 2000, "map_shape": (8, 8), "epochs": 1}
"""The parameters with which a quick run's new models learn in seconds."""

Size = TypeVar("Size")


@dataclass(frozen=True)
class Bench:
    """One run of a script, as its shared options describe it."""

    name: str
    """The script's file name without its suffix, which is also that of its results."""
    out: Path = RUNS
    quick: bool = False
    validate: bool = False
    seeds: int = 1
    data: str = "sample"
    model: Path = MODEL

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    @cached_property
    def dataset(self) -> Dataset:
        return self.load(self.data)

    def load(self, source: str) -> Dataset:
        """A data set. With --validate, some of its training images stand in for the test set."""
        data = load_dataset(source)
        return validation_split(data) if self.validate else data

    @cached_property
    def trained(self) -> Any:
        return load(self.model)

    def new_model(self, preset: str, seed: int, **changes: Any) -> WhatWhereSOM:
        """An untrained model, which is a small one in a quick run."""
        return WhatWhereSOM.from_preset(preset, random_state=seed, **changes | self.size({}, SMALL))

    def write_table(self, rows: list[dict[str, Any]], show: bool = True) -> None:
        """Write the rows as CSV, and with `show` print them."""
        write_csv(path := self.out / f"{self.name}.csv", list(rows[0]), rows, overwrite=True)
        if show:
            print(path.read_text("utf-8"), end="")

    def write_json(self, content: Any) -> None:
        write_json(self.out / f"{self.name}.json", content, overwrite=True)

    def write_figure(self, figure: Figure | Axes, path: Path | None = None) -> None:
        """Write a PNG of 256 colours, which is a fraction of the usual size."""
        path = path or self.out / f"{self.name}.png"
        whole_figure(figure).savefig(full := BytesIO(), format="png", dpi=DPI)
        close(whole_figure(figure))
        picture = Image.open(full).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
        with atomic(path, overwrite=True) as file:
            picture.save(file, "png", optimize=True)
        print(f"Figure: {path}")


def first(data: Dataset, count: int | None) -> Dataset:
    """A data set with only its first training images, or with all if `count` is None."""
    images, labels = data.train_images[:count], labels_of(data)[0][:count]
    return replace(data, train_images=images, train_labels=labels)
