"""What a request works with: the config, the store, the daemon's time and its own values."""

import re
import time
from contextlib import AbstractContextManager
from urllib.parse import parse_qsl, urlencode

from flask import current_app, request
from werkzeug.exceptions import RequestEntityTooLarge

from ...drivers.errors import InputError
from ..access import open_store
from ..clock import horizon_s
from ..config import Config
from ..control import ask_daemon
from ..store import samples
from ..store.database import Database
from ..store.units import MAX_INTEGER, just_after

MAX_LAG_S = 60  # how far a page may trail the daemon


def config() -> Config:
    found: Config = current_app.config["POND"]
    return found


def store(max_lag_s: float = MAX_LAG_S) -> AbstractContextManager[Database]:
    return open_store(config().data_dir, max_lag_s)


def latest_s(db: Database) -> float:
    """Where charts end: now on the daemon's clock, which a simulation sets, or else at the last sample."""
    live = ask_daemon(config().data_dir)
    return live.now if live and live.now else stored_until_s(db)


def stored_until_s(db: Database) -> float:
    stored = samples.extent(db, horizon_s(config(), db))
    return just_after(stored[1]) if stored else time.time()


def is_for_a_program() -> bool:
    return request.path.startswith(("/api/", "/metrics"))


def page_before() -> str | None:
    """The page that a form names in its field `back`, unless that could be on another site."""
    try:
        path, _, query = request.form.get("back", "").partition("?")
    except RequestEntityTooLarge:  # which the error page is about to say
        return None
    if not re.fullmatch(r"/|(/[a-z0-9]+)+", path):
        return None
    return f"{path}?{urlencode(parse_qsl(query))}".rstrip("?")


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,19}", text) or int(text) > MAX_INTEGER:
        raise InputError(f"expected a whole number, not {text[:40]!r}")
    return int(text)
