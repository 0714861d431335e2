"""What a self-organising map offers: order, other sheets, cosines, gaps and sparse rows."""

from copy import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics.pairwise import cosine_similarity, nan_euclidean_distances
from sklearn.utils import shuffle

from snn_ww import SpikingSOM, WeightHistory, WhatWhereSOM, load, plots
from snn_ww.learning import coarse, sheet
from snn_ww.network.lattice import Lattice
from snn_ww.network.spikes import closest
from snn_ww.network.weights import Population
from snn_ww.plots import canvas
from snn_ww.plots.sheet import neighbour_distances
from snn_ww.topology import map_errors

PIXELS, DIGITS = shuffle(*load_digits(return_X_y=True), random_state=0)
SHEETS = [
    {"hexagonal": True},
    {"toroidal": True},
    {"hexagonal": True, "toroidal": True},
]
lattices = st.builds(
    Lattice,
    st.tuples(st.sampled_from([2, 4, 6]), st.integers(1, 7)),
    st.booleans(),
    st.booleans(),
    st.sampled_from([None, 2.9]),
)


def som(**changes):
    return SpikingSOM(**{"map_shape": (8, 8), "random_state": 0} | changes)


def with_gaps(x, share):
    return np.where(np.random.default_rng(1).random(x.shape) < share, np.nan, x)


def test_the_default_map_ends_ordered_and_the_papers_schedule_does_not():
    ordered = som(map_shape=(20, 20)).fit(PIXELS)
    paper = SpikingSOM.from_preset("paper", map_shape=(20, 20), random_state=0).fit(PIXELS)
    assert (ordered.network_.last.epochs, paper.network_.last.epochs) == (3, 10)
    assert (paper.map_rate, paper.map_sigma) == ((1, 0.01), None)
    (error, torn), (papers_error, papers_torn) = (map_errors(m, PIXELS) for m in (ordered, paper))
    assert torn < 0.1 and papers_torn > 0.2 and papers_error < error < 1.4 * papers_error


def test_a_large_table_gets_one_pass():
    x = np.random.default_rng(0).random((60_000, 2))
    assert som().fit(x).network_.last.epochs == 1


@pytest.mark.parametrize("form", [{}, *SHEETS])
def test_a_resumed_training_ends_the_same_and_its_history_is_of_the_whole_map(tmp_path, form):
    model, history = som(map_shape=(16, 12), **form), WeightHistory(layers=["map"])
    expected = clone(model).fit(PIXELS, history=history).weights_
    assert history.weights("map").shape[1:] == (192, 64) and history.steps("map")[-1] == 3 * 1797
    teach, calls = sheet._teach, iter(range(100))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(sheet, "_teach", lambda *a, **k: 1 / (next(calls) < 6) and teach(*a, **k))
        model.fit(PIXELS, checkpoint=tmp_path / "half")
    model.fit(PIXELS, checkpoint=tmp_path / "half").save(tmp_path / "model.npz")
    np.testing.assert_array_equal((again := load(tmp_path / "model.npz")).weights_, expected)
    assert again.map_.lattice == model.map_.lattice


@given(lattices, st.floats(0, 3), st.data())
def test_the_window_and_the_lateral_synapses_follow_the_distances(lattice, sigma, data):
    (rows, columns), cells = lattice.shape, np.arange(np.prod(lattice.shape))
    winner = data.draw(st.sampled_from(cells))
    images = [(0, 0)] if not lattice.toroidal else np.argwhere(np.ones((3, 3))) - 1
    places = (
        lattice.positions(cells) + (np.array(images) * (rows * lattice.spacing, columns))[:, None]
    )
    away = np.abs(places - lattice.positions(winner)).min(axis=0)
    reached = away.max(axis=1) <= lattice.radius(sigma)
    window, (row, column) = lattice.window(sigma), np.divmod(cells, columns)
    down = window.down[row - row[winner] + rows - 1]
    across = window.across[1 + row % 2 - row[winner] % 2, column - column[winner] + columns - 1]
    expected = np.exp(-(away**2).sum(axis=1) / (2 * max(sigma, 1e-9) ** 2)) * reached
    np.testing.assert_allclose(down * across, expected, atol=1e-12)
    source, target, distance = lattice.neighbours(sigma)
    own = source == winner
    assert sorted([*target[own], winner]) == cells[reached].tolist()
    np.testing.assert_allclose(distance[own], np.hypot(*away[target[own]].T), atol=1e-12)


@pytest.mark.parametrize(("hexagonal", "sides", "touching"), [(False, 4, 8), (True, 6, 6)])
def test_every_cell_of_a_torus_has_all_its_neighbours(hexagonal, sides, touching):
    lattice, cells = Lattice((6, 5), hexagonal, True), np.arange(30)
    assert set(np.bincount(lattice.sides(30).ravel())) == {sides}
    assert set(lattice.touch(cells[:, None], cells).sum(axis=1)) == {touching + 1}
    assert np.bincount(lattice._replace(toroidal=False).sides(30).ravel())[0] == 2


@pytest.mark.parametrize("form", SHEETS)
@pytest.mark.parametrize("shape", [(6, 7), (24, 22)])
@pytest.mark.parametrize("sigma", [(3, 0.1), "auto"])
def test_event_learns_every_sheet_as_rate_does(form, shape, sigma):
    schedule = {"map_shape": shape, "map_sigma": sigma, "epochs": 1} | form
    event, rate = (som(backend=name, **schedule).fit(PIXELS[:400]) for name in ("event", "rate"))
    np.testing.assert_allclose(event.weights_, rate.weights_, atol=1e-3)
    plain = som(**schedule | {"hexagonal": False, "toroidal": False}).fit(PIXELS[:400])
    assert np.abs(plain.weights_ - event.weights_).max() > 1


@pytest.mark.slow
@pytest.mark.parametrize("coding", ["latency", "poisson"])
def test_brian2_learns_a_torus_of_hexagons_as_event_does(coding):
    x, learned = load_iris().data[::25], []
    form = {"map_shape": (4, 4), "map_sigma": (1, 0.7), "coding": coding} | SHEETS[2]
    for backend in ("event", "brian2-runtime"):
        learned.append(som(backend=backend, **form).partial_fit(x).weights_)
    np.testing.assert_allclose(*learned, atol=1e-4)
    assert (
        np.abs(som(**form | {"toroidal": False}).partial_fit(x).weights_ - learned[0]).max() > 0.01
    )


def test_a_ring_of_cells_closes_around_a_circle():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 3000)
    x = np.column_stack([np.cos(angle), np.sin(angle)])
    ring, chain = (som(map_shape=(1, 30), toroidal=closed).fit(x) for closed in (True, False))
    assert map_errors(ring, x)[1] == 0 < map_errors(chain, x)[1]
    assert np.linalg.norm(ring.weights_[0] - ring.weights_[-1]) < 0.3


@pytest.mark.parametrize("form", SHEETS)
def test_a_map_is_ordered_on_its_own_sheet_and_not_on_another(form):
    model = som(map_shape=(16, 16), **form).fit(PIXELS)
    first, second = model.best_matches(PIXELS, 2).cells.T
    torn, other = map_errors(model, PIXELS)[1], Lattice((16, 16), not model.map_.hexagonal)
    if model.map_.hexagonal:  # the other one shifts the even rows
        first, second, other = first + 16, second + 16, model.map_.lattice
    assert torn < 0.1 and 1 - other.touch(first, second).mean() > 1.5 * torn


@pytest.mark.parametrize("hexagonal", [False, True])
@pytest.mark.parametrize("toroidal", [False, True])
def test_a_smooth_map_comes_back_from_a_coarser_sheet(hexagonal, toroidal):
    lattice = Lattice((24, 30), hexagonal, toroidal)
    phase = 2 * np.pi * lattice.positions(np.arange(720)) / (24 * lattice.spacing, 30)
    cells = Population("map", 0.5 + 0.4 * np.cos(phase), (24, 30), None, hexagonal, toroidal)
    few = coarse.coarsened(cells, (10, 12))
    assert (
        len(few) == 120 and np.abs(coarse.refined(cells, few).weights - cells.weights).max() < 0.01
    )


def test_a_retinotopic_map_learns_on_a_torus_of_hexagons(sample):
    sizes = {"what_units": 8, "slow_features": 8, "map_shape": (6, 6), "passes": 1}
    model = WhatWhereSOM.from_preset(
        "cortex", map_sigma=(2, 1.5), random_state=0, **sizes, **SHEETS[2]
    )
    w = model.fit(sample.train_images[:300, ::2, ::2]).map_.weights.reshape(6, 6, -1)
    across_the_edge, half_way = (np.linalg.norm(w[0] - w[row], axis=1).mean() for row in (5, 3))
    assert across_the_edge < 0.8 * half_way


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (SHEETS[2] | {"map_shape": (5, 6)}, "even number of rows"),
        ({"growth": 10, "toroidal": True}, "toroidal has no effect with growth"),
        ({"growth": 10, "map_shape": "auto"}, "most rows and columns to grow to, got 'auto'"),
        ({"hexagonal": "yes"}, "hexagonal must be"),
        ({"metric": "manhattan"}, "metric must be 'euclidean' or 'cosine'"),
    ],
)
def test_what_cannot_be_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        som(**changes).fit(PIXELS)


def test_a_retinotopic_map_has_no_automatic_schedule():
    with pytest.raises(ValueError, match="must be numbers in a retinotopic network"):
        WhatWhereSOM.from_preset("cortex", map_sigma="auto").check_training()


@pytest.mark.parametrize(("stretch", "shape"), [(1, (16, 15)), (2.5, (10, 25)), (100, (8, 31))])
def test_the_automatic_shape_follows_the_table(stretch, shape):
    grid = np.argwhere(np.ones((50, 50))) * (1, stretch)
    assert som(map_shape="auto").fit(shuffle(grid, random_state=0)).map_.shape == pytest.approx(
        shape, abs=1
    )
    assert som(map_shape="auto", **SHEETS[2]).fit(grid[:150]).map_.shape[0] % 2 == 0


@pytest.mark.parametrize("backend", ["event", "rate"])
@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_cosines_choose_the_winner_whatever_a_rows_length(tmp_path, backend, learn):
    x = PIXELS[:600] - PIXELS.mean(axis=0)
    lengths = 2.0 ** np.random.default_rng(0).integers(-30, 30, (600, 1))
    model = getattr(som(metric="cosine", backend=backend), learn)(x * lengths, DIGITS[:600])
    model.save(tmp_path / "model.npz")
    cosines = cosine_similarity(x, (model := load(tmp_path / "model.npz")).weights_)
    np.testing.assert_array_equal(model.winners(x), cosines.argmax(axis=1))
    np.testing.assert_allclose(model.transform(x), np.sqrt(2 - 2 * cosines), atol=1e-5)
    assert model.score(x, DIGITS[:600]) > 0.8


def test_a_row_without_a_direction_is_silent_and_teaches_nothing():
    x = np.vstack([PIXELS[:300], np.zeros((300, 64))])
    model = som(metric="cosine").fit(x, np.tile(DIGITS[:300], 2))
    assert model.predict(x[299:301]).tolist() == [DIGITS[299], -1]
    assert np.isinf(model.novelty(x[-1:])) and np.isfinite(model.weights_).all()
    with pytest.raises(ValueError, match="rows with a direction"):
        som(metric="cosine").fit(x[300:])


@settings(max_examples=15)
@given(st.sampled_from(["event", "rate"]), st.floats(0.01, 0.9), st.sampled_from([1, 50]))
def test_a_row_with_gaps_is_matched_by_the_values_that_it_has(backend, share, scale):
    model = som(backend=backend, map_shape=(4, 5), epochs=1).fit(PIXELS[:100])
    x = with_gaps(PIXELS[100:140], share)
    x[0], x[1], x[2] = PIXELS[0], np.nan, scale * x[2]
    expected = np.nan_to_num(nan_euclidean_distances(x, model.weights_), nan=np.inf)
    np.testing.assert_allclose(model.transform(x), expected, rtol=1e-4, atol=1e-2)
    found = model.best_matches(x, 3)
    np.testing.assert_allclose(found.distances, np.sort(expected)[:, :3], rtol=1e-4, atol=1e-2)
    assert model.winners(x).tolist() == found.cells[:, 0].tolist() and found.cells[1, 0] == -1


@pytest.mark.slow
def test_brian2_matches_gaps_and_cosines_as_event_does():
    for model, x in (som(), with_gaps(PIXELS[:3], 0.3)), (som(metric="cosine"), PIXELS[:3]):
        expected = model.set_params(map_shape=(3, 3)).fit(PIXELS[:200]).transform(x)
        found = copy(model).set_params(backend="brian2-runtime").transform(x)
        np.testing.assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("changes", [{}, {"voters": 4}, {"growth": 40}, {"map_shape": "auto"}])
@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_a_map_learns_from_gaps_and_fills_them_better_than_the_means_do(tmp_path, changes, learn):
    x = with_gaps(PIXELS, 0.3)
    x[5] = np.nan
    getattr(som(**changes), learn)(x[:1400], DIGITS[:1400]).save(tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    assert model.score(x[1400:], DIGITS[1400:]) > 0.7
    filled, missing = model.impute(x[1400:]), np.isnan(x[1400:])
    np.testing.assert_array_equal(filled[~missing], x[1400:][~missing])
    ours, means = (np.abs(f - PIXELS[1400:])[missing].mean() for f in (filled, PIXELS.mean(axis=0)))
    assert ours < 0.8 * means


def test_gaps_are_refused_with_the_cause_where_they_cannot_work():
    x, table = with_gaps(PIXELS[:50], 0.1), load_iris(as_frame=True).data.assign(empty=np.nan)
    for call, message in [
        (lambda: som(metric="cosine").fit(x), "leave a row's length unknown"),
        (lambda: som(coding="poisson").fit(x), "in the Poisson coding"),
        (lambda: som().fit(x).set_params(jitter=1e-4).winners(x), "under a perturbation"),
        (lambda: som().fit(x).record(x), "impute or drop them"),
        (lambda: som().fit(table), "only NaN in column 'empty'"),
        (lambda: som().fit(np.where(np.isnan(x), np.inf, x)), "got inf"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_sparse_table_gives_what_the_dense_one_does(tmp_path, kind, metric, monkeypatch):
    monkeypatch.setattr(sheet, "SHARD_VALUES", 15_000)
    x, y = PIXELS[:500], np.where(np.arange(500) % 2, DIGITS[:500], -1)
    dense = som(metric=metric, false_alarm=0.1).fit(x, y)
    thin = clone(dense).fit(kind(x), y, checkpoint=tmp_path / "half")
    np.testing.assert_array_equal(thin.weights_, dense.weights_)
    np.testing.assert_array_equal(thin.predict_proba(kind(x)), dense.predict_proba(x))
    assert thin.record(kind(x[:2]))["map"].neurons.tolist() == dense.winners(x[:2]).tolist()
    np.testing.assert_array_equal(
        thin.partial_fit(kind(x), y).weights_, dense.partial_fit(x, y).weights_
    )


def test_a_sparse_table_is_never_dense_as_a_whole(monkeypatch):
    monkeypatch.setattr(sheet, "SHARD_VALUES", 2_000_000)
    x = sparse.random_array((6000, 2000), density=0.002, rng=0, format="csr")
    sizes, toarray = [], sparse.csr_array.toarray
    monkeypatch.setattr(
        sparse.csr_array, "toarray", lambda m: sizes.append(m.shape[0]) or toarray(m)
    )
    assert len(som(map_shape=(3, 3), epochs=1).fit(x).winners(x)) == 6000 and max(sizes) <= 1000


@settings(max_examples=30)
@given(st.integers(1, 40), st.integers(1, 130), st.integers(0, 99))
def test_the_nearest_cells_are_in_order_and_equals_go_by_their_index(levels, count, seed):
    distances = np.random.default_rng(seed).integers(0, levels, (5, 120)).astype(float)
    expected = distances.argsort(axis=1, kind="stable")[:, :count]
    np.testing.assert_array_equal(closest(distances, count).cells, expected)


@pytest.mark.parametrize("count", [2, 7, 64, 100])
def test_the_first_few_spikes_are_those_of_the_nearest_cells(count):
    model = som().partial_fit(PIXELS[:3])  # many cells are then equal, or nearly
    distances = cdist(PIXELS[:200], model.weights_)
    found = model.best_matches(PIXELS[:200], count)
    np.testing.assert_allclose(found.distances, np.sort(distances)[:, :count], atol=1e-3)
    np.testing.assert_allclose(
        np.take_along_axis(distances, found.cells, 1), found.distances, atol=1e-3
    )
    assert all(len(set(row)) == min(count, 64) for row in found.cells)


def test_the_u_matrix_of_a_torus_of_hexagons_counts_six_neighbours():
    weights = np.zeros((24, 1))
    weights[0] = 6
    found = neighbour_distances(weights, Population("map", weights, (4, 6), None, True, True))
    assert found.flat[0] == 6 and np.flatnonzero(found == 1).tolist() == [1, 5, 6, 11, 18, 23]


def test_each_hexagon_is_drawn_at_its_cells_place():
    values, ax = np.arange(20.0).reshape(4, 5), canvas.axes_or_new(None)
    image = canvas.show_sheet(ax, values, "", "", hexagonal=True).images[0]
    (left, right, bottom, top), pixels = image.get_extent(), image.get_array()
    for (row, column), value in np.ndenumerate(values):
        down, across = (
            (row + 0.6 - top) / (bottom - top),
            (column + row % 2 / 2 - left) / (right - left),
        )
        assert pixels[int(down * pixels.shape[0]), int(across * pixels.shape[1])] == value
    areas = np.bincount(pixels.compressed().astype(int))
    assert areas.max() < 1.02 * areas.min()


def test_component_planes_show_the_weights_under_the_tables_headings():
    table = load_iris(as_frame=True).data.rename(columns={"petal width (cm)": "$price$"})
    model = som(map_shape=(4, 6)).fit(table)
    panels = [ax for ax in plots.component_planes(model, ["$price$", 0]).axes if ax.images]
    assert [ax.get_title() for ax in panels] == ["$price$", "sepal length (cm)"]
    assert not panels[0].title.get_parse_math()
    np.testing.assert_array_equal(panels[0].images[0].get_array().ravel(), model.weights_[:, 3])
    assert "12 of 64" in plots.component_planes(som().fit(PIXELS[:99])).get_suptitle()
    with pytest.raises(ValueError, match="a heading of the table that the map learned from"):
        plots.component_planes(model, "price")


@pytest.mark.parametrize("share", [0.5, 0.8])
@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_a_column_that_is_mostly_missing_is_filled_from_its_own_cluster(share, learn):
    x = np.tile([[0.0] * 3, [10.0] * 3], (1000, 1)) + np.random.default_rng(0).normal(
        0, 0.1, (2000, 3)
    )
    gappy = np.column_stack([x[:, :2], with_gaps(x[:, 2], share)])
    filled = getattr(som(map_shape=(20, 20)), learn)(gappy).impute(gappy)
    assert np.abs(filled - x)[np.isnan(gappy)].mean() < 0.3


def test_narrow_columns_decide_when_the_widest_is_missing():
    x = np.random.default_rng(0).random((200, 4)) * (1e4, 1, 1, 1)
    model, x[:, 0] = som(map_shape=(4, 4)).fit(x), np.nan
    expected = nan_euclidean_distances(x, model.weights_).argmin(axis=1)
    np.testing.assert_array_equal(model.winners(x), expected)
    with pytest.raises(ValueError, match="only NaN in column 0"):
        som().fit(sparse.csr_array(x))


@pytest.mark.parametrize(("metric", "nothing"), [("cosine", 0), ("euclidean", np.nan)])
def test_a_stream_may_start_with_silent_rows(metric, nothing):
    x = np.vstack([np.full((120, 64), nothing), PIXELS[:200]])
    silent = som(metric=metric).partial_fit(x).winners(x) < 0
    assert silent[:120].all() and not silent[120:].any()


def test_a_stream_ends_ordered():
    assert map_errors(som(map_shape=(15, 15)).partial_fit(PIXELS), PIXELS)[1] < 0.12


def test_a_trained_map_keeps_its_metric_and_its_room_to_grow():
    model = som().fit(PIXELS[:100])
    np.testing.assert_array_equal(copy(model).set_params(metric="cosine").weights_, model.weights_)
    with pytest.raises(ValueError, match="call fit to start afresh"):
        som(growth=8).fit(PIXELS[:100]).set_params(map_shape="auto").partial_fit(PIXELS[:100])
