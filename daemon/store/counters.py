"""What the energy counters remember. Home Assistant books any jump in them as energy used."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, to_builtins

from ...drivers.reading import MILLI
from ..config import Pump
from . import prices
from .blocks import Samples
from .database import Database, read_note, write_note
from .prices import Rate, Value

BATTERY, CYCLE = "battery_kwh", "pump_cycle"


class BatteryEnergy(NamedTuple):
    in_kwh: float = 0.0
    out_kwh: float = 0.0


class PumpCycle(Struct):
    """The pump's counters started from zero at `since_ms`."""

    since_ms: int
    watts: list[Rate] = []  # as they stood when last counted
    tariff: list[Rate] = []
    offsets: tuple[float, float, float] = (0, 0, 0)  # undo a correction's effect on the two energies and the money
    basis: tuple[Value | None, float | None] | None = None  # the watts and tariff, as 0.1.0 stores them


def count_battery(db: Database, samples: Samples, gap_s: float) -> None:
    """Add the energy in and out, in the transaction that stores the samples. Gaps and faults add none."""
    intervals_s = np.diff(samples.time_ms) / MILLI
    kwh = (samples.volts * samples.amps)[:-1] * intervals_s / 3.6e6 * (intervals_s <= gap_s) * samples.trusted[:-1]
    before = battery(db)
    write_note(db, BATTERY, [before.in_kwh + float(kwh[kwh > 0].sum()), before.out_kwh - float(kwh[kwh < 0].sum())])


def battery(db: Database) -> BatteryEnergy:
    return read_note(db, BATTERY, BatteryEnergy) or BatteryEnergy()


def pump_cycle(db: Database) -> PumpCycle | None:
    cycle = read_note(db, CYCLE, PumpCycle)
    if cycle and cycle.basis:
        cycle.watts, cycle.tariff = ([Rate(0, value)] if value else [] for value in cycle.basis)
    return cycle


def save_pump_cycle(db: Database, cycle: PumpCycle) -> None:
    write_note(db, CYCLE, to_builtins(cycle))


def keep_earlier_prices(db: Database) -> None:
    """In a store from before prices had dates, the counters' watts and tariff are the only record of them."""
    if (cycle := pump_cycle(db)) and cycle.basis and not prices.stored(db):
        prices.save(db, prices.of_config(Pump(watts=cycle.basis[0], tariff=cycle.basis[1])))


def start_again(db: Database) -> None:
    """After a restore. A counter that merely fell would be read as a reset, and all of it booked again."""
    keep_earlier_prices(db)
    db.execute("DELETE FROM notes WHERE key IN (?, ?)", (BATTERY, CYCLE))
