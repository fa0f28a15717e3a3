"""Rows straight from the pages of a database file, for when SQLite cannot find its way to them.

It follows https://sqlite.org/fileformat2.html, and needs neither the header nor the pages that list other pages.
"""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

from .database import PAGE_BYTES, log_path

Row = list[Any]

TABLE_LEAF, INDEX_LEAF, INDEX_INNER = 13, 10, 2  # a page's first byte. A table WITHOUT ROWID is kept as an index
LOG_HEADER_BYTES, FRAME_HEADER_BYTES = 32, 24
INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}  # by serial type
MOST_LOCAL, LEAST_LOCAL = PAGE_BYTES - 35, (PAGE_BYTES - 12) * 32 // 255 - 23  # of a row's bytes, on its own page
MAX_ROW_BYTES = 4_000_000


def all_rows(path: Path) -> Iterator[tuple[int | None, Row]]:
    """Every row of every table and index, each with its rowid if it has one. Damage may give rows of nonsense."""
    with ExitStack() as files:
        log = files.enter_context(log_path(path).open("rb")) if log_path(path).exists() else None
        pages = _Pages(files.enter_context(path.open("rb")), log)
        unused = pages.unused()
        for number in range(2, pages.count + 1):
            page = pages[number]
            if page[0] in (TABLE_LEAF, INDEX_LEAF, INDEX_INNER) and number not in unused:
                for cell in range(min(int.from_bytes(page[3:5]), PAGE_BYTES // 4)):
                    with suppress(IndexError, KeyError, ValueError, struct.error):
                        yield _row(pages, page, cell)


class _Pages:
    """Each page as it was last committed, which may be in the write-ahead log. One that is missing reads as zeros."""

    def __init__(self, file: IO[bytes], log: IO[bytes] | None) -> None:
        self._file, self._log = file, log
        self._in_log = _committed(log) if log else {}
        self._in_file = -(-file.seek(0, 2) // PAGE_BYTES)
        self.count = max([self._in_file, *self._in_log])

    def __getitem__(self, number: int) -> bytes:
        if self._log and number in self._in_log:
            self._log.seek(self._in_log[number])
            return self._log.read(PAGE_BYTES)
        self._file.seek(max(number - 1, 0) * PAGE_BYTES)
        return self._file.read(PAGE_BYTES).ljust(PAGE_BYTES, b"\0")

    def unused(self) -> set[int]:
        """The free list, whose pages may still hold rows that were deleted."""
        found: set[int] = set()
        trunk = int.from_bytes(self[1][32:36])
        while 1 < trunk <= self.count and trunk not in found:
            following, length, *leaves = struct.unpack(f">{PAGE_BYTES // 4}I", self[trunk])
            if length > len(leaves):
                break
            found |= {trunk, *leaves[:length]}
            trunk = following
        return found


def _committed(log: IO[bytes]) -> dict[int, int]:
    """Where in the log each page is. Frames with another salt are left over from before the last checkpoint."""
    salt = log.read(LOG_HEADER_BYTES)[16:24]
    committed: dict[int, int] = {}
    pending: dict[int, int] = {}
    for offset in count(LOG_HEADER_BYTES + FRAME_HEADER_BYTES, FRAME_HEADER_BYTES + PAGE_BYTES):
        frame = log.read(FRAME_HEADER_BYTES + PAGE_BYTES)
        if len(frame) < FRAME_HEADER_BYTES + PAGE_BYTES or frame[8:16] != salt:
            break
        number, pages_after_commit = struct.unpack_from(">II", frame)
        pending[number] = offset
        if pages_after_commit:
            committed |= {number: place for number, place in pending.items() if number <= pages_after_commit}
            pending.clear()
    return committed


def _row(pages: _Pages, page: bytes, cell: int) -> tuple[int | None, Row]:
    inner = page[0] == INDEX_INNER
    (at,) = struct.unpack_from(">H", page, (12 if inner else 8) + 2 * cell)
    size, at = _varint(page, at + 4 * inner)
    if page[0] != TABLE_LEAF:
        return None, _values(page[at : at + size])
    rowid, at = _varint(page, at)
    if size > MAX_ROW_BYTES or rowid >> 63:
        raise ValueError
    local = size if size <= MOST_LOCAL else LEAST_LOCAL + (size - LEAST_LOCAL) % (PAGE_BYTES - 4)
    local = local if local <= MOST_LOCAL else LEAST_LOCAL
    record, following = bytearray(page[at : at + local]), page[at + local : at + local + 4]
    while len(record) < size:
        if not (number := int.from_bytes(following)):
            raise ValueError
        overflow = pages[number]
        following = overflow[:4]
        record += overflow[4:]
    return rowid, _values(bytes(record[:size]))


def _values(record: bytes) -> Row:
    """A record is a list of serial types, and then the values."""
    values: Row = []
    header_bytes, at = _varint(record, 0)
    start = header_bytes
    while at < header_bytes:
        kind, at = _varint(record, at)
        size = (kind - 12) // 2 if kind >= 12 else 8 if kind == 7 else INTEGER_BYTES.get(kind, 0)
        data, start = record[start : start + size], start + size
        if kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        elif kind == 7:
            values += struct.unpack(">d", data)
        else:
            values.append(int.from_bytes(data, signed=True) if size else {0: None, 8: 0, 9: 1}[kind])
    if start != len(record):
        raise ValueError
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Returns the number, and where it ends."""
    number = 0
    for place in range(at, at + 8):
        number = number << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return number, place + 1
    return number << 8 | data[at + 8], at + 9
