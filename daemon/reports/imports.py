"""Adding a recorded file to the history.

The slow work goes into a scratch database, which is then copied over in one transaction. So a failure or a power
cut changes nothing, and a running daemon waits only for the copy.
"""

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
from ..control import ask_daemon
from ..datadir import scratch_folder
from ..learning import registry
from ..store import flips, labels, samples, summaries
from ..store.blocks import Ints, Samples, edges
from ..store.clock import clock_is_set
from ..store.database import FILE_NAME, Database, open_store, transaction
from ..store.timeline import Timeline, labelled
from ..times import spoken

EARLIEST_S = 946_684_800  # 2000: anything earlier is a logger's uptime, or a clock that was never set
DAY_MS = summaries.WIDTHS_MS[-1]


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
        ask_daemon(data_dir, flush=True)  # so that what it holds counts as stored
        with open_store(data_dir) as db, open_store(folder) as scratch:
            scratch.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            stage = _Stage(db, scratch, data_dir, measures)
            for day, next_s in _with_next_time(chain([first], days)):
                if day.times[-1] > time.time() and clock_is_set():
                    raise InputError(f"{path}: {spoken(day.times[-1])} is in the future. Check --zone and the clock")
                with transaction(scratch):
                    stage.add(day, next_s)
                progress(len(day))
            if stage.counts.added or stage.counts.labelled:
                db.execute("ATTACH ? AS scratch", (str(folder / FILE_NAME),))
                stage.counts.label_id = _merge(db, scratch, path.name if stage.counts.labelled else None)
    return stage.counts


class _Stage:
    """Works out what a file adds to `db`, and puts that in `scratch`."""

    def __init__(self, db: Database, scratch: Database, data_dir: Path, measures: Measures) -> None:
        self.counts = Imported()
        self._db, self._scratch = db, scratch
        self._detector = Detector(registry.in_use(data_dir)[0], measures)
        self._said, self._owner_said = labelled(db), labelled(db, owner_only=True)
        # Below every run of the daemon's, so that a correction of its clock never moves an import.
        self._run = db.execute("SELECT min(coalesce(min(run), 0), 0) - 1 FROM blocks").fetchone()[0]
        self._first_flip_id = flips.highest_id(db, below=flips.FIRST_LIVE_ID) + 1
        self._recent = Samples.join([])

    def add(self, day: Recording, next_s: float) -> None:
        states, probabilities = self._detector.run(day.times, day.volts, day.amps)
        found = Samples.of(day.times, day.volts, day.amps, states, probabilities)
        joined = Samples.join([self._recent, found])
        gap_ms = _gap_ms(joined.time_ms)
        new = ~self._stored(found.time_ms)
        samples.add(self._scratch, found[new], self._run, gap_ms)
        self._add_flips(joined, probabilities, new, gap_ms)
        self._add_stretches(found.time_ms, round(next_s * MILLI), day.states, gap_ms)
        self._recent = joined[-flips.SETTLING_SAMPLES :]
        self.counts.added += int(new.sum())
        self.counts.already_stored += int((~new).sum())

    def _stored(self, times_ms: Ints) -> NDArray[np.bool_]:
        """Which times the history covers already: it has that sample, or ones close by on both sides."""
        near_ms = int(times_ms[0]) - samples.HOUR_MS, int(times_ms[-1]) + samples.HOUR_MS
        thinned = f"SELECT start_ms, end_ms + 1, {State.GRID:d} FROM blocks WHERE start_ms BETWEEN ? AND ? AND thinned"
        in_thinned = Timeline.of(self._db.execute(thinned, near_ms).fetchall()).at(times_ms)
        covered: NDArray[np.bool_] = in_thinned != State.UNKNOWN
        if len(stored_ms := samples.read(self._db, *near_ms).time_ms):
            before = np.searchsorted(stored_ms, times_ms, "right") - 1
            covered |= (before >= 0) & (times_ms < _lasts_until(stored_ms, 0, _gap_ms(stored_ms))[before])
        return covered

    def _add_flips(self, joined: Samples, probabilities: Floats, new: NDArray[np.bool_], gap_ms: int) -> None:
        carried = len(self._recent)
        for row in edges(joined.detected)[1:-1].tolist():
            if row < carried or not new[row - carried]:
                continue
            before = max(row - flips.LOOK_BACK, 0)
            unseen = (
                row < flips.SETTLING_SAMPLES
                or np.diff(joined.time_ms[row - flips.SETTLING_SAMPLES : row + 1]).max() > gap_ms
            )
            flip = flips.Flip(
                id=self._first_flip_id + self.counts.flips,
                time_ms=int(joined.time_ms[row]),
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

    def _add_stretches(self, times_ms: Ints, next_ms: int, states: States, gap_ms: int) -> None:
        differs = (states != State.UNKNOWN) & (states != self._said.at(times_ms))
        news = differs & (self._owner_said.at(times_ms) == State.UNKNOWN)
        self.counts.labelled += int(news.sum())
        self.counts.overruled += int((differs & ~news).sum())
        starts_ms, ends_ms, states = times_ms[news], _lasts_until(times_ms, next_ms, gap_ms)[news], states[news]
        if len(states):
            breaks = np.flatnonzero((starts_ms[1:] != ends_ms[:-1]) | (states[1:] != states[:-1]))
            firsts, lasts = np.append(0, breaks + 1), np.append(breaks, -1)
            rows = np.column_stack([starts_ms[firsts], ends_ms[lasts], states[firsts]]).tolist()
            self._scratch.executemany("INSERT INTO stretches VALUES (0, ?, ?, ?)", rows)


def _merge(db: Database, scratch: Database, labels_from: str | None) -> int | None:
    """Copy all that is staged. The file's states become one label, whose id is returned, so one undo removes them."""
    with transaction(db):
        # On a day that has samples already, the summaries are added to; the rest are copied.
        shared = (
            "SELECT start_ms FROM scratch.summaries JOIN main.summaries USING (width_ms, start_ms) WHERE width_ms = ?"
        )
        for (day_ms,) in db.execute(shared, (DAY_MS,)).fetchall():
            summaries.add(db, samples.read(scratch, day_ms, day_ms + DAY_MS))
        db.execute("INSERT OR IGNORE INTO main.summaries SELECT * FROM scratch.summaries")
        db.execute("INSERT INTO main.flips SELECT * FROM scratch.flips")
        for table in ("blocks", "spans"):
            columns = ", ".join(name for _, name, *_ in db.execute(f"PRAGMA table_info({table})") if name != "id")
            db.execute(f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM scratch.{table} ORDER BY id")
        if labels_from is None:
            return None
        label = labels.append(db, "import", "stretch", [], note="".join(filter(str.isprintable, labels_from)))
        db.execute("INSERT INTO main.stretches SELECT ?, start_ms, end_ms, state FROM scratch.stretches", (label.id,))
    return label.id


def _gap_ms(times_ms: Ints) -> int:
    """The sampler's rule for a silent sensor, capped so that a few scattered rows do not pass for a steady log."""
    usual_ms = float(np.median(np.diff(times_ms))) if len(times_ms) > 1 else 0
    return round(min(max(SILENT_AFTER_INTERVALS * usual_ms, MIN_SILENCE_S * MILLI), 2 * samples.HOUR_MS))


def _lasts_until(times_ms: Ints, next_ms: int, gap_ms: int) -> Ints:
    """A sample holds until the next, unless that comes after a gap."""
    following_ms = np.append(times_ms[1:], max(next_ms, times_ms[-1] + 1))
    return np.where(following_ms - times_ms <= gap_ms, np.maximum(following_ms, times_ms + 1), times_ms + 1)


def _with_next_time(days: Iterable[Recording]) -> Iterator[tuple[Recording, float]]:
    for day, following in pairwise(chain(days, [None])):
        if day:
            yield day, following.times[0] if following else 0.0
