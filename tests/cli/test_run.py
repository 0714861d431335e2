"""`snn-ww run`, `train` and `label`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import (
    SET_TINY,
    call,
    digits,
    names_in,
    refusal,
    save_digits,
    save_picture,
    tiny_model,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from snn_ww import WhatWhereSOM, load, load_dataset, report
from snn_ww.cli.outputs import claimed
from snn_ww.job import draw_labels, plan_job

RUN = ["run", "--data", "digits.npz", "--quiet", *SET_TINY]
TRAIN = ["train", *RUN[1:]]
RESULTS = ["metrics.json", "model.npz", "report.html"]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_digits("digits.npz")


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(report, "write_report", lambda path, *_: path.write_text("report"))


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(WhatWhereSOM, "fit", lambda *_, **__: pytest.fail("training began"))


def metrics_in(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "snn_ww", "run", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--labels" in result.stdout and "typer" in imported
    assert not imported & {"numpy", "numba", "sklearn", "matplotlib", "brian2"}


def test_run_writes_a_model_its_metrics_and_a_report():
    result = call("run", "--data", "digits.npz", *SET_TINY)
    [folder] = Path("runs").iterdir()
    assert names_in(folder) == RESULTS
    assert str(folder) in result.stdout
    assert "map: 100%" in result.stderr and "<00:00" in result.stderr
    data, model, metrics = (
        load_dataset("digits.npz"),
        load(folder / "model.npz"),
        metrics_in(folder),
    )
    assert metrics["accuracy"] == model.score(data.test_images, data.test_labels) > 0
    assert (metrics["n_labels"], metrics["n_train"], metrics["n_test"]) == (120, 120, 30)
    assert metrics["seconds"] > 0 and metrics["versions"]["numpy"] == np.__version__
    assert metrics["parameters"]["map_shape"] == [4, 5] and not model.verbose
    assert "data:image/png" in (folder / "report.html").read_text("utf-8")


def test_run_on_images_without_labels():
    save_digits("digits.npz", labelled=False)
    assert call(*RUN, "--out", "result").stderr == ""
    assert names_in(Path("result")) == RESULTS
    assert (metrics_in("result")["accuracy"], metrics_in("result")["n_labels"]) == (None, 0)


def test_one_seed_gives_one_model_in_a_new_folder_each_time(no_plots):
    for seed in (1, 1, 2):
        call(*RUN, "--seed", seed, "--labels", 40)
    first, again, other = (
        (folder / "model.npz").read_bytes() for folder in sorted(Path("runs").iterdir())
    )
    assert first == again != other


def test_run_replaces_a_result_only_if_asked(no_plots):
    call(*RUN, "--out", "result")
    earlier = Path("result/model.npz").read_bytes()
    for seed in (0, 1):
        assert "exists already" in refusal(*RUN, "--out", "result", "--seed", seed)
    assert Path("result/model.npz").read_bytes() == earlier
    call(*RUN, "--out", "result", "--seed", 1, "--overwrite")
    assert load("result/model.npz").seed_ == metrics_in("result")["parameters"]["random_state"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "threshold=2"], "threshold must be less than or equal to 0.999, got 2"),
        (["--set", "colour=red"], "got 'colour'"),
        (["--set", "epochs"], "NAME=VALUE, got 'epochs'"),
        (["--set", "jitter=0.001"], "intact circuit"),
        (["--backend", "nest"], "got 'nest'"),
        (["--preset", "best"], "got 'best'"),
        (["--labels", 121], "120, got 121"),
        (["--labels", -1], "got -1"),
        (["--labels", 9], "each of the 10 classes, got 9"),
        (["--data", "nowhere"], "got 'nowhere'"),
        (["--out", "digits.npz"], "expected a folder"),
        (["--out", "digits.npz/result"], "digits.npz/result: Not a directory"),
    ],
)
def test_run_refuses_before_training(no_training, arguments, cause):
    assert cause in refusal(*RUN, *arguments)
    assert names_in(Path()) == ["digits.npz"]


def test_a_damaged_test_image_is_found_before_training(no_training):
    for part in ("train", "test"):
        picture = save_picture(Path("set", part, "7", "a.png"), digits()[0][0])
    picture.write_bytes(picture.read_bytes()[:60])
    assert "a.png" in refusal(*RUN, "--data", "set")


def save_set(*names):
    for name, image in zip(names, digits()[0], strict=False):
        save_picture(Path("set", name), image)


def test_run_says_which_classes_it_found_and_where(no_plots):
    save_set(*(f"train/{name}.png" for name in ("a/1", "a/2", "b/3", "4")), "val/b/5.png")
    train, val = Path("set/train"), Path("set/val")
    assert call(*RUN, "--data", "set").stdout.splitlines()[:3] == [
        f"2 classes, from the subfolders of {train} and the subfolders of {val}",
        "4 training images: 'a' (2), 'b' (1), no label (1)",
        "1 test images: 'b' (1)",
    ]


def test_one_class_is_no_result(no_training):
    save_set(*(f"scans/{n}.png" for n in range(5)))
    assert "only 'scans' from the subfolders of set" in refusal(*RUN, "--data", "set")
    assert plan_job("set", labels=0).n_labels == 0
    np.save("signs.npy", np.tile([-1, 1], 75))
    with pytest.raises(ValueError, match=r"only 1 from signs\.npy, and \d+ images .* with -1"):
        plan_job("digits.npz", label_file="signs.npy")


def test_parts_that_share_no_class_are_no_result(no_training):
    save_set("train/a/1.png", "train/b/2.png", "test/unknown/3.png")
    assert "such as 'unknown'" in refusal(*RUN, "--data", "set")


def test_two_commands_cannot_make_one_model(no_training):
    with claimed(Path("model.npz")):
        assert "another command" in refusal(*RUN, "--out", ".")


def test_blank_images_leave_no_folder():
    np.save("blank.npy", np.zeros((5, 9, 9), np.uint8))
    assert "blank" in refusal(*RUN, "--data", "blank.npy")
    assert names_in(Path("runs")) == []


@pytest.mark.parametrize(
    ("step", "error", "words"),
    [
        ((WhatWhereSOM, "save"), OSError(28, "No space left on device"), "No space left"),
        ((report, "write_report"), MemoryError(), "out of memory"),
        ((report, "write_report"), KeyboardInterrupt(), "interrupted"),
    ],
)
def test_a_run_that_fails_after_training_resumes(no_plots, monkeypatch, step, error, words):
    def fail(*_):
        raise error

    call(*RUN, "--out", "whole")
    with monkeypatch.context() as patch:
        patch.setattr(*step, fail)
        line = refusal(*RUN, "--out", "result")
    assert words in line and line.endswith("--out result")
    assert Path("result/model.npz").exists() == (step[0] is report)
    assert "exists already" in refusal(*RUN, "--out", "result", "--labels", 70)
    monkeypatch.setattr(
        "snn_ww.model.training.fit_layers", lambda *_: pytest.fail("training began anew")
    )
    call(*RUN, "--out", "result")
    assert names_in(Path("result")) == RESULTS
    assert Path("result/model.npz").read_bytes() == Path("whole/model.npz").read_bytes()


def test_ctrl_c_in_compiled_code_is_an_interruption(monkeypatch):
    def fit(*_, **__):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(WhatWhereSOM, "fit", fit)
    assert refusal(*RUN).startswith("snn-ww: interrupted")


def test_train_then_label_is_run(no_plots):
    images, labels = digits()
    parts = {"x_train": images[:99], "y_train": labels[:99], "x_test": images, "y_test": labels}
    np.savez("digits.npz", **parts)
    call(*RUN, "--out", "result", "--labels", 40)
    call(*TRAIN, "--out", "model.npz")
    assert "label it first" in refusal("predict", "model.npz", "digits.npz")
    call("label", "model.npz", "digits.npz", "--labels", 40)
    assert Path("model.npz").read_bytes() == Path("result/model.npz").read_bytes()
    assert "exists already" in refusal(*TRAIN, "--out", "model.npz")
    assert names_in(Path()) == ["digits.npz", "model.npz", "result"]


def test_train_holds_no_image_out():
    assert "150 images" in call(*TRAIN).stdout
    [path] = Path("runs").glob("*/*")
    np.testing.assert_array_equal(load(path).map_.weights, tiny_model().map_.weights)


def test_only_overwrite_discards_the_checkpoint_of_another_training():
    tiny_model().fit(digits()[0][:20], checkpoint="model.checkpoint.npz")
    assert "other inputs or parameters" in refusal(*TRAIN, "--out", "model.npz")
    call(*TRAIN, "--out", "model.npz", "--overwrite")
    assert names_in(Path()) == ["digits.npz", "model.npz"]


def test_label_never_loses_the_model():
    tiny_model(digits()[1]).save("model.npz")
    earlier = Path("model.npz").read_bytes()
    for name, image in zip(("cat", "dog"), digits()[0], strict=False):
        save_picture(Path("pets", name, "a.png"), image)
    save_digits("bare.npz", labelled=False)
    assert "has labels already" in refusal("label", "model.npz", "pets")
    assert "exists already" in refusal("label", "model.npz", "pets", "--out", "model.npz")
    assert "got none" in refusal("label", "model.npz", "bare.npz", "--overwrite")
    call("label", "model.npz", "pets", "--out", "pets.npz", "--backend", "rate")
    assert Path("model.npz").read_bytes() == earlier
    assert load("pets.npz").classes_.tolist() == ["cat", "dog"]
    assert load("pets.npz").backend == "event"
    np.save("labels.npy", digits()[1] % 2)
    call("label", "model.npz", "bare.npz", "--label-file", "labels.npy", "--overwrite")
    assert load("model.npz").classes_.tolist() == [0, 1]


def test_labels_are_drawn_by_seed_among_the_labelled():
    labels = np.tile([3, -1], 50)
    first, again, other = (draw_labels(labels, 10, seed).tolist() for seed in (0, 0, 1))
    assert first == again != other
    assert len(set(first)) == 10 and (labels[first] == 3).all()


@settings(deadline=None, derandomize=True)
@given(st.lists(st.integers(-1, 5), max_size=30), st.integers(0, 9), st.data())
def test_a_draw_changes_only_to_reach_every_class(classes, seed, data):
    labels = np.array(classes, int)
    labelled, n_classes = np.flatnonzero(labels >= 0), len(set(classes) - {-1})
    count = data.draw(st.integers(0, len(labelled)))
    drawn = draw_labels(labels, count, seed)
    assert len(set(drawn) & set(labelled)) == count
    assert len(set(labels[drawn])) == min(count, n_classes)
    plain = draw_labels(labels, count, seed, every_class=False)
    assert len(set(drawn) - set(plain)) == min(count, n_classes) - len(set(labels[plain]))
