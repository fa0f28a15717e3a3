"""What the benchmarks of the forecast and of a stopped pump share: random ponds, as the daemon sees them."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from dataclasses import replace

from pondpower.drivers.simulator.sites import random_plant
from pondpower.drivers.wiring_check import impossible_rows

FIRST_SEED = 3_100_000_000  # past every seed that was trained or tuned on
FASTEST_S = 5  # both work on the mean of each minute, so a faster sensor would only make the run longer


def random_pond(seed, by_hand=False):
    """Unless `by_hand`, nothing but its own transfer switch moves the pump."""
    pond = random_plant(seed, "net", "pond")
    pond = replace(pond, interval_s=max(pond.interval_s, FASTEST_S))
    return pond if by_hand else replace(pond, overrides_a_day=0, trials_a_day=0)


def minutes_of(recording, detector, means):
    """The minutes that end within the recording, each after the time at which it is known."""
    good = recording[~impossible_rows(recording.volts, recording.amps)]
    states, _ = detector.run(good.times, good.volts, good.amps)
    return [(float(good.times[row]), minute) for row, minute in means.run(good.times, good.volts, good.amps, states)]
