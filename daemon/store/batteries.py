"""The days on which the owner fitted a new battery."""

from datetime import date

from .database import Database, read_note, transaction, write_note

NOTE = "new_batteries"


def fitted(db: Database) -> list[date]:
    """Oldest first."""
    return read_note(db, NOTE, list[date]) or []


def mark(db: Database, day: date) -> None:
    with transaction(db):
        _write(db, {*fitted(db), day})


def unmark(db: Database, day: date) -> None:
    with transaction(db):
        _write(db, {*fitted(db)} - {day})


def _write(db: Database, days: set[date]) -> None:
    write_note(db, NOTE, sorted(day.isoformat() for day in days))
