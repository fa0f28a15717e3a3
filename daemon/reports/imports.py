"""Adding a recorded file to the history."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...drivers.errors import InputError
from ...drivers.reading import MILLI, Measures, State
from ...drivers.recording import Floats, Recording, States
from ...drivers.sampler import MIN_SILENCE_S, SILENT_AFTER_INTERVALS
from ...models.detector import Detector
from ..access import open_store
from ..clock import clock_is_set
from ..datadir import scratch_folder
from ..learning import registry
from ..store import flips, samples, staging
from ..store.blocks import Samples, edges
from ..store.database import Database, transaction
from ..store.timeline import Timeline, labelled
from ..store.units import TICK_S
from ..times import HOUR_S, spoken

EARLIEST_S = 946_684_800  # 2000: anything earlier is a logger's uptime, or a clock that was never set


@dataclass
class Imported:
    """Counts of readings, but for `flips`."""

    added: int = 0
    already_stored: int = 0
    labelled: int = 0
    overruled: int = 0  # the file's state is against a label that the owner gave
    flips: int = 0
    label_id: int | None = None


def import_days(
    data_dir: Path, path: Path, days: Iterator[Recording], measures: Measures, progress: Callable[[int], object] = int
) -> Imported:
    """Add the days that were read from `path`. `progress` is told how many more readings are done."""
    with scratch_folder(data_dir, "import") as folder:
        first = next(days)
        if not first.timed:
            raise InputError(f"{path}: no time column. Name it with --time-column")
        if first.times[0] < EARLIEST_S:
            raise InputError(f"{path}: the times start at {spoken(first.times[0])}, so they are not real dates")
        with open_store(data_dir) as db, staging.open_scratch(folder) as scratch:
            stage = _Stage(db, scratch, data_dir, measures)
            for day, next_s in _with_next_time(chain([first], days)):
                if day.times[-1] > time.time() and clock_is_set():
                    raise InputError(f"{path}: {spoken(day.times[-1])} is in the future. Check --zone and the clock")
                with transaction(scratch):
                    stage.add(day, next_s)
                progress(len(day))
            if stage.counts.added or stage.counts.labelled:
                note = "".join(filter(str.isprintable, path.name)) if stage.counts.labelled else None
                stage.counts.label_id = staging.merge(db, scratch, folder, note)
    return stage.counts


class _Stage:
    """Works out what a file adds to `db`, and puts that in `scratch`."""

    def __init__(self, db: Database, scratch: Database, data_dir: Path, measures: Measures) -> None:
        self.counts = Imported()
        self._db, self._scratch = db, scratch
        self._detector = Detector(registry.in_use(data_dir)[0], measures)
        self._said, self._owner_said = labelled(db), labelled(db, owner_only=True)
        self._run = staging.next_run(db)
        self._first_flip_id = flips.highest_id(db, below=flips.FIRST_LIVE_ID) + 1
        self._recent = Samples.join([])

    def add(self, day: Recording, next_s: float) -> None:
        states, probabilities = self._detector.run(day.times, day.volts, day.amps)
        found = Samples.of(day.times, day.volts, day.amps, states, probabilities)
        joined = Samples.join([self._recent, found])
        gap_s = _gap_s(joined.times)
        new = ~self._stored(found.times)
        samples.add(self._scratch, found[new], self._run, gap_s)
        self._add_flips(joined, probabilities, new, gap_s)
        self._add_stretches(found.times, next_s, day.states, gap_s)
        self._recent = joined[-flips.SETTLING_SAMPLES :]
        self.counts.added += int(new.sum())
        self.counts.already_stored += int((~new).sum())

    def _stored(self, times_s: Floats) -> NDArray[np.bool_]:
        """Which times the history covers already: it has that sample, or ones close by on both sides."""
        near_s = times_s[0] - HOUR_S, times_s[-1] + HOUR_S
        covered = samples.thinned(self._db, *near_s).covers(times_s)
        if len(stored_s := samples.read(self._db, *near_s).times):
            before = np.searchsorted(stored_s, times_s, "right") - 1
            covered |= (before >= 0) & (times_s < _lasts_until(stored_s, 0, _gap_s(stored_s))[before])
        return covered

    def _add_flips(self, joined: Samples, probabilities: Floats, new: NDArray[np.bool_], gap_s: float) -> None:
        carried = len(self._recent)
        for row in edges(joined.detected)[1:-1].tolist():
            if row < carried or not new[row - carried]:
                continue
            before = max(row - flips.LOOK_BACK, 0)
            unseen = (
                row < flips.SETTLING_SAMPLES
                or np.diff(joined.times[row - flips.SETTLING_SAMPLES : row + 1]).max() > gap_s
            )
            flip = flips.Flip(
                id=self._first_flip_id + self.counts.flips,
                time_s=float(joined.times[row]),
                state=State(joined.detected[row]),
                voltage=joined.millivolts[row] / MILLI,
                current=joined.milliamps[row] / MILLI,
                probability=probabilities[row - carried],
                model=self._detector.model.id,
                cause="gap" if unseen else "switch",
                before_v=joined.millivolts[before] / MILLI,
                before_a=joined.milliamps[before] / MILLI,
                run=self._run,
            )
            flips.add(self._scratch, [flip])
            self.counts.flips += 1

    def _add_stretches(self, times_s: Floats, next_s: float, states: States, gap_s: float) -> None:
        differs = (states != State.UNKNOWN) & (states != self._said.at(times_s))
        news = differs & (self._owner_said.at(times_s) == State.UNKNOWN)
        self.counts.labelled += int(news.sum())
        self.counts.overruled += int((differs & ~news).sum())
        starts_s, ends_s, states = times_s[news], _lasts_until(times_s, next_s, gap_s)[news], states[news]
        stretches = list(zip(starts_s.tolist(), ends_s.tolist(), states.tolist(), strict=True))
        staging.add_stretches(self._scratch, Timeline.of(stretches).stretches())


def _gap_s(times_s: Floats) -> float:
    """The sampler's rule for a silent sensor, capped so that a few scattered rows do not pass for a steady log."""
    usual_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0
    return min(max(SILENT_AFTER_INTERVALS * usual_s, MIN_SILENCE_S), 2 * HOUR_S)


def _lasts_until(times_s: Floats, next_s: float, gap_s: float) -> Floats:
    """A sample holds until the next, unless that comes after a gap."""
    following_s, least_s = np.append(times_s[1:], next_s), (times_s + TICK_S).round(3)
    return np.where(following_s - times_s <= gap_s, np.maximum(following_s, least_s), least_s)


def _with_next_time(days: Iterable[Recording]) -> Iterator[tuple[Recording, float]]:
    for day, following in pairwise(chain(days, [None])):
        if day:
            yield day, following.times[0] if following else 0.0
