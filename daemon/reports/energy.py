"""The `energy` topic. It counts only what is committed, so that no crash can make a counter fall."""

from msgspec import Struct

from ..config import Config, Pump
from ..store import counters, samples
from ..store.counters import PumpCycle
from ..store.database import Database
from ..times import iso
from .savings import report


class Energy(Struct, kw_only=True):
    """A figure is None where the sensor or the settings cannot give it."""

    battery_in_kwh: float | None
    battery_out_kwh: float | None
    pump_battery_kwh: float | None
    pump_grid_kwh: float | None
    saved: float | None
    pump_since: str


def energy(db: Database, config: Config, now_s: float, clock_set: bool) -> Energy:
    battery, measures = counters.battery(db), config.sensor.measures
    since_s = _pump_since_s(db, config.pump, now_s, clock_set)
    pump = report(db, config.pump, since_s, horizon_s=now_s).total
    return Energy(
        battery_in_kwh=round(battery.in_kwh, 3) if measures == "net" else None,
        battery_out_kwh=round(battery.out_kwh, 3) if measures in ("net", "discharge") else None,
        pump_battery_kwh=pump.battery_kwh and round(pump.battery_kwh, 4),
        pump_grid_kwh=pump.grid_kwh and round(pump.grid_kwh, 4),
        saved=pump.saved and round(pump.saved, 4),
        pump_since=iso(since_s),
    )


def _pump_since_s(db: Database, pump: Pump, now_s: float, clock_set: bool) -> float:
    """New watts or a new tariff would rewrite the past, so they start the pump's counters from zero."""
    cycle = counters.pump_cycle(db)
    if not cycle or (cycle.watts, cycle.tariff) != (pump.watts, pump.tariff) or (clock_set and cycle.since_s > now_s):
        _, last_s = samples.extent(db) or (0, now_s)
        cycle = PumpCycle(pump.watts, pump.tariff, now_s if clock_set else last_s)
        counters.start_pump_cycle(db, cycle)
    return cycle.since_s
