"""The quick mode of each script in simulations/directfit/, and the manual's examples."""

import csv
import re

import numpy as np
import pytest
from scripts import ROOT, run_script

from simulations.experiments.directfit.robustness import DISTORTIONS
from simulations.harness.series import pooled

slow = pytest.mark.slow


@pytest.fixture
def quick(tmp_path):
    def run(name, *arguments):
        assert run_script(f"directfit/{name}", "--quick", "--out", tmp_path, *arguments) == 0
        return list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "panel", "higher", "lower"),
    [
        ("cells", "shapes", ("hulls", "XOR"), ("hyperplane", "XOR")),
        ("forest", "effort", ("2 x 2 factors", "160"), ("2 x 2 factors", "40")),
        ("sparse", "planted", ("direct sum", "2"), ("learned pairs", "2")),
        ("antisparse", "substructure", ("ratio", "all pairs"), ("ratio", "direct sum")),
        ("robustness", "rotation", ("map", "0"), ("map", "90")),
        pytest.param(
            "autoencoder", "noise", ("symmetric", "0.1"), ("symmetric", "0.6"), marks=slow
        ),
        pytest.param(
            "novelty",
            "novelty",
            ("forest, pixels", "foreign images"),
            ("forest, pixels", "other classes"),
            marks=slow,
        ),
    ],
)
def test_an_experiment_measures_and_draws(quick, tmp_path, name, panel, higher, lower):
    rows = quick(name, "--seeds", 1)
    means = {(row["series"], row["x"]): float(row["mean"]) for row in rows if row["panel"] == panel}
    assert means[higher] > means[lower]
    assert np.isfinite([float(row["mean"]) for row in rows]).all()
    assert (tmp_path / f"{name}.png").stat().st_size > 5000


def test_the_speed_script_compares_at_a_high_recall(quick):
    rows = quick("speed")
    assert [row["method"] for row in rows[:2]] == ["BLAS brute force", "forest"]
    assert min(float(row["recall"]) for row in rows) > 0.9


def test_seeds_are_summarised():
    rows, _ = pooled([("p", "s", 1, 2), ("p", "s", 2, 9), ("p", "s", 1, 4)])
    assert [(row["x"], row["mean"], row["sd"], row["n"]) for row in rows] == [
        (1, 3, 1, 2),
        (2, 9, 0, 1),
    ]


@pytest.mark.parametrize("distort", DISTORTIONS.values())
def test_level_zero_distorts_nothing(distort, sample):
    images, random = sample.train_images[:5] / 255, np.random.default_rng(0)
    assert np.allclose(distort(images, 0, random), images)
    changed = distort(images, 0.5, random)
    assert not np.allclose(changed, images) and 0 <= changed.min() <= changed.max() <= 1 + 1e-9


@slow
def test_the_manual_s_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    names, text = {}, (ROOT / "docs/directfit.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), names)
    assert names["items"].shape == (1000, 10) and names["restored"].shape == (20, 28, 28)
