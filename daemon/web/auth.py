"""What stands in for the token in a browser. Each is signed with it, so a new token ends them all."""

import hashlib
import hmac
import secrets
import time
from pathlib import Path
from typing import Literal, NamedTuple

from itsdangerous import BadSignature, Signer, TimestampSigner

from ...drivers.durable import write_durably
from ...drivers.errors import PondpowerError
from ..config import Config
from .token import read_token

Purpose = Literal["link", "cookie"]
LIFE_S: dict[Purpose, int] = {"link": 3600, "cookie": 365 * 86400}
ID_BYTES = 6
LOGGED_OUT = "web-logouts"  # a folder, with an empty file for each


class Ticket(NamedTuple):
    id: str
    expired: bool


def login_url(config: Config) -> str:
    """An address that logs a browser in. Its ticket follows the #, which is never sent in a request or a referrer."""
    return f"{config.web.page_url().rstrip('/')}/login#{ticket(read_token(config.data_dir), 'link')}"


def ticket(token: str, purpose: Purpose) -> str:
    """Each has an id of its own, so that one browser can be logged out."""
    return _signer(token, purpose).sign(secrets.token_hex(ID_BYTES)).decode()


def read_ticket(token: str, purpose: Purpose, given: str) -> Ticket | None:
    """Not by `max_age`, which refuses a ticket from the future, and a Pi's clock can be behind after a boot."""
    try:
        ticket_id, made = _signer(token, purpose).unsign(given, return_timestamp=True)
    except BadSignature:
        return None
    return Ticket(ticket_id.decode(), time.time() >= made.timestamp() + LIFE_S[purpose])


def login_id(data_dir: Path, token: str, cookie: str) -> str | None:
    """None unless the cookie is of a browser that is logged in."""
    found = read_ticket(token, "cookie", cookie)
    return found.id if found and not found.expired and not (data_dir / LOGGED_OUT / found.id).exists() else None


def log_out(data_dir: Path, ended_id: str) -> None:
    """It is the logouts that are stored, and not the logins, so that the owner can log in when the card is full."""
    try:
        (data_dir / LOGGED_OUT).mkdir(exist_ok=True)
        write_durably(data_dir / LOGGED_OUT / ended_id, b"")
    except OSError as error:
        raise PondpowerError(f"this browser is logged out, but the Pi could not note that: {error.strerror}") from error


def form_key(token: str, cookie: str) -> str:
    """What each form must send back, which another site cannot know."""
    return Signer(token, salt="form", digest_method=hashlib.sha256).get_signature(cookie).decode()


def same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _signer(token: str, purpose: Purpose) -> TimestampSigner:
    return TimestampSigner(token, salt=purpose, digest_method=hashlib.sha256)
