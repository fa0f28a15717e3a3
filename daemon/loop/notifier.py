"""Watches the daemon's status from a thread of its own, and has problems and the heartbeat sent."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ...drivers.errors import ConfigError
from ..config import Config
from ..control import DaemonStatus
from ..notify import ledger
from ..notify.delivery import Delivery, Heartbeat
from ..notify.messages import news
from ..notify.urls import read_heartbeat_url, read_urls
from ..problems import STOPPED

log = logging.getLogger(__name__)

POLL_S = 1.0
SETTLE_S = 60.0  # after a start, a problem can be absent only because nothing has looked for it yet
T = TypeVar("T")


class Notifier:
    def __init__(self, config: Config, status: Callable[[], DaemonStatus]) -> None:
        self._config, self._status = config, status
        self._ledger = ledger.load(config.data_dir)
        self._saved = msgspec.json.encode(self._ledger)
        self._delivery = Delivery(_read(config.notify.urls_file, read_urls) or [], self._ledger)
        url = _read(config.notify.heartbeat_url_file, read_heartbeat_url)
        self._heartbeat = Heartbeat(url, self._ledger) if url else None
        self._started_s = status().now or 0.0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="notifier", daemon=True)
        self._thread.start()

    def close(self, wait_s: float) -> None:
        """A message under way has that long to arrive. The rest wait for the next start."""
        self._closed.set()
        self._thread.join(wait_s)
        if not self._thread.is_alive():  # or it is stuck on the disk
            self._delivery.finish(wait_s)
            if self._heartbeat:
                self._heartbeat.cancel()
            self._save()

    def _work(self) -> None:
        closed = False
        while not closed:
            closed = self._closed.wait(POLL_S)
            with suppress(OSError):  # no memory for a process just now, so it counts as a try that failed
                self._step(self._status())
            self._save()

    def _step(self, status: DaemonStatus) -> None:
        if self._config.notify.urls_file and status.now is not None:
            settled = abs(status.now - self._started_s) >= SETTLE_S
            told, dismissed = self._ledger.told, [STOPPED] if status.stop_dismissed else []
            self._ledger.add(news(self._config.name, told, status.problems, status.now, settled, dismissed))
            self._delivery.step(time.monotonic())
        if self._heartbeat:
            self._heartbeat.step(time.monotonic(), status.samples)

    def _save(self) -> None:
        """On a full or read-only disk the messages still go out, from memory."""
        if (state := msgspec.json.encode(self._ledger)) != self._saved:
            with suppress(OSError):
                ledger.save(self._config.data_dir, self._ledger)
                self._saved = state


def _read(path: Path | None, read: Callable[[Path], T]) -> T | None:
    """A bad file must not stop the sampling."""
    try:
        return read(path) if path else None
    except ConfigError as error:
        log.error("[notify] cannot use a file: %s. Run `pondpower setup`, and restart", error)
        return None
