"""What draws power over a day, and when something other than the transfer switch chooses its source."""

import numpy as np

from ..durations import DAY_S, HOUR_S
from ..recording import Floats
from .curves import Curve, daily_window, pulses, wander
from .plant import Plant

FREE = -1  # nothing overrides the transfer switch
HOLD = -2  # the owner moves it to the grid, if it is on a battery that is not full when this begins


def switched_load(plant: Plant, rng: np.random.Generator) -> Curve:
    """The watts that go wherever the transfer switch sends them."""
    extra = pulses(*np.concatenate([kind(plant, rng) for kind in (_timer, _thermostat, _appliances, _kettles)], axis=1))
    factor = wander(rng, 600, plant.pump_wander)
    knots_s = np.union1d(extra.knots_s, factor.knots_s)
    return Curve(knots_s, plant.pump_watts * (factor.at(knots_s) + extra.at(knots_s)))


# Each kind of load is three rows: the starts, the lengths and the sizes of its pulses.


def _timer(plant: Plant, _rng: np.random.Generator) -> Floats:
    start_s, length_s = daily_window(plant, "timer load")
    return np.array([[start_s, start_s - DAY_S], [length_s] * 2, [plant.timer_load_ratio] * 2])


def _thermostat(plant: Plant, rng: np.random.Generator) -> Floats:
    period_s = daily_window(plant, "thermostat")[1] / 8
    count = int(DAY_S / period_s) + 2 if plant.thermostat_ratio else 0
    starts_s = np.cumsum(period_s * rng.uniform(0.85, 1.15, count)) - period_s * rng.uniform(1, 2)
    return np.array([starts_s, period_s * rng.uniform(0.3, 0.5, count), np.full(count, plant.thermostat_ratio)])


def _appliances(plant: Plant, rng: np.random.Generator) -> Floats:
    """Most come in the waking hours, and the more there are, the shorter each is."""
    count = rng.poisson(plant.appliances_a_day) if plant.appliance_ratio else 0
    hours = plant.noon_h + rng.choice([-5, 0, 0, 6], count) + rng.normal(0, rng.choice([1.5, 3, 8], count))
    lengths_s = rng.lognormal(6, 1.1, count) * min(1, 60 / plant.appliances_a_day)
    return np.array([hours % 24 * HOUR_S, lengths_s, plant.appliance_ratio * rng.lognormal(-0.5, 0.8, count)])


def _kettles(plant: Plant, rng: np.random.Generator) -> Floats:
    count = rng.poisson(plant.kettles_a_day)
    sizes = rng.uniform(3, 14, count)
    return np.array([rng.uniform(0, DAY_S, count), rng.lognormal(7.3, 0.8, count) / sizes, sizes])


def dc_load(plant: Plant, rng: np.random.Generator) -> Curve:
    """The watts that the battery gives on either source."""
    starts_s = np.array([0, DAY_S / 2]) + rng.uniform(0, DAY_S / 4, 2)
    extra = pulses(starts_s, rng.uniform(600, DAY_S / 4, 2), np.full(2, plant.dc_load_ratio))
    return Curve(extra.knots_s, plant.pump_watts * (plant.standby_ratio + extra.values))


def overrides(plant: Plant, rng: np.random.Generator, ticks_s: Floats) -> Floats:
    """The state that a clock, an outage or the owner forces at each tick, or FREE, or HOLD."""
    forced = np.full(len(ticks_s), float(FREE))

    def within(start_s: float, length_s: float) -> slice:
        return slice(*np.searchsorted(ticks_s, [start_s, start_s + length_s]).tolist())

    if plant.control == "timer":
        start_s, length_s = daily_window(plant, "transfer timer")
        if plant.panel_ratio > 1 and start_s < 0.75 * DAY_S:  # most are set to make use of the sun
            start_s = (plant.noon_h - 5) * HOUR_S + start_s / 6
        forced[(ticks_s - start_s) % DAY_S < length_s + 2 * HOUR_S] = 1
    for run in range(plant.grid_runs_a_day):
        start_s, from_noon_s = daily_window(plant, f"grid run {run}")
        if start_s < 0.6 * DAY_S:  # most are in the morning or the evening
            start_s = plant.noon_h * HOUR_S + (from_noon_s / 2 + 4 * HOUR_S) * (1 if run % 2 else -1)
        start_s += rng.normal(0, HOUR_S / 2)
        if rng.random() < (0.25 if plant.control == "reserve" else 0.75):
            forced[within(start_s % DAY_S, plant.grid_run_s * rng.lognormal(0, 0.6))] = 0
    if plant.control == "hand":
        forced[:] = rng.random() < 0.6
    for _ in range(rng.poisson(plant.overrides_a_day)):
        lasting = within(rng.uniform(0, DAY_S), rng.lognormal(9.8 if plant.control == "hand" else 8, 1.1))
        forced[lasting] = rng.random() < (0.97 if plant.control == "outage" else 0.5)
    for _ in range(rng.poisson(plant.holds_a_day)):
        forced[within((plant.noon_h + rng.uniform(-2.5, 2.5)) % 24 * HOUR_S, rng.lognormal(9.9, 0.5))] = HOLD
    for _ in range(rng.poisson(plant.trials_a_day)):
        start_s, state = rng.uniform(0, DAY_S), rng.integers(2)
        for turn, length_s in enumerate(rng.lognormal(rng.uniform(3.3, 5.5), 0.5, rng.integers(2, 12))):
            forced[within(start_s, length_s)] = (state + turn) % 2
            start_s += length_s
    return forced
