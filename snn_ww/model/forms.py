"""Choosing what brings a model's inputs into the form that its network takes."""

from typing import Any

from snn_ww.data import Preprocessing, training_images
from snn_ww.data.channels import in_channels
from snn_ww.data.reader import as_inputs
from snn_ww.data.senses import Camera, Cochlea, Histogram, SignalForm
from snn_ww.data.senses.form import KEPT_FOR_LEARNING
from snn_ww.data.signals.content import NOUNS, Signals
from snn_ww.network.columns import STEP
from snn_ww.network.encoder_keywords import EncoderKeywords
from snn_ww.support.sensed import sense_of
from snn_ww.support.values import expect

KEYWORDS = {
    "images": ("image_shape", "preprocess", "channels", "photo_side"),
    "events": ("image_shape", "time_bins"),
    "sound": ("image_shape", "sample_rate", "band"),
    "trains": ("time_bins",),
}
"""The keywords that shape the inputs of each sense."""


def learn_form(X: Any, given: EncoderKeywords, channels: int | None = None) -> tuple[Any, Any]:
    """The `Preprocessing` or the sensor that these training inputs call for; and them, opened.

    `channels` is what images get if the keywords leave that open.
    """
    expected = given.sensor or ("sound" if given.sample_rate else None)
    inputs = as_inputs(X, given.image_shape, expected)
    sense = sense_of(inputs)
    if given.sensor not in (None, sense):
        raise ValueError(f"expected {NOUNS[given.sensor]} for this model, got {NOUNS[sense]}")
    for name in {name for names in KEYWORDS.values() for name in names} - {*KEYWORDS[sense]}:
        if (value := getattr(given, name)) != getattr(EncoderKeywords, name):
            raise ValueError(f"{name} has no effect on {NOUNS[sense]}: leave it out, got {value!r}")
    if sense != "images":
        form = _sensor(inputs, given)
        return form, form.open(inputs, KEPT_FOR_LEARNING)
    images = training_images(inputs, given.image_shape)
    settings = given.preprocess, given.channels or channels, given.photo_side
    preprocessing = Preprocessing.learn(images, given.image_shape, *settings)
    return preprocessing, in_channels(images, preprocessing.channels)


def _sensor(signals: Any, given: EncoderKeywords) -> SignalForm:
    expect(isinstance(signals, Signals), "signals to learn from", "some that are sensed already")
    if signals.sense == "trains":
        return Histogram.learn(signals, given.time_bins)
    if signals.sense == "events":
        steps = round(given.duration / STEP) if given.is_retinotopic() else Camera.steps
        return Camera.learn(signals, given.image_shape, given.time_bins, steps)
    sheet, band = given.image_shape or Cochlea.sheet, given.band or Cochlea.band
    return Cochlea(sheet, band, given.sample_rate)
