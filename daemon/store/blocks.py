"""Samples as whole-number columns, and the bytes they are stored as."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...drivers.reading import MILLI
from ...drivers.recording import Floats

Ints = NDArray[np.int64]
COLUMNS = 5
FAULTY = -0.01  # stored as the probability of a reading that was taken during a wiring fault


@dataclass(frozen=True)
class Samples:
    """Readings with what the model said of them. `table` has a row for each of the five stored columns."""

    table: Ints

    @property
    def times(self) -> Floats:
        return self.time_ms / MILLI

    @property
    def volts(self) -> Floats:
        return self.millivolts / MILLI

    @property
    def amps(self) -> Floats:
        return self.milliamps / MILLI

    @property
    def time_ms(self) -> Ints:
        return self._column(0)

    @property
    def millivolts(self) -> Ints:
        return self._column(1)

    @property
    def milliamps(self) -> Ints:
        return self._column(2)

    @property
    def detected(self) -> Ints:
        return self._column(3)

    @property
    def percent(self) -> Ints:
        """The probability of battery."""
        return self._column(4)

    @property
    def probabilities(self) -> Floats:
        return np.where(self.trusted, self.percent / 100, 0.5)

    @property
    def trusted(self) -> NDArray[np.bool_]:
        return self.percent >= 0

    @staticmethod
    def of(
        times: ArrayLike, volts: ArrayLike, amps: ArrayLike, states: ArrayLike, probabilities: ArrayLike
    ) -> "Samples":
        columns = np.array([times, volts, amps, states, probabilities], np.float64)
        scaled = columns * [[MILLI], [MILLI], [MILLI], [1], [100]]
        return Samples(np.rint(np.nan_to_num(scaled, nan=50)).astype(np.int64))

    @staticmethod
    def join(parts: Iterable["Samples"]) -> "Samples":
        return Samples(np.concatenate([np.empty((COLUMNS, 0), np.int64), *(part.table for part in parts)], axis=1))

    def __len__(self) -> int:
        return int(self.table.shape[1])

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Samples":
        return Samples(self.table[:, rows])

    def _column(self, index: int) -> Ints:
        column: Ints = self.table[index]
        return column


def pack(samples: Samples) -> bytes:
    """Each column's differences, folded to be positive and split into byte planes, most of which are then zero."""
    steps = np.diff(samples.table, prepend=0)
    folded = np.ascontiguousarray((steps << 1) ^ (steps >> 63), "<i8")
    return zlib.compress(folded.view(np.uint8).reshape(COLUMNS, -1, 8).transpose(0, 2, 1).tobytes())


def unpack(data: bytes) -> Samples:
    planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(COLUMNS, 8, -1)
    folded = np.zeros((COLUMNS, planes.shape[2], 8), np.uint8)
    for column, plane in zip(*np.nonzero(planes[:, :, 1:].any(axis=2)), strict=True):
        folded[column, :, plane] = planes[column, plane]
    folded[:, :1] = planes[:, :, :1].transpose(0, 2, 1)  # only the first value needs its high bytes
    whole = folded.view("<i8")[:, :, 0]
    return Samples(np.cumsum((whole >> 1) ^ -(whole & 1), axis=1, dtype=np.int64))


def edges(keys: Ints | Floats) -> NDArray[np.intp]:
    """Where each run of equal keys starts, then the length."""
    return np.concatenate([[0], np.flatnonzero(np.diff(keys)) + 1, [len(keys)]]).astype(np.intp)
