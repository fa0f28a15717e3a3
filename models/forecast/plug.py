"""Whether the battery feeds the pump, at a time when a smart plug says that the grid does not."""

import numpy as np

from ...drivers.reading import State
from .recent import AMPS, VOLTS
from .routine import LEAST_DAYS, Routine
from .stopped_pump import DRAIN, too_dark_to_run

IDLE = 0.1  # of the pump's current. More is a charge
PLUG_MINUTES = 12  # after a smart plug's last draw


def battery_feeds_nothing(routine: Routine, pump_amps: float, since_grid_minutes: int) -> bool:
    """For minutes with no drain, in which a smart plug shows no draw either: True unless the sun may hide one."""
    last, daily = routine.recent.last, routine.daily()
    if routine.measures == "load" or too_dark_to_run(routine):
        return True
    if not last or last.state != State.GRID:
        return False
    if not (routine.sees_sun and daily and daily.days > LEAST_DAYS):
        return bool(abs(routine.recent.rows(3)[:, AMPS]).max() < IDLE * pump_amps)
    # The plug's draw has just ended, and a battery that was not full felt nothing of it.
    amps = routine.recent.rows(since_grid_minutes + 2)[:, AMPS]
    full = last.volts > 0.98 * routine.recent.slots[:, VOLTS].max() or amps.min() < IDLE * pump_amps
    return bool(since_grid_minutes <= PLUG_MINUTES and not full and np.ptp(amps) < DRAIN * pump_amps)
