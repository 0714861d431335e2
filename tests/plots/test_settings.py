"""Every plot is legible at one journal column and at two, and follows Matplotlib's settings."""

from inspect import signature
from itertools import product

import numpy as np
import pytest
from matplotlib import cycler, rc_context, style
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from PIL import Image
from plots.legibility import drawn_texts, faults

from snn_ww import WeightHistory, WhatWhereSOM, load, plots
from snn_ww.compare import compare
from snn_ww.plasticity import learning_cycle
from snn_ww.plots.comparison import comparison
from snn_ww.polychrony.charts import group_raster, groups_on_raster
from snn_ww.polychrony.groups import Group, Raster

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:Animation was deleted")

CLOTHES = np.array(["T-shirt/top", "Trouser", "Pullover", "Ankle boot", "Bag"])
VARIANTS = ["fixation", "retinotopic", "named classes", "many classes"]
NAMES = [
    *(name for name in plots.__all__ if name != "save"),
    *("comparison", "group_raster", "groups_on_raster", *VARIANTS),
]
SIZES = {3.5: (3.5, 2.6), 7: (7, 4)}
QUICK = [(3.5, 10, "settings"), (7, 8, "own")]
CASES = [
    pytest.param(*case, marks=() if case in QUICK else pytest.mark.slow)
    for case in product(SIZES, (7, 8, 10), ("settings", "own"))
]


@pytest.fixture(scope="module")
def calls(sample, pytestconfig):
    """Each plot's function and arguments."""
    images, labels = sample.train_images[:100], sample.train_labels[:100]
    history = WeightHistory(["map"], snapshots=3)
    small = {"what_units": 120, "what_windows": 2000, "where_samples": 100, "epochs": 1}
    model = WhatWhereSOM(map_shape=(11, 11), random_state=0, **small).fit(images, history=history)
    model.label(images, labels)
    recording, cycle = model.record(images[:3], voltages=["what"]), learning_cycle(model, images[0])
    cortex = load(pytestconfig.rootpath / "models" / "mnist-cortex.npz")
    links = np.array([[0, 2], [1, 2]])
    group = Group(np.array([5, 900, 40]), np.arange(3) / 100, np.array([0.1]), links[:, 0], links)
    return {
        "animate_map": (plots.animate_map, model, history, images),
        "competition": (plots.competition, recording, "what", 120),
        "component_planes": (plots.component_planes, model, [0, 1]),
        "confusion_matrix": (plots.confusion_matrix, labels, np.sort(labels)),
        "contact_sheet": (
            plots.contact_sheet,
            images[:20] / 255,
            [f"scans/page_{index:04}.png" for index in range(20)],
        ),
        "hit_map": (plots.hit_map, model, images),
        "labelled_map": (plots.labelled_map, model, images),
        "place_fields": (plots.place_fields, model),
        "raster": (plots.raster, recording),
        "stdp_window": (plots.stdp_window, cycle),
        "u_matrix": (plots.u_matrix, model),
        "wave": (plots.wave, cycle),
        "what_features": (plots.what_features, model),
        "winner_image": (plots.winner_image, model, images[:10], images),
        "comparison": (comparison, compare(model, images[:3], labels=labels[:3], unseen=True)),
        "group_raster": (group_raster, group),
        "groups_on_raster": (groups_on_raster, Raster(*group.at([0.1])), [group], 0, 0.2),
        "fixation": (plots.raster, recording, None, None, 120),
        "retinotopic": (plots.raster, cortex.record(images[:2])),
        "named classes": (plots.confusion_matrix, CLOTHES[labels % 5], CLOTHES[labels // 2]),
        "many classes": (plots.confusion_matrix, np.arange(120), np.arange(120)),
    }


def draw(call, size=None):
    """A plot's figure, which with a size is the caller's own and has no layout engine."""
    function, *arguments = call
    if size is None:
        drawn = function(*arguments)
        return getattr(drawn, "_fig", None) or drawn.figure
    figure = Figure(figsize=size)
    takes_axes = "ax" in signature(function).parameters
    function(*arguments, **{"ax": figure.add_subplot()} if takes_axes else {"figure": figure})
    return figure


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("width", "font", "way"), CASES)
def test_text_neither_overlaps_nor_leaves_the_figure(calls, name, width, font, way):
    size, own = SIZES[width], way == "own"
    with rc_context({"font.size": font} | ({} if own else {"figure.figsize": size})):
        figure = draw(calls[name], size if own else None)
        assert faults(figure) == []
    assert figure.get_figwidth() == width
    assert figure.get_figheight() == size[1] if own else figure.get_figheight() >= size[1]


def test_faults_are_found():
    figure = Figure()
    for x, words, size in ((0.5, "one", 10), (0.51, "two", 10), (0.99, "edge", 10), (0, "tiny", 5)):
        figure.text(x, 0.5, words, size=size)
    expected = ["'edge' leaves the figure", "'tiny' has 5.0 points", "'one' overlaps 'two'"]
    assert faults(figure) == expected


CYCLE = ["#ff00ff", "#00ffff", "#ffff00", "#00ff00", "#ff8080"]
POSTER = {
    "figure.figsize": (27, 24),
    "figure.dpi": 30,
    "font.size": 30,
    "font.family": "serif",
    "lines.linewidth": 30,
    "lines.markersize": 120,
    "axes.prop_cycle": cycler(color=CYCLE),
    "image.cmap": "magma",
    "axes.spines.left": False,
}


@pytest.mark.parametrize("name", [name for name in NAMES if "classes" not in name])
def test_settings_reach_the_artists(calls, name):
    """The sizes are so large that one written into a plot would stand out as small."""
    with style.context(["dark_background", POSTER]):
        figure = draw(calls[name])
        texts = drawn_texts(figure)
    assert tuple(figure.get_size_inches()) == (27, 24)
    assert min(text.get_size() for text in texts) >= 18
    assert {text.get_family()[0] for text in texts} == {"serif"}
    if name != "confusion_matrix":  # whose numbers lie on its cells
        assert min(max(to_rgb(text.get_color())) for text in texts) > 0.6
    for ax in (ax for ax in figure.axes if ax.get_label() != "<colorbar>"):
        for line in ax.lines:
            assert (line.get_ms() if line.get_ls() == "None" else line.get_lw()) >= 15
            red, green, blue = to_rgb(line.get_color())
            assert to_hex(line.get_color()) in CYCLE or red == green == blue > 0.25
        for each in ax.collections:
            if isinstance(each, LineCollection):
                assert min(each.get_linewidths()) >= 9
            if isinstance(each, PathCollection):
                assert min(each.get_sizes()) >= 60**2
        for each in (*ax.images, *ax.collections):
            assert each.colorbar is None or each.get_cmap().name == "magma"
        assert all(to_hex(bar.get_facecolor()) in CYCLE for bars in ax.containers for bar in bars)
        if ax.axison and not ax.images:
            assert ax.spines["top"].get_visible() and not ax.spines["left"].get_visible()


def test_save_follows_the_settings(tmp_path):
    def saved(settings):
        with rc_context(settings):
            figure = Figure(figsize=(2, 1))
            figure.text(0.5, 0.5, "a")
            plots.save(figure, tmp_path / "a.png", overwrite=True)
        return np.asarray(Image.open(tmp_path / "a.png"))

    assert saved({}).shape == (150, 300, 4)
    assert saved({"savefig.dpi": 300}).shape == saved({"figure.dpi": 300}).shape == (300, 600, 4)
    assert saved({"savefig.bbox": "tight"}).shape[1] < 100
    assert saved({"savefig.transparent": True})[0, 0, 3] == 0


def test_plots_that_share_a_figure_keep_to_their_panels(calls):
    with rc_context({"font.size": 8}):
        figure = Figure(figsize=(7, 4.5), layout="constrained")
        for place, name in enumerate(("wave", "competition", "hit_map", "labelled_map"), 1):
            function, *arguments = calls[name]
            function(*arguments, ax=figure.add_subplot(2, 2, place))
        assert faults(figure) == []


def test_margins_that_were_set_by_hand_stay():
    figure = Figure()
    figure.subplots_adjust(left=0.3)
    plots.confusion_matrix([0, 1], [0, 1], figure.add_subplot())
    assert figure.subplotpars.left == 0.3 and figure.get_layout_engine() is None


def test_a_figure_that_is_too_small_gets_a_warning(calls):
    with pytest.warns(UserWarning, match="does not fit .* 1 x 0.5 inches"):
        draw(calls["u_matrix"], (1, 0.5))
