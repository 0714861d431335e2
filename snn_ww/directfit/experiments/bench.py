"""What every experiment shares: its data, its seeds, its command line, its table and figure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import typer

from snn_ww.data import Dataset, load_dataset
from snn_ww.directfit.plots import Panel, draw_panels
from snn_ww.estimators import load
from snn_ww.evaluation import validation_split
from snn_ww.plots.canvas import save_small
from snn_ww.support.files import write_csv
from snn_ww.support.seeds import generator

Size = TypeVar("Size")

Points = Iterator[tuple[str, str, Any, Any]]
"""Measurements, each as (panel, series, x, value). A matrix as the value is the panel's picture."""


@dataclass(frozen=True)
class Digits:
    """Images in 0..1, their labels, and their what-where codes under a trained model."""

    images: np.ndarray
    labels: np.ndarray
    model: Any

    @cached_property
    def codes(self) -> np.ndarray:
        return self.model.transform(self.images)

    @property
    def halved(self) -> np.ndarray:
        """At half the resolution."""
        count, rows, columns = len(self.images), *(side // 2 for side in self.images.shape[1:])
        even = self.images[:, : 2 * rows, : 2 * columns]
        return even.reshape(count, rows, 2, columns, 2).mean(axis=(2, 4))

    def where(self, chosen: np.ndarray) -> "Digits":
        return Digits(self.images[chosen], self.labels[chosen], self.model)


@dataclass(frozen=True)
class Bench:
    """A data set and a trained model, at full size or small enough to check that a script runs."""

    data: Dataset
    model: Any
    quick: bool
    foreign: str = "fashion-mnist"

    @classmethod
    def open(cls, data: str, model: Path, quick: bool, validate: bool, **rest: Any) -> "Bench":
        dataset, trained = load_dataset("sample" if quick else data), load(model)
        trained.set_params(backend="rate" if quick else "event")
        return cls(validation_split(dataset) if validate else dataset, trained, quick, **rest)

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def train(self, count: int, seed: int) -> Digits:
        return self._draw(self.data.train_images, self.data.train_labels, count, seed)

    def test(self, count: int, seed: int) -> Digits:
        return self._draw(self.data.test_images, self.data.test_labels, count, seed)

    def _draw(self, images: Any, labels: Any, count: int, seed: int) -> Digits:
        if labels is None:
            raise ValueError("expected a data set with labels, to judge by, got one without")
        rows = generator(seed, "direct fit").permutation(len(images))[:count]
        return Digits(self.model.preprocessing_.apply(images[rows]), labels[rows], self.model)


def recall(found: Iterable[np.ndarray], truth: np.ndarray) -> float:
    """The share of the true neighbours that are among those found."""
    return float(np.mean([np.isin(own, items) for own, items in zip(truth, found, strict=True)]))


def summarise(points: Iterable[tuple]) -> tuple[list[dict[str, Any]], dict[str, np.ndarray]]:
    """A row for each measurement, with its mean and spread over the seeds; the first pictures."""
    values: dict[tuple, list[float]] = defaultdict(list)
    pictures: dict[str, np.ndarray] = {}
    for *key, value in points:
        if np.ndim(value):
            pictures.setdefault(key[0], value)
        else:
            values[tuple(key)].append(value)
    return [
        {"panel": panel, "series": series, "x": x}
        | {"mean": float(f"{np.mean(own):.5g}"), "sd": float(f"{np.std(own):.2g}"), "n": len(own)}
        for (panel, series, x), own in values.items()
    ], pictures


def write_table(path: Path, rows: list[dict[str, Any]]) -> None:
    """As CSV, to the file and to the screen."""
    write_csv(path, list(rows[0]), rows, overwrite=True)
    print(path.read_text("utf-8"), end="")


def results_folder(out: Path | None, trial: bool) -> Path:
    """A trial does not replace the published results."""
    return out or Path("runs" if trial else "figures", "directfit")


def run(name: str, panels: Mapping[str, Panel], measure: Callable[[Bench, int], Points]) -> None:
    """An experiment's command line. It writes NAME.csv, and NAME.png with the given panels."""

    def main(
        data: str = "mnist",
        foreign: Annotated[str, typer.Option(help="Other images, for novelty.")] = "fashion-mnist",
        model: Path = Path("models/mnist.npz"),
        seeds: Annotated[int, typer.Option(min=1)] = 3,
        quick: Annotated[bool, typer.Option(help="One small run on the sample.")] = False,
        validate: Annotated[bool, typer.Option(help="Score on the last training images.")] = False,
        out: Path | None = None,
    ) -> None:
        bench = Bench.open(data, model, quick, validate, foreign=foreign)
        runs = (measure(bench, seed) for seed in range(bench.size(seeds, 1)))
        rows, pictures = summarise(point for points in runs for point in points)
        folder = results_folder(out, quick or validate)
        write_table(folder / f"{name}.csv", rows)
        save_small(draw_panels(rows, pictures, panels), folder / f"{name}.png")

    typer.run(main)
