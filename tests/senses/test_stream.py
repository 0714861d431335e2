"""A stream answers as `predict` would for its windows, in any chunks and in bounded memory."""

import tracemalloc
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from signals import RATE, examples, trained, write_n_mnist

from simulations.experiments.order import EVENT
from snn_ww.model.stream import TimedAnswers

SIZES = {"events": (0.6, 0.3), "speech": (), "trains": (0.6, 0.3)}
STARTS = np.array([0, 1.2, 2.4, 4.8, 6.0, 7.2])


@cache
def long_recording(preset):
    """Six examples that begin at the STARTS, as an array with time along its first axis."""
    signals, rng = examples(preset, 1, 6)[0], np.random.default_rng(0)
    if preset == "speech":
        samples = rng.normal(0, 1e-4, 8 * RATE)
        for start, (word, _) in zip(STARTS, signals, strict=True):
            samples[round(start * RATE) :][: len(word)] += word
        return samples
    if preset == "trains":
        rows = np.vstack([np.c_[t + s, c] for s, (t, c) in zip(STARTS, signals, strict=True)])
        return rows[rows[:, 0].argsort()]
    events = np.concatenate(signals)
    firsts = np.rint(1e6 * STARTS).astype(int) - [each["t"][0] for each in signals]
    events["t"] += firsts.repeat(list(map(len, signals)))
    return events


def streamed(preset, cuts=(), recording=None, sizes=None):
    recording = long_recording(preset) if recording is None else recording
    stream, parts = trained(preset).stream(*sizes or SIZES[preset]), []
    for start, stop in pairwise([0, *cuts, len(recording)]):
        chunk = recording[start:stop]
        chunk = (chunk, RATE) if preset == "speech" else chunk
        parts.append(stream.feed(tuple(chunk.T) if preset == "trains" else chunk))
    return TimedAnswers.join([*parts, stream.close()])


def assert_same(a, b):
    assert len(a.starts) >= 6
    for one, other in zip(a, b, strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(
    ("preset", "sizes"), [*((preset, None) for preset in SIZES), ("speech", (0.5, 0.3))]
)
@settings(max_examples=10)
@given(st.lists(st.floats(0, 1), max_size=40))
def test_the_chunks_change_no_answer(preset, sizes, shares):
    cuts = sorted(round(share * len(long_recording(preset))) for share in shares)
    assert_same(streamed(preset, cuts, sizes=sizes), streamed(preset, sizes=sizes))


@pytest.mark.parametrize("preset", SIZES)
def test_each_example_is_answered_at_its_time(preset):
    answers, (signals, labels) = streamed(preset), examples(preset, 1, 6)
    nearest = np.abs(answers.starts - STARTS[:, None]).argmin(axis=1)
    np.testing.assert_allclose(answers.starts[nearest], STARTS, atol=0.03)
    assert answers.classes[nearest].tolist() == labels.tolist()
    if preset == "speech":
        assert len(answers.starts) == 6
    else:
        assert answers.winners[nearest].tolist() == trained(preset).winners(signals).tolist()
        assert not ((answers.starts > 3.1) & (answers.stops < 4.7)).any()  # nothing happens then


def test_answers_come_before_the_recording_ends():
    stream = trained("speech").stream()
    assert len(stream.feed((long_recording("speech")[:RATE], RATE)).classes) == 1
    assert len(stream.close().classes) == 0
    with pytest.raises(ValueError, match="closed"):
        stream.feed((np.zeros(10), RATE))


def test_a_word_alone_is_a_stream_and_noise_is_none():
    word, noise = examples("speech", 1, 6)[0][1][0], np.random.default_rng(0).normal(size=70_000)
    assert streamed("speech", recording=word).classes.tolist() == [1]
    assert streamed("speech", recording=noise).classes.tolist() == []


def test_a_clock_may_wrap_and_events_may_be_a_little_late():
    events = long_recording("events")
    delays = np.random.default_rng(0).integers(0, 9000, len(events)) * (events["t"] > 0)
    late = events[(events["t"] + delays).argsort(kind="stable")]
    late["t"] = (late["t"] - 1_300_000) % 2**32
    assert_same(streamed("events", range(0, len(events), 97), late), streamed("events"))


def test_a_chunk_out_of_order_is_refused_and_the_stream_goes_on():
    events, stream = long_recording("events"), trained("events").stream(*SIZES["events"])
    first = stream.feed(events[:2000])
    with pytest.raises(ValueError, match="in order of time"):
        stream.feed(events[:100])
    rest = stream.feed(events[2000:]), stream.close()
    assert_same(TimedAnswers.join([first, *rest]), streamed("events"))


def test_files_are_streamed(tmp_path):
    write_n_mnist(tmp_path / "a.bin", long_recording("events"))
    soundfile.write(tmp_path / "a.wav", long_recording("speech"), RATE, "FLOAT")
    for preset, name in (("events", "a.bin"), ("speech", "a.wav")):
        stream = trained(preset).stream(*SIZES[preset])
        found = TimedAnswers.join([stream.feed(tmp_path / name), stream.close()])
        assert_same(found, streamed(preset))


@pytest.mark.parametrize("preset", ["events", "speech"])
def test_memory_does_not_grow_with_the_recording(preset):
    stream, rng, held = trained(preset).stream(), np.random.default_rng(0), []
    events = np.zeros(20_000, EVENT)
    events["x"], events["y"] = rng.integers(0, 12, (2, len(events)))
    tracemalloc.start()
    for second in range(40):
        events["t"] = 10**6 * second + 50 * np.arange(len(events))
        stream.feed(events if preset == "events" else (rng.normal(size=4 * RATE), 4 * RATE))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held[30:]) - max(held[:10]) < 1_000_000  # all of it would take over 3.8 MB


@pytest.mark.parametrize("sizes", [(0, None), (61, None), (0.2, 0.3), (np.nan, None)])
def test_impossible_windows_are_refused(sizes):
    with pytest.raises(ValueError, match=r"expected a (window|hop)"):
        trained("events").stream(*sizes)
