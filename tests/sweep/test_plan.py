"""From a TOML file to trials, and what a trial measures."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from commands import TINY as TINY_MODEL
from commands import digits, save_picture
from hypothesis import given
from hypothesis import strategies as st
from sweeps import SEARCH, TINY, data, plan, write

from snn_ww import WhatWhereSOM
from snn_ww.data import Dataset
from snn_ww.evaluation import label_draws
from snn_ww.parameters.presets import PRESETS
from snn_ww.sweep import read_sweep, summarise
from snn_ww.sweep.inputs import fingerprint, sweep_data
from snn_ww.sweep.plan import WHOLE_SWEEP
from snn_ww.sweep.space import expand
from snn_ww.sweep.trial import PROTOCOL, Trial


def only(text="", **overrides):
    [trial] = plan(TINY + text, **overrides).searches["main"]
    return trial


@given(
    st.sampled_from(["uniform", "log", "integer", "log_integer", "square"]),
    st.lists(st.integers(1, 10**6), min_size=2, max_size=2).map(sorted),
    st.integers(0, 2**32),
)
def test_draws_stay_in_their_range_and_ignore_other_settings(kind, ends, seed):
    alone = [each["x"] for each in expand({"x": {kind: ends}}, 5, seed)]
    assert ends[0] <= np.min(alone) <= np.max(alone) <= ends[1]
    among = expand({"a": {"log": [1, 2]}, "x": {kind: ends}}, 8, seed)
    assert [each["x"] for each in among][:5] == alone


def test_draws_follow_their_distributions():
    space = {
        "whole": {"integer": [1, 3]},
        "scaled": {"log": [0.001, 10]},
        "narrow": {"uniform": [0.9991, 0.9999]},
        "nested": {"choice": [[{"log_integer": [1, 2]}], "none"]},
    }
    drawn = {name: [each[name] for each in expand(space, 300, 0)] for name in space}
    assert np.bincount(drawn["whole"]) == pytest.approx([0, 100, 100, 100], abs=25)
    assert 0.05 < np.median(drawn["scaled"]) < 0.2 and len(set(drawn["narrow"])) > 50
    assert set(map(str, drawn["nested"])) == {"[1]", "[2]", "none"}


def test_searches_inherit_and_each_encoder_takes_its_own_settings():
    text = """
    encoder = { grid = ["what-where", "rbm"] }
    window = { grid = [3, 5] }
    rbm.epochs = 7
    [search.a]
    [search.b]
    window = 9
    epochs = 2
    """
    found = {n: [t.settings for t in each] for n, each in plan(text, epochs=4).searches.items()}
    rbm, own = {"encoder": "rbm", "rbm.epochs": 7, "epochs": 4}, {"encoder": "what-where"}
    assert found["a"] == [own | {"window": size, "epochs": 4} for size in (3, 5)] + [rbm]
    assert found["b"] == [own | {"window": 9, "epochs": 4}, rbm]


def test_a_key_follows_the_computation_and_not_its_spelling(monkeypatch):
    key = only().key
    assert only("window = 5").key == key != only("window = 3").key
    monkeypatch.setitem(PRESETS, "paper", {"window": 3})
    assert only().key != key


def test_a_file_with_a_bom_and_crlf_is_the_same_sweep(tmp_path):
    (path := tmp_path / "saved.toml").write_bytes(SEARCH.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_sweep(path) == plan(SEARCH)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing", "an empty file"),
        ("windwo = 3", "did you mean window"),
        ("seeds = [1, 2]", "did you mean random_state"),
        ("n_jobs = 2", "'n_jobs' is not a setting"),
        ('encoder = "rbm"\nrbm.hiden = [3]', "did you mean rbm.hidden"),
        ('encoder = "vae"', "encoder must be one of"),
        ("window = ", "line 1|end of document"),
        ("window = { range = [1, 2] }", "window: expected a table with one of grid"),
        ("window = { grid = [] }", "expected a list of values"),
        ("window = { integer = [5, 3] }", "lowest first"),
        ("window = { integer = [1.5, 3] }", "two integers"),
        ("window = 2020-01-01", "expected a number, text or a list"),
        ("threshold = { log = [0, 1] }", "positive numbers"),
        ("map_shape = [{ grid = [1, 2] }, 3]", "inside a value"),
        ("trials = 5\nwindow = { grid = [3, 5] }", "trials has no effect"),
        ("rbm.epochs = 5", "rbm.epochs has no effect"),
        ('encoder = "pixels"\nwindow = 3', "window has no effect"),
        ("trials = 0", "trials must be"),
        ("trials = 10_000_000_000", "at most 100,000"),
        ('split = "train"', "split must be"),
        ("search = 3", "table with a name"),
        ('[search.a]\ndata = "mnist"', "data above all tables"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=f"sweep.toml: .*({cause})"):
        plan(text)


def test_the_default_split_never_shows_the_test_images(sample):
    assert np.array_equal(data().test_images, sample.train_images[len(data().train_images) :])
    assert np.array_equal(sweep_data(plan('split = "test"')).test_images, sample.test_images)


def test_pictures_beside_the_file_become_arrays(tmp_path):
    for index, (image, label) in enumerate(zip(*(part[:30] for part in digits()), strict=True)):
        save_picture(tmp_path / "scans" / f"class {label}" / f"{index}.png", image)
    found = sweep_data(read_sweep(write(tmp_path, 'data = "scans"')))
    assert np.concatenate([found.train_images, found.test_images]).shape == (24, 28, 28)
    assert found.test_labels[0].startswith("class")
    assert fingerprint(found) != fingerprint(replace(found, test_labels=found.test_labels[::-1]))


def test_a_trial_scores_what_the_estimator_does():
    small = Dataset(*digits(), data().test_images[:100], data().test_labels[:100])
    settings = TINY_MODEL | {"random_state": 3}
    model = WhatWhereSOM.from_preset("paper", **settings).fit(small.train_images)
    for row in Trial.of(settings | {"labels": [20, 90], "draws": 3}).run(small):
        scores = label_draws(model, small, 3, row["labels"])
        assert (row["accuracy"], row["spread"]) == (scores.mean(), scores.std())


def test_learned_and_labelled_images_are_distinct():
    numbered = replace(data(), train_images=np.arange(len(data().train_images)))
    learned, _, shown = only(draws=3)._share(numbered)
    assert len(learned) == len(shown.train_images) == 150
    assert not set(learned) & set(shown.train_images)
    assert np.array_equal(shown.train_labels, data().train_labels[shown.train_images])


@pytest.mark.parametrize("encoder", ["what-where", "krotov"])
def test_labels_do_not_shape_the_map(encoder):
    trial = only(encoder=encoder, topology=True, krotov={"units": 10})
    shuffled = replace(data(), train_labels=data().train_labels[::-1])
    [right], [wrong] = trial.run(data()), trial.run(shuffled)
    assert right["quantisation_error"] == wrong["quantisation_error"]
    assert right["accuracy"] > wrong["accuracy"] + 0.15


def test_perturbations_apply_to_the_trained_model():
    [intact], [damaged] = (only(dead_cells=share).run(data()) for share in (0, 0.8))
    assert damaged["accuracy"] < intact["accuracy"] - 0.1


@given(st.lists(st.lists(st.floats(0, 1), min_size=3, max_size=3), min_size=1, max_size=5))
def test_a_summary_pools_seeds_and_label_draws(scores):
    rows = [
        {"status": "ok", "random_state": seed, "accuracy": np.mean(each), "spread": np.std(each)}
        for seed, each in enumerate(scores)
    ]
    [summary] = summarise([*rows, {"status": "failed", "window": 0}])
    assert summary[1:] == pytest.approx((np.mean(scores), np.std(scores), len(scores)), abs=1e-7)


def test_the_manuals_examples_are_possible_and_it_names_every_setting():
    page = (Path(__file__).parents[2] / "docs/sweeps.md").read_text("utf-8")
    examples = [plan(text) for text in re.findall(r"```toml\n(.*?)```", page, re.S)]
    searches = [trials for sweep in examples for trials in sweep.searches.values()]
    assert list(map(len, searches)) == [12, 2, 2]
    for trials in searches:
        trials[0].check(data())
    assert [name for name in PROTOCOL | WHOLE_SWEEP if f"`{name}`" not in page] == []
