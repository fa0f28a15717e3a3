"""The `energy` topic. It counts only what is committed, so that no crash can make a counter fall."""

import numpy as np
from msgspec import Struct

from ...drivers.reading import MILLI
from ...drivers.recording import Floats
from ..config import Config
from ..store import counters, prices, samples, timeline
from ..store.counters import PumpCycle
from ..store.database import Database
from ..store.prices import Prices
from ..store.units import to_ms
from ..times import iso
from . import usage
from .discharges import SEE_THE_DRAIN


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
    known = prices.read(db, config.pump)
    since_s, (battery_kwh, grid_kwh, saved) = _pump_counters(db, known, now_s, clock_set)
    return Energy(
        battery_in_kwh=round(battery.in_kwh, 3) if measures == "net" else None,
        battery_out_kwh=round(battery.out_kwh, 3) if measures in SEE_THE_DRAIN else None,
        pump_battery_kwh=battery_kwh if known.watts else None,
        pump_grid_kwh=grid_kwh if known.watts else None,
        saved=saved if known.watts and known.tariff else None,
        pump_since=iso(since_s),
    )


def _pump_counters(db: Database, known: Prices, now_s: float, clock_set: bool) -> tuple[float, list[float]]:
    """Home Assistant has booked the past already, so the counters carry on from where the earlier prices left them."""
    cycle = counters.pump_cycle(db)
    if not cycle or (clock_set and cycle.since_ms > to_ms(now_s)):
        _, last_s = samples.extent(db) or (0, now_s)
        cycle = PumpCycle(to_ms(now_s if clock_set else last_s), known.watts, known.tariff)
        counters.save_pump_cycle(db, cycle)
    since_s = cycle.since_ms / MILLI
    states = timeline.corrected(db, since_s, now_s)

    def count(at: Prices) -> Floats:
        [used] = usage.between(states, at, [since_s, max(since_s, now_s)])
        return np.array([used.battery_kwh or 0, used.grid_kwh or 0, used.saved or 0], np.float64)

    totals = count(Prices(cycle.watts, cycle.tariff)) + cycle.offsets
    if (cycle.watts, cycle.tariff) != (known.watts, known.tariff):
        offsets = tuple((totals - count(known)).tolist())
        counters.save_pump_cycle(db, PumpCycle(cycle.since_ms, known.watts, known.tariff, offsets))
    return since_s, [round(total, 4) + 0.0 for total in totals.tolist()]  # the sum turns -0 into 0
