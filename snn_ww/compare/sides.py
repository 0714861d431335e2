"""One side of a comparison: a model run layer by layer, with its spikes counted and timed."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from time import perf_counter
from typing import Any

import numpy as np

from snn_ww.compare.outcomes import Outcome, outcome_of, ties_in
from snn_ww.data import is_labelled
from snn_ww.estimators import WhatWhereSOM
from snn_ww.network.activity import QUIET, WINNERS, Activity, Request
from snn_ww.network.sensors import Sensor
from snn_ww.parameters.interventions import parsed
from snn_ww.parameters.simulation import Simulation
from snn_ww.readout.labels import accuracy
from snn_ww.recording.populations import groups_of
from snn_ww.support.parallel import slices

OBSERVED = Request(winners=True, spikes=True)


def side(name: str) -> dict[str, Any]:
    """The parameters that "BACKEND" or "BACKEND:CODING" stands for."""
    return dict(zip(("backend", "coding"), name.split(":", 1), strict=False))


class Side:
    """One way of running the model, and running totals of what it did."""

    def __init__(self, model: WhatWhereSOM, how: str | Mapping[str, Any]) -> None:
        self.changes = side(how) if isinstance(how, str) else dict(how)
        self.model = copy(model).set_simulation(**self.changes)
        self.run, self.network = self.model.start_run(), model.network_
        self.on_brian2 = self.model.backend.startswith("brian2")
        cost = self.network.cost(model.preprocessing_.shape)
        self.batch_size = max(self.run.backend.batch_values // cost, 1)
        self.groups = groups_of(self.network, self.model.coding)
        # A retina fires by itself. The spikes of any other sensor count for the next layer.
        self.compared = [
            layer for layer in self.network if layer.clocked or not isinstance(layer, Sensor)
        ]
        self.totals: dict[str, Counter[str]] = {layer.label: Counter() for layer in self.compared}
        self.predictions: list[np.ndarray] = []

    def warm_up(self, images: np.ndarray) -> None:
        """Keep Numba's compilation out of the times. Brian2 compiles anew for every run."""
        if not self.on_brian2:
            self.present(images)
            self.totals = {label: Counter() for label in self.totals}
            self.predictions.clear()

    def present(self, images: np.ndarray) -> dict[str, Outcome]:
        """Each layer's winners and codes for preprocessed images."""
        parts = defaultdict(list)
        for batch in slices(len(images), self.batch_size):
            done = self._traverse(images[batch])
            self._count_spikes(done)
            for layer in self.compared:
                parts[layer.name].append(outcome := outcome_of(done[layer.name]))
                self.totals[layer.label].update(
                    competitions=len(outcome.winners),
                    silent=int((outcome.winners < 0).sum()),
                    ties=ties_in(layer, done, self.run.backend.seed),
                )
            if labels := self.model.readout_.labels:
                votes = self.model.readout_.answers(done[self.network.last.name]).votes
                self.predictions.append(labels.predict(votes))
        return {
            label: Outcome.join(
                [p for c in self.compared if c.label == label for p in parts[c.name]]
            )
            for label in self.totals
        }

    def summary(self, count: int, labels: np.ndarray | None) -> dict[str, Any]:
        model, score = self.model, None
        if labels is not None and is_labelled(labels).any() and self.predictions:
            score = accuracy(np.concatenate(self.predictions), labels)
        layers = {layer: self._layer_summary(layer, count) for layer in self.totals}
        name: str = model.backend
        if model.backend != "rate" and model.coding == "poisson":
            name += f":{model.coding}"
        others = [key for key in self.changes if key not in ("backend", "coding")]
        parameters = {key.name: getattr(model, key.name) for key in fields(Simulation)}
        parameters["interventions"] = [each.table() for each in parsed(model.interventions)]
        return {
            "name": " ".join([name, *(f"{key}={self.changes[key]}" for key in others)]),
            "parameters": parameters | {"random_state": self.run.seed},
            "accuracy": score,
            "seconds_per_image": sum(layer["seconds_per_image"] for layer in layers.values()),
            "time_includes_compilation": self.on_brian2,
            "layers": layers,
        }

    def _traverse(self, images: np.ndarray) -> dict[str, Activity]:
        """Every layer's activity. Listing spikes is slow, so but for Brian2 it is timed apart."""
        last, matches = self.network.last.name, self.model.readout_.request().matches
        observed = {layer.name: OBSERVED for layer in self.network}
        observed[last] = OBSERVED._replace(matches=matches)
        timed = observed if self.on_brian2 else dict.fromkeys(observed, QUIET) | {last: WINNERS}
        done, start = {}, perf_counter()
        for activity in self.network.traverse(self.run.backend, images, timed):
            done[activity.layer.name] = activity
            if activity.layer.label in self.totals:  # a sensor's time counts for the next layer
                self.totals[activity.layer.label].update({"seconds": perf_counter() - start})
                start = perf_counter()
        if timed is observed:
            return done
        return self.network.activities(self.run.backend, images, observed)

    def _count_spikes(self, done: dict[str, Activity]) -> None:
        for group in self.groups:
            cells = group.spikes(self.network, done).cell
            counts = {
                f"spikes/{group.label}": len(cells),
                "events": int(group.fan_out[cells].sum()),
            }
            self.totals[group.reporter.label].update(counts)

    def _layer_summary(self, layer: str, count: int) -> dict[str, Any]:
        total, spiking = self.totals[layer], self.model.backend != "rate"
        own = (group.label for group in self.groups if group.reporter.label == layer)
        spikes = {name: total[f"spikes/{name}"] / count for name in own}
        return {
            "tie_rate": share(total["ties"], total["competitions"]),
            "silence_rate": share(total["silent"], total["competitions"]),
            "spikes_per_image": sum(spikes.values()) if spiking else None,
            "spikes_by_population": spikes if spiking else None,
            "synaptic_events_per_image": total["events"] / count if spiking else None,
            "seconds_per_image": total["seconds"] / count,
        }


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
