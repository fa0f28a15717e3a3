"""Labels with no human, from a topic that knows the real state."""

from typing import NamedTuple

from ...drivers.payload import json_text, plain_number
from ...drivers.reading import State
from ..config import Truth
from ..store import labels
from ..store.database import Database
from ..store.units import just_after
from . import steps

MAX_PAYLOAD_BYTES = 64 * 1024
LABEL_EVERY_S = 3600
TRUTH_UNHEARD = "no new message since the start. If that lasts, check `truth.topic`"


class TruthInterval(NamedTuple):
    """`state` from `start_s` to `end_s`, last heard at `heard_s`. By the end it was `then`, if that is known."""

    start_s: float
    heard_s: float
    end_s: float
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


def health_after(settings: Truth, payload: bytes, said: State) -> str:
    """For the owner, who cannot otherwise tell why no labels come."""
    if said != State.UNKNOWN:
        return "ok"
    keys = "`truth.json_key`" + (", `truth.battery` and `truth.grid`" if settings.grid_above is None else "")
    return f"the last message, {payload[:120].decode(errors='replace')!r}, says neither source. Check {keys}"


class TruthCollector:
    """Gathers messages into intervals. The caller holds a lock."""

    def __init__(self, fresh_s: float) -> None:
        self._fresh_s = fresh_s
        self._state, self._start_s, self._heard_s = State.UNKNOWN, 0.0, 0.0
        self._ended: list[TruthInterval] = []

    @property
    def has_labels(self) -> bool:
        return bool(self._ended)

    def hear(self, state: State, now_s: float) -> None:
        if state != self._state or now_s > self._heard_s + self._fresh_s:
            self._close(now_s, state)
        elif now_s > self._start_s + LABEL_EVERY_S:
            self._close(now_s, State.UNKNOWN)
        self._state, self._heard_s = state, now_s

    def take(self, now_s: float, everything: bool) -> list[TruthInterval]:
        """The intervals that have ended and, if asked, the one still going on."""
        if everything or now_s > self._heard_s + self._fresh_s:
            self._close(now_s, State.UNKNOWN)
        ended, self._ended = self._ended, []
        return ended

    def take_back(self, since_s: float) -> None:
        """The pump was not running from then on, so the interval that is going on ends there."""
        self._close(max(since_s, self._start_s), State.UNKNOWN)
        self.forget()

    def forget(self) -> None:
        self._state = State.UNKNOWN

    def _close(self, now_s: float, then: State) -> None:
        end_s = min(now_s, self._heard_s + self._fresh_s)
        if self._state != State.UNKNOWN and end_s > self._start_s:
            heard_s = min(self._heard_s, end_s)
            self._ended.append(
                TruthInterval(self._start_s, heard_s, end_s, self._state, then if end_s == now_s else State.UNKNOWN)
            )
        self._start_s = now_s


def store_interval(db: Database, interval: TruthInterval) -> None:
    """A topic reports a switch late, so a step since its last message is where the state really ended."""
    near = steps.find(db, interval.heard_s - steps.SNAP_S, just_after(interval.end_s))
    likeness = near.likeness * (near.times_s > interval.heard_s)
    switch_s = float(near.times_s[likeness.argmax()]) if likeness.any() else interval.end_s
    stretches = [(interval.start_s, switch_s, interval.state)]
    if interval.then != State.UNKNOWN:
        stretches.append((switch_s, interval.end_s, interval.then))
    labels.append(db, "truth", "stretch", stretches)
