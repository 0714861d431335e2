"""Model files and checkpoints: nothing is lost, and nothing damaged is used."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from commands import SET_TINY, TINY, call, digits, finish, names_in, save_digits, start, tiny_model

from snn_ww import SpikingSOM, WhatWhereEncoder, WhatWhereSOM, load
from snn_ww.learning import competition
from snn_ww.storage import modelfile
from snn_ww.support.files import atomic

VECTORS = np.random.default_rng(0).normal(5, 20, (60, 3))
MODELS = {
    "unlabelled": tiny_model,
    "integers": lambda: tiny_model(digits()[1]),
    "strings": lambda: tiny_model(np.array(["007", "é,\n", "猫"])[digits()[1] % 3]),
    "encoder": lambda: WhatWhereEncoder(what_units=5, what_windows=500, random_state=0).fit(
        digits()[0][:10]
    ),
    "som": lambda: SpikingSOM(map_shape=(np.int64(2), 3), random_state=0).fit(VECTORS, [0, 1] * 30),
}


@pytest.fixture
def path(tmp_path):
    tiny_model(digits()[1]).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, key, change):
    """Change one array or header value, or with None drop it, leaving the checksums right."""
    with np.load(path) as file:
        arrays = dict(file)
    header = holder = json.loads(arrays.pop("header").tobytes())
    if key in arrays:
        holder = arrays
    else:
        *parents, key = key.split("/")
        for parent in parents:
            holder = holder[int(parent) if parent.isdigit() else parent]
    if change is None:
        del holder[key]
    else:
        holder[key] = change(holder[key])
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.mark.parametrize("kind", MODELS)
def test_round_trip(kind, tmp_path):
    model, x = MODELS[kind](), VECTORS if kind == "som" else digits()[0][:20]
    model.save(tmp_path / "first")
    loaded = load(tmp_path / "first")
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.transform(x), model.transform(x))
    if model.learned_.readout.labels is not None:
        np.testing.assert_array_equal(loaded.predict(x), model.predict(x), strict=True)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize("kind", [WhatWhereSOM, WhatWhereEncoder, SpikingSOM])
def test_a_saved_stream_goes_on_as_it_would_have(kind, tmp_path):
    own = {name: value for name, value in TINY.items() if name in kind().get_params()}
    own.pop("where_samples", None)  # a stream learns its place fields online
    x = VECTORS if kind is SpikingSOM else digits()[0][:60]
    model = kind.from_preset("stream", **own, random_state=0).partial_fit(x[:30])
    model.save(tmp_path / "half.npz")
    resumed = load(tmp_path / "half.npz").partial_fit(x[30:])
    np.testing.assert_array_equal(resumed.transform(x), model.partial_fit(x[30:]).transform(x))
    if kind is WhatWhereSOM:
        np.testing.assert_array_equal(resumed.map_.weights, model.map_.weights)


def test_saving_replaces_a_file_only_if_asked(path):
    with pytest.raises(FileExistsError):
        tiny_model().save(path)
    assert load(path).readout_.labels is not None
    tiny_model().save(path, overwrite=True)
    assert load(path).readout_.labels is None


def test_a_model_that_could_not_be_loaded_is_not_saved(path):
    with pytest.raises(ValueError, match="backend must be"):
        tiny_model().set_params(backend="nest").save(path, overwrite=True)


def test_a_truncated_file_is_refused(path):
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 499), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"model\.npz is damaged"):
            load(path)


def test_a_flipped_bit_is_refused_or_harmless(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    directory = whole.index(b"PK\x01\x02")
    shapes = [i + 10 for i in range(len(whole)) if whole.startswith(b"'shape': (", i)]
    places = [*rng.integers(0, directory, 100), *rng.integers(directory, len(whole), 150), *shapes]
    for place in places:
        flipped = bytearray(whole)
        flipped[place] ^= 1 << rng.integers(8)
        path.write_bytes(flipped)
        try:
            model = load(path)
        except ValueError as error:
            assert "is damaged" in str(error)
            refused += 1
        else:
            model.save(path, overwrite=True)
            assert path.read_bytes() == whole
    assert refused > 100


def test_every_array_is_needed_in_its_shape(path):
    whole = path.read_bytes()
    with np.load(path) as file:
        keys = set(file) - {"header"}
    assert len(keys) == 10
    for key in keys:
        for change in (None, lambda a: a[:-1], lambda a: a[..., :-1], lambda a: a[None]):
            path.write_bytes(whole)
            rewrite(path, key, change)
            with pytest.raises(ValueError, match="is damaged"):
                load(path)


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("where/fields/bank", lambda bank: bank + 1, "one bank"),
        ("where/fields/bank", lambda bank: bank[::-1], "one bank"),
        ("where/fields/bank", lambda bank: bank * 1.0, "bank of the type 'i', got float64"),
        ("where/fields/count", lambda count: count * 0, "positive counts"),
        ("where/fields/covariance", lambda matrix: -matrix, "positive variances"),
        ("map/weights", lambda weights: weights * np.nan, "layer 'map': expected finite weights"),
        ("readout/labels/classes", lambda classes: classes.astype(object), "pickle"),
        ("network/layers/0/size", lambda window: 7, "49 inputs in weights, got 25"),
        ("network/layers/1/threshold", lambda threshold: None, "threshold"),
        ("network/layers/3/shape", lambda shape: [5, 5], "holds 20 cells"),
        ("network/layers/3/shape", lambda shape: [-4, -5], r"shape must .* got \(-4, -5\)"),
        ("network", None, "expected network, got none"),
        ("seed", None, "expected seed, got none"),
        ("estimator", lambda kind: "Pipeline", "got 'Pipeline'"),
        ("parameters/dt", lambda dt: -1, "dt must be"),
        ("format", lambda name: "other", "got 'other'"),
        ("version", lambda version: 5, "newer snn_ww: expected format version 4 or lower, got 5"),
    ],
)
def test_impossible_content_is_refused(path, key, change, cause):
    rewrite(path, key, change)
    with pytest.raises(ValueError, match=cause):
        load(path)


def test_a_writer_that_is_killed_spoils_nothing_and_is_cleared_up_after(tmp_path):
    path = tmp_path / "result[1]"
    path.write_bytes(b"earlier")
    program = (
        "import os, sys; from snn_ww.support.files import atomic\n"
        "with atomic(sys.argv[1], overwrite=True) as file: os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", program, path], check=False)
    assert path.read_bytes() == b"earlier" and len(names_in(tmp_path)) == 2
    with atomic(path, overwrite=True) as file:
        file.write(b"later")
    assert path.read_bytes() == b"later" and names_in(tmp_path) == [path.name]


def test_a_checkpoint_is_no_model_and_belongs_to_one_training(path):
    checkpoint, som = path.with_name("checkpoint"), SpikingSOM(map_shape=(2, 2), random_state=0)
    som.fit(VECTORS, checkpoint=checkpoint)
    with pytest.raises(ValueError, match="unfinished training"):
        load(checkpoint)
    with pytest.raises(ValueError, match="other inputs or parameters"):
        som.fit(VECTORS + 1, checkpoint=checkpoint)
    with pytest.raises(ValueError, match="a finished model"):
        som.fit(VECTORS, checkpoint=path)
    checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    with pytest.raises(ValueError, match=r"damaged.*Delete it"):
        som.fit(VECTORS, checkpoint=checkpoint)


EPOCHS = 120


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """A command that runs long enough to be interrupted, and the model that it makes."""
    folder = tmp_path_factory.mktemp("training")
    command = ["train", "--data", save_digits(folder / "digits.npz"), "--quiet", *SET_TINY]
    command += ["--set", f"epochs={EPOCHS}"]
    call(*command, "--out", folder / "model.npz")
    return command, (folder / "model.npz").read_bytes()


def assert_resumes(training, path, monkeypatch):
    command, uninterrupted = training
    monkeypatch.setattr(competition, "fit", lambda *_: pytest.fail("training began anew"))
    call(*command, "--out", path)
    assert path.read_bytes() == uninterrupted
    assert names_in(path.parent) == ["model.npz"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "SIGKILL"])
def test_resuming_after_a_signal(training, tmp_path, monkeypatch, stop):
    # A test runner started in the background would hand down an ignored SIGINT.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = start(*training[0], cwd=tmp_path, before=heed)
    while process.poll() is None and not any(
        modelfile.read(found).unfinished.epochs for found in tmp_path.glob("runs/*/model.c*")
    ):
        time.sleep(0.005)
    process.send_signal(stop)
    status, out, err = finish(process)
    advice = out.split()[-1]
    if stop == signal.SIGINT:
        line = f"snn-ww: interrupted. To resume, repeat the command with --out {advice}\n"
        assert (status, err) == (130, line)
    path = tmp_path / advice
    assert modelfile.read(path.with_name("model.checkpoint.npz")).unfinished.epochs < EPOCHS
    assert_resumes(training, path, monkeypatch)


def test_resuming_after_a_full_disk(training, tmp_path, monkeypatch):
    room = len(training[1]) - 1000  # for the encoder's checkpoint, but not for one with the map
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    status, _, err = finish(start(*training[0], "--out", "model.npz", cwd=tmp_path, before=limit))
    [line] = err.splitlines()
    assert status == 1 and "model.checkpoint.npz: File too large. To resume" in line
    assert names_in(tmp_path) == ["model.checkpoint.npz"]
    assert_resumes(training, tmp_path / "model.npz", monkeypatch)
