"""Finds the separator and the column names, below any title."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice, pairwise, zip_longest
from typing import NamedTuple

from ..errors import InputError
from .columns import GROUPS, NEXT_ROW, UNITS, VOLTAGE, find_time, words_in
from .dates import MERIDIEM, TIME_OF_DAY, WHOLE_DAY, is_moment
from .text import MAX_COLUMNS

SEPARATORS = ";\t|,"  # the comma is last because it may be a decimal comma
LOOK_AT_ROWS = 200
NumberedRows = dict[int, list[str]]  # cells, by the number of their row


class NoReadingsError(InputError):
    """It fails a file, but a workbook can do without such a sheet."""


class Header(NamedTuple):
    separator: str
    names: list[str]  # a column with no name goes by its number
    first_row: int  # the number of the row below the names
    examples: list[list[str]]  # the first rows of data


def find_header(text: str) -> Header:
    filled = ((number, line.strip("\n")) for number, line in enumerate(io.StringIO(text), 1) if re.search(r"\w", line))
    top = dict(islice(filled, LOOK_AT_ROWS))
    if not top:
        raise NoReadingsError("the file is empty")
    separator = _separator(top.values())
    rows = {number: cells for number, line in top.items() if _width(cells := split_cells(line, separator)) > 1}
    if max(map(len, rows.values()), default=0) > MAX_COLUMNS:
        raise InputError(f"more than the limit of {MAX_COLUMNS} columns")
    # The names stand right above values. So can a line of the title, but it has fewer cells.
    heads = [above for above, below in pairwise(rows) if has_values(rows[below]) and not has_values(rows[above])]
    head = max(heads, key=lambda number: _width(rows[number]), default=0)
    data = [number for number, cells in rows.items() if number > head and has_values(cells)]
    if not data:
        raise NoReadingsError("no row has a voltage and a current")
    names, first_row = (_with_rows_above(rows, head), head + 1) if head else ([""] * len(rows[data[0]]), data[0])
    for number in range(head + 1, data[0]) if head else ():  # a row of units may hold only one
        if number in top and _count_units(cells := split_cells(top[number], separator)) == _width(cells):
            names, first_row = _joined(names, cells), number + 1
    # A row with nothing above the times is a reading that lost its time, or a last row of names, as `L1,L2,1,1`.
    if head and len(data) > 1 and not rows[data[0]][0] and is_moment(rows[data[1]][0]):
        number = data.pop(0)
        pairs = zip(rows[number], rows[data[0]], strict=False)
        if any(re.match(r"[^\W\d]+\d", cell) and has_values([below]) for cell, below in pairs):
            names, first_row = _joined(names, rows[number]), number + 1
    example = rows[data[0]]
    if separator == " ":
        names = _with_parts_of_the_time(names, example)
    if len(example) > len(names) and is_moment(example[len(names)]):
        names = [*names, ""]
    elif len(example) == len(names) + 1 and example[-1] and is_moment(example[0]) and not find_time(names, None):
        if names[0]:
            names = ["", *names]
        elif separator != "," or "." in "".join(example[1:]):  # or else a decimal comma may have split a number
            names = [*names, ""]
    return Header(separator, [name or str(k) for k, name in enumerate(names, 1)], first_row, [rows[k] for k in data])


def split_cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def has_values(cells: list[str]) -> bool:
    """Whether any is a number or a time. A name such as `12V battery` is neither, and nor is `0/1` among units."""
    values = [cell for cell in cells if re.match(r"\W{0,3}\d", cell) and not re.search(r"[^\W\d]{4}", cell)]
    if values and _count_units([cell for cell in cells if not re.search(r"\d", cell)]):
        return any(is_moment(cell) or re.fullmatch(r"[-+]?[\d.,:]+ ?[a-zA-Z]*", cell) for cell in values)
    return bool(values) or any(re.fullmatch(r"(?i)\d+[.,]\d+ ?volts?", cell) for cell in cells)


def _with_parts_of_the_time(names: list[str], example: list[str]) -> list[str]:
    """Spaces cut a time of day from its date, and AM or PM from that. Such parts have no names of their own."""
    dates = [k for k, cell in enumerate(example[: len(names)]) if WHOLE_DAY.fullmatch(cell)]
    if not (places := [column.position for column in find_time(names, None)] or dates[:1]):
        return names
    after = places[-1] + 1
    for part in (TIME_OF_DAY, MERIDIEM):
        if len(example) > len(names) and part.fullmatch(example[after]):
            names, after = [*names[:after], "", *names[after:]], after + 1
    return names


def _separator(lines: Collection[str]) -> str:
    def is_data(cells: list[str]) -> bool:
        return len(cells) > 1 and has_values(cells)

    counts = {mark: sum(is_data(split_cells(line, mark)) for line in lines) for mark in SEPARATORS}
    best = next((mark for mark, count in counts.items() if count > max(counts.values()) / 2), " ")
    return " " if best == "," and _has_spaces_and_decimal_commas(lines) else best


def _has_spaces_and_decimal_commas(lines: Collection[str]) -> bool:
    """Whether the names have no comma, and no word below them has more than a number's one."""
    data = {line for line in lines if has_values(re.split("[ ,]", line))}
    names = (above for above, below in pairwise(lines) if below in data and above not in data)
    words = (word for line in data for word in line.split() if "," in word)
    return "," not in next(names, ",") and all(re.fullmatch(r"[-+]?\d+,\d+[a-zA-Z]*", word) for word in words)


def _with_rows_above(rows: NumberedRows, head: int) -> list[str]:
    """Join the rows of names, and leave out a title."""
    names = rows[head]
    for above in [cells for number, cells in reversed(rows.items()) if number < head]:
        if has_values(above):
            break
        # A sheet's row can end at its last filled cell, so one that names the time counts however short it is.
        if len(above) < _width(names) - 1 and (names[0] or not find_time(above[:1], None)):
            break
        above = above + [""] * (len(names) - len(above))
        if _stand_alone(names) and not _has_groups(above, names):
            # A name in a cell that spans both rows stands in the upper one.
            spanning = not above[0] or above[0] == names[0] or (not names[0] and find_time(above, None))
            return [name or upper for upper, name in zip_longest(above, names, fillvalue="")] if spanning else names
        for k in range(1, len(names)):  # the name of a group stands only above its first column
            above[k] = above[k] or (above[k - 1] if names[k] else "")
        names = _joined(above, names)
    return names


def _stand_alone(names: list[str]) -> bool:
    """Units, codes and names that come twice mean little without the row above them."""
    unique = len(set(names) - {""}) == _width(names)
    return unique and _count_units(names) < 2 and any(words_in(name) & VOLTAGE for name in names)


def _has_groups(above: list[str], names: list[str]) -> bool:
    """Whether it changes what a name means, as `PV` does. `Solar log`, right above the first name, is a title."""
    upper, lower = next(pair for pair in zip(above, names, strict=False) if any(pair))
    like_title = upper and lower and upper != lower
    groups = [words_in(cell) for cell, name in zip(above, names, strict=False) if name]
    return any(words & GROUPS and (not like_title or words <= GROUPS) for words in groups)


def _count_units(cells: list[str]) -> int:
    return sum(bool(words) and words <= UNITS for words in map(words_in, cells))


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    return [NEXT_ROW.join(filter(None, parts)) for parts in zip_longest(upper, lower)]


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))
