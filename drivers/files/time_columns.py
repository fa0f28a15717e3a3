"""Which columns hold the time: one, or a date and a time of day, and perhaps AM or PM."""

import re
from collections import Counter
from collections.abc import Callable

from ..errors import InputError
from .columns import Column, find_time
from .dates import MERIDIEM, TIME_OF_DAY, WHOLE_DAY, is_moment
from .options import MAX_TABLE_ROWS
from .table import Table

NO_DATE = ("1899-12-3", "1900-01-01", "1970-01-01")  # what programs put before a bare time of day
MAX_ROWS_A_MIDNIGHT = 2  # with more, it is no daily log, and the time of day has been lost
ENDS_IN_A_CLOCK = re.compile(r"(?:^|\s)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?$")
OF_24_HOURS = re.compile(r"(?:^|\s)(?:1[3-9]|2\d):")
DAY_ALONE = re.compile(r"\D+|\d{1,3}")  # a weekday, or a count of days
SMALL_NUMBER = re.compile(r"(?![45]\d{4}[.,])\d{1,8}(?:[.,]\d+)?")  # neither Unix time nor a spreadsheet's day
HOUR = re.compile(r"(?:[01]?[0-9]|2[0-4])(?:[.,][0-9]+)? ?(?:[ap]m|h)?", re.IGNORECASE)


def time_columns(table: Table) -> list[Column]:
    """By name or, failing that, by what the first row holds. Empty for a file with no times."""
    columns = _date_and_time(table)
    if not (columns and columns[-1] in _holding(table, ENDS_IN_A_CLOCK.search)):
        return columns
    if any(map(OF_24_HOURS.search, _examples(table, columns[-1]))):
        return columns
    halves = _holding(table, MERIDIEM.fullmatch)
    return columns + [half for half in halves if all(map(MERIDIEM.fullmatch, _examples(table, half)))][:1]


def meridiem_among(table: Table, columns: list[Column]) -> Column | None:
    """The one that says AM or PM."""
    return next((column for column in _holding(table, MERIDIEM.fullmatch) if column in columns[1:]), None)


def _date_and_time(table: Table) -> list[Column]:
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
    whole = _holding(table, is_moment)
    clocks = _holding(table, lambda cell: ":" in cell and is_moment(cell))
    running = [column for column in clocks if len(_examples(table, column)) > 1]
    unfit = [column for column in _holding(table, DAY_ALONE.fullmatch) if "day" in column.words]
    if running:  # one that stands still beside it says when something began
        unfit += {*clocks} - {*running, *_holding(table, WHOLE_DAY.fullmatch)}
    columns = find_time(["" if Column(k, name) in unfit else name for k, name in enumerate(table.names)], None)
    if len(columns) == 2:  # a date and a time of day, unless one of them has both
        date, time = columns
        if date in whole and not WHOLE_DAY.fullmatch(table.example[date.position]):
            return [time if time in whole else date]
        undated = is_undated(table, time)
        return [time] if time in whole and not undated else columns
    if columns and columns[0] in _holding(table, SMALL_NUMBER.fullmatch):  # such as a run time, beside the real one
        return running[:1] or columns
    dates = _holding(table, WHOLE_DAY.fullmatch) if _holding(table, TIME_OF_DAY.fullmatch) else []
    return columns or (whole or dates)[:1]


def is_table_without_dates(table: Table, times: list[Column]) -> bool:
    """Whether a few rows were noted with only the clock's time, the hour or the date, which cannot place them."""
    if len(times) - bool(meridiem_among(table, times)) != 1 or table.options.time_column:
        return False
    cells: list[str] = []
    for block in table.blocks(times[:1]):
        cells += block[times[0].position].dropna().str.strip().tolist()
        if len(cells) > MAX_TABLE_ROWS:
            return False
    cells = [cell for cell in cells if re.search(r"\d", cell)]
    only_dates = all(WHOLE_DAY.fullmatch(cell) and ":" not in cell and not cell.isdecimal() for cell in cells)
    return only_dates or all(TIME_OF_DAY.fullmatch(cell) or HOUR.fullmatch(cell) for cell in cells)


def is_undated(table: Table, time: Column) -> bool:
    return time in _holding(table, lambda cell: cell.startswith(NO_DATE))


def _holding(table: Table, fits: Callable[[str], object]) -> list[Column]:
    return [
        Column(k, name) for k, (name, cell) in enumerate(zip(table.names, table.example, strict=False)) if fits(cell)
    ]


def _examples(table: Table, column: Column) -> set[str]:
    """Its distinct cells in the first rows, other than the empty one."""
    return {row[column.position] for row in table.examples if column.position < len(row)} - {""}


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
