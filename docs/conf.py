"""Sphinx's settings for the manual's site. `make docs` builds it, and fails on a broken link."""

from importlib.metadata import version as version_of

project = "snn_ww"
author = "The snn_ww developers"
release = version_of("snn-ww")

extensions = ["myst_parser"]
myst_heading_anchors = 4  # the anchors that GitHub gives the same pages
exclude_patterns = ["_build"]

html_theme = "furo"
html_show_copyright = html_copy_source = False
