"""Which of the owner's labels speak of this very moment, for the running daemon to follow."""

import time
from typing import NamedTuple

from ...drivers.reading import State
from ..store import flips, labels, samples, timeline
from ..store.database import Database
from ..store.units import TICK_S, just_after

FRESH_S = 10 * 60
SLOWEST_S = 20 * 60  # a spell whose last reading is older is not known to be going on
LATEST = 20  # labels


class PresentLabel(NamedTuple):
    label_id: int
    state: State


def latest_label(db: Database, now_s: float) -> PresentLabel | None:
    """A fresh `now`, or a `wrong` whose false spell is still going on. A later flip of the model's outdates either."""
    for label in labels.latest(db, LATEST):
        if label.standing and label.kind in ("now", "wrong") and label.stretches:
            start_s, end_s, state = label.stretches[-1]
            current = abs(time.time() - label.made_s) < FRESH_S
            if label.kind == "wrong":
                current &= end_s > max(samples.last_live_s(db) or end_s, now_s - SLOWEST_S)
            since = flips.between(db, just_after(start_s), max(end_s, samples.present_s(db)) + TICK_S)
            return (
                PresentLabel(label.id, State(state))
                if current and all(flip.cause == "owner" for flip in since)
                else None
            )
    return None


def is_withdrawn(db: Database, label_id: int) -> bool:
    """True if it is undone, unless another label of the owner's says the same."""
    label = labels.find(db, label_id)
    if not label or label.standing or not label.stretches:
        return False
    start_s, end_s, state = label.stretches[-1]
    return bool(timeline.labelled(db, start_s, end_s, owner_only=True).at(end_s - TICK_S / 2)[0] != state)


def outcome(said: str, source: str) -> str:
    """What became of a `now` label, given the daemon's `source` after it."""
    if source == State.UNKNOWN.word:
        return "The source stays unknown until the sensor gives good readings"
    return f"The source is now {source}" if source == said else f"The source is still {source}"
