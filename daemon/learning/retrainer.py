"""Starts a retrain in a process of its own, for the daemon and the page."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path


class Retrainer:
    """Runs one at a time, and hands `done` whether it worked and its last line."""

    def __init__(self, config_path: Path, done: Callable[[bool, str], object]) -> None:
        self._command = [sys.executable, "-m", "pondpower.daemon.cli", "retrain", "--config", str(config_path)]
        self._done = done
        self._turn = threading.Lock()

    @property
    def running(self) -> bool:
        return self._turn.locked()

    def start(self) -> bool:
        started = self._turn.acquire(blocking=False)
        if started:
            threading.Thread(target=self._run, name="retrain", daemon=True).start()
        return started

    def _run(self) -> None:
        environment = {key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"}
        try:
            ended = subprocess.run(
                self._command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            lines = (ended.stderr if ended.returncode else ended.stdout).splitlines()
            self._done(not ended.returncode, lines[-1] if lines else "The retrain was stopped")
        except OSError as error:
            self._done(False, f"The retrain could not start: {error.strerror}")
        finally:
            self._turn.release()
