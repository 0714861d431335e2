"""Commands that change a saved model lose nothing, and take no option in vain."""

import os
import shlex
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from time import sleep

import numpy as np
import pytest
from commands import SET_TINY, TINY, call, digits, names_in, refusal, save_digits, tiny_model

from snn_ww import WhatWhereSOM, load, report
from snn_ww.cli.outputs import changing, claimed
from snn_ww.support.files import write_json

LABEL = ["label", "model.npz", "digits.npz", "-q"]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_digits("digits.npz")
    tiny_model().save("model.npz")


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("name", ["model.npz", "link.npz", "alias/model.npz"])
def test_a_model_is_claimed_from_its_reading_to_its_saving(name):
    Path("link.npz").symlink_to("model.npz")
    Path("alias").symlink_to(".")
    with changing(Path("model.npz"), None, False, {}):
        for command in ("label", "calibrate"):
            assert "another command" in refusal(command, name, "digits.npz")
        call("label", name, "digits.npz", "--out", "copy.npz")
    call("label", name, "digits.npz")
    assert names_in(Path()) == ["alias", "copy.npz", "digits.npz", "link.npz", "model.npz"]


def test_a_claim_is_never_held_twice():
    holders, counts = [], []

    def contend(_):
        for _ in range(300):
            with suppress(FileExistsError), claimed(Path("model.npz")):
                holders.append(None)
                sleep(1e-4)
                counts.append(len(holders))
                holders.pop()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(contend, range(4)))
    assert set(counts) == {1}


def test_saving_in_place_keeps_a_link_and_the_permissions():
    Path("store").mkdir()
    Path("model.npz").rename("store/v1.npz").chmod(0o640)
    Path("model.npz").symlink_to("store/v1.npz")
    os.link("store/v1.npz", "backup.npz")
    call(*LABEL)
    assert Path("model.npz").is_symlink() and mode("store/v1.npz") == 0o640
    assert len(load("store/v1.npz").classes_) == 10 and names_in(Path("store")) == ["v1.npz"]
    assert load("backup.npz").readout_.labels is None


def test_a_new_run_keeps_them_too(monkeypatch):
    monkeypatch.setattr(report, "write_report", lambda path, *_: write_json(path, "report"))
    Path("model.npz").rename("v1.npz").chmod(0o600)
    Path("model.npz").symlink_to("v1.npz")
    call("run", "--data", "digits.npz", *SET_TINY, "--out", ".", "--overwrite", "-q")
    assert Path("model.npz").is_symlink() and mode("v1.npz") == 0o600
    assert load("v1.npz").readout_.labels is not None and not list(Path().glob(".*"))


def test_a_read_only_model_is_not_replaced(monkeypatch):
    """Permissions do not bind root, so the system's answer is stood in for."""
    monkeypatch.setattr(os, "access", lambda path, how: (str(path), how) != ("model.npz", os.W_OK))
    assert "model.npz is read-only" in refusal(*LABEL)
    call(*LABEL, "--out", "copy.npz")


def test_a_pipe_is_not_replaced():
    os.mkfifo("pipe")
    with pytest.raises(FileExistsError, match="device or pipe"):
        write_json("pipe", {}, overwrite=True)


def test_a_growing_map_forgets_only_when_told_to():
    (images, labels), small = digits(), {"what_units": 12, "what_windows": 2000, "growth": 20}
    model = WhatWhereSOM.from_preset("continual", **small, random_state=0).fit(images)
    model.label(images[labels < 2], labels[labels < 2]).save("model.npz", overwrite=True)
    np.savez("digits.npz", images=images[labels > 7], labels=labels[labels > 7])
    for _ in range(2):
        call(*LABEL, "--out", "copy.npz", "--overwrite")
    call(*LABEL, "--overwrite")
    assert load("copy.npz").classes_.tolist() == load("model.npz").classes_.tolist() == [0, 1, 8, 9]
    call(*LABEL, "--forget")
    assert load("model.npz").classes_.tolist() == [8, 9]


def test_the_advice_after_suggestions_leaves_a_model_its_labels():
    tiny_model(digits()[1]).save("model.npz", overwrite=True)
    before, form = Path("model.npz").read_bytes(), Path("form/suggestions.csv")
    advice = call(*LABEL, "--suggest", 2, "--out", "form").stdout.splitlines()[-1]
    header, first, second = form.read_text().split()
    form.write_text(f"{header}\n{first}cat\n{second}dog\n")
    call(*shlex.split(advice)[1:], "-q")
    assert load("form/labelled.npz").classes_.tolist() == ["cat", "dog"]
    assert Path("model.npz").read_bytes() == before


def test_a_few_examples_do_not_replace_a_models_links():
    model = WhatWhereSOM(**TINY, voters=3, random_state=0).fit(digits()[0])
    model.save("model.npz", overwrite=True)
    assert "--spread has no effect" in refusal(*LABEL, "--spread")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["label", "--seed", 0], "--seed has no effect"),
        (["label", "--forget"], "--forget has no effect"),
        (["label", "--suggest", 3, "--spread"], "--spread has no effect"),
        (["label", "--set", "false_alarm=0.1"], "false_alarm has no effect"),
        (["calibrate", "--set", "false_alarm=0.1"], "with --false-alarm"),
        (["raster", "--set", "false_alarm=0.1"], "false_alarm has no effect"),
        (["compare", "--set-a", "false_alarm=0.1"], "false_alarm has no effect"),
        (["compare", "--label-file", "labels.npy"], "--label-file has no effect"),
        (["compare", "--backend", "event", "--set", "backend=rate"], "expected one backend"),
        (["predict", "--backend", "event", "--set", "backend=rate"], "expected one backend"),
    ],
)
def test_an_option_without_effect_is_refused(arguments, cause):
    before = Path("model.npz").read_bytes()
    assert cause in refusal(arguments[0], "model.npz", "digits.npz", *arguments[1:])
    assert Path("model.npz").read_bytes() == before
    assert names_in(Path()) == ["digits.npz", "model.npz"]
