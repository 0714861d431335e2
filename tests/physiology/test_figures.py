"""The plots show what was measured and stay legible; the manual's page and its script run."""

import csv
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from scripts import ROOT, run_script

from snn_ww.physiology import PSTH, Fields, Tuning
from snn_ww.plots import physiology as plots

CELLS, ANGLES = np.arange(34_000, 34_007), np.arange(0.0, 180, 15)
RATES = np.arange(1, 8)[:, None] * (1 + np.cos(np.radians(2 * ANGLES)))
TUNING = Tuning(ANGLES, RATES, RATES / 4, CELLS, 180)
TIMED = PSTH(np.arange(13) / 100, np.stack([RATES, 3 * RATES, np.nan * RATES]), CELLS, "fixation")
FIELDS = Fields(
    RATES.reshape(7, 3, 4), "Hz", np.arange(3) * 2, np.arange(4) * 2 + 1, "image", CELLS, CELLS
)
PLOTS = {
    "tuning": lambda: plots.tuning_curves(TUNING, CELLS[:6]),
    "histogram": lambda: plots.time_histogram(TIMED),
    "field": lambda: plots.field(replace(FIELDS, unit="grey level", frame="eye")),
}


def drawn_texts(figure, monkeypatch):
    drawn, draw = [], RendererAgg.draw_text

    def note(*arguments, mtext=None, **options):
        drawn.append(mtext)
        draw(*arguments, mtext=mtext, **options)

    monkeypatch.setattr(RendererAgg, "draw_text", note)
    FigureCanvasAgg(figure).draw()
    return [text for text in drawn if text]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("inches", "points"), [(3.5, 8), (3.5, 10), (7, 12)])
@pytest.mark.parametrize("name", PLOTS)
def test_plots_are_legible_at_the_users_size(name, inches, points, monkeypatch):
    with rc_context({"figure.figsize": (inches, 0.75 * inches), "font.size": points}):
        figure = PLOTS[name]().figure
        texts = drawn_texts(figure, monkeypatch)
    assert figure.get_figwidth() == inches and len(texts) > 6
    assert {text.get_size() for text in texts} <= {points, 1.2 * points}
    boxes = [text.get_window_extent() for text in texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_a_tuning_curve_closes_its_cycle_on_the_given_axes():
    ax = Figure().add_subplot()
    with rc_context({"lines.linewidth": 4}):
        assert plots.tuning_curves(TUNING, ax=ax) is ax
    assert [line.get_label() for line in ax.lines] == ["34006", "34005", "34004"]
    x, y = ax.lines[0].get_data()
    assert list(x) == [*ANGLES, 180] and list(y) == [*RATES[6], RATES[6, 0]]
    assert ax.lines[0].get_linewidth() == 4


def test_a_histogram_averages_the_stimuli_that_were_seen():
    rates, edges, _ = plots.time_histogram(TIMED, [34_001]).patches[0].get_data()
    assert np.allclose(rates, 2 * RATES[1]) and edges[-1] == pytest.approx(120)


def test_a_field_lies_on_its_positions_with_the_first_row_on_top():
    with rc_context({"image.origin": "lower"}):
        [image] = plots.field(replace(FIELDS, unit="s"), 34_002).images
    assert image.get_extent() == [0, 8, 5, -1] and image.origin == "upper"
    assert np.allclose(image.get_array(), 1e3 * FIELDS.values[2])


def test_cells_that_cannot_be_drawn_are_refused():
    with pytest.raises(ValueError, match="a measured cell, such as 34000, got 0"):
        plots.field(FIELDS, 0)
    with pytest.raises(ValueError, match="at most 6 cells"):
        plots.tuning_curves(TUNING, CELLS)


@pytest.mark.slow
def test_the_manuals_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    names, page = {}, (ROOT / "docs/physiology.md").read_text("utf-8")
    for block in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(block, names)
    assert len(names["cells"]) == 96 and names["gratings"].shape == (6, 4, 28, 28)
    assert names["responses"].counts.shape == (6, 4, 5, 96) and np.nanmax(names["fano"]) > 0
    assert names["places"].spikes.any() and names["on_object"].spikes.any()


@pytest.mark.slow
def test_the_script_measures_more_than_its_controls(tmp_path):
    assert run_script("physiology", "--quick", "--seeds=1", "--out", tmp_path) == 0
    with (tmp_path / "physiology.csv").open() as file:
        means = {(r["panel"], r["series"], r["x"]): float(r["mean"]) for r in csv.DictReader(file)}
    measured, control = (means["median selectivity", s, "what"] for s in ("measured", "control"))
    assert measured > control and (tmp_path / "physiology.png").exists()
