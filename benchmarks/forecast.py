"""By how many minutes the forecast misses a switch to the grid, beside the charge left over the present current.

    python benchmarks/forecast.py [PONDS [FIRST_SEED]]

Each is asked one, two and three hours before each true switch, from the fifth day on, if the pump was on the battery
all that while. Saying nothing counts as an endless miss. Both go by the same estimate of the charge that is left.
"""

import bisect
import math
import sys
from dataclasses import replace

import numpy as np
from pond_minutes import FIRST_SEED, random_pond, recorded_sites, simulated_site

from pondpower.drivers.durations import DAY_S, HOUR_S
from pondpower.models.forecast.routine import Routine
from pondpower.models.forecast.to_grid import Forecaster

DAYS, UNSCORED_DAYS = 16, 4
AMPLE = {"capacity_h": 30, "panel_ratio": 5, "max_charge_ratio": 5}  # so that some nights are lasted
NIGHT_S = 8 * HOUR_S  # a switch that comes this soon after "should last the night" proves it wrong


def time_to_go_s(routine):
    """As a battery monitor shows it."""
    left, amps = routine.cut_off and routine.cut_off.left(routine.recent), routine.recent.last.amps
    return left.amp_hours / -amps * HOUR_S if left and amps < 0 else math.inf


def score(site):
    """Both misses for each question, and whether each hour's "should last the night" held."""
    routine, scored_s = Routine("net"), site.start_s + UNSCORED_DAYS * DAY_S
    forecaster, switches_s = Forecaster(routine), [end_s for _, end_s in site.spells]
    asked = [(end_s - hours * HOUR_S, start_s, end_s) for start_s, end_s in site.spells for hours in (3, 2, 1)]
    asked = [(asked_s, end_s) for asked_s, start_s, end_s in asked if asked_s >= start_s and end_s > scored_s][::-1]
    misses, nights = [], []
    for known_s, minute in site.minutes:
        while asked and asked[-1][0] < known_s:
            asked_s, end_s = asked.pop()
            said_s = forecaster.forecast.to_grid_s or math.inf, asked_s + time_to_go_s(routine)
            misses.append([abs(time_s - end_s) / 60 for time_s in said_s])
        if routine.add(minute):
            forecaster.update()
        if forecaster.forecast.lasts_the_night and minute.number % 60 == 0 and known_s > scored_s:
            nights.append(bisect.bisect(switches_s, known_s) == bisect.bisect(switches_s, known_s + NIGHT_S))
    return misses, nights


def report(name, scores):
    misses, nights = ([item for found in scores for item in found[part]] for part in (0, 1))
    line = f"{name:26}{len(misses):6}"
    for some in np.array(misses).T:
        line += f"{np.median(some):9.1f}{np.mean(some <= 30):8.1%}{np.mean(np.isinf(some)):8.0%}"
    print(line + (f"{np.mean(nights):8.1%} of {len(nights)}" if nights else ""), flush=True)


def main(ponds=45, first_seed=FIRST_SEED):
    print(f"{'':32}{'forecast':>25}{'charge over current':>25}")
    print(f"{'':26}{'asked':>6}" + f"{'median':>9}{'in 30':>8}{'silent':>8}" * 2 + "   lasted the night")
    kinds = {}
    for name, kind, site in recorded_sites():
        kinds.setdefault(kind, []).append(score(site))
        report(name, kinds[kind][-1:])
    for kind, scores in kinds.items():
        report(f"all {kind}", scores)
    seeds = range(first_seed, first_seed + ponds)
    for name, plants in {
        "random ponds": map(random_pond, seeds),
        "with hands and outages": (random_pond(seed, by_hand=True) for seed in seeds[: ponds // 3]),
        "with ample batteries": (replace(random_pond(seed), **AMPLE) for seed in seeds[: ponds // 3]),
    }.items():
        report(name, [score(simulated_site(plant, DAYS)) for plant in plants])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
