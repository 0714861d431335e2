"""The commands that use a saved model: predict, raster, compare and export."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from snn_ww.cli import options
from snn_ww.support.files import file_format, refuse_existing, write_json


def predict(
    path: options.Model,
    sources: Annotated[list[str], Argument(metavar="INPUT", help=f"{options.SOURCES}.")],
    false_alarm: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help='Answer "unknown" to what is novel, and to this share of familiar images.',
        ),
    ] = None,
    stream: Annotated[
        bool, Option("--stream", help="Answer for each window or word of long recordings.")
    ] = False,
    window: Annotated[
        float | None, Option(metavar="SECONDS", help="The length of a stream's windows.")
    ] = None,
    hop: Annotated[
        float | None, Option(metavar="SECONDS", help="From one window to the next.")
    ] = None,
    backend: options.Backend = None,
    settings: options.Settings = None,
    quiet: options.Quiet = False,
) -> None:
    """Classify images or signals, and print CSV.

    The columns are image, label, confidence, winner, status and preprocessing, which says what was
    done to the image. The status is "ok", "unknown", "silent" for a blank image, or "several" for
    figures side by side.
    """
    from snn_ww.cli.inputs import open_each, open_model
    from snn_ww.cli.predictions import write_predictions, write_stream
    from snn_ww.model.what_where import Predictor

    given = options.parameters(settings, backend=backend, false_alarm=false_alarm, verbose=False)
    model = open_model(path, given, Predictor)
    if stream:
        return write_stream(model, sources, sys.stdout, window, hop)
    options.refuse_idle("without --stream", {"--window": window, "--hop": hop})
    write_predictions(model, open_each(sources, model.preprocessing_.shape), sys.stdout, not quiet)


def raster(
    path: options.Model,
    source: options.Input = "sample",
    count: options.Count = 1,
    first: Annotated[int, Option(metavar="N", help="Skip this many images.")] = 0,
    start: Annotated[float | None, Option(metavar="SECONDS", help="Draw from here.")] = None,
    stop: Annotated[float | None, Option(metavar="SECONDS", help="Draw up to here.")] = None,
    fixation: Annotated[int | None, Option(metavar="N", help="Draw this fixation alone.")] = None,
    layers: Annotated[
        list[str] | None,
        Option("--layer", metavar="NAME", help="A layer to record. Repeatable; by default all."),
    ] = None,
    backend: options.Backend = None,
    settings: options.Settings = None,
    out: Annotated[Path, Option(metavar="FILE", help="The picture.")] = Path("raster.png"),
    spikes: Annotated[
        Path | None, Option(metavar="FILE", help="Also export the spikes, as NPZ or CSV.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw the spikes of every layer."""
    from snn_ww import export as exporting
    from snn_ww import plots
    from snn_ww.cli.inputs import open_images, open_model, take_images

    given = options.parameters(settings, backend=backend, verbose=False)
    options.refuse_false_alarm(given)
    model = open_model(path, given)
    for target in filter(None, (out, spikes)):
        refuse_existing(target, overwrite)
    if spikes:
        file_format(spikes, exporting.FORMATS)
    found = open_images(source, "test", model.preprocessing_.shape, labelled=False)
    recording = model.record(take_images(found, count, first).images, layers or None)
    plots.save(plots.raster(recording, start=start, stop=stop, fixation=fixation), out, overwrite)
    echo(f"Raster: {out}")
    if spikes:
        exporting.write(recording, spikes, overwrite=overwrite)
        echo(f"Spikes: {spikes}")


def compare(
    path: options.Model,
    source: options.Input = "sample",
    backends: Annotated[
        list[str] | None,
        Option(
            "--backend",
            metavar="NAME[:CODING]",
            help="Twice, for sides A and B; or once, to compare with rate. By default rate, event.",
        ),
    ] = None,
    count: options.Count = 100,
    label_file: options.LabelFile = None,
    unseen: options.Unseen = False,
    settings: options.Settings = None,
    set_a: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Like --set, for side A alone.")
    ] = None,
    set_b: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Like --set, for side B alone.")
    ] = None,
    out: options.Folder = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Compare two backends or codings, layer by layer.

    Prints a table, and writes comparison.json and comparison.png. The images are drawn from all
    classes, and only those that the model has not learned from count towards its accuracy.
    """
    from snn_ww import compare as comparing
    from snn_ww import plots
    from snn_ww.cli.inputs import open_images, open_model, take_unseen
    from snn_ww.cli.outputs import claimed, folder_for
    from snn_ww.cli.table import comparison_table
    from snn_ww.compare.sides import side
    from snn_ww.plots.comparison import comparison

    backends = backends or []
    if len(backends) > 2:
        raise ValueError(f"expected --backend at most twice, got it {len(backends)} times")
    # A setting may replace a default backend, but not one that an option names.
    defaults, named = ("rate", "event"), [{}, {}, *map(side, backends)][-2:]
    a, b = (
        side(default) | options.parameters([*(settings or ()), *(own or ())], **given)
        for default, given, own in zip(defaults, named, (set_a, set_b), strict=True)
    )
    options.refuse_false_alarm(a | b)
    model = open_model(path, {"verbose": not quiet})
    if model.readout_.labels is None:
        options.refuse_idle("on a model without labels", {"--label-file": label_file})
    found = open_images(source, "test", model.preprocessing_.shape, label_file)
    found = take_unseen(found, count, model)
    with folder_for(out) as folder, claimed(numbers := folder / "comparison.json"):
        for target in (numbers, picture := folder / "comparison.png"):
            refuse_existing(target, overwrite)
        result = comparing.compare(model, found.images, a, b, found.labels, unseen)
        write_json(numbers, result, overwrite)
        echo(comparison_table(result))
        plots.save(comparison(result), picture, overwrite=overwrite)
    echo(f"\nResults: {numbers}, {picture}")


def export(
    path: options.Model,
    out: Annotated[Path, Option(metavar="FILE", help="The graph, ending in .nir.")],
    weight_bits: Annotated[
        int | None,
        Option(metavar="N", help="Round the weights to N bits. By default as the model does."),
    ] = None,
    settings: options.Settings = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a retinotopic model as a NIR graph, for other simulators.

    The graph takes the retina's spikes and gives the map's, in steps of 1 ms.
    """
    from snn_ww.cli.inputs import open_model
    from snn_ww.export import write_nir
    from snn_ww.parameters.simulation import PERTURBATIONS

    given = options.parameters(settings, weight_bits=weight_bits)
    idle = {f"--set {name}": True for name in given if name not in PERTURBATIONS}
    options.refuse_idle("on the graph", idle)
    file_format(out, (".nir",))
    refuse_existing(out, overwrite)
    model = open_model(path, given | {"backend": "event"})  # `rate` has no coarse weights
    try:
        write_nir(model.to_nir(), out, overwrite)
    except ImportError as error:
        raise ValueError(str(error)) from error
    echo(f"Graph: {out}")
