"""The sun and the load at each time of day, as the last week shows them.

A slot's power is taken as that day's brightness times the slot's sun, less the slot's load while on the battery.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.recording import Floats
from .minutes import DAY_MINUTES
from .recent import AMPS, ON_BATTERY, SEEN, SLOT_MINUTES, SLOTS, VOLTS, quantile

MIDDLES = (np.arange(SLOTS) + 0.5) * SLOT_MINUTES
ROUNDS = 4
BRIGHTNESS_MINUTES = 150  # over which the weather of the past fades


class Daily(NamedTuple):
    sun_watts: Floats  # in each slot of a usual day
    load_watts: Floats
    brightness: float  # of the last hours, beside a usual day
    brightest: float  # of the week's days
    days: float  # for which there are readings

    def sun(self, minutes: Floats) -> Floats:
        return np.interp(minutes % DAY_MINUTES, MIDDLES, self.sun_watts)

    def load(self, minutes: Floats) -> Floats:
        return np.interp(minutes % DAY_MINUTES, MIDDLES, self.load_watts)

    def at_best(self, minute: int) -> tuple[float, float]:
        """The most sun that the week has given near this time of day, and the load."""
        around = minute + np.array([-25.0, 0.0, 25.0])
        return float(self.sun(around).max() * self.brightest), float(self.load(around)[1])


def fit_daily(slots: NDArray[np.float32], next_slot: int, step_watts: float) -> Daily:
    """`step_watts` is what the battery loses when it takes over the pump."""
    volts, amps, fed = (slots[:, column].astype(np.float64) for column in (VOLTS, AMPS, ON_BATTERY))
    watts, seen = volts * amps, slots[:, SEEN] > 0
    # A full battery takes less than the sun gives, so it tells nothing of the sun.
    full = ((volts > 0.99 * volts.max()) & (watts > -0.1 * step_watts)) | (fed * 0.07 * step_watts > abs(watts))
    good = seen & ~full & ((fed == 0) | (fed == 1))
    idle_watts = _idle_watts(watts[good & (fed == 0)], watts[good & (fed == 1) & (watts < 0)], step_watts)
    spare, fed = (watts - idle_watts + fed * step_watts) * good, fed * good
    numbers = next_slot - len(slots) + np.arange(len(slots))
    slot = numbers % SLOTS

    def by_slot(values: Floats) -> Floats:
        return np.bincount(slot, values, SLOTS).astype(np.float64)

    counts = by_slot(good * 1.0)
    day = _solar_days(numbers, np.where(counts > 0, by_slot(spare) / np.maximum(counts, 1), step_watts))
    bright, caution = good * 1.0, np.full(SLOTS, 1e3)
    for _ in range(ROUNDS):
        # Least squares in each slot for the sun and for a load's departure from the step, and then for each day.
        bb, bf, ff = by_slot(bright**2) + 1e-3, by_slot(bright * fed), by_slot(fed) + caution
        bs, fs = by_slot(bright * spare), by_slot(fed * spare)
        sun = np.maximum((bs * ff - fs * bf) / (bb * ff - bf**2), 0)
        lighter = (fs - bf * sun) / ff
        light, expected = spare - fed * lighter[slot], sun[slot] * good
        by_day = (np.bincount(day, light) + 2 * step_watts) / (np.bincount(day, expected) + 2 * step_watts)
        bright = np.maximum(by_day, 0.02)[day] * good
        strays = by_slot((light - bright * expected) ** 2) / np.maximum(counts - 1, 1)
        caution = (strays + 0.1 * sun**2) / (0.2 * step_watts) ** 2 + 0.02  # or clouds would pass for loads

    usual = 1.0
    if good.any():
        usual = quantile(bright[good].tolist())
        sun = usual * _smoothed(sun, counts > 0)
    weights = np.exp((numbers - next_slot) * SLOT_MINUTES / BRIGHTNESS_MINUTES) * good * (sun[slot] > step_watts / 20)
    brightness = ((light * weights).sum() + step_watts / 10) / ((sun[slot] * weights).sum() + step_watts / 10)
    load = step_watts - idle_watts - lighter
    return Daily(sun, load, max(brightness, 0), max(float(bright.max()) / usual, 1), float(seen.sum()) / SLOTS)


def _idle_watts(on_grid: Floats, draining: Floats, step_watts: float) -> float:
    """On the grid in the dark. A site that is on the grid only by day shows it through its drain."""
    by_drain = quantile(draining.tolist(), 0.3) + step_watts if len(draining) else 0.0
    by_grid = quantile(on_grid.tolist(), 0.2) if len(on_grid) else by_drain
    return by_grid if len(on_grid) > SLOTS else min(by_grid, by_drain)


def _solar_days(numbers: NDArray[np.int64], mean_watts: Floats) -> NDArray[np.int64]:
    """Which day each slot is in, if days begin in the middle of the darkest twelve hours."""
    sums = np.cumsum(np.tile(mean_watts, 2))
    midnight = int((sums[SLOTS // 2 :] - sums[: -SLOTS // 2]).argmin()) + SLOTS // 4
    days: NDArray[np.int64] = (numbers - midnight) // SLOTS - (numbers[0] - midnight) // SLOTS
    return days


def _smoothed(sun: Floats, known: NDArray[np.bool_]) -> Floats:
    places = np.flatnonzero(known)
    around = np.concatenate([places - SLOTS, places, places + SLOTS])
    sun = np.interp(np.arange(-2, SLOTS + 2), around, np.tile(sun[known], 3))
    for _ in range(2):
        sun = (sun[:-2] + 2 * sun[1:-1] + sun[2:]) / 4
    return sun
