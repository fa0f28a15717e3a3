"""Learning the site again from the stored samples, after a restart or an import."""

import logging
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from ...drivers.durations import DAY_S, HOUR_S, MINUTE_S
from ...drivers.reading import Measures, State
from ...models.forecast.minutes import DAY_MINUTES, Minute, MinuteMeans
from ...models.forecast.recent import DAYS
from ...models.forecast.routine import KEPT
from ..store import flips, samples
from ..store.database import Database
from .outlook import SiteHabits
from .recorder import Recorder
from .state import LiveState
from .writer import Job, Writer

log = logging.getLogger(__name__)

OLDEST_S = 180 * DAY_S


class Recaller:
    """Starts a `Recall` when one is due, and hands its result to the outlook. Sampling goes on meanwhile."""

    def __init__(self, measures: Measures, live: LiveState, recorder: Recorder, writer: Writer) -> None:
        self.due = True
        self._measures, self._live, self._recorder, self._writer = measures, live, recorder, writer
        self._imports = 0

    def start_if_due(self, now_s: float) -> None:
        live, imports = self._live, self._writer.housekeeping.findings.imports
        if not self.due and imports == self._imports:
            return
        self.due, self._imports = False, imports
        meanwhile = live.outlook.start_recall()

        def done(recalled: SiteHabits | None) -> None:
            with live.lock:
                if live.outlook.meanwhile is meanwhile:  # or a newer recall has been asked for
                    live.outlook.take_up(recalled)

        job = Recall(self._measures, now_s // MINUTE_S * MINUTE_S, self._writer.schedule, done)
        schedule = self._recorder.after_flush if live.samples > 1 else self._writer.schedule
        if not schedule(job):
            done(None)


class Recall:
    """A job for the writer's thread. It reads a day at each turn, so that no flip waits long behind it."""

    def __init__(
        self,
        measures: Measures,
        until_s: float,
        schedule: Callable[[Job], bool],
        done: Callable[[SiteHabits | None], None],
    ) -> None:
        """`done` is called once, with None if the store could not be read."""
        self._until_s, self._schedule, self._done = until_s, schedule, done
        self._habits = SiteHabits(measures)
        self._db: Database | None = None
        self._minutes: Iterator[Minute] = iter(())

    def __call__(self, db: Database | None) -> None:
        finished = goes_on = False
        try:
            if db:
                if db is not self._db:  # after a repair it starts again, and minutes that were seen are skipped
                    self._db, self._minutes = db, _stored_minutes(db, self._habits.routine.measures, self._until_s)
                day = list(islice(self._minutes, DAY_MINUTES))
                self._follow(day)
                finished = len(day) < DAY_MINUTES
                goes_on = not finished and self._schedule(self)
        finally:
            if not goes_on:
                self._done(self._habits if finished else None)

    def _follow(self, day: list[Minute]) -> None:
        try:
            for minute in day:
                self._habits.add(minute, live=False)
        except Exception:  # or the writer would take it for a failing store
            log.exception("The forecast failed on the stored readings, and leaves out the older ones")
            self._habits = SiteHabits(self._habits.routine.measures)


def _stored_minutes(db: Database, measures: Measures, until_s: float) -> Iterator[Minute]:
    """It holds one hour of samples at a time."""
    means = MinuteMeans(measures)
    for start_s, end_s in _spans(db, until_s):
        for block in samples.blocks(db, start_s, end_s):
            taken = block.samples[block.samples.trusted]
            for _, minute in means.run(taken.times, taken.volts, taken.amps, taken.detected.astype(np.int8)):
                yield minute
    if last := means.unfinished():
        yield last


def _spans(db: Database, until_s: float) -> list[tuple[float, float]]:
    """The last week, and the day before each of the last cut-offs: in summer those may be months back."""
    latest = flips.latest(db, 2 * KEPT, until_s, max(until_s - OLDEST_S, 0))
    wanted = [(flip.time_s - DAY_S, flip.time_s + HOUR_S) for flip in latest if flip.state == State.GRID]
    spans: list[tuple[float, float]] = []
    for start_s, end_s in sorted([*wanted, (until_s - DAYS * DAY_S, until_s)]):
        if spans and start_s <= spans[-1][1]:
            start_s, end_s = spans[-1][0], max(spans.pop()[1], end_s)
        spans.append((max(start_s, 0), min(end_s, until_s)))
    return spans
