"""Writes CSV and JSON Lines: a few records one by one, or many samples a column at a time.

A column of samples holds few distinct values, so each is formatted once. That is several times as fast as pandas'
`to_csv`, and it keeps pandas out of the web server.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..reading import MILLI, State

Format = Literal["csv", "jsonl"]
FORMULA_STARTS = tuple("=+-@")
SECONDS = [f"{second:02}" for second in range(60)]
MILLISECONDS = [f".{milli:03}" for milli in range(MILLI)]


class Part(NamedTuple):
    """A cell, or a piece of one, for every row: row `n` has `texts[indices[n]]`."""

    texts: list[str]
    indices: NDArray[np.integer[Any]]


Parts = list[Part]


class Writer:
    def __init__(self, format: Format, names: Sequence[str]) -> None:
        self._json, self._names = format == "jsonl", names
        self.header = b"" if self._json else ",".join(names).encode() + b"\n"
        self._cell = json.dumps if self._json else _csv_cell
        self._before = [f',"{name}":' if self._json else "," for name in names]
        self._before[0] = "{" * self._json + self._before[0][1:]
        self._end = "}\n" if self._json else "\n"

    def records(self, records: Iterable[Mapping[str, object]]) -> bytes:
        def line(record: Mapping[str, object]) -> str:
            cells = (self._cell(record.get(name)) for name in self._names)
            return "".join(map(str.__add__, self._before, cells)) + self._end

        return "".join(map(line, records)).encode(errors="replace")

    def columns(self, *columns: Parts) -> bytes:
        parts: list[Part] = []
        for (
            before,
            (first, *rest),
        ) in zip(self._before, columns, strict=True):
            parts += [Part([before + text for text in first.texts], first.indices), *rest]
        parts[-1] = Part([text + self._end for text in parts[-1].texts], parts[-1].indices)
        pieces = [""] * (len(parts) * len(parts[0].indices))
        for place, (texts, indices) in enumerate(parts):
            pieces[place :: len(parts)] = np.array(texts, object)[indices].tolist()
        return "".join(pieces).encode()

    def choices(self, indices: ArrayLike, values: Sequence[object]) -> Parts:
        return [Part([self._cell(value) for value in values], np.asarray(indices, np.intp))]

    def states(self, states: ArrayLike, unknown: str | None = State.UNKNOWN.word) -> Parts:
        return self.choices(states, [State.GRID.word, State.BATTERY.word, unknown])  # -1 is the last

    def numbers(self, values: ArrayLike, decimals: int) -> Parts:
        """NaN is no value."""
        rounded = np.round(np.asarray(values, np.float64), decimals) + 0.0  # the sum turns -0 into 0
        distinct = np.unique(rounded)
        texts = [self._cell(None) if math.isnan(value) else f"{value:.{decimals}f}" for value in distinct.tolist()]
        return [Part(texts, distinct.searchsorted(rounded))]

    def times(self, times_s: ArrayLike, milliseconds: bool = True) -> Parts:
        """ISO 8601 in local time with its offset. Parsers dislike a mixture, so keep `milliseconds` for one output."""
        seconds, millis = np.divmod(np.rint(np.asarray(times_s, np.float64) * MILLI).astype(np.int64), MILLI)
        minutes, minute_of_row = np.unique(seconds // 60, return_inverse=True)
        starts = [datetime.fromtimestamp(minute * 60, UTC).astimezone().isoformat() for minute in minutes.tolist()]
        offsets, offset_of_minute = np.unique([start[19:] for start in starts], return_inverse=True)
        quote = '"' * self._json
        parts = [Part([quote + start[:17] for start in starts], minute_of_row), Part(SECONDS, seconds % 60)]
        if milliseconds:
            parts.append(Part(MILLISECONDS, millis))
        # The offset goes on the end of the last part, since each part more costs as much as a column.
        last = parts.pop()
        ends = [text + offset + quote for offset in offsets.tolist() for text in last.texts]
        return [*parts, Part(ends, offset_of_minute[minute_of_row] * len(last.texts) + last.indices)]

    def moments(self, times_s: ArrayLike) -> Parts:
        """Like `times`, for a column of few distinct ones. NaN is no value."""
        distinct, indices = np.unique(np.nan_to_num(np.asarray(times_s, np.float64)), return_inverse=True)
        local = (datetime.fromtimestamp(time_s, UTC).astimezone() if time_s else None for time_s in distinct.tolist())
        return self.choices(indices, [moment and moment.isoformat() for moment in local])


def _csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    text = "'" + value if value.lstrip().startswith(FORMULA_STARTS) else value  # or a spreadsheet would run it
    # Some spreadsheets split at semicolons and tabs too.
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;\t"\r\n') else text
