"""A table of labels: which row is its header, which column names the images, which labels them."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from snn_ww.data.joining import (
    NameIndex,
    are_positions,
    is_file_name,
    is_picture_name,
    join_by_name,
    join_by_position,
)
from snn_ww.data.labels import is_missing, labels_from_cells, whole_number
from snn_ww.data.tables import (
    HEAD,
    Row,
    cell,
    column_name,
    has_index,
    id_columns,
    label_columns,
    only_label_column,
    read_rows,
)


def read_label_table(path: Path, names: Sequence[str]) -> tuple[np.ndarray, str]:
    """Return the label of each image in `names`, and a phrase that says where they came from."""
    index, has_ids = NameIndex(names), not are_positions(names)
    header, rows = _split(list(read_rows(path)), len(names), index)
    if not rows:
        got = "only a header" if header else "an empty file"
        raise ValueError(f"{path}: expected rows of labels, got {got}")
    for line, cells in rows:
        if header and len(cells) > len(header):
            raise ValueError(f"{path}, line {line}: expected {len(header)} cells, got {len(cells)}")
    width = max(len(header), *(len(cells) for _, cells in rows))
    columns = [[cell(cells, column) for _, cells in rows] for column in range(width)]
    headed = label_columns(header)
    others = {c: column for c, column in enumerate(columns) if c not in headed and any(column)}
    if is_file_name(names[0]) or (has_ids and others and width > 1):
        key: int | None = _name_column(path, header, others, index.find, names[0])
    else:
        key = _number_column(header, others) if width > 1 else None
    unheaded = [c for c in others if c != key and not _is_id(header, c)]
    label = only_label_column(path, header, headed or unheaded)

    values = columns[label]
    is_partial = key is not None and cell(header, key).lower() == "image" and len(rows) < len(names)
    if key is not None and (has_ids or is_partial):
        places = [f"{path}, line {line}" for line, _ in rows]
        values = [value or "" for value in join_by_name(columns[key], values, names, places)]
    elif len(rows) != len(names):
        raise ValueError(
            f"{path}: expected {len(names)} labels, one per image, got {len(rows)} from line "
            f"{rows[0][0]} on; head the labels 'label', and to label only some images, give "
            "their positions from 0 in a column headed 'image'"
        )
    elif key is not None:
        values = join_by_position(columns[key], values, str(path), key == 0 and has_index(header))
    source = f"{column_name(header, label)} of {path}"
    return labels_from_cells(values, source), source


def _split(rows: list[Row], n_images: int, index: NameIndex) -> tuple[list[str], list[Row]]:
    """Return the header, which is empty if there is none, and the rows below it."""

    def is_data(cells: list[str]) -> bool:
        headings = {*label_columns(cells), *id_columns(cells)}
        texts = [text for column, text in enumerate(cells) if column not in headings]
        return any(
            whole_number(t) is not None or is_picture_name(t) or index.find(t) for t in texts
        )

    table = [cells for _, cells in rows]
    is_wide = any(len(cells) > 1 for cells in table)
    # In a single column, "y" or "digit" may be a class, so only surplus rows can be its header.
    top = table[:HEAD] if is_wide else table[: max(len(table) - n_images, 1)]
    for start, cells in enumerate(top, 1):
        # pandas heads a Series that has no name with the number 0.
        is_series = len(cells) == 2 and not cells[0] and whole_number(cells[1]) == 0
        if is_series or (label_columns(cells) and len(cells) > is_wide and not is_data(cells)):
            return cells, [row for row in rows[start:] if row[1] != cells]
    data = [is_data(cells) or is_missing(cells[0]) for cells in table]
    start = data.index(True) if any(data) else 0
    if start == 0 or not (is_wide or all(data[start:])):
        return [], rows
    header = table[start - 1] if len(table[start - 1]) > is_wide else []
    return header, [row for row in rows[start:] if row[1] != header]


def _is_id(header: list[str], column: int) -> bool:
    """Tell whether a column's heading rules out labels. `name` may be the name of a class."""
    is_named = column in id_columns(header) and header[column].lower() != "name"
    return is_named or (column == 0 and has_index(header))


def _name_column(
    path: Path,
    header: list[str],
    columns: dict[int, list[str]],
    find: Callable[[str], list[int]],
    example: str,
) -> int:
    """Return the column that names the images. Beside "7.png", any 7 could name one as well."""
    ranks = {
        c: (
            any(map(is_picture_name if is_picture_name(example) else is_file_name, texts)),
            c in id_columns(header),
            len(set(filter(find, texts))),
        )
        for c, texts in columns.items()
    }
    best = [c for c in ranks if ranks[c] == max(ranks.values()) and any(ranks[c])]
    if not best:
        raise ValueError(f"{path}: expected a column of image names such as {example}, got none")
    if label_columns(header) and len({tuple(map(str, map(find, columns[c]))) for c in best}) > 1:
        raise ValueError(
            f"{path}: expected one column of image names, got {column_name(header, best[0])} and "
            f"{column_name(header, best[1])}; remove one"
        )
    return best[0]


def _number_column(header: list[str], columns: dict[int, list[str]]) -> int | None:
    """Return the column that numbers the images: the one that is headed so, or else the first."""
    if headed := [c for c in columns if c in id_columns(header) and _is_id(header, c)]:
        return headed[0]
    for first, texts in columns.items():
        are_ids = len(set(texts)) == len(texts) and None not in map(whole_number, texts)
        return first if are_ids or not label_columns(header) else None
    return None
