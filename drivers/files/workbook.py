"""Excel workbooks. Each sheet is saved as a CSV file, and then read like any other."""

import csv
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from .text import MAX_COLUMNS

XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how such files begin
MAX_WORKBOOK_BYTES = 128 << 20  # unpacked; about three million cells
MAX_SHEETS = 400
MAX_SHEET_ROWS = 1 << 20  # Excel's own limit
TOO_LARGE = f"the workbook unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 20} MiB. Save it as CSV"


def is_workbook(path: Path) -> bool:
    return _start(path) in (XLSX, XLS)


def save_sheets(path: Path, folder: Path) -> dict[str, Path]:
    """The file that each sheet went to, by the sheet's name."""
    saved, written = {}, 0
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
            for number, (name, rows) in enumerate(_sheets(path)):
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


def _sheets(path: Path) -> Iterator[tuple[str, Iterable[Any]]]:
    if _start(path) == XLS:
        if path.stat().st_size > MAX_WORKBOOK_BYTES:
            raise InputError(TOO_LARGE)
        with pd.ExcelFile(path, engine="xlrd") as workbook:
            for name in workbook.sheet_names:
                cells = pd.read_excel(workbook, name, header=None, dtype=object, na_filter=False)
                yield str(name), cells.itertuples(index=False)
        return
    with path.open("rb") as file:
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(TOO_LARGE)
        # Row by row, since `read_excel` would hold a whole sheet in memory.
        book: Any = pd.ExcelFile(file, engine="openpyxl").book
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # portals often state them wrongly
            yield sheet.title, islice(sheet.iter_rows(values_only=True), MAX_SHEET_ROWS)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _on_one_line(cell: object) -> object:
    return " ".join(cell.split()) if isinstance(cell, str) else cell
