"""What is waiting to be written. It is bounded, so that a dead disk cannot use up the memory."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..labelling.truth import Told
from ..store.blocks import Samples
from ..store.clock import Correction
from ..store.drafts import Chapter
from ..store.flips import Flip

MAX_WEIGHT = 200_000  # about 8 MB: a day of samples at one a second, or 4,000 flips
BATCH_WEIGHT = 50


@dataclass(eq=False)
class Batch:
    """Written in one transaction, so the checkpoint always agrees with the flip log."""

    chapter: Chapter
    flip: Flip | None = None
    told: list[Told] = field(default_factory=list)
    correction: Correction | None = None  # applies to this batch and earlier ones

    @property
    def weight(self) -> int:
        return len(self.chapter.samples) + BATCH_WEIGHT


class Backlog:
    def __init__(self) -> None:
        self.weight = 0
        self.samples_lost = 0
        self._batches: deque[Batch] = deque()
        self._lock = threading.Lock()

    def add(self, batch: Batch) -> None:
        with self._lock:
            self._batches.append(batch)
            self.weight += batch.weight
            while self.weight > MAX_WEIGHT and len(self._batches) > 1:
                self._shed()

    def flips(self) -> list[Flip]:
        with self._lock:
            return [batch.flip for batch in self._batches if batch.flip]

    @contextmanager
    def taking(self) -> Iterator[list[Batch]]:
        """Everything waiting. It is put back if the block fails."""
        with self._lock:
            taken, self._batches = list(self._batches), deque()
            weight, self.weight = self.weight, 0
        try:
            yield taken
        except BaseException:
            with self._lock:
                self._batches.extendleft(reversed(taken))
                self.weight += weight
            raise

    def _shed(self) -> None:
        """The oldest samples go first; a flip goes only when nothing else is left."""
        batch = next((batch for batch in self._batches if len(batch.chapter.samples)), self._batches[0])
        had_samples = len(batch.chapter.samples)
        self.samples_lost += had_samples
        self.weight -= had_samples
        batch.chapter = batch.chapter._replace(samples=Samples.join([]))
        if not (had_samples and (batch.flip or batch.told or batch.correction)):
            self._batches.remove(batch)
            self.weight -= BATCH_WEIGHT
