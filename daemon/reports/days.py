"""How the system did on each local day, following hindsight and, above it, the labels."""

import math
import time
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from ...drivers.reading import Measures
from ..clock import horizon_s
from ..config import Config
from ..store import batteries, prices, samples
from ..store.database import Database
from ..store.units import just_after
from . import battery, discharges, flow, usage
from .battery import Health
from .dates import day_after, midnight_s
from .discharges import SEE_THE_DRAIN, Discharge
from .flow import Flow, Switch
from .usage import Usage

DAYS_AT_ONCE = 31


class Day(NamedTuple):
    date: date
    usage: Usage
    in_kwh: float | None  # of the battery. None where the sensor cannot give it
    out_kwh: float | None
    switches: list[Switch]
    full_discharge: Discharge | None  # the last that ended on this day


class Today(Struct):
    """Since local midnight. A figure is None where it is not known."""

    date: date
    battery_hours: float
    grid_hours: float
    stopped_hours: float
    battery_in_kwh: float | None
    battery_out_kwh: float | None
    capacity_ah: float | None  # usable, by the last full discharges
    capacity_percent: int | None  # of what the battery gave early in its life


def today(db: Database, config: Config) -> Today:
    """It writes nothing, and reads only one day as long as the daemon keeps the battery's health."""
    now_s = samples.present_s(db) if config.sensor.own_clock else time.time()
    measures, day = config.sensor.measures, date.fromtimestamp(now_s)
    bounds_s = [midnight_s(day), now_s]
    seen, health = flow.read(db, measures, *bounds_s), battery.health(db, measures, horizon_s(config, db))
    [used], [(in_kwh, out_kwh)] = usage.between(seen.states, prices.Prices(), bounds_s), _kwh(seen, measures, bounds_s)
    return Today(
        date=day,
        battery_hours=round(used.battery_hours, 2),
        grid_hours=round(used.grid_hours, 2),
        stopped_hours=round(used.stopped_hours, 2),
        battery_in_kwh=in_kwh,
        battery_out_kwh=out_kwh,
        capacity_ah=health.amp_hours and round(health.amp_hours, 1),
        capacity_percent=round(100 * health.share) if health.share else None,
    )


def between(
    db: Database, config: Config, health: Health, since_s: float, until_s: float, limit_s: float
) -> Iterator[Day]:
    """The whole of each day on record up to `limit_s` that a range touches. `health` is that of the battery in use."""
    record = samples.extent(db, limit_s)
    if not record or since_s > record[1] or until_s <= record[0]:
        return
    first_s, last_s = record[0], just_after(record[1])
    measures, known = config.sensor.measures, prices.read(db, config.pump)
    dates = [date.fromtimestamp(max(since_s, first_s))]
    while midnight_s(dates[-1]) < min(until_s, last_s):
        dates.append(day_after(dates[-1]))
    midnights_s = [min(max(midnight_s(day), first_s), last_s) for day in dates]
    full = {date.fromtimestamp(one.end_s): one for one in _full(db, measures, record, midnights_s, health)}
    for start in range(0, len(dates) - 1, DAYS_AT_ONCE):
        bounds_s = midnights_s[start : start + DAYS_AT_ONCE + 1]
        seen = flow.read(db, measures, bounds_s[0], bounds_s[-1])
        places = [bisect_left(seen.switches, (bound_s,)) for bound_s in bounds_s]
        figures = usage.between(seen.states, known, bounds_s), _kwh(seen, measures, bounds_s), pairwise(places)
        for day, used, kwh, (after, before) in zip(dates[start:], *figures, strict=False):
            yield Day(day, used, *kwh, seen.switches[after:before], full.get(day))


def _kwh(seen: Flow, measures: Measures, bounds_s: list[float]) -> list[tuple[float | None, float | None]]:
    """In and out, from each bound to the next."""
    kilowatts = seen.volts * seen.amps / 1000
    ins, outs = (seen.over_time(np.maximum(part, 0), bounds_s).round(3).tolist() for part in (kilowatts, -kilowatts))
    return [
        (in_kwh if measures == "net" else None, out_kwh if measures in SEE_THE_DRAIN else None)
        for in_kwh, out_kwh in zip(ins, outs, strict=True)
    ]


def _full(
    db: Database, measures: Measures, record: tuple[float, float], midnights_s: list[float], health: Health
) -> Iterator[Discharge]:
    """Each battery is judged by its own voltages."""
    fittings_s = [0, *map(midnight_s, batteries.fitted(db)), math.inf]
    for fitted_s, removed_s in pairwise(fittings_s):
        if fitted_s >= midnights_s[-1] or removed_s <= midnights_s[0]:
            continue
        if removed_s == math.inf:
            limits = health.limits
        else:
            limits = battery.assess(db, measures, max(fitted_s, record[0]), min(removed_s, record[1]), Health()).limits
        for since_s, until_s in pairwise([*midnights_s[:-1:DAYS_AT_ONCE], midnights_s[-1]]):
            for one in discharges.between(db, measures, since_s, until_s):
                if limits and limits.spanned_by(one) and fitted_s <= one.start_s and one.end_s < removed_s:
                    yield one
