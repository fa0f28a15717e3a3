"""The stored samples that are worth training on: labelled ones, with the history that leads up to them."""

import math
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...drivers.errors import InputError
from ...drivers.reading import State
from ...drivers.recording import Recording
from ..access import open_store
from ..store import samples, timeline
from ..store.database import Database
from ..store.timeline import Timeline
from ..times import HOUR_S
from .registry import Range

MAX_ROWS = 1_200_000  # the owner's labels come first, then the newest automatic ones
WARM_UP_S = 10 * 60  # before a label, read in full
LEAD_IN_HOURS = 12  # before that, read sparsely: the slow features need only the outline
LEAD_IN_ROWS = 360  # an hour


def stored_dataset(data_dir: Path) -> list[Recording]:
    with open_store(data_dir) as db:
        dataset = read_dataset(db)
    if not dataset:
        raise InputError("nothing is labelled yet. Start with `pondpower review`")
    return dataset


def read_dataset(db: Database) -> list[Recording]:
    labelled = timeline.labelled(db)
    counts = samples.count_by_hour(db)
    strides: dict[int, int] = {}  # for each hour that is read, one sample in how many
    rows = 0
    for wanted in (timeline.labelled(db, owner_only=True), labelled):
        for start_s, end_s, _ in reversed(wanted.stretches()):
            first = int((start_s - WARM_UP_S) // HOUR_S)
            for hour in range(math.ceil(end_s / HOUR_S) - 1, first - LEAD_IN_HOURS - 1, -1):
                count = counts.get(hour, 0)
                stride = 1 if hour >= first else max(count // LEAD_IN_ROWS, 1)
                more = count // stride - (count // strides[hour] if hour in strides else 0)
                if more > 0 and rows + more <= MAX_ROWS:
                    strides[hour] = stride
                    rows += more
    chosen = Timeline.covering([(hour * HOUR_S, (hour + 1) * HOUR_S) for hour in strides])
    dataset = [
        recording
        for part in chosen.stretches()
        for recording in _read(db, (part.start_s, part.end_s), labelled, strides)
    ]
    return [recording for recording in dataset if (recording.states != State.UNKNOWN).any()]


def _read(db: Database, times_s: Range, labelled: Timeline, strides: dict[int, int]) -> list[Recording]:
    """Where the clock went back, two runs share the same times and a label cannot say which it meant."""
    parts: list[Recording] = []
    breaks = [0]
    for block in samples.blocks(db, *times_s):
        stride = strides[int(block.samples.times[0] // HOUR_S)]
        if not len(found := block.samples[block.samples.trusted][::stride]):
            continue
        part = Recording(found.times, found.volts, found.amps, labelled.at(found.times))
        if stride > 1:
            part.states[:] = State.UNKNOWN
        if parts and part.times[0] <= parts[-1].times[-1]:
            part.states[part.times <= parts[-1].times[-1]] = State.UNKNOWN
            parts[-1].states[parts[-1].times >= part.times[0]] = State.UNKNOWN
            breaks.append(len(parts))
        parts.append(part)
    return [Recording.join(parts[first:last]) for first, last in pairwise([*breaks, len(parts)]) if parts]


def within(recording: Recording, ranges: list[Range]) -> Recording:
    """The same readings, keeping only the labels inside `ranges`."""
    states = np.where(Timeline.covering(ranges).covers(recording.times), recording.states, np.int8(State.UNKNOWN))
    return Recording(recording.times, recording.volts, recording.amps, states)
