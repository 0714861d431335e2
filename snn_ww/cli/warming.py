"""On first use, a second process compiles the map's loops while this one trains the encoder."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from snn_ww.backends import make_backend
from snn_ww.backends.event import kohonen, shortlist
from snn_ww.network.weights import Population
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.parallel import thread_count


@contextmanager
def map_compiled_meanwhile(model: Any) -> Iterator[None]:
    """The loops reach this process through Numba's cache. If they do not, it compiles them."""
    needs_them = model.backend == "event" and model.coding == "latency"
    is_cold = not any(Path(str(shortlist._work.stats.cache_path)).glob("shortlist._work*.nbi"))
    if not (needs_them and is_cold and thread_count(model.n_jobs) > 1):
        yield
        return
    quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], **quiet) as helper:
        try:
            yield
        finally:
            helper.kill()


def _use_a_large_map() -> None:
    weights = np.zeros((400, kohonen.EXACT_WEIGHTS // 400 + 1))
    backend, x = make_backend(Simulation(n_jobs=1), 0), np.ones((2, weights.shape[1]), np.float32)
    sheet = Population("map", weights, (20, 20))
    for sigma in 0.0, 10.0:
        backend.learn(sheet, x, np.arange(2), 0.1, sigma)
    backend.distances(sheet, x)


if __name__ == "__main__":
    _use_a_large_map()
