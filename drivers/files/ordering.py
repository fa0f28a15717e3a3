"""Puts any number of rows in time order, holding only one day of them in memory."""

import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..durations import DAY_MS
from ..errors import InputError

MAX_ROWS_A_DAY = 2_000_000  # over 20 a second
IN_MEMORY_BYTES = 4 << 20
Rows = NDArray[Any]  # records with a `time_ms` field


class SortedDays:
    """Add rows in any order, and then go through them a day at a time. Rows that tie stay as they were logged."""

    def __init__(self, kind: np.dtype[Any], scratch_dir: Path | None) -> None:
        self._kind = kind
        folder = str(scratch_dir) if scratch_dir else None
        self._scratch = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115
        self._places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))  # offset, size, offset...
        self._counts: Counter[int] = Counter()
        self._rising = 0

    def add(self, rows: Rows) -> None:
        self._rising += int(np.sign(np.diff(rows["time_ms"])).sum())
        rows = _sorted(rows, rows["time_ms"] // DAY_MS)
        for part in np.split(rows, np.flatnonzero(np.diff(rows["time_ms"] // DAY_MS)) + 1) if len(rows) else ():
            day = int(part["time_ms"][0]) // DAY_MS
            self._counts[day] += len(part)
            if self._counts[day] > MAX_ROWS_A_DAY:
                raise InputError(f"{np.datetime64(day, 'D')} has more than the limit of {MAX_ROWS_A_DAY:,} rows")
            self._places[day].extend((self._scratch.tell(), part.nbytes))
            self._scratch.write(part.tobytes())

    def __iter__(self) -> Iterator[Rows]:
        for _, place in sorted(self._places.items()):
            data = bytearray()
            for offset, size in zip(place[::2], place[1::2], strict=True):
                self._scratch.seek(offset)
                data += self._scratch.read(size)
            rows = np.frombuffer(data, self._kind)[:: -1 if self._rising < 0 else 1]
            yield _sorted(rows, rows["time_ms"])

    def close(self) -> None:
        self._scratch.close()


def _sorted(rows: Rows, keys: NDArray[np.int64]) -> Rows:
    return rows if np.all(keys[:-1] <= keys[1:]) else rows[np.argsort(keys, kind="stable")]
