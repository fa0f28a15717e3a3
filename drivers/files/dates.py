"""Dates and times in any usual spelling, a whole column at once.

With every digit turned to 0, a column has only a few shapes, such as `00/00/0000 0:00 PM`. Each shape is matched
once, and then says where the digits of all its rows are.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .options import DateOrder
from .table import Cells
from .zones import DAY_S, Ints

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
FILLER = re.compile(r"t|at|of|st|nd|rd|th|(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
CLOCK = re.compile(
    r"(?:(?<!0)|(?<=^0{8}))(?P<hour>00?)(?P<mark>:|(?<=^0{8}t00)|(?<=^0{10})|(?<=[ t_]00)[-.](?=00[-.]00(?!0)))"
    r"(?P<minute>00)(?:(?P=mark)(?P<second>00)(?:[.,](?P<fraction>0+))?)?(?!0)"
    r"(?: *(?P<half>[ap])\.? ?m\b\.?)?"
    r"(?: *(?P<utc>z|utc|gmt)\b)?(?: *(?P<sign>[-+])(?P<hours>00?):?(?P<minutes>00)?(?!0)(?: utc)?)?"
)
FIRST_YEAR, LAST_YEAR = 1970, 2199
_MONTH_STARTS = np.arange(12 * (LAST_YEAR + 1 - FIRST_YEAR) + 1).astype("M8[M]").astype("M8[D]").astype(np.int64)
Span = tuple[int, int]


@dataclass
class Shape:
    """The rows of a column that are spelled alike."""

    text: str
    indices: NDArray[np.intp]
    codes: NDArray[np.uint8]  # a row of bytes for each

    def __post_init__(self) -> None:
        self.clock = CLOCK.search(self.text)
        start, end = self.clock.span() if self.clock else (0, 0)
        date = self.text[:start] + " " * (end - start) + self.text[end:]
        words = [word for word in re.findall("[a-z]+", date) if not FILLER.fullmatch(word)]
        self._month = next((k for k, name in enumerate(MONTHS, 1) if words and words[0].startswith(name)), None)
        self._parts = [part.span() for part in re.finditer("0+", date)]
        if date.startswith("0" * 8) and self._parts == [(0, 8)]:
            self._parts = [(0, 4), (4, 6), (6, 8)]
        self._dotted = bool(re.search(r"0\. ?00?\. ?0", date))
        self._widths = [end - start for start, end in self._parts]
        named = len(words) == 1 and self._month is not None
        self.is_date = len(self._parts) == (2 if named else 3) and named == bool(words) and max(self._widths) <= 4

    @property
    def order_is_plain(self) -> bool:
        return self._widths[0] == 4 or self._month is not None

    @property
    def orders(self) -> list[DateOrder]:
        """The orders in which people write this spelling."""
        if self._widths[0] == 4:
            return ["ymd"]
        if self._month or self._dotted:  # nobody writes the month first with dots
            return ["dmy"]
        return ["dmy", "mdy", "ymd"] if self._widths[-1] == 2 and "/" not in self.text else ["dmy", "mdy"]

    def wall_ms(self, order: DateOrder) -> tuple[Ints, NDArray[np.bool_]]:
        """What the clock showed, counted as if it were UTC, and whether there is such a date and time."""
        parts = dict(zip(order.replace("m", "") if self._month else order, self._parts, strict=True))
        year, day = self._number(parts["y"]), self._number(parts["d"])
        if parts["y"][1] - parts["y"][0] == 2:
            year += 2000
        month = self._month or self._number(parts["m"])
        months = np.clip((year - FIRST_YEAR) * 12 + month - 1, 0, len(_MONTH_STARTS) - 2)
        days = _MONTH_STARTS[months] + day - 1
        valid = (year >= FIRST_YEAR) & (year <= LAST_YEAR) & (month >= 1) & (month <= 12)
        valid &= (day >= 1) & (days < _MONTH_STARTS[months + 1])
        hour, minute, second = map(self._field, ("hour", "minute", "second"))
        if self.clock and self.clock["half"]:
            valid &= hour <= 12
            hour = hour % 12 + (12 if self.clock["half"] == "p" else 0)
        seconds = hour * 3600 + minute * 60 + second
        valid &= (seconds <= DAY_S) & (minute < 60) & (second <= 60)
        return (days * DAY_S + seconds) * 1000 + self._milliseconds(), valid

    def offsets_s(self) -> Ints | None:
        """None where the spelling has no zone."""
        if not self.clock or not (self.clock["utc"] or self.clock["sign"]):
            return None
        return (self._field("hours") * 3600 + self._field("minutes") * 60) * (-1 if self.clock["sign"] == "-" else 1)

    def _milliseconds(self) -> Ints | int:
        if not self.clock or not self.clock["fraction"]:
            return 0
        start, end = self.clock.span("fraction")
        digits = min(end - start, 6)
        return (self._number((start, start + digits)) * np.int64(10) ** (6 - digits) + 500) // 1000

    def _field(self, name: str) -> Ints:
        return self._number(self.clock.span(name) if self.clock else (0, 0))

    def _number(self, span: Span) -> Ints:
        number = np.zeros(len(self.codes), np.int64)
        for position in range(*span):
            number *= 10
            number += self.codes[:, position] - ord("0")
        return number


def shapes(cells: Cells) -> Iterator[Shape]:
    """In the order of their first rows."""
    codes = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1)
    zeroed = np.frombuffer(codes.tobytes().translate(bytes.maketrans(b"123456789", b"0" * 9)), cells.dtype)
    # Neighbours are mostly alike, so only the first of each run needs sorting.
    starts = np.flatnonzero(np.append(True, zeroed[1:] != zeroed[:-1]))
    texts, kind_of_run = np.unique(zeroed[starts], return_inverse=True)
    kinds = np.repeat(kind_of_run, np.diff(starts, append=len(cells)))
    groups = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
    for text, indices in sorted(zip(texts.tolist(), groups, strict=True), key=lambda pair: pair[1][0]):
        # A byte outside ASCII, as in a no-break space, becomes one space, so that positions hold.
        plain = re.sub(rb"[\x80-\xff]", b" ", text).decode().lower()
        yield Shape(plain, indices, codes[indices, : len(text)])
