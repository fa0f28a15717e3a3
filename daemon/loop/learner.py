"""Starts the learning job every few hours. It is a process of its own, of the lowest priority."""

import logging
import threading
from pathlib import Path

from ...drivers.durations import HOUR_S
from ..learning.retrainer import Retrainer
from ..store.hindsight import LEAST_S
from .housekeeping import Housekeeping
from .sampling import Loop

log = logging.getLogger(__name__)

EVERY_S = 6 * HOUR_S  # on the daemon's clock, which a simulation or a recording speeds up
FIRST_AFTER_S = 15.0  # by then an upgrade has proved itself, and the job may change the store's format
POLL_S = 5.0
MAX_FAILURES = 3  # in a row, before the owner is told


class Learner:
    def __init__(self, config_path: Path, housekeeping: Housekeeping, loop: Loop) -> None:
        self._retrainer = Retrainer(config_path, self._report, automatic=True)
        self._housekeeping, self._loop = housekeeping, loop
        self._failures = 0
        self._closed = threading.Event()
        threading.Thread(target=self._work, name="learner", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._retrainer.stop()

    def _work(self) -> None:
        started_s, imports, wait_s = float("-inf"), 0, FIRST_AFTER_S
        while not self._closed.wait(wait_s):
            findings, now_s, wait_s = self._housekeeping.findings, self._loop.clock.now(), POLL_S
            due = abs(now_s - started_s) >= EVERY_S or findings.imports != imports
            if due and findings.history_s >= LEAST_S and self._retrainer.start():
                started_s, imports = now_s, findings.imports

    def _report(self, worked: bool, said: str) -> None:
        self._failures = 0 if worked else self._failures + 1
        failing = self._failures >= MAX_FAILURES
        self._loop.learning_problem = f"learning keeps failing, perhaps for want of memory: {said}" if failing else None
        if not worked:
            log.warning("Learning will be tried again in six hours: %s", said)
        elif said:
            log.info("%s", said)
