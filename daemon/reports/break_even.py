"""When the system pays for itself. Outside the record, the battery is given its usual share for that month."""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.recording import Floats
from ..store.prices import Prices
from ..store.timeline import Timeline
from .usage import KNOWN, Usage, in_force

MIN_HOURS = 24
MIN_MONTH_HOURS = 7 * 24
MAX_YEARS = 100
# The factor by which a month's share may be out: by another year's weather, or because its season was never seen.
SEEN, UNSEEN = 1.15, 2.0
EPOCH = date(1970, 1, 1)


class BreakEven(NamedTuple):
    """A date is None if it is out of sight."""

    earliest: date | None = None
    likely: date | None = None
    latest: date | None = None


def break_even(states: Timeline, prices: Prices, months: list[Usage], first_s: float, last_s: float) -> BreakEven:
    known_hours = sum(month.known_hours for month in months)
    if not (prices.system_cost and any(month.saved for month in months) and known_hours >= MIN_HOURS):
        return BreakEven()
    start_s = (prices.installed - EPOCH).days * DAY_S if prices.installed else first_s
    # Months in UTC are near enough here, and a 32-bit Pi knows no local time after 2038.
    first, last = (np.datetime64(int(time_s), "s").astype("M8[M]").astype(int) for time_s in (start_s, last_s))
    months_s = np.arange(first, last + 12 * MAX_YEARS).astype("M8[M]").astype("M8[s]").astype(np.float64).tolist()
    cuts_s = [*months_s, first_s, last_s, *(rate.since_s for rate in (*prices.watts, *prices.tariff))]
    edges_s = np.array(sorted({start_s, *(cut_s for cut_s in cuts_s if cut_s > start_s)}), np.float64)
    starts_s = edges_s[:-1]
    numbers = starts_s.astype(np.int64).astype("M8[s]").astype("M8[M]").astype(np.int64) % 12
    saved_per_hour = in_force(prices.watts, starts_s, numbers) / 1000 * in_force(prices.tariff, starts_s, numbers)

    battery, *others = (states.seconds(state, np.clip(edges_s, first_s, last_s)) / HOUR_S for state in KNOWN)
    unknown = np.diff(edges_s) / HOUR_S - battery - sum(others)
    outside = unknown * ((starts_s < first_s) | (starts_s >= last_s))
    shares, doubts = (values[numbers] for values in _seasons(months))
    # Nobody knows whether the pump ran in a gap in the record, so only the earliest date counts on it.
    guesses = unknown * np.minimum(shares * doubts, 1), outside * shares, outside * shares / doubts
    return BreakEven(*(_reached(prices.system_cost, edges_s, (battery + hours) * saved_per_hour) for hours in guesses))


def in_words(earliest: date, latest: date | None) -> str:
    """In months, or in years if the range is wide."""
    if not latest:
        return f"in {earliest.year} at the earliest"
    shape = "%Y" if latest.year - earliest.year > 2 else "%B %Y"
    first, last = earliest.strftime(shape), latest.strftime(shape)
    return f"in {first}" if first == last else f"between {first} and {last}"


def _seasons(months: list[Usage]) -> tuple[Floats, Floats]:
    """For January to December, the battery's share of the time and the factor by which that may be out."""
    battery, known = np.zeros((2, 12))
    for usage in months:
        assert usage.month
        battery[usage.month.month - 1] += usage.battery_hours
        known[usage.month.month - 1] += usage.known_hours
    seen = known >= MIN_MONTH_HOURS
    return np.where(seen, battery / np.maximum(known, 1), battery.sum() / known.sum()), np.where(seen, SEEN, UNSEEN)


def _reached(cost: float, edges_s: Floats, savings: Floats) -> date | None:
    totals = np.append(0, np.cumsum(savings))
    if totals[-1] < cost:
        return None
    return EPOCH + timedelta(seconds=float(np.interp(cost, totals, edges_s)))
