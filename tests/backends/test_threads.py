"""Brian2 outside the main thread. Each test needs a process that has not imported it yet."""

import subprocess
import sys
from textwrap import dedent

import pytest

from snn_ww.backends.brian.session import has_compiler

PREAMBLE = """
import os, signal, sys
from concurrent.futures import ThreadPoolExecutor, wait
import numpy as np
from snn_ww import SpikingSOM, load

def weights(backend, coding="latency"):
    settings = {"map_shape": (1, 2), "epochs": 1, "random_state": 0}
    settings |= {"map_time": 0.02} if coding == "poisson" else {}
    return SpikingSOM(backend=backend, coding=coding, **settings).fit(np.eye(2)).weights_

threads, set_handler = ThreadPoolExecutor(3), signal.signal
assert "brian2" not in sys.modules
"""


def run(script, folder):
    command = [sys.executable, "-c", PREAMBLE + dedent(script)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_several_threads_may_be_the_first_to_use_brian2(tmp_path):
    script = """
    codings = ["latency", "poisson", "latency"]
    first, _, again = threads.map(weights, ["brian2-runtime"] * 3, codings)
    assert np.array_equal(first, again) and np.allclose(first, weights("rate"), atol=1e-4)
    assert signal.signal is set_handler
    """
    run(script, tmp_path)


@pytest.mark.parametrize("module", ["snn_ww.recording.circuit", "snn_ww.polychrony.brian"])
def test_the_other_networks_may_be_first_too(tmp_path, module):
    run(f"threads.submit(__import__, {module!r}).result()", tmp_path)


def test_a_process_that_ignores_ctrl_c_goes_on_ignoring_it(tmp_path):
    script = """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import snn_ww.backends.brian
    signal.raise_signal(signal.SIGINT)
    """
    run(script, tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not has_compiler(), reason="needs make and a C++ compiler")
def test_a_standalone_build_leaves_other_threads_their_folder_and_their_output(tmp_path):
    script = """
    home, learning, lines = os.getcwd(), threads.submit(weights, "brian2"), 0
    while not wait([learning], 0.005).done:
        assert os.getcwd() == home
        print(lines := lines + 1, flush=True)
    assert np.allclose(learning.result(), weights("rate"), atol=1e-4)
    """
    printed = run(script, tmp_path).split()
    assert printed == [str(line + 1) for line in range(len(printed))]
    assert not list(tmp_path.iterdir())
