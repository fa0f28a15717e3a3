"""A delimited file as its header, and blocks of cells below it."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..recording import Floats
from .columns import Column
from .header import count_values, find_header, split_cells
from .options import ReadOptions
from .text import pieces

CELL_BYTES = 48  # room for any time or number; a longer cell takes the slow way
MAX_CELL_CHARS = 255  # the longest entity id
NUMBER = re.compile(r"\s*[-+]?\d+(\.\d*)?([eE][-+]?\d+)?\s*")
Cells = NDArray[Any]  # floats where numpy could read the whole column, or else UTF-8 bytes


@dataclass
class Block:
    rows: NDArray[np.int64]  # as an editor numbers them
    cells: dict[int, Cells]
    skip_bad_rows: bool

    def __getitem__(self, keep: NDArray[np.bool_]) -> "Block":
        return Block(self.rows[keep], {k: cells[keep] for k, cells in self.cells.items()}, self.skip_bad_rows)

    def reject(self, index: int | np.integer[Any], reason: str) -> None:
        _reject(int(self.rows[index]), reason, self.skip_bad_rows)

    def convert(self, cells: Cells, parse: Callable[[str], float]) -> Floats:
        """Parse each distinct cell once. A ValueError rejects the row, which is NaN if it is skipped."""
        texts: list[bytes] = cells.tolist()
        values = dict.fromkeys(texts, np.nan)
        for text in values:
            try:
                values[text] = parse(text.decode())
            except ValueError as error:
                if not self.skip_bad_rows:
                    self.reject(texts.index(text), str(error))
        return np.fromiter(map(values.__getitem__, texts), np.float64, len(texts))


class Table:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        _, lines = next(pieces(path, options.encoding), (1, []))
        self.separator, self.names, self._first_row, self.example = find_header(lines)

    def blocks(self, text: Collection[Column], numeric: Collection[Column] = ()) -> Iterator[Block]:
        """Each call reads the file from the start."""
        numbers = {column.position for column in numeric} - {column.position for column in text}
        wanted = {column.position for column in (*text, *numeric)}
        for row, lines in pieces(self.path, self.options.encoding):
            above = max(self._first_row - row, 0)
            if lines := lines[above:]:
                block = self._regular(row + above, lines, wanted, numbers) or self._ragged(row + above, lines, wanted)
                if len(block.rows):
                    yield block

    def _regular(self, row: int, lines: list[str], wanted: set[int], numbers: set[int]) -> Block | None:
        """Let numpy split lines that are all alike, which is several times faster. None if they are not."""
        first, text = split_cells(lines[0], self.separator), "\n".join(["", *lines])
        if not max(wanted) < len(first) <= len(self.names) or not text.isascii() or "\n#" in text or ' "' in text:
            return None
        fields = [
            (str(k), "S1" if k not in wanted else "f8" if k in numbers and NUMBER.fullmatch(cell) else f"S{CELL_BYTES}")
            for k, cell in enumerate(first)
        ]
        try:
            table = np.loadtxt(lines, fields, delimiter=self.separator, quotechar='"', comments=None, ndmin=1)
        except ValueError:
            return None
        cells = {k: np.ascontiguousarray(table[str(k)]) for k in wanted}
        cut = any(c.dtype.kind == "S" and c.view(np.uint8)[CELL_BYTES - 1 :: CELL_BYTES].any() for c in cells.values())
        if cut or len(table) != len(lines):
            return None
        return Block(np.arange(row, row + len(lines), dtype=np.int64), cells, self.options.skip_bad_rows)

    def _ragged(self, first_row: int, lines: list[str], wanted: set[int]) -> Block:
        width, rows, records = len(self.names), [], []
        for row, record in self._records(first_row, lines):
            if not any(record) or record[0].startswith("#"):
                continue
            overflows = "".join(record[width:]).strip() and count_values(record)
            if overflows:
                reason = f"{len(record)} cells under {width} column names. A number with a comma in it needs quotes"
                _reject(row, reason, self.options.skip_bad_rows)
            rows.append(row)
            records.append([] if overflows else record)
        cells = {
            k: np.array([r[k][:MAX_CELL_CHARS].encode(errors="replace") if k < len(r) else b"" for r in records], "S")
            for k in wanted
        }
        return Block(np.array(rows, np.int64), cells, self.options.skip_bad_rows)

    def _records(self, first_row: int, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        """A quoted note can span lines, but a stray quote must not swallow the rows below it."""
        done = 0
        while done < len(lines):
            start, rest = done, map(lines.__getitem__, range(done, len(lines)))
            reader = csv.reader(rest, delimiter=self.separator, skipinitialspace=True)
            with suppress(csv.Error):  # a cell that never ends
                for record in reader:
                    end = start + reader.line_num
                    if end - done > 1 and not self._is_note(lines[done:end]):
                        break
                    yield first_row + done, record
                    done = end
            if done < len(lines):
                _reject(first_row + done, "a quote is opened and never closed", self.options.skip_bad_rows)
                yield first_row + done, ["?"]
                done += 1

    def _is_note(self, lines: list[str]) -> bool:
        swallowed = split_cells(lines[1].replace('"', ""), self.separator)
        return lines[-1].count('"') % 2 == 1 and not (len(swallowed) == len(self.names) and count_values(swallowed) > 1)


def _reject(row: int, reason: str, skip: bool) -> None:
    if not skip:
        raise InputError(f"row {row}: {reason}")
