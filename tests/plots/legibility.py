"""Finds the faults of a figure's text, from what is actually drawn."""

from itertools import combinations
from unittest.mock import patch

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def drawn_texts(figure):
    """Each text that reaches the picture, with its box in pixels."""
    found, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer)

    with patch.object(Text, "draw", note):
        FigureCanvasAgg(figure).draw()
    return found


def faults(figure):
    texts, found = drawn_texts(figure), []
    for text, box in texts.items():
        if (box.min < -1).any() or (box.max > figure.bbox.max + 1).any():
            found.append(f"{text.get_text()!r} leaves the figure")
        if text.get_size() < 6:
            found.append(f"{text.get_text()!r} has {text.get_size():.1f} points")
    for (one, box), (other, other_box) in combinations(texts.items(), 2):
        if box.padded(-0.5).overlaps(other_box.padded(-0.5)):
            found.append(f"{one.get_text()!r} overlaps {other.get_text()!r}")
    return found
