"""From a rough time to the step in the current that was meant."""

import numpy as np

from ...drivers.reading import State
from ..store import flips, labels, samples
from ..store.database import Database
from ..store.units import just_after
from . import switches
from .steps import SETTLING_S, SNAP_S


def snap_to_step(
    db: Database, time_s: float, to: State, earlier_s: float, later_s: float, own_flip_id: int = 0
) -> float:
    """The likeliest step near a rough time for a switch `to` a state, or that time if there is none.

    A step at a flip that the owner has denied is passed over, but for the flip that is being answered anew.
    """
    since_s, until_s = time_s - earlier_s, just_after(time_s + later_s)
    near = switches.among(db, samples.read(db, since_s - SNAP_S, until_s + SNAP_S))
    allowed = near.towards(to) & (near.times_s >= since_s) & (near.times_s < until_s)
    for flip in flips.between(db, since_s - SETTLING_S, until_s + SETTLING_S):
        if flip.id != own_flip_id and labels.verdicts_on(db, flip.id) & {"wrong", "already", "moved"}:
            allowed &= np.abs(near.times_s - flip.time_s) > SETTLING_S
    scores = allowed * near.likeness**2 / (1 + np.abs(near.times_s - time_s) / (SNAP_S / 2))
    return float(near.times_s[scores.argmax()]) if scores.any() else time_s
