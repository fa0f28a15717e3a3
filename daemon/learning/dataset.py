"""What a retrain learns from: the last weeks, and the older labels that say more than hindsight does."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import Measures, State
from ...drivers.recording import Recording
from ...models.training.teaching import TrainingPeriod, period_from
from ..store import hindsight, samples, timeline
from ..store.database import Database
from ..store.timeline import STOPPED, Timeline
from .disputes import believed
from .model_history import Range
from .readings import read_hours
from .settling import start_of_sensor_s

APART_S = 1.0
MAX_DAYS, MAX_ROWS = 28, 1_220_000  # 14 days at a reading a second
MAX_OLDER_ROWS = 250_000
LEAST_LABEL_S = 120  # of an older label, where it says more than hindsight
MARGIN_HOURS = 1  # either side of an older label, read in full
LEAD_IN_HOURS, LEAD_IN_APART_S = 72, 30.0  # before that, in outline: the inputs remember three days


def read_periods(db: Database, measures: Measures) -> list[TrainingPeriod]:
    """The last one holds the recent days. Only settled time is read, since labels are checked against hindsight."""
    if (until_s := hindsight.end_s(db)) is None:
        return []
    last_hour = int(until_s // HOUR_S)
    rows = {hour: min(count, round(HOUR_S / APART_S)) for hour, count in samples.count_by_hour(db).items()}
    newest_first = np.cumsum([rows.get(last_hour - back, 0) for back in range(MAX_DAYS * 24)])
    since_s: float = (last_hour + 1 - int(np.searchsorted(newest_first, MAX_ROWS, "right"))) * HOUR_S
    first_s = start_of_sensor_s(db, measures)
    since_s = max(since_s, first_s)
    recent = Recording.join(read_hours(db, since_s, until_s, measures, APART_S))
    if not len(recent):
        return []
    return [*_older_periods(db, measures, (first_s, since_s), rows), _period(db, recent)]


def last_days(db: Database, measures: Measures, days: int) -> Recording:
    """With the states that they would be learned as."""
    until_s = hindsight.end_s(db) or 0
    readings = Recording.join(read_hours(db, until_s - days * DAY_S, until_s, measures, APART_S))
    return _period(db, readings).readings if len(readings) else readings


def _period(db: Database, readings: Recording, taught: Timeline | None = None) -> TrainingPeriod:
    """With `taught`, the readings outside it are only history. So are those of a stopped pump."""
    range_s = readings.times[0], readings.times[-1] + 1
    said, guesses = believed(db, *range_s).at(readings.times), timeline.settled(db, *range_s).at(readings.times)
    sure = timeline.settled(db, *range_s, hindsight.SURE).covers(readings.times)
    history = (said == STOPPED) | (~taught.covers(readings.times) if taught else False)
    said[history], sure[history] = State.UNKNOWN, False
    return period_from(replace(readings, states=said), guesses, sure)


def _older_periods(db: Database, measures: Measures, range_s: Range, rows: dict[int, int]) -> list[TrainingPeriod]:
    _, until_s = range_s
    said, sure = believed(db, *range_s), timeline.settled(db, *range_s, hindsight.SURE)
    informative = [*said.where_unlike(sure).stretches(), *said.outside(sure).stretches()]
    apart_s: dict[int, float] = {}  # for each hour that is read
    for start_s, end_s, state in sorted(informative, reverse=True):
        if state != STOPPED and min(end_s, until_s) - start_s > LEAST_LABEL_S:
            first = int(start_s // HOUR_S) - MARGIN_HOURS
            end = int(min(end_s + (MARGIN_HOURS + 1) * HOUR_S, until_s) // HOUR_S)
            wanted = dict.fromkeys(range(first - LEAD_IN_HOURS, first), LEAD_IN_APART_S) | apart_s
            wanted |= dict.fromkeys(range(max(first, end - DAY_S // HOUR_S), end), APART_S)
            if sum(min(rows.get(hour, 0), HOUR_S / each_s) for hour, each_s in wanted.items()) > MAX_OLDER_ROWS:
                break
            apart_s = wanted
    in_full = _covering(hour for hour in apart_s if apart_s[hour] == APART_S)
    periods = []
    for start_s, end_s, _ in _covering(apart_s).stretches():
        readings = Recording.join(
            part
            for hour in range(int(start_s // HOUR_S), int(end_s // HOUR_S))
            for part in read_hours(db, hour * HOUR_S, (hour + 1) * HOUR_S, measures, apart_s[hour])
        )
        periods += [_period(db, readings, in_full)] if len(readings) else []
    return periods


def _covering(hours: Iterable[int]) -> Timeline:
    return Timeline.covering([(hour * HOUR_S, (hour + 1) * HOUR_S) for hour in hours])
