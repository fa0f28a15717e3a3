"""Adding a recorded file to the history."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...drivers.durations import HOUR_S
from ...drivers.errors import InputError
from ...drivers.reading import Measures, State, signed_amps
from ...drivers.recording import Floats, Recording
from ...drivers.wiring_check import impossible_rows
from ...models.detector import Detector
from ..access import open_store
from ..clock import clock_is_set
from ..datadir import scratch_folder
from ..gaps import unbroken
from ..labelling import noted
from ..learning import registry
from ..store import samples, staging
from ..store.database import Database, transaction
from ..store.timeline import labelled
from ..store.units import TICK_S
from ..times import spoken
from .import_detection import Detection

CONTEXT_ROWS = 2  # of the days on each side, which show whether a state lasts over midnight
EARLIEST_S = 946_684_800  # 2000: anything earlier is a logger's uptime, or a clock that was never set


@dataclass
class Imported:
    """The counts are of readings, except for `flips`."""

    added: int = 0
    already_stored: int = 0
    impossible: int = 0
    labelled: int = 0
    overruled: int = 0  # the file's state is against a label that the owner gave
    flips: int = 0
    label_id: int | None = None


def import_days(
    data_dir: Path,
    path: Path,
    days: Iterator[Recording],
    measures: Measures,
    progress: Callable[[int], object] = lambda _: None,
) -> Imported:
    """Add the days that were read from `path`. `progress` is told how many more readings are done."""
    with scratch_folder(data_dir, "import") as folder:
        first = next(days)
        if not first.timed:
            raise InputError(f"{path}: no time column. Name it with --time-column")
        if first.times[0] < EARLIEST_S:
            raise InputError(f"{path}: the times start at {spoken(first.times[0])}, so they are not real dates")
        with open_store(data_dir) as db, staging.open_scratch(folder) as scratch:
            counts, said = Imported(), _Labelling(db, scratch)
            detection = Detection(db, scratch, Detector(registry.in_use(data_dir)[0], measures))
            detection.warm_up(first)
            for day, following in _with_following(_as_sampled(chain([first], days), measures, counts)):
                if day.times[-1] > time.time() and clock_is_set():
                    raise InputError(f"{path}: {spoken(day.times[-1])} is in the future. Check --zone and the clock")
                new = ~_stored(db, day.times.round(3))
                counts.added += int(new.sum())
                counts.already_stored += int((~new).sum())
                # Where the file ends in rows that are stored, `revise_following` takes over.
                wanted = len(day) if following else len(np.trim_zeros(new, "b"))
                with transaction(scratch):
                    if wanted:
                        detection.add(day[:wanted], new[:wanted])
                    said.add(day, following, counts)
                progress(len(day))
            if counts.added or counts.labelled:
                with transaction(scratch):
                    revised_s = detection.revise_following() if counts.added else None
                note = "".join(filter(str.isprintable, path.name)) if counts.labelled else None
                counts.flips, counts.label_id = detection.flips, staging.merge(db, scratch, note, revised_s, measures)
    return counts


def _as_sampled(days: Iterable[Recording], measures: Measures, counts: Imported) -> Iterator[Recording]:
    """With a drain negative, and without the wild readings and those of a lost lead."""
    for day in days:
        impossible = impossible_rows(day.volts, day.amps)
        counts.impossible += int(impossible.sum())
        if not impossible.all():
            yield replace(day, amps=signed_amps(day.amps, measures))[~impossible]


def _stored(db: Database, times_s: Floats) -> NDArray[np.bool_]:
    """Which times the history covers already: it has that sample, or ones close by on both sides."""
    near_s = times_s[0] - HOUR_S, times_s[-1] + HOUR_S
    covered = samples.thinned(db, *near_s).covers(times_s)
    if len(stored_s := samples.read(db, *near_s).times):
        before = np.searchsorted(stored_s, times_s, "right") - 1
        covered |= (before >= 0) & (times_s < _lasts_until(stored_s)[before])
    return covered


class _Labelling:
    """Stages the states that a file gives, where they are news and the owner has not said otherwise."""

    def __init__(self, db: Database, scratch: Database) -> None:
        self._db, self._scratch = db, scratch
        self._before: list[Recording] = []  # the rows that led up to this day
        self._said, self._owner_said = labelled(db), labelled(db, owner_only=True)

    def add(self, day: Recording, following: Recording | None, counts: Imported) -> None:
        times_s = day.times.round(3)
        differs = (day.states != State.UNKNOWN) & (day.states != self._said.at(times_s))
        news = differs & (self._owner_said.at(times_s) == State.UNKNOWN)
        counts.labelled += int(news.sum())
        counts.overruled += int((differs & ~news).sum())
        if news.any():
            rows = Recording.join([*self._before, day, *([following[:CONTEXT_ROWS]] if following else [])])
            skipped = sum(map(len, self._before))
            wanted = np.pad(news, (skipped, len(rows) - len(day) - skipped))
            staging.add_stretches(self._scratch, noted.stretches(self._db, rows.times.round(3), rows.states, wanted))
        self._before = [day[-CONTEXT_ROWS:]]


def _lasts_until(times_s: Floats) -> Floats:
    """A sample holds until the next, unless that comes after a gap."""
    all_s, least_s = np.append(times_s, times_s[-1]), (times_s + TICK_S).round(3)
    return np.where(unbroken(all_s), np.maximum(all_s[1:], least_s), least_s)


def _with_following(days: Iterable[Recording]) -> Iterator[tuple[Recording, Recording | None]]:
    for day, following in pairwise(chain(days, [None])):
        if day:
            yield day, following
