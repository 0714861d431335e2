"""The options that all scripts share, and the quick mode of the scripts that have no other test."""

import json
import re

import numpy as np
import pytest
from scripts import ROOT, run_script

from simulations.harness import FIGURES, MODEL, Bench, run
from simulations.harness.claims import Claim
from snn_ww.sweep import summarise

SCRIPT = ROOT / "simulations" / "polychrony" / "binding.py"
DEFAULTS = {"data": "mnist", "validate": False, "seeds": 5, "out": FIGURES / "polychrony"}


@pytest.fixture
def bench_of(monkeypatch):
    def parse(*arguments):
        given = []
        monkeypatch.setattr("sys.argv", ["binding", *arguments])
        with pytest.raises(SystemExit) as end:
            run(str(SCRIPT), lambda bench: given.append(bench), **DEFAULTS)
        return given[0] if given else end.value.code

    return parse


def test_a_full_run_has_the_scripts_defaults(bench_of):
    assert bench_of() == Bench("binding", model=MODEL, **DEFAULTS)


@pytest.mark.parametrize("option", ["--quick", "--validate"])
def test_a_trial_does_not_replace_published_results(bench_of, option):
    assert bench_of(option).out.parts == ("runs", "polychrony")


def test_a_quick_run_has_two_seeds_of_the_sample_unless_it_is_told_otherwise(bench_of):
    plain, told = bench_of("--quick"), bench_of("--quick", "--seeds=3", "--data=mine", "--out=here")
    assert (plain.data, plain.seeds) == ("sample", 2)
    assert (told.data, told.seeds, told.out.name) == ("mine", 3, "here")


@pytest.mark.parametrize("option", ["--model=other.npz", "--seeds=0"])
def test_an_option_that_cannot_apply_is_refused(bench_of, option):
    assert bench_of(option) == 2


def test_bad_input_is_reported_in_one_line(tmp_path, capsys):
    assert run_script("accuracy", "--data", tmp_path / "missing") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "missing" in line


def test_claims_and_sweeps_mean_the_same_spread():
    values = np.array([0.5, 1.0])
    (summary,) = summarise({"status": "ok", "accuracy": a, "spread": 0} for a in values)
    assert f"{summary.mean} +- {summary.spread}," in str(Claim("", values))


def test_the_perturbations_script(tmp_path):
    assert run_script("perturbations", "--quick", "--seeds=1", "--out", tmp_path) == 0
    intact, jittered, _, together, silent = json.loads(
        (tmp_path / "perturbations.json").read_text()
    )
    assert intact["accuracy"] > max(jittered["accuracy"], 0.8)
    assert together["accuracy"] < intact["accuracy"] - 0.2
    assert silent["accuracy"] == silent["relabelled"] == 0


@pytest.mark.slow
def test_the_manual_s_example_runs(tmp_path, monkeypatch):
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/simulations.md").read_text("utf-8"), re.S
    )
    (script := tmp_path / "windows.py").write_text(code)
    monkeypatch.syspath_prepend(ROOT / "simulations")
    assert run_script(script.with_suffix(""), "--quick", "--seeds=1", "--out", tmp_path) == 0
    assert (tmp_path / "windows.csv").read_text().count("+-") == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("accuracy", "paper,event,600 labels"),
        ("brian2_learning", "learned on brian2"),
        ("colour/accuracy", "linear,where2 + where + map"),
        ("colour/cortex", "cost,spikes"),
        ("colour/labelling", "divergent,kernel"),
        ("colour/photographs", "divergent, grey"),
        ("continual", "plain Kohonen map"),
        ("divergent/ablation", "without,spreading,1 a class"),
        ("divergent/labels", "suggested"),
        ("divergent/other_sets", "clothes,divergent"),
        ("gallery", "confusion_matrix.png"),
        ("make_sample", ""),
        ("novelty", "AUROC"),
        ("scaling", "| 200 |"),
        ("senses/events", "accuracy,rate twin"),
        ("senses/order", "accuracy,speech,shuffled"),
        ("senses/speech", "left out,latency circuit"),
        ("sweep_speedup", "the same results"),
    ],
)
def test_the_quick_mode(tmp_path, monkeypatch, capsys, name, printed):
    monkeypatch.chdir(tmp_path)
    assert run_script(name, "--quick") == 0
    assert printed in capsys.readouterr().out
