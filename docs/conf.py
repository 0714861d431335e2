"""Sphinx's settings for the manual's site. `make docs` builds it, and fails on a broken link."""

from importlib.metadata import version as version_of
from pathlib import Path

project = "snn_ww"
author = "The snn_ww developers"
release = version_of("snn-ww")

extensions = ["myst_parser"]
myst_heading_anchors = 4  # the anchors that GitHub gives the same pages
exclude_patterns = ["_build"]

html_theme = "furo"
html_show_copyright = html_copy_source = False

FROM_DOCS = {"](docs/": "](", "](figures/": "](../figures/", "](CHANGELOG.md": "](changelog.md"}
"""The README's links, as they must read from this folder."""


def readme_first(app, page: str, source: list[str]) -> None:
    if page == "index":
        text = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
        for link, moved in FROM_DOCS.items():
            text = text.replace(link, moved)
        source[0] = f"{text}\n{source[0]}"


def setup(app) -> None:
    app.connect("source-read", readme_first)
