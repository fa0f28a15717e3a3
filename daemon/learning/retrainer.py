"""Starts a retrain in a process of its own, for the daemon and the page."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

KILLED = "The retrain was stopped"


class Retrainer:
    """Runs one at a time, and hands `done` whether it worked and its last line."""

    def __init__(self, config_path: Path, done: Callable[[bool, str], object], automatic: bool = False) -> None:
        self._command = [sys.executable, "-P", "-m", "pondpower.daemon.cli", "retrain", "--config", str(config_path)]
        self._command += ["--automatic"] if automatic else []
        self._done = done
        self._turn = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._stopped = False

    @property
    def running(self) -> bool:
        return self._turn.locked()

    def start(self) -> bool:
        started = self._turn.acquire(blocking=False)
        if started:
            threading.Thread(target=self._run, name="retrain", daemon=True).start()
        return started

    def stop(self) -> None:
        """For good. A retrain can be killed at any moment, since all that it writes is whole or absent."""
        self._stopped = True
        if process := self._process:
            process.kill()
            process.wait()

    def _run(self) -> None:
        environment = {key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"}
        try:
            self._process = process = subprocess.Popen(
                self._command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
            output, errors = process.communicate()
            if process.returncode:  # what a killed one wrote last is not why it ended
                output = errors if errors and process.returncode > 0 else KILLED
            lines = output.splitlines()
            if not self._stopped:
                self._done(not process.returncode, lines[-1] if lines else "")
        except OSError as error:
            self._done(False, f"The retrain could not start: {error.strerror}")
        finally:
            self._turn.release()
