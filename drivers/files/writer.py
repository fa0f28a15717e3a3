"""Writes CSV and JSON Lines: a few records one by one, or many samples a column at a time.

A column is a matrix of bytes with a row for each line. NULs pad it, and are taken out when the lines are joined.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..reading import MILLI, State
from .zones import DAY_S, Ints, utc_offsets_s

Format = Literal["csv", "jsonl"]
Column = NDArray[np.uint8]
FORMULA_STARTS = tuple("=+-@")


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

    def columns(self, *columns: Column) -> bytes:
        parts = [part for pair in zip(self._before, columns, strict=True) for part in pair]
        return _joined(*parts, self._end).tobytes().translate(None, b"\0")

    def choices(self, indices: ArrayLike, values: Sequence[object]) -> Column:
        return _matrix([self._cell(value) for value in values]).take(np.asarray(indices, np.intp), 0)

    def states(self, states: ArrayLike, unknown: str | None = State.UNKNOWN.word) -> Column:
        return self.choices(states, [State.GRID.word, State.BATTERY.word, unknown])  # -1 is the last

    def numbers(self, values: ArrayLike, decimals: int) -> Column:
        """NaN is no value."""
        floats = np.asarray(values, np.float64)
        missing = np.isnan(floats)
        scaled = np.rint(np.where(missing, 0, floats) * 10**decimals).astype(np.int64)
        whole, fraction = np.divmod(np.abs(scaled), 10**decimals)
        width = len(str(whole.max(initial=0)))
        digits = _digits(whole, width)
        for place in range(1, width):
            digits[:, width - 1 - place] *= whole >= 10**place
        sign = (scaled < 0).astype(np.uint8)[:, None] * ord("-")
        column = _joined(sign, digits, ".", _digits(fraction, decimals))
        return _joined(column * ~missing[:, None], self.choices(missing, [None, None]) * missing[:, None])

    def times(self, times_s: ArrayLike) -> Column:
        """ISO 8601 in local time with its offset. If any has milliseconds all do, since parsers dislike a mixture."""
        seconds, millis = np.divmod(np.rint(np.asarray(times_s, np.float64) * MILLI).astype(np.int64), MILLI)
        offsets_min = utc_offsets_s(seconds, None) // 60
        wall_min, second = np.divmod(seconds + offsets_min * 60, 60)
        # All but the seconds is worked out once for each run of rows in the same minute.
        changes = np.append(True, (np.diff(wall_min) != 0) | (np.diff(offsets_min) != 0))[: len(seconds)]
        days, minutes = np.divmod(wall_min[changes], DAY_S // 60)
        distinct_days, day_index = np.unique(days, return_inverse=True)
        dates = _matrix(np.datetime_as_string(distinct_days.astype("M8[D]")).tolist())[day_index]
        sign = np.where(offsets_min[changes] < 0, ord("-"), ord("+")).astype(np.uint8)[:, None]
        quote = '"' * self._json
        head = _joined(quote, dates, "T", _clock(minutes), ":")
        tail = _joined(sign, _clock(np.abs(offsets_min[changes])), quote)
        fraction = _joined(".", _digits(millis, 3)) if millis.any() else ""
        run = np.cumsum(changes) - 1
        return _joined(head.take(run, 0), _digits(second, 2), fraction, tail.take(run, 0))


def _csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    text = "'" + value if value.lstrip().startswith(FORMULA_STARTS) else value  # or a spreadsheet would run it
    # Some spreadsheets split at semicolons and tabs too.
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;\t"\r\n') else text


def _matrix(texts: Sequence[str]) -> Column:
    cells = np.array([text.encode() for text in texts], np.bytes_)
    return cells.view(np.uint8).reshape(len(cells), cells.itemsize)


def _digits(numbers: Ints, width: int) -> Column:
    digits = np.empty((len(numbers), width), np.uint8)
    for place in reversed(range(width)):
        rest = numbers // 10
        digits[:, place] = numbers - rest * 10 + ord("0")
        numbers = rest
    return digits


def _clock(minutes: Ints) -> Column:
    return _joined(_digits(minutes // 60, 2), ":", _digits(minutes % 60, 2))


def _joined(*parts: Column | str) -> Column:
    """Side by side. A string is the same in every row."""
    count = next(len(part) for part in parts if not isinstance(part, str))
    rows = [np.frombuffer(part.encode(), np.uint8) if isinstance(part, str) else part for part in parts]
    return np.concatenate([np.broadcast_to(row, (count, row.shape[-1])) for row in rows], axis=1)
