"""The commands that add to a trained model: label and calibrate."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from snn_ww.cli import options
from snn_ww.support.checks import require

Training = Annotated[
    str, Argument(metavar="INPUT", help=f"{options.SOURCES}. Of a data set, the training part.")
]


def label(
    path: options.Model,
    source: Training,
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
    forget: Annotated[
        bool, Option("--forget", help="Drop the earlier labels, even those of a map that grows.")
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
    A map that grows adds the new ones to them, unless --forget is given.
    """
    from snn_ww.cli.inputs import open_images, open_model
    from snn_ww.cli.outputs import changing
    from snn_ww.job import draw_labels

    given = options.parameters(settings, backend=backend, verbose=not quiet)
    options.refuse_false_alarm(given)
    if suggest is not None:
        from snn_ww.cli.suggestions import write_suggestions

        if labels is not None or label_file:
            raise ValueError("expected either --suggest or labels, got both")
        idle = {"--spread": spread, "--seed": seed, "--forget": forget}
        options.refuse_idle("with --suggest", idle)
        return write_suggestions(open_model(path, given), path, source, suggest, out, overwrite)
    require("seed", seed or 0, 0, whole=True)
    if labels is None:
        options.refuse_idle("without --labels", {"--seed": seed})
    with changing(path, out, overwrite, given) as model:
        grows = model.network_.last.growth
        if model.readout_.labels is None:
            options.refuse_idle("on a model without labels", {"--forget": forget})
        elif not (out or overwrite or forget or grows):
            raise FileExistsError(f"{path} has labels already: give --out, or --overwrite")
        if model.readout_.links is not None and not grows:
            options.refuse_idle("on a model whose labels spread already", {"--spread": spread})
        if model.labelling == "kernel":
            options.refuse_idle("with labelling='kernel'", {"--spread": spread})
        found = open_images(source, "train", model.preprocessing_.shape, label_file)
        images, seed = found.images, model.seed_ if seed is None else seed
        if labels is not None:
            found = found.take(draw_labels(found.labels, labels, seed))
        if found.labels is None or labels == 0:
            raise ValueError(
                f"expected labels for {source}, in subfolders or --label-file, got none"
            )
        if spread:
            model.link(images)
        model.label(found.images, found.labels, keep=False if forget else None)
    echo(f"Named the map with {len(model.classes_):,} classes. Model: {out or path}")


def calibrate(
    path: options.Model,
    source: Training,
    false_alarm: Annotated[
        float | None, Option(metavar="RATE", help="Make this the model's own false-alarm rate.")
    ] = None,
    unseen: options.Unseen = False,
    backend: options.Backend = None,
    settings: options.Settings = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The calibrated model. By default MODEL itself.")
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Prepare predict --false-alarm, with familiar images that the model has not learned from.

    Images that it has learned from are left out.
    """
    from snn_ww.cli.inputs import open_images
    from snn_ww.cli.outputs import changing

    given = options.parameters(settings, backend=backend, verbose=not quiet)
    if "false_alarm" in given:
        raise ValueError("--set lasts for one command: give the model its rate with --false-alarm")
    lasting = options.parameters(None, false_alarm=false_alarm)
    with changing(path, out, overwrite, given) as model:
        if model.readout_.calibration is not None and not (out or overwrite):
            raise FileExistsError(f"{path} is calibrated already: give --out, or --overwrite")
        images = open_images(source, "train", model.preprocessing_.shape, labelled=False).images
        model.set_simulation(**lasting).calibrate(images, unseen)
    calibration = model.readout_.calibration
    used = 0 if calibration is None else len(calibration.novelties)
    rest = f" of {len(images):,}: the others are learned or silent" * (used < len(images))
    echo(f"Calibrated with {used:,} images{rest}. Model: {out or path}")
