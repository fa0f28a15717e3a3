"""The stored samples that are worth training on: labelled ones, with the history that leads up to them."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from ...drivers.errors import InputError
from ...drivers.reading import MILLI, State
from ...drivers.recording import Recording
from ..control import catch_up
from ..store import samples, timeline
from ..store.database import Database, open_store
from ..store.samples import HOUR_MS
from ..store.timeline import Timeline

Range = tuple[int, int]

MAX_ROWS = 1_200_000  # the owner's labels come first, then the newest automatic ones
WARM_UP_MS = 10 * 60_000  # before a label, read in full
LEAD_IN_HOURS = 12  # before that, read sparsely: the slow features need only the outline
LEAD_IN_ROWS = 360  # an hour


def stored_dataset(data_dir: Path) -> list[Recording]:
    catch_up(data_dir)
    with open_store(data_dir) as db:
        lessons = read_lessons(db)
    if not lessons:
        raise InputError("nothing is labelled yet. Start with `pondpower review`")
    return lessons


def read_lessons(db: Database) -> list[Recording]:
    told = timeline.labelled(db)
    counts = samples.count_by_hour(db)
    strides: dict[int, int] = {}  # for each hour that is read, one sample in how many
    rows = 0
    for wanted in (timeline.labelled(db, owner_only=True), told):
        for start_ms, end_ms, _ in reversed(wanted.stretches()):
            first = (start_ms - WARM_UP_MS) // HOUR_MS
            for hour in range((end_ms - 1) // HOUR_MS, first - LEAD_IN_HOURS - 1, -1):
                count = counts.get(hour, 0)
                stride = 1 if hour >= first else max(count // LEAD_IN_ROWS, 1)
                more = count // stride - (count // strides[hour] if hour in strides else 0)
                if more > 0 and rows + more <= MAX_ROWS:
                    strides[hour] = stride
                    rows += more
    chosen = Timeline.of([(hour * HOUR_MS, (hour + 1) * HOUR_MS, 1) for hour in strides])
    lessons = [lesson for part in chosen.stretches() for lesson in _read(db, part[:2], told, strides)]
    return [lesson for lesson in lessons if (lesson.states != State.UNKNOWN).any()]


def _read(db: Database, times_ms: Range, told: Timeline, strides: dict[int, int]) -> list[Recording]:
    """Where the clock went back, two runs share the same times and a label cannot say which it meant."""
    parts: list[Recording] = []
    breaks = [0]
    for block in samples.blocks(db, *times_ms):
        stride = strides[int(block.samples.time_ms[0]) // HOUR_MS]
        found = block.samples[::stride]
        part = Recording(
            found.time_ms / MILLI, found.millivolts / MILLI, found.milliamps / MILLI, told.at(found.time_ms)
        )
        if stride > 1:
            part.states[:] = State.UNKNOWN
        if parts and part.times[0] <= parts[-1].times[-1]:
            part.states[part.times <= parts[-1].times[-1]] = State.UNKNOWN
            parts[-1].states[parts[-1].times >= part.times[0]] = State.UNKNOWN
            breaks.append(len(parts))
        parts.append(part)
    return [Recording.join(parts[first:last]) for first, last in pairwise([*breaks, len(parts)])]


def within(lesson: Recording, ranges: list[Range]) -> Recording:
    """The same readings, keeping only the labels inside `ranges`."""
    inside = Timeline.of([(*found, 1) for found in ranges]).at(np.rint(lesson.times * MILLI).astype(np.int64)) == 1
    return Recording(lesson.times, lesson.volts, lesson.amps, np.where(inside, lesson.states, np.int8(State.UNKNOWN)))
