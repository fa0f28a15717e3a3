"""The one thread that touches the disk, so that sampling never waits for it."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import cycle, groupby
from pathlib import Path
from typing import NamedTuple

from ...drivers.errors import ConfigError
from ..labelling.truth import store_interval
from ..store import checkpoint, corrections, drafts, flips, labels, problem_log, samples
from ..store.blocks import Samples
from ..store.checkpoint import Checkpoint, SampleBatch
from ..store.database import FILE_NAME, Database, DatabaseError, connect_if_only_to_read, transaction, write_note
from .backlog import Backlog, Entry
from .connection import DAMAGED, Connection
from .housekeeping import Housekeeping
from .integrity_check import IntegrityCheck
from .outbox import Outbox
from .systemd import notify

HUNG_S = 60.0
MAX_JOBS = 20
LONGEST_RESCUE_S = 3600  # years of samples, on a slow Pi

Job = Callable[[Database | None], object]  # given None while the store is failing


class LastRun(NamedTuple):
    checkpoint: Checkpoint = Checkpoint()
    highest_flip_id: int = 0
    last_s: float | None = None  # the time of its last sample


class Writer:
    """Its states are those of its `Connection`. The other threads only hand it work."""

    def __init__(self, data_dir: Path, outbox: Outbox | None, housekeeping: Housekeeping) -> None:
        self.backlog, self.housekeeping = Backlog(), housekeeping
        self._data_dir, self._outbox = data_dir, outbox
        self._connection = Connection(data_dir)
        self._integrity = IntegrityCheck(data_dir)
        self._drafts: deque[SampleBatch] = deque(maxlen=1)
        self._draft_names = cycle(drafts.NAMES)
        self._jobs: queue.Queue[Job] = queue.Queue(MAX_JOBS)
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._work, name="writer", daemon=True)
        self._labels_before = 0  # those from before this start are not moved with its clock
        self._busy_since_s: float | None = None
        self._stop_by_s: float | None = None
        if outbox:
            outbox.wake = self._wake.set

    def start(self) -> LastRun:
        """A disk that fails is no reason not to sample."""
        last_run = LastRun()
        for _ in range(2):  # again, after a damaged file is repaired
            with self._connection.guarded(), closing(connect_if_only_to_read(self._data_dir / FILE_NAME)) as db:
                last_run = self._read_last_run(db)
                break
            if self._connection.damage:
                notify(f"EXTEND_TIMEOUT_USEC={LONGEST_RESCUE_S * 10**6}")
                self._connection.repair()
        self._thread.start()
        return last_run

    @property
    def failure(self) -> str | None:
        return self._connection.failure

    @property
    def hung(self) -> bool:
        since_s = self._busy_since_s
        return since_s is not None and time.monotonic() > since_s + HUNG_S

    @property
    def trouble(self) -> str | None:
        if self.hung:
            return "a write to the disk has hung, so flips are waiting in memory"
        return self._connection.damage or self.failure or self.housekeeping.findings.storage

    def submit(self, entry: Entry) -> None:
        self.backlog.add(entry)
        self._wake.set()

    def draft(self, batch: SampleBatch) -> None:
        self._drafts.append(batch)
        self._wake.set()

    def schedule(self, job: Job) -> bool:
        """Run a job once all that was submitted is written. False if too many are waiting."""
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            return False
        self._wake.set()
        return True

    def check_integrity(self) -> None:
        self._integrity.request()
        self._wake.set()

    def close(self, wait_s: float) -> None:
        """Write what is left, and give the outbox a moment to empty."""
        self._stop_by_s = time.monotonic() + wait_s
        self.schedule(lambda _: None)
        self._thread.join(wait_s + 30)

    def _read_last_run(self, db: Database) -> LastRun:
        with suppress(OSError, DatabaseError):
            drafts.commit_pending(db, self._data_dir)
        self._labels_before = labels.highest_id(db)
        last_run = LastRun(checkpoint.read_checkpoint(db), flips.highest_live_id(db), samples.last_live_s(db))
        if batch := drafts.pending(db, self._data_dir):  # a full disk kept it from being committed
            self.backlog.add(Entry(batch))
            return last_run._replace(checkpoint=batch.checkpoint, last_s=float(batch.samples.times[-1]))
        return last_run

    def _work(self) -> None:
        while True:
            self._wake.clear()
            stop_by_s, self._busy_since_s = self._stop_by_s, time.monotonic()
            self._turn()
            self._busy_since_s = None
            unfinished = self.backlog.weight or (self._outbox and self._outbox.busy)
            if stop_by_s and (time.monotonic() > stop_by_s or not unfinished):
                break
            self._wake.wait(1 if unfinished else min(self.housekeeping.due_s, self._integrity.due_s) - time.monotonic())
        self._integrity.cancel()
        self._connection.close()
        if not (self.failure or self.backlog.weight):
            drafts.discard(self._data_dir)

    def _turn(self) -> None:
        connection = self._connection
        jobs = [self._jobs.get() for _ in range(self._jobs.qsize())]
        if jobs or self._stop_by_s or not connection.pausing:
            with connection.guarded():
                self._write()
        if self._outbox:
            self._send_flips(self._outbox)
        if self._drafts and not self.failure:
            with connection.guarded():
                drafts.save(self._data_dir / next(self._draft_names), self._drafts.pop())
        for job in jobs:
            with connection.guarded():
                job(None if self.failure else connection.open())
        if self._repair() or jobs or time.monotonic() >= self.housekeeping.due_s:
            with connection.guarded():
                self.housekeeping.run(None if self.failure else connection.open())

    def _repair(self) -> bool:
        """True if there is news of damage."""
        connection, before = self._connection, self._connection.damage
        with connection.guarded():
            if self._integrity.found_damage() or connection.met_damage:
                connection.damage = before or DAMAGED
            if connection.damage and not self._stop_by_s and connection.repair():
                self._integrity.cancel()  # it may be reading the old one
                self._wake.set()
                return True
        return connection.damage != before

    def _write(self) -> None:
        acked = self._outbox.acknowledged() if self._outbox else set()
        if not (self.backlog.weight or acked or self.failure):
            return
        db = self._connection.open()
        with self.backlog.taking() as entries, transaction(db):
            for _, alike in groupby(entries, lambda entry: (entry.batch.run, entry.batch.gap_s, entry.batch.clock_set)):
                self._write_alike(db, list(alike))
            flips.mark_sent(db, acked)
            if self.failure:
                write_note(db, "resumed", time.time())  # only a write can show that writing works
        self._connection.wrote()
        if self._outbox:
            self._outbox.marked_sent(acked)
        for entry in entries:
            self.housekeeping.stored(entry.batch)

    def _write_alike(self, db: Database, entries: list[Entry]) -> None:
        joined = Samples.join(entry.batch.samples for entry in entries)
        checkpoint.commit(db, entries[-1].batch._replace(samples=joined))
        flips.add(db, [entry.flip for entry in entries if entry.flip], unsent=self._outbox is not None)
        for entry in entries:
            for interval in entry.truth:
                store_interval(db, interval)
            if entry.problems:
                problem_log.record(db, *entry.problems)
            if entry.clock_step:
                corrections.correct(db, entry.clock_step, self._labels_before)

    def _send_flips(self, outbox: Outbox) -> None:
        with suppress(DatabaseError, ConfigError):
            outbox.load(self._connection.open())
        outbox.send(self.backlog.flips() if self.failure else [])
        outbox.busy |= bool(outbox.acknowledged() and not self.failure)
