"""The asymmetric autoencoder. Training needs PyTorch."""

import pickle
import sys
from copy import deepcopy

import numpy as np
import pytest

from simulations.experiments.directfit.memory import shapes
from snn_ww.directfit import AsymmetricAutoencoder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def digits(sample):
    return sample.train_images[:16, ::2, ::2].astype(float)


@pytest.fixture(scope="module")
def memory(digits):
    return AsymmetricAutoencoder(decoder=(64, 64), n_steps=500, random_state=0).fit(digits[:12])


def errors(states, items):
    return np.linalg.norm(states - items, axis=(1, 2)) / np.linalg.norm(items, axis=(1, 2))


def test_iterating_restores_damaged_items(memory, digits):
    items = digits[:12]
    cues = items + np.random.default_rng(0).normal(0, 50, items.shape)
    cues[:, 6:8] = 0
    ends = memory.recall(cues)
    assert errors(cues, items).min() > 0.5 and errors(ends, items).max() < 0.1
    assert errors(ends, items).mean() < errors(memory.recall(cues, max_iter=1), items).mean() / 2


def test_novelty_is_the_error_of_decoding_the_code(memory, digits):
    codes = memory.transform(digits)
    gaps = memory.inverse_transform(codes) - digits.reshape(16, -1)
    assert codes.shape == (16, 32)
    assert np.allclose(memory.novelty(digits), np.linalg.norm(gaps, axis=1), rtol=1e-3)


def test_novel_items_grow_the_decoder_alone_and_become_attractors(memory, digits):
    grown = deepcopy(memory)
    assert grown.escape(digits).tolist() == [False] * 12 + [True] * 4
    assert [len(biases) for _, biases in grown.layers_] == [64, 32, 96, 96, 196]
    assert not grown.escape(digits).any() and errors(grown.recall(digits), digits).max() < 0.1


def test_growing_leaves_the_map_as_it_was(memory, digits):
    grown = deepcopy(memory).set_params(learning_rate=0, n_steps=1).partial_fit(digits[12:])
    assert grown.n_parameters_ > memory.n_parameters_
    assert np.allclose(grown.novelty(digits), memory.novelty(digits), rtol=1e-3)


def test_a_trained_model_runs_without_torch(memory, digits, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert errors(pickle.loads(pickle.dumps(memory)).recall(digits[:3]), digits[:3]).max() < 0.1


def test_the_compared_networks_are_of_one_size(digits):
    sizes = [
        AsymmetricAutoencoder(**shape, n_steps=1).fit(digits).n_parameters_
        for shape in shapes(196, (64, 32), (160, 160)).values()
    ]
    assert sizes[0] <= sizes[1] and max(sizes) < 1.02 * min(sizes)
