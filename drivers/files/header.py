"""Finds the separator and the column names, below any title."""

import csv
import io
import re
from collections.abc import Iterable
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

from ..errors import InputError
from .columns import NEXT_ROW, UNITS, VOLTAGE, find_time, words_in
from .dates import is_moment
from .text import MAX_COLUMNS

SEPARATORS = ";\t|,"  # the comma is last because it may be a decimal comma
LOOK_AT_ROWS = 200
Rows = dict[int, list[str]]  # cells, by the number of their row


class Header(NamedTuple):
    separator: str
    names: list[str]  # a column with no name goes by its number
    first_row: int  # the number of the row below the names
    examples: list[list[str]]  # the first rows of data


def find_header(text: str) -> Header:
    filled = ((number, line.strip("\n")) for number, line in enumerate(io.StringIO(text), 1) if re.search(r"\w", line))
    top = dict(islice(filled, LOOK_AT_ROWS))
    if not top:
        raise InputError("the file is empty")
    separator = _separator(top.values())
    rows = {number: cells for number, line in top.items() if _width(cells := split_cells(line, separator)) > 1}
    if max(map(len, rows.values()), default=0) > MAX_COLUMNS:
        raise InputError(f"more than the limit of {MAX_COLUMNS} columns")
    # The names stand right above values. So can a line of the title, but it has fewer cells.
    heads = [above for above, below in pairwise(rows) if has_values(rows[below]) and not has_values(rows[above])]
    head = max(heads, key=lambda number: _width(rows[number]), default=0)
    data = [number for number, cells in rows.items() if number > head and has_values(cells)]
    if not data:
        raise InputError("no row has a voltage and a current")
    names, first_row = (_with_rows_above(rows, head), head + 1) if head else ([""] * len(rows[data[0]]), data[0])
    # A last row of names can hold numbers, such as a device's. It has nothing above the times.
    if head and len(data) > 1 and not rows[data[0]][0] and is_moment(rows[data[1]][0]):
        names, first_row = _joined(names, rows[data[0]]), data.pop(0) + 1
    example = rows[data[0]]
    if len(example) > len(names) and is_moment(example[len(names)]):
        names = [*names, ""]
    elif len(example) == len(names) + 1 and example[-1] and is_moment(example[0]) and not find_time(names, None):
        names = ["", *names]
    return Header(separator, [name or str(k) for k, name in enumerate(names, 1)], first_row, [rows[k] for k in data])


def split_cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def has_values(cells: list[str]) -> bool:
    """Whether any is a number or a time. A name such as `12V battery` is neither."""
    return any(re.match(r"\W{0,3}\d", cell) and not re.search(r"[^\W\d]{4}", cell) for cell in cells)


def _separator(lines: Iterable[str]) -> str:
    def is_data(cells: list[str]) -> bool:
        return len(cells) > 1 and has_values(cells)

    counts = {mark: sum(is_data(split_cells(line, mark)) for line in lines) for mark in SEPARATORS}
    return next((mark for mark, count in counts.items() if count > max(counts.values()) / 2), " ")


def _with_rows_above(rows: Rows, head: int) -> list[str]:
    """Units, codes and names that come twice mean little without the row above them."""
    names = rows[head]
    for above in [cells for number, cells in reversed(rows.items()) if number < head]:
        words = [words_in(name) for name in names if name]
        are_units = sum(bool(own) and own <= UNITS for own in words) >= 2
        enough = not are_units and len(set(names) - {""}) == len(words) and any(own & VOLTAGE for own in words)
        if enough or has_values(above) or len(above) < len(words) - 1:
            break
        above = above + [""] * (len(names) - len(above))
        for k in range(1, len(names)):  # the name of a group stands only above its first column
            above[k] = above[k] or (above[k - 1] if names[k] else "")
        names = _joined(above, names)
    return names


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    return [NEXT_ROW.join(filter(None, parts)) for parts in zip_longest(upper, lower)]


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))
