"""A simulated pond whose days are alike, for the forecast and the alarm for a stopped pump."""

from dataclasses import replace
from functools import cache

import numpy as np

from pondpower.drivers.durations import DAY_S, HOUR_S
from pondpower.drivers.simulator.plant import POND, START_S
from pondpower.drivers.simulator.readings import simulate

PLANT = replace(POND, interval_s=30, cloudiness=0.2)
PUMP_AMPS = 7.7


@cache
def week():
    return simulate(PLANT, 7)


def switches_s():
    """To the grid."""
    return week().times[1:][np.diff(week().states) < 0]


def evening_s():
    """The sixth, in the dark, and an hour and a half before the switch."""
    return float(next(time_s for time_s in switches_s() if time_s > START_S + 5.5 * DAY_S) - 1.5 * HOUR_S)


def until(time_s):
    return week()[week().times < time_s]


def jammed(minutes=10):
    """It ends that long after the pump stops in the evening."""
    pond = until(evening_s() + 60 * minutes)
    stopped = pond.times >= evening_s()
    volts = np.where(stopped, pond.volts[~stopped][-1] + 0.4, pond.volts)
    return replace(pond, volts=volts, amps=np.where(stopped, -0.08, pond.amps))


def write(path, pond):
    columns = np.column_stack([pond.times, pond.volts, pond.amps])
    np.savetxt(path, columns, "%.3f", ",", header="timestamp,voltage,current", comments="")
    return path
