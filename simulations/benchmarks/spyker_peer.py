"""Time Spyker's two convolutional STDP layers, and print milliseconds an image at its best batch.

The sizes are those of Kheradpisheh et al.'s network for MNIST: 30 and 100 maps of 5 x 5, over 15
steps. Runs in the peers' environment, on an NPY file of 28 x 28 uint8 images.
"""

import json
import sys
from time import perf_counter

import numpy as np
import spyker

STEPS, THRESHOLDS, WINNERS = 15, (15, 10), ((2, 5), (1, 8))

images = np.load(sys.argv[1]).astype(np.float32)[:, None]
retina = spyker.DoG(3, [spyker.DoGFilter(1, 2), spyker.DoGFilter(2, 1)], pad=3)
layers = spyker.Conv(2, 30, 5, pad=2, mean=0.8), spyker.Conv(30, 100, 5, pad=2, mean=0.8)
for each in layers:
    each.stdpconfig = [spyker.STDPConfig(0.004, -0.003)]


def spikes_after(count, batch):
    spikes = spyker.code(spyker.threshold(retina(batch), 5), STEPS)
    for layer, threshold in zip(layers[:count], THRESHOLDS, strict=False):
        spikes = spyker.pool(spyker.fire(layer(spikes), threshold), 2)
    return spikes


def learn(batch):
    """One presentation to each layer."""
    for index, layer in enumerate(layers):
        heard = spikes_after(index, batch)
        potentials = spyker.inhibit(spyker.threshold(layer(heard), THRESHOLDS[index]))
        layer.stdp(heard, spyker.convwta(potentials, *WINNERS[index]), spyker.fire(potentials))


def milliseconds(work, size):
    work(images[:size])
    began, starts = perf_counter(), range(0, 256, size)
    for start in starts:
        work(images[start : start + size])
    return 1000 * (perf_counter() - began) / 256


works = {"learn": learn, "encode": lambda batch: spyker.gather(spikes_after(2, batch))}
assert works["encode"](images[:4]).any()
print(json.dumps({n: min(milliseconds(w, size) for size in (4, 16, 64)) for n, w in works.items()}))
