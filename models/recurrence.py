"""Values that each depend on the one before, worked out for a whole array at once."""

from typing import Any

import numpy as np

from ..drivers.recording import Floats


def latch(values: Any, when: Any, start: Any) -> Any:
    """Each row's most recent value at which `when` held."""
    if np.all(when):
        return values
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
