"""One word gives one cochleagram, however it was recorded or saved."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile
from scipy.signal import resample_poly
from signals import RATE, examples, trained, untrained

from snn_ww.data.senses import Cochlea

WORD = examples("speech")[0][0][0]


def heard(source):
    return Cochlea().apply(source)[0]


@pytest.mark.parametrize("hertz", [300, 1000, 3000])
def test_a_tone_lies_in_the_row_of_its_frequency(hertz):
    low, high = np.log1p(np.array(Cochlea.band) / 700)
    bands = Cochlea.sheet[0]
    centres = 700 * np.expm1(np.linspace(high, low, bands + 2)[1:-1])
    row = heard((np.sin(2 * np.pi * hertz * np.arange(4000) / RATE), RATE)).sum(axis=1).argmax()
    assert row == np.abs(np.log((centres + 700) / (hertz + 700))).argmin()


@given(st.integers(0, 20_000), st.integers(0, 20_000), st.sampled_from([2.0**-20, 1, 2**15]))
def test_silence_and_loudness_change_nothing(before, after, loudness):
    assert (heard((loudness * np.pad(WORD, (before, after)), RATE)) == heard((WORD, RATE))).all()


@pytest.mark.parametrize("level", [1e-4, 1e-2, 0.05])
def test_a_noisy_silence_is_no_part_of_the_word(level):
    noise = np.random.default_rng(0).normal(0, level * WORD.std(), len(WORD) + 20_000)
    noisy = np.pad(WORD, (4000, 16_000)) + noise + 0.01
    tracks = (heard((each, RATE))[:, 2:-2].argmax(axis=0) for each in (WORD, noisy))
    assert np.abs(np.subtract(*tracks)).mean() < 1


@pytest.mark.parametrize(
    ("name", "rate", "depth", "gains"),
    [
        ("a.wav", 8000, "PCM_16", [1]),
        ("a.WAV", 11_025, "PCM_24", [1, -1]),
        ("a.wav", 44_100, "FLOAT", [0, 30]),
        ("a.wav", 96_000, "PCM_32", [0.001] * 6),
        ("a.flac", 48_000, "PCM_24", [1, 0.5]),
        ("a.flac", 16_000, "PCM_16", [1]),
    ],
)
def test_rate_depth_and_channels_change_little(name, rate, depth, gains, tmp_path):
    samples = np.outer(resample_poly(WORD, rate, RATE), gains)
    soundfile.write(tmp_path / name, samples, rate, depth, format=name[2:])
    assert np.abs(heard(tmp_path / name) - heard((WORD, RATE))).mean() < 0.01


def test_arrays_come_as_their_libraries_give_them(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.c_[WORD, WORD] * 3, RATE, "PCM_U8")
    samples, rate = soundfile.read(path)
    for source in (wavfile.read(path), (samples, rate), [(samples.T, rate)]):
        np.testing.assert_allclose(heard(source), heard(path), atol=1e-4)


def test_bare_samples_need_a_rate():
    sounds, labels = examples("speech")
    bare, model = [samples for samples, _ in sounds], trained("speech")
    with pytest.raises(ValueError, match=r"sound 0: .*set sample_rate"):
        model.predict(bare)
    told = untrained("speech", sample_rate=RATE).fit(bare, labels)
    assert told.network_ == model.network_ and told.predict(bare[0]) == model.predict(sounds[0])


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(5000), np.full(5000, 0.3)])
def test_a_sound_without_a_change_is_silent(samples):
    assert trained("speech").predict((samples, RATE)).tolist() == [-1]


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_truncated_and_foreign_files_are_refused(name, tmp_path):
    soundfile.write(path := tmp_path / name, np.tile(WORD, 5), RATE)
    for content in (path.read_bytes()[:-1000], b"", b"Dear reader, " * 100):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=rf"^\S*{name}: the file is truncated[^\n]*$"):
            heard(path)


def test_a_wav_file_from_a_pipe_is_whole(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", WORD, RATE)
    whole, content = heard(path), path.read_bytes()
    path.write_bytes(content[:40] + b"\xff" * 4 + content[44:])
    assert (heard(path) == whole).all()


@pytest.mark.parametrize(
    ("sound", "message"),
    [
        ((np.ones(61 * RATE), RATE), "at most 60 s"),
        ((np.append(WORD, np.nan), RATE), "finite samples"),
        ((np.ones((100, 100)), RATE), "1 to 64 channels"),
    ],
)
def test_bad_sounds_are_refused(sound, message):
    with pytest.raises(ValueError, match=f"sound 0: .*{message}"):
        heard([sound])
