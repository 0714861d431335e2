"""`snn-ww predict` and `raster`."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from commands import call, digits, finish, refusal, save_picture, start, tiny_model
from PIL import Image

from snn_ww import SpikingSOM, WhatWhereSOM, load, read_images
from snn_ww.cli import predictions


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_model(digits()[1]).save("model.npz")
    np.save("images.npy", digits()[0][:10])


def predict(*arguments, model="model.npz"):
    return list(csv.DictReader(io.StringIO(call("predict", model, *arguments).stdout)))


@pytest.mark.parametrize("backend", ["event", "rate"])
def test_rows_are_the_models_answers(backend):
    rows, model = predict("images.npy", "--backend", backend), load("model.npz")
    assert list(rows[0]) == ["image", "label", "confidence", "winner", "status", "preprocessing"]
    assert [row["image"] for row in rows] == list("0123456789")
    assert [int(row["label"]) for row in rows] == model.predict("images.npy").tolist()
    assert [int(row["winner"]) for row in rows] == model.winners("images.npy").tolist()
    confidence = [float(row["confidence"]) for row in rows]
    np.testing.assert_allclose(confidence, model.predict_proba("images.npy").max(axis=1), atol=1e-4)


def test_a_blank_image_is_silent():
    save_picture(Path("blank.png"), np.full((40, 40), 255, np.uint8))
    assert list(predict("blank.png")[0].values()) == ["blank.png", "", "", "", "silent", "blank"]


def test_the_last_column_says_what_was_done_to_each_image():
    page = np.kron(255 - digits()[0][0], np.ones((3, 3), np.uint8))
    save_picture(Path("one.png"), page)
    save_picture(Path("two.png"), np.hstack([page, page]))
    one, two, array = predict("one.png", "two.png", "images.npy")[:3]
    assert (one["status"], one["preprocessing"]) == ("ok", "inverted; cleaned; centred")
    assert list(two.values())[1:] == ["", "", "", "several", "several figures"]
    assert array["preprocessing"] == "none"
    assert predict("two.png", "--set", "preprocess=none")[0]["preprocessing"] == "resized"


def test_an_array_of_the_opposite_polarity_is_warned_of_in_one_line():
    np.save("negatives.npy", 255 - digits()[0][:10])
    (line,) = call("predict", "model.npz", "negatives.npy", "--quiet").stderr.splitlines()
    assert line.startswith("snn-ww: warning: an array has a light background")


def test_several_inputs_keep_their_names():
    for name in ("a.png", "b.PNG", "folder/c.png"):
        save_picture(Path(name), digits()[0][0])
    Path("folder/labels.csv").write_text("of no,use\n")
    rows = predict("a.png", "b.PNG", "folder", "images.npy")[:4]
    assert [row["image"] for row in rows] == ["a.png", "b.PNG", "folder/c.png", "images.npy:0"]
    assert len({row["winner"] for row in rows}) == 1


def test_names_stay_text_in_a_spreadsheet():
    tiny_model(["=1+1"] * 150).save("formula.npz")
    tiny_model([-7] * 150).save("negative.npz")
    for name in ("@sum.png", "+1.png", "-2+3.png", " =4.png", 'a,"b".png', "c\r=d.png"):
        save_picture(Path("folder", name), digits()[0][0])
    rows = predict("folder", model="formula.npz")
    safe = {"'@sum.png", "'+1.png", "'-2+3.png", "' =4.png", 'a,"b".png', "c\n=d.png"}
    assert {row["image"] for row in rows} == safe
    assert {row["label"] for row in rows} == {"'=1+1"}
    assert {row["label"] for row in predict("folder", model="negative.npz")} == {"-7"}


def test_a_file_name_that_is_not_unicode():
    save_picture(Path("folder", os.fsdecode(b"caf\xe9.png")), digits()[0][0])
    assert predict("folder")[0]["image"] == "caf?.png"


def test_rows_appear_before_all_images_are_seen(monkeypatch):
    answers, sizes = WhatWhereSOM.answers, []

    def count(model, images):
        sizes.append((len(images), predictions_so_far.getvalue().count("\n")))
        return answers(model, images)

    monkeypatch.setattr(predictions, "CHUNK", 4)
    monkeypatch.setattr(WhatWhereSOM, "answers", count)
    predictions_so_far = io.StringIO()
    images = [read_images("images.npy")]
    predictions.write_predictions(load("model.npz"), images, predictions_so_far, verbose=False)
    assert sizes == [(4, 0), (4, 5), (2, 9)]


def test_a_reader_that_stops_early_gets_no_complaint(tmp_path):
    process = start("predict", "model.npz", "images.npy", "--quiet", cwd=tmp_path)
    process.stdout.close()
    assert finish(process)[2] == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.npz", "images.npy"], "missing.npz: No such file"),
        (["images.npy", "model.npz"], "images.npy is damaged, or is not a model file"),
        (["som.npz", "images.npy"], "got a SpikingSOM"),
        (["model.npz", "images.npy", "missing.png"], "missing.png"),
        (["model.npz", "nan.npy"], "NaN"),
        (["model.npz", "images.npy", "--set", "window=3"], "got 'window'"),
        (["model.npz", "images.npy", "--set", "dt=soon"], "got 'soon'"),
    ],
)
def test_predict_refuses(arguments, cause):
    SpikingSOM(map_shape=(1, 2), epochs=1, backend="rate").fit(np.eye(2)).save("som.npz")
    np.save("nan.npy", np.full((2, 28, 28), np.nan))
    assert cause in refusal("predict", "--quiet", *arguments)


def test_raster_draws_and_exports_the_chosen_image():
    arguments = ["raster", "model.npz", "images.npy", "--first", 3, "--layer", "what"]
    call(*arguments, "--spikes", "spikes.csv")
    with Image.open("raster.png") as picture:
        assert picture.format == "PNG" and np.asarray(picture).std() > 0
    spikes = load("model.npz").record(digits()[0][3:4])["what"]
    assert len(Path("spikes.csv").read_text().splitlines()) == 1 + len(spikes)
    assert "raster.png exists already" in refusal(*arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--backend", "rate"], "spiking backend"),
        (["--first", 10], "from 0 to 9, got 10"),
        (["--images", 0], "got 0"),
        (["--layer", "cortex"], "got 'cortex'"),
        (["--spikes", "images.npy"], "exists already"),
        (["--spikes", "spikes.txt"], ".npz or .csv, got 'spikes.txt'"),
    ],
)
def test_raster_refuses(arguments, cause):
    assert cause in refusal("raster", "model.npz", "images.npy", *arguments)
    assert not Path("raster.png").exists()
