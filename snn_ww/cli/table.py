"""A comparison as a table of text."""

from typing import Any

BETWEEN = {
    "winner_agreement": ("winner agreement", "{:.2%}"),
    "code_error": ("code error, relative", "{:.1e}"),
    "largest_code_error": ("code error, largest", "{:.1e}"),
}
WITHIN = {
    "tie_rate": ("ties", "{:.2%}"),
    "silence_rate": ("silence", "{:.2%}"),
    "spikes_per_image": ("spikes an image", "{:,.0f}"),
    "synaptic_events_per_image": ("synaptic events an image", "{:,.0f}"),
    "seconds_per_image": ("seconds an image", "{:.2e}"),
}


def comparison_table(result: dict[str, Any]) -> str:
    """One row for each measure and side, one column for each layer."""
    sides = dict(zip("AB", result["sides"], strict=True))
    rows = [["", "", *result["layers"]]]
    for key, (title, style) in BETWEEN.items():
        rows.append([title, "", *_cells(result["layers"], key, style)])
    for key, (title, style) in WITHIN.items():
        for letter, side in sides.items():
            rows.append([title * (letter == "A"), letter, *_cells(side["layers"], key, style)])

    lines = [f"{result['n_images']:,} images"]
    for letter, side in sides.items():
        accuracy = "" if side["accuracy"] is None else f"accuracy {side['accuracy']:.2%}, "
        note = " (Brian2's time includes its compilation)" * side["time_includes_compilation"]
        milliseconds = 1000 * side["seconds_per_image"]
        lines.append(f"{letter}  {side['name']}: {accuracy}{milliseconds:,.2f} ms an image{note}")
    if withheld := result["n_withheld"]:
        lines.append(
            f"No accuracy for {withheld:,} images, which the model has or may have learned from"
        )
    lines.append("")
    for title, letter, *cells in rows:
        lines.append(f"{title:<26}{letter:<1}{''.join(f'{cell:>13}' for cell in cells)}")
    return "\n".join(lines)


def _cells(layers: dict[str, Any], key: str, style: str) -> list[str]:
    return ["-" if layer[key] is None else style.format(layer[key]) for layer in layers.values()]
