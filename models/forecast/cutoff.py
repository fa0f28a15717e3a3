"""Where this site usually goes to the grid, and how much charge is left above that."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...drivers.recording import Floats
from .discharge import Discharge, draining, resting_volts
from .recent import AMPS, CHARGE_AH, VOLTS, Recent, quantile

USUAL = 7  # discharges
REGULAR = 0.4  # of the discharges must end alike, or something other than the battery decides
ALIKE = 0.0025  # of the voltage
LOOK_BACK_MINUTES = 40
KNOTS_H = 5 / 60 * (1.12 ** np.arange(1, 36) - 1) / 0.12  # of the pump's charge: closest where the curve bends most


class Estimate(NamedTuple):
    amp_hours: float
    doubt: float  # its likely error


class Curve:
    """The resting voltage for each charge above the cut-off, as the median of the discharges that passed it."""

    def __init__(self, passes: Sequence[tuple[Floats, Floats]], lowest_v: float, pump_amps: float) -> None:
        top_ah = max((float(ah[-1]) for ah, _ in passes), default=0.0)
        points, misses = [(0.0, lowest_v)], []
        for knot in [*(knot for knot in (KNOTS_H * pump_amps).tolist() if knot < 0.9 * top_ah), 0.97 * top_ah]:
            volts = [float(np.interp(knot, ah, v)) for ah, v in passes if ah[0] <= knot <= ah[-1]]
            if volts and knot > points[-1][0] and (middle := quantile(volts)) > points[-1][1] * 1.0002:
                points.append((knot, middle))
                misses += [abs(v - middle) for v in volts if v != middle]
        self._ah, self._volts = np.array(points).T
        self.ah_a_volt: Floats = np.gradient(self._ah, self._volts) if len(points) > 1 else np.zeros(1)
        self._doubt_v = (quantile(misses, 0.7) if misses else 0.002 * lowest_v) + 0.0002 * lowest_v

    def read(self, volts: Floats, since_ah: Floats, doubts_v: Floats) -> Estimate | None:
        """The charge now, from some resting voltages and what has been gained since each."""
        if not len(volts) or len(self._volts) < 2:
            return None
        ah_a_volt = np.interp(volts, self._volts, self.ah_a_volt)
        beyond_v = volts - np.clip(volts, self._volts[0], self._volts[-1])
        found_ah = np.interp(volts, self._volts, self._ah) + beyond_v * ah_a_volt + since_ah
        weights = 1 / ((self._doubt_v + doubts_v + abs(beyond_v)) * ah_a_volt) ** 2
        return Estimate(float((found_ah * weights).sum() / weights.sum()), float(weights.mean() ** -0.5))


class CutOff:
    """What the usual discharges have in common. Those that a hand or a fault cut short are left out."""

    def __init__(self, discharges: Sequence[Discharge], counts_charge: bool) -> None:
        by_sag = sorted((found.ohms for found in discharges), key=sum)
        self._ohms: Floats = np.mean(by_sag[len(by_sag) // 4 : len(by_sag) - len(by_sag) // 4], axis=0)
        # A switch acts on the voltage that it sees, or on the charge, for which the resting voltage stands.
        (by_volts, spread), (by_charge, charge_spread) = _alike(discharges, _loaded), _alike(discharges, self._rested)
        on_voltage = (len(by_volts), -0.7 * spread) >= (len(by_charge), -charge_spread)
        usual = (by_volts if on_voltage else by_charge)[-USUAL:]
        self.count = len(usual)
        self.is_regular = len(by_volts if on_voltage else by_charge) >= REGULAR * len(discharges)
        self.volts, resting_v = quantile(map(_loaded, usual)), quantile(map(self._rested, usual))
        self.step_amps = quantile(found.step_amps for found in usual)
        self.most_ah = max(found.most_ah for found in usual)
        self._amps = quantile(found.end[AMPS] for found in usual)

        def curve(ends_ah: Sequence[float]) -> Curve:
            pairs = zip(usual, ends_ah, strict=True)
            return Curve([self._pass(*pair) for pair in pairs if len(pair[0].points)], resting_v, self.step_amps)

        self._ah_a_volt = float(curve([0.0] * len(usual)).ah_a_volt[0]) if on_voltage else 0.0
        ends_ah = [(self._rested(found) - resting_v) * self._ah_a_volt for found in usual]
        self._curve = curve(ends_ah)
        self._zero_minute, self._zero_ah = usual[-1].end_minute, float(usual[-1].end[CHARGE_AH]) - ends_ah[-1]

        # From one cut-off to the next the battery gains nothing, so what the shunt counted is its own error.
        cycles = [
            (b.end[CHARGE_AH] - b_ah - a.end[CHARGE_AH] + a_ah, (b.end_minute - a.end_minute) / 60)
            for (a, a_ah), (b, b_ah) in pairwise(zip(usual, ends_ah, strict=True))
            if counts_charge and b.unbroken_since <= a.end_minute
        ]
        self._drift_amps, self._day_doubt_ah = 0.0, math.inf
        if cycles:
            self._drift_amps = quantile(ah / hours for ah, hours in cycles for _ in range(math.ceil(hours / 6)))
            misses = [abs(ah - self._drift_amps * hours) / math.sqrt(hours / 24) for ah, hours in cycles]
            self._day_doubt_ah = quantile(misses, 0.7) + self.step_amps * (0.02 + 0.3 / len(cycles) ** 2)

    def left(self, recent: Recent) -> Estimate | None:
        """From the amp-hours since the last cut-off and from the voltage, each weighed by how well it has done."""
        rows = recent.rows(LOOK_BACK_MINUTES)
        charge_ah, rows = float(rows[-1, CHARGE_AH]), rows[draining(rows, self.step_amps)]
        doubts_v = 0.05 * abs(self._ohms.sum() * (rows[:, AMPS] - self._amps))
        read = self._curve.read(resting_volts(rows, self._ohms), charge_ah - rows[:, CHARGE_AH], doubts_v)
        estimates = [read] if read else []
        if recent.last and recent.unbroken_since <= self._zero_minute and self._day_doubt_ah < math.inf:
            hours = (recent.last.number - self._zero_minute) / 60
            counted_ah = charge_ah - self._zero_ah - self._drift_amps * hours
            estimates.append(Estimate(counted_ah, self._day_doubt_ah * math.sqrt(max(hours, 2) / 24)))
        if not estimates:
            return None
        weight = sum(doubt**-2 for _, doubt in estimates)
        return Estimate(sum(ah / doubt**2 for ah, doubt in estimates) / weight, weight**-0.5)

    def unused_ah(self, amps: Floats) -> Floats:
        """Under a larger load than usual, a switch that acts on voltage leaves this much more charge behind."""
        unused: Floats = (self._amps - amps) * self._ohms.sum() * self._ah_a_volt
        return unused

    def _rested(self, found: Discharge) -> float:
        return float(resting_volts(found.end, self._ohms))

    def _pass(self, found: Discharge, end_ah: float) -> tuple[Floats, Floats]:
        """The charge and the resting voltage, for the last time that the battery drained through each."""
        points = found.points[::-1]
        ah = points[:, CHARGE_AH] + end_ah
        rising = ah >= np.maximum.accumulate(ah)
        return ah[rising], resting_volts(points[rising], self._ohms)


def _loaded(found: Discharge) -> float:
    return float(found.end[VOLTS])


def _alike(discharges: Sequence[Discharge], volts: Callable[[Discharge], float]) -> tuple[list[Discharge], float]:
    """The largest group that ended at about one voltage, or the lowest of equals, and how far they stray from it."""
    ends = [(volts(found), found) for found in discharges]
    groups = [[(v, found) for v, found in ends if abs(v - middle) <= ALIKE * abs(middle)] for middle, _ in ends]
    group = max(groups, key=lambda group: (len(group), -group[0][0]))
    middle = quantile(v for v, _ in group)
    return [found for _, found in group], sum(abs(v - middle) for v, _ in group) / len(group)
