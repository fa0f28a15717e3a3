"""Copying every row that can still be read out of a damaged database."""

from contextlib import closing
from pathlib import Path

from . import rebuild
from .database import connect, transaction
from .pages import all_rows
from .tables import tables

# If the free list is lost, the parts of an hour can turn up beside the block that they were merged into.
_MERGED = """DELETE FROM blocks WHERE EXISTS (SELECT 1 FROM blocks AS whole WHERE whole.run = blocks.run
    AND whole.id > blocks.id AND whole.start_ms BETWEEN blocks.start_ms - 3600000 AND blocks.start_ms
    AND whole.end_ms >= blocks.end_ms AND whole.count > blocks.count)"""


def copy_readable(damaged: Path, target: Path) -> int:
    """Make a sound database at `target`, and leave `damaged` as it is. Returns how many rows it has."""
    with closing(connect(target)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        with transaction(db):
            for rowid, row in all_rows(damaged):
                if rowid is not None and row[:1] == [None]:  # an `id` is stored only as the rowid
                    row[0] = rowid
                for table in tables():
                    if (rowid is None) == (table.name == "summaries") and table.fits(row):
                        db.execute(f"INSERT OR IGNORE INTO {table.name} VALUES ({', '.join('?' * len(row))})", row)
            copied = db.total_changes
            db.execute(_MERGED)
            rebuild.lost_summaries(db)
            rebuild.lost_spans(db)
        db.execute("PRAGMA journal_mode = WAL")
    return copied
