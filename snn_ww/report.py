"""One self-contained HTML page on a trained model and its test."""

from base64 import b64encode
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from importlib.resources import files
from io import BytesIO
from math import isqrt, prod
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined
from matplotlib import rc_context, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from snn_ww import plots
from snn_ww.data import Images, as_labels, is_labelled
from snn_ww.data.signals.content import NOUNS
from snn_ww.network import retina, sensors
from snn_ww.parameters.simulation import INTACT
from snn_ww.plots import canvas
from snn_ww.plots.confusion import confusion_counts
from snn_ww.plots.parts import WHERE_LAYERS, features_of, map_of, require_images
from snn_ww.recording.populations import groups_of, sizes
from snn_ww.support.files import PathLike, atomic, refuse_existing
from snn_ww.support.sensed import sense_of

MAP_PIXELS, MAP_IMAGES = 2_400_000, 3000
"""The map's pictures are chosen from at most this many pixels, and this many images."""

RASTER_SECONDS = 400
"""The raster spans at most this much simulated time: 128 x 128 pixels in the latency coding."""

RASTER_SIZES = {"event": (3, 20_000), "brian2": (1, 800), "brian2-runtime": (1, 800)}
"""The most images, and the most fixations, to record on each backend."""

SHOWN = {
    "events": " Above are the events in each time bin, ON in red and OFF in blue.",
    "sound": " Above are the cochleagrams, in which frequency runs up and time to the right.",
    "trains": " Above are the spike counts, with a row for each cell and time to the right.",
}
"""What the pictures above a raster are, unless they are images."""

PAGE_SETTINGS: tuple[Any, ...] = ("figure.figsize", "font.size", "savefig.transparent")
"""The Matplotlib settings that stay at their defaults, because the pictures are for a web page."""


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    png: str
    """In base 64."""


def write_report(
    path: PathLike,
    model: Any,
    images: Any,
    labels: Any,
    predictions: Any,
    metrics: Mapping[str, Any],
    overwrite: bool = False,
) -> None:
    """Write the report on a trained `WhatWhereSOM`.

    Parameters
    ----------
    images : the test images.
    labels, predictions : one for each image, or None.
    metrics : the content of metrics.json. Its `accuracy` may be None.
    """
    refuse_existing(path, overwrite)
    sheet, network = map_of(model), model.network_
    require_images(model)
    images = model.preprocessing_.open(images)
    labels, predictions = (
        None if y is None else as_labels(y, len(images)) for y in (labels, predictions)
    )
    learned = f"Weights of the model, whose backend is {model.backend}."
    classes = []
    # The page sets the pictures' sizes, and its table of classes spells every name out.
    with rc_context({key: rcParamsDefault[key] for key in PAGE_SETTINGS}), canvas.any_script():
        pictures = _rasters(model, images)
        if features_of(network):
            pictures.append(_picture("Learned features", learned, plots.what_features(model)))
        if any(isinstance(layer, WHERE_LAYERS) for layer in network):
            pictures.append(_picture("Place fields", learned, plots.place_fields(model)))
        pictures.append(_map(model, images))
        if labels is not None and predictions is not None and is_labelled(labels).any():
            caption = f"Predicted on the {model.backend} backend. A silent image counts as wrong."
            matrix = plots.confusion_matrix(labels, predictions)
            pictures.append(_picture("Confusion matrix", caption, matrix))
            names, counts = confusion_counts(labels, predictions)
            rows = zip(names, counts.sum(axis=1), counts.diagonal(), counts[:, -1], strict=True)
            classes = [row for row in rows if row[1]]

    inner = {layer.label for layer in network.layers[:-1] if not isinstance(layer, sensors.Sensor)}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string((files("snn_ww") / "report.html.j2").read_text("utf-8"))
    page = template.render(
        metrics=metrics,
        parameters=metrics.get("parameters") or model.get_params(),
        model=model,
        noun=NOUNS[sense_of(images)],
        cells={
            name: size
            for name, size in sizes(groups_of(network, "latency")).items()
            if name in inner
        },
        sheet=sheet,
        pictures=pictures,
        classes=classes,
    )
    with atomic(path, overwrite) as file:
        file.write(page.encode(errors="replace"))  # a file name need not be valid Unicode


def _picture(title: str, caption: str, drawn: Figure | Axes) -> Picture:
    png = BytesIO()
    figure = canvas.whole_figure(drawn)
    figure.savefig(png, format="png", dpi=canvas.DPI)
    canvas.close(figure)
    return Picture(title, caption, b64encode(png.getvalue()).decode())


def _rasters(model: Any, images: Images) -> list[Picture]:
    """The first images' spikes, and one fixation among them."""
    spiking = copy(model).set_params(verbose=False)
    source = f"Recorded on the {model.backend} backend."
    if model.backend == "rate":
        spiking.set_params(backend="event")
        source = "The rate backend has no spikes: these come from a copy of the model on event."
    count, most = RASTER_SIZES[spiking.backend]
    shown, window = model.preprocessing_.apply(images[:count]), model.network_.window
    most = min(most, round(RASTER_SECONDS / (spiking.start_run().backend.cycle_steps * model.dt)))
    fitting = np.count_nonzero(retina.fixate(shown, window).starts[1:] <= most) if window else count
    if not fitting and sense_of(shown) == "images":
        side = max(isqrt(most) - window + 1, 1)
        top, left = (max((length - side) // 2, 0) for length in shown.shape[1:3])
        centre = np.zeros_like(shown[0])
        centre[top : top + side, left : left + side] = 1
        shown = shown * centre
        source += f" To keep it short, only the image's central {side} x {side} pixels were shown."
    source += SHOWN.get(sense_of(shown), "")
    recording = spiking.record(shown[: max(fitting, 1)])
    pictures = [_picture("Spikes of every layer", source, plots.raster(recording))]
    if "what" in recording.lags and len(what := recording["what"]):
        middle = what.times[len(what) // 2]
        fixation = int(np.searchsorted(recording.fixation_times, middle, "right")) - 1
        caption = f"Grey spikes belong to the fixations before and after. {source}"
        zoomed = plots.raster(recording, fixation=fixation)
        pictures.append(_picture("One fixation", caption, zoomed))
    return pictures


def _intact(model: Any) -> Any:
    """A copy on the fastest circuit, whatever the model runs on."""
    times = {name: getattr(type(model), name) for name in ("fixation_time", "map_time")}
    intact = copy(model).set_params(**INTACT, **times)
    coding = "regular" if model.network_.clocked else "latency"
    return intact.set_params(backend="event", coding=coding, verbose=False)


def _map(model: Any, images: Images) -> Picture:
    count = min(len(images), MAP_IMAGES, MAP_PIXELS // prod(model.preprocessing_.shape))
    rows = np.linspace(0, len(images) - 1, count).astype(int)
    intact = _intact(model)
    caption = (
        f"Each cell shows the nearest of {count:,} test {NOUNS[sense_of(images)]}, "
        f"encoded on the event backend with the {intact.coding} coding."
    )
    return _picture("The map", caption, plots.labelled_map(intact, images[rows]))
