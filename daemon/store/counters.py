"""What the energy counters remember. Home Assistant books any jump in them as energy used."""

from typing import NamedTuple

import numpy as np

from ...drivers.reading import MILLI
from .blocks import Samples
from .database import Database, read_note, write_note
from .units import to_ms

BATTERY, CYCLE = "battery_kwh", "pump_cycle"


class BatteryEnergy(NamedTuple):
    in_kwh: float = 0.0
    out_kwh: float = 0.0


class PumpCycle(NamedTuple):
    """The pump's counters started from zero at `since_s`, with these settings."""

    watts: float | list[float] | None
    tariff: float | None
    since_s: float


def count_battery(db: Database, samples: Samples, gap_s: float) -> None:
    """Add the energy in and out, in the transaction that stores the samples. Gaps and faults add none."""
    intervals_s = np.diff(samples.time_ms) / MILLI
    kwh = (samples.volts * samples.amps)[:-1] * intervals_s / 3.6e6 * (intervals_s <= gap_s) * samples.trusted[:-1]
    before = battery(db)
    write_note(db, BATTERY, [before.in_kwh + float(kwh[kwh > 0].sum()), before.out_kwh - float(kwh[kwh < 0].sum())])


def battery(db: Database) -> BatteryEnergy:
    return BatteryEnergy(*read_note(db, BATTERY) or ())


def pump_cycle(db: Database) -> PumpCycle | None:
    note = read_note(db, CYCLE)
    return PumpCycle._make([*note["basis"], note["since_ms"] / MILLI]) if note else None


def start_pump_cycle(db: Database, cycle: PumpCycle) -> None:
    write_note(db, CYCLE, {"basis": [cycle.watts, cycle.tariff], "since_ms": to_ms(cycle.since_s)})


def start_again(db: Database) -> None:
    """After a restore. A counter that merely fell would be read as a reset, and all of it booked again."""
    db.execute("DELETE FROM notes WHERE key IN (?, ?)", (BATTERY, CYCLE))
