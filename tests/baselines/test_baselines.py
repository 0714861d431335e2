"""The encoders that the What-Where encoder is compared with."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from snn_ww import SpikingSOM
from snn_ww.baselines import KrotovHopfield, StackedRBM
from snn_ww.sweep.trial import baseline

SMALL = {
    "rbm": {"hidden": (60, 40), "epochs": 8, "batch_size": 10},
    "krotov": {"units": 30, "epochs": 30, "learning_rate": 0.2},
    "autoencoder": {"maps": 8, "batch_size": 8, "learning_rate": 0.005},
    "cnn": {"epochs": 4, "batch_size": 16},
}
NAMES = ["rbm", "krotov", *(pytest.param(n, marks=pytest.mark.slow) for n in list(SMALL)[2:])]


@pytest.mark.parametrize("name", NAMES)
def test_a_baseline_learns_features_that_the_map_can_classify(sample, name):
    encoder = baseline(name)(**SMALL[name], random_state=0)
    model = make_pipeline(encoder, SpikingSOM(map_shape=(10, 10), epochs=3, random_state=0))
    model.fit(sample.train_images[:600], sample.train_labels[:600])
    assert model.score(sample.test_images[:300], sample.test_labels[:300]) > 0.55
    lengths = np.linalg.norm(encoder.transform(sample.test_images[:5]), axis=1)
    assert lengths == pytest.approx(10, rel=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_features_follow_the_seed_and_not_the_pixels_unit(sample, name):
    images, labels = sample.train_images[:40, 3:22, 4:27], sample.train_labels[:40]
    encoder = baseline(name)(**SMALL[name] | {"epochs": 1}, random_state=0)
    with pytest.raises(NotFittedError):
        encoder.transform(images)
    features = encoder.fit_transform(images, labels)
    assert np.array_equal(clone(encoder).fit_transform(images / 4, labels), features)
    assert not np.allclose(
        encoder.set_params(random_state=1).fit_transform(images, labels), features
    )
    with pytest.raises(ValueError, match=r"shape \(19, 23\), got \(28, 28\)"):
        encoder.transform(sample.test_images[:2])


@pytest.mark.parametrize(("norm", "rank"), [(2, 2), (3, 4)])
def test_krotov_and_hopfields_rule_one_input_at_a_time(norm, rank):
    rng = np.random.default_rng(0)
    w, x, change = rng.normal(size=(6, 5)), rng.random((9, 5)), np.zeros((6, 5))
    for v in x:
        currents = np.sign(w) * np.abs(w) ** (norm - 1) @ v
        places = np.argsort(-currents)
        for unit, g in ((places[0], 1), (places[rank - 1], -0.3)):
            change[unit] += g * (v - currents[unit] * w[unit])
    encoder = KrotovHopfield(units=6, norm=norm, rank=rank, repulsion=0.3)
    assert encoder._change(w, x) == pytest.approx(change)


@pytest.mark.parametrize("norm", [2, 3])
def test_krotov_and_hopfields_weights_reach_the_unit_sphere(sample, norm):
    encoder = KrotovHopfield(**SMALL["krotov"], norm=norm, random_state=0)
    lengths = np.linalg.norm(encoder.fit(sample.train_images[:600]).weights_, norm, axis=1)
    assert np.median(lengths) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("encoder", "cause"),
    [
        (StackedRBM(hidden=64), "hidden must list"),
        (StackedRBM(hidden=(8, 0)), "hidden == 0"),
        (StackedRBM(learning_rate=0), "learning_rate == 0"),
        (KrotovHopfield(units=3, rank=4), "rank == 4"),
    ],
)
def test_impossible_parameters_are_named(encoder, cause):
    with pytest.raises(ValueError, match=cause):
        encoder.fit(np.eye(4))


@pytest.mark.slow
def test_sparsity_silences_the_autoencoders_features(sample):
    images, kind = sample.train_images[:300], baseline("autoencoder")
    dense, sparse = (
        kind(**SMALL["autoencoder"], sparsity=level, length=0, random_state=0).fit_transform(images)
        for level in (0, 1)
    )
    assert sparse.mean() < dense.mean() / 2


@pytest.mark.slow
def test_the_cnn_names_classes_and_leaves_torchs_stream_alone(sample):
    import torch

    images, names = (
        sample.train_images[:600],
        np.char.add("digit ", sample.train_labels.astype(str)),
    )
    network, state = baseline("cnn")(**SMALL["cnn"], random_state=0), torch.get_rng_state()
    network.fit(images, np.where(np.arange(600) < 500, names[:600], ""))
    assert network.score(sample.train_images[-300:], names[-300:]) > 0.8
    assert len(network.classes_) == 10 and torch.equal(torch.get_rng_state(), state)
    with pytest.raises(ValueError, match="expected labels"):
        network.fit(images)
    with pytest.raises(ValueError, match="at least 9 x 9"):
        network.fit(images.reshape(600, -1), names[:600])
