"""Which sheets of a workbook make up the log."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from ..errors import InputError
from .columns import find_layout
from .dates import SHORT_FIRST, parse_moment
from .header import NoReadingsError, has_values
from .home_assistant import History
from .options import DateOrder, ReadOptions
from .table import Table
from .time_columns import time_columns

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")  # as a date cell is saved
ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")


def choose_sheets(sheets: dict[str, Path], options: ReadOptions) -> tuple[dict[str, Table], dict[str, str]]:
    """The sheets with the columns that most rows have, and why each other sheet with numbers is left out."""
    tables, left_out, faults = {}, {}, []
    sizes: Counter[tuple[str, ...]] = Counter()
    for name, path in sheets.items():
        table = None
        try:
            table = Table(path, replace(options, encoding="utf-8"))
            History.of(table) or find_layout(table.names, table.options)
        except InputError as error:
            faults.append((path.stat().st_size, f"sheet `{name}`: {error}"))
            if _has_numbers(table) if table else not isinstance(error, NoReadingsError):
                left_out[name] = str(error)
            continue
        tables[name] = table
        with path.open("rb") as file:
            sizes[tuple(table.names)] += sum(1 for line in file if line.strip(b",\n"))
    if not tables:
        raise InputError(max(faults, default=(0, "the workbook has no sheets"))[1])
    names = list(sizes.most_common(1)[0][0])
    chosen = {name: table for name, table in tables.items() if table.names == names}
    first = next(iter(chosen))
    return chosen, left_out | {
        name: f"its columns are not those of sheet `{first}`" for name in tables if name not in chosen
    }


def check_not_swapped(tables: Collection[Table]) -> None:
    """Opening 11/06 and 13/06 in the other order, Excel makes 6 November of one and leaves the other as text."""
    converted: set[datetime] = set()
    texts: set[datetime] = set()
    for cell in _date_cells(tables):
        if ISO_DATE.match(cell) and (day := parse_moment(cell, None)):
            if day.day > 12:
                return
            converted.add(day)
        elif date := SHORT_FIRST.match(cell):
            fits = [day for order in ORDERS if (day := parse_moment(date[0], order))]
            if len(fits) > 1:  # Excel would have converted it
                return
            texts.update(fits)
    swapped = {day.replace(month=day.day, day=day.month) for day in converted}
    if texts and swapped != converted and _length(swapped | texts) <= _length(converted | texts):
        raise InputError(
            "Excel seems to have swapped day and month: dates up to the 12th are date cells, and later ones are text. "
            "Use the file as the logger saved it, before Excel opened it"
        )


def _date_cells(tables: Collection[Table]) -> Iterator[str]:
    """The distinct starts of the cells that hold the dates."""
    for table in tables:
        for column in time_columns(table)[:1]:
            for block in table.blocks([column]):
                yield from {cell[:10] for cell in block[column.position].dropna().tolist() if not cell[:10].isdecimal()}


def _length(days: set[datetime]) -> timedelta:
    return max(days) - min(days)


def _has_numbers(table: Table) -> bool:
    """A cover sheet has at most one to a row, beside its caption."""
    return any(sum(has_values([cell]) for cell in row) > 1 for row in table.examples)
