"""Stored samples as hindsight and training take them: sound, in order, and no faster than is needed."""

from collections.abc import Iterator
from itertools import combinations, groupby

import numpy as np

from ...drivers.durations import HOUR_S
from ...drivers.reading import Measures, State
from ...drivers.recording import Recording
from ..store import import_notes, samples
from ..store.blocks import Samples
from ..store.database import Database

LONG_WAIT = 3  # times the usual one. The readings either side of it are kept, so that a gap stays where it was


def read_hours(db: Database, since_s: float, until_s: float, measures: Measures, apart_s: float) -> Iterator[Recording]:
    """Of a sensor that reads faster, one reading is taken about every `apart_s`. They have no states."""
    foreign, last_s = import_notes.runs_of_other_sensors(db, measures), -np.inf
    blocks = (block for block in samples.blocks(db, since_s, until_s) if block.run not in foreign)
    for _, group in groupby(blocks, lambda block: block.samples.time_ms[0] // 1000 // HOUR_S):
        hour = _in_order(list(group))
        hour = _every(hour[hour.trusted & (hour.times > last_s)], apart_s)
        if len(hour):
            last_s = hour.times[-1]
            yield Recording(hour.times, hour.volts, hour.amps, np.full(len(hour), State.UNKNOWN, np.int8))


def _in_order(blocks: list[samples.Block]) -> Samples:
    """Where the clock went back, two runs share the same times and nothing can say which is meant."""
    hour = Samples.join(block.samples for block in blocks)
    if (np.diff(hour.time_ms) > 0).all():
        return hour
    for one, other in combinations([block.samples.time_ms for block in blocks if block.run >= 0], 2):
        hour = hour[(hour.time_ms < max(one[0], other[0])) | (hour.time_ms > min(one[-1], other[-1]))]
    return hour[np.unique(hour.time_ms, return_index=True)[1]]


def _every(hour: Samples, apart_s: float) -> Samples:
    if len(hour) < 2:
        return hour
    waits_s = np.diff(hour.times)
    usual_s = float(np.median(waits_s))
    stride = max(int(apart_s / usual_s + 0.25), 1)
    kept = np.zeros(len(hour), np.bool_)
    kept[::stride] = kept[-1] = True
    before_gaps = np.flatnonzero(waits_s > LONG_WAIT * usual_s)
    kept[before_gaps] = kept[before_gaps + 1] = True
    return hour[kept]
