"""From a sound to its cochleagram: the level in each band, over the word's own time."""

from functools import lru_cache

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from snn_ww.data.senses.form import SignalForm
from snn_ww.data.signals.content import Sound
from snn_ww.data.signals.sounds import check_length
from snn_ww.parameters.bounds import Band, ImageSide, SampleRate
from snn_ww.support.parallel import slices
from snn_ww.support.sensed import Sensed

SHEET, BAND = (40, 28), (100.0, 3800.0)
"""By default, the bands and the moments of a cochleagram, and the lowest and highest hertz."""

FRAME, HOP = 0.025, 0.005
"""The seconds over which a level is measured, and those from one measurement to the next."""

RANGE = 54.0
"""The decibels below a sound's peak at which its cochleagram is 0."""

FAINT, FADING = 36.0, 21.0
"""A moment so many decibels below the loudest takes no time in the word's frame. It takes its
full time from so many decibels above that."""

TILT = 0.3
"""The power of the frequency by which a band is weighted, since speech is weak in the high ones."""

STEADY, STEADY_SPREAD, ABOVE_NOISE = 0.2, 3.0, 4.0
"""Background noise is at least so many seconds within so many decibels of the quietest level, and
a word rises so many decibels above it."""


class Cochlea(SignalForm):
    """Turns a sound into a picture, with a row for each band and a column for each moment.

    The highest band is the first row. Levels are in decibels below the sound's peak, and time is
    that of the word alone, so neither loudness nor the silence around it matters.

    Parameters
    ----------
    sheet : the number of bands, and of moments.
    band : the lowest and the highest frequency, in hertz. Between them the bands are evenly
        spaced on the mel scale.
    sample_rate : that of samples which come without one, in hertz.
    """

    sheet: tuple[ImageSide, ImageSide] = SHEET
    band: Band = BAND
    sample_rate: SampleRate | None = None

    sense = "sound"

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.sheet

    def rate_of(self, sound: Sound) -> float:
        """The sound's own rate, or else `sample_rate`."""
        if (rate := sound.rate or self.sample_rate) is None:
            raise ValueError(
                "expected a sound's rate, got bare samples: pass (samples, rate), or set "
                "sample_rate"
            )
        return rate

    def power(self, samples: np.ndarray, rate: float, starts: np.ndarray) -> np.ndarray:
        """The power of all channels in the frames that begin at `starts`, as (frames, bands)."""
        window, length, filters = _filters(rate, self.band, self.sheet[0])
        frames, parts = sliding_window_view(samples, len(window), axis=0), []
        for part in slices(len(starts), 256):
            chosen = frames[starts[part]]
            spectra = scipy.fft.rfft((chosen - chosen.mean(axis=2, keepdims=True)) * window, length)
            heard = spectra[..., : len(filters)]
            parts.append((heard.real**2 + heard.imag**2).sum(axis=1) @ filters)
        return np.concatenate(parts)

    def sensed(self, signal: Sound) -> Sensed:
        samples, rate = signal.samples, self.rate_of(signal)
        check_length(len(samples) / rate)
        silent = Sensed.of("sound", np.zeros((1, *self.sheet)), "silent")
        if not len(heard := np.flatnonzero(samples.any(axis=1))):
            return silent
        samples = samples[heard[0] : heard[-1] + 1] / np.abs(samples).max()
        margin = round(FRAME * rate)
        samples = np.pad(samples - samples.mean(axis=0), ((margin, margin), (0, 0)))
        starts = np.arange(0, len(samples) - margin, HOP * rate).astype(int)
        power = self.power(samples, rate, starts)
        if power.max() < 1e-9:
            return silent
        shares = _shares_of_time(decibels(power.sum(axis=1)))
        levels = np.maximum(1 + (decibels(power) - decibels(power.max())) / RANGE, 0)
        word = HOP * np.flatnonzero(shares)[[0, -1]] + (heard[0] - margin / 2) / rate
        notes = [f"heard from {max(word[0], 0):.2f} to {word[1]:.2f} s"]
        notes += [f"nothing above {rate / 2:g} Hz"] * (rate / 2 < self.band[1])
        picture = _resampled(levels, shares, self.sheet[1]).T[::-1]
        return Sensed.of("sound", picture[None], "; ".join(notes))


def decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power + 1e-30)


@lru_cache(maxsize=16)
def _filters(
    rate: float, band: tuple[float, float], count: int
) -> tuple[np.ndarray, int, np.ndarray]:
    """A frame's window, the length of its transform, and triangles as (frequencies, bands)."""
    window = np.hanning(round(FRAME * rate)).astype(np.float32)
    length = scipy.fft.next_fast_len(round(2.5 * len(window)), real=True)
    hertz = np.arange(length // 2 + 1) * rate / length
    mels, (low, high) = np.log1p(hertz[hertz <= band[1]] / 700), np.log1p(np.divide(band, 700))
    away = (mels[:, None] - low) / (high - low) * (count + 1) - np.arange(1, count + 1)
    weights = np.maximum(1 - np.abs(away), 0) * (hertz[: len(mels), None] / 1000) ** TILT
    return window, length, (weights / (length * len(window))).astype(np.float32)


def _shares_of_time(loudness: np.ndarray) -> np.ndarray:
    """How much each frame counts towards the word's time, from 0 for silence to 1."""
    smooth = scipy.ndimage.uniform_filter1d(loudness, 9)
    noise = np.quantile(smooth, 0.2)
    is_steady = HOP * np.count_nonzero(np.abs(smooth - noise) < STEADY_SPREAD / 2) >= STEADY
    shares = np.clip((loudness - loudness.max() + FAINT) / FADING, 0, 1)
    if is_steady and noise + 3 * ABOVE_NOISE < loudness.max():
        shares *= np.clip((loudness - noise) / ABOVE_NOISE - 1, 0, 1)
    return shares


def _resampled(levels: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    """The mean levels in `count` equal parts of the time, of which each frame has its share."""
    levels, shares = levels[shares > 0], shares[shares > 0]
    ends = np.cumsum(shares, dtype=float) * (count / shares.sum(dtype=float))
    overlaps = np.diff(np.clip(ends - np.arange(count)[:, None], 0, 1), prepend=0)
    return np.clip(overlaps @ levels, 0, 1)
