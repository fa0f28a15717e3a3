"""What the battery gave on its way down to each switch to the grid."""

from typing import NamedTuple

import numpy as np

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import Measures, State
from ..store.database import Database
from . import flow
from .flow import PERIOD_S, Flow

SEE_THE_DRAIN = ("net", "discharge")  # the other sensors cannot tell the battery's share from the sun's
LONGEST_S = 3 * DAY_S  # over more, a shunt's offset adds up to too much
MIN_PERIODS = 3
RESTING = 0.1  # of the pump's current: less of a drain is standby, or the shunt's offset
MIN_SEEN = 0.97  # of its time


class Discharge(NamedTuple):
    start_s: float
    end_s: float
    start_v: float  # with no current, which tells how full the battery was
    end_v: float
    amps: float  # the drain at the end. A larger one sags to the cut-off with more charge left
    amp_hours: float
    kwh: float


def between(db: Database, measures: Measures, since_s: float, until_s: float) -> list[Discharge]:
    """Those that ended in a range."""
    if measures not in SEE_THE_DRAIN:
        return []
    seen = flow.read(db, measures, since_s - LONGEST_S, until_s)
    found, earlier_s = [], 0.0
    for time_s, state, volts in seen.switches:
        if state == State.GRID:
            if time_s >= since_s and volts:
                found.append(_measure(seen, measures, max(earlier_s, time_s - LONGEST_S), time_s, volts))
            earlier_s = time_s
    return [discharge for discharge in found if discharge]


def _measure(seen: Flow, measures: Measures, after_s: float, end_s: float, end_v: float) -> Discharge | None:
    first, last = (int((time_s - seen.edges_s[0]) // PERIOD_S) for time_s in (after_s, end_s))
    volts, drains, hours = seen.volts[first:last], -seen.amps[first:last], seen.hours[first:last]
    if len(drains) <= MIN_PERIODS or (amps := sorted(drains[-3:].tolist())[1]) <= 0:
        return None
    beyond_rest = (drains - RESTING * amps) * hours
    if measures == "net":
        start = int(np.argmax(np.cumsum(beyond_rest[::-1])[::-1]))  # where it held the most
    else:
        start = len(drains) - int(np.argmax(beyond_rest[::-1] < 0))  # charging is unseen, so since it last could have
    periods = len(drains) - start
    if not start or periods < MIN_PERIODS or hours[start - 1 :].sum() < MIN_SEEN * (periods + 1) * PERIOD_S / HOUR_S:
        return None
    start_v = float(np.interp(0, drains[start - 1 : start + 1], volts[start - 1 : start + 1]))
    amp_hours = drains[start:] * hours[start:]
    rest_ah = amps * (end_s - float(seen.edges_s[last])) / HOUR_S  # the last period's mean takes in time on the grid
    kwh = (float((amp_hours * volts[start:]).sum()) + rest_ah * end_v) / 1000
    start_s = float(seen.edges_s[first + start])
    return Discharge(start_s, end_s, start_v, end_v, amps, float(amp_hours.sum()) + rest_ah, kwh)
