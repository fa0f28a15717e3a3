"""What the daemon looks up in the store now and then, off the sampling thread."""

import os
from dataclasses import dataclass

from ...drivers.reading import State
from ..config import Config
from ..labelling import review
from ..store import counters, flips, recovery, thinning
from ..store.database import Database

MIN_FREE_MB = 100
LOW_MARGIN = 0.95


@dataclass(frozen=True)
class Survey:
    awaiting_review: int | None = None
    battery_low_v: float | None = None
    storage: str | None = None  # what is wrong with it
    thinning: bool = False  # more of that is due


def survey(db: Database, config: Config, before: Survey) -> Survey:
    thinned = thinning.thin(db, config.storage.max_mb * 1e6)
    disk = os.statvfs(config.data_dir)
    free_mb = disk.f_bavail * disk.f_frsize / 1e6
    storage = None
    if damaged := recovery.damaged_folders(config.data_dir):
        storage = f"a damaged database was set aside in {damaged[-1]}. Move it away to clear this"
    elif free_mb < MIN_FREE_MB * (1.2 if before.storage else 1):
        storage = f"the disk has under {free_mb // 10 * 10 + 10:.0f} MB free"
    low_v = config.alerts.battery_low_v or _below_the_cut_off(db)
    return Survey(review.count_waiting(db), low_v, storage, thinned == thinning.BLOCKS_AT_ONCE)


def energy(db: Database, config: Config, now_ms: int, clock_set: bool) -> dict[str, object]:
    """Only what is committed, so that no crash can make a counter fall."""
    figures: dict[str, object] = {**counters.battery(db), **counters.pump(db, config.pump, now_ms, clock_set)}
    if config.sensor.measures != "net":
        figures["battery_in_kwh"] = None
    if config.sensor.measures not in ("net", "discharge"):
        figures["battery_out_kwh"] = None
    return figures


def _below_the_cut_off(db: Database) -> float | None:
    """Well under the low end of the voltages at which the pump goes to the grid."""
    volts = sorted(f.before_v for f in flips.latest(db, 60) if f.state == State.GRID and f.cause == "switch")
    return volts[len(volts) // 10] * LOW_MARGIN if len(volts) >= 5 else None
