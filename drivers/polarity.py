"""Whether a signed current has the right sign, from how the voltage follows it. No clock and no I/O.

A battery's voltage rises when its current steps up, and goes on rising while it is charged. A reversed shunt shows the
opposite. Each clear step, and each clear trend over ten minutes, is one piece of evidence.
"""

import numpy as np

from .durations import MINUTE_S
from .reading import MIN_BATTERY_V, Reading
from .recording import Floats

TREND_S = 600.0  # means over a minute and over this hide ripple, inrush, and a voltage that is read a little late
LONGEST_GAP_S = 1200.0

# What is clear enough to count.
MIN_AMPS = 0.2
MIN_SHARE_OF_PEAK = 0.15
MIN_SHARE_OF_VOLTS = 0.0005
OVER_NOISE = 3.0
NOISE_MINUTES, FIRST_NOISE_MINUTES = 30, 10
PEAK_FADE_S, RELAXING_S = 3 * 86400.0, 3600.0

# Evidence for a reversal adds one to the doubt, and evidence against it takes off much more, so chance never adds up.
FULL_DOUBT, AGREEMENT_WEIGHT = 20, 5
MIN_WRONG_STEPS = 2  # an offset, or a charger that bypasses the shunt, gives wrong trends but right steps

MAX_SERIES_MINUTES = 20_000  # two weeks
ONE_SIDED = 0.1  # the large currents one way, as a share of those the other way


def has_both_signs(amps: Floats) -> bool:
    lowest, highest = np.quantile(amps, [0.002, 0.998])
    return bool(min(-lowest, highest) > ONE_SIDED * max(-lowest, highest))


def minute_means(times: Floats, volts: Floats, amps: Floats) -> Floats:
    """The same three rows, with a column for each minute that has a reading."""
    starts = np.flatnonzero(np.diff(np.floor(times / MINUTE_S), prepend=-np.inf))
    means: Floats = np.add.reduceat([times, volts, amps], starts, axis=1) / np.diff(starts, append=len(times))
    return means


def is_reversed(times: Floats, volts: Floats, amps: Floats) -> bool:
    """Whether a `net` series in time order surely has its sign backwards. It takes about a day of readings to tell."""
    usable = (volts >= MIN_BATTERY_V) & np.isfinite(times + volts + amps)
    means = minute_means(times[usable], volts[usable], amps[usable]).T
    check = PolarityCheck()
    for mean in means[:MAX_SERIES_MINUTES].tolist():
        check.see_minute(Reading(*mean))
    return check.reversed


class PolarityCheck:
    def __init__(self, reversed_before: bool = False) -> None:
        self.reversed = reversed_before
        # Wires are swapped between runs, so the first evidence of a right sign is enough to clear an earlier finding.
        self._doubt = AGREEMENT_WEIGHT if reversed_before else 0
        self._wrong_steps = 0
        self._minutes, self._periods = _Means(MINUTE_S), _Means(TREND_S)
        self._last_minute: Reading | None = None
        self._last_period: Reading | None = None
        self._peak_amps = self._recent_amps = 0.0
        self._noise_amps = self._noise_volts = 0.0  # the usual change from one minute to the next
        self._minutes_seen = 0

    def see(self, reading: Reading) -> None:
        if minute := self._minutes.add(reading):
            self.see_minute(minute)

    def see_minute(self, minute: Reading) -> None:
        before, self._last_minute = self._last_minute, minute
        if before and 0 < minute.time_s - before.time_s <= LONGEST_GAP_S:
            self._judge_step(before, minute)
        if period := self._periods.add(minute):
            before, self._last_period = self._last_period, period
            if before and 0 < period.time_s - before.time_s <= LONGEST_GAP_S:
                self._judge_trend(before, period)

    def _judge_step(self, before: Reading, after: Reading) -> None:
        volts, amps = after.voltage - before.voltage, after.current - before.current
        faded_amps = self._peak_amps * (1 - (after.time_s - before.time_s) / PEAK_FADE_S)
        self._peak_amps = max(faded_amps, min(abs(before.current), abs(after.current)))
        if self._is_clear(amps) and abs(volts) > max(
            MIN_SHARE_OF_VOLTS * after.voltage, OVER_NOISE * self._noise_volts
        ):
            agrees = volts * amps > 0
            self._wrong_steps = 0 if agrees else self._wrong_steps + 1
            self._weigh(agrees)
        self._minutes_seen += 1
        share = 1 / min(self._minutes_seen, NOISE_MINUTES)
        self._noise_amps += share * (abs(amps) - self._noise_amps)
        self._noise_volts += share * (abs(volts) - self._noise_volts)

    def _judge_trend(self, before: Reading, after: Reading) -> None:
        volts, amps = after.voltage - before.voltage, after.current
        self._recent_amps += (before.current - self._recent_amps) * (after.time_s - before.time_s) / RELAXING_S
        if self._is_clear(amps) and abs(volts) > max(MIN_SHARE_OF_VOLTS * after.voltage, self._noise_volts):
            # After a larger current the voltage relaxes for an hour or so, against the smaller one that still flows.
            relaxing = max(before.current / amps, self._recent_amps / amps) > 1.03
            if not relaxing:
                self._weigh(agrees=volts * amps > 0)

    def _is_clear(self, amps: float) -> bool:
        least_amps = max(MIN_AMPS, MIN_SHARE_OF_PEAK * self._peak_amps, OVER_NOISE * self._noise_amps)
        return self._minutes_seen >= FIRST_NOISE_MINUTES and abs(amps) > least_amps

    def _weigh(self, agrees: bool) -> None:
        self._doubt = max(self._doubt - AGREEMENT_WEIGHT, 0) if agrees else min(self._doubt + 1, FULL_DOUBT)
        if self._doubt == FULL_DOUBT and self._wrong_steps >= MIN_WRONG_STEPS:
            self.reversed = True
        elif self._doubt == 0:
            self.reversed = False


class _Means:
    """Gathers readings into one mean for each `span_s` on the clock."""

    def __init__(self, span_s: float) -> None:
        self._span_s = span_s
        self._start_s = self._volts = self._amps = 0.0
        self._count = 0

    def add(self, reading: Reading) -> Reading | None:
        """Return the mean of the span before, if this reading starts a new one."""
        time_s, volts, amps = reading
        mean = None
        if self._count and time_s // self._span_s != self._start_s // self._span_s:
            mean = Reading(self._start_s, self._volts / self._count, self._amps / self._count)
            self._count = 0
        if not self._count:
            self._start_s, self._volts, self._amps = time_s, 0.0, 0.0
        self._volts += volts
        self._amps += amps
        self._count += 1
        return mean
