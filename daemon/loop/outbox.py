"""Sends logged flips in order, a few at a time, and learns which the broker has taken."""

import time
from collections import deque
from collections.abc import Callable

from ..mqtt.link import Link
from ..store import flips
from ..store.database import Database
from ..store.flips import Flip

WINDOW = 20
GRACE_S = 3.0  # when the broker comes back, subscribers need a moment to do so too


class Outbox:
    """Only the writer's thread calls it. `wake` is called whenever there is something new for that thread to do."""

    def __init__(self, link: Link) -> None:
        self.busy = False
        self.wake: Callable[[], object] = lambda: None
        self._link = link
        self._stored: list[Flip] = []  # the oldest that the store has as unsent
        self._flying: dict[int, int] = {}  # message number: flip id
        self._acks: deque[int] = deque()  # message numbers, from the network thread
        self._acked: set[int] = set()
        link.on_ack, link.on_ready = self._on_ack, lambda: self.wake()

    def acknowledged(self) -> set[int]:
        """The flips that the broker has taken, and that the store does not yet know to be sent."""
        while self._acks:
            if flip_id := self._flying.pop(self._acks.popleft(), None):
                self._acked.add(flip_id)
        return set(self._acked)

    def marked_sent(self, flip_ids: set[int]) -> None:
        self._stored = [flip for flip in self._stored if flip.id not in flip_ids]
        self._acked -= flip_ids

    def load(self, db: Database) -> None:
        self._stored = flips.outbox(db, WINDOW + len(self.acknowledged()))

    def send(self, unstored: list[Flip]) -> None:
        """`unstored` are the flips that wait in memory while the store fails."""
        unsent = self._stored + unstored
        self._acked &= {flip.id for flip in unsent}
        waiting = [flip for flip in unsent if flip.id not in self._acked and flip.id not in self._flying.values()]
        self.busy = bool(waiting or self._flying)
        back_s = self._link.back_s
        if self._link.ready and (back_s is None or time.monotonic() > back_s + GRACE_S):
            for flip in waiting[: WINDOW - len(self._flying)]:
                self._flying[self._link.deliver(self._link.topics.flip, flip.public())] = flip.id

    def _on_ack(self, number: int) -> None:
        if self.busy:
            self._acks.append(number)
            self.wake()
