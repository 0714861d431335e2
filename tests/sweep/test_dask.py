"""`snn-ww sweep --scheduler`, on a real Dask scheduler and workers on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import dask
import pytest
from commands import call, finish, refusal, start
from sweeps import SEARCH, column, expected, plan, wait_until, write

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's process and address, and a function that starts a worker."""
    paths = [str(Path(__file__).parents[1]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    with ExitStack() as stack:

        def dask_command(*arguments, before="pass"):
            program = f"{before}\nfrom dask.__main__ import main\nmain()"
            command = [sys.executable, "-c", program, *arguments, *LOOPBACK]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=environment))
            stack.callback(process.kill)
            return process

        def worker(stalls=None, before="pass"):
            if stalls is not None:
                before = f"import sweeps; sweeps.watch_trials('.', {stalls})"
            options = ["--nthreads=1", "--no-nanny", "--local-directory=."]
            return dask_command("worker", address, *options, before=before)

        scheduler = dask_command("scheduler", "--port=0", "--scheduler-file=scheduler.json")
        contact = tmp_path / "scheduler.json"
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        yield scheduler, address, worker


def stalled_sweep(folder, address):
    command = ["sweep", write(folder, SEARCH), "-q", "--scheduler", address, "--out", folder]
    sweep = start(*command, cwd=folder)
    wait_until(lambda: (folder / "stalled").exists() or sweep.poll() is not None)
    return sweep


@pytest.mark.slow
def test_a_killed_worker_loses_no_trial_and_none_counts_twice(tmp_path, cluster):
    _, address, worker = cluster
    victim, _ = worker(stalls=True), worker(stalls=False)
    sweep = stalled_sweep(tmp_path, address)
    victim.kill()
    status, _, err = finish(sweep)
    assert status == 0, err
    assert column(tmp_path, "accuracy") == expected()

    killed, survivor = (
        [line.split() for line in (tmp_path / f"{stalls}.log").read_text().splitlines()]
        for stalls in (True, False)
    )
    keys = [key for key, _ in survivor]
    assert len(killed) == 2 and killed[1][0] in keys and len(set(keys)) == len(keys)
    assert {killed[0][0], *keys} == {trial.key for trial in plan(SEARCH).searches["main"]}
    assert len({copy_of_the_data for _, copy_of_the_data in survivor}) == 1


@pytest.mark.slow
def test_a_brian2_trial_gives_what_the_rate_model_does(tmp_path, cluster):
    _, address, worker = cluster
    worker()
    text = """
    encoder = "pixels"
    image_shape = [6, 6]
    images = 10
    test_images = 10
    labels = 10
    map_shape = [2, 2]
    epochs = 1
    backend = { grid = ["brian2-runtime", "rate"] }
    """
    call("sweep", write(tmp_path, text), "-q", "--scheduler", address, "--out", tmp_path)
    spiking, rate = column(tmp_path, "accuracy")
    assert spiking == rate


def test_a_worker_with_another_version_gives_no_result(tmp_path, cluster):
    _, address, worker = cluster
    worker(before="import snn_ww.job; snn_ww.job.versions = lambda: {'snn-ww': '0.0.1'}")
    command = ["sweep", write(tmp_path, SEARCH), "-q", "--scheduler", address, "--out", tmp_path]
    status, _, err = finish(start(*command, cwd=tmp_path))
    assert status == 1 and "on every worker, got 0.0.1" in err
    assert set(column(tmp_path, "status")) == {"failed"}


@pytest.mark.slow
def test_a_lost_scheduler_fails_no_trial(tmp_path, cluster, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "3s")
    scheduler, address, worker = cluster
    worker(stalls=True)
    sweep = stalled_sweep(tmp_path, address)
    scheduler.kill()
    status, _, err = finish(sweep)
    assert status == 1 and "lost the Dask scheduler" in err and "To resume" in err
    assert set(column(tmp_path, "status")) - {"ok"} == {"waiting"}


def test_an_absent_scheduler_is_named(tmp_path):
    patience = {"distributed.comm.timeouts.connect": "0.2s"}
    with socket.socket() as closed, dask.config.set(patience):
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        command = ["sweep", write(tmp_path, SEARCH), "-q", "--out", tmp_path]
        assert f"scheduler at {address}" in refusal(*command, "--scheduler", address)
