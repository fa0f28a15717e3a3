"""What the benchmarks of the forecast and of a stopped pump share: sites minute by minute, as the daemon sees them."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from pondpower.drivers.recording import Recording
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.drivers.wiring_check import impossible_rows
from pondpower.models.detector import Detector
from pondpower.models.forecast.minutes import MinuteMeans
from pondpower.models.modelfile import shipped_model

FIRST_SEED = 7_100_000_000  # past every seed that was trained or tuned on
FASTEST_S = 10  # both work on the mean of each minute, so a faster sensor would only make the run longer


class Site(NamedTuple):
    minutes: list  # each after the time at which it is known
    spells: list  # when the pump truly went to the battery, and then to the grid
    start_s: float


def random_pond(seed, by_hand=False):
    """Unless `by_hand`, nothing but its own transfer switch moves the pump."""
    pond = random_plant(seed, "net", "pond")
    pond = replace(pond, interval_s=max(pond.interval_s, FASTEST_S))
    return pond if by_hand else replace(pond, overrides_a_day=0, trials_a_day=0)


def minutes_of(recording, detector, means):
    good = recording[~impossible_rows(recording.volts, recording.amps)]
    states, _ = detector.run(good.times, good.volts, good.amps)
    return [(float(good.times[row]), minute) for row, minute in means.run(good.times, good.volts, good.amps, states)]


def site_of(recording):
    times, changes = recording.times, np.diff(recording.states, prepend=0)
    spells = list(zip(times[changes > 0].tolist(), times[changes < 0].tolist(), strict=False))
    return Site(minutes_of(recording, Detector(shipped_model()), MinuteMeans()), spells, float(times[0]))


def simulated_site(pond, days):
    return site_of(simulate(pond, days))


def recorded_sites():
    """The name, kind and site of each recording that has a signed current, if PONDPOWER_TEST_DATA names any."""
    folder = Path(os.environ.get("PONDPOWER_TEST_DATA", "")) / "recordings"
    for name, entry in json.loads((folder / "index.json").read_text()).items() if folder.is_dir() else ():
        if entry["measures"] == "net":
            times, volts, amps, states = np.loadtxt(folder / f"{name}.csv.gz", delimiter=",", skiprows=1).T.copy()
            yield name, entry["kind"], site_of(Recording(times, volts, amps, states.astype(np.int8)))
