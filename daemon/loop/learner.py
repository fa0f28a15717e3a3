"""Starts the learning job every few hours. It is a process of its own, of the lowest priority."""

import logging
import time
from pathlib import Path

from ..learning.retrainer import Retrainer
from ..times import HOUR_S

log = logging.getLogger(__name__)

EVERY_S = 6 * HOUR_S  # on the daemon's clock, which a simulation or a recording speeds up
FIRST_AFTER_S = 20.0  # by then an upgrade has proved itself, and the job may change the store's format
AFTER_FAILURE_S = 600.0


class Learner:
    def __init__(self, config_path: Path) -> None:
        self._retrainer = Retrainer(config_path, self._done, automatic=True)
        self._not_before_s = time.monotonic() + FIRST_AFTER_S
        self._started_s: float | None = None  # on the daemon's clock

    def request(self) -> None:
        """There is new history, such as an import."""
        self._started_s = None

    def poll(self, now_s: float) -> None:
        due = self._started_s is None or abs(now_s - self._started_s) >= EVERY_S
        if due and time.monotonic() >= self._not_before_s and self._retrainer.start():
            self._started_s = now_s

    def close(self) -> None:
        self._not_before_s = float("inf")
        self._retrainer.stop()

    def _done(self, worked: bool, said: str) -> None:
        if not worked:
            self._not_before_s = max(self._not_before_s, time.monotonic() + AFTER_FAILURE_S)
            log.warning("Learning failed, and will be tried again: %s", said)
        elif said:
            log.info("%s", said)
