"""Writes CSV and JSON Lines a column at a time, which is ten times faster than a row at a time.

A column is a matrix of bytes with a row for each line. NULs pad it, and are taken out when the lines are joined.
"""

import json
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..drivers.files.zones import DAY_S, Ints, utc_offsets_s
from ..drivers.reading import MILLI, State

Format = Literal["csv", "jsonl"]
Column = NDArray[np.uint8]
FORMULA_STARTS = tuple("=+-@")


class Writer:
    def __init__(self, format: Format, names: Sequence[str]) -> None:
        self._json = format == "jsonl"
        self.header = b"" if self._json else ",".join(names).encode() + b"\n"
        self._before = [
            ("," if k else "{") + f'"{name}":' if self._json else "," * bool(k) for k, name in enumerate(names)
        ]

    def lines(self, *columns: Column) -> bytes:
        parts = [part for pair in zip(self._before, columns, strict=True) for part in pair]
        return _joined(*parts, "}\n" if self._json else "\n").tobytes().translate(None, b"\0")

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
        column = _joined(sign, digits, ".", _digits(fraction, decimals)) if decimals else _joined(sign, digits)
        return self._blanked(column, missing)

    def times(self, times_s: ArrayLike) -> Column:
        """ISO 8601 in local time, with the offset. Always to the millisecond, since parsers dislike a mixture."""
        floats = np.asarray(times_s, np.float64)
        missing = np.isnan(floats)
        seconds, millis = np.divmod(np.rint(np.where(missing, 0, floats) * MILLI).astype(np.int64), MILLI)
        offsets_s = utc_offsets_s(seconds, None) // 60 * 60
        wall_minutes, second = np.divmod(seconds + offsets_s, 60)
        # The date, hour, minute and offset are worked out once for each run of rows that share them.
        changes = np.append(True, (np.diff(wall_minutes) != 0) | (np.diff(offsets_s) != 0))[: len(seconds)]
        days, minutes = np.divmod(wall_minutes[changes], DAY_S // 60)
        distinct_days, day_index = np.unique(days, return_inverse=True)
        dates = _matrix(np.datetime_as_string(distinct_days.astype("M8[D]")).tolist())[day_index]
        sign = np.where(offsets_s[changes] < 0, ord("-"), ord("+")).astype(np.uint8)[:, None]
        quote = '"' * self._json
        head = _joined(quote, dates, "T", _clock(minutes), ":")
        tail = _joined(sign, _clock(np.abs(offsets_s[changes]) // 60), quote)
        run = np.cumsum(changes) - 1
        column = _joined(head.take(run, 0), _digits(second, 2), ".", _digits(millis, 3), tail.take(run, 0))
        return self._blanked(column, missing)

    def states(self, states: ArrayLike, unknown: str | None = State.UNKNOWN.word) -> Column:
        words = self.texts([unknown, State.GRID.word, State.BATTERY.word])
        return words.take(np.asarray(states, np.intp) - State.UNKNOWN, 0)

    def texts(self, texts: Sequence[str | None]) -> Column:
        return _matrix([json.dumps(text) if self._json else _csv_cell(text or "") for text in texts])

    def _blanked(self, column: Column, missing: NDArray[np.bool_]) -> Column:
        if not missing.any():
            return column
        return _joined(column * ~missing[:, None], self.texts([None]) * missing[:, None])


def _csv_cell(text: str) -> str:
    text = text.replace("\0", "")
    if text.lstrip().startswith(FORMULA_STARTS):
        text = "'" + text  # or a spreadsheet would run it
    # Some spreadsheets split at semicolons and tabs too.
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;\t"\r\n') else text


def _matrix(texts: Sequence[str]) -> Column:
    cells = np.array([text.encode(errors="replace") for text in texts], np.bytes_)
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
