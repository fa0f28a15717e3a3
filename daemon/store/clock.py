"""Whether the clock can be trusted, and putting stored times right once it can."""

import time
from pathlib import Path
from typing import NamedTuple

from .database import Database

TIMESYNC = Path("/run/systemd/timesync")
RELEASED_S = 1_767_225_600  # 2026: no true time is earlier


class Correction(NamedTuple):
    first_run: int
    last_run: int
    by_ms: int
    clock_set: bool


def clock_is_set() -> bool:
    """Raspberry Pi OS sets the clock with systemd-timesyncd. Without that, any plausible time is believed."""
    return (TIMESYNC / "synchronized").exists() if TIMESYNC.is_dir() else time.time() > RELEASED_S


def correct(db: Database, correction: Correction, after_label_id: int) -> None:
    """Move what some runs stored, and the labels given to it meanwhile, by the step that the clock has made."""
    from . import samples  # numpy, which `clock_is_set` can do without

    first_run, last_run, by_ms, clock_set = correction
    runs = (first_run, last_run)
    db.execute("UPDATE blocks SET clock_set = ? WHERE run BETWEEN ? AND ?", (clock_set, *runs))
    db.execute(
        "UPDATE flips SET clock_set = ?, time_ms = time_ms + ? WHERE run BETWEEN ? AND ?", (clock_set, by_ms, *runs)
    )
    if by_ms and (was := samples.shift(db, first_run, last_run, by_ms)):
        values = (by_ms, after_label_id, *was)
        db.execute("UPDATE labels SET at_ms = at_ms + ?1 WHERE id > ?2 AND at_ms BETWEEN ?3 AND ?4", values)
        db.execute(
            "UPDATE stretches SET start_ms = start_ms + ?1, end_ms = end_ms + ?1 "
            "WHERE label_id > ?2 AND end_ms > ?3 AND start_ms <= ?4",
            values,
        )
