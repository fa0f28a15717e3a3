"""Sends logged flips in order, a few at a time, and learns which the broker has taken."""

import time
from collections import deque
from collections.abc import Callable

from ..mqtt.link import Link
from ..store.flips import Flip

WINDOW = 20
GRACE_S = 3.0  # when the broker comes back, subscribers need a moment to do so too


class Outbox:
    def __init__(self, link: Link, wake: Callable[[], object]) -> None:
        self.acked: set[int] = set()  # flips that the store does not know to be sent yet
        self.busy = False
        self._link, self._wake = link, wake
        self._flying: dict[int, int] = {}  # message number: flip id
        self._acks: deque[int] = deque()
        link.on_ack, link.on_ready = self._on_ack, wake

    @property
    def wanted(self) -> int:
        """How many of the store's unsent flips `send` needs to see."""
        return WINDOW + len(self.acked)

    def collect(self) -> None:
        while self._acks:
            if flip_id := self._flying.pop(self._acks.popleft(), None):
                self.acked.add(flip_id)

    def send(self, unsent: list[Flip]) -> None:
        self.acked &= {flip.id for flip in unsent}
        waiting = [flip for flip in unsent if flip.id not in self.acked and flip.id not in self._flying.values()]
        self.busy = bool(waiting or self._flying)
        back_s = self._link.back_s
        if self._link.ready and (back_s is None or time.monotonic() > back_s + GRACE_S):
            for flip in waiting[: WINDOW - len(self._flying)]:
                self._flying[self._link.deliver(self._link.topics.flip, flip.public())] = flip.id

    def _on_ack(self, number: int) -> None:
        if self.busy:
            self._acks.append(number)
            self._wake()
