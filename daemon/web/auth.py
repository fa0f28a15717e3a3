"""What stands in for the token in a browser. Each is signed with it, so a new token ends them all."""

import hmac
import time
from typing import Literal

from ..config import Config
from .token import read_token

Purpose = Literal["link", "cookie"]
LIFE_S: dict[Purpose, int] = {"link": 3600, "cookie": 365 * 86400}


def login_url(config: Config) -> str:
    """An address that logs a browser in. Its ticket follows the #, which is never sent in a request or a referrer."""
    return f"{config.web.page_url().rstrip('/')}/login#{ticket(read_token(config.data_dir), 'link')}"


def ticket(token: str, purpose: Purpose) -> str:
    expires_s = round(time.time()) + LIFE_S[purpose]
    return f"{expires_s}.{sign(token, f'{purpose} {expires_s}')}"


def is_ticket(token: str, purpose: Purpose, given: str) -> bool:
    expires_s, _, signature = given.partition(".")
    return same(signature, sign(token, f"{purpose} {expires_s}")) and time.time() < int(expires_s)


def sign(token: str, text: str) -> str:
    return hmac.digest(token.encode(), text.encode(errors="replace"), "sha256")[:16].hex()


def same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
