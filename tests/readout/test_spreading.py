"""Labels spread over lateral links, and suggestions of what to label."""

import csv
import shlex
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from circuits import SPIKING, changed
from commands import call, digits, refusal, save_digits, save_picture, tiny_model
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import make_blobs, make_moons

from simulations.experiments.labels import label_budgets
from snn_ww import SpikingSOM, load
from snn_ww.evaluation import label_draws
from snn_ww.network.spikes import BestMatches, closest
from snn_ww.readout.links import votes_of


@pytest.fixture(scope="module")
def moons():
    x, y = make_moons(1500, noise=0.05, random_state=0)
    model = SpikingSOM(map_shape=(10, 10), map_sigma=(1, 0.01), voters=3, random_state=0).fit(x)
    tips = [
        np.flatnonzero(y == 0)[x[y == 0, 0].argmin()],
        np.flatnonzero(y == 1)[x[y == 1, 0].argmax()],
    ]
    return model, x, y, tips


def test_two_labels_at_the_far_tips_name_both_moons(moons):
    model, x, y, tips = moons
    assert copy(model).label(x[tips], y[tips]).score(x, y) > 0.99
    unlinked = copy(model)
    unlinked.readout_ = replace(model.readout_, links=None)
    assert unlinked.label(x[tips], y[tips]).score(x, y) < 0.9
    np.testing.assert_allclose(
        unlinked.link(x).readout_.links.strength, model.readout_.links.strength, rtol=1e-4
    )
    assert unlinked.label(x[tips], y[tips]).score(x, y) > 0.99


@pytest.mark.parametrize("name", ["rate", SPIKING[1]])
def test_every_backend_votes_alike(moons, name):
    model, x, y, tips = moons
    shares = changed(model, backend=name).label(x[tips], y[tips]).predict_proba(x[:15])
    np.testing.assert_allclose(
        shares, copy(model).label(x[tips], y[tips]).predict_proba(x[:15]), atol=1e-4
    )
    np.testing.assert_allclose(shares.sum(axis=1), 1)


@given(st.lists(st.sampled_from([0.0, 0.5, 0.7, 2.0]), min_size=1, max_size=9), st.integers(1, 12))
def test_a_vote_sums_to_one_and_favours_earlier_cells(distances, count):
    row = np.array([distances])
    vote = votes_of(closest(row, count), len(distances)).toarray()[0]
    assert vote.sum() == pytest.approx(1) and vote.min() >= 0
    assert row[0, vote.argmax()] == row.min()
    assert votes_of(BestMatches(np.full((1, 2), -1), np.full((1, 2), np.inf)), 3).nnz == 0


def test_one_label_each_does_not_force_unequal_classes_to_one_size():
    x, y = make_blobs([1000, 60, 200], centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    model = SpikingSOM(map_shape=(10, 10), voters=4, random_state=0).fit(x)
    firsts = np.unique(y, return_index=True)[1]
    assert model.label(x[firsts], y[firsts]).score(x, y) > 0.99


def test_labels_in_two_lots_name_the_map_as_they_do_in_one(moons):
    model, x, y, _ = moons
    a, b = np.flatnonzero(y == 1)[:5], np.flatnonzero(y == 0)[:5]
    stepwise = copy(model).label(x[a], y[a]).label(x[b], y[b], keep=True)
    at_once = copy(model).label(x[[*a, *b]], y[[*a, *b]])
    np.testing.assert_allclose(
        stepwise.readout_.cell_labels().shares, at_once.readout_.cell_labels().shares, atol=1e-6
    )


def test_a_cell_keeps_its_class_until_it_is_outvoted(moons):
    model, x, _, _ = moons
    model = copy(model).label(x[:1], ["first"])
    around = x[np.argsort(np.linalg.norm(x - x[0], axis=1))[:200]]
    others = around[model.answers(around).votes[:, model.winners(x[:1])].toarray()[:, 0] == 0]
    model.label(others, ["second"] * len(others), keep=True)
    assert model.cell_labels_.flat[model.winners(x[:1])] == "first"
    model.label(x[[0] * 3], ["second"] * 3, keep=True)
    assert model.cell_labels_.flat[model.winners(x[:1])] == "second"


def test_suggestions_cover_every_cluster_once_before_any_twice():
    centres = 15 * np.argwhere(np.ones((2, 3)))
    x, y = make_blobs([400, 300, 200, 200, 100, 100], centers=centres, random_state=0)
    model = SpikingSOM(map_shape=(12, 12), map_sigma=(1, 0.01), random_state=0).fit(x)
    assert sorted(y[model.suggest(x, 6)]) == list(range(6))
    assert sorted(model.suggest(x[:20], 20)) == list(range(20))
    with pytest.raises(ValueError, match="from 1 to 20 suggestions"):
        model.suggest(x[:20], 21)


def test_the_evaluation_takes_no_short_cut_that_changes_a_score(sample):
    model = tiny_model().link(sample.train_images)
    found = [score for budget, score in label_budgets(model, sample, 2) if budget == "600 random"]
    assert found == list(100 * label_draws(model, sample, 2))


def fill_in(table, labels, save="plain"):
    with table.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["image", "label"] and {label for _, label in rows} == {""}
    filled = [[name, labels(name)] for name, _ in rows]
    excel = save == "excel"
    with table.open("w", encoding="utf-8-sig" if excel else "utf-8", newline="") as file:
        csv.writer(file, delimiter=";" if excel else ",").writerows(
            [header, *(sorted(filled, key=lambda row: row[1]) if excel else filled)]
        )
    return [name for name, _ in rows]


@pytest.mark.parametrize("save", ["plain", "excel"])
@pytest.mark.parametrize("source", ["array", "sample", "folder", "parts"])
def test_a_filled_in_form_labels_the_suggested_images(tmp_path, sample, source, save):
    images, classes = (sample.train_images, sample.train_labels) if source == "sample" else digits()
    where = {"array": tmp_path / "d.npz", "sample": "sample"}.get(source, tmp_path / "d")
    if source == "array":
        save_digits(where, labelled=False)
    elif source != "sample":
        images = images[:40]
        for index, image in enumerate(images):
            for part in ("train", "test") if source == "parts" else ("",):
                save_picture(where / part / f"=é {index:03}.png", image)
    tiny_model().save(path := tmp_path / "m.npz")
    before = path.read_bytes()
    advice = call("label", path, where, "--suggest", 12, "--out", tmp_path / "s", "-q").stdout
    assert path.read_bytes() == before and Image.open(tmp_path / "s/suggestions.png").width > 500

    def number(name):
        return int(name.removesuffix(".png").split()[-1])

    names = fill_in(tmp_path / "s/suggestions.csv", lambda name: classes[number(name)], save)
    rows = sorted(map(number, names))
    assert rows == sorted(tiny_model().suggest(images, 12)) and "=" not in {n[0] for n in names}
    call(*shlex.split(advice.splitlines()[-1])[1:], "-q")
    expected = tiny_model().link(images).label(images[rows], classes[rows])
    np.testing.assert_allclose(
        load(path).readout_.cell_labels().shares, expected.readout_.cell_labels().shares, atol=1e-6
    )
    assert "exists already" in refusal(
        "label", path, where, "--suggest", 3, "--out", tmp_path / "s"
    )


@pytest.mark.parametrize("count", [0, 151, 5000])
def test_impossible_numbers_of_suggestions_are_refused(tmp_path, count):
    tiny_model().save(tmp_path / "m.npz")
    data = save_digits(tmp_path / "d.npz")
    arguments = "--suggest", count, "--out", tmp_path, "-q"
    assert f"got {count:,}" in refusal("label", tmp_path / "m.npz", data, *arguments)
    assert not list(tmp_path.glob("suggestions.*"))
