"""How many stopped pumps are caught within ten minutes, and how often a healthy pond raises the alarm.

    python benchmarks/stopped_pump.py [PONDS [DAYS [FIRST_SEED]]]

Each random pond runs untouched, for the false alarms. From the fifth day on, some days are also run again with the pump
jammed, at a random moment at which the battery had been draining for five minutes with an hour or more to go.
Any other loads go on running. There is no smart plug.
"""

import copy
import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from pond_minutes import FIRST_SEED, minutes_of, random_pond, recorded_sites

from pondpower.drivers.durations import DAY_S, HOUR_S
from pondpower.drivers.simulator import loads, readings, sky
from pondpower.drivers.simulator.battery import Battery
from pondpower.drivers.simulator.curves import Curve
from pondpower.drivers.simulator.plant import START_S
from pondpower.models.detector import Detector
from pondpower.models.forecast.minutes import MinuteMeans
from pondpower.models.forecast.routine import Routine
from pondpower.models.forecast.stopped_pump import StopDetector
from pondpower.models.modelfile import shipped_model

UNSCORED_DAYS, JAM_EVERY_DAYS, IN_TIME_S = 4, 3, 600
LEAST_DRAIN, DARK = 0.1, 0.02  # of the pump's current, and of its power from the panel


def day_of(pond, battery, day, jam_s=None):
    """The readings and the sun. It moves `battery` on by a day."""
    healthy_load, true_sun, suns = loads.switched_load, sky.sun, []

    def sun(plant, rng):
        suns.append(true_sun(plant, rng))
        return suns[0]

    def load(plant, rng):
        others = healthy_load(replace(plant, pump_wander=0), copy.deepcopy(rng))
        whole = healthy_load(plant, rng)
        knots_s = np.union1d(whole.knots_s, [jam_s % DAY_S - 1e-3, jam_s % DAY_S])
        running = knots_s < jam_s % DAY_S
        return Curve(knots_s, np.where(running, whole.at(knots_s), others.at(knots_s) - plant.pump_watts))

    with (
        patch.object(readings, "Battery", return_value=battery),
        patch.object(sky, "sun", sun),
        patch.object(loads, "switched_load", load if jam_s else healthy_load),
    ):
        return readings.simulate(pond, 1, START_S + day * DAY_S), suns[0]


def pick_jam(today, pump_amps, rng):
    for time_s in rng.uniform(today.times[0] + 300, today.times[-1] - HOUR_S, 200) if len(today) else ():
        first, now, soon, later = np.searchsorted(today.times, time_s + np.array([-301, 0, IN_TIME_S, HOUR_S]))
        if first < now < soon and today.states[first : later + 1].all():
            shares = -today.amps[first:now] / pump_amps
            if min(part.mean() for part in np.array_split(shares, min(len(shares), 5))) > LEAST_DRAIN:
                return time_s
    return None


def run_pond(seed, days):
    """Its healthy minutes. For each jam, its time, its kind, and the minutes that would have followed."""
    pond, rng = random_pond(seed), np.random.default_rng(seed)
    battery, detector, means = Battery(pond), Detector(shipped_model()), MinuteMeans()
    minutes, jams = [], []
    for day in range(days):
        at_midnight, memory = (copy.copy(battery), copy.copy(means)), detector.memory()
        today, sun = day_of(pond, battery, day)
        minutes += minutes_of(today, detector, means)
        due = day >= UNSCORED_DAYS and (day - UNSCORED_DAYS) % JAM_EVERY_DAYS == 0
        if due and (jam_s := pick_jam(today, battery.pump_amps, rng)):
            jammed, _ = day_of(pond, at_midnight[0], day, jam_s)
            jammed = jammed[jammed.times <= jam_s + IN_TIME_S]
            after = minutes_of(jammed, Detector(shipped_model(), memory=memory), at_midnight[1])
            dark = sun.at(jam_s % DAY_S) < DARK * pond.pump_watts
            kind = (
                "in daylight" if not dark else "in the dark" + ", read less than once a minute" * (pond.interval_s > 60)
            )
            jams.append((jam_s, kind, [minute for known_s, minute in after if known_s > jam_s]))
    return minutes, jams


def follow(minutes, jams=()):
    """The false alarms, and for each jam its kind and whether it was caught."""
    routine = Routine("net")
    watch, waiting, alarms, caught = StopDetector(routine), list(jams), set(), []
    for known_s, minute in minutes:
        if waiting and waiting[0][0] < known_s:
            _, kind, after = waiting.pop(0)
            caught.append((kind, any(stops(*copy.deepcopy((routine, watch)), after))))
        alarms.update(stops(routine, watch, [minute]))
    return alarms, caught


def stops(routine, watch, minutes):
    for minute in minutes:
        if routine.add(minute):
            watch.update()
            if watch.stop:
                yield watch.stop


def report(results, days):
    jams = [jam for _, found in results for jam in found]
    for name in "all", *sorted({kind for kind, _ in jams}):
        caught = [in_time for kind, in_time in jams if name in ("all", kind)]
        print(f"caught, {name}: {np.mean(caught):.1%} of {len(caught)}")
    counts, years = [len(alarms) for alarms, _ in results], len(results) * days / 365
    print(f"false alarms: {sum(counts)} in {years:.1f} years, on {np.count_nonzero(counts)} of {len(counts)} ponds")


def main(ponds=80, days=30, first_seed=FIRST_SEED + 1000):
    report([follow(*run_pond(first_seed + k, days)) for k in range(ponds)], days)
    for name, _, site in recorded_sites():
        print(f"{name}: {len(follow(site.minutes)[0])} alarms in {len(site.minutes) / 1440:.0f} days of readings")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
