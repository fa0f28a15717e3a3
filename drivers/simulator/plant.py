"""Everything that makes one simulated site differ from another."""

import math
from dataclasses import dataclass
from typing import Literal

from ..reading import Measures

START_S = 1_780_272_000.0  # midnight UTC on 1 June 2026

# What moves the load: the battery's voltage, its charge, a clock, outages alone, a person alone, or (as a hybrid
# inverter does) a battery down to its reserve while the sun falls short.
Control = Literal["voltage", "charge", "timer", "outage", "hand", "reserve"]


@dataclass(frozen=True)
class Plant:
    """By default a pond with a 200 W pump on a 24 to 29 V battery. A `ratio` is a multiple of the pump's power.

    At a house the pump stands for the base load, and the grid may be a generator.
    """

    seed: int = 0
    # Sky and panel
    panel_ratio: float = 3.0
    daylight_h: float = 14.0
    noon_h: float = 12.0  # UTC
    cloudiness: float = 0.5
    cloud_s: float = 400.0
    cloud_edge_s: float = 30.0
    ragged_clouds: float = 0.0  # the share of cloudy days on which the light flickers within seconds
    shade: float = 0.0  # the share of the light that a tree takes, at the same hours each day
    sweep_every_s: float = 0.0  # the solar charger lets go of the panel for a moment, to find its best voltage
    # Battery
    chemistry: str = "nmc"
    cells: int = 7
    capacity_h: float = 6.0  # of the pump alone
    start_charge: float = 0.18
    knee: float = 1.0  # how gradually the voltage rises to full
    sag: float = 0.012  # the share of the voltage that the pump's current takes at once
    slow_sag: float = 0.008  # and what it takes on top, over `slow_sag_s`
    slow_sag_s: float = 200.0
    surface_charge: float = 0.0  # the share that charging adds, as in lead-acid, and that fades over `surface_s`
    surface_s: float = 3000.0
    # Chargers
    max_charge_ratio: float = 2.6
    absorption_h: float = 24.0  # before the chargers fall back to the float voltage
    float_share: float = 1.0  # of the chemistry's usual float voltage
    float_drains: bool = False  # above the float voltage, the load is left to the battery even in sunshine
    charger_lag_s: float = 1.0  # for which a full battery must carry a new load before the charger does
    hunting_ratio: float = 0.0  # how far a full battery's current wanders while the charger also carries the load
    hunting_volts: float = 0.0  # and how far its voltage does
    grid_hunting: float = 0.0  # the share of the current's wandering that goes on by day on the grid
    grid_charge_ratio: float = 0.0
    grid_charge_ramp_s: float = 30.0
    grid_charge_sharing: float = 0.0  # the share of the load that comes out of the charge, as on a small generator
    grid_charge_until: float = 1.0  # the state of charge at which it stops
    # Loads
    pump_watts: float = 200.0
    pump_wander: float = 0.01
    inrush_ratio: float = 1.0  # negative for a soft start
    inrush_s: float = 1.5
    timer_load_ratio: float = 0.0  # switched with the pump, for some hours a day
    thermostat_ratio: float = 0.0  # a fridge or a heater, which cycles all day
    appliance_ratio: float = 0.0  # household loads that come and go
    appliances_a_day: float = 40.0
    kettles_a_day: float = 0.0  # minutes of a load many times the pump's
    dc_load_ratio: float = 0.0  # wired to the battery, so it also runs while the pump is on the grid
    standby_ratio: float = 0.01
    # Transfer switch
    control: Control = "voltage"
    on_charge: float = 0.6
    off_charge: float = 0.15
    min_hysteresis: float = 2.6  # between its two voltages, in sags of the pump
    switch_delay_s: float = 10.0
    longest_grid_s: float = math.inf  # a generator is stopped after this long, full or not
    grid_runs_a_day: int = 0  # at about the same hours each day, as a generator is run
    grid_run_s: float = 3600.0
    overrides_a_day: float = 0.0  # outages, and the owner's hand on the switch
    holds_a_day: float = 0.0  # the owner keeps it on the grid for hours of daylight
    trials_a_day: float = 0.0  # the owner flicks the switch to and fro
    # Sensor
    measures: Measures = "net"
    interval_s: float = 1.0
    jitter: float = 0.0
    averaging: bool = False  # a reading is the mean since the last one
    noise_amps: float = 0.04
    noise_volts: float = 0.008
    ripple: float = 0.005  # of the load's current
    offset_amps: float = 0.0
    drift_amps: float = 0.0
    dead_band_amps: float = 0.0  # less than this reads as zero
    resolution_amps: float = 0.01
    resolution_volts: float = 0.004
    volts_lag_s: float = 0.0
    gaps_a_day: float = 0.0
    glitches_a_day: float = 0.0


POND = Plant()
