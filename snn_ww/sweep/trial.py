"""One trial: a model is built from its settings, learns, is labelled and is scored."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from snn_ww.data import Dataset, Preprocessing
from snn_ww.data.labels import labelled_rows
from snn_ww.data.signals.content import NOUNS
from snn_ww.estimators import SpikingSOM, WhatWhereSOM
from snn_ww.evaluation import label_draws
from snn_ww.job import LABELS
from snn_ww.parameters.presets import PRESETS
from snn_ww.parameters.simulation import INTACT
from snn_ww.readout.labels import accuracy
from snn_ww.support.checks import require_choice
from snn_ww.support.seeds import generator
from snn_ww.support.sensed import sense_of
from snn_ww.support.spread import mean_and_spread
from snn_ww.sweep.space import Settings
from snn_ww.topology import map_errors

WHAT_WHERE = "what-where"

BASELINES = {
    "pixels": ("base", "Pixels"),
    "rbm": ("rbm", "StackedRBM"),
    "krotov": ("krotov", "KrotovHopfield"),
    "autoencoder": ("networks", "SparseAutoencoder"),
    "cnn": ("networks", "ConvNet"),
}

FORM: Settings = {"preprocess": "auto", "channels": None, "photo_side": None}
"""The settings that `Preprocessing.learn` takes after the shape, with their defaults."""

PROTOCOL: Settings = {
    "encoder": WHAT_WHERE,
    "preset": "paper",
    "random_state": 0,
    "images": None,
    "test_images": None,
    "labels": None,
    "draws": 1,
    "topology": False,
    "perturbed_learning": False,
}
"""The settings of a trial beside the models' parameters, with their defaults."""


def parameters_of(kind: Any) -> list[str]:
    """The parameters of an estimator that a sweep leaves to its user."""
    return [f.name for f in fields(kind) if f.name not in ("n_jobs", "verbose", "random_state")]


def baseline(name: str) -> Any:
    module, kind = BASELINES[name]
    try:
        return getattr(import_module(f"snn_ww.baselines.{module}"), kind)
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from error


@dataclass(frozen=True)
class Trial:
    settings: Settings

    @classmethod
    def of(cls, settings: Settings) -> "Trial":
        """The trial with those of the settings that apply to its encoder."""
        encoder = settings.get("encoder", WHAT_WHERE)
        require_choice("encoder", encoder, [WHAT_WHERE, *BASELINES])
        own = [*PROTOCOL, "image_shape", *FORM]
        own += parameters_of(WhatWhereSOM if encoder == WHAT_WHERE else SpikingSOM)
        return cls({k: v for k, v in settings.items() if k in own or k.startswith(f"{encoder}.")})

    def __getitem__(self, name: str) -> Any:
        return self.settings.get(name, PROTOCOL.get(name))

    @property
    def form(self) -> Settings:
        """How images are prepared, for a baseline as for the model."""
        given = FORM | PRESETS.get(str(self["preset"]), {}) | self.settings
        return {name: given[name] for name in FORM}

    @cached_property
    def key(self) -> str:
        """Names the computation. It covers the defaults too, which another version may change."""
        content: list[Any] = [{name: self[name] for name in (*PROTOCOL, "image_shape")}, self.form]
        try:
            content += [vars(part) for part in self._parts() if part]
        except ValueError:
            content.append(self.settings)
        return sha256(json.dumps(content, sort_keys=True, default=repr).encode()).hexdigest()[:20]

    def label_counts(self, data: Dataset) -> list[int]:
        if self["labels"] is None:
            return [min(LABELS, len(labelled_rows(data.train_labels)))]
        return self["labels"] if isinstance(self["labels"], list) else [self["labels"]]

    def check(self, data: Dataset) -> None:
        """Raise ValueError or TypeError if the trial cannot run on this data."""
        counts = [
            ("draws", self["draws"], 1, 1000),
            ("images", self["images"], 1, len(data.train_images)),
            ("test_images", self["test_images"], 1, len(data.test_images)),
        ]
        available = len(labelled_rows(data.train_labels))
        counts += [("labels", count, 1, available) for count in self.label_counts(data)]
        if not self.label_counts(data):
            raise ValueError("labels must be a number or a list of numbers, got an empty list")
        for name, value, low, high in counts:
            if value is not None and (type(value) is not int or not low <= value <= high):
                raise ValueError(f"{name} must be an integer from {low} to {high:,}, got {value!r}")
        for name in ("topology", "perturbed_learning"):
            if not isinstance(self[name], bool):
                raise ValueError(f"{name} must be true or false, got {self[name]!r}")
        if self["random_state"] is None:
            raise ValueError("random_state must be an integer >= 0, got None")
        if self["encoder"] != WHAT_WHERE and (sense := sense_of(data.train_images)) != "images":
            raise ValueError(f"expected images for a baseline's encoder, got {NOUNS[sense]}")
        for part in filter(None, self._parts()):
            part.check()
        self._parts()[1].set_params(**self._while_learning()).check_training()

    def run(self, data: Dataset) -> list[dict[str, Any]]:
        """The measures for each number of labels."""
        (encoder, model), measures = self._parts(), {}
        images, labels, shown = self._share(data)
        if encoder:
            preprocessing = Preprocessing.learn(images, self["image_shape"], *self.form.values())
            images, examples, tests = map(
                preprocessing.apply, (images, shown.train_images, shown.test_images)
            )
            if is_classifier(encoder):
                answers = encoder.fit(images, labels).predict(tests)
                measures["supervised_accuracy"] = accuracy(answers, np.asarray(shown.test_labels))
            else:
                encoder.fit(images)
            images = encoder.transform(images)
            examples = images if shown is data else encoder.transform(examples)
            shown = Dataset(
                examples, shown.train_labels, encoder.transform(tests), shown.test_labels
            )
        perturbed = {name: getattr(model, name) for name in model.perturbations()}
        model.set_params(**self._while_learning()).fit(images).set_params(**perturbed)
        if self["topology"]:
            errors = map_errors(model, shown.test_images)
            measures["quantisation_error"], measures["topographic_error"] = errors
        scores = {n: label_draws(model, shown, self["draws"], n) for n in self.label_counts(data)}
        return [
            {"labels": count, "accuracy": float(mean), "spread": float(spread)} | measures
            for count, each in scores.items()
            for mean, spread in [mean_and_spread(each)]
        ]

    def _while_learning(self) -> Settings:
        return {} if self["perturbed_learning"] else INTACT

    def _parts(self) -> tuple[Any, Any]:
        """The baseline, or None, and the model with the map. Each runs on one thread."""
        name, seed = self["encoder"], {"random_state": self["random_state"]}
        kind = WhatWhereSOM if name == WHAT_WHERE else SpikingSOM
        given = {key: self[key] for key in parameters_of(kind) if key in self.settings}
        model = kind.from_preset(str(self["preset"]), n_jobs=1, **seed, **given)
        if name == WHAT_WHERE:
            return None, model
        own = {key.partition(".")[2]: self[key] for key in self.settings if "." in key}
        return baseline(name)(**own, **({} if name == "pixels" else seed)), model

    def _share(self, data: Dataset) -> tuple[Any, np.ndarray, Dataset]:
        """The images to learn from, their labels, and the data to label and to score with.

        Where only some images are learned from, the labelled ones are others, as far as they last.
        """
        labels = np.asarray(data.train_labels)
        if self["images"] is None and self["test_images"] is None:
            return data.train_images, labels, data
        rng = generator(self["random_state"], "sample")
        order, tested = rng.permutation(len(labels)), rng.permutation(len(data.test_images))
        learned, tested = order[: self["images"]], tested[: self["test_images"]]
        examples = order[labelled_rows(labels[order])][
            -max(self.label_counts(data)) * self["draws"] :
        ]
        test = data.test_images[tested], np.asarray(data.test_labels)[tested]
        shown = Dataset(data.train_images[examples], labels[examples], *test)
        return data.train_images[learned], labels[learned], shown
