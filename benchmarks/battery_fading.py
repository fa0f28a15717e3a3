"""How often `battery_fading` is raised on random simulated ponds, by what happens to them after a month.

The store holds the true source, and the battery is assessed every other day. The thresholds were chosen
on seeds under 2000. Usage: battery_fading.py [PONDS [FIRST_SEED [MEASURES]]]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from pondpower.daemon.access import open_store
from pondpower.daemon.reports.battery import health
from pondpower.daemon.store import samples
from pondpower.daemon.store.blocks import Samples
from pondpower.daemon.store.database import transaction
from pondpower.drivers.durations import DAY_S
from pondpower.drivers.simulator.battery import TABLE_STEPS, Battery
from pondpower.drivers.simulator.plant import START_S
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant

BEFORE_DAYS, AFTER_DAYS = 30, 30
INTERVAL_S = 60
CHECKED = range(0, AFTER_DAYS + 1, 2)


def other_pump(plant, factor):
    """The plant gives its parts as multiples of the pump, so they are scaled back to stay as they were."""
    ratios = ("panel_ratio", "capacity_h", "max_charge_ratio", "grid_charge_ratio", "dc_load_ratio")
    changes = {name: getattr(plant, name) / factor for name in ratios}
    changes |= {name: getattr(plant, name) * factor for name in ("pump_watts", "sag", "slow_sag", "surface_charge")}
    other = replace(plant, **changes)
    if plant.control != "voltage":
        return other
    # The switch keeps its cut-off, which another sag reaches at another charge.
    battery = Battery(plant)
    resting_v = battery.resting_v[int(plant.off_charge * TABLE_STEPS)] + battery.off_v - Battery(other).off_v
    return replace(other, off_charge=float(np.searchsorted(battery.resting_v, resting_v)) / TABLE_STEPS)


CHANGES = {
    "35% of the capacity is lost": lambda plant: replace(plant, capacity_h=plant.capacity_h * 0.65),
    "half the capacity is lost": lambda plant: replace(plant, capacity_h=plant.capacity_h * 0.5),
    "10% of the capacity is lost": lambda plant: replace(plant, capacity_h=plant.capacity_h * 0.9),
    "nothing changes": lambda plant: plant,
    "a dirty panel gives 60%": lambda plant: replace(plant, panel_ratio=plant.panel_ratio * 0.6),
    "short, dull days": lambda plant: replace(plant, cloudiness=1, daylight_h=plant.daylight_h * 0.7),
    "a pump of half the size": lambda plant: other_pump(plant, 0.5),
    "a pump of twice the size": lambda plant: other_pump(plant, 2),
    "a hand on the switch, twice a day": lambda plant: replace(plant, overrides_a_day=2, holds_a_day=1),
}


def add(db, recording):
    sound = (recording.volts > 2) & (np.abs(recording.volts / np.median(recording.volts) - 1) < 0.5)
    states = recording.states
    with transaction(db):
        made = Samples.of(recording.times, recording.volts, recording.amps, states, states)
        samples.add(db, made[sound], 1, 5 * INTERVAL_S)


def watch(plant, before, changed):
    """Whether a capacity showed before the change, and the days from it until the problem was raised, if it was."""
    change_s = START_S + BEFORE_DAYS * DAY_S
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder)) as db:
        db.execute("PRAGMA synchronous = OFF")
        add(db, before)
        add(db, simulate(changed, AFTER_DAYS, change_s))
        days = [health(db, plant.measures, change_s + day * DAY_S, keep=True) for day in CHECKED]
    return bool(days[0].share), next((day for day, found in zip(CHECKED, days, strict=True) if found.fading), None)


def main(ponds=40, first_seed=2000, measures="net"):
    results = {name: [] for name in CHANGES}
    for seed in range(int(first_seed), int(first_seed) + int(ponds)):
        plant = replace(random_plant(seed, measures, "pond"), interval_s=INTERVAL_S, averaging=False)
        before = simulate(plant, BEFORE_DAYS)
        for name, change in CHANGES.items():
            results[name].append((seed, *watch(plant, before, change(plant))))
    for name, found in results.items():
        days = [day for _, _, day in found if day is not None]
        measured = [day is not None for _, shown, day in found if shown]
        after = f", after a median of {np.median(days):.0f} days" if days else ""
        print(f"{name}: raised on {len(days)} of {len(found)} ponds{after}", end="; ")
        print(f"on {sum(measured)} of the {len(measured)} whose first month showed a trend")


if __name__ == "__main__":
    main(*sys.argv[1:])
