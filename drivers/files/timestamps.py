"""The time column as Unix milliseconds: numbers of any scale, the order of day and month, and local times."""

import re
from datetime import UTC

import numpy as np

from ..errors import InputError
from ..reading import MILLI
from ..recording import Floats
from .columns import Column, find_time
from .dates import LAST_YEAR, Shape, shapes
from .options import DateOrder
from .table import MAX_CELL_CHARS, Block, Cells, Table
from .values import Numbers
from .zones import DAY_S, Ints, find_zone, possible_offsets_s

END_MS = float(np.datetime64(f"{LAST_YEAR + 1}-01-01", "ms").astype(np.int64))
SPREADSHEET_DAYS = (25569, 73051)  # 1970 and 2100, as spreadsheets count days
UNIX_SHAPE = re.compile("0{10}")
NUMERIC_SHAPE = re.compile(r"[ ']*(0+|0{1,3}([,. ']000)+)([.,]0*)?(e\+?0+)? *")


def time_columns(table: Table) -> list[Column]:
    """By name or, failing that, by what the first row holds. Empty for a file with no times."""
    columns = find_time(table.names, table.options.time_column)
    if table.options.time_column:
        return columns
    example = [
        next(shapes(np.array([cell[:MAX_CELL_CHARS].encode(errors="replace") + b" "]))) for cell in table.example
    ]
    whole = [k for k, shape in enumerate(example) if (shape.is_date and shape.clock) or UNIX_SHAPE.match(shape.text)]
    if len(columns) == 2:  # a date and a time of day, unless one of them has both
        return [column for column in columns if column.position in whole][-1:] or columns
    return columns or [Column(k, name) for k, name in enumerate(table.names) if k in whole][:1]


class Timestamps:
    """Give it the blocks of one file in order."""

    def __init__(self, table: Table, columns: list[Column]) -> None:
        self._table, self._columns, self._numbers = table, columns, Numbers(table)
        named_utc = any(column.words & {"utc", "gmt"} for column in columns)
        self._zone = find_zone(table.options.zone) or (UTC if named_utc else None)
        self._order = table.options.date_order
        self._in_days: bool | None = None
        self._previous_ms: float | None = None
        self._direction = 1.0
        self._has_clock = False
        # Whether numpy may read the column as numbers. Not 20260621143005, and not a rounded 1.78E+09.
        cells = [cell for k, cell in enumerate(table.example) if [k] == [column.position for column in columns]]
        self.plain = any(re.fullmatch(r"(?!\d{14}$)\d+(\.\d*)?", cell) for cell in cells)

    @property
    def assumed_zone(self) -> bool:
        return self._zone is None and self._previous_ms is not None

    def read_ms(self, block: Block) -> Floats:
        """NaN where a row has no time."""
        cells = self._cells(block)
        times_ms = self._from_numbers(block, cells) if cells.dtype.kind == "f" else self._from_text(block, cells)
        if len(outside := np.flatnonzero((times_ms < 0) | (times_ms >= END_MS))):
            block.reject(outside[0], f"the time is not between 1970 and {LAST_YEAR}")
            times_ms[outside] = np.nan
        return times_ms

    def _cells(self, block: Block) -> Cells:
        first, *rest = (block.cells[column.position] for column in self._columns)
        return np.char.add(np.char.add(first, b" "), rest[0]) if rest else first

    def _from_numbers(self, block: Block, numbers: Floats) -> Floats:
        numbers = np.clip(numbers, -1e20, 1e20)  # so that nothing below overflows
        if self._in_days is None:
            low, high = SPREADSHEET_DAYS
            steps = np.abs(np.diff(numbers))
            self._in_days = bool(np.all((numbers > low) & (numbers < high)) and len(steps) and np.median(steps) < 0.05)
        if self._in_days:  # to the second, since a spreadsheet saves only so many digits
            wall_ms = np.rint((numbers - SPREADSHEET_DAYS[0]) * DAY_S) * MILLI
            return self._from_wall(block, wall_ms, np.flatnonzero((wall_ms >= 0) & (wall_ms < END_MS)))
        # Seconds, milliseconds, microseconds and nanoseconds since 1973 cannot be taken for each other.
        least = 1 if self._columns[0].in_thousandths else MILLI
        scales: Floats = np.select([numbers >= 1e17, numbers >= 1e14, numbers >= 1e11], [1e-6, 1e-3, 1], least)
        return np.rint(numbers * scales)

    def _from_text(self, block: Block, cells: Cells) -> Floats:
        times_ms = np.full(len(cells), np.nan)
        numeric, local = np.zeros((2, len(cells)), np.bool_)
        found = list(shapes(cells))
        # Among dates with times, a bare date is midnight. Anywhere else it has lost its time.
        self._has_clock |= len(self._columns) == 1 and any(shape.clock for shape in found)
        for shape in found:
            first = shape.indices[0]
            if shape.is_date and (shape.clock or self._has_clock):
                wall_ms, valid = shape.wall_ms(self._order_of(shape))
                offsets_s = shape.offsets_s()
                local[shape.indices] = valid & (offsets_s is None)
                times_ms[shape.indices[valid]] = (wall_ms if offsets_s is None else wall_ms - offsets_s * MILLI)[valid]
                if not valid.all():
                    first = shape.indices[np.argmin(valid)]
                    block.reject(first, f"there is no `{cells[first].decode()}` in date order {self._order_of(shape)}")
            elif NUMERIC_SHAPE.fullmatch(shape.text):
                numeric[shape.indices] = True
            elif "0" in shape.text:  # a cell with no digit is a heading or a total
                block.reject(
                    first,
                    f"`{cells[first].decode()}` is not a date with a time, such as 2026-06-21 14:30:05. "
                    "Fix it, or give --time-column or --skip-bad-rows",
                )
        if numeric.any():
            part = block[numeric]
            times_ms[numeric] = self._from_numbers(part, part.convert(cells[numeric], self._number))
        return self._from_wall(block, times_ms, np.flatnonzero(local))

    def _number(self, text: str) -> float:
        if re.fullmatch(r"\s*\d[.,]\d{1,7}e\+?\d+\s*", text, re.IGNORECASE):
            raise ValueError(f"a spreadsheet has rounded the time to `{text}`. Format that column as whole numbers")
        return self._numbers.parse(text, Column(0, "time"))

    def _order_of(self, shape: Shape) -> DateOrder:
        if shape.order_is_plain or (len(shape.orders) == 1 and not self._table.options.date_order):
            return shape.orders[0]
        self._order = self._order or self._find_order(shape.orders)
        return self._order

    def _find_order(self, orders: list[DateOrder]) -> DateOrder:
        """Read ahead for a date that settles it, such as a 13th."""
        doubt = None
        for block in self._table.blocks(self._columns):
            cells = self._cells(block)
            for shape in shapes(cells):
                if not shape.is_date or len(shape.orders) == 1:
                    continue
                readings = {order: shape.wall_ms(order) for order in orders}
                possible = np.any([valid for _, valid in readings.values()], axis=0)
                orders = [order for order, (_, valid) in readings.items() if valid[possible].all()] or orders[:1]
                if len(orders) == 1:
                    return orders[0]
                differing = shape.indices[np.ptp([readings[order][0] for order in orders], axis=0) > 0]
                if not doubt and len(differing):
                    doubt = f"row {block.rows[differing[0]]}: `{cells[differing[0]].decode()}`"
        if doubt:
            raise InputError(f"{doubt} is an ambiguous date. Give --date-order {' or '.join(orders)}")
        return orders[0]

    def _from_wall(self, block: Block, times_ms: Floats, local: Ints) -> Floats:
        """Turn the rows `local` from wall-clock time to UTC."""
        if not len(local):
            return times_ms
        wall_ms = times_ms[local]
        first_s, last_s, exists = possible_offsets_s(wall_ms.astype(np.int64) // MILLI, self._zone)
        if not exists.all():
            reason = "the clocks went forward over that time. If the logger ignores summer time, give --zone +01:00"
            block.reject(local[np.argmin(exists)], f"{reason}, or whatever its offset is")
        utc_ms = wall_ms - first_s * MILLI
        self._direction = float(np.sign(np.sign(np.diff(wall_ms)).sum())) or self._direction
        # When the clocks go back an hour comes twice: a row is in the one that carries on from the row above.
        for k in np.flatnonzero(first_s != last_s).tolist():
            choices = [utc_ms[k], wall_ms[k] - last_s[k] * MILLI][:: int(self._direction)]
            previous_ms = utc_ms[k - 1] if k else self._previous_ms
            passed = previous_ms is not None and (choices[0] - previous_ms) * self._direction < 0
            utc_ms[k] = choices[1] if passed else choices[0]
        self._previous_ms = utc_ms[-1]
        times_ms[local] = np.where(exists, utc_ms, np.nan)
        return times_ms
