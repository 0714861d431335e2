"""Giving layers the neurons, rules and delays that the keywords, or a TOML file, name."""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from snn_ww.equations.models import Neuron, Rule
from snn_ww.network.graph import Network
from snn_ww.network.leaky import Leaky
from snn_ww.network.neurons import NEURONS, replaced
from snn_ww.network.rules import RULES
from snn_ww.support.checks import require_choice
from snn_ww.support.values import expect


def with_dynamics(network: Network, field: str, given: Mapping[str, Any]) -> Network:
    """The network with that field set in each named layer. A group's name means all its layers."""
    own = [layer for layer in network if isinstance(layer, Leaky)]
    what = field.partition("_")[0]
    if given and not own:
        raise ValueError(
            f"{what}s need a retinotopic network, such as the preset 'cortex': the other circuits "
            "rely on their own cells' exact dynamics"
        )
    known = list({name: 0 for layer in own for name in (layer.label, layer.name)})
    for name in given:
        require_choice(f"a layer in {what}s", name, known)
    for layer in own:
        if (value := given.get(layer.name, given.get(layer.label))) is not None:
            try:
                value = _READERS[field](value)
                network = network.with_layers(replace(layer, **{field: value}))
            except ValueError as error:
                prefix = f"layer {layer.name!r}: "
                raise ValueError(prefix + str(error).removeprefix(prefix)) from None
    return network


def _model(value: Any, kind: Any, shipped: Mapping[str, Callable[..., Any]]) -> Any:
    """A neuron or rule from itself, from a shipped one's name, or from a table of its fields.

    A table that names a shipped `model` changes some of that one's fields and constants.
    """
    if isinstance(value, kind):
        return value
    table = {"model": value} if isinstance(value, str) else value
    expect(isinstance(table, Mapping), f"a {kind.__name__}, a name or a table", repr(value))
    try:
        table = json.loads(json.dumps(table))  # which is how a model file keeps it
    except TypeError:
        raise ValueError(
            f"expected only numbers and text in a table, got other objects: use {kind.__name__}"
        ) from None
    for name in table:
        require_choice("a key", name, ["model", *(each.name for each in fields(kind))])
    if "model" not in table:
        expect(kind is Rule or "equations" in table, "equations or a model", "neither")
        return kind(**table)
    require_choice(f"a {kind.__name__.lower()}'s name", str(name := table.pop("model")), shipped)
    changes = dict(replace(base := shipped[name](), **{"constants": ()} | table).constants)
    return replace(base, **table | {"constants": replaced(dict(base.constants), changes)})


_READERS: dict[str, Callable[[Any], Any]] = {
    "neuron": lambda value: _model(value, Neuron, NEURONS),
    "rule": lambda value: _model(value, Rule, RULES),
    "delay_range": lambda value: value if isinstance(value, list | tuple) else (value, value),
}
