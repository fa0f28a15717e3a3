"""Which sheets of a workbook make up the log."""

from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from ..errors import InputError
from .columns import find_layout
from .header import NoReadingsError, has_values
from .home_assistant import History
from .options import ReadOptions
from .table import Table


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


def _has_numbers(table: Table) -> bool:
    """A cover sheet has at most one to a row, beside its caption."""
    return any(sum(has_values([cell]) for cell in row) > 1 for row in table.examples)
