"""A CSV file or a sheet, as its header and blocks of cells below it."""

import csv
import io
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..errors import InputError
from ..recording import Floats
from .columns import Column
from .header import find_header, has_values, split_cells
from .options import ReadOptions
from .text import pieces

MAX_NOTE_LINES = 50
MAX_CELL_CHARS = 100  # far more than any number or time
Cells: TypeAlias = "pd.Series"  # indexed by row, as an editor numbers them. An empty cell is NaN


class Table:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._path, self.options = path, options
        _, top = next(pieces(path, options.encoding), (None, ""))
        self.separator, self.names, self._first_row, self.examples = find_header(top)
        self.example = self.examples[0]

    def blocks(self, text: Collection[Column], numeric: Collection[Column] = ()) -> Iterator[pd.DataFrame]:
        """Read from the start. Columns go by position, and a `numeric` one is text too unless all of it is numbers."""
        as_text = {column.position for column in text}
        wanted = sorted(as_text | {column.position for column in numeric})
        for rows, piece in pieces(self._path, self.options.encoding):
            above = max(self._first_row - rows.start, 0)
            if above < len(rows):
                rows, piece = rows[above:], piece.split("\n", above)[-1]
                block = self._even(rows, piece, wanted, as_text)
                yield self._uneven(rows, piece, wanted) if block is None else block

    def reject(self, row: int, reason: str) -> None:
        if not self.options.skip_bad_rows:
            raise InputError(f"row {row}: {reason}")

    def convert(self, cells: Cells, parse: Callable[[str], float]) -> Floats:
        """Parse each distinct cell once. A ValueError rejects the row, which is NaN if it is skipped."""
        codes, texts = pd.factorize(cells)
        values = np.full(len(texts) + 1, np.nan)  # the last is for empty cells
        for code, text in enumerate(texts):
            try:
                values[code] = parse(str(text)[:MAX_CELL_CHARS])
            except ValueError as error:
                if not self.options.skip_bad_rows:
                    self.reject(cells.index[codes == code][0], str(error))
        return values[codes]

    def _even(self, rows: range, piece: str, wanted: list[int], as_text: set[int]) -> pd.DataFrame | None:
        """None unless each line is one row that fits under the names, since pandas does not say which is not."""
        if "#" in piece and "\n#" in "\n" + piece:
            return None
        spare = len(self.names)
        header = self.separator.join(map(str, range(spare + 1)))
        with suppress(pd.errors.ParserError, OverflowError):
            block = pd.read_csv(
                io.BytesIO(f"{header}\n{piece}".encode(errors="replace")),
                sep=self.separator,
                skipinitialspace=True,
                index_col=False,
                usecols=[*wanted, spare],
                dtype=dict.fromkeys(map(str, as_text), object),
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
            )
            if len(block) == len(rows) and block.pop(str(spare)).isna().all():
                block.index, block.columns = pd.RangeIndex(rows.start, rows.stop), pd.Index(wanted)
                return block
        return None

    def _uneven(self, rows: range, piece: str, wanted: list[int]) -> pd.DataFrame:
        lines, width, start = piece.split("\n"), len(self.names), 0
        found: dict[int, list[str]] = {}
        while start < len(rows):
            reader = csv.reader(lines[start : start + MAX_NOTE_LINES], delimiter=self.separator, skipinitialspace=True)
            row, cells, taken = rows[start], [], 1
            if not lines[start].startswith("#"):
                with suppress(csv.Error):  # a cell that never ends
                    cells = next(reader)
                taken = reader.line_num
            if taken > 1 and not self._is_note(lines[start : start + taken]):
                self.reject(row, "a quote is opened and never closed")
                found[row], taken = [], 1
            elif "".join(cells[width:]).strip() and has_values(cells):
                self.reject(row, f"{len(cells)} cells under {width} column names. A number with a comma needs quotes")
                found[row] = []
            elif any(cells):
                found[row] = cells
            start += taken
        columns = {k: [cells[k] or None if k < len(cells) else None for cells in found.values()] for k in wanted}
        return pd.DataFrame(columns, index=list(found), dtype=object)

    def _is_note(self, lines: list[str]) -> bool:
        """A quoted note can span lines, but a stray quote must not swallow the rows below it."""
        below = split_cells(lines[1].replace('"', ""), self.separator)
        return lines[-1].count('"') % 2 == 1 and not (len(below) == len(self.names) and has_values(below[1:-1]))
