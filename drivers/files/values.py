"""Cells as volts, amps, watts and states."""

import math
import operator
import re

import numpy as np

from ..errors import InputError
from ..reading import State
from ..recording import STOPPED, Floats
from .columns import SOURCES, VOLTAGE, Column
from .table import Cells, Table

MISSING = {"", "-", "--", "?", "nan", "na", "n/a", "null", "none", "unknown", "unavailable", "error", "err"}
STATE_WORDS: dict[str, int] = {
    **dict.fromkeys(["battery", "on battery", "batt", "1", "true"], State.BATTERY),
    **dict.fromkeys(["grid", "on grid", "mains", "0", "false"], State.GRID),
    **dict.fromkeys([*MISSING, "-1"], State.UNKNOWN),
    "stopped": STOPPED,
}
DIGITS = {"0", "1", "false", "true"}
NO_NUMBER = re.compile(r"[-+]?(nan|inf|infinity|ovf)|#.*")  # as C, an Arduino or a spreadsheet says it
QUANTITY = re.compile(r"(?P<number>[-+]?[\d.,]+(e[-+]?\d+)?)(?P<unit>m?[vaw]|kw|volts?|amps?|watts?)?", re.ASCII)
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
HUGE = 1e20  # past any reading or time, and too small to overflow
MARKS = {"point": ".", "comma": ",", None: None}


def is_plain(table: Table, column: Column) -> bool:
    """Whether a cell such as 1.234 means what pandas takes it for."""
    if table.options.decimal:
        return table.options.decimal == "point"
    return table.separator != ";" or not _may_be_thousands(table, column, column.scale)


def read_numbers(table: Table, cells: Cells, column: Column) -> Floats:
    """In volts, amps or watts, and NaN where there is no value."""
    if cells.dtype.kind in "iuf":
        numbers: Floats = np.clip(cells.to_numpy(np.float64), -HUGE, HUGE) * column.scale
        return numbers
    return np.clip(table.convert(cells, lambda text: parse_number(table, text, column)), -HUGE, HUGE)


def parse_number(table: Table, text: str, column: Column) -> float:
    bare = re.sub(r"[\s'\u2019]", "", text.lower()).replace("\u2212", "-")
    bare = re.sub(r"^\((.*)\)$", r"-\1", bare)  # a spreadsheet's way to write a negative number
    if bare in MISSING or NO_NUMBER.fullmatch(bare):
        return math.nan
    if match := QUANTITY.fullmatch(bare):
        number, scale = match["number"], Column(0, match["unit"] or column.name).scale
        mark = MARKS[table.options.decimal] or max(".,", key=number.rfind)
        if not table.options.decimal and GROUPED.fullmatch(number):
            if number.count(mark) > 1:
                mark = "." if mark == "," else ","
            elif _may_be_thousands(table, column, scale) and (mark == "," or table.separator == ";"):
                raise ValueError(f"`{text}` could have decimals or thousands. Give --decimal point or --decimal comma")
        whole, _, fraction = number.partition(mark)
        if GROUPED.fullmatch(whole):
            whole = re.sub("[.,]", "", whole)
        try:
            return float(f"{whole}.{fraction}" if fraction else whole) * scale
        except ValueError:
            pass
    raise ValueError(f"`{text}` under `{column.name}` is not a number. Fix it, or give --skip-bad-rows")


def _may_be_thousands(table: Table, column: Column, scale: float) -> bool:
    """Volts and amps stay under a thousand, so only their thousandths and watts can be in doubt."""
    return scale < 1 or (scale == 1 and bool(table.options.power_column) and not column.words & VOLTAGE)


def read_states(table: Table, cells: Cells, column: Column) -> Floats:
    def parse(text: str) -> float:
        word = re.sub(r"(?<=\d)[.,]0+(e\+00)?$", "", " ".join(text.lower().split()))
        if word not in STATE_WORDS:
            raise ValueError(
                f"`{text}` under `{column.name}` is not battery, grid, 1, 0 or empty. "
                "If that column holds no labels, give --state-column none"
            )
        return 1 - STATE_WORDS[word] if word in DIGITS and _one_is_grid(column.name) else STATE_WORDS[word]

    return np.nan_to_num(table.convert(cells, parse), nan=State.UNKNOWN)


def _one_is_grid(name: str) -> bool:
    """As a name such as `State (1=grid)` or `State (battery: 0, grid: 1)` says."""
    turned: set[bool] = set()
    for clause in re.split("[,;]", re.sub("off.?grid", "battery", name.lower())):
        words = re.findall(r"[a-z]+|\d+", clause)
        digits, sources = ([STATE_WORDS[word] for word in words if word in kind] for kind in (DIGITS, SOURCES))
        if len(digits) == len(sources):
            turned.update(map(operator.ne, digits, sources))
        else:  # each digit may then mean each source
            turned.update(digit != source for digit in digits for source in sources)
    if len(turned) > 1:
        raise InputError(f"`{name}` does not make clear which source is 1. Write battery and grid in that column")
    return any(turned)
