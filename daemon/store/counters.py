"""Energy counters for Home Assistant, which books any jump in them as energy used."""

import numpy as np

from ...drivers.reading import MILLI
from ..config import Pump
from ..reports.savings import report
from ..times import iso
from .blocks import Samples
from .database import Database, read_note, write_note
from .samples import extent

BATTERY, CYCLE = "battery_kwh", "pump_cycle"


def count_battery(db: Database, samples: Samples, gap_ms: int) -> None:
    """Add the energy into and out of the battery, in the transaction that stores the samples. Gaps add none."""
    intervals_ms = np.diff(samples.time_ms)
    kwh = (
        samples.millivolts[:-1] * (samples.milliamps[:-1] / MILLI**2) * intervals_ms / 3.6e9 * (intervals_ms <= gap_ms)
    )
    into, out = read_note(db, BATTERY) or (0.0, 0.0)
    write_note(db, BATTERY, [into + float(kwh[kwh > 0].sum()), out - float(kwh[kwh < 0].sum())])


def battery(db: Database) -> dict[str, float]:
    into, out = read_note(db, BATTERY) or (0.0, 0.0)
    return {"battery_in_kwh": round(into, 3), "battery_out_kwh": round(out, 3)}


def pump(db: Database, settings: Pump, now_ms: int, clock_set: bool) -> dict[str, float | str | None]:
    """The report's figures since `pump_since`.

    New watts or a new tariff would rewrite the past, so they start a new cycle from zero.
    """
    basis = [settings.watts, settings.tariff]
    cycle = read_note(db, CYCLE)
    if not cycle or cycle["basis"] != basis or (clock_set and cycle["since_ms"] > now_ms):
        cycle = {"basis": basis, "since_ms": now_ms if clock_set else (extent(db) or (0, now_ms))[1]}
        write_note(db, CYCLE, cycle)
    total = report(db, settings, cycle["since_ms"]).total
    figures = {"pump_battery_kwh": total.battery_kwh, "pump_grid_kwh": total.grid_kwh, "saved": total.saved}
    rounded = {key: None if value is None else round(value, 4) for key, value in figures.items()}
    return {**rounded, "pump_since": iso(cycle["since_ms"] / MILLI)}


def start_again(db: Database) -> None:
    """After a restore. A counter that merely fell would be read as a reset, and all of it booked again."""
    db.execute("DELETE FROM notes WHERE key IN (?, ?)", (BATTERY, CYCLE))
