"""An import is built in a scratch database, and then copied over in one transaction.

So a failure or a power cut changes nothing, and a running daemon waits only for the copy.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import labels, samples, summaries
from .database import FILE_NAME, Database, open_database, transaction
from .timeline import Stretch
from .units import to_ms

DAY_S = summaries.WIDTHS_S[-1]


@contextmanager
def open_scratch(folder: Path) -> Iterator[Database]:
    with open_database(folder) as scratch:
        scratch.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        yield scratch


def next_run(db: Database) -> int:
    """Below every run of the daemon's, so that a correction of its clock never moves an import."""
    return int(db.execute("SELECT min(coalesce(min(run), 0), 0) - 1 FROM blocks").fetchone()[0])


def add_stretches(scratch: Database, stretches: Iterable[Stretch]) -> None:
    """They belong to no label until `merge`."""
    rows = [(to_ms(start_s), to_ms(end_s), state) for start_s, end_s, state in stretches]
    scratch.executemany("INSERT INTO stretches VALUES (0, ?, ?, ?)", rows)


def merge(db: Database, scratch: Database, folder: Path, note: str | None) -> int | None:
    """Copy all that is staged. With a `note`, the stretches become one label, whose id is returned."""
    db.execute("ATTACH ? AS scratch", (str(folder / FILE_NAME),))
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
        db.execute("INSERT INTO main.flips SELECT * FROM scratch.flips")
        for table in ("blocks", "spans"):
            columns = ", ".join(name for _, name, *_ in db.execute(f"PRAGMA table_info({table})") if name != "id")
            db.execute(f"INSERT INTO main.{table} ({columns}) SELECT {columns} FROM scratch.{table} ORDER BY id")
        if note is None:
            return None
        label = labels.append(db, "import", "stretch", [], note=note)
        db.execute("INSERT INTO main.stretches SELECT ?, start_ms, end_ms, state FROM scratch.stretches", (label.id,))
    return label.id
