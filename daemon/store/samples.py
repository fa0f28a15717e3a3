"""Keeping every sample, and reading them back."""

import logging
import math
import zlib
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...drivers.durations import DAY_S, HOUR_MS
from ...drivers.reading import MILLI
from ..times import RELEASED_S
from . import spans, summaries
from .blocks import Samples, edges, pack, unpack
from .database import Database
from .timeline import Timeline
from .units import to_ms

log = logging.getLogger(__name__)

MAX_BLOCK = 40_000  # samples: ten a second for an hour


class Block(NamedTuple):
    id: int
    run: int
    clock_set: bool
    samples: Samples


def add(db: Database, samples: Samples, run: int, gap_s: float, clock_set: bool = True) -> Samples:
    """Store samples that follow the last ones of `run`, inside a transaction. More than `gap_s` apart is a gap.

    Returns them with the sample that came before, if there was one.
    """
    joined = add_without_spans(db, samples, run, clock_set)
    spans.add(db, joined, run, np.diff(joined.time_ms) <= to_ms(gap_s))
    return joined


def add_without_spans(db: Database, samples: Samples, run: int, clock_set: bool = True) -> Samples:
    if not len(samples):
        return samples
    start_ms = int(samples.time_ms[0])
    last = db.execute(
        "SELECT id FROM blocks WHERE start_ms BETWEEN ? AND ? AND run = ? ORDER BY start_ms DESC LIMIT 1",
        (start_ms - 2 * HOUR_MS, start_ms, run),
    ).fetchall()
    before = Samples.join(block.samples[-1:] for block in load(db, last))
    for start, end in pairwise(edges(samples.time_ms // HOUR_MS)):
        for first in range(start, end, MAX_BLOCK):
            _insert(db, samples[first : min(first + MAX_BLOCK, end)], run, clock_set)
    joined = Samples.join([before, samples])
    if len(before) and before.time_ms[0] // HOUR_MS != samples.time_ms[-1] // HOUR_MS:
        _merge_hour(db, run, int(before.time_ms[0]) // HOUR_MS * HOUR_MS)
    summaries.add(db, joined, skip=len(before))
    return joined


def blocks(db: Database, since_s: float = 0, until_s: float = math.inf) -> Iterator[Block]:
    """The samples from `since_s` up to but not including `until_s`, an hour of blocks at a time.

    No transaction stays open between hours, so a slow reader never makes the write-ahead log grow.
    """
    since_ms, until_ms = to_ms(since_s), to_ms(until_s)
    from_ms = since_ms - HOUR_MS
    next_start = "SELECT min(start_ms) FROM blocks WHERE start_ms >= ? AND start_ms < ?"
    while (first_ms := db.execute(next_start, (from_ms, until_ms)).fetchone()[0]) is not None:
        # Whole clock hours in one statement: blocks that the daemon merges meanwhile are seen once.
        next_ms = min((first_ms // HOUR_MS + 1) * HOUR_MS, until_ms)
        rows = db.execute(
            "SELECT id, run, clock_set, data FROM blocks WHERE start_ms >= ? AND start_ms < ? AND end_ms >= ? "
            "AND count ORDER BY start_ms, id",
            (from_ms, next_ms, since_ms),
        ).fetchall()
        from_ms = next_ms
        for block in _decode(db, rows):
            start, end = np.searchsorted(block.samples.time_ms, [since_ms, until_ms])
            if end > start:
                yield block._replace(samples=block.samples[start:end])


def read(db: Database, since_s: float = 0, until_s: float = math.inf) -> Samples:
    """A short range at once, in time order."""
    found = Samples.join(block.samples for block in blocks(db, since_s, until_s))
    return found[np.argsort(found.time_ms, kind="stable")] if (np.diff(found.time_ms) < 0).any() else found


def extent(db: Database, horizon_s: float = math.inf) -> tuple[float, float] | None:
    """The times of the first and last samples, but for any that a wrong clock put years back or past `horizon_s`."""
    query = "SELECT min(end_ms, ?1) FROM blocks WHERE start_ms <= ?1 ORDER BY start_ms DESC LIMIT 1"
    if not (last := db.execute(query, (to_ms(horizon_s),)).fetchone()):
        return None
    return min(_first_ms(db), last[0]) / MILLI, last[0] / MILLI


def _first_ms(db: Database) -> int:
    first = "SELECT start_ms, run FROM blocks WHERE {} ORDER BY start_ms LIMIT 1"
    believed = db.execute(first.format("clock_set OR start_ms > ?"), (to_ms(RELEASED_S),)).fetchone()
    first_ms, run = believed or db.execute(first.format("1")).fetchone()
    if run < 0:
        return int(first_ms)
    # A short run that lies days before the very first one had its clock behind.
    (began_ms,) = db.execute("SELECT start_ms FROM blocks WHERE run >= 0 ORDER BY id LIMIT 1").fetchone()
    earlier = "SELECT total(end_ms - start_ms) < ?2 AND max(end_ms) < ?1 - ?2 AND min(run) >= 0 FROM blocks "
    earlier += "WHERE start_ms < ?1"
    stray = db.execute(earlier, (began_ms, to_ms(DAY_S))).fetchone()[0] and began_ms <= to_ms(last_live_s(db) or 0)
    return int(began_ms if stray else first_ms)


def last_live_s(db: Database) -> float | None:
    """The time of the sample that the daemon stored last, whatever its clock said."""
    # Two, since an hour is merged into a new block after the next hour's first one is stored.
    live = db.execute("SELECT run, end_ms FROM blocks WHERE run >= 0 ORDER BY id DESC LIMIT 2").fetchall()
    return max(end_ms for run, end_ms in live if run == live[0][0]) / MILLI if live else None


def present_s(db: Database) -> float:
    """The time of the last sample, leaving aside any that a wrong clock once put in the future."""
    return last_live_s(db) or (extent(db) or (0, 0))[1]


def count_near(db: Database, since_s: float, until_s: float) -> int:
    """How many samples must be unpacked to read a range."""
    query = "SELECT total(count) FROM blocks WHERE start_ms >= ?1 - ?3 AND start_ms < ?2 AND end_ms >= ?1"
    return int(db.execute(query, (to_ms(since_s), to_ms(until_s), HOUR_MS)).fetchone()[0])


def thinned(db: Database, since_s: float, until_s: float) -> Timeline:
    """The times in and around a range from which samples have been dropped."""
    query = (
        "SELECT start_ms / 1000.0, (end_ms + 1) / 1000.0 FROM blocks "
        "WHERE start_ms >= ?1 - ?3 AND start_ms < ?2 AND end_ms >= ?1 AND thinned"
    )
    return Timeline.covering(db.execute(query, (to_ms(since_s), to_ms(until_s), HOUR_MS)).fetchall())


def thinned_days(db: Database) -> set[int]:
    """Counted from 1970."""
    return {day for (day,) in db.execute("SELECT DISTINCT start_ms / ? FROM blocks WHERE thinned", (to_ms(DAY_S),))}


def count_by_hour(db: Database) -> dict[int, int]:
    """How many samples each hour since 1970 has, for the hours that have any."""
    return dict(db.execute("SELECT start_ms / ?, sum(count) FROM blocks WHERE count GROUP BY 1", (HOUR_MS,)))


def _insert(db: Database, samples: Samples, run: int, clock_set: bool) -> None:
    db.execute(
        "INSERT INTO blocks (run, start_ms, end_ms, count, clock_set, data) VALUES (?, ?, ?, ?, ?, ?)",
        (run, int(samples.time_ms[0]), int(samples.time_ms[-1]), len(samples), clock_set, pack(samples)),
    )


def _merge_hour(db: Database, run: int, hour_ms: int) -> None:
    """One block packs to half the size of sixty, and reads far faster."""
    rows = db.execute(
        "SELECT id, count FROM blocks WHERE start_ms >= ? AND start_ms < ? AND run = ? AND NOT thinned "
        "ORDER BY start_ms",
        (hour_ms, hour_ms + HOUR_MS, run),
    ).fetchall()
    if len(rows) > 1 and sum(count for _, count in rows) <= MAX_BLOCK and (parts := list(load(db, rows))):
        db.executemany("DELETE FROM blocks WHERE id = ?", [(part.id,) for part in parts])
        _insert(db, Samples.join(part.samples for part in parts), run, parts[0].clock_set)


def load(db: Database, ids: list[tuple[int, ...]]) -> Iterator[Block]:
    for block_id, *_ in ids:
        yield from _decode(
            db, db.execute("SELECT id, run, clock_set, data FROM blocks WHERE id = ? AND count", (block_id,)).fetchall()
        )


def _decode(db: Database, rows: list[tuple[int, int, int, bytes]]) -> Iterator[Block]:
    for block_id, run, clock_set, data in rows:
        try:
            yield Block(block_id, run, bool(clock_set), unpack(data))
        except (zlib.error, TypeError):
            db.met_damage = True
            log.warning("Block %d of the stored samples is damaged, and was left out", block_id)
