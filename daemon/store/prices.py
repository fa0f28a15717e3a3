"""What turns hours into money: the pump's watts and the tariff over time, the system's cost and its install date."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from ..config import Pump
from .database import Database, read_note, transaction, write_note

NOTE = "prices"

Kind = Literal["watts", "tariff"]
KINDS: tuple[Kind, ...] = ("watts", "tariff")
Value = float | list[float]  # a list is for January to December


class Rate(NamedTuple):
    since_s: float  # 0 for the first, which covers all earlier history
    value: Value


class Settings(Struct):
    watts: Value | None = None
    tariff: float | None = None
    system_cost: float | None = None
    installed: date | None = None


class Prices(Struct):
    watts: list[Rate] = []  # oldest first
    tariff: list[Rate] = []
    system_cost: float | None = None
    installed: date | None = None
    configured: Settings = msgspec.field(default_factory=Settings)  # as the config last stood

    def rates(self, kind: Kind) -> list[Rate]:
        return self.watts if kind == "watts" else self.tariff

    def set(self, kind: Kind, since_s: float, value: Value) -> None:
        """It holds until the next one that is listed."""
        rates = self.rates(kind)
        earlier = [rate for rate in rates if rate.since_s < since_s]
        later = [rate for rate in rates if rate.since_s > since_s]
        rates[:] = [*earlier, Rate(since_s if earlier else 0, value), *later]

    def remove(self, kind: Kind, since_s: float, until_s: float) -> None:
        """The first always stays."""
        rates = self.rates(kind)
        rates[1:] = [rate for rate in rates[1:] if not since_s <= rate.since_s < until_s]

    def follow(self, pump: Pump, since_s: float) -> None:
        """Take what has changed in the config. What has not changed there leaves the page's values alone."""
        before = self.configured
        self.configured = Settings(pump.watts, pump.tariff, pump.system_cost, pump.installed)
        for kind in KINDS:
            in_use = [rate.value for rate in self.rates(kind) if rate.since_s <= since_s][-1:]
            if (value := getattr(pump, kind)) and value not in (getattr(before, kind), *in_use):
                self.set(kind, since_s, value)
        for name in ("system_cost", "installed"):
            if (value := getattr(pump, name)) and value != getattr(before, name):
                setattr(self, name, value)


def stored(db: Database) -> Prices | None:
    return read_note(db, NOTE, Prices)


def of_config(pump: Pump) -> Prices:
    prices = Prices()
    prices.follow(pump, 0)
    return prices


def read(db: Database, pump: Pump) -> Prices:
    """The config speaks for a store that has none yet."""
    return stored(db) or of_config(pump)


@contextmanager
def changing(db: Database, pump: Pump) -> Iterator[Prices]:
    with transaction(db):
        prices = read(db, pump)
        yield prices
        save(db, prices)


def save(db: Database, prices: Prices) -> None:
    write_note(db, NOTE, msgspec.to_builtins(prices))
