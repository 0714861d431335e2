"""Sounds from WAV and FLAC files, and from arrays."""

import re
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.data.images import named
from snn_ww.data.signals.content import Sound
from snn_ww.support import limits
from snn_ww.support.values import expect

SUFFIXES = ".wav", ".flac"

MOST_CHANNELS, RATES = 64, (1000, 1_000_000)

OPEN_ENDED = 0x7FFF_0000
"""A program that writes WAV to a pipe cannot know the length, and states at least these bytes."""


def is_sound_with_rate(item: Any) -> bool:
    """Whether it is (samples, rate) as soundfile gives them, or (rate, samples) as SciPy does."""
    if not isinstance(item, tuple) or len(item) != 2:
        return False
    rates = [part for part in item if isinstance(part, Real) and float(part) >= RATES[0]]
    return len(rates) == 1 and any(getattr(part, "ndim", 0) in (1, 2) for part in item)


def as_sound(item: Any) -> Sound:
    """A checked sound, from samples with or without their rate. Channels may be on either axis."""
    samples, rate = item, None
    if isinstance(item, Sound) or is_sound_with_rate(item):
        samples, rate = item[::-1] if isinstance(item[0], Real) else item
    samples = np.asarray(samples)
    expect(samples.dtype.kind in "iuf", "samples that are numbers", f"the type {samples.dtype}")
    if samples.ndim == 2 and samples.shape[1] > MOST_CHANNELS:
        samples = samples.T
    samples = samples[:, None] if samples.ndim == 1 else samples
    fits = samples.ndim == 2 and 1 <= samples.shape[1] <= MOST_CHANNELS
    expect(fits, f"samples in 1 to {MOST_CHANNELS} channels", f"the shape {samples.shape}")
    middle = np.iinfo(samples.dtype).max // 2 + 1 if samples.dtype.kind == "u" else 0
    samples = np.subtract(samples, middle, dtype=np.float32)
    expect(np.isfinite(samples).all(), "finite samples", "NaN or inf")
    if rate is not None:
        expect(RATES[0] <= rate <= RATES[1], "a rate from 1 kHz to 1 MHz", f"{rate:g} Hz")
    return Sound(samples, None if rate is None else float(rate))


def check_length(seconds: float) -> None:
    if seconds > limits.SIGNAL_SECONDS:
        raise ValueError(
            f"expected at most {limits.SIGNAL_SECONDS} s in one recording, got {seconds:,.6g} s: "
            "cut it, or feed it to a stream"
        )


def read_sound(path: Path) -> Sound:
    """The whole of a file."""
    [sound] = sound_pieces(path, None)
    return sound


def sound_pieces(path: Path, seconds: float | None = 10) -> Iterator[Sound]:
    """A file in pieces of so many seconds, or in one. A damaged file raises ValueError."""
    import soundfile

    with named(path), path.open("rb") as content:
        try:
            with soundfile.SoundFile(content.fileno(), closefd=False) as file:
                # libsndfile reads what is there of a truncated WAV file, and only notes the rest.
                short = re.search(r"data : (\d+) \(should be (\d+)\)", file.extra_info)
                if short and int(short[2]) < int(short[1]) < OPEN_ENDED:
                    raise ValueError(f"the file is truncated after {short[2]} of {short[1]} bytes")
                if seconds is None:
                    check_length(file.frames / file.samplerate)
                size = round(seconds * file.samplerate) if seconds else file.frames or 1
                for first in range(0, file.frames or 1, size):
                    samples = file.read(size, "float32", always_2d=True)
                    if len(samples) < min(size, file.frames - first):
                        raise ValueError("the file is truncated")
                    yield as_sound(Sound(samples, file.samplerate))
        except soundfile.LibsndfileError as error:
            cause = f"is truncated, damaged, or neither WAV nor FLAC: {error.error_string}"
            raise ValueError(f"the file {cause}") from None
