"""Sends logged flips in order, a few at a time, and learns which the broker has taken."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial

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
        self._in_flight: set[int] = set()  # ids, sent on this connection and not yet acknowledged
        self._connections = 0
        self._acks: deque[int] = deque()  # from the link's thread
        self._acked: set[int] = set()
        link.on_ready = lambda: self.wake()

    def acknowledged(self) -> set[int]:
        """The flips that the broker has taken, and that the store does not yet know to be sent."""
        while self._acks:
            self._acked.add(self._acks.popleft())
        self._in_flight -= self._acked
        return set(self._acked)

    def marked_sent(self, flip_ids: set[int]) -> None:
        self._stored = [flip for flip in self._stored if flip.id not in flip_ids]
        self._acked -= flip_ids

    def load(self, db: Database) -> None:
        self._stored = flips.outbox(db, WINDOW + len(self.acknowledged()))

    def send(self, unstored: list[Flip]) -> None:
        """`unstored` are the flips that wait in memory while the store fails."""
        unsent, link = self._stored + unstored, self._link
        if self._connections != link.connections:
            self._connections, self._in_flight = link.connections, set()
        self._acked &= {flip.id for flip in unsent}
        waiting = [flip for flip in unsent if flip.id not in self._acked | self._in_flight]
        self.busy = bool(waiting or self._in_flight)
        if link.ready and (link.back_s is None or time.monotonic() > link.back_s + GRACE_S):
            for flip in waiting[: WINDOW - len(self._in_flight)]:
                link.deliver(link.topics.flip, flip.public(), self._connections, partial(self._on_ack, flip.id))
                self._in_flight.add(flip.id)

    def _on_ack(self, flip_id: int) -> None:
        self._acks.append(flip_id)
        self.wake()
