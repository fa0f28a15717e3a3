"""What a plant's sensor reads. The battery is stepped in coarse ticks, and each reading has its own moment."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..durations import DAY_S
from ..reading import MAX_AMPS, MILLI, UNSIGNED
from ..recording import Floats, Recording
from . import loads, sky
from .battery import Battery
from .curves import wander
from .plant import START_S, Plant

TICK_S = 23, 59  # the shortest and the longest step of the battery
MEAN_OF = 4  # moments, in a reading that is a mean


def simulate_days(plant: Plant, days: float = math.inf, start_s: float = START_S) -> Iterator[Recording]:
    """Readings with their true states, a day at a time, so that a long run needs little memory."""
    battery = Battery(plant)
    end_s = start_s + days * DAY_S
    for day in itertools.count(int(start_s // DAY_S)):
        if day * DAY_S >= end_s:
            return
        rng = np.random.default_rng([plant.seed, 2, day % 2**32])
        seconds = _reading_seconds(plant, rng, day)
        times = _rounded(day * DAY_S + seconds, 1 / MILLI)
        wanted = (times >= start_s) & (times < end_s)
        yield _read(plant, rng, _Day(plant, battery, rng), times[wanted], seconds[wanted])


def simulate(plant: Plant, days: float, start_s: float = START_S) -> Recording:
    return Recording.join(simulate_days(plant, days, start_s))


class _Terminals(NamedTuple):
    fed: Floats
    volts: Floats
    amps: Floats
    load_amps: Floats


class _Day:
    def __init__(self, plant: Plant, battery: Battery, rng: np.random.Generator) -> None:
        self._plant, self._battery, self._rng = plant, battery, rng
        self._sun, self._load, self._dc_load = (
            curve(plant, rng) for curve in (sky.sun, loads.switched_load, loads.dc_load)
        )
        # Ticks are out of step with the readings, so that a switch falls anywhere between two of them.
        self._ticks_s = ticks_s = np.linspace(
            0, DAY_S, int(DAY_S / np.clip(2.9 * plant.interval_s, *TICK_S)) - 1, False
        )
        supply_watts = self._sun.at(ticks_s) - self._dc_load.at(ticks_s)
        forced = loads.overrides(plant, rng, ticks_s)
        self._ticks = battery.run(float(ticks_s[1]), supply_watts, self._load.at(ticks_s), forced)
        switching = np.diff(self._ticks.feeding, prepend=self._ticks.feeding[0])
        self._switched_s = np.maximum.accumulate(np.where(switching, ticks_s, -DAY_S))

    def terminals(self, seconds: Floats) -> _Terminals:
        plant, battery, ticks, rng = self._plant, self._battery, self._ticks, self._rng
        tick = np.clip(seconds / self._ticks_s[1], 0, len(self._ticks_s) - 1).astype(np.intp)
        fed, charging = ticks.feeding[tick], ticks.grid_charging[tick]
        inner_v = np.interp(seconds, self._ticks_s, ticks.inner_v)
        since_s = np.abs(seconds - self._switched_s[tick])
        load_watts, sun_watts = self._load.at(seconds), self._sun.at(seconds)

        surge = plant.inrush_ratio * np.exp(-np.minimum(since_s / plant.inrush_s, 50))
        drawn_watts = fed * load_watts * (1 + surge + plant.ripple * rng.standard_normal(len(seconds)))
        ramp = np.clip(1.4 * since_s / plant.grid_charge_ramp_s - 0.4, 0, 1)
        if plant.control == "reserve":
            sun_watts *= np.maximum(fed, charging)
        watts = sun_watts + charging * ramp * battery.grid_amps(load_watts) * inner_v
        watts -= self._dc_load.at(seconds) + drawn_watts
        free_amps = watts / np.maximum(inner_v + battery.ohms * watts / inner_v, inner_v / 2)

        drawn_amps = drawn_watts / inner_v
        room_amps = (ticks.limit_v[tick] - inner_v) / battery.ohms
        room_amps = np.clip(room_amps, -drawn_amps * plant.float_drains, plant.max_charge_ratio * battery.pump_amps)
        hunting = np.maximum(fed, plant.grid_hunting * (sun_watts > 0.2 * load_watts))
        room_amps += hunting * plant.hunting_ratio * battery.pump_amps * rng.standard_normal(len(seconds))
        # The charger is late for the load, both when the battery takes it over and when it grows.
        grown_watts = np.maximum(load_watts - self._load.at(seconds - plant.charger_lag_s), 0)
        room_amps -= drawn_amps * np.exp(-np.minimum(since_s / plant.charger_lag_s, 50)) + fed * grown_watts / inner_v
        amps = np.minimum(free_amps, room_amps)
        volts = np.maximum(inner_v + battery.ohms * amps, inner_v / 2)
        volts += fed * (room_amps < free_amps) * plant.hunting_volts * rng.laplace(0, 0.7, len(seconds))
        return _Terminals(fed, volts, amps, drawn_watts / volts + plant.standby_ratio * battery.pump_amps)


def _read(plant: Plant, rng: np.random.Generator, day: _Day, times: Floats, seconds: Floats) -> Recording:
    shares = np.arange(MEAN_OF if plant.averaging else 1) / MEAN_OF
    fed, volts, amps, load_amps = np.mean(
        [day.terminals(seconds - share * plant.interval_s) for share in shares], axis=0
    )
    if plant.volts_lag_s:
        volts = (volts + day.terminals(seconds - plant.volts_lag_s).volts) / 2
    if plant.measures == "load":
        amps = -load_amps
    drift_amps = plant.drift_amps * np.log(wander(rng, 7200, 1).at(seconds))
    amps = amps + drift_amps + rng.normal(plant.offset_amps, plant.noise_amps, len(seconds))
    amps[np.abs(amps) < plant.dead_band_amps] = 0
    volts = volts + rng.normal(0, plant.noise_volts, len(seconds))
    for _ in range(rng.poisson(plant.glitches_a_day)):
        first = int(rng.random() * len(seconds))
        spoiled = slice(first, first + rng.integers(1, 5))
        if rng.random() < 0.5:
            volts[spoiled] = rng.choice([0, rng.uniform(60, 700)])
        else:
            amps[spoiled] = rng.choice([-1, 1]) * MAX_AMPS ** rng.uniform(0.5, 0.9)
    if plant.measures in UNSIGNED:
        amps = np.abs(amps) if plant.measures == "magnitude" else np.minimum(amps, 0)
    states = (fed > 0.5).astype(np.int8)
    return Recording(times, _rounded(volts, plant.resolution_volts), _rounded(amps, plant.resolution_amps), states)


def _reading_seconds(plant: Plant, rng: np.random.Generator, day: int) -> Floats:
    seconds = np.arange(-day * DAY_S % plant.interval_s, DAY_S, plant.interval_s, dtype=np.float64)
    if plant.jitter:
        seconds += plant.jitter * plant.interval_s * rng.random(len(seconds))
    for _ in range(rng.poisson(plant.gaps_a_day)):
        start_s = rng.uniform(0, DAY_S)
        seconds = seconds[(seconds < start_s) | (seconds > start_s + rng.lognormal(6.5, 1.5))]
    return seconds[seconds < DAY_S]


def _rounded(values: Floats, resolution: float) -> Floats:
    rounded: Floats = np.round(np.round(values / resolution) * resolution * MILLI) / MILLI + 0.0
    return rounded
