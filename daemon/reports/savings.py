"""Hours, energy and money by source, following hindsight and, above it, the labels."""

import math
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise

from ...drivers.reading import State
from ..config import Pump
from ..store import samples, timeline
from ..store.database import Database

MIN_FORECAST_HOURS = 24
MAX_FORECAST_YEARS = 100


@dataclass(frozen=True)
class Usage:
    """Energy is the pump's watts times hours: the battery's current misses sun that goes straight to the pump."""

    month: date | None  # None for a total
    battery_hours: float
    grid_hours: float
    unknown_hours: float
    battery_kwh: float | None  # None without `pump.watts`
    grid_kwh: float | None
    saved: float | None  # None without `pump.tariff` too


@dataclass(frozen=True)
class Report:
    months: list[Usage]
    total: Usage
    break_even: date | None  # over the whole record only, and None if it is out of sight


def report(
    db: Database, pump: Pump, since_s: float = 0, until_s: float = math.inf, horizon_s: float = math.inf
) -> Report:
    """Samples past `horizon_s` are no part of the record."""
    first_s, last_s = samples.extent(db, horizon_s) or (0, 0)
    start_s, end_s = max(since_s, first_s), min(until_s, last_s)
    months = []
    if start_s < end_s:
        starts = [date.fromtimestamp(start_s).replace(day=1)]
        while _midnight_s(following := _next_month(starts[-1])) < end_s:
            starts.append(following)
        bounds_s = [start_s, *map(_midnight_s, starts[1:]), end_s]
        states = timeline.corrected(db, start_s, end_s)
        battery, grid = ((states.seconds(state, bounds_s) / 3600).tolist() for state in (State.BATTERY, State.GRID))
        hours = [(end - start) / 3600 for start, end in pairwise(bounds_s)]
        months = [_usage(pump, *row) for row in zip(starts, battery, grid, hours, strict=True)]

    def total(key: str) -> float:
        return float(sum(getattr(month, key) or 0 for month in months))

    kwh = (total("battery_kwh"), total("grid_kwh")) if pump.watts else (None, None)
    saved = total("saved") if pump.watts and pump.tariff else None
    overall = Usage(None, total("battery_hours"), total("grid_hours"), total("unknown_hours"), kwh[0], kwh[1], saved)
    whole = (start_s, end_s) == (first_s, last_s)
    return Report(months, overall, _break_even(pump, months, overall, first_s, last_s) if whole else None)


def _usage(pump: Pump, month: date, battery_hours: float, grid_hours: float, hours: float) -> Usage:
    watts = pump.watts_in(month.month)
    battery_kwh, grid_kwh = (None if watts is None else watts * used / 1000 for used in (battery_hours, grid_hours))
    saved = battery_kwh * pump.tariff if battery_kwh is not None and pump.tariff else None
    unknown_hours = max(hours - battery_hours - grid_hours, 0)
    return Usage(month, battery_hours, grid_hours, unknown_hours, battery_kwh, grid_kwh, saved)


def _break_even(pump: Pump, months: list[Usage], total: Usage, first_s: float, last_s: float) -> date | None:
    """Walk through the months recorded, then through later ones at the battery share seen in that season."""
    if not (pump.system_cost and pump.tariff and total.saved and _known(total) >= MIN_FORECAST_HOURS):
        return None
    shares = {}
    for number in range(1, 13):
        same = [usage for usage in months if usage.month and usage.month.month == number]
        seen = same if sum(map(_known, same)) >= 7 * 24 else [total]
        shares[number] = sum(usage.battery_hours for usage in seen) / sum(map(_known, seen))
    owed, start = pump.system_cost, datetime.fromtimestamp(first_s)
    for index in range(len(months) + 12 * MAX_FORECAST_YEARS):
        end = datetime.combine(_next_month(start.date()), datetime.min.time())
        if index < len(months):
            end, saved = min(end, datetime.fromtimestamp(last_s)), months[index].saved or 0
        else:
            kwh = (pump.watts_in(start.month) or 0) / 1000 * ((end - start) / timedelta(hours=1))
            saved = kwh * shares[start.month] * pump.tariff
        if saved >= owed:
            return (start + (end - start) * owed / saved).date()
        owed, start = owed - saved, end
    return None


def _known(usage: Usage) -> float:
    return usage.battery_hours + usage.grid_hours


def _next_month(day: date) -> date:
    return date(day.year + day.month // 12, day.month % 12 + 1, 1)


def _midnight_s(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()
