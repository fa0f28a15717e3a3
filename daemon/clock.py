"""What time it is, and whether the machine's clock can be believed."""

import math
import time
from pathlib import Path

from .config import Config
from .control import ask_daemon
from .store import samples
from .store.database import Database
from .times import RELEASED_S

TIMESYNC = Path("/run/systemd/timesync")


def clock_is_set() -> bool:
    """Raspberry Pi OS sets the clock with systemd-timesyncd. Without that, any plausible time is believed."""
    return (TIMESYNC / "synchronized").exists() if TIMESYNC.is_dir() else time.time() > RELEASED_S


def daemon_time_s(data_dir: Path) -> float:
    """Now on the daemon's clock, which a simulation or a recording sets. With no daemon, on the machine's."""
    status = ask_daemon(data_dir)
    return status.now if status and status.now else time.time()


def horizon_s(config: Config, db: Database) -> float:
    """No true sample is later. Any that are, a run with the clock ahead has left."""
    trusted = clock_is_set() and not config.sensor.own_clock
    return time.time() if trusted else max(time.time(), samples.last_live_s(db) or math.inf)
