"""The time column as Unix milliseconds: numbers of any scale, the order of day and month, and local times."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from ..reading import MILLI
from ..recording import Floats
from .columns import Column, find_time
from .dates import (
    CLOCK,
    SHORT_FIRST,
    TIME_OF_DAY,
    WHOLE_DAY,
    find_zone,
    is_moment,
    parse_moment,
    possible_orders,
    zone_in_name,
)
from .options import MAX_TABLE_ROWS, DateOrder
from .table import MAX_CELL_CHARS, Cells, Table
from .values import HUGE, parse_number

EPOCH = datetime(1970, 1, 1)
END_MS = datetime(2200, 1, 1, tzinfo=UTC).timestamp() * MILLI
SPREADSHEET_DAYS = (25569, 73051)  # 1970 and 2100, as spreadsheets count days
NO_DATE = ("1899-12-3", "1900-01-01", "1970-01-01")  # what programs put before a bare time of day
MAX_ROWS_A_MIDNIGHT = 2  # with more, it is no daily log, and the time of day has been lost
QUARTER_HOUR_MS = 900_000  # every zone changes its clocks on one
HOUR = re.compile(r"(?:[01]?[0-9]|2[0-4])(?:[.,][0-9]+)? ?(?:[ap]m|h)?", re.IGNORECASE)
NUMBER = re.compile(r"(?!\d{12}(?:\d\d)?$)'?(?:\d+|\d{1,3}(?:[,. ']\d{3})+)(?:[.,]\d*)?(?:[eE]\+?\d+)? *")
ISO = re.compile(r"(?P<wall>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?)(?P<offset>Z|[-+]\d\d:\d\d|)")
Times = tuple[Floats, NDArray[np.bool_]]  # milliseconds, and whether each is still by the local clock


def time_columns(table: Table) -> list[Column]:
    """By name or, failing that, by what the first row holds. Empty for a file with no times."""
    given = table.options.time_column
    columns = find_time(table.names, given) if given else _likely_columns(table)
    if len(columns) != 1 or not (rows_a_day := _rows_a_day(table, columns[0])):
        return columns
    clocks = [] if given else _holding(table, TIME_OF_DAY.fullmatch)
    if len(clocks) > 1:
        choices = ", ".join(f"`{clock.name[:60]}`" for clock in clocks[:20])
        raise InputError(f"{choices} could each be the time of day. Choose with --time-column DATE+TIME")
    if not clocks and rows_a_day > MAX_ROWS_A_MIDNIGHT:
        raise InputError(
            f"`{columns[0].name}` holds dates with no time of day, and many rows share each. "
            "If another column has the time, give both as --time-column DATE+TIME; if none has, --time-column none"
        )
    return columns + clocks


def _likely_columns(table: Table) -> list[Column]:
    columns, whole = find_time(table.names, None), _holding(table, is_moment)
    if len(columns) == 2:  # a date and a time of day, unless one of them has both
        date, time = columns
        if date in whole and not WHOLE_DAY.fullmatch(table.example[date.position]):
            return [time if time in whole else date]
        undated = _is_undated(table, time)
        return [time] if time in whole and not undated else columns
    dates = _holding(table, WHOLE_DAY.fullmatch) if _holding(table, TIME_OF_DAY.fullmatch) else []
    return columns or (whole or dates)[:1]


def is_table_without_dates(table: Table, times: list[Column]) -> bool:
    """Whether a few rows were noted with only the clock's time or the hour, which cannot put them in order."""
    if len(times) != 1 or table.options.time_column:
        return False
    cells: list[str] = []
    for block in table.blocks(times):
        cells += block[times[0].position].dropna().str.strip().tolist()
        if len(cells) > MAX_TABLE_ROWS:
            return False
    return all(TIME_OF_DAY.fullmatch(cell) or HOUR.fullmatch(cell) for cell in cells if re.search(r"\d", cell))


def _is_undated(table: Table, time: Column) -> bool:
    return time in _holding(table, lambda cell: cell.startswith(NO_DATE))


def _holding(table: Table, fits: Callable[[str], object]) -> list[Column]:
    return [
        Column(k, name) for k, (name, cell) in enumerate(zip(table.names, table.example, strict=False)) if fits(cell)
    ]


def _rows_a_day(table: Table, column: Column) -> float:
    """How many rows share each date, in a column of bare dates or midnights. 0 for any other column."""

    def mostly_days(counts: Counter[str]) -> bool:  # a last row may say when the file was saved
        days = sum(count for cell, count in counts.items() if WHOLE_DAY.fullmatch(cell))
        return days >= 0.9 * sum(count for cell, count in counts.items() if re.search(r"\d", cell))

    first = Counter(row[column.position] for row in table.examples if column.position < len(row))
    if not (any(map(WHOLE_DAY.fullmatch, first)) and mostly_days(first)):
        return 0
    counts: Counter[str] = Counter()
    for block in table.blocks([column]):
        counts.update(block[column.position].dropna().str.strip())
        if not mostly_days(counts):
            return 0
    shared = [count for cell, count in counts.items() if WHOLE_DAY.fullmatch(cell)]
    return sum(shared) / max(len(shared), 1)


class Timestamps:
    """Give it the blocks of one table in order."""

    def __init__(self, table: Table, columns: list[Column]) -> None:
        self._table, self._columns = table, columns
        names = " ".join(column.name for column in columns)
        self._zone = find_zone(table.options.zone) if table.options.zone else zone_in_name(names)
        self._order = table.options.date_order
        self._in_days: bool | None = None
        self._previous_ms: float | None = None
        self._direction = 1
        self._step_ms = 0.0  # the usual time between rows
        self._has_clock = False
        # Whether pandas may read the column as numbers. Not 20260621143005, and not a rounded 1.78E+09.
        cells = [cell for k, cell in enumerate(table.example) if [k] == [column.position for column in columns]]
        self.plain = any(re.fullmatch(r"[\d.]+", cell) and NUMBER.fullmatch(cell) for cell in cells)

    @property
    def assumed_zone(self) -> bool:
        return self._zone is None and self._previous_ms is not None

    def read_ms(self, block: pd.DataFrame) -> Floats:
        """NaN where a row has no time."""
        if not len(block):
            return np.empty(0)
        cells = self._cells(block)
        if cells.dtype.kind in "iuf":
            times_ms, local = self._from_numbers(cells.to_numpy(np.float64))
        else:
            times_ms, local = _from_iso(cells) or self._from_text(cells)
        if (outside := (times_ms < 0) | (times_ms >= END_MS)).any():
            self._table.reject(cells.index[outside][0], "the time is not between 1970 and 2199")
            times_ms[outside] = np.nan
        if (local := local & ~np.isnan(times_ms)).any():
            times_ms[local] = self._from_local(times_ms[local], cells.index[local])
        return times_ms

    def _cells(self, block: pd.DataFrame) -> Cells:
        first, *rest = (block[column.position] for column in self._columns)
        if not rest:
            return first
        clocks = _texts(rest[0])
        if _is_undated(self._table, self._columns[1]):
            clocks = clocks.str[len("1970-01-01 ") :]
        return _texts(first).str.replace(r"[ T]\d\d?:.*", "", regex=True) + " " + clocks

    def _from_numbers(self, numbers: Floats) -> Times:
        numbers = np.clip(numbers, -HUGE, HUGE)
        if self._in_days is None:
            (low, high), known = SPREADSHEET_DAYS, numbers[~np.isnan(numbers)]
            in_range = len(known) > 1 and np.all((known > low) & (known < high))
            self._in_days = bool(in_range and np.median(np.abs(np.diff(known))) < 0.05)
        if self._in_days:  # to the second, since a spreadsheet saves only so many digits
            return np.rint((numbers - SPREADSHEET_DAYS[0]) * 86400) * MILLI, np.full(len(numbers), True)
        # Seconds, milliseconds, microseconds and nanoseconds since 1973 cannot be taken for each other.
        least = self._columns[0].scale * MILLI
        scales = np.select([numbers >= 1e17, numbers >= 1e14, numbers >= 1e11], [1e-6, 1e-3, 1], least)
        return np.rint(numbers * scales), np.full(len(numbers), False)

    def _from_text(self, cells: Cells) -> Times:
        cells = _texts(cells)
        times_ms, local = np.full(len(cells), np.nan), np.full(len(cells), False)
        numeric = cells.str.fullmatch(NUMBER.pattern).to_numpy(bool)
        if numeric.any():
            times_ms[numeric], local[numeric] = self._from_numbers(self._table.convert(cells[numeric], self._number))
        if not numeric.all():
            times_ms[~numeric], local[~numeric] = self._from_dates(cells[~numeric])
        return times_ms, local

    def _number(self, text: str) -> float:
        if re.fullmatch(r"\d[.,]\d{1,7}e\+?\d+ *", text, re.IGNORECASE):
            raise ValueError(f"a spreadsheet has rounded the time to `{text}`. Format that column as whole numbers")
        return parse_number(self._table, text, Column(0, "seconds"))

    def _from_dates(self, cells: Cells) -> Times:
        """dateutil is slow, so it reads each hour once, and the minutes and seconds are added."""
        parts = cells.str.extract(CLOCK.pattern).astype(object)
        timed = parts["hour"].notna()
        parts = parts.where(parts.notna(), "")
        # Among dates with times, a bare date is midnight. Anywhere else it has lost its time.
        self._has_clock |= len(self._columns) == 1 and bool(timed.any())
        bare = cells.where(~cells.str.contains(":") & self._has_clock, "")
        codes, hours = pd.factorize((parts["before"] + " " + parts["hour"] + ":00" + parts["after"]).where(timed, bare))
        moments = [parse_moment(hour, self._order_of(hour)) for hour in hours]
        local = np.array([moment is not None and not moment.tzinfo for moment in moments])
        starts_s = np.array([m.replace(tzinfo=m.tzinfo or UTC).timestamp() if m else np.nan for m in moments])
        seconds = ("0" + parts["minute"]).to_numpy(float) * 60 + ("0" + parts["second"].str.replace(",", ".")).to_numpy(
            float
        )
        times_ms = starts_s[codes] * MILLI + np.rint(seconds * MILLI)
        if any(" 24:00" in hour for hour in hours):  # 24:00 ends a day, but loggers differ on the day of 24:30
            times_ms[(parts["hour"].to_numpy() == "24") & (seconds > 0)] = np.nan
        for row, cell in cells[np.isnan(times_ms)].items():
            if re.search(r"\d", cell):  # a cell with no digit is a heading or a total
                self._table.reject(row, self._fault(cell[:MAX_CELL_CHARS]))
        return times_ms, local[codes]

    def _fault(self, cell: str) -> str:
        order = f" in date order {self._order_of(cell)}" if possible_orders(cell) else ""
        return (
            f"`{cell}` is not a date with a time{order}, such as 2026-06-21 14:30:05. "
            "Fix it, or give --skip-bad-rows, or --time-column with another column or `none`"
        )

    def _order_of(self, text: str) -> DateOrder | None:
        orders = possible_orders(text)
        if len(orders) < 2:
            return self._table.options.date_order or next(iter(orders), None)
        self._order = self._order or self._find_order(orders)
        return self._order

    def _find_order(self, orders: list[DateOrder]) -> DateOrder:
        """Read ahead for a date that settles it, such as a 13th."""
        doubt = None
        for block in self._table.blocks(self._columns):
            cells = _texts(self._cells(block))
            dates = cells.str.extract(SHORT_FIRST.pattern)["date"].dropna().drop_duplicates()
            for row, date in zip(dates.index, dates, strict=True):
                fits = {order: moment for order in orders if (moment := parse_moment(date, order))}
                orders = list(fits) or orders
                if len(orders) == 1:
                    return orders[0]
                if len(set(fits.values())) > 1:
                    doubt = doubt or f"row {row}: `{cells[row]}`"
        if doubt:
            raise InputError(f"{doubt} is an ambiguous date. Give --date-order {' or '.join(orders)}")
        return orders[0]

    def _from_local(self, wall_ms: Floats, rows: "pd.Index[int]") -> Floats:
        codes, quarters = pd.factorize(wall_ms // QUARTER_HOUR_MS * QUARTER_HOUR_MS)
        walls = [(EPOCH + timedelta(milliseconds=ms)).replace(tzinfo=self._zone) for ms in quarters.tolist()]
        first_ms, last_ms = (
            np.array([wall.replace(fold=fold).timestamp() * MILLI for wall in walls])[codes] + wall_ms % QUARTER_HOUR_MS
            for fold in (0, 1)
        )
        if (skipped := first_ms > last_ms).any():
            reason = "the clocks went forward over that time. If the logger ignores summer time, give --zone +01:00"
            self._table.reject(rows[skipped][0], f"{reason}, or whatever its offset is")
        self._direction = int(np.sign(np.sign(np.diff(wall_ms)).sum())) or self._direction
        # When the clocks go back an hour comes twice: a row is in the one that carries on from the row above.
        times_ms = first_ms.copy()
        twice = np.flatnonzero(first_ms < last_ms).tolist()
        if twice and len(wall_ms) > 1:
            self._step_ms = np.sort(np.abs(np.diff(wall_ms)))[(len(wall_ms) - 1) // 2]
        for k in twice:
            sooner_ms, later_ms = (first_ms[k], last_ms[k])[:: self._direction]
            previous_ms = times_ms[k - 1] if k else self._previous_ms
            # Rows of a fast log can share a time. Those of an hourly log cannot.
            shift_ms = last_ms[k] - first_ms[k]
            least_ms = shift_ms / 2 if self._step_ms > 0.9 * shift_ms else 0
            passed = previous_ms is not None and (sooner_ms - previous_ms) * self._direction < least_ms
            times_ms[k] = later_ms if passed else sooner_ms
        self._previous_ms = times_ms[-1]
        return np.where(skipped, np.nan, times_ms)


def _from_iso(cells: Cells) -> Times | None:
    """The quick way, for a block in ISO 8601 that is spelled alike throughout."""
    texts = cells.tolist()
    if not (first := ISO.fullmatch(str(texts[0]))):
        return None
    length, offset = len(texts[0]), first["offset"]
    try:
        walls = [text.removesuffix(offset) for text in texts if len(text) == length]
        if len(walls) < len(texts) or max(map(len, walls)) > len(first["wall"]):
            return None
        times_us = np.array(walls, "M8[us]").view(np.int64)
        shift = datetime.fromisoformat(texts[0]).utcoffset() or timedelta()
    except (TypeError, ValueError):
        return None
    return ((times_us + 500) // 1000 - shift // timedelta(milliseconds=1)).astype(np.float64), np.full(
        len(texts), not offset
    )


def _texts(cells: Cells) -> Cells:
    return cells.where(cells.notna(), "").map(str).astype(object)
