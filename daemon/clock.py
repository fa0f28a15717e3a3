"""What time it is, and whether the machine's clock can be believed."""

import time
from pathlib import Path

from .control import ask_daemon

TIMESYNC = Path("/run/systemd/timesync")
RELEASED_S = 1_767_225_600  # 2026: no true time is earlier


def clock_is_set() -> bool:
    """Raspberry Pi OS sets the clock with systemd-timesyncd. Without that, any plausible time is believed."""
    return (TIMESYNC / "synchronized").exists() if TIMESYNC.is_dir() else time.time() > RELEASED_S


def daemon_time_s(data_dir: Path) -> float:
    """Now on the daemon's clock, which a simulation or a recording sets. With no daemon, on the machine's."""
    status = ask_daemon(data_dir)
    return status.now if status and status.now else time.time()
