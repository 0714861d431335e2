"""Write docs/presets.md from the presets and the estimator's defaults."""

from pathlib import Path

from snn_ww import WhatWhereSOM
from snn_ww.parameters.presets import PRESETS

HEAD = """# Presets

A preset is a named set of [parameters](parameters.md). Give its name to
`WhatWhereSOM.from_preset`, or to `--preset` on the command line. Any further keyword replaces the
preset's value. The README says which preset suits which data and question.

`make api` writes this page from the code.

| Preset | Is | Sets |
|---|---|---|
"""

ABOUT = {
    "paper": ("circuit", "Sa-Couto and Wichert's model"),
    "paper-fashion": ("paper", "`paper`, tuned for Fashion-MNIST"),
    "stream": ("parameters", "`paper` with place fields that learn online"),
    "poisson": ("circuit", "`paper` with Poisson inputs and leaky cells"),
    "divergent": ("divergent", "A wider model with slow features, in exact spike times"),
    "divergent-fashion": ("divergent", "`divergent`, tuned for Fashion-MNIST"),
    "colour": ("colour", "`divergent` with a second stage, for photographs"),
    "cortex": ("cortex", "Leaky cells, plain spikes and local rules"),
    "cortex-fashion": ("cortex", "`cortex`, tuned for Fashion-MNIST"),
    "events": ("events", "`cortex` behind an event camera"),
    "speech": ("sound", "`cortex` behind a cochlea"),
    "trains": ("senses", "A map alone, for recorded spike trains"),
    "continual": ("novelty", "A map that grows, for classes that come one after another"),
}
"""Each preset's page, and what it is."""

BASES = ("divergent", "cortex")
"""A preset that is a variant of one of these is listed by its differences from it."""


def settings(name: str) -> str:
    own, defaults = PRESETS[name], WhatWhereSOM().get_params()
    base = next((b for b in BASES if b != name and PRESETS[b].keys() <= own.keys()), None)
    start = defaults | PRESETS.get(base, {})
    listed = ", ".join(f"`{key}={value!r}`" for key, value in own.items() if value != start[key])
    return (f"As `{base}`, but " if base else "") + listed.replace("'", '"')


def page() -> str:
    rows = (
        f"| [`{name}`]({ABOUT[name][0]}.md) | {ABOUT[name][1]} | {settings(name)} |\n"
        for name in PRESETS
    )
    return HEAD + "".join(rows)


if __name__ == "__main__":
    Path(__file__).with_name("presets.md").write_text(page(), "utf-8", newline="\n")
