"""Keeps the database under its cap by dropping the oldest samples that nobody will ask about.

Their summaries stay. Size alone decides: a wrong clock must never make data look old.
"""

from itertools import pairwise

from . import flips, samples, timeline
from .blocks import Samples, pack
from .database import Database, transaction
from .units import just_after

MARGIN_S = 300  # kept either side of a flip or an owner's label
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
    since_s, until_s = block.times[0] - MARGIN_S, just_after(block.times[-1] + MARGIN_S)
    places = [(flip.time_s, flip.time_s) for flip in flips.between(db, since_s, until_s)]
    owners = timeline.labelled(db, since_s, until_s, owner_only=True).stretches()
    places += [(stretch.start_s, stretch.end_s) for stretch in owners]
    labelled = timeline.labelled(db, since_s, until_s).stretches()  # automatic labels count where they show a switch
    places += [(one.end_s, one.end_s) for one, other in pairwise(labelled) if one.end_s == other.start_s]
    wanted = timeline.Timeline.covering([(start_s - MARGIN_S, end_s + MARGIN_S) for start_s, end_s in places])
    return block[wanted.covers(block.times)]
