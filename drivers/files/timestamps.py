"""The time column as Unix milliseconds: numbers of any scale, and dates with their day and month in either order."""

import re
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..durations import DAY_S
from ..errors import InputError
from ..reading import MILLI
from ..recording import Floats
from .columns import Column
from .dates import CLOCK, SHORT_FIRST, find_zone, only_the_year_moves, parse_moment, possible_orders, zone_in_name
from .local_times import LocalTimes
from .options import DateOrder
from .table import MAX_CELL_CHARS, Cells, Table
from .time_columns import is_undated, meridiem_among
from .values import HUGE, parse_number

END_MS = datetime(2200, 1, 1, tzinfo=UTC).timestamp() * MILLI
SPREADSHEET_DAYS = (25569, 73051)  # 1970 and 2100, as spreadsheets count days
RECENT_DAY = 42005  # 2015
NUMBER = re.compile(r"(?!\d{12}(?:\d\d)?$)'?(?:\d+|\d{1,3}(?:[,. ']\d{3})+)(?:[.,]\d*)?(?:[eE]\+?\d+)? *")
ISO = re.compile(r"(?P<wall>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?)(?P<offset>Z|[-+]\d\d:\d\d|)")
MINUTES = re.compile(r":[0-5][0-9](?::[0-5][0-9])?(?![0-9:])")
ENDS_IN_AN_HOUR = r"(?i)\s\d\d? ?[ap]\.?m\.?\s*$"
TOTAL = re.compile(r"\W*(?:(?:grand |sub)?totals?|sum|average|avg|mean|min(?:imum)?|max(?:imum)?)\b", re.IGNORECASE)
Times = tuple[Floats, NDArray[np.bool_]]  # milliseconds, and whether each is still by the local clock


class Timestamps:
    """Give it the blocks of one table in order."""

    def __init__(self, table: Table, columns: list[Column]) -> None:
        self._table, self._columns = table, columns
        self._meridiem = meridiem_among(table, columns)
        self._parts = [column for column in columns if column != self._meridiem]
        names = " ".join(column.name for column in columns)
        self.local = LocalTimes(table, find_zone(table.options.zone) if table.options.zone else zone_in_name(names))
        self._order = table.options.date_order
        self._in_days: bool | None = None
        self._last_hour = ""
        self._has_clock = False
        # Whether pandas may read the column as numbers. Not 20260621143005, and not a rounded 1.78E+09.
        cells = [cell for k, cell in enumerate(table.example) if [k] == [column.position for column in columns]]
        self.plain = any(re.fullmatch(r"[\d.]+", cell) and NUMBER.fullmatch(cell) for cell in cells)

    def read_ms(self, block: pd.DataFrame) -> Floats:
        """NaN where a row has no time."""
        if not len(block):
            return np.empty(0)
        cells = self._cells(block)
        if cells.dtype.kind in "iuf":
            times_ms, local = self._from_numbers(cells.to_numpy(np.float64))
        else:
            times_ms, local = _from_iso(cells) or self._by_the_hour(cells) or self._from_text(cells)
        if (outside := (times_ms < 0) | (times_ms >= END_MS)).any():
            self._table.reject(cells.index[outside][0], "the time is not between 1970 and 2199")
            times_ms[outside] = np.nan
        if (local := local & ~np.isnan(times_ms)).any():
            times_ms[local] = self.local.to_unix_ms(times_ms[local], cells.index[local])
        return times_ms

    def _cells(self, block: pd.DataFrame) -> Cells:
        cells, *rest = (block[column.position] for column in self._parts)
        if rest:
            clocks = _texts(rest[0])
            if is_undated(self._table, self._parts[1]):
                clocks = clocks.str[len("1970-01-01 ") :]
            days = _texts(cells)
            bare = {day: re.sub(r"[ T]\d\d?:.*", "", day) + " " for day in days.unique()}
            cells = days.map(bare).astype(object) + clocks
        if self._meridiem:  # a row that lacks it is then no time, and its error shows why
            return _texts(cells) + " " + _texts(block[self._meridiem.position]).replace("", "(no AM or PM)")
        return cells

    def _from_numbers(self, numbers: Floats) -> Times:
        numbers = np.clip(numbers, -HUGE, HUGE)
        if self._in_days is None:
            (low, high), known = SPREADSHEET_DAYS, numbers[~np.isnan(numbers)]
            in_range = len(known) > 1 and np.all((known > low) & (known < high))
            # They could be the seconds of a fast log too, so a slow one must also be of recent years.
            recent = in_range and known.min() > RECENT_DAY and known.max() < low + time.time() / DAY_S + 1
            longest = 0.51 if recent else 0.05
            self._in_days = bool(in_range and np.median(np.abs(np.diff(known))) < longest)
        if self._in_days:  # to the second, since a spreadsheet saves only so many digits
            return np.rint((numbers - SPREADSHEET_DAYS[0]) * DAY_S) * MILLI, np.full(len(numbers), True)
        # Seconds, milliseconds, microseconds and nanoseconds since 1973 cannot be taken for each other.
        least = self._columns[0].scale * MILLI
        scales = np.select([numbers >= 1e17, numbers >= 1e14, numbers >= 1e11], [1e-6, 1e-3, 1], least)
        return np.rint(numbers * scales), np.full(len(numbers), False)

    def _by_the_hour(self, cells: Cells) -> Times | None:
        """The quick way for any other spelling, in a block whose minutes all stand as far from the end of their cells.

        With those set to zero, few distinct cells are left to read.
        """
        texts: list[str] = _texts(cells).tolist()
        if not (span := _span_of_minutes(texts[0])):
            return None
        start, end = span[0], span[1] or sys.maxsize
        zero = re.sub(r"\d", "0", texts[0][start:end])
        hour_codes, hours = pd.factorize(np.array([text[:start] + zero + text[end:] for text in texts], object))
        minute_codes, minutes = pd.factorize(np.array([text[start:end] for text in texts], object))
        if not all(map(MINUTES.fullmatch, minutes)) or any(_span_of_minutes(hour) != span for hour in hours):
            return None
        try:
            starts_ms, local = self._from_dates(pd.Series(hours, dtype=object))
        except InputError:  # the slow way quotes the cell as it is
            return None
        seconds = np.array([int(text[1:3]) * 60 + int(text[4:] or 0) for text in minutes])
        return starts_ms[hour_codes] + seconds[minute_codes] * MILLI, local[hour_codes]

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
        self._has_clock |= len(self._parts) == 1 and bool(timed.any())
        rest = cells[~timed]
        bare = rest.where(~rest.str.contains(":") & (rest.str.contains(ENDS_IN_AN_HOUR) | self._has_clock), "")
        codes, hours = pd.factorize((parts["before"] + " " + parts["hour"] + ":00" + parts["after"]).where(timed, bare))
        self._check_year_is_last(hours)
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
            if re.search(r"\d", cell) and not TOTAL.match(cell):  # a cell with no digit is a heading
                self._table.reject(row, self._fault(cell[:MAX_CELL_CHARS]))
        return times_ms, local[codes]

    def _check_year_is_last(self, hours: Iterable[str]) -> None:
        for hour in () if self._table.options.date_order else hours:
            if only_the_year_moves(self._last_hour, hour):
                shown = " ".join(hour[:MAX_CELL_CHARS].split())
                raise InputError(
                    f"`{shown}` is a year from the row above it, unless the year comes first. "
                    "Give --date-order ymd, or else dmy or mdy"
                )
            self._last_hour = hour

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


def _span_of_minutes(text: str) -> tuple[int, int] | None:
    """Where `:30:05` or `:30` stands, counted from the end. None in hour 24, whose minutes must be looked at."""
    clock = CLOCK.match(text)
    found = clock and clock["hour"] != "24" and MINUTES.match(text, clock.end("hour"))
    return (found.start() - len(text), found.end() - len(text)) if found else None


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
