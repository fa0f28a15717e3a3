"""Hours, the pump's energy and money between given times, each at the watts and tariff of its own time."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...drivers.durations import HOUR_S
from ...drivers.reading import State
from ...drivers.recording import Floats
from ..store.prices import Prices, Rate
from ..store.timeline import STOPPED, Timeline
from .dates import midnight_s, month_starts

KNOWN = (State.BATTERY, State.GRID, STOPPED)


@dataclass(frozen=True)
class Usage:
    """Energy is the pump's watts times hours: the battery's current misses sun that goes straight to the pump."""

    month: date | None  # None for any other time than a month
    battery_hours: float
    grid_hours: float
    unknown_hours: float
    battery_kwh: float | None  # None without watts
    grid_kwh: float | None
    saved: float | None  # None without a tariff too
    stopped_hours: float

    @property
    def known_hours(self) -> float:
        return self.battery_hours + self.grid_hours + self.stopped_hours


def between(states: Timeline, prices: Prices, bounds_s: list[float]) -> list[Usage]:
    """From each bound to the next."""
    months = month_starts(bounds_s[0], bounds_s[-1])
    months_s = [midnight_s(month) for month in months]
    cuts_s = [*months_s, *(rate.since_s for rate in (*prices.watts, *prices.tariff))]
    edges_s = np.array(sorted({*bounds_s, *(cut_s for cut_s in cuts_s if bounds_s[0] < cut_s < bounds_s[-1])}))
    starts_s = edges_s[:-1]
    numbers = np.array([month.month - 1 for month in months])[np.searchsorted(months_s, starts_s, "right") - 1]
    battery, grid, stopped = (states.seconds(state, edges_s) / HOUR_S for state in KNOWN)
    unknown = np.maximum(np.diff(edges_s) / HOUR_S - battery - grid - stopped, 0)
    kilowatts, tariffs = in_force(prices.watts, starts_s, numbers) / 1000, in_force(prices.tariff, starts_s, numbers)
    places = np.searchsorted(edges_s, bounds_s).tolist()

    def sums(values: Floats, wanted: object = True) -> list[Any]:
        return [float(values[start:end].sum()) if wanted else None for start, end in pairwise(places)]

    hours = map(sums, (battery, grid, unknown))
    kwh = sums(battery * kilowatts, prices.watts), sums(grid * kilowatts, prices.watts)
    saved = sums(battery * kilowatts * tariffs, prices.watts and prices.tariff)
    return [Usage(None, *row) for row in zip(*hours, *kwh, saved, sums(stopped), strict=True)]


def in_force(rates: list[Rate], times_s: Floats, months: ArrayLike) -> Floats:
    """The value at each time, whose month counts from 0. With no rates it is zero."""
    table = np.array([np.broadcast_to(rate.value, 12) for rate in rates or [Rate(0, 0)]], np.float64)
    values: Floats = table[np.searchsorted([rate.since_s for rate in rates[1:]], times_s, "right"), np.asarray(months)]
    return values
