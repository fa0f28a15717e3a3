"""Has the database looked through for damage, daily and on request, by a process of the lowest priority."""

import subprocess
import sys
import time
from pathlib import Path

from ...drivers.durations import DAY_S
from ..store import integrity
from ..store.database import FILE_NAME

FIRST_AFTER_S = 5.0
LEAST_APART_S = 60.0
POLL_S = 1.0


class IntegrityCheck:
    """The writer's thread polls it whenever `due_s` has come."""

    def __init__(self, data_dir: Path) -> None:
        self._command = [sys.executable, "-P", "-m", integrity.__name__, str(data_dir / FILE_NAME)]
        self._process: subprocess.Popen[bytes] | None = None
        self._started_s, self._next_s = time.monotonic() - LEAST_APART_S, time.monotonic() + FIRST_AFTER_S

    @property
    def due_s(self) -> float:
        return time.monotonic() + POLL_S if self._process else self._next_s

    def request(self) -> None:
        self._next_s = min(self._next_s, self._started_s + LEAST_APART_S)

    def found_damage(self) -> bool:
        """True once for each check that ends so."""
        if self._process:
            if (status := self._process.poll()) is not None:
                self._process = None
            return status == integrity.DAMAGED_STATUS
        if time.monotonic() >= self._next_s:
            self._started_s = time.monotonic()
            self._next_s = self._started_s + DAY_S
            self._process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return False

    def cancel(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None
