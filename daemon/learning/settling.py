"""Runs hindsight over the stored days that are new, or that later readings shed more light on."""

import zlib
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from ...drivers.durations import DAY_S
from ...drivers.reading import Measures, State
from ...drivers.recording import Recording
from ...models.hindsight import Settled, settle
from ...models.inputs.both_ways import PIECES_AHEAD
from ..gaps import unbroken
from ..store import hindsight, samples, summaries
from ..store.blocks import edges
from ..store.database import Database
from ..store.hindsight import LIKELIER, PROBABLE, SURE, Row
from ..store.units import just_after
from .readings import read_hours

APART_S = 5  # faster readings make hindsight no better. Each switch is then put on its very sample
WARM_UP_DAYS = 6
MAX_DAYS_AT_ONCE = 120  # so that a restart loses little work
KINDS = ("net", "load", "magnitude", "discharge")  # stored by position, as a basis's remainder: never reorder
ONE_SIDED = 0.1  # a current the other way that stays under this share is only noise
GRADES = np.array([LIKELIER, PROBABLE, SURE])


def settle_history(db: Database, measures: Measures, until_s: float) -> None:
    """Later readings are looked at, but are not settled yet."""
    wanted, stored = _bases(db, measures, until_s), hindsight.bases(db)
    left_alone = samples.thinned_days(db) | _days_of_other_sensors(db, measures)
    due = sorted(day for day in {*wanted, *stored} - left_alone if wanted.get(day) != stored.get(day))
    for days in reversed(list(_groups(due))):
        since_s, end_s = (days[0] - WARM_UP_DAYS) * DAY_S, (days[-1] + 1 + PIECES_AHEAD) * DAY_S
        pieces = settle(_in_days(read_hours(db, since_s, end_s, measures, APART_S)), measures)
        rows = list(_rows(db, pieces))
        enough = sum(row.end_s - row.start_s for row in rows) >= hindsight.LEAST_S
        rows = [row._replace(end_s=min(row.end_s, until_s)) for row in rows if enough and row.start_s < until_s]
        if rows or stored.keys() & days:
            hindsight.replace_days(db, rows, {day: wanted.get(day, 0) for day in days})


def start_of_sensor_s(db: Database, measures: Measures) -> float:
    """After the last day of another kind of sensor."""
    return (max(_days_of_other_sensors(db, measures), default=-1) + 1) * DAY_S


def _days_of_other_sensors(db: Database, measures: Measures) -> set[int]:
    """Those that were settled as another kind, unless the current's signs show that this was a wrong setting."""
    days = summaries.read(db, DAY_S, 0, np.inf)
    least_a = ONE_SIDED * np.maximum(days.amps.highs, -days.amps.lows)
    fit = ((days.amps.highs > least_a) == (measures in ("net", "magnitude"))) & (
        (days.amps.lows < -least_a) == (measures != "magnitude")
    )
    others = {day for day, basis in hindsight.bases(db).items() if KINDS[basis % len(KINDS)] != measures}
    return others - set((days.starts_s[fit] // DAY_S).astype(int).tolist())


def _bases(db: Database, measures: Measures, until_s: float) -> dict[int, int]:
    """For each day, a number that changes once it, or a day that hindsight sees from it, has gained readings."""
    days = summaries.read(db, DAY_S, 0, np.inf)
    counts = dict(zip((days.starts_s // DAY_S).astype(int).tolist(), days.counts.astype(int).tolist(), strict=True))

    def basis(day: int) -> int:
        near = [counts.get(other, 0) for other in range(day - 1, day + 1 + PIECES_AHEAD)]
        checksum = zlib.crc32(repr([int(min(until_s, (day + 1) * DAY_S)), *near]).encode())
        return checksum * len(KINDS) + KINDS.index(measures)

    return {day: basis(day) for day in counts if day * DAY_S < until_s}


def _groups(days: list[int]) -> Iterator[list[int]]:
    """Days that are near enough to be read in one go."""
    group: list[int] = []
    for day in days:
        if group and (day - group[-1] > WARM_UP_DAYS or day - group[0] >= MAX_DAYS_AT_ONCE):
            yield group
            group = []
        group.append(day)
    if group:
        yield group


def _in_days(hours: Iterator[Recording]) -> Iterator[Recording]:
    for first in hours:
        yield Recording.join([first, *(hour for _, hour in zip(range(23), hours, strict=False))])


def _rows(db: Database, pieces: Iterator[Settled]) -> Iterator[Row]:
    """Runs of one state and one grade of certainty. Nothing is said of a gap."""
    for piece, following in pairwise(chain(pieces, [None])):
        assert piece
        times_s, states = piece.readings.times, piece.states
        beyond_s = following.readings.times[0] if following else np.inf
        next_states = np.append(states[1:], following.states[0] if following else states[-1])
        ends_s = np.append(times_s[1:], beyond_s)
        lasts = unbroken(np.append(times_s, beyond_s)) if following else np.append(unbroken(times_s), False)
        percent = 100 * np.where(states == State.BATTERY, piece.probabilities, 1 - piece.probabilities)
        grades = GRADES[np.searchsorted(GRADES[1:], percent, "right")]
        for first, end in pairwise(edges(np.cumsum(np.append(0, ~lasts[:-1])) * 1000 + grades * 2 + states)):
            last, state, grade = end - 1, int(states[first]), int(grades[first])
            end_s = float(ends_s[last]) if lasts[last] else just_after(times_s[last])
            switch_s = _step_s(db, times_s[last], end_s) if lasts[last] and next_states[last] != state else end_s
            yield Row(float(times_s[first]), switch_s, state, grade)
            if switch_s < end_s:
                yield Row(switch_s, end_s, 1 - state, grade)


def _step_s(db: Database, before_s: float, after_s: float) -> float:
    """Where the current changed most, among the readings that hindsight skipped."""
    near = samples.read(db, before_s, just_after(after_s))
    return float(near.times[1 + np.abs(np.diff(near.amps)).argmax()]) if len(near) > 2 else after_s
