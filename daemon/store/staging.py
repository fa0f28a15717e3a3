"""An import is built in a scratch database, and then copied over in one transaction.

So a failure or a power cut changes nothing, and a running daemon waits only for the copy.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...drivers.durations import DAY_S
from . import import_notes, labels, samples, summaries
from .blocks import pack
from .database import Database, open_database, transaction, upgrade
from .timeline import STOPPED, Stretch
from .units import to_ms


@contextmanager
def open_scratch(folder: Path) -> Iterator[Database]:
    with open_database(folder) as scratch:
        scratch.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        scratch.execute("CREATE TABLE revised (id INTEGER PRIMARY KEY, data BLOB NOT NULL)")
        yield scratch


def next_run(db: Database) -> int:
    """Below every run of the daemon's, so that a correction of its clock never moves an import."""
    return int(db.execute("SELECT min(coalesce(min(run), 0), 0) - 1 FROM blocks").fetchone()[0])


def add_stretches(scratch: Database, stretches: Iterable[Stretch]) -> None:
    """They belong to no label until `merge`."""
    rows = [(to_ms(start_s), to_ms(end_s), state) for start_s, end_s, state in stretches]
    scratch.executemany("INSERT INTO stretches VALUES (0, ?, ?, ?)", rows)


def revise(scratch: Database, block: samples.Block) -> None:
    """New answers for a block that an earlier import stored."""
    scratch.execute("INSERT INTO revised VALUES (?, ?)", (block.id, pack(block.samples)))


def merge(
    db: Database, scratch: Database, note: str | None, revised_s: tuple[float, float] | None, measures: str
) -> int | None:
    """Copy all that is staged. With a `note`, the stretches become one label, whose id is returned.

    Within `revised_s`, the staged spans and flips replace those of earlier imports.
    """
    db.execute("ATTACH ? AS scratch", (str(scratch.path),))
    with transaction(db):
        # On a day that has samples already, the summaries are added to; the rest are copied.
        shared_days = db.execute(
            "SELECT start_ms / 1000 FROM scratch.summaries JOIN main.summaries USING (width_ms, start_ms) "
            "WHERE width_ms = ?",
            (to_ms(DAY_S),),
        ).fetchall()
        for (day_s,) in shared_days:
            summaries.add(db, samples.read(scratch, day_s, day_s + DAY_S))
        db.execute("INSERT OR IGNORE INTO main.summaries SELECT * FROM scratch.summaries")
        if revised_s:
            _drop_revised(db, *map(to_ms, revised_s))
        _drop_flips(db, _amid_new("flips.time_ms"))
        both_ends = f"{_amid_new('spans.start_ms')} AND {_amid_new('spans.end_ms')}"
        db.execute(f"DELETE FROM main.spans WHERE run < 0 AND {both_ends}")
        db.execute(
            "INSERT INTO main.flips SELECT * FROM scratch.flips AS new WHERE NOT EXISTS "
            "(SELECT 1 FROM main.flips WHERE time_ms = new.time_ms AND state = new.state)"
        )
        for table in ("blocks", "spans"):
            columns = ", ".join(name for _, name, *_ in db.execute(f"PRAGMA table_info({table})") if name != "id")
            db.execute(f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM scratch.{table} ORDER BY id")
        for (run,) in db.execute("SELECT DISTINCT run FROM scratch.blocks").fetchall():
            import_notes.record(db, run, measures)
        if note is None:
            return None
        if db.execute("SELECT 1 FROM scratch.stretches WHERE state = ?", (STOPPED,)).fetchall():
            upgrade(db)  # format 1 cannot hold that state
        label = labels.append(db, "import", "stretch", [], note=note)
        db.execute("INSERT INTO main.stretches SELECT ?, start_ms, end_ms, state FROM scratch.stretches", (label.id,))
    return label.id


def _drop_revised(db: Database, start_ms: int, end_ms: int) -> None:
    """Take out what earlier imports found in a range."""
    db.execute(
        "UPDATE main.blocks SET data = (SELECT data FROM scratch.revised WHERE id = blocks.id) "
        "WHERE id IN (SELECT id FROM scratch.revised) AND NOT thinned"
    )
    db.execute("DELETE FROM main.spans WHERE run < 0 AND start_ms >= ? AND end_ms <= ?", (start_ms, end_ms))
    db.execute(
        "UPDATE main.spans SET start_ms = ?2 WHERE run < 0 AND start_ms BETWEEN ?1 AND ?2 AND end_ms > ?2",
        (start_ms, end_ms),
    )
    _drop_flips(db, "time_ms > ? AND time_ms <= ?", start_ms, end_ms)


def _amid_new(column: str) -> str:
    """SQL for whether staged spans lie on both sides of a time. Only a few scattered readings can have led to it."""
    before, after = (
        f"(SELECT new.start_ms FROM scratch.spans AS new WHERE new.end_ms {sign} {column} ORDER BY new.end_ms LIMIT 1)"
        for sign in (">=", ">")
    )
    return f"{before} < {column} AND {after} <= {column}"


def _drop_flips(db: Database, condition: str, *values: int) -> None:
    """Those of earlier imports. A flip stays if it was found again, or has been answered."""
    db.execute(
        f"DELETE FROM main.flips WHERE run < 0 AND {condition} "
        "AND (time_ms, state) NOT IN (SELECT time_ms, state FROM scratch.flips) "
        "AND id NOT IN (SELECT flip_id FROM main.labels WHERE flip_id IS NOT NULL)",
        values,
    )
