"""Fills a store with a made-up day."""

import sqlite3
from contextlib import closing

import numpy as np

from pondpower.daemon.store import flips, samples
from pondpower.daemon.store.blocks import Samples
from pondpower.daemon.store.database import PAGE_BYTES, transaction
from pondpower.drivers.reading import State

START_S = 1_780_272_000  # midnight UTC on 1 June 2026


def at(hours):
    return round(START_S + hours * 3600, 3)


def fill(db, hours, battery=(), detected=None, interval_s=10, run=1, first_hour=0):
    """The pump draws from the battery in the `battery` ranges of hours. The model thinks so in `detected`."""
    times = START_S + np.arange(first_hour * 3600, hours * 3600, interval_s, dtype=np.float64)

    def during(ranges):
        inside = np.zeros(len(times), bool)
        for start, end in ranges:
            inside |= (times >= at(start)) & (times < at(end))
        return inside

    noise = np.random.default_rng(0).normal(0, 0.03, len(times))
    said = during(battery if detected is None else detected)
    made = Samples.of(times, 26 + noise / 5, noise - 8 * during(battery), said, said)
    with transaction(db):
        samples.add(db, made, run, 5 * interval_s)
        for row in np.flatnonzero(np.diff(made.detected)) + 1:
            time_s, amps, before = made.times[row], made.amps[row], made.amps[row - 3]
            state, number = State(made.detected[row]), flips.highest_id(db) + 1
            flips.add(db, [flips.Flip(number, time_s, state, 26, amps, float(state), "m", "switch", 26, before, run)])
    return made


def pages_of(path, table, kind="leaf"):
    """The numbers of a table's pages, in the order of its rows."""
    with closing(sqlite3.connect(path)) as db:
        query = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ? ORDER BY path"
        return [page for (page,) in db.execute(query, (table, kind))]


def ruin(path, pages, filler=bytes):
    with path.open("r+b") as file:
        for page in pages:
            file.seek((page - 1) * PAGE_BYTES)
            file.write(filler(PAGE_BYTES))
