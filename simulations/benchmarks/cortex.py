"""Predicting with the shipped `cortex` model, beside SpikingJelly and Brian2 on the same network.

Our time is all of `predict`. The peers are given the retina's spikes, and their vote is not timed.
"""

import os
from copy import copy
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks.timing import SHIPPED, least, timed

from snn_ww import Neuron, load, load_dataset
from snn_ww.learning.calibration import kept_calibrated
from snn_ww.network.activity import VALUES
from snn_ww.network.columns import STEP
from snn_ww.network.neurons import NEURONS

MODEL = SHIPPED.with_name("mnist-cortex.npz")
IMAGES, BRIAN2_IMAGES, BATCHES = 2000, 20, (4, 16, 64)


def rows(setup):
    """`slower` is a simulator's time over that of `event` with as many threads."""
    model, images = load(MODEL), load_dataset(setup.data).test_images[:IMAGES]
    model.set_simulation(backend="event", verbose=False)
    expected = model.predict(images)
    for threads in sorted({1, os.cpu_count()}):
        ours = least(copy(model).set_simulation(n_jobs=threads).predict, images) / len(images)
        results = [("event", ours, expected), spikingjelly(model, images, threads)]
        if threads == 1:
            results.append(brian2_standalone(model, images[:BRIAN2_IMAGES]))
        for simulator, seconds, answers in results:
            yield {
                "simulator": simulator,
                "threads": threads,
                "images": len(answers),
                "milliseconds": 1000 * seconds,
                "slower": seconds / ours,
                "agreement": float(np.mean(answers == expected[: len(answers)])),
            }


def spikingjelly(model, images, threads):
    """Its name, and the seconds an image and the answers at its best batch size and layout."""
    import torch
    from spikingjelly.activation_based.nir_exchange import import_from_nir

    network = import_from_nir(model.to_nir(), dt=STEP).eval()
    for module in network.modules():
        if isinstance(module, torch.nn.Conv2d) and module.in_channels == module.out_channels > 1:
            # The importer takes no groups, so the graph states the place layers wastefully.
            own = module.weight.data.diagonal().permute(2, 0, 1)[:, None].contiguous()
            if own.count_nonzero() == module.weight.count_nonzero():
                module.weight.data, module.groups = own, module.in_channels
        if isinstance(module, torch.nn.Conv2d) and not module.bias.any():
            module.bias = None

    def run(steps):
        counts, state = 0, None
        for step in steps:
            spikes, state = network(step, state)
            counts = counts + spikes
        return counts.numpy()

    before, trials = torch.get_num_threads(), []
    torch.set_num_threads(threads)
    for layout in (torch.contiguous_format, torch.channels_last):
        network.to(memory_format=layout)
        for batch in BATCHES:
            spikes = torch.from_numpy(model.sense(images[:batch])).float()
            steps = [step.contiguous(memory_format=layout) for step in spikes.unbind(1)]
            with torch.inference_mode():
                run(steps[:3])
                seconds, counts = timed(run, steps)
            trials.append((seconds / len(counts), counts))
    torch.set_num_threads(before)
    seconds, counts = min(trials, key=lambda trial: trial[0])
    return "SpikingJelly", seconds, model.decode(counts)


def brian2_standalone(model, images):
    """Its name, the seconds an image, and the answers. Compiling and wiring are not timed."""
    import brian2 as b2

    with TemporaryDirectory() as folder:
        b2.set_device("cpp_standalone", directory=folder)
        try:
            network = model.brian2_network(images)
            network.add(monitor := b2.SpikeMonitor(network[model.network_.last.name]))
            network.run(network.duration)
            seconds, cells, times = b2.device._last_run_time, monitor.i[:], monitor.t_[:]
        finally:
            b2.device.reinit()
            b2.set_device("runtime")
    counts = np.zeros((len(images), len(model.map_)), int)
    np.add.at(counts, (np.rint(times / STEP).astype(int) // round(model.duration / STEP), cells), 1)
    return "Brian2 standalone", seconds / len(images), model.decode(counts)


def neuron_rows(setup):
    """The same model with other cells in every layer, on one thread.

    The user's LIF is the built-in cell in volts. `slower` is a time over the built-in cell's.
    """
    model, images = load(MODEL), load_dataset(setup.data).test_images[:IMAGES]
    model.set_simulation(backend="event", n_jobs=1, verbose=False)
    choices = {"built-in": lambda layer: None, "own LIF": own_lif}
    choices["own LIF, refractory"] = lambda layer: replace(own_lif(layer), refractory="2*ms")
    choices |= {n: lambda _, make=make: make() for n, make in NEURONS.items() if n != "leaky"}
    first = None
    for name, neuron_of in choices.items():
        swapped = with_neurons(model, neuron_of, images[:100])
        seconds = least(swapped.predict, images) / len(images)
        first = first or seconds
        row = {"neuron": name, "milliseconds": 1000 * seconds, "slower": seconds / first}
        yield row | {"simulator": "event", "agreement": None}
        if name == "own LIF":
            _, seconds, answers = brian2_standalone(swapped, images[:BRIAN2_IMAGES])
            agreement = float(np.mean(answers == swapped.predict(images[:BRIAN2_IMAGES])))
            row |= {"milliseconds": 1000 * seconds, "slower": seconds / first}
            yield row | {"simulator": "Brian2 standalone", "agreement": agreement}


def own_lif(layer):
    constants = {"tau": f"{layer.tau} * second", "V_r": f"{-65 + 15 * layer.wiring.reset} * mV"}
    return Neuron("dv/dt = (-65*mV - v) / tau : volt", "v > -50*mV", "v = V_r", constants=constants)


def with_neurons(model, neuron_of, images):
    """A copy of a trained model with other neurons, calibrated one layer after another."""
    backend, network = model.start_run().backend, model.network_
    x = model.preprocessing_.apply(images)
    for layer in network.layers[1:]:
        sources = network.activities(backend, x, dict.fromkeys(layer.inputs, VALUES))
        layer = replace(layer, neuron=neuron_of(layer))
        layer = kept_calibrated(layer, [sources[name] for name in layer.inputs], backend.steps)
        network = network.with_layers(layer)
    model = copy(model)
    model.network_ = network
    return model
