"""Holds the newest samples, and decides when they go to the writer: as a draft each minute, or to be committed."""

from ...drivers.reading import Reading, State
from ..labelling.truth import TruthInterval
from ..store.blocks import Samples
from ..store.checkpoint import SampleBatch
from ..store.corrections import ClockStep
from ..store.flips import Flip
from .backlog import Entry
from .state import LiveState
from .writer import Job, Writer

SAVE_S = 58.0  # with the write itself, a power cut costs under a minute of samples
COMMIT_S = 1800.0
MAX_ROWS = 5000


class Recorder:
    """The caller holds the state's lock, except for `after_flush`. Nothing here waits for the disk."""

    def __init__(self, live: LiveState, writer: Writer, serial: str | None) -> None:
        """`serial` is that of the stored checkpoint."""
        self._live, self._writer, self._serial = live, writer, serial
        self._rows: list[tuple[float, ...]] = []
        self._longest_wait_s = 0.0
        self._save_s = self._commit_s = float("-inf")

    @property
    def uncommitted_s(self) -> int:
        return round(self._rows[-1][0] - self._rows[0][0]) if self._rows else 0

    def add(self, reading: Reading, state: State, probability: float, wait_s: float) -> None:
        """`wait_s` is the time since the last reading, or zero after a gap."""
        self._rows.append((*reading, state, probability))
        self._longest_wait_s = max(self._longest_wait_s, wait_s)

    def save_if_due(self) -> None:
        live, now_s, full = self._live, self._live.sampler.now(), len(self._rows) >= MAX_ROWS
        if not (full or (self._rows and now_s >= self._save_s)):
            return
        has_labels = live.truth and live.truth.has_labels
        if full or now_s >= self._commit_s or has_labels or self._writer.failure or live.sampler.silent:
            self.commit()
        else:
            self._writer.draft(self._batch())
            self._save_s = now_s + SAVE_S

    def flush(self) -> None:
        """Commit whatever is held, down to the truth topic's unfinished interval."""
        if (truth := self._take_truth(everything=True)) or self._rows:
            self._submit(Entry(self._batch(), truth=truth))

    def after_flush(self, job: Job) -> bool:
        """Flush, then run `job` on the writer's thread. False if too many jobs are waiting."""
        with self._live.lock:
            self.flush()
        return self._writer.schedule(job)

    def commit(
        self,
        flip: Flip | None = None,
        clock_step: ClockStep | None = None,
        problems: dict[str, str | None] | None = None,
    ) -> None:
        """The samples and the checkpoint, in one transaction with whatever is given."""
        clock, truth = self._live.clock, self._take_truth(everything=False)
        flip = flip and flip._replace(run=clock.run, clock_set=clock.is_set)
        self._submit(Entry(self._batch(), flip, truth, clock_step, (clock.now(), problems) if problems else None))

    def _take_truth(self, everything: bool) -> list[TruthInterval]:
        live = self._live
        return live.truth.take(live.clock.now(), everything) if live.truth else []

    def _submit(self, entry: Entry) -> None:
        self._rows, self._longest_wait_s, self._serial = [], 0.0, entry.batch.checkpoint.serial
        self._writer.submit(entry)
        now_s = self._live.sampler.now()
        # Just before each hour and half hour, so that Home Assistant books the energy in the right hour.
        into_s = (self._live.clock.now() + 2 * SAVE_S) % COMMIT_S
        self._save_s, self._commit_s = now_s + SAVE_S, now_s + COMMIT_S - into_s

    def _batch(self) -> SampleBatch:
        taken = Samples.of(*zip(*self._rows, strict=True)) if self._rows else Samples.join([])
        clock, checkpoint = self._live.clock, self._live.checkpoint(follows=self._serial)
        gap_s = max(checkpoint.silence_s, int(self._longest_wait_s) + 1)  # the sensor may have quickened meanwhile
        return SampleBatch(taken, clock.run, gap_s, clock.is_set, checkpoint)
