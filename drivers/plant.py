"""A simulated solar plant that knows which source feeds its load: one typical pond, or any number of random sites."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from .plant_physics import CHEMISTRIES, DAY_S, Battery, simulate_day
from .reading import Measures
from .recording import Recording

START_S = 1_780_272_000.0  # midnight UTC on 1 June 2026

# What moves the load: the battery's voltage, its charge, a clock, outages alone, or (as a hybrid inverter does)
# a battery down to its reserve while the sun falls short.
Control = Literal["voltage", "charge", "timer", "outage", "reserve"]
T = TypeVar("T")


@dataclass(frozen=True)
class Plant:
    """By default a pond with a 200 W pump on a 24 to 29 V battery. A `ratio` is a multiple of the pump's power."""

    seed: int = 0
    # Sky and panel
    panel_ratio: float = 3.0
    daylight_h: float = 14.0
    noon_h: float = 12.0  # UTC
    cloudiness: float = 0.5
    cloud_s: float = 400.0
    cloud_edge_s: float = 30.0
    # Battery and charger
    chemistry: str = "nmc"
    cells: int = 7
    capacity_h: float = 6.0  # of the pump alone
    sag: float = 0.012  # the share of the voltage that the pump's current takes at once
    slow_sag: float = 0.008  # and what it takes on top, over `slow_sag_s`
    slow_sag_s: float = 200.0
    max_charge_ratio: float = 2.6
    absorption_h: float = 24.0  # before the charger falls back to its float voltage
    grid_charge_ratio: float = 0.0
    grid_charge_ramp_s: float = 30.0
    charger_lag_s: float = 1.0  # for which a full battery must carry a new load before the charger does
    hunting_ratio: float = 0.0  # how far a full battery's current wanders while the charger also carries the load
    # Loads
    pump_watts: float = 200.0
    pump_wander: float = 0.01
    inrush_ratio: float = 1.0  # negative for a soft start
    inrush_s: float = 1.5
    timer_load_ratio: float = 0.0  # switched with the pump, for some hours a day
    appliance_ratio: float = 0.0  # household loads that come and go
    dc_load_ratio: float = 0.0  # wired to the battery, so running on the grid's watch too
    standby_ratio: float = 0.01
    # Transfer switch
    control: Control = "voltage"
    on_charge: float = 0.6
    off_charge: float = 0.15
    switch_delay_s: float = 10.0
    overrides_a_day: float = 0.0  # outages, and the owner's hand on the switch
    # Sensor
    measures: Measures = "net"
    interval_s: float = 1.0
    jitter: float = 0.0
    averaging: bool = False  # a reading is the mean since the last one
    noise_amps: float = 0.04
    noise_volts: float = 0.008
    ripple: float = 0.005  # of the load's current
    offset_amps: float = 0.0
    resolution_amps: float = 0.01
    resolution_volts: float = 0.004
    gaps_a_day: float = 0.0


POND = Plant()


def simulate_days(plant: Plant, days: float = math.inf, start_s: float = START_S) -> Iterator[Recording]:
    """Readings with their true states, a day at a time, so that a long run needs little memory."""
    battery = Battery(plant)
    end_s = start_s + days * DAY_S
    for day in itertools.count(int(start_s // DAY_S)):
        if day * DAY_S >= end_s:
            return
        piece = simulate_day(plant, battery, day)
        yield piece[(piece.times >= start_s) & (piece.times < end_s)]


def simulate(plant: Plant, days: float, start_s: float = START_S) -> Recording:
    return Recording.join(simulate_days(plant, days, start_s))


def random_plant(seed: int, measures: Measures = "net", household: bool | None = None) -> Plant:
    """A pond, or one time in four a house on an inverter, with a slow, coarse log and varying loads."""
    rng = np.random.default_rng([seed, 1])

    def spread(low: float, high: float, chance: float = 1.0) -> float:
        value = math.exp(rng.uniform(math.log(low), math.log(high)))
        return value if rng.random() < chance else 0.0

    def pick(*choices: T) -> T:
        return choices[rng.integers(len(choices))]

    is_house = rng.random() < 0.25
    chemistry = pick(*CHEMISTRIES)
    nominal_v = pick(24, 48, 48) if household or (household is None and is_house) else pick(12, 24, 24, 48)
    pump_watts = spread(50, 450) * (nominal_v / 24) ** 0.5
    pump_amps = pump_watts / nominal_v
    sag, off_charge = spread(0.003, 0.025), rng.uniform(0.06, 0.4)
    panel_ratio = spread(1.4, 6)
    pond = Plant(
        seed=seed,
        panel_ratio=panel_ratio,
        daylight_h=rng.uniform(9, 16),
        noon_h=rng.uniform(0, 24),
        cloudiness=rng.uniform(0.2, 0.9),
        cloud_s=spread(120, 1200),
        cloud_edge_s=spread(10, 80),
        chemistry=chemistry,
        cells=round(nominal_v / CHEMISTRIES[chemistry].nominal_v),
        capacity_h=spread(1.5, 16),
        sag=sag,
        slow_sag=sag * spread(0.3, 1.5),
        slow_sag_s=spread(40, 900),
        max_charge_ratio=panel_ratio * rng.uniform(0.6, 1.3),
        absorption_h=pick(24.0, spread(0.3, 3)),
        grid_charge_ratio=spread(0.2, 1.5, 0.1),
        grid_charge_ramp_s=spread(3, 90),
        charger_lag_s=spread(0.1, 3),
        hunting_ratio=spread(0.005, 0.05, 0.3),
        pump_watts=pump_watts,
        pump_wander=spread(0.003, 0.05),
        inrush_ratio=pick(0.0, -0.8, *(spread(0.3, 3) for _ in range(5))),
        inrush_s=spread(0.4, 4),
        timer_load_ratio=spread(0.1, 0.7, 0.5),
        appliance_ratio=spread(0.1, 0.6, 0.12),
        dc_load_ratio=spread(0.03, 0.25, 0.12),
        standby_ratio=spread(0.002, 0.05),
        control="voltage" if rng.random() < 0.7 else "charge",
        on_charge=rng.uniform(off_charge + 0.2, 0.92),
        off_charge=off_charge,
        switch_delay_s=spread(3, 120, 0.8),
        overrides_a_day=spread(0.1, 1, 0.5),
        measures=measures,
        interval_s=pick(1, 2, pick(2, 3), 4, 5, 5, 10, 10, 10, 10, 15, 20, 30, 30, 60, 60, pick(120, 300)),
        jitter=spread(0.01, 0.2, 0.3),
        averaging=rng.random() < 0.12,
        noise_amps=pump_amps * spread(0.002, 0.03),
        noise_volts=nominal_v * spread(0.0001, 0.001),
        ripple=spread(0.003, 0.06, 0.5),
        offset_amps=pump_amps * rng.normal(0, 0.012),
        resolution_amps=pick(0.001, 0.01, 0.01, 0.01, 0.1, 1.0 if pump_amps > 5 else 0.1),
        resolution_volts=pick(0.001, 0.004, 0.01, 0.01, 0.01, 0.1 if nominal_v > 12 else 0.02),
        gaps_a_day=spread(0.1, 1, 0.8),
    )
    if not (is_house if household is None else household):
        return pond
    control: Control = pick(
        "voltage", "voltage", "charge", "timer", "outage", "outage", "reserve", "reserve", "reserve"
    )
    on_standby = control in ("timer", "outage")
    return replace(
        pond,
        control=control,
        pump_watts=spread(3, 20) * nominal_v,
        panel_ratio=spread(2, 10) if rng.random() < 0.6 or not on_standby else spread(0.05, 2),
        max_charge_ratio=spread(2, 8),
        capacity_h=spread(5, 30),
        sag=sag / 2,
        slow_sag=pond.slow_sag / 2,
        absorption_h=spread(0.05, 2),
        grid_charge_ratio=spread(0.5, 3, 1.0 if on_standby else 0.5),
        charger_lag_s=spread(2, 30),
        hunting_ratio=spread(0.05, 0.25, 1.0 if on_standby else 0.5),
        pump_wander=spread(0.05, 0.3),
        inrush_ratio=0.0,
        appliance_ratio=spread(0.3, 2),
        dc_load_ratio=0.0,
        overrides_a_day=spread(0.3, 3) if control == "outage" else pond.overrides_a_day,
        interval_s=pick(5, 10, 10, 15, 30, 60, 60, 60, 120, 300, 300, 360),
        noise_amps=spread(0.02, 0.25),
        noise_volts=spread(0.005, 0.03),
        offset_amps=rng.uniform(-0.9, 0.2) * pick(0, 1),
        resolution_amps=pick(0.01, 0.1, 1.0, 1.0),
        resolution_volts=pick(0.01, 0.1, 0.1),
    )
