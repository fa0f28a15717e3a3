"""Keeps the database under its cap by dropping the oldest samples that nobody will ask about.

Their summaries stay. Size alone decides: a wrong clock must never make data look old.
"""

from itertools import pairwise

from ...drivers.reading import State
from . import flips, samples, timeline
from .blocks import Samples, pack
from .database import Database, transaction

MARGIN_MS = 5 * 60_000  # kept either side of a flip or an owner's label
SPARED_BLOCKS = 100  # the newest
BLOCKS_AT_ONCE = 200


def size_bytes(db: Database) -> int:
    used = "SELECT (page_count - freelist_count) * page_size FROM "
    used += "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return int(db.execute(used).fetchone()[0])


def thin(db: Database, max_bytes: float) -> int:
    """One bounded pass. Returns how many blocks were thinned."""
    if size_bytes(db) <= max_bytes:
        return 0
    with transaction(db):
        oldest = db.execute(
            "SELECT id FROM blocks WHERE NOT thinned "
            "AND id < (SELECT id FROM blocks ORDER BY id DESC LIMIT 1 OFFSET ?) ORDER BY start_ms LIMIT ?",
            (SPARED_BLOCKS, BLOCKS_AT_ONCE),
        ).fetchall()
        for done, block in enumerate(samples.load(db, oldest)):
            if size_bytes(db) <= max_bytes * 0.999:
                return done
            kept = _worth_keeping(db, block.samples)
            data = pack(kept) if len(kept) else b""
            db.execute("UPDATE blocks SET thinned = 1, count = ?, data = ? WHERE id = ?", (len(kept), data, block.id))
    return len(oldest)


def _worth_keeping(db: Database, block: Samples) -> Samples:
    since_ms, until_ms = int(block.time_ms[0]) - MARGIN_MS, int(block.time_ms[-1]) + MARGIN_MS + 1
    places = [(flip.time_ms, flip.time_ms) for flip in flips.between(db, since_ms, until_ms)]
    places += [part[:2] for part in timeline.labelled(db, since_ms, until_ms, owner_only=True).stretches()]
    told = timeline.labelled(db, since_ms, until_ms).stretches()  # automatic labels count where they show a switch
    places += [(one[1], other[0]) for one, other in pairwise(told) if one[1] == other[0]]
    wanted = timeline.Timeline.of([(start - MARGIN_MS, end + MARGIN_MS, State.BATTERY) for start, end in places])
    return block[wanted.at(block.time_ms) != State.UNKNOWN]
