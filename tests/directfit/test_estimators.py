"""What all the direct-fit estimators promise: scikit-learn's conventions, on any data."""

import pickle
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from snn_ww import directfit as df

slow = pytest.mark.slow

WITHOUT_TORCH = [
    df.PartitionTree(random_state=0),
    df.ProductManifoldTree(random_state=0),
    df.ProductManifoldForest(random_state=0),
    df.ConvexDifference(),
    df.LayeredThresholding(random_state=0),
    df.CompositeCoder(random_state=0),
    df.FrameCoder(random_state=0),
    df.AntiSparseCoder(random_state=0),
    df.BinaryNeighbors(random_state=0),
]
AUTOENCODER = df.AsymmetricAutoencoder(decoder=(16,), n_steps=5, random_state=0)
every_estimator = pytest.mark.parametrize(
    "estimator",
    [*WITHOUT_TORCH, pytest.param(AUTOENCODER, marks=slow)],
    ids=lambda estimator: type(estimator).__name__,
)

POINTS = np.random.default_rng(0).normal(size=(40, 12))
AWKWARD = {
    "two rows": POINTS[:2],
    "one feature": POINTS[:, :1],
    "wide": np.random.default_rng(1).normal(size=(5, 700)),
    "duplicates": POINTS[:4].repeat(10, axis=0),
    "constant features": np.hstack([POINTS[:, :2], np.full((40, 9), 7.0)]),
    "all equal": np.ones((10, 4)),
    "all zero": np.zeros((10, 4)),
    "far from zero": POINTS + 1e9,
    "bytes": (POINTS * 20 + 128).astype(np.uint8),
}


def fitted(estimator, x):
    return clone(estimator).fit(x, np.arange(len(x)) % 2)


def answer(model, x):
    if hasattr(model, "kneighbors"):
        return model.kneighbors(x, 1)[0]
    result = model.transform(x) if hasattr(model, "transform") else model.predict(x)
    return result.toarray() if sparse.issparse(result) else result


@slow
@every_estimator
def test_scikit_learn_s_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 30 and not failed


@every_estimator
def test_a_pickled_model_and_a_clone_answer_alike(estimator):
    model, new = fitted(estimator, POINTS), POINTS[::-1] + 0.3
    expected = answer(model, new)
    assert np.array_equal(answer(pickle.loads(pickle.dumps(model)), new), expected)
    assert np.array_equal(answer(fitted(model, POINTS), new), expected)
    with pytest.raises(NotFittedError):
        answer(clone(model), new)


@every_estimator
def test_images_are_taken_as_stacks_or_as_rows(estimator, sample):
    images = sample.train_images[:40, ::2, ::2]
    model = fitted(estimator, images[:30])
    assert model.n_features_in_ == 196
    assert np.array_equal(answer(model, images), answer(model, images.reshape(40, -1)))


@every_estimator
@pytest.mark.filterwarnings("error")
def test_awkward_data(estimator):
    for name, x in AWKWARD.items():
        before = x.copy()
        result = answer(fitted(estimator, x), x)
        assert len(result) == len(x) and np.isfinite(result).all(), name
        assert np.array_equal(x, before), name


@every_estimator
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("zoom", [2.0**-600, 2.0**600])
def test_the_unit_of_the_data_does_not_matter(estimator, zoom):
    plain = answer(fitted(estimator, POINTS[:30]), POINTS)
    zoomed = answer(fitted(estimator, POINTS[:30] * zoom), POINTS * zoom)
    in_units = not 1e-100 < np.abs(zoomed).max().item() < 1e100
    assert np.allclose(zoomed / zoom if in_units else zoomed, plain, atol=1e-6)


@every_estimator
def test_bad_inputs_are_named(estimator):
    with pytest.raises(ValueError, match="NaN"):
        fitted(estimator, POINTS * np.nan)
    with pytest.raises(ValueError, match="0 sample"):
        fitted(estimator, POINTS[:0])
    with pytest.raises(ValueError, match=r"5 features.*expecting 12"):
        answer(fitted(estimator, POINTS), POINTS[:, :5])


@pytest.mark.parametrize("estimator", [*WITHOUT_TORCH, AUTOENCODER], ids=lambda e: type(e).__name__)
@pytest.mark.parametrize("value", [-2.5, "many", np.nan])
def test_bad_parameters_are_named(estimator, value):
    for name in set(estimator.get_params()) - {"random_state"}:
        with pytest.raises(ValueError, match=name):
            fitted(clone(estimator).set_params(**{name: value}), POINTS)


@pytest.mark.parametrize(
    "coder", [e for e in WITHOUT_TORCH if hasattr(e, "transform")], ids=lambda e: type(e).__name__
)
def test_a_coder_feeds_a_classifier(coder, sample):
    images, labels = sample.train_images[:400, ::2, ::2] / 255, sample.train_labels[:400]
    pipeline = make_pipeline(clone(coder), RidgeClassifier()).fit(images[:300], labels[:300])
    assert pipeline.score(images[300:], labels[300:]) > 0.25


def test_without_torch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"snn-ww\[torch\]"):
        df.AsymmetricAutoencoder().fit([[0.0], [1.0]])
