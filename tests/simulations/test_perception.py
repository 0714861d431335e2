"""The stimuli and measures of the experiments on perception, and each script in its quick mode."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulations.experiments.cortex import SHIPPED
from simulations.experiments.perception.grandmother import selectivity
from simulations.experiments.perception.observers import winner_maps
from simulations.experiments.perception.rivalry import adapting, durations, percepts
from snn_ww import load
from snn_ww.data import Preprocessing
from snn_ww.perception import stimuli
from snn_ww.polychrony.groups import Raster
from tests.simulations.test_polychrony import quick_results

rng_of, seeds = np.random.default_rng, st.integers(0, 10**6)


@given(seeds, st.floats(4, stimuli.WIDEST_GAP))
def test_an_illusory_triangle_has_no_sides_and_a_real_one_has(seed, gap):
    (real, _), (illusory, middles), (turned, _) = (
        stimuli.kanizsa(rng_of(seed), gap, kind) for kind in stimuli.TRIANGLES
    )
    assert not illusory[*middles.T].any() and real[32, 32] == 0
    assert all(np.ptp(real[r - 1 : r + 2, c - 1 : c + 2]) > 0.2 for r, c in middles)
    assert turned.sum() == pytest.approx(illusory.sum(), rel=0.02)


@given(seeds, st.sampled_from(stimuli.BOARDS))
def test_both_patches_have_the_same_pixels(seed, kind):
    image = stimuli.checker_shadow(rng_of(seed), kind)
    assert np.array_equal(*(image[patch] for patch in stimuli.PATCHES))
    joined = np.allclose(image[8:40, 14], image[12, 20], rtol=0.08)
    assert joined == (kind == "strips")


@given(seeds)
def test_thatcherising_changes_only_the_eyes_and_mouth(seed):
    normal, changed = (stimuli.face(rng_of(seed), flipped) for flipped in (False, True))
    difference = np.abs(normal - changed)
    assert difference[stimuli.PARTS].sum() > max(0.9 * difference.sum(), 10)
    assert np.array_equal(stimuli.face(rng_of(seed), inverted=True), normal[::-1])


@pytest.mark.parametrize(
    ("learned", "shown"),
    [
        (
            lambda rng: stimuli.kanizsa(rng, rng.uniform(0, stimuli.WIDEST_GAP), "real")[0],
            lambda rng: stimuli.kanizsa(rng, rng.uniform(0, 24), rng.choice(stimuli.TRIANGLES))[0],
        ),
        (
            lambda rng: stimuli.shaded_board(rng)[0],
            lambda rng: stimuli.checker_shadow(rng, rng.choice(stimuli.BOARDS)),
        ),
        (stimuli.face, lambda rng: stimuli.face(rng, *(rng.random(2) < 0.5))),
    ],
)
def test_preprocessing_leaves_the_stimuli_as_they_are(learned, shown):
    rng = rng_of(0)
    form = Preprocessing.learn(np.array([learned(rng) for _ in range(60)]))
    images = np.array([shown(rng) for _ in range(60)])
    np.testing.assert_allclose(form.apply(images), images, atol=1e-4)


def test_selectivity_of_grandmother_cells_and_of_indifferent_ones():
    labels = np.arange(400) % 4
    assert (selectivity(labels[:, None] == np.arange(4), labels) == 1).all()
    assert selectivity(rng_of(0).random((400, 50)) < 0.2, labels).mean() == pytest.approx(
        0.25, 0.05
    )
    assert np.isnan(selectivity(np.eye(400, dtype=bool), labels)).all()


def test_winner_maps_put_each_spike_at_its_pixel(tiny_model, sample):
    recording = tiny_model.record(sample.test_images[:2])
    what, where = (winner_maps(recording, layer) for layer in ("what", "where"))
    assert list(what[what >= 0]) == list(recording["what"].neurons)
    assert list(tiny_model.network_["where"].fields.bank[where[where >= 0]]) == list(
        what[what >= 0]
    )


def test_map_cells_tire_only_if_they_adapt(sample):
    model, image = load(SHIPPED).set_params(duration=1.0), sample.test_images[:1]
    built_in, steady, tiring = (
        each.record(image, ["map"])["map"]
        for each in (model, adapting(model, 0), adapting(model, 3))
    )
    assert len(steady) == pytest.approx(len(built_in), rel=0.02)
    assert np.bincount(tiring.neurons).max() < np.bincount(steady.neurons).max() / 2


def test_a_stray_spike_does_not_change_the_percept():
    cells = np.repeat([0, 1, 0], [100, 50, 50])
    cells[33] = 1
    seen = percepts(Raster(0.01 * np.arange(200), cells), np.array(["a", "b"]))
    assert "".join(seen) == 10 * "a" + 5 * "b" + 5 * "a" and durations(seen) == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda rng: stimuli.kanizsa(rng, 40), "gap must be from 0 to 26"),
        (lambda rng: stimuli.kanizsa(rng, 4, "square"), "kind must be one of real"),
        (lambda rng: stimuli.checker_shadow(rng, "bars"), "kind must be one of board"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(rng_of(0))


def test_the_grandmother_script(tmp_path):
    m = quick_results("perception/grandmother", tmp_path, "--data", "sample")
    assert m["selectivity"][:, -1].min() > 0.3 and m["shuffled"].max() < 0.2


def test_the_kanizsa_script(tmp_path):
    m = quick_results("perception/kanizsa", tmp_path)
    assert (m["contour"] - m["turned"])[..., 0].mean() > 0.5 and m["contour"][..., -1].max() == 0


def test_the_checkerboard_script(tmp_path):
    board, _, _, plain = quick_results("perception/checkerboard", tmp_path)["what"].T
    assert board.min() > 0.03 > np.abs(plain).max()


def test_the_thatcher_script(tmp_path):
    local = quick_results("perception/thatcher", tmp_path)["local"]
    assert local.shape == (2, 2, 2) and np.isfinite(local).all() and local.mean() > 0


def test_the_rivalry_script(tmp_path):
    m = quick_results("perception/rivalry", tmp_path, "--data", "sample")
    blend, plain = m["switches"].mean(axis=0)
    assert (
        blend.mean() > plain.mean() + 5 and blend[1] > blend[0] and m["elsewhere"][:, 1].max() < 0.4
    )
