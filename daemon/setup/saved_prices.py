"""The watts and prices that are in use. They differ from the config's where the Savings page has changed them."""

import time
from contextlib import closing, suppress
from typing import Any

from msgspec.structs import asdict

from ..config import Config
from ..store import prices
from ..store.database import FILE_NAME, DatabaseError, connect_read_only


def in_use(config: Config) -> prices.Settings:
    """It only reads, since the caller may be root, whose files the service could not use."""
    saved, now_s = None, time.time()
    with suppress(DatabaseError), closing(connect_read_only(config.data_dir / FILE_NAME)) as db:
        saved = prices.stored(db)
    known = saved or prices.Prices()
    known.follow(config.pump, now_s)
    latest: dict[str, Any] = {
        kind: rate.value for kind in prices.KINDS for rate in known.rates(kind) if rate.since_s <= now_s
    }
    return prices.Settings(**latest, system_cost=known.system_cost, installed=known.installed)


def set_on_page(config: Config) -> dict[str, object]:
    """By config key, the values in use that are not the config's."""
    values = asdict(in_use(config))
    return {f"pump.{name}": value for name, value in values.items() if value not in (None, getattr(config.pump, name))}
