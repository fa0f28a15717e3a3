"""Unbroken times in one detected state, from which the report is made."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...drivers.reading import State
from .blocks import Samples, edges
from .database import Database


def add(db: Database, samples: Samples, run: int, lasts: NDArray[np.bool_]) -> None:
    """`lasts` says of each sample but the last whether its state holds until the next one."""
    if len(samples) < 2:
        return
    states = np.where(lasts, samples.detected[:-1], State.UNKNOWN)
    for start, end in pairwise(edges(states)):
        row = (int(samples.time_ms[end]), int(samples.time_ms[start]), run, int(states[start]))
        extend = "UPDATE spans SET end_ms = ? WHERE end_ms = ? AND run = ? AND state = ?"
        if states[start] != State.UNKNOWN and not db.execute(extend, row).rowcount:
            db.execute("INSERT INTO spans (end_ms, start_ms, run, state) VALUES (?, ?, ?, ?)", row)
