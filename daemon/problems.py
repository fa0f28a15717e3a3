"""The problems that the daemon can raise."""

from typing import NamedTuple

CANNOT_STORE = "nothing can be stored"
STOPPED = "pump_may_be_stopped"
DISMISSED = "Dismissed. It will not be raised again until the pump has been seen to run"
NOT_RAISED = "There is no warning of a stopped pump to dismiss"


class Problem(NamedTuple):
    title: str
    raise_after_s: float = 0  # for how long its condition must hold
    clear_after_s: float = 0  # and then be absent
    many_causes: bool = False  # its evidence is kept up to date. The others keep the evidence that raised them


PROBLEMS = {
    "sensor_silent": Problem("Sensor silent", 20, 60),
    "sensor_frozen": Problem("Sensor frozen"),
    "sensor_wiring": Problem("Sensor wiring", 5, 60, many_causes=True),
    STOPPED: Problem("Pump may be stopped"),
    "battery_low": Problem("Battery low", 300, 300),
    "battery_fading": Problem("Battery fading", many_causes=True),
    "rapid_switching": Problem("Rapid switching"),
    "no_battery_time": Problem("No battery time"),
    "storage": Problem("Storage", clear_after_s=60, many_causes=True),
    "clock_not_set": Problem("Clock not set", 600),
    "model": Problem("Model needs attention", many_causes=True),
}


def title_of(name: str) -> str:
    """A store may name a problem that this release does not have."""
    return PROBLEMS[name].title if name in PROBLEMS else name.replace("_", " ").capitalize()
