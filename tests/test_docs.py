"""The manual's code runs, and what it says of the parameters is so."""

import re
import runpy
from pathlib import Path

import brian2 as b2
import numpy as np
import pytest

from snn_ww import WhatWhereSOM

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")

    def run(page):
        names = {"__name__": "__main__"}
        for block in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
            exec(block, names)
        return names

    return run


@pytest.mark.slow
def test_the_tutorial_does_what_it_says(run_page):
    names = run_page("docs/tutorial.md")
    assert names["accuracy"] > 0.85 and Path("raster.png").exists() and Path("race.png").exists()
    assert {layer["winner_agreement"] for layer in names["ideal"]["layers"].values()} == {1}
    noisy = names["noisy"]["layers"]
    assert noisy["what"]["winner_agreement"] < 0.95 and noisy["map"]["winner_agreement"] > 0.5
    before, after = names["spikes"].i[:], names["adapted"].i[:]
    assert list(before) == list(names["recording"]["what"].neurons)
    assert (after[1:] == after[:-1]).sum() < (before[1:] == before[:-1]).sum() / 2


def test_the_page_on_networks_composes_models_and_adds_a_kind_of_layer(run_page):
    names = run_page("docs/networks.md")
    data, model, new = names["data"], names["model"], names["new"]
    test = data.test_images[:200], data.test_labels[:200]
    for name in ("stacked", "deep", "wide", "on_pixels", "own"):
        assert names[name].score(*test) > 0.4, name
    layers = [layer.name for layer in names["on_features"].network_]
    assert layers == ["pixels", "what", "map_relay", "map"]
    assert names["wide"].record(new[:1])["what"].size == 3 * 8
    assert list(names["predictions"]) == list(model.predict(new))
    assert (names["strict"].transform(new) != model.transform(new)).any()

    assert names["loaded"].network_ == names["own"].network_
    excess = np.maximum(new[:3] / 255 - names["images"].mean(axis=0) / 255, 0).reshape(3, -1)
    assert list(names["codes"]) == ["rate", "event", "brian2-runtime"]
    for backend, codes in names["codes"].items():
        np.testing.assert_allclose(codes, excess, atol=1e-5, err_msg=backend)
    recording = names["recording"]
    assert len(recording["excess"]) == np.count_nonzero(excess) < len(recording["pixels"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", ["README.md", "docs/parameters.md", "docs/recording.md", "docs/plots.md"]
)
def test_the_other_examples_run(run_page, page):
    assert len(run_page(page)["model"].map_) == 900


@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/cortex.md", "docs/divergent.md", "docs/novelty.md"])
def test_the_examples_with_few_labels_classify(run_page, page):
    names = run_page(page)
    model, data = names["model"], names["data"]
    known = np.isin(data.test_labels, model.classes_)
    assert model.score(data.test_images[known], data.test_labels[known]) > 0.95


def test_the_page_on_senses_classifies_trials_and_streams_them(run_page):
    names = run_page("docs/senses.md")
    assert names["model"].score(names["trials"][80:], names["labels"][80:]) == 1
    assert [names[key].classes.tolist() for key in ("answers", "last")] == [[0], [1]]


def test_every_parameter_is_documented():
    text = (ROOT / "docs/parameters.md").read_text("utf-8")
    assert [name for name in WhatWhereSOM().get_params() if f"`{name}`" not in text] == []


@pytest.mark.parametrize("name", ["api", "presets"])
def test_a_generated_page_follows_the_code(name):
    page = runpy.run_path(str(ROOT / f"docs/make_{name}.py"))["page"]()
    assert page == (ROOT / f"docs/{name}.md").read_text("utf-8"), "run `make api`"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "models/README.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^ )#]*)#?([^ )]*)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, anchor)


def test_the_tutorial_on_equations_does_what_it_says(run_page):
    names = run_page("docs/tutorial-equations.md")
    assert Path("my-neuron.png").exists() and names["same"] and len(names["on_event"]) > 100
    assert [len(scores) for scores in names["scores"].values()] == [3, 3, 3]
    built_in, adapted, _ = map(np.mean, names["scores"].values())
    assert built_in - 30 < adapted < built_in - 10 and adapted > 50
    plain, adapting = (rate[-1] / rate[0] for rate in names["rates"].values())
    assert adapting < 0.8 * plain


def test_the_page_on_equations_runs(run_page):
    names = run_page("docs/equations.md")
    assert names["model"].network_["map"].rule == names["stdp"]
    assert names["window"][0] < 0 < names["window"][1]


def test_the_page_on_maps_makes_an_ordered_map_that_classifies(run_page):
    names = run_page("docs/maps.md")
    assert names["topographic"] < 0.15
    assert names["model"].score(names["table"], names["classes"]) > 0.85
