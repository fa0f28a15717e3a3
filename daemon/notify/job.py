"""A short-lived process that talks to the network. URLs reach it by a pipe, since anyone can read its arguments."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from .messages import Message

LIMIT_S = 120  # a Pi Zero is slow to load Apprise
CUT_SHORT = "the process that sends was cut short"


class Task(Struct):
    """For one URL. Its messages go in order, until one fails."""

    url: str
    messages: list[Message] = []


class Outcome(Struct):
    """So far, of the task with this index."""

    index: int
    sent: int = 0
    failure: str | None = CUT_SHORT  # in words of ours, since a library's may quote the URL
    service: str = ""
    recipients: int = 1


class Job:
    def __init__(self, program: Literal["sender", "heartbeat"], tasks: list[Task]) -> None:
        self.tasks = tasks
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.{program}"],
            env={key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Apprise's log and any traceback may quote a URL
        )
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(msgspec.json.encode(tasks) + b"\n")
            process.stdin.flush()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def finish(self, wait_s: float = LIMIT_S) -> list[Outcome]:
        """One for each task. What was sent counts even if the process then has to be ended."""
        try:
            output, _ = self._process.communicate(timeout=wait_s)
        except subprocess.TimeoutExpired:
            self._process.kill()
            output, _ = self._process.communicate()
        outcomes = [Outcome(index) for index in range(len(self.tasks))]
        for line in output.splitlines():
            with suppress(msgspec.DecodeError):
                outcome = msgspec.json.decode(line, type=Outcome)
                outcomes[outcome.index] = outcome
        return outcomes


def serve(work: Callable[[int, Task], Iterator[Outcome]]) -> None:
    """The process's own side. Each URL has a thread, so that one that hangs holds up no other."""
    signal.alarm(LIMIT_S)
    # systemd stops all of a service at once. A message under way is let finish, or it would be sent twice.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(10)

    def report(index: int, task: Task) -> None:
        for outcome in work(index, task):
            os.write(sys.stdout.fileno(), msgspec.json.encode(outcome) + b"\n")

    tasks = msgspec.json.decode(sys.stdin.buffer.readline(), type=list[Task])
    threads = [threading.Thread(target=report, args=numbered) for numbered in enumerate(tasks)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
