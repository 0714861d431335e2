"""The commands that make a model: run and train."""

from pathlib import Path
from typing import Annotated

from typer import Option, echo

from snn_ww.cli import options
from snn_ww.parameters.presets import USUAL
from snn_ww.support.files import refuse_existing


def run(
    data: options.Data = "sample",
    preset: options.Preset = None,
    backend: options.Backend = None,
    labels: Annotated[
        int | None,
        Option(metavar="N", help="Labels to draw. By default 600, or all if there are fewer."),
    ] = None,
    label_file: options.LabelFile = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    out: options.Folder = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Learn, label and test, and write a report.

    It first prints the classes, their counts and their source, and refuses a single class.
    The results are model.npz, metrics.json and report.html.
    """
    from snn_ww.cli.classes import describe_classes
    from snn_ww.cli.outputs import claimed, folder_for, resumable
    from snn_ww.cli.results import RunFolder
    from snn_ww.cli.warming import map_compiled_meanwhile
    from snn_ww.data.signals.content import NOUNS
    from snn_ww.job import plan_job
    from snn_ww.support.sensed import sense_of

    given = options.parameters(settings, backend=backend, random_state=seed, verbose=not quiet)
    job = plan_job(data, preset, labels, label_file, **given)
    with folder_for(out) as folder, claimed((files := RunFolder.at(folder)).model):
        files.check(job, overwrite)
        echo(describe_classes(job.data))
        with resumable(folder), map_compiled_meanwhile(job.model):
            metrics = files.fill(job, overwrite).metrics
    noun = NOUNS[sense_of(job.data.test_images)]
    if metrics["accuracy"] is None:
        echo(f"No accuracy: {f'the test {noun} have' if job.n_labels else 'the map has'} no labels")
    else:
        echo(
            f"Accuracy {metrics['accuracy']:.2%} on {metrics['n_test']:,} test {noun} with "
            f"{job.n_labels:,} labels, in {metrics['seconds']:.1f} s on {job.model.backend}"
        )
    echo(f"Report: {files.report}")


def train(
    data: options.Data = "sample",
    preset: options.Preset = None,
    backend: options.Backend = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The model file. By default in a new folder in runs/."),
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Learn from images without labels, and save the model."""
    from snn_ww.cli import outputs
    from snn_ww.cli.inputs import open_images
    from snn_ww.cli.warming import map_compiled_meanwhile
    from snn_ww.data.datasets import sense_at
    from snn_ww.data.signals.content import NOUNS
    from snn_ww.estimators import WhatWhereSOM
    from snn_ww.support.sensed import sense_of

    given = options.parameters(settings, backend=backend, random_state=seed, verbose=not quiet)
    model = WhatWhereSOM.from_preset(USUAL[sense_at(data)] if preset is None else preset, **given)
    model.check_training()
    if out:
        refuse_existing(out, overwrite)
    images = open_images(data, "train", model.image_shape, labelled=False).images
    with outputs.folder_for(out.parent if out else None) as folder:
        path = out or folder / "model.npz"
        with outputs.claimed(path), outputs.resumable(path), map_compiled_meanwhile(model):
            outputs.from_checkpoint(lambda at: model.fit(images, checkpoint=at), path, overwrite)
            outputs.save_trained(model, path, overwrite)
    echo(f"Learned from {len(images):,} {NOUNS[sense_of(images)]}. Model: {path}")
