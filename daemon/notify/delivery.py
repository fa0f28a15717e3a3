"""Gets the messages and the heartbeat out, and tries again. Times are on the steady clock."""

import logging

from .job import Job, Task
from .ledger import Ledger, Waiting
from .urls import fingerprint

log = logging.getLogger(__name__)

FIRST_RETRY_S, LONGEST_RETRY_S = 10.0, 600.0
BEAT_S, BEAT_RETRY_S = 300.0, 60.0


class Delivery:
    """Each URL is owed its own part of the ledger, so that one that fails costs the others nothing."""

    def __init__(self, urls: list[str], ledger: Ledger) -> None:
        self._urls, self._ledger = urls, ledger
        self._job: Job | None = None
        self._carried: list[list[Waiting]] = []  # by the job's tasks
        self._newest_tried: Waiting | None = None
        self._due_s, self._retry_s = 0.0, FIRST_RETRY_S

    def step(self, now_s: float) -> None:
        """It does not wait for the network."""
        if self._job and not self._job.running:
            self.finish(1)
            self._due_s = now_s + self._retry_s
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S) if self._ledger.waiting else FIRST_RETRY_S
        self._ledger.drop_delivered(self._urls)
        waiting = self._ledger.waiting
        if waiting and self._urls and not self._job and (now_s >= self._due_s or waiting[-1] is not self._newest_tried):
            self._newest_tried, self._due_s = waiting[-1], now_s + self._retry_s
            owed = {url: entries for url in self._urls if (entries := self._ledger.owed_to(url))}
            self._carried = list(owed.values())
            self._job = Job("sender", [Task(url, [entry.message for entry in owed[url]]) for url in owed])

    def finish(self, wait_s: float) -> None:
        job, self._job = self._job, None
        if not job:
            return
        for task, entries, outcome in zip(job.tasks, self._carried, job.finish(wait_s), strict=True):
            for entry in entries[: outcome.sent]:
                entry.taken_by.append(fingerprint(task.url))
            _note(self._ledger, task.url, f"Sending to URL {self._urls.index(task.url) + 1}", outcome.failure)
        self._ledger.drop_delivered(self._urls)


class Heartbeat:
    def __init__(self, url: str, ledger: Ledger) -> None:
        self._url, self._ledger = url, ledger
        self._job: Job | None = None
        self._samples, self._called_s, self._every_s = 0, float("-inf"), BEAT_S

    def step(self, now_s: float, samples: int) -> None:
        """Only a new reading sets off a call, so a silent sensor and a hung loop stop them too."""
        fresh, self._samples = samples != self._samples, samples
        if self._job and not self._job.running:
            (outcome,), self._job = self._job.finish(), None
            _note(self._ledger, self._url, "The heartbeat", outcome.failure)
            self._every_s = BEAT_RETRY_S if outcome.failure else BEAT_S
        if fresh and not self._job and now_s >= self._called_s + self._every_s:
            self._called_s = now_s
            self._job = Job("heartbeat", [Task(self._url)])

    def cancel(self) -> None:
        if self._job:
            self._job.finish(0)


def _note(ledger: Ledger, url: str, what: str, failure: str | None) -> None:
    """Keep a failure for `doctor`. The journal gets a line for each change, and none for a retry."""
    if failure != ledger.failures.pop(fingerprint(url), None):
        if failure:
            log.warning("%s failed, and will be tried again: %s", what, failure)
        else:
            log.info("%s works again", what)
    if failure:
        ledger.failures[fingerprint(url)] = failure
