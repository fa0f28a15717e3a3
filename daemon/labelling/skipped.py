"""The questions that the owner has put off. Each waits for a day, and is then asked again."""

import time

from ...drivers.durations import DAY_S
from ..store.database import Database, read_note, transaction, write_note

NOTE = "skipped_questions"  # when each was skipped, by its key
WAIT_S = DAY_S


def waiting(db: Database) -> dict[str, float]:
    stored = read_note(db, NOTE, dict[str, float]) or {}
    return {key: skipped_s for key, skipped_s in stored.items() if abs(time.time() - skipped_s) < WAIT_S}


def skip(db: Database, key: str) -> None:
    with transaction(db):
        write_note(db, NOTE, waiting(db) | {key: time.time()})


def ask_again(db: Database) -> None:
    write_note(db, NOTE, {})
