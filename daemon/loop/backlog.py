"""What is waiting to be written. It is bounded, so that a dead disk cannot use up the memory."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..labelling.truth import TruthInterval
from ..store.blocks import Samples
from ..store.checkpoint import SampleBatch
from ..store.corrections import ClockStep
from ..store.flips import Flip

MAX_WEIGHT = 200_000  # about 8 MB: a day of samples at one a second, or 4,000 flips
ENTRY_WEIGHT = 50


@dataclass(eq=False)
class Entry:
    """Written in one transaction, so the checkpoint always agrees with the flip log."""

    batch: SampleBatch
    flip: Flip | None = None
    truth: list[TruthInterval] = field(default_factory=list)
    clock_step: ClockStep | None = None  # applies to this entry and earlier ones
    problems: tuple[float, dict[str, str | None]] | None = None  # when they changed, and how

    @property
    def weight(self) -> int:
        return len(self.batch.samples) + ENTRY_WEIGHT


class Backlog:
    def __init__(self) -> None:
        self.weight = 0
        self.samples_lost = 0
        self._entries: deque[Entry] = deque()
        self._lock = threading.Lock()

    def add(self, entry: Entry) -> None:
        with self._lock:
            self._entries.append(entry)
            self.weight += entry.weight
            while self.weight > MAX_WEIGHT and len(self._entries) > 1:
                self._shed()

    def flips(self) -> list[Flip]:
        with self._lock:
            return [entry.flip for entry in self._entries if entry.flip]

    @contextmanager
    def taking(self) -> Iterator[list[Entry]]:
        """Everything waiting. It is put back if the block fails."""
        with self._lock:
            taken, self._entries = list(self._entries), deque()
            weight, self.weight = self.weight, 0
        try:
            yield taken
        except BaseException:
            with self._lock:
                self._entries.extendleft(reversed(taken))
                self.weight += weight
            raise

    def _shed(self) -> None:
        """The oldest samples go first; a flip goes only when nothing else is left."""
        entry = next((entry for entry in self._entries if len(entry.batch.samples)), self._entries[0])
        had_samples = len(entry.batch.samples)
        self.samples_lost += had_samples
        self.weight -= had_samples
        entry.batch = entry.batch._replace(samples=Samples.join([]))
        if not (had_samples and (entry.flip or entry.truth or entry.clock_step or entry.problems)):
            self._entries.remove(entry)
            self.weight -= ENTRY_WEIGHT
