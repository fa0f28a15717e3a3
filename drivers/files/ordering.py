"""Puts any number of rows in time order, holding only one day of them in memory."""

import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

DAY_MS = 86_400_000
MAX_ROWS_A_DAY = 2_000_000  # over 20 a second
IN_MEMORY_BYTES = 4 << 20
Rows = NDArray[Any]  # records with a `time_ms` field


def in_time_order(blocks: Iterable[Rows], scratch_dir: Path | None) -> Iterator[Rows]:
    """Take all of `blocks`, and then yield a day at a time. Rows that tie stay in the order they were logged."""
    places: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))  # for each day: offset, size, offset...
    counts: Counter[int] = Counter()
    rising = 0
    with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(scratch_dir) if scratch_dir else None) as scratch:
        for rows in blocks:
            kind = rows.dtype
            rising += int(np.sign(np.diff(rows["time_ms"])).sum())
            rows = _sorted(rows, rows["time_ms"] // DAY_MS)
            for part in np.split(rows, np.flatnonzero(np.diff(rows["time_ms"] // DAY_MS)) + 1) if len(rows) else ():
                day = int(part["time_ms"][0]) // DAY_MS
                counts[day] += len(part)
                if counts[day] > MAX_ROWS_A_DAY:
                    raise InputError(f"{np.datetime64(day, 'D')} has more than the limit of {MAX_ROWS_A_DAY:,} rows")
                places[day].extend((scratch.tell(), part.nbytes))
                scratch.write(part.tobytes())
        for _, place in sorted(places.items()):
            data = bytearray()
            for offset, size in zip(place[::2], place[1::2], strict=True):
                scratch.seek(offset)
                data += scratch.read(size)
            rows = np.frombuffer(data, kind)[:: -1 if rising < 0 else 1]
            yield _sorted(rows, rows["time_ms"])


def _sorted(rows: Rows, keys: NDArray[np.int64]) -> Rows:
    return rows if np.all(keys[:-1] <= keys[1:]) else rows[np.argsort(keys, kind="stable")]
