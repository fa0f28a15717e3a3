"""Ways to look back in time, in two forms with the same methods: for one sample, and for a block of them.

A formula written over these runs on Python floats in the live loop and on arrays in training. Each call keeps its
state between samples under the name that it is given.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...drivers.recording import Floats
from ..recurrence import latch, scan, scan_ratio

Value: TypeAlias = Any  # a float, or an array with one for each sample
Kept: TypeAlias = dict[str, Any]  # floats, and the lists of `Past.summary`
RESET = 1e4  # a fall that makes a peak forget


class Past:
    """For one sample."""

    __slots__ = ("kept",)

    log: Callable[[Value], Value] = math.log
    exp: Callable[[Value], Value] = math.exp
    tanh: Callable[[Value], Value] = math.tanh
    sin: Callable[[Value], Value] = math.sin
    floor: Callable[[Value], Value] = math.floor

    def __init__(self, kept: Kept | None = None) -> None:
        self.kept: Kept = {} if kept is None else kept

    def larger(self, a: Value, b: Value) -> Value:
        return a if a > b else b

    def smaller(self, a: Value, b: Value) -> Value:
        return a if a < b else b

    def within(self, value: Value, lowest: Value, highest: Value) -> Value:
        return lowest if value < lowest else highest if value > highest else value

    def before(self, name: str, value: Value) -> Value:
        """The value one sample ago."""
        old = self.kept.get(name, value)
        self.kept[name] = value
        return old

    def hold(self, name: str, value: Value, when: Value) -> Value:
        """The value as it was when `when` last held."""
        if when:
            self.kept[name] = value
            return value
        return self.kept.setdefault(name, value)

    def follow(self, name: str, value: Value, share: Value) -> Value:
        """A moving average, which moves by `share` of the way to the value."""
        self.kept[name] = new = (1.0 - share) * self.kept.get(name, value) + share * value
        return new

    def total(self, name: str, value: Value, keep: Value) -> Value:
        """A running sum, of which `keep` survives each sample."""
        self.kept[name] = new = keep * self.kept.get(name, 0.0) + value
        return new

    def peak(self, name: str, value: Value, fall: Value) -> Value:
        """The highest value so far, sinking by `fall` each sample."""
        new = self.kept.get(name, value) - fall
        self.kept[name] = new = value if value > new else new
        return new

    def ratio(self, name: str, a: Value, b: Value, c: Value, d: Value) -> Value:
        """`y = (a * y + b) / (c * y + d)`, with all four above zero."""
        old = self.kept.get(name, 1.0)
        self.kept[name] = new = (a * old + b) / (c * old + d)
        return new

    def summary(self, name: str, summarise: Callable[..., list[float]], when: Value, *values: Value) -> list[Value]:
        """Figures, such as medians, that change only at rare events: at the first sample, and where `when` holds.

        `summarise(notes, *values)` works on floats. It may keep what it likes in the list `notes`.
        """
        if when or name not in self.kept:
            notes = self.kept[name][0] if name in self.kept else []
            self.kept[name] = [notes, summarise(notes, *values)]
        figures: list[Value] = self.kept[name][1]
        return figures


class BlockPast(Past):
    """The same for arrays, none of them empty."""

    log, exp, tanh = staticmethod(np.log), staticmethod(np.exp), staticmethod(np.tanh)
    floor = staticmethod(np.floor)
    sin = staticmethod(lambda angles: np.sin(angles, dtype=np.float32))  # ten times as fast as in float64

    def larger(self, a: Value, b: Value) -> Value:
        return np.maximum(a, b)

    def smaller(self, a: Value, b: Value) -> Value:
        return np.minimum(a, b)

    def within(self, value: Value, lowest: Value, highest: Value) -> Value:
        return np.minimum(np.maximum(value, lowest), highest)

    def before(self, name: str, value: Value) -> Value:
        earlier = np.concatenate(([self.kept.get(name, value[0])], value[:-1]))
        self._keep(name, value)
        return earlier

    def hold(self, name: str, value: Value, when: Value) -> Value:
        return self._keep(name, latch(value, when, self.kept.get(name, value[0])))

    def follow(self, name: str, value: Value, share: Value) -> Value:
        return self._keep(name, scan(1.0 - share, share * value, self.kept.get(name, value[0])))

    def total(self, name: str, value: Value, keep: Value) -> Value:
        return self._keep(name, scan(keep, value, self.kept.get(name, 0.0)))

    def peak(self, name: str, value: Value, fall: Value) -> Value:
        fallen = np.cumsum(fall)
        highest = np.maximum(np.maximum.accumulate(value + fallen), self.kept.get(name, value[0]))
        return self._keep(name, highest - fallen)

    def ratio(self, name: str, a: Value, b: Value, c: Value, d: Value) -> Value:
        return self._keep(name, scan_ratio(a, b, c, d, self.kept.get(name, 1.0)))

    def summary(self, name: str, summarise: Callable[..., list[float]], when: Value, *values: Value) -> list[Value]:
        rows = np.append(0, np.flatnonzero(when[1:]) + 1)
        events = zip(when[rows].tolist(), *(value[rows].tolist() for value in values), strict=True)
        figures = [Past.summary(self, name, summarise, *event) for event in events]
        return list(np.repeat(np.transpose(figures), np.diff(rows, append=len(when)), axis=1))

    def _keep(self, name: str, values: Floats) -> Floats:
        self.kept[name] = float(values[-1])
        return values
