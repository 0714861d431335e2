"""Event recordings as cameras, files and Tonic give them reach the network as the same spikes."""

from dataclasses import replace

import faery
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from signals import examples, trained, write_n_mnist

from simulations.experiments.order import EVENT
from snn_ww import load_dataset, read_images
from snn_ww.data.senses import Camera
from snn_ww.support import limits

CAMERA = Camera((12, 12), (12, 12), time_bins=3, steps=400)
BAR = examples("events")[0][0]


def spikes_of(source, camera=CAMERA):
    [spikes] = camera.apply(source).spikes
    return sorted(map(tuple, spikes.T.tolist()))


def changed(events, **fields):
    parts = {name: events[name] for name in "xytp"} | fields
    return np.rec.fromarrays(list(parts.values()), names=list(parts)).view(np.ndarray)


def test_each_event_fires_its_cell_in_its_own_millisecond():
    rng = np.random.default_rng(0)
    events = np.zeros(3000, EVENT)
    events["x"], events["y"], events["p"] = rng.integers(0, [[12], [12], [2]], (3, 3000))
    events["t"] = np.sort(rng.integers(0, 300_000, 3000))
    events["t"][[0, -1]] = 0, 299_999
    cells = ((events["y"] * 12 + events["x"]) * 3 + events["t"] // 100_000) * 2 + 1 - events["p"]
    expected, found = set(zip(cells, events["t"] // 1000, strict=True)), set(spikes_of(events))
    # The second event of a cell within one millisecond fires it in the next.
    assert expected <= found and len(found) == 3000 and len(expected) > 2900


FORMS = {
    "signed polarity": lambda e: changed(e, p=2 * e["p"] - 1),
    "boolean polarity": lambda e: changed(e, p=e["p"] > 0),
    "floats": lambda e: changed(e, **{name: e[name].astype(float) for name in "xytp"}),
    "time since 1970": lambda e: changed(e, t=e["t"].astype(np.uint64) + 1_800_000_000_000_000),
    "wrap at 2^32": lambda e: changed(e, t=(e["t"] + 2**32 - 90_000).astype(np.uint32)),
    "signed wrap": lambda e: changed(e, t=(e["t"] + 2**31 - 90_000).astype(np.int32)),
    "wrap at 2^31": lambda e: changed(e, t=(e["t"] - 90_000) % 2**31),
    "wrap at 2^24": lambda e: changed(e, t=(e["t"] - 90_000) % 2**24),
    "reversed": lambda e: e[::-1],
    "shuffled and wrapped": lambda e: np.random.default_rng(0).permutation(
        changed(e, t=(e["t"] - 90_000) % 2**32)
    ),
    "data frame": pd.DataFrame,
    "dictionary": lambda e: {name: e[name].tolist() for name in "xytp"},
    "stray first event": lambda e: np.append(e[:1], changed(e, t=e["t"] + 10**9).astype(EVENT)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_form_of_an_array_changes_no_spike(form):
    assert spikes_of(form(BAR)) == spikes_of([BAR]) != []


@given(st.integers(0, 2**32), st.sampled_from([10**3, 10**5, 7 * 10**6, 17 * 10**6, 5 * 10**7]))
def test_the_order_of_the_rows_changes_no_spike(seed, length):
    events = changed(BAR, t=BAR["t"] * length // BAR["t"].max())
    assert spikes_of(np.random.default_rng(seed).permutation(events)) == spikes_of(events)


def test_hot_pixels_are_left_out_and_set_no_time():
    bar = BAR[BAR["x"] < 9]
    hot = np.zeros(4000, EVENT)
    hot["x"], hot["y"], hot["t"] = 11, np.arange(4000) % 2 + 5, np.arange(4000) * 500
    assert spikes_of(np.append(bar, hot)) == spikes_of(bar)
    assert "2 hot pixels left out" in CAMERA.apply(np.append(bar, hot)).notes[0]
    assert spikes_of(hot) == []


def test_pixels_that_lie_apart_are_not_all_hot():
    busy = BAR.repeat(2)
    apart, camera = (
        changed(busy, x=10 * busy["x"], y=10 * busy["y"]),
        replace(CAMERA, size=(120, 120)),
    )
    assert spikes_of(apart, camera) == spikes_of(busy) != []


def test_no_events_are_silent():
    assert trained("events").predict([BAR[:0], BAR]).tolist() == [-1, 0]


def test_a_large_camera_is_pooled_and_thinned_to_the_same_answers():
    model, (recordings, labels) = trained("events"), examples("events", 1, 10)

    def enlarged(events):
        many, rng = events.repeat(60), np.random.default_rng(0)
        x, y = (many[name] + rng.random(len(many)) for name in "xy")
        return changed(many, x=(x * 1280 / 12).astype(int), y=(y * 720 / 12).astype(int))

    class Tonic(list):
        sensor_size = 1280, 720, 2

    large = Tonic(zip(map(enlarged, recordings), labels, strict=True))
    assert model.predict(large).tolist() == labels.tolist()
    assert Camera.learn(read_images(large).images, None, None, 320).sheet == (27, 48)
    with pytest.raises(ValueError, match=r"recording 0: expected events within 12 x 12 pixels"):
        model.predict([large[0][0]])  # an array does not state its camera's size


def test_a_data_set_of_tonics_brings_its_labels_and_is_read_on_demand():
    recordings, labels = examples("events")

    class Tonic:
        sensor_size, targets, read = (16, 12, 2), labels.tolist(), set()

        def __len__(self):
            return len(labels)

        def __getitem__(self, index):
            self.read.add(index)
            return recordings[index], labels[index]

    data = load_dataset(Tonic())
    assert Tonic.read == {0} and len(data.test_images) == 16 and set(data.test_labels) == {0, 1}
    assert data.train_images[0].size == (12, 16)


def write_decoded(path, events, **options):
    own = np.zeros(len(events), faery.EVENTS_DTYPE)
    for name in "xytp":
        own[name] = events[name]
    faery.events_stream_from_array(own, (12, 12)).to_file(path, **options)


WRITERS = {
    "a.bin": write_n_mnist,
    "a.aedat4": write_decoded,
    "a.raw": lambda path, e: write_decoded(path, e, version="evt2"),
    "b.raw": lambda path, e: write_decoded(path, e, version="evt3"),
    "a.dat": write_decoded,
    "a.es": write_decoded,
    "a.npy": np.save,
    "faery.csv": write_decoded,
    "pandas.csv": lambda path, e: pd.DataFrame(changed(e, p=e["p"] > 0)).to_csv(path),
    "excel.csv": lambda path, e: pd.DataFrame(e).to_csv(path, sep=";", encoding="utf-8-sig"),
    "seconds.csv": lambda path, e: np.savetxt(
        path, np.c_[e["t"] / 1e6, e["x"], e["y"], 2 * e["p"] - 1], header="time_s x y polarity"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_spikes_of_the_array(name, tmp_path):
    WRITERS[name](tmp_path / name, BAR)
    assert spikes_of(tmp_path / name) == spikes_of(BAR)


def test_n_mnists_overflow_events_advance_the_clock(tmp_path):
    events = np.array([(1, 2, 5, 1), (0, 240, 0, 0), (3, 4, 7, 0)], EVENT)
    write_n_mnist(tmp_path / "a.bin", events)
    found = read_images(tmp_path / "a.bin").images[0]
    assert found.t.tolist() == [5, 8199] and found.on.tolist() == [True, False]


@pytest.mark.parametrize("name", ["a.bin", "a.aedat4", "a.raw", "b.raw", "a.dat", "a.npy"])
def test_a_truncated_file_is_refused(name, tmp_path):
    WRITERS[name](path := tmp_path / name, BAR)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) - 40 * (len(content) // 80) - 1])
    with pytest.raises(ValueError, match=rf"{name}.*(truncated|five bytes)"):
        spikes_of(path)


@pytest.mark.parametrize("suffix", [".bin", ".aedat4", ".raw", ".dat", ".es"])
@pytest.mark.parametrize("content", [np.random.default_rng(0).bytes(4000), b"Dear reader, " * 100])
def test_a_foreign_file_is_refused(suffix, content, tmp_path):
    (path := tmp_path / f"a{suffix}").write_bytes(content)
    with pytest.raises(ValueError, match=rf"^\S*a{suffix}: [^\n]*format[^\n]*$"):
        spikes_of(path)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (BAR[["x", "y", "t"]], "the fields x, y, t and p, got x, y, t"),
        (changed(BAR, p=BAR["p"] + 1), "from -1 to 1 as the polarity, got 2"),
        (changed(BAR, p=np.arange(len(BAR)) % 3 - 1), "got -1 and 0"),
        (changed(BAR, x=BAR["x"] - 1), "as x, got -1"),
        (changed(BAR, y=BAR["y"] + 0.5), "as y, got"),
        (changed(BAR, t=BAR["t"] / 1e6), "t in microseconds"),
        (changed(BAR, t=np.where(BAR["p"], np.nan, 1)), "as t, got nan"),
        (changed(BAR, t=BAR["t"] * 1000), "at most 60 s in one recording"),
    ],
)
def test_bad_events_are_refused_with_their_recording(events, message):
    with pytest.raises(ValueError, match=f"recording 1: .*{message}"):
        CAMERA.apply([BAR, events])


def test_too_many_events_are_refused(monkeypatch, tmp_path):
    write_n_mnist(tmp_path / "a.bin", BAR)
    monkeypatch.setattr(limits, "EVENTS", len(BAR) - 1)
    for source in (BAR, tmp_path / "a.bin"):
        with pytest.raises(ValueError, match=r"expected at most \d+ events"):
            spikes_of(source)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,x,y,p\n0.5,1,1,1\n", "head the column t_s"),
        ("t,x,y,p\n1,1,1,1\n2,1", "a number in every cell"),
        ("t,x,y,p\n#N/A,1,1,1\n2,1,1,1", "a number in every cell"),
        ("t,x,y,p\nnan,1,1,1\n", "finite numbers"),
        ("t,x,y,p,trial\n1,1,1,1,0\n", "one recording or trial in a table"),
    ],
)
def test_an_ambiguous_table_is_refused(text, message, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        spikes_of(tmp_path / "a.csv")
