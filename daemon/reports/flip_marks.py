"""Whether hindsight agrees with a published flip. The flip itself never changes."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..store import timeline
from ..store.database import Database
from ..store.flips import Flip

Mark = Literal["agrees", "disagrees"]
ON_TIME_S = 5 * 60


def marks(db: Database, flips: Sequence[Flip]) -> list[Mark | None]:
    """None for a flip that is not settled yet, or that is the owner's own word."""
    times_s = [flip.time_s for flip in flips]
    settled = timeline.settled(db, min(times_s, default=0) - ON_TIME_S, max(times_s, default=0) + ON_TIME_S)
    return [_mark(settled, flip) for flip in flips]


def _mark(settled: timeline.Timeline, flip: Flip) -> Mark | None:
    if flip.cause == "owner" or not settled.covers(flip.time_s)[0]:
        return None
    if flip.cause != "switch":  # it claims only the state, and no time of a switch
        return "agrees" if settled.at(flip.time_s)[0] == flip.state else "disagrees"
    first, end = np.searchsorted(settled.edges_s, [flip.time_s - ON_TIME_S, flip.time_s + ON_TIME_S], "right")
    before, after = settled.states[first - 1 : end - 1], settled.states[first:end]
    return "agrees" if ((before != flip.state) & (after == flip.state)).any() else "disagrees"
