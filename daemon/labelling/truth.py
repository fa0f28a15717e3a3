"""Labels with no human, from a topic that knows the real state."""

import math
from typing import NamedTuple

from ...drivers.payload import json_text, plain_number
from ...drivers.reading import State
from ..config import Truth
from ..store import labels
from ..store.database import Database
from . import steps

MAX_PAYLOAD_BYTES = 64 * 1024
LABEL_EVERY_MS = 3_600_000


class Told(NamedTuple):
    """`state` from `start_ms` to `end_ms`, last heard at `heard_ms`. By the end it was `then`, if that is known."""

    start_ms: int
    heard_ms: int
    end_ms: int
    state: State
    then: State


def read_truth(settings: Truth, payload: bytes) -> State:
    try:
        if len(payload) > MAX_PAYLOAD_BYTES:
            return State.UNKNOWN
        text = json_text(payload, settings.json_key) if settings.json_key else payload
        if settings.grid_above is not None:
            return State.GRID if plain_number(text) > settings.grid_above else State.BATTERY
        word = text.decode().strip().casefold()
    except ValueError:
        return State.UNKNOWN
    words = {State.BATTERY: settings.battery, State.GRID: settings.grid}
    return next((state for state in words if word in map(str.casefold, words[state])), State.UNKNOWN)


class TruthTeller:
    """Gathers messages into stretches. The caller holds a lock."""

    def __init__(self, fresh_s: float) -> None:
        self._fresh_ms = math.ceil(fresh_s * 1000)
        self._state, self._start_ms, self._heard_ms = State.UNKNOWN, 0, 0
        self._told: list[Told] = []

    @property
    def has_labels(self) -> bool:
        return bool(self._told)

    def hear(self, state: State, now_ms: int) -> None:
        if state != self._state or now_ms > self._heard_ms + self._fresh_ms:
            self._close(now_ms, state)
        elif now_ms > self._start_ms + LABEL_EVERY_MS:
            self._close(now_ms, State.UNKNOWN)
        self._state, self._heard_ms = state, now_ms

    def take(self, now_ms: int, everything: bool) -> list[Told]:
        """The stretches that have ended and, if asked, the one still going on."""
        if everything or now_ms > self._heard_ms + self._fresh_ms:
            self._close(now_ms, State.UNKNOWN)
        told, self._told = self._told, []
        return told

    def forget(self) -> None:
        self._state = State.UNKNOWN

    def _close(self, now_ms: int, then: State) -> None:
        end_ms = min(now_ms, self._heard_ms + self._fresh_ms)
        if self._state != State.UNKNOWN and end_ms > self._start_ms:
            heard_ms = min(self._heard_ms, end_ms)
            self._told.append(
                Told(self._start_ms, heard_ms, end_ms, self._state, then if end_ms == now_ms else State.UNKNOWN)
            )
        self._start_ms = now_ms


def store_told(db: Database, told: Told) -> None:
    """A topic reports a switch late, so a step since its last message is where the state really ended."""
    times_ms, likeness = steps.find(db, told.heard_ms - steps.SNAP_MS, told.end_ms + 1)
    likeness = likeness * (times_ms > told.heard_ms)
    switch_ms = int(times_ms[likeness.argmax()]) if likeness.any() else told.end_ms
    stretches = [(told.start_ms, switch_ms, told.state)]
    if told.then != State.UNKNOWN:
        stretches.append((switch_ms, told.end_ms, told.then))
    labels.append(db, "truth", "stretch", stretches)
