"""`snn-ww sweep` on local processes."""

import shutil
import signal
import sys

import psutil
import pytest
from commands import call, finish, names_in, refusal, save_digits, start
from sweeps import SEARCH, TINY, Probe, column, data, expected, plan, wait_until, write

from snn_ww.cli.outputs import claimed
from snn_ww.sweep import open_sweep
from snn_ww.sweep.inputs import fingerprint
from snn_ww.sweep.local import run_locally
from snn_ww.sweep.store import Store


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    result = call("sweep", write(folder, SEARCH), "--workers", 2, "--out", folder)
    return folder, result.stdout


@pytest.fixture
def finished(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "copy")


def test_two_workers_give_the_results_of_a_plain_loop(first_run):
    folder, printed = first_run
    assert column(folder, "accuracy") == expected() and len(set(expected())) > 6
    assert names_in(folder) == ["results.csv", "sweep.toml", "trials.sqlite"]
    best = max(sum(expected()[first : first + 3]) / 3 for first in range(0, 12, 3))
    assert printed.splitlines()[2].startswith(f"{best:.2%} +- ") and printed.count("n=3") == 4


def test_a_finished_sweep_runs_nothing_and_a_grown_one_only_the_rest(finished):
    table = (finished / "results.csv").read_bytes()
    (finished / "results.csv").unlink()
    call("sweep", finished / "sweep.toml", "--out", finished)
    assert (finished / "results.csv").read_bytes() == table
    assert len(open_sweep(plan(SEARCH, trials=5), finished / "trials.sqlite").remaining()) == 3


def test_changed_settings_or_data_are_refused_unless_overwritten(finished):
    command = ["sweep", finished / "sweep.toml", "--out", finished]
    assert "got 12 with other settings" in refusal(*command, "--set", "epochs=2")
    assert "other data" in refusal(*command, "--set", "split=test")
    assert "epochs must be" in refusal(*command, "--set", "epochs=0", "--overwrite")
    assert column(finished, "accuracy") == expected()
    store = finished / "trials.sqlite"
    assert open_sweep(plan(SEARCH, trials=3), store, overwrite=True).remaining() == []
    assert len(open_sweep(plan(SEARCH), store).remaining()) == 3
    assert len(open_sweep(plan(SEARCH, split="test"), store, overwrite=True).remaining()) == 12


def test_other_files_and_other_commands_are_left_alone(finished):
    command = ["sweep", finished / "sweep.toml", "--out", finished]
    with claimed(finished / "results.csv"):
        assert "another command" in refusal(*command)
    (finished / "trials.sqlite").write_text("notes, and not a database")
    assert "trials.sqlite" in refusal(*command)
    (finished / "trials.sqlite").unlink()
    assert "results.csv exists already" in refusal(*command)
    assert column(finished, "accuracy") == expected()


def test_bad_requests_fail_before_any_trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["sweep", write(tmp_path, TINY)]
    assert "labels must be an integer from 1 to 4,167" in refusal(*command, "--set", "labels=9999")
    assert "got both" in refusal(*command, "--workers", 1, "--scheduler", "tcp://127.0.0.1:1")
    assert "expected labels" in refusal(*command, "--data", save_digits(tmp_path / "x.npz", False))
    assert "rbm.epochs has no effect" in refusal(*command, "--set", "rbm.epochs=2")
    assert "trials has no effect" in refusal(*command, "--set", "trials=2")
    assert "absent.toml" in refusal("sweep", "absent.toml")
    assert names_in(tmp_path / "runs") == []


@pytest.mark.parametrize(
    ("module", "user", "option", "extra"),
    [
        ("torch", "snn_ww.baselines.networks", "--set=encoder=cnn", "snn-ww[torch]"),
        ("distributed", "snn_ww.sweep.cluster", "--scheduler=tcp://127.0.0.1:1", "snn-ww[dask]"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, user, option, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, user, raising=False)
    assert extra in refusal("sweep", write(tmp_path, TINY), option, "-q", "--out", tmp_path)


def test_failing_trials_are_recorded_and_the_rest_go_on(tmp_path):
    text = f"""{TINY}
    [search."=1+1"]
    window = {{ grid = [-1, 5] }}
    [search.silent]
    spike_loss = 1
    [search.last]
    encoder = "pixels"
    """
    process = start("sweep", write(tmp_path, text), "-q", "--workers=1", "--out=.", cwd=tmp_path)
    status, _, err = finish(process)
    assert status == 1 and "2 of 4 trials failed" in err
    assert column(tmp_path, "status") == ["failed", "ok", "failed", "ok"]
    impossible, _, silent, _ = column(tmp_path, "error")
    assert "window must be" in impossible and "silent" in silent
    assert column(tmp_path, "search")[0] == "'=1+1"
    assert len(open_sweep(plan(text), tmp_path / "trials.sqlite").remaining()) == 2


@pytest.mark.slow
def test_a_worker_gets_the_data_once_and_one_thread_and_is_replaced_when_it_dies(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    trials = [Probe({"fatal": fatal}) for fatal in (False, False, True, False)]
    first, second, fatal, last = (outcome for _, outcome in run_locally(trials, data(), 1))
    assert "worker died" in fatal["error"]
    first, second, last = (outcome["measures"] for outcome in (first, second, last))
    assert first["process"] == second["process"] != last["process"]
    assert second["mark"] == first["mark"] - 1 and first["threads"] == {1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_an_interrupted_sweep_leaves_no_worker_and_resumes(tmp_path, how):
    """After half of SEARCH, a trial that takes minutes holds the worker up."""
    text = f"{SEARCH}\n[search.a]\ntrials = 2\n[search.long]\ntrials = 1\nepochs = 100_000"
    command = ["sweep", write(tmp_path, text), "-q", "--workers=1", "--out", tmp_path]
    store = Store(tmp_path / "trials.sqlite", fingerprint(data()))
    before = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = start(*command, cwd=tmp_path, before=before, TMPDIR=tmp_path)
    try:
        wait_until(lambda: len(store.read()) == 6 or process.poll() is not None)
        workers = psutil.Process(process.pid).children()
    finally:
        process.send_signal(how)
    status, _, err = finish(process)
    wait_until(lambda: not any(map(_is_running, workers)))
    assert not list(tmp_path.glob("snn-ww-*"))
    if how == signal.SIGINT:
        assert status == 130 and "To resume" in err
        assert column(tmp_path, "status") == ["ok"] * 6 + ["waiting"] * 3

    kept = store.read()
    write(tmp_path, SEARCH)
    call(*command)
    assert column(tmp_path, "accuracy") == expected()
    assert len(kept) == 6 and kept.items() <= store.read().items()


def _is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
