"""The commands that add to a trained model: label and calibrate."""

from copy import copy
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from snn_ww.cli import options
from snn_ww.support.checks import require
from snn_ww.support.files import refuse_existing


def label(
    path: options.Model,
    source: Annotated[
        str,
        Argument(
            metavar="INPUT", help=f"{options.SOURCES}. Of a data set, the training part is taken."
        ),
    ],
    labels: Annotated[
        int | None, Option(metavar="N", help="Labels to draw. By default all are used.")
    ] = None,
    label_file: options.LabelFile = None,
    spread: Annotated[
        bool,
        Option(
            "--spread", help="Learn lateral links from all of INPUT, for labels to spread along."
        ),
    ] = False,
    suggest: Annotated[
        int | None,
        Option(metavar="N", help="Only pick the N images most worth labelling, and write a form."),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Seed of the draw. By default the model's.")
    ] = None,
    backend: options.Backend = None,
    settings: options.Settings = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="The labelled model, by default MODEL itself; or the folder for suggestions.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Name the map's cells from labelled images.

    No weight changes. Labels that the model has already are replaced only with --overwrite.
    A map that grows adds the new ones to them.
    """
    from snn_ww.cli.inputs import open_images, open_model
    from snn_ww.cli.outputs import save_changed
    from snn_ww.job import draw_labels

    saved = open_model(path, {})
    given = options.parameters(settings, backend=backend, verbose=not quiet)
    model = copy(saved)._set_simulation(**given)
    if suggest is not None:
        from snn_ww.cli.suggestions import write_suggestions

        if labels is not None or label_file:
            raise ValueError("expected either --suggest or labels, got both")
        return write_suggestions(model, path, source, suggest, out, overwrite)
    keep = hasattr(saved, "growth_") and not overwrite
    if out:
        refuse_existing(out, overwrite)
    elif hasattr(saved, "names_") and not (overwrite or keep):
        raise FileExistsError(f"{path} has labels already: give --out, or --overwrite")
    require("seed", seed or 0, 0, whole=True)
    found = open_images(source, "train", model.preprocessing_.shape, label_file)
    images = found.images
    if labels is not None:
        found = found.take(draw_labels(found.labels, labels, model.seed_ if seed is None else seed))
    if found.labels is None or labels == 0:
        raise ValueError(f"expected labels for {source}, in subfolders or --label-file, got none")
    if spread:
        saved.links_ = model.link(images).links_
    saved.names_ = model.label(found.images, found.labels, keep).names_
    save_changed(saved, path, out, overwrite)
    echo(f"Named the map with {len(saved.classes_):,} classes. Model: {out or path}")


def calibrate(
    path: options.Model,
    source: options.Input,
    false_alarm: Annotated[
        float | None, Option(metavar="RATE", help="Make this the model's own false-alarm rate.")
    ] = None,
    backend: options.Backend = None,
    settings: options.Settings = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The calibrated model. By default MODEL itself.")
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Prepare predict --false-alarm, with familiar images that the model has not learned from."""
    from snn_ww.cli.inputs import open_images, open_model
    from snn_ww.cli.outputs import save_changed

    saved = open_model(path, options.parameters(None, false_alarm=false_alarm))
    given = options.parameters(settings, backend=backend, verbose=not quiet)
    model = copy(saved)._set_simulation(**given)
    if out:
        refuse_existing(out, overwrite)
    elif hasattr(saved, "calibration_") and not overwrite:
        raise FileExistsError(f"{path} is calibrated already: give --out, or --overwrite")
    images = open_images(source, "test", model.preprocessing_.shape, labelled=False).images
    saved.calibration_ = model.calibrate(images).calibration_
    save_changed(saved, path, out, overwrite)
    echo(f"Calibrated with {len(saved.calibration_.novelties):,} images. Model: {out or path}")
