"""Write docs/api.md. Griffe reads the docstrings from the source, so nothing is imported."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

PUBLIC: dict[str, tuple[str, ...]] = {
    "": ("WhatWhereSOM", "WhatWhereEncoder", "SpikingSOM", "Neuron", "Rule"),
    ".network": ("Network", "preset", "Layer", "array"),
    ".network.sensors": (
        "Windows",
        "ContrastWindows",
        "WhitenedWindows",
        "PlaceScan",
        "Patches",
        "WholeImage",
    ),
    ".network.layers": (),
    ".network.leaky": (),
    ".network.neurons": (),
    ".network.rules": (),
    ".backends.rate": ("values",),
    ".backends.event.holding": ("levels",),
    ".backends.brian.holding": ("build", "holding_cells", "VALUE", "Context", "Built"),
    ".readout": ("Readout",),
    ".readout.kernel": ("Ballots",),
    ".data": (),
    ".data.senses": ("SignalForm",),
    ".model.stream": ("Stream", "TimedAnswers"),
    ".recording": ("Recording",),
    ".export": ("write", "write_nir", "to_neo"),
    ".plasticity": ("learning_cycle", "LearningCycle", "pairing_window"),
    ".evaluation": ("speed_accuracy",),
    ".physiology": (),
    ".compare": (),
    ".job": ("plan_job", "run_job", "Job", "Result"),
    ".report": ("write_report",),
    ".topology": ("map_errors", "class_borders"),
    ".slowness": ("solve", "learn"),
    ".plots": (),
    ".plots.comparison": ("comparison",),
    ".plots.physiology": (),
    ".baselines": (),
    ".baselines.networks": ("SparseAutoencoder", "ConvNet"),
    ".sweep": (),
    ".directfit": (),
    ".directfit.minimax": ("spread_by_simplex",),
    ".polychrony": (),
    ".polychrony.simulation": ("Result",),
    ".polychrony.groups": ("Raster",),
    ".polychrony.charts": ("group_raster", "groups_on_raster"),
    ".perception.stimuli": ("kanizsa", "shaded_board", "checker_shadow", "face"),
}
"""The modules to describe, each with its first names. The rest of its `__all__` follows."""

HEAD = """# API reference

`make api` writes this page from the docstrings. Estimators also have scikit-learn's `get_params`
and `set_params`, transformers its `fit_transform`, and classifiers its `score`. Every sensor and
layer also has the members of [`Layer`](#layer)."""

PLUMBING = {"check_coding", "refuse_unused", "rescheduled", "unused"}
PLUMBING |= {"check_layer", "check_showing", "refuse_idle", "column_cells"}
PLUMBING |= {"model", "program", "events", "batch", "check_strings", "acts_without_post"}
PLUMBING |= {"sensed", "rate_of", "power"}
"""Members that only the package's own modules call."""

STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


def blocks() -> Iterator[str]:
    package = griffe.load("snn_ww", search_paths=[Path(__file__).parents[1]])
    homes: dict[str, str] = {}  # the heading under which each thing is described
    yield HEAD
    yield " · ".join(f"[snn_ww{path}](#snn_ww{path.replace('.', '')})" for path in PUBLIC)
    for path, names in PUBLIC.items():
        module = package[path[1:]] if path else package
        yield f"## snn_ww{path}"
        yield prose(module.docstring.value)
        for name in dict.fromkeys([*names, *(module.exports or ())]):
            item = module[name].final_target if module[name].is_alias else module[name]
            if not item.is_module and homes.setdefault(item.path, path) == path:
                yield f"### {name}"
                yield entry(item)
                if item.is_class and (listed := list(members(item, homes))):
                    yield "Members:"
                    yield "\n".join(listed)


def members(kind: griffe.Class, homes: dict[str, str]) -> Iterator[str]:
    """A list of a class's methods, properties and documented fields, the inherited ones too."""
    shared: dict[str, list[str]] = {}
    visible = {n: m for owner in (*kind.mro()[::-1], kind) for n, m in owner.members.items()}
    for name, member in sorted(visible.items()):
        is_field = member.is_attribute and "property" not in member.labels
        if name.startswith("_") or name in PLUMBING or (is_field and not member.docstring):
            continue
        if name in ("check", "content") and derives(kind, "Value"):  # how files are made
            continue
        if (home := homes.setdefault(documented(member).path, kind.name)) != kind.name:
            shared.setdefault(home, []).append(f"`{name}`")
        else:
            yield "- " + re.sub(r"\n(?=.)", "\n  ", entry(member))
    shared.pop("Layer", None)
    for home, names in shared.items():
        yield f"- As in `{home}`: {', '.join(names)}."


def entry(item: Any) -> str:
    docstring = documented(item).docstring
    return f"`{signature(item)}`" + (f": {prose(docstring.value)}" if docstring else "")


def documented(item: Any) -> Any:
    """The item if it has a docstring, or else the nearest overridden method that has."""
    bases = item.parent.mro() if item.parent.is_class else []
    versions = [item, *(base.members[item.name] for base in bases if item.name in base.members)]
    return next((version for version in versions if version.docstring), item)


def signature(item: Any) -> str:
    if item.is_attribute:
        return item.name
    if derives(item, "Simulation"):
        return f"{item.name}(**parameters)"
    if derives(item, "Value"):
        return f"{item.name}({', '.join(value_fields(item))})"
    parts = []
    for parameter in item.parameters:
        if parameter.kind is griffe.ParameterKind.keyword_only and "*" not in parts:
            parts.append("*")
        if parameter.kind in STARS:
            parts.append(STARS[parameter.kind] + parameter.name)
        elif parameter.name not in ("self", "cls"):
            default = "..." if "lambda" in str(parameter.default) else parameter.default
            parts.append(parameter.name if default is None else f"{parameter.name}={default}")
    if item.is_class:
        fields = [name for name, member in item.members.items() if member.is_attribute]
        return f"{item.name}({', '.join(parts or fields)})"
    returns = str(item.returns).strip("'")
    return f"{item.name}({', '.join(parts)})" + f" -> {returns}" * (returns not in ("None", "Any"))


def derives(item: Any, name: str) -> bool:
    return item.is_class and any(base.name == name for base in item.mro())


def value_fields(kind: griffe.Class) -> list[str]:
    """The arguments of a `Value`. Griffe cannot see that its subclasses are dataclasses."""
    declared: dict[str, tuple[str, bool]] = {}  # each field as written, and if it is keyword-only
    for owner in (each for each in (*kind.mro()[::-1], kind) if each.name != "Value"):
        keyword_only = False
        for name, member in owner.members.items():
            if not member.is_attribute or not member.annotation or "property" in member.labels:
                continue
            if str(member.annotation) == "KW_ONLY":
                keyword_only = True
                continue
            value = str(member.value or "")
            stated = re.search(r"default=(\(\)|\w+)", value)
            default = stated[1] if stated else "..." if value.startswith("array(") else value
            text = f"{name}={default}" if default else name
            declared[name] = text, keyword_only or "kw_only=True" in value
    positional = [text for text, by_keyword in declared.values() if not by_keyword]
    keywords = [text for text, by_keyword in declared.values() if by_keyword]
    return positional + ["*"] * bool(keywords) + keywords


def prose(docstring: str) -> str:
    """Markdown for paragraphs, NumPy-style sections and doctests."""
    paragraphs = []
    for text in docstring.split("\n\n"):
        title, text = re.fullmatch(r"(?:(\w+)\n-+\n)?(.*)", text, re.S).groups()
        if text.startswith(">>>"):
            text = "```pycon\n" + text.replace("  # doctest: +SKIP", "") + "\n```"
        else:
            text = re.sub(r"`[^`]*`|\*", lambda found: found[0] if found[0] != "*" else r"\*", text)
            text = re.sub(r"docs/(\w+\.md)", r"[\1](\1)", text)
            if title:
                entries = re.sub(r"(?m)^(\S.*?)(?: : |\n +)", r"- `\1`: ", text)
                text = f"{title}:\n\n" + re.sub(r"\n +", "\n  ", entries)
        paragraphs.append(text)
    return "\n\n".join(paragraphs)


def page() -> str:
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), "utf-8", newline="\n")
