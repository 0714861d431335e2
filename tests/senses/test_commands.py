"""Every command takes folders of signals, with class folders or a table of labels."""

import csv
import json
import shutil

import numpy as np
import pytest
import soundfile
from commands import call, refusal, save_picture
from signals import RATE, SETTINGS, examples, trained, write_folder, write_n_mnist

from snn_ww import load, read_images

NOUNS = {"events": "event recordings", "speech": "sounds", "trains": "spike trains"}


@pytest.fixture(params=SETTINGS)
def preset(request):
    return request.param


@pytest.fixture
def folder(preset, tmp_path):
    return write_folder(tmp_path / "data", preset)


def small(preset):
    return [f"--set={name}={value}" for name, value in SETTINGS[preset].items()]


def rows_of(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def test_run_chooses_the_preset_by_the_data_and_reports(preset, folder, tmp_path):
    out = call("run", "--data", folder, "--out", tmp_path / "run", "-q", *small(preset)).stdout
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert metrics["preset"] == preset and metrics["accuracy"] == 1
    assert f"32 training {NOUNS[preset]}: 'a'" in out
    assert f"test {NOUNS[preset]}" in (tmp_path / "run/report.html").read_text()


def test_train_label_predict_raster_and_compare(preset, folder, tmp_path):
    (flat := tmp_path / "flat").mkdir()
    paths = sorted(folder.glob("*/*"))
    for path in paths:
        shutil.copy(path, flat)
    listed = "".join(f"{path.stem},{path.parent.name}\n" for path in paths)
    (flat / "labels.csv").write_text(f"file,label\n{listed}")
    model = tmp_path / "model.npz"
    call("train", "--data", flat, "--out", model, "-q", *small(preset))
    call("label", model, flat, "--suggest", 4, "--out", tmp_path / "form", "-q")
    call("label", model, flat, "-q")
    rows = rows_of(call("predict", model, folder, "-q"))
    assert [row["label"] for row in rows] == [row["image"][0] for row in rows] and len(rows) == 40
    rows = rows_of(call("predict", model, paths[0], paths[-1], "-q"))
    assert [row["label"] for row in rows] == ["a", "b"] and rows[0]["image"] == str(paths[0])
    call("raster", model, paths[0], "--out", tmp_path / "r.png", "--spikes", tmp_path / "r.npz")
    assert np.load(tmp_path / "r.npz")["winners"] == load(model).winners(paths[0])
    call("compare", model, folder, "--images", 10, "--unseen", "--out", tmp_path / "c", "-q")
    sides = json.loads((tmp_path / "c/comparison.json").read_text())["sides"]
    assert min(side["accuracy"] for side in sides) >= 0.9


@pytest.mark.parametrize(
    "preset", ["events", *(pytest.param(p, marks=pytest.mark.slow) for p in ("speech", "trains"))]
)
def test_a_sweep_searches_the_sensor(preset, folder, tmp_path):
    own = {k: v for k, v in SETTINGS[preset].items() if k != "n_jobs"} | {"preset": preset}
    grid = (
        "band = {grid = [[3000, 8000], [100, 3800]]}"
        if preset == "speech"
        else "time_bins = {grid = [1, 3]}"
    )
    lines = [f"{name} = {json.dumps(value)}" for name, value in own.items()]
    (tmp_path / "s.toml").write_text("\n".join(['data = "data"', 'split = "test"', grid, *lines]))
    call("sweep", tmp_path / "s.toml", "--out", tmp_path / "out", "--workers", 1, "-q")
    with (tmp_path / "out/results.csv").open() as file:
        first, second = (float(row["accuracy"]) for row in csv.DictReader(file))
    assert first <= second == 1 and (first < 1 or preset != "trains")


def test_predict_streams_a_long_sound(tmp_path):
    words, labels = examples("speech", 1, 4)
    samples = np.concatenate([np.pad(word, (RATE, RATE - len(word))) for word, _ in words])
    soundfile.write(tmp_path / "long.flac", samples, RATE)
    trained("speech").save(model := tmp_path / "model.npz")
    rows = rows_of(call("predict", model, tmp_path / "long.flac", "--stream"))
    assert [int(row["label"]) for row in rows] == labels.tolist()
    np.testing.assert_allclose([float(row["start_s"]) for row in rows], [1, 3, 5, 7], atol=0.02)
    assert "--hop has no effect" in refusal("predict", model, tmp_path / "long.flac", "--hop", 1)
    assert "got a folder" in refusal("predict", model, tmp_path, "--stream")


def test_a_damaged_file_or_another_sense_gets_one_line(tmp_path):
    trained("events").save(model := tmp_path / "model.npz")
    write_n_mnist(path := tmp_path / "a.bin", examples("events")[0][0])
    path.write_bytes(path.read_bytes()[:-2])
    assert "a.bin: expected N-MNIST's five bytes" in refusal("predict", model, path, "-q")
    assert "expected event recordings" in refusal("predict", model, "sample", "-q")


def test_a_folder_holds_what_most_of_its_files_are(tmp_path, sample):
    folder = write_folder(tmp_path / "data", "speech", count=4)
    save_picture(folder / "cover.png", sample.train_images[0])
    assert read_images(folder).labels.tolist() == ["a", "a", "b", "b"]
    write_n_mnist(folder / "a/x.bin", examples("events")[0][0])
    with pytest.raises(ValueError, match=r"expected only sounds, .* got event recordings in"):
        read_images(folder)
    for index in range(4):
        save_picture(folder / f"{index}.png", sample.train_images[index])
    assert np.shape(np.asarray(read_images(folder).images)) == (5, 28, 28)
