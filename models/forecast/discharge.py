"""What one spell on the battery shows, once it has ended: where it ended, and how the voltage fell to there."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.recording import Floats
from .minutes import DAY_MINUTES
from .recent import AMPS, CHARGE_AH, CURRENTS, LATE_AMPS, LATER_AMPS, ON_BATTERY, SEEN, VOLTS, Recent

AFTER_MINUTES = 30  # in which the voltage recovers, and so shows its sag
NEAR_MINUTES = 8  # of the pump's charge: over so little, the resting voltage is a straight line
LATE_MINUTES = 16  # by which the detector may report an end
MAX_POINTS = 200  # kept of one discharge
SWEEPS = 300  # of the least squares, over its four unknowns


class Discharge(NamedTuple):
    end_minute: int  # the first that was not wholly on the battery
    end: Floats  # the row of `Recent` before that
    step_amps: float  # by which the current rose
    ohms: Floats  # the voltage's answer to each of the CURRENTS
    points: Floats  # rows in which the battery drained, with CHARGE_AH counted from the end
    most_ah: float  # that the battery held above the end, in the day before
    unbroken_since: int


def measure(recent: Recent, last_minute: int, flip_minute: int, drain_amps: float) -> Discharge | None:
    """None unless the detector's flip to the grid was the end of a drain."""
    rows, unbroken_since = recent.rows(DAY_MINUTES), recent.unbroken_since
    if unbroken_since > flip_minute - LATE_MINUTES:
        return None
    flip = len(rows) - 1 - (last_minute - flip_minute)
    if not (step := _largest_rise(rows, range(max(flip - LATE_MINUTES, 0), flip + 3))):
        return None
    before, after = step
    end, step_amps = rows[before].copy(), float(rows[after, AMPS] - rows[before, AMPS])
    if end[AMPS] > -0.1 * step_amps or step_amps < 0.3 * drain_amps:
        return None
    end_minute = flip_minute - flip + before + 1
    led_up = rows[min(max(before + 1 - (end_minute - unbroken_since), 0), before) : before + 1]
    points = led_up[draining(led_up, step_amps)]
    points = points[::-1][:: len(points) // MAX_POINTS + 1][::-1].copy()
    points[:, CHARGE_AH] -= end[CHARGE_AH]
    near = rows[max(before - 2 * NEAR_MINUTES, 0) :]
    near = near[(near[:, SEEN] > 0) & (abs(near[:, CHARGE_AH] - end[CHARGE_AH]) < step_amps * NEAR_MINUTES / 60)]
    most_ah = float(led_up[:, CHARGE_AH].max() - end[CHARGE_AH])
    return Discharge(end_minute, end, step_amps, _sag_ohms(near), points, most_ah, unbroken_since)


def draining(rows: Floats, pump_amps: float) -> NDArray[np.bool_]:
    """The rows in which the battery has been draining for a while. After a charge its voltage misleads."""
    drains: NDArray[np.bool_] = rows[:, CURRENTS].max(axis=1) < -0.1 * pump_amps
    return drains & (rows[:, SEEN] > 0) & (rows[:, ON_BATTERY] > 0)


def resting_volts(rows: Floats, ohms: Floats) -> Floats:
    """What the voltage would settle at with no current."""
    volts: Floats = rows[..., VOLTS] - (rows[..., CURRENTS] * ohms).sum(axis=-1)
    return volts


def _largest_rise(rows: Floats, among: range) -> tuple[int, int] | None:
    """The rows on either side of the largest rise of current. One between them may be part of each."""
    seen = [row for row in among if rows[row, SEEN]]
    amps: list[float] = rows[seen, AMPS].tolist()
    rises = [(amps[k + 2] - amps[k], k) for k in range(len(seen) - 2) if rows[seen[k], ON_BATTERY]]
    rise, k = max(rises, default=(0.0, 0))
    if rise <= 0:
        return None
    return (seen[k + 1], seen[k + 2]) if amps[k + 1] - amps[k] < 0.05 * rise else (seen[k], seen[k + 2])


def _sag_ohms(rows: Floats) -> Floats:
    """Least squares beside the charge, with nothing below zero. A loop, since LAPACK would cost the daemon memory."""
    columns = rows[:, [AMPS, LATE_AMPS, LATER_AMPS, CHARGE_AH, VOLTS]]
    columns -= columns.mean(axis=0)
    products: list[list[float]] = [(columns * column[:, None]).sum(axis=0).tolist() for column in columns.T]
    found = [0.0] * 4
    for _ in range(SWEEPS):
        for k, (a, b, c, d, wanted) in enumerate(products[:4]):
            missing = wanted - a * found[0] - b * found[1] - c * found[2] - d * found[3]
            found[k] = max(found[k] + missing / (products[k][k] + 1e-12), 0.0)
    return np.array(found[:3])
