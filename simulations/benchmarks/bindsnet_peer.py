"""Time BindsNET's DiehlAndCook2015 (400 neurons, 250 steps) at its best batch, in ms an image.

Runs in an environment of its own (`make peers`), on an NPY file of 28 x 28 uint8 images.
"""

import importlib.util
import json
import sys
import time

import numpy as np
import torch

# BindsNET's own __init__ imports Atari and OpenCV, so register the package without running it.
sys.modules["bindsnet"] = importlib.util.module_from_spec(importlib.util.find_spec("bindsnet"))
importlib.import_module("bindsnet.network")  # first, or its imports run in a circle
from bindsnet.encoding import poisson  # noqa: E402
from bindsnet.models import DiehlAndCook2015  # noqa: E402

STEPS = 250


def milliseconds(images, batch, batches, learning):
    """The median batch after a warm-up; drawing the input spikes is not counted."""
    network = DiehlAndCook2015(
        n_inpt=784, n_neurons=400, exc=22.5, inh=120, norm=78.4, inpt_shape=(1, 28, 28)
    )
    network.train(learning)
    seconds = []
    for chunk in images[: batch * (batches + 1)].split(batch):
        spikes = poisson(chunk, time=STEPS)
        start = time.perf_counter()
        network.run(inputs={"X": spikes}, time=STEPS)
        network.reset_state_variables()
        seconds.append(time.perf_counter() - start)
    return 1000 * np.median(seconds[1:]) / batch


torch.manual_seed(0)
rates = torch.from_numpy(np.load(sys.argv[1])).float()[:, None] * 128 / 255
learning = {size: milliseconds(rates, size, 6, learning=True) for size in (32, 64, 128, 256)}
timings = {
    "learn": min(learning.values()),
    "batch": min(learning, key=learning.get),
    "predict": min(milliseconds(rates, size, 3, learning=False) for size in (32, 128)),
}
print(json.dumps(timings))
