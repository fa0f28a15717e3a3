"""Ways to look back in time, in two forms with the same methods: for one sample, and for a block of them.

A formula written over these runs on Python floats in the live loop and on arrays in training. Each call keeps one
number between samples, found again by the order of the calls, so a formula must make the same calls every time.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from ..drivers.recording import Floats

Value: TypeAlias = Any  # a float, or an array with one for each sample


class Past:
    """For one sample. `kept` comes from the last sample's `Past`, and is empty at first."""

    __slots__ = ("_old", "kept")

    log: Callable[[Value], Value] = staticmethod(math.log)
    exp: Callable[[Value], Value] = staticmethod(math.exp)
    tanh: Callable[[Value], Value] = staticmethod(math.tanh)
    sin: Callable[[Value], Value] = staticmethod(math.sin)

    def __init__(self, kept: Iterable[float] = ()) -> None:
        self._old = iter(kept)
        self.kept: list[float] = []

    def larger(self, a: Value, b: Value) -> Value:
        return a if a > b else b

    def smaller(self, a: Value, b: Value) -> Value:
        return a if a < b else b

    def before(self, value: Value) -> Value:
        """The value one sample ago."""
        self.kept.append(value)
        return next(self._old, value)

    def follow(self, value: Value, share: Value) -> Value:
        """Move by `share` of the way to the value: a moving average, or with True and False, a latch."""
        new = (1 - share) * next(self._old, value) + share * value
        self.kept.append(new)
        return new

    def total(self, value: Value, keep: Value) -> Value:
        """A running sum, of which `keep` survives each sample."""
        new = keep * next(self._old, 0.0) + value
        self.kept.append(new)
        return new

    def peak(self, value: Value, fall: Value) -> Value:
        """The highest value so far, sinking by `fall` each sample."""
        new = next(self._old, value) - fall
        if value > new:
            new = value
        self.kept.append(new)
        return new

    def ratio(self, a: Value, b: Value, c: Value, d: Value) -> Value:
        """`y = (a * y + b) / (c * y + d)`, with all four above zero."""
        old = next(self._old, 1.0)
        self.kept.append(new := (a * old + b) / (c * old + d))
        return new


class BlockPast(Past):
    """The same for arrays, none of them empty."""

    log, exp, tanh, sin = staticmethod(np.log), staticmethod(np.exp), staticmethod(np.tanh), staticmethod(np.sin)

    def larger(self, a: Value, b: Value) -> Value:
        return np.maximum(a, b)

    def smaller(self, a: Value, b: Value) -> Value:
        return np.minimum(a, b)

    def before(self, value: Value) -> Value:
        self.kept.append(float(value[-1]))
        return np.concatenate(([next(self._old, value[0])], value[:-1]))

    def follow(self, value: Value, share: Value) -> Value:
        if share.dtype == bool:
            return self._keep(latch(value, share, next(self._old, value[0])))
        return self._keep(scan(1.0 - share, share * value, next(self._old, value[0])))

    def total(self, value: Value, keep: Value) -> Value:
        return self._keep(scan(keep, value, next(self._old, 0.0)))

    def peak(self, value: Value, fall: Value) -> Value:
        fallen = np.cumsum(fall)
        highest = np.maximum(np.maximum.accumulate(value + fallen), next(self._old, value[0]))
        return self._keep(highest - fallen)

    def ratio(self, a: Value, b: Value, c: Value, d: Value) -> Value:
        return self._keep(scan_ratio(a, b, c, d, next(self._old, 1.0)))

    def _keep(self, values: Floats) -> Floats:
        self.kept.append(float(values[-1]))
        return values


def latch(values: Value, when: Value, start: Value) -> Value:
    """Each row's most recent value at which `when` held."""
    last = np.maximum.accumulate(np.where(when, np.arange(len(when)), -1))
    return np.where(last < 0, start, values[last])


def scan(keep: Floats, add: Floats, start: float) -> Floats:
    """Solve `y[n] = keep[n] * y[n - 1] + add[n]`, by merging neighbours until few are left."""
    if len(add) <= 32:
        return np.array([start := k * start + a for k, a in zip(keep.tolist(), add.tolist(), strict=True)])
    result = np.empty(len(add))
    result[0] = keep[0] * start + add[0]
    result[1::2] = scan(keep[1::2] * keep[:-1:2], keep[1::2] * add[:-1:2] + add[1::2], start)
    result[2::2] = keep[2::2] * result[1:-1:2] + add[2::2]
    return result


def scan_ratio(a: Floats, b: Floats, c: Floats, d: Floats, start: float) -> Floats:
    """Solve `y[n] = (a[n] * y[n - 1] + b[n]) / (c[n] * y[n - 1] + d[n])` likewise: such maps merge as matrices do."""
    if len(a) <= 64:
        maps = zip(a.tolist(), b.tolist(), c.tolist(), d.tolist(), strict=True)
        return np.array([start := (p * start + q) / (r * start + s) for p, q, r, s in maps])
    (a0, b0, c0, d0), (a1, b1, c1, d1) = ([part[pick] for part in (a, b, c, d)] for pick in np.s_[:-1:2, 1::2])
    merged = a1 * a0 + b1 * c0, a1 * b0 + b1 * d0, c1 * a0 + d1 * c0, c1 * b0 + d1 * d0
    scale = 1 / (merged[0] + merged[1] + merged[2] + merged[3])
    result = np.empty(len(a))
    result[0] = (a[0] * start + b[0]) / (c[0] * start + d[0])
    result[1::2] = scan_ratio(merged[0] * scale, merged[1] * scale, merged[2] * scale, merged[3] * scale, start)
    odd = result[1:-1:2]
    result[2::2] = (a[2::2] * odd + b[2::2]) / (c[2::2] * odd + d[2::2])
    return result
