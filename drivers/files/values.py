"""Cells as volts, amps and states."""

import math
import re

import numpy as np

from ..reading import MILLI, State
from ..recording import Floats
from .columns import MILLIS, Column
from .table import Block, Table

MISSING = {"", "-", "--", "?", "nan", "na", "n/a", "null", "none", "unknown", "unavailable", "error", "err"}
STATE_WORDS = {
    **dict.fromkeys(["battery", "on battery", "batt", "1", "true"], State.BATTERY),
    **dict.fromkeys(["grid", "on grid", "mains", "0", "false"], State.GRID),
    **dict.fromkeys([*MISSING, "-1"], State.UNKNOWN),
}
NO_NUMBER = re.compile(r"[-+]?(nan|inf|infinity|ovf)|#.*")  # as C, an Arduino or a spreadsheet says it
QUANTITY = re.compile(r"(?P<sign>[-+]?)(?P<digits>[\d.,]+)(?P<exponent>e[-+]?\d+)?(?P<unit>m?[va])?", re.ASCII)
GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
OTHER_MARK = {".": ",", ",": "."}


class Numbers:
    """Reads the numbers of one file, which has one way of marking decimals."""

    def __init__(self, table: Table) -> None:
        self._decimal = {"point": ".", "comma": ",", None: None}[table.options.decimal]
        # Where commas separate the cells, or --decimal says so, a point is surely a decimal point.
        self._point_is_decimal = self._decimal == "." or (self._decimal is None and table.separator != ";")

    def plain(self, column: Column) -> bool:
        """Whether a cell such as 1.234 means what numpy takes it for."""
        return self._point_is_decimal or not (self._decimal or column.in_thousandths)

    def read(self, block: Block, column: Column) -> Floats:
        """In volts or amps, and NaN where there is no value."""
        cells = block.cells[column.position]
        if cells.dtype.kind == "f":
            return cells / MILLI if column.in_thousandths else cells
        return block.convert(cells, lambda text: self.parse(text, column))

    def parse(self, text: str, column: Column) -> float:
        bare = re.sub(r"[\s'\u2019]", "", text.lower()).replace("\u2212", "-")
        if bare.startswith("(") and bare.endswith(")"):  # a spreadsheet's way to write a negative number
            bare = "-" + bare[1:-1]
        if bare in MISSING or NO_NUMBER.fullmatch(bare):
            return math.nan
        unreadable = ValueError(f"`{text}` under `{column.name}` is not a number. Fix it, or give --skip-bad-rows")
        if not (match := QUANTITY.fullmatch(bare)):
            raise unreadable
        milli = match["unit"] in MILLIS if match["unit"] else column.in_thousandths
        whole, _, fraction = match["digits"].partition(self._decimal_mark(match["digits"], milli))
        if GROUPED.fullmatch(whole):
            whole = re.sub("[.,]", "", whole)
        if not (whole + fraction).isdecimal():
            raise unreadable
        return float(f"{match['sign']}{whole}.{fraction}{match['exponent'] or ''}") / (MILLI if milli else 1)

    def _decimal_mark(self, digits: str, milli: bool) -> str:
        if self._decimal:
            return self._decimal
        last = max(".,", key=digits.rfind)
        if digits.count(last) > 1:
            return OTHER_MARK[last]
        # Volts and amps stay under a thousand, so only their thousandths can be in doubt.
        if milli and GROUPED.fullmatch(digits) and not (last == "." and self._point_is_decimal):
            raise ValueError(f"`{digits}` could have decimals or thousands. Give --decimal point or --decimal comma")
        return last


def read_states(block: Block, column: Column) -> Floats:
    def parse(text: str) -> float:
        word = re.sub(r"(?<=\d)[.,]0+(e\+00)?$", "", " ".join(text.lower().split()))
        if word not in STATE_WORDS:
            raise ValueError(
                f"`{text}` under `{column.name}` is not battery, grid, 1, 0 or empty. "
                "If that column holds no labels, give --state-column none"
            )
        return STATE_WORDS[word]

    return np.nan_to_num(block.convert(block.cells[column.position], parse), nan=State.UNKNOWN)
