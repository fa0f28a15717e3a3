"""The kind of sensor that each import came from, which need not be the daemon's."""

from .database import Database, read_note, write_note

NOTE = "import_measures"


def record(db: Database, run: int, measures: str) -> None:
    write_note(db, NOTE, {**_all(db), str(run): measures})


def count(db: Database) -> int:
    return len(_all(db))


def runs_of_other_sensors(db: Database, measures: str) -> set[int]:
    return {int(run) for run, kind in _all(db).items() if kind != measures}


def _all(db: Database) -> dict[str, str]:
    return read_note(db, NOTE, dict[str, str]) or {}
