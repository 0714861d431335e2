"""One side of a comparison: a model run layer by layer, with its spikes counted and timed."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import fields
from functools import partial
from math import prod
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.spatial.distance import cdist

from snn_ww import contrast, retina
from snn_ww.backends import rate
from snn_ww.backends.spiking import INPUT_LAYER, SpikingBackend
from snn_ww.data import is_labelled
from snn_ww.estimators import WhatWhereSOM
from snn_ww.estimators.labelled import accuracy
from snn_ww.params import Simulation
from snn_ww.recording.branches import branch_sizes, observe
from snn_ww.spikes import closest
from snn_ww.stages.encoder import Encoder, Sweep
from snn_ww.stages.links import ballots
from snn_ww.stages.wide import WideEncoder
from snn_ww.state import PlaceFields, Population
from snn_ww.support.parallel import slices

Result = TypeVar("Result")

TIE_MARGIN = 1e-5
"""A competition is a tie if the rate model scores its two best cells within this of each other."""


def side(name: str) -> dict[str, Any]:
    """The parameters that "BACKEND" or "BACKEND:CODING" stands for."""
    return dict(zip(("backend", "coding"), name.split(":", 1), strict=False))


class Answer(NamedTuple):
    """One layer's winners, and its codes as the rows `table[rows]`."""

    winners: np.ndarray
    table: np.ndarray
    rows: np.ndarray

    @classmethod
    def join(cls, parts: list["Answer"]) -> "Answer":
        winners, tables, rows = zip(*parts, strict=True)
        firsts = np.cumsum([0, *map(len, tables)])
        rows = tuple(r % len(t) + f for r, t, f in zip(rows, tables, firsts, strict=False))
        return cls(*map(np.concatenate, (winners, tables, rows)))


class Side:
    """One way of running the model, and running totals of what it did."""

    def __init__(self, model: WhatWhereSOM, how: str | Mapping[str, Any]) -> None:
        self.changes = side(how) if isinstance(how, str) else dict(how)
        self.model = copy(model)._set_simulation(**self.changes)
        self.run = self.model._run()
        self.on_brian2 = self.model.backend.startswith("brian2")
        self.batch_size = max(self.run.backend.batch_values // prod(model.preprocessing_.shape), 1)
        self.fan_out = fan_out(self.model)
        self.layers = _populations(self.model.encoder_)
        self.totals: dict[str, Counter[str]] = defaultdict(Counter)
        self.predictions: list[np.ndarray] = []

    def warm_up(self, images: np.ndarray) -> None:
        """Keep Numba's compilation out of the times. Brian2 compiles anew for every run."""
        if not self.on_brian2:
            self.present(images)
            self.totals.clear()
            self.predictions.clear()

    def present(self, images: np.ndarray) -> dict[str, Answer]:
        parts = [self._chain(images[batch]) for batch in slices(len(images), self.batch_size)]
        return {layer: Answer.join([part[layer] for part in parts]) for layer in self.layers}

    def _chain(self, images: np.ndarray) -> dict[str, Answer]:
        model, backend = self.model, self.run.backend
        encode = self._paper if isinstance(model.encoder_, Encoder) else self._divergent
        answers, codes = encode(model.encoder_, images)
        cells, heard = np.full(len(images), -1), codes.any(axis=1)
        if heard.any():
            compete = partial(backend.compete, model.map_, codes[heard])
            cells[heard] = self._measure("map", compete).winners
            self.totals["map"].update(ties=_ties(_matches(model.map_, codes[heard])))
        answers["map"] = Answer(cells, _with_silence(model.map_.weights), cells)
        for layer, (winners, _, _) in answers.items():
            self.totals[layer].update(competitions=len(winners), silent=int((winners < 0).sum()))
        if hasattr(model, "names_"):
            self.predictions.append(predicted := model.names_.of(cells))
            if model._spreads() and heard.any():
                count = model.links_.voters + 1
                leaders = closest(backend.distances(model.map_, codes[heard], count), count)
                predicted[heard] = model.names_.elected(ballots(leaders, len(model.map_)))
        return answers

    def _paper(self, encoder: Encoder, images: np.ndarray) -> tuple[dict[str, Answer], np.ndarray]:
        backend, windows = self.run.backend, retina.fixate(images, encoder.window).windows
        what = where = np.full(len(windows), -1)
        codes = np.zeros((len(images), len(encoder.fields)))
        if len(windows):
            sweep = self._measure("what", lambda: encoder.sweep(self.run, images))
            codes = self._measure("where", lambda: backend.pool(encoder.fields, *sweep))
            what, where = sweep.what.winners, backend.place_winners(encoder.fields, *sweep)
            self.totals["what"].update(ties=_ties(_matches(encoder.what, windows)))
            self.totals["where"].update(ties=_ties(_shares(encoder.fields, sweep)))
        answers = {"what": Answer(what, _with_silence(encoder.what.weights), what)}
        return answers | {"where": Answer(where, codes, np.arange(len(codes)))}, codes

    def _divergent(
        self, encoder: WideEncoder, images: np.ndarray
    ) -> tuple[dict[str, Answer], np.ndarray]:
        run, parts = self.run, []

        def pool() -> np.ndarray:
            listing = getattr(run.backend, "recording", False)
            return observe(run, encoder, images) if listing else encoder.pool(run, images)

        codes = {"where": self._measure("what", pool, "where")}
        if encoder.slow:
            codes["slow"] = self._measure("slow", lambda: encoder.slowed(run, codes["where"]))
        for branch in encoder.branches:
            seen = contrast.glimpse(images, branch.window, encoder.whitening)
            winners = run.backend.compete(branch.what, seen.cells, seen.starts).winners
            self.totals["what"].update(ties=_ties(_matches(branch.what, seen.cells)))
            spare = 2 * (encoder.window**2 - branch.window**2)
            parts.append(Answer(winners, _with_silence(branch.what.weights, spare), winners))
        answers = {"what": Answer.join(parts)}
        for layer, code in codes.items():
            earliest = np.where(code.any(axis=1), code.argmax(axis=1), -1)
            answers[layer] = Answer(earliest, code, np.arange(len(code)))
        return answers, code

    def _measure(self, layer: str, step: Callable[[], Result], *more: str) -> Result:
        """Time a step and count its spikes. Listing them slows `event`, so there it runs twice."""
        backend = self.run.backend
        if isinstance(backend, SpikingBackend):
            backend.recording, backend.spikes = self.on_brian2, {}
        start = perf_counter()
        result = step()
        self.totals[layer].update({"seconds": perf_counter() - start})
        if isinstance(backend, SpikingBackend):
            if not backend.recording:
                backend.recording = True
                step()
            for counted in (layer, *more):
                for name in backend.spikes.keys() & self.layers[counted]:
                    cells, reach = backend.spikes[name].cell, self.fan_out[name]
                    events = reach[cells].sum() if np.ndim(reach) else reach * len(cells)
                    self.totals[counted].update({name: len(cells), "events": int(events)})
            backend.recording, backend.spikes = False, {}
        return result

    def summary(self, count: int, labels: np.ndarray | None) -> dict[str, Any]:
        model, score = self.model, None
        if labels is not None and is_labelled(labels).any() and self.predictions:
            score = accuracy(np.concatenate(self.predictions), labels)
        layers = {layer: self._layer_summary(layer, count) for layer in self.layers}
        name = model.backend
        if model.backend != "rate" and model.coding != "latency":
            name += f":{model.coding}"
        others = [key for key in self.changes if key not in ("backend", "coding")]
        return {
            "name": " ".join([name, *(f"{key}={self.changes[key]}" for key in others)]),
            "parameters": {key.name: getattr(model, key.name) for key in fields(Simulation)},
            "accuracy": score,
            "seconds_per_image": sum(layer["seconds_per_image"] for layer in layers.values()),
            "time_includes_compilation": self.on_brian2,
            "layers": layers,
        }

    def _layer_summary(self, layer: str, count: int) -> dict[str, Any]:
        total, spiking = self.totals[layer], isinstance(self.run.backend, SpikingBackend)
        spikes = {name: total[name] / count for name in self.layers[layer]}
        return {
            "tie_rate": share(total["ties"], total["competitions"]),
            "silence_rate": share(total["silent"], total["competitions"]),
            "spikes_per_image": sum(spikes.values()) if spiking else None,
            "spikes_by_population": spikes if spiking else None,
            "synaptic_events_per_image": total["events"] / count if spiking else None,
            "seconds_per_image": total["seconds"] / count,
        }


def fan_out(model: WhatWhereSOM) -> dict[str, Any]:
    """The synapses that one spike of each population reaches: a number, or one for each cell."""
    encoder, sheet = model.encoder_, {"map": 1, "map_inhibition": len(model.map_)}
    if isinstance(encoder, WideEncoder):
        reach = [
            {"pixels": len(b.what), "what": b.grid**2 + 1, "what_inhibition": len(b.what)}
            | {"position": len(b.what), "where": encoder.width if encoder.slow else len(model.map_)}
            for b in encoder.branches
        ]
        sizes = [branch_sizes(branch) for branch in encoder.branches]
        each = {n: np.repeat([r[n] for r in reach], [s[n] for s in sizes]) for n in sizes[0]}
        return each | sheet | {"slow": len(model.map_)}
    banks = np.diff(encoder.fields.starts)
    return sheet | {
        "pixels": len(encoder.what),
        "what": banks + 1,
        "what_inhibition": len(encoder.what),
        "position": len(encoder.fields),
        "where": 2 if model.coding == "latency" else 0,
        "where_inhibition": banks,
        "pool": len(model.map_),
    }


def _populations(encoder: Encoder | WideEncoder) -> dict[str, tuple[str, ...]]:
    """The layers to compare, and the populations whose spikes count for each."""
    layers = {name: (source, name, f"{name}_inhibition") for name, source in INPUT_LAYER.items()}
    if isinstance(encoder, Encoder):
        return dict(layers)
    slow = {"slow": ("slow",)} if encoder.slow else {}
    return {
        "what": layers["what"],
        "where": ("position", "where"),
        **slow,
        "map": layers["map"][1:],
    }


def _with_silence(weights: np.ndarray, spare_columns: int = 0) -> np.ndarray:
    """The weights, and a last row of zeros for the winner -1."""
    return np.pad(weights, ((0, 1), (0, spare_columns)))


def _matches(population: Population, x: np.ndarray) -> Iterator[np.ndarray]:
    """Batches of cosines, for the inputs that reach the threshold; or of negative distances."""
    for part in slices(len(x), 4096):
        if population.threshold is None:
            yield -cdist(x[part], population.weights)
        else:
            cosines = np.nan_to_num(1 - cdist(x[part], population.weights, "cosine"))
            yield cosines[cosines.max(axis=1) >= population.threshold]


def _shares(places: PlaceFields, sweep: Sweep) -> Iterator[np.ndarray]:
    """For each bank, its place cells' shares at the fixations that its what cell won."""
    winners = sweep.what.winners
    for k in np.unique(winners[winners >= 0]):
        yield rate.where(places, k, sweep.positions[winners == k])


def _ties(scores: Iterator[np.ndarray]) -> int:
    close = ((s >= s.max(axis=1, keepdims=True) - TIE_MARGIN).sum(axis=1) for s in scores)
    return sum(int((rivals > 1).sum()) for rivals in close)


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
