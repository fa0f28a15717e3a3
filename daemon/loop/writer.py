"""The one thread that touches the disk, so that sampling never waits for it."""

import json
import logging
import queue
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count, groupby
from typing import Any

from ...drivers.errors import ConfigError
from ..config import Config
from ..labelling.truth import store_told
from ..mqtt.link import Link
from ..store import clock, drafts, flips, labels, recovery
from ..store.blocks import Samples
from ..store.database import FILE_NAME, Database, connect, read_note, transaction, write_note
from ..store.drafts import CHECKPOINT, Chapter
from .backlog import Backlog, Batch
from .housekeeping import Survey, energy, survey
from .outbox import Outbox

log = logging.getLogger(__name__)

BUSY_S = 1.0  # a long import holds the database; flips then go out from memory
RETRY_S = 5.0
HUNG_S = 60.0
SURVEY_S = 600.0  # at the latest; one follows each commit
MAX_ERRANDS = 20
FAREWELL_S = 5.0

Errand = Callable[[Database | None], object]  # given None while the store is failing


class Recorder:
    def __init__(self, config: Config, link: Link | None, after_survey: Callable[[], object]) -> None:
        self.backlog = Backlog()
        self.survey = Survey()
        self.failure: str | None = None
        self._config, self._link, self._after_survey = config, link, after_survey
        self._db: Database | None = None
        self._labels_before = 0
        self._unsent: list[flips.Flip] = []
        self._turn_s: float | None = None
        self._newest: Chapter | None = None
        self._drafts: deque[Chapter] = deque(maxlen=1)
        self._draft_turns = count()
        self._errands: queue.Queue[Errand] = queue.Queue(MAX_ERRANDS)
        self._wake = threading.Event()
        self._outbox = Outbox(link, self._wake.set) if link else None
        self._retry_s = self._surveyed_s = self._survey_s = 0.0
        self._deadline_s: float | None = None
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)

    def start(self) -> tuple[dict[str, Any], int]:
        """Returns the checkpoint and the highest flip id. A disk that fails is no reason not to sample."""
        recalled: tuple[dict[str, Any], int] = ({}, 0)
        for _ in range(2):  # again, after a damaged file is set aside
            try:
                db = self._open()
                with suppress(OSError, sqlite3.OperationalError):  # a full disk can still be read
                    drafts.take_in(db, self._config.data_dir)
                recalled = read_note(db, CHECKPOINT) or {}, flips.highest_live_id(db)
                self._labels_before = labels.highest_id(db)
                break
            except (sqlite3.Error, OSError, ValueError) as error:
                self._fail(error)
        self._thread.start()
        return recalled

    @property
    def trouble(self) -> str | None:
        began_s = self._turn_s
        if began_s and time.monotonic() > began_s + HUNG_S:
            return "a write to the disk has hung, so flips are waiting in memory"
        return self.failure or self.survey.storage

    def submit(self, batch: Batch) -> None:
        self.backlog.add(batch)
        self._wake.set()

    def draft(self, chapter: Chapter) -> None:
        self._drafts.append(chapter)
        self._wake.set()

    def send_on(self, errand: Errand) -> bool:
        """Run something once all that was submitted is written. False if too much is waiting."""
        try:
            self._errands.put_nowait(errand)
        except queue.Full:
            return False
        self._wake.set()
        return True

    def close(self, wait_s: float = FAREWELL_S) -> None:
        """Write what is left, and give the outbox a moment to empty."""
        self._deadline_s = time.monotonic() + wait_s
        self.send_on(lambda _: None)
        self._thread.join(wait_s + 30)

    def _work(self) -> None:
        while True:
            self._wake.clear()
            deadline_s = self._deadline_s
            self._turn_s = time.monotonic()
            self._turn()
            self._turn_s = None
            sending = bool(self._outbox and self._outbox.busy)
            if deadline_s and (time.monotonic() > deadline_s or not (sending or self.backlog.weight)):
                break
            unfinished = sending or self.backlog.weight or self._survey_s < self._surveyed_s + SURVEY_S
            self._wake.wait(1 if unfinished else SURVEY_S)
        if self._db:
            self._db.close()
            if not self.failure:
                drafts.discard(self._config.data_dir)

    def _turn(self) -> None:
        errands = [self._errands.get() for _ in range(self._errands.qsize())]
        if self._outbox:
            self._outbox.collect()
        if errands or self._deadline_s or time.monotonic() >= self._retry_s:
            self._guarded(self._write)
        if outbox := self._outbox:
            with suppress(sqlite3.Error, ConfigError):  # a disk that cannot be written can often be read
                self._unsent = flips.outbox(self._open(), outbox.wanted)
            outbox.send(self._unsent + (self.backlog.flips() if self.failure else []))
            outbox.busy |= bool(outbox.acked and not self.failure)
        if self._drafts and not self.failure:
            self._guarded(lambda: drafts.save(self._config.data_dir, self._drafts.pop(), next(self._draft_turns)))
        for errand in errands:
            self._guarded(lambda: errand(None if self.failure else self._db))  # noqa: B023
        if errands or time.monotonic() >= self._survey_s:
            self._surveyed_s = time.monotonic()
            self._survey_s = self._surveyed_s + SURVEY_S
            if not self.failure:
                self._guarded(self._look_around)
            self._guarded(self._after_survey)

    def _write(self) -> None:
        acked = self._outbox.acked if self._outbox else set()
        if not (self.backlog.weight or acked or self.failure):
            return
        db = self._open()
        with self.backlog.taking() as batches, transaction(db):
            for _, alike in groupby(batches, lambda batch: batch.chapter[1:4]):
                self._write_alike(db, list(alike))
            flips.mark_sent(db, acked)
            if self.failure:
                write_note(db, "resumed", time.time())  # only a write can show that writing works
        self._unsent = [flip for flip in self._unsent if flip.id not in acked]
        acked.clear()
        if batches:
            self._survey_s = min(self._survey_s, self._surveyed_s + 1)
        self._newest = next((b.chapter for b in reversed(batches) if len(b.chapter.samples)), self._newest)
        if self.failure:
            log.info("The store works again")
            self.failure = None

    def _write_alike(self, db: Database, batches: list[Batch]) -> None:
        drafts.commit(db, batches[-1].chapter._replace(samples=Samples.join(b.chapter.samples for b in batches)))
        flips.add(db, [batch.flip for batch in batches if batch.flip], unsent=self._link is not None)
        for batch in batches:
            for told in batch.told:
                store_told(db, told)
            if batch.correction:
                clock.correct(db, batch.correction, self._labels_before)

    def _look_around(self) -> None:
        db = self._open()
        self.survey = survey(db, self._config, self.survey)
        if self.survey.thinning:
            self._survey_s = self._surveyed_s + 1
        if self._link and (newest := self._newest):
            figures = energy(db, self._config, int(newest.samples.time_ms[-1]), newest.clock_set)
            self._link.keep(self._link.topics.energy, json.dumps(figures))

    def _open(self) -> Database:
        self._db = self._db or connect(self._config.data_dir / FILE_NAME, BUSY_S)
        return self._db

    def _guarded(self, job: Callable[[], object]) -> None:
        try:
            job()
        except Exception as error:  # whatever it is, this thread also sends the flips
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        failure = f"nothing can be stored: {error}"
        if failure != self.failure:
            expected = isinstance(error, sqlite3.Error | OSError | ConfigError)
            log.warning("Store: %s. Sampling and MQTT go on", failure, exc_info=not expected)
        self.failure, self._retry_s = failure, time.monotonic() + RETRY_S
        # On a full disk nobody could open the database again. Any other fault may need a fresh handle.
        if self._db and getattr(error, "sqlite_errorcode", 0) & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY):
            self._db.close()
            self._db = None
        if recovery.is_damage(error):
            with suppress(sqlite3.Error, OSError):
                log.error("The damaged database is now in %s", recovery.start_afresh(self._config.data_dir))
                self._retry_s = 0
