"""What a request works with: the config, the store, the daemon's time and its own values."""

import re
import time
from contextlib import AbstractContextManager

from flask import current_app, request

from ...drivers.errors import InputError
from ...drivers.reading import MILLI
from ..config import Config
from ..control import ask_daemon
from ..store import samples
from ..store.database import ALWAYS_MS, Database, open_store
from ..times import parse_time

STALE_S = 60  # how far a page may trail the daemon; to catch up costs the SD card a write


def config() -> Config:
    found: Config = current_app.config["POND"]
    return found


def store() -> AbstractContextManager[Database]:
    """Opened for each request, so that a restored or salvaged database is seen at once."""
    if (ask_daemon(config().data_dir) or {}).get("uncommitted_s", 0) > STALE_S:
        ask_daemon(config().data_dir, flush=True)
    return open_store(config().data_dir)


def latest_ms(db: Database) -> int:
    """Where charts end: now on the daemon's clock, which a simulation sets, or else at the last sample."""
    if live := ask_daemon(config().data_dir):
        return round(float(live["now"]) * MILLI)
    stored = samples.extent(db)
    return stored[1] + 1 if stored else round(time.time() * MILLI)


def is_for_a_program() -> bool:
    return request.path.startswith(("/api/", "/metrics"))


def time_ms(text: str, now_ms: int) -> int:
    return round(parse_time(text, now_ms / MILLI) * MILLI)


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,19}", text) or int(text) > ALWAYS_MS:
        raise InputError(f"expected a whole number, not {text[:40]!r}")
    return int(text)
