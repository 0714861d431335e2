"""Networks with delays: their wiring, both simulators, and the search of their connectivity."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace

import brian2 as b2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snn_ww.polychrony import Network, find_groups, izhikevich_network, layered_network, simulate
from snn_ww.polychrony.anatomy import count_triggers


def wired(cells, synapses):
    return Network(np.zeros(cells, bool), *np.transpose(synapses))


def braid(rng, length=12):
    """Cells 0 to 2 are anchors, and each later one hears two or three just before it, in time.

    An input of 20 fires a resting cell 4 ms after it arrives, and one of 30 after 2 ms.
    """
    lags, synapses = np.cumsum(rng.integers(5, 7, length)), []
    for cell in range(3, length):
        sources = {3: (0, 1, 2), 4: (0, 1, 3)}.get(cell, (cell - 3, cell - 1))
        latency = 2 if len(sources) == 3 else 4
        synapses += [(s, cell, min(lags[cell] - lags[s] - latency, 20), 10) for s in sources]
    return synapses


@pytest.fixture(scope="module")
def dense():
    """A small network with enough strong synapses for cascades, and with inhibition."""
    network = izhikevich_network(200, 40, seed=1)
    strong = np.random.default_rng(0).random(len(network.weight)) < 0.6
    return replace(network, weight=np.where(network.plastic, 10.0 * strong, network.weight))


def test_importing_does_not_import_brian2():
    code = "import sys, snn_ww.polychrony; sys.exit('brian2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_izhikevichs_wiring():
    net = izhikevich_network()
    assert set(np.bincount(net.source)) == {100} and not (net.source == net.target).any()
    assert len(set(zip(net.source.tolist(), net.target.tolist(), strict=True))) == 100_000
    assert list(np.bincount(net.delay[net.plastic])) == [0] + [4000] * 20
    assert set(net.delay[~net.plastic]) == {1} and net.target[~net.plastic].max() < 800


@given(st.lists(st.integers(4, 40), min_size=1, max_size=4))
def test_mirrored_layers_have_as_many_cells_and_synapses(widths):
    one, other = layered_network(30, widths), layered_network(30, widths[::-1])
    assert (len(one), len(one.weight)) == (len(other), len(other.weight))
    assert one.target.min() >= 30


def test_shuffling_delays_keeps_the_graph_and_the_strong_delays(dense):
    def count(net, *names):
        return Counter(zip(*(getattr(net, name).tolist() for name in names), strict=True))

    mixed = dense.with_shuffled_delays()
    for kept in (("source", "target", "weight"), ("delay", "weight")):
        assert count(mixed, *kept) == count(dense, *kept)
    same = count(mixed, "source", "target", "delay") & count(dense, "source", "target", "delay")
    assert same.total() < 0.3 * len(dense.weight)


@pytest.mark.parametrize(
    ("backend", "cells", "seconds"),
    [("brian2-runtime", 60, 1.2), pytest.param("brian2", 1000, 5, marks=pytest.mark.slow)],
)
def test_brian2_gives_the_same_spikes_and_weights(backend, cells, seconds):
    net, device = izhikevich_network(cells, min(cells // 2, 100)), b2.get_device()
    setting = net, seconds, ([0.01, 0.01, 0.5], [1, 2, 3])
    options = {"noise": 1000 / cells, "record_from": 0.005, "learn": 0.8}
    fast, truth = simulate(*setting, **options), simulate(*setting, **options, backend=backend)
    assert len(truth.spikes.times) > 300 and np.array_equal(fast.spikes, truth.spikes)
    assert np.ptp(truth.network.weight[net.plastic]) > 0.5 and b2.get_device() is device
    np.testing.assert_allclose(fast.network.weight, truth.network.weight, atol=1e-9)


@given(st.integers(1, 20), st.integers(1, 20), st.integers(-12, 12))
def test_a_cell_fires_only_if_its_inputs_arrive_together(first, second, offset):
    net = wired(3, [(0, 2, first, 10), (1, 2, second, 10)])
    times = np.array([40 - first, 40 - second + offset]) / 1000
    spikes = simulate(net, 0.1, (times, [0, 1]), noise=0, learn=False).spikes
    if offset == 0 or abs(offset) > 3:
        assert (2 in spikes.neurons) == (offset == 0)


def test_stdp_follows_arrival_and_not_emission():
    net = wired(2, [(0, 1, 2, 5), (0, 1, 18, 5)])
    stimulus = [0.1, 0.11], [0, 1]
    early, late = simulate(net, 1.01, stimulus, noise=0).network.weight - 5.01 - 0.01
    assert early == pytest.approx(0.1 * 0.95**8) and late == pytest.approx(-0.12 * 0.95**7)
    assert list(simulate(net, 1.01, stimulus, noise=0, learn=False).network.weight) == [5, 5]


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_group_is_found_until_its_delays_are_shuffled(seed):
    rng = np.random.default_rng(seed)
    weak = np.column_stack([*rng.integers(40, size=(2, 400)), rng.integers(1, 21, 400), [5] * 400])
    net = wired(40, [*braid(rng), *weak])
    assert [g.neurons.tolist() for g in find_groups(net, n_jobs=1)] == [list(range(12))]
    assert find_groups(net.with_shuffled_delays(seed), n_jobs=1) == []
    assert find_groups(net, min_path=11, n_jobs=1) == [] and count_triggers(net) == 2


def test_each_group_is_what_the_simulator_makes_of_its_anchors(dense):
    groups = find_groups(dense, targets=range(6), n_jobs=1)
    assert len(groups) > 20 and any(dense.inhibitory[g.neurons].any() for g in groups)
    for group in groups[:: len(groups) // 20]:
        stimulus = group.lags[group.anchors], group.neurons[group.anchors]
        spikes = simulate(dense.strong(), group.span + 0.001, stimulus, noise=0, learn=False).spikes
        assert sorted(zip(*spikes, strict=True)) == sorted(zip(*group.at(0), strict=True))
    threaded = find_groups(dense, targets=range(6), n_jobs=2)
    assert [g.neurons.tolist() for g in threaded] == [g.neurons.tolist() for g in groups]


def test_an_untrained_network_has_no_groups():
    assert find_groups(izhikevich_network(200), n_jobs=1) == []


def test_a_network_is_saved_and_loaded(dense, tmp_path):
    dense.save(tmp_path / "net.npz")
    for name in ("inhibitory", "source", "target", "delay", "weight"):
        assert np.array_equal(
            getattr(Network.load(tmp_path / "net.npz"), name), getattr(dense, name)
        )
    np.savez(tmp_path / "other.npz", x=[1])
    with pytest.raises(ValueError, match=r"expected a file from Network\.save"):
        Network.load(tmp_path / "other.npz")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda net: izhikevich_network(100, 100), "cells must be an integer >= 127"),
        (lambda net: layered_network(10, []), "widths"),
        (lambda net: wired(2, [(0, 2, 1, 1)]), "target must be integers from 0 to 1"),
        (lambda net: wired(2, [(0, 1, 0.005, 1)]), "delay must be integers from 1 to 20"),
        (lambda net: wired(2, [(0, 1, 1, np.nan)]), "finite weights"),
        (lambda net: simulate(net, -1), "duration"),
        (lambda net: simulate(net, 1, ([0.1], [200])), "neurons below 200"),
        (lambda net: simulate(net, 1, backend="rate"), "backend must be one of"),
        (lambda net: find_groups(net, targets=[199]), "excitatory"),
        (lambda net: find_groups(net, n_jobs=0), "n_jobs"),
    ],
)
def test_bad_input_is_refused(dense, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(dense)
