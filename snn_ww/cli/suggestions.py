"""What `label --suggest` writes: a contact sheet, and a table to fill in."""

import csv
import shlex
from io import StringIO
from pathlib import Path

from typer import echo

from snn_ww import plots
from snn_ww.cli.inputs import open_images
from snn_ww.cli.outputs import claimed, folder_for
from snn_ww.cli.predictions import as_text
from snn_ww.data.datasets import NAMED
from snn_ww.data.listing import find_part_folders
from snn_ww.data.reader import existing
from snn_ww.estimators import WhatWhereSOM
from snn_ww.plots.canvas import any_script
from snn_ww.plots.contact import check_count
from snn_ww.support.files import atomic, refuse_existing


def write_suggestions(
    model: WhatWhereSOM, path: Path, source: str, count: int, out: Path | None, overwrite: bool
) -> None:
    check_count(count)
    preprocessing = model.preprocessing_
    found, prefix = open_images(source, "train", preprocessing.shape, labelled=False), ""
    if source not in NAMED and existing(source).is_dir():
        parts = find_part_folders(existing(source))
        prefix = f"{parts['train'].name}/" if parts else ""
    with folder_for(out) as folder, claimed(table := folder / "suggestions.csv"):
        for target in (table, picture := folder / "suggestions.png"):
            refuse_existing(target, overwrite)
        chosen = found.take(model.suggest(found.images, count))
        names = [prefix + name for name in chosen.names]
        with any_script():  # the rows are numbered as well
            plots.save(
                plots.contact_sheet(preprocessing.apply(chosen.images), names), picture, overwrite
            )
        csv.writer(text := StringIO()).writerows(
            [("image", "label"), *((as_text(name), "") for name in names)]
        )
        with atomic(table, overwrite) as file:
            # Without the byte-order mark, Excel would misread names and classes beyond ASCII.
            file.write(
                text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")
            )
    command = ["snn-ww", "label", str(path), source, "--label-file", str(table)]
    command += ["--spread"] * (model.readout_.links is None and model.labelling != "kernel")
    if model.readout_.labels is not None and not model.network_.last.growth:
        command += ["--out", str(folder / "labelled.npz")]  # the model keeps its own labels
    echo(f"Look at {picture}, fill in the labels in {table}, and then run:")
    echo(shlex.join(command))
