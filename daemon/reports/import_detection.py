"""The states, spans and flips of imported readings. A log in pieces, in any order, gives those of the whole."""

from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from ...drivers.durations import DAY_S
from ...drivers.reading import State
from ...drivers.recording import Floats, Recording
from ...models.detector import Detector
from .. import gaps
from ..store import flips, samples, spans, staging
from ..store.blocks import Samples, edges
from ..store.database import Database
from ..store.units import just_after

CONTEXT_DAYS = 7  # the detector remembers little that is older
SAME_BATTERY = 1.25  # the most by which its usual voltage can differ from one day to the next
MAX_SCATTERED = 10  # readings in a row


class Detection:
    """Reads the neighbouring history from `db`, and stages what it finds in `scratch`."""

    def __init__(self, db: Database, scratch: Database, detector: Detector) -> None:
        self.flips = 0
        self._db, self._scratch, self._detector = db, scratch, detector
        self._run = staging.next_run(db)
        self._ids = count(flips.highest_id(db, below=flips.FIRST_LIVE_ID) + 1)
        self._recent, self._last_is_new = Samples.join([]), False
        self._known = State.UNKNOWN  # the last state that was battery or grid

    def warm_up(self, first: Recording) -> None:
        """Show the detector the stored days that lead up to the file, if there are any."""
        start_s = first.times[0]
        if not _same_battery(samples.read(self._db, start_s - DAY_S, start_s).volts, first.volts):
            return
        for days in range(CONTEXT_DAYS, 0, -1):
            stored = samples.read(self._db, start_s - days * DAY_S, start_s - (days - 1) * DAY_S)
            if len(stored := stored[stored.trusted]):
                self._detector.run(stored.times, stored.volts, stored.amps)
                self._recent, self._known = stored[-2 * gaps.NEIGHBOURS :], State(stored.detected[-1])

    def add(self, day: Recording, new: NDArray[np.bool_]) -> None:
        """Only the rows that are `new` are stored."""
        found, flip_count = self._detect(day.times, day.volts, day.amps, new)
        samples.add_without_spans(self._scratch, found[new], self._run)
        self.flips += flip_count

    def revise_following(self) -> tuple[float, float] | None:
        """Go on through what was imported earlier and comes next, which had no history then. Returns that range."""
        start_s = end_s = self._recent.times[-1]
        if not _same_battery(samples.read(self._db, just_after(start_s), start_s + DAY_S).volts, self._recent.volts):
            return None
        thinned = samples.thinned(self._db, start_s, start_s + CONTEXT_DAYS * DAY_S)
        for block_id, run, _, part in samples.blocks(self._db, just_after(start_s), start_s + CONTEXT_DAYS * DAY_S):
            if run >= 0 or not end_s < part.times[0] < end_s + DAY_S or thinned.covers(part.times).any():
                break
            [block] = samples.load(self._db, [(block_id,)])
            later = block.samples[block.samples.times > end_s]
            found, _ = self._detect(later.times, later.volts, later.amps, np.ones(len(later), np.bool_))
            staging.revise(self._scratch, block._replace(samples=Samples.join([block.samples[: -len(later)], found])))
            end_s = found.times[-1]
        return (start_s, end_s) if end_s > start_s else None

    def _detect(self, times_s: Floats, volts: Floats, amps: Floats, new: NDArray[np.bool_]) -> tuple[Samples, int]:
        """Stage the spans and flips of the rows that are `new`. Returns all rows, and how many flips are news."""
        states, probabilities = self._detector.run(times_s, volts, amps)
        found = Samples.of(times_s, volts, amps, states, probabilities)
        joined, carried = Samples.join([self._recent, found]), len(self._recent)
        lasts = gaps.unbroken(joined.times)
        first = max(carried - 1, 0)
        new = new | self._scattered(times_s, new)
        is_new = np.append(self._last_is_new, new) if carried else new
        spans.add(self._scratch, joined[first:], self._run, lasts[first:] & (is_new[:-1] | is_new[1:]))
        rows = [row for row in self._changes(found) if new[row]]
        seen = [self._flip(joined, lasts, carried + row, probabilities[row]) for row in rows]
        flips.add(self._scratch, seen)
        self._recent, self._last_is_new = joined[-2 * gaps.NEIGHBOURS :], bool(new[-1])
        return found, sum(not flips.between(self._db, flip.time_s, just_after(flip.time_s)) for flip in seen)

    def _scattered(self, times_s: Floats, new: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The rows amid new ones that only a few imported readings cover, such as notes made by hand."""
        found = np.zeros_like(new)
        if new.all() or not new.any():
            return found
        blocks = list(samples.blocks(self._db, times_s[0], just_after(times_s[-1])))
        if any(block.run >= 0 for block in blocks):
            return found
        stored_s = np.sort(Samples.join(block.samples for block in blocks).times)
        for start, end in pairwise(edges(new.astype(np.int64))):
            amid = (start > 0 or self._last_is_new) and (end < len(new) or end - start == 1)
            [stored] = np.diff(stored_s.searchsorted(times_s[[start, end - 1]]))
            found[start:end] = amid and not new[start] and stored < MAX_SCATTERED
        return found

    def _changes(self, found: Samples) -> list[int]:
        rows = np.flatnonzero(found.detected != State.UNKNOWN)
        states = np.append(self._known, found.detected[rows])
        self._known = State(states[-1])
        changes: list[int] = rows[(np.diff(states) != 0) & (states[:-1] != State.UNKNOWN)].tolist()
        return changes

    def _flip(self, joined: Samples, lasts: NDArray[np.bool_], row: int, probability: float) -> flips.Flip:
        settling = slice(row - flips.SETTLING_SAMPLES, row)
        if settling.start < 0:  # the model has revised its first guess
            cause = "model"
        else:
            cause = "switch" if lasts[settling].all() and (joined.detected[settling] != State.UNKNOWN).all() else "gap"
        now, before = joined[row : row + 1], joined[max(row - flips.LOOK_BACK, 0) :][:1]
        return flips.Flip(
            id=next(self._ids),
            time_s=now.times[0],
            state=State(now.detected[0]),
            voltage=now.volts[0],
            current=now.amps[0],
            probability=probability,
            model=self._detector.model.id,
            cause=cause,
            before_v=before.volts[0],
            before_a=before.amps[0],
            run=self._run,
        )


def _same_battery(stored_v: Floats, file_v: Floats) -> bool:
    if not len(stored_v):
        return False
    low_v, high_v = sorted((float(np.median(stored_v)), float(np.median(file_v))))
    return high_v <= low_v * SAME_BATTERY
