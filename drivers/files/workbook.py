"""Excel workbooks. Each sheet is saved as a CSV file, and then read like any other.

The rows are taken one by one, since `pandas.read_excel` holds every cell in memory, the empty ones too.
"""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import xlrd  # type: ignore[import-untyped, unused-ignore]

from ..errors import InputError
from .text import MAX_COLUMNS

XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how such files begin
MAX_WORKBOOK_BYTES = 128 << 20  # unpacked; about three million cells
MAX_SHEETS = 400
MAX_SHEET_ROWS = 1 << 20  # Excel's own limit
TOO_LARGE = f"the workbook unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 20} MiB. Save it as CSV"
Sheets = Iterator[tuple[str, Iterable[Sequence[object]]]]  # for each, its name and its rows


def is_workbook(path: Path) -> bool:
    return _start(path) in (XLSX, XLS)


def save_sheets(path: Path, folder: Path) -> dict[str, Path]:
    """The file that each sheet went to, by the sheet's name."""
    sheets = _xls_sheets(path) if _start(path) == XLS else _xlsx_sheets(path)
    saved, written = {}, 0
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            for number, (name, rows) in enumerate(sheets):
                if number == MAX_SHEETS:
                    raise InputError(f"more than the limit of {MAX_SHEETS} sheets")
                saved[name] = folder / f"{number}.csv"
                with saved[name].open("w", encoding="utf-8", errors="replace", newline="") as file:
                    writer = csv.writer(file, lineterminator="\n")
                    for row in rows:
                        if len(row) > MAX_COLUMNS:
                            raise InputError(f"more than the limit of {MAX_COLUMNS} columns")
                        written += writer.writerow(map(_on_one_line, row))
                        if written > MAX_WORKBOOK_BYTES:
                            raise InputError(TOO_LARGE)
    except InputError:
        raise
    except Exception as error:  # the libraries raise all kinds for a damaged file
        raise InputError(f"cannot be read as an Excel workbook ({error}). Save it as .xlsx or CSV") from error
    return saved


def _xlsx_sheets(path: Path) -> Sheets:
    with path.open("rb") as file:
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(TOO_LARGE)
        with pd.ExcelFile(file, engine="openpyxl") as workbook:  # openpyxl is slow to import, and pandas puts it off
            book: Any = workbook.book
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # portals often state them wrongly
                yield sheet.title, islice(sheet.iter_rows(values_only=True), MAX_SHEET_ROWS)


def _xls_sheets(path: Path) -> Sheets:
    def value(cell: Any) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if cell.value < 1 else moment
        return None if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise InputError(TOO_LARGE)
    # Without a log of its own, xlrd prints its warnings among the output.
    with xlrd.open_workbook(str(path), logfile=io.StringIO(), on_demand=True, ragged_rows=True) as book:
        for name in book.sheet_names():
            yield name, ([value(cell) for cell in row] for row in book.sheet_by_name(name).get_rows())
            book.unload_sheet(name)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _on_one_line(cell: object) -> object:
    return " ".join(cell.split()) if isinstance(cell, str) else cell
