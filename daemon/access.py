"""The one way in which commands and the page open the store."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..drivers.errors import StoreError
from .control import Request, ask_daemon
from .datadir import is_held, make_data_dir
from .store import drafts
from .store.database import Database, DatabaseError, is_damage, open_database


@contextmanager
def open_store(data_dir: Path, max_lag_s: float = 0.0) -> Iterator[Database]:
    """The database with the daemon's newest samples in it. The daemon hears of any change or damage afterwards.

    To store those samples costs the SD card a write, so a caller may let them wait for `max_lag_s`.
    """
    make_data_dir(data_dir)
    if not max_lag_s or (max_lag_s < math.inf and _lag_s(data_dir) > max_lag_s):
        ask_daemon(data_dir, Request.FLUSH)
    try:
        with open_database(data_dir) as db:
            if not is_held(data_dir):
                with suppress(OSError, DatabaseError):  # on a full disk they wait
                    drafts.commit_pending(db, data_dir)
            changes = db.total_changes
            yield db
            if db.total_changes != changes:
                ask_daemon(data_dir, Request.REFRESH)
            if db.met_damage:
                ask_daemon(data_dir, Request.CHECK)
    except StoreError as error:
        if is_damage(error):
            ask_daemon(data_dir, Request.CHECK)
        raise


def _lag_s(data_dir: Path) -> float:
    status = ask_daemon(data_dir)
    return status.uncommitted_s if status else 0
