"""What stands in for the token in a browser. Each is signed with it, so a new token ends them all."""

import hashlib
import hmac
import time
from typing import Literal

from itsdangerous import BadSignature, Signer, TimestampSigner

from ..config import Config
from .token import read_token

Purpose = Literal["link", "cookie"]
LIFE_S: dict[Purpose, int] = {"link": 3600, "cookie": 365 * 86400}


def login_url(config: Config) -> str:
    """An address that logs a browser in. Its ticket follows the #, which is never sent in a request or a referrer."""
    return f"{config.web.page_url().rstrip('/')}/login#{ticket(read_token(config.data_dir), 'link')}"


def ticket(token: str, purpose: Purpose) -> str:
    return _signer(token, purpose).sign(purpose).decode()


def is_ticket(token: str, purpose: Purpose, given: str) -> bool:
    """Not by `max_age`, which refuses a ticket from the future, and a Pi's clock can be behind after a boot."""
    try:
        _, made = _signer(token, purpose).unsign(given, return_timestamp=True)
    except BadSignature:
        return False
    return time.time() < made.timestamp() + LIFE_S[purpose]


def form_key(token: str, cookie: str) -> str:
    """What each form must send back, which another site cannot know."""
    return Signer(token, salt="form", digest_method=hashlib.sha256).get_signature(cookie).decode()


def same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _signer(token: str, purpose: Purpose) -> TimestampSigner:
    return TimestampSigner(token, salt=purpose, digest_method=hashlib.sha256)
