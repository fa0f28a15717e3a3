"""Values as an owner types them, at a prompt or in an option. A wrong one is refused with an example."""

import math
import re
from datetime import date
from urllib.parse import urlsplit

import click

from .config_file import Keys


def broker_keys(text: str) -> Keys:
    try:
        address = urlsplit("//" + text.strip())
        if not address.hostname or address.netloc != text.strip() or "@" in text or " " in text.strip():
            raise ValueError
        keys = {"mqtt.host": address.hostname, "mqtt.port": address.port, "mqtt.tls": address.port == 8883 or None}
        return {key: value for key, value in keys.items() if value is not None}
    except ValueError:
        raise click.BadParameter("a broker is HOST or HOST:PORT, with no scheme, user or password") from None


def amount(text: str) -> float:
    """No comma is taken, since 1,200 means two things."""
    if not re.fullmatch(r"\d*\.?\d+", text) or not 0 < float(text) < math.inf:
        raise click.BadParameter("type a number above zero with no unit or comma, such as 150 or 0.28")
    return float(text) if "." in text else int(text)


def currency(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{3}", text):
        raise click.BadParameter("type its three letters, such as EUR, GBP or USD")
    return text.upper()


def past_day(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("type the year, month and day, as in 2026-04-30") from None
    if day > date.today():
        raise click.BadParameter(f"that is after today, which this machine takes to be {date.today()}")
    return day
