"""Finds the separator and the column names, below any title."""

import csv
import re
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import NamedTuple

from ..errors import InputError
from .columns import UNITS, words_in

SEPARATORS = ";\t|,"  # the comma is last because it may be a decimal comma
LOOK_AT_ROWS = 200
MAX_COLUMNS = 1000


class Header(NamedTuple):
    separator: str
    names: list[str]  # their numbers, in a file that has no names
    first_row: int  # the number of the row below the names
    example: list[str]  # the first row of data


def find_header(lines: list[str]) -> Header:
    filled = ((number, line) for number, line in enumerate(lines, 1) if re.search(r"\w", line))
    top = dict(islice(filled, LOOK_AT_ROWS))
    if not top:
        raise InputError("the file is empty")
    separator = _separator(top.values())
    rows = {number: cells for number, line in top.items() if _width(cells := split_cells(line, separator)) > 1}
    if max(map(len, rows.values()), default=0) > MAX_COLUMNS:
        raise InputError(f"more than the limit of {MAX_COLUMNS} columns")
    # The names stand right above values. So can a line of the title, but it has fewer cells.
    heads = [above for above, below in pairwise(rows) if count_values(rows[below]) and not count_values(rows[above])]
    head = max(heads, key=lambda number: _width(rows[number]), default=0)
    data = [number for number, cells in rows.items() if number > head and count_values(cells)]
    if not data:
        raise InputError("no row has a voltage and a current")
    if not head:
        return Header(separator, [str(k + 1) for k in range(len(rows[data[0]]))], data[0], rows[data[0]])
    names = rows[head]
    above = next((cells for number, cells in reversed(rows.items()) if number < head), [])
    if len(above) == len(names) and not count_values(above) and _are_units(names):
        names = [f"{name} {unit}".strip() for name, unit in zip(above, names, strict=True)]
    return Header(separator, names, head + 1, rows[data[0]])


def split_cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def count_values(cells: list[str]) -> int:
    """How many are numbers or times. A name such as `12V battery` is neither."""
    return sum(bool(re.match(r"\W{0,3}\d", cell)) and not re.search(r"[^\W\d]{4}", cell) for cell in cells)


def _separator(lines: Iterable[str]) -> str:
    counts = {mark: sum(_is_data(split_cells(line, mark)) for line in lines) for mark in SEPARATORS}
    return next((mark for mark, count in counts.items() if count > max(counts.values()) / 2), " ")


def _is_data(cells: list[str]) -> bool:
    return len(cells) > 1 and count_values(cells) > 0


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _are_units(cells: list[str]) -> bool:
    return sum(bool(words and words <= UNITS) for words in map(words_in, cells)) >= 2
