"""Problems, each with its evidence. A condition must last before it is raised or cleared, so nothing chatters."""

from collections import deque
from typing import Any

from ...drivers.reading import Reading, State
from .. import config
from ..times import duration

# How long a condition must hold to be raised, and be absent to be cleared.
HOLD_S = {
    "sensor_silent": (20, 60),
    "sensor_frozen": (0, 0),
    "battery_low": (300, 300),
    "rapid_switching": (0, 0),
    "no_battery_time": (0, 0),
    "storage": (0, 60),
    "clock_not_set": (600, 0),
    "model": (0, 0),
}
MANY_CAUSES = ("storage", "model")  # the others keep the evidence that raised them
RECOVERED = 1.02  # of the low voltage


class Alerts:
    """Times are on the steady clock."""

    def __init__(self, settings: config.Alerts, checkpoint: dict[str, Any]) -> None:
        self.problems: dict[str, str] = checkpoint.get("problems", {})
        self._grid_s: float = checkpoint.get("grid_s", 0.0)  # measured, so that a jump of the clock adds none
        self._settings = settings
        self._frozen_s: float = checkpoint.get("frozen_s", 0.0)
        self._last: Reading | None = None
        self._flips_s: deque[float] = deque(maxlen=settings.switches_per_hour)
        self._turning_s: dict[str, float] = {}

    def checkpoint(self) -> dict[str, Any]:
        return {"problems": self.problems, "grid_s": round(self._grid_s), "frozen_s": round(self._frozen_s)}

    def see(self, reading: Reading, state: State, interval_s: float, flipped: bool) -> None:
        last, self._last = self._last, reading
        self._frozen_s = self._frozen_s + interval_s if not last or last[1:] == reading[1:] else 0.0
        self._grid_s = self._grid_s + interval_s if state == State.GRID else 0.0
        if flipped:
            self._flips_s.append(reading.time_s)

    def update(self, now_s: float, low_v: float | None, **evidence: str | None) -> dict[str, str | None]:
        """Take the evidence that others hold. Returns what has changed: None for a problem that has cleared."""
        changes: dict[str, str | None] = {}
        for name, found in {**self._own_evidence(now_s, low_v), **evidence}.items():
            if bool(found) == (name in self.problems):
                self._turning_s.pop(name, None)
                if name in MANY_CAUSES and found != self.problems.get(name):
                    changes[name] = found
            elif now_s - self._turning_s.setdefault(name, now_s) >= HOLD_S[name][0 if found else 1]:
                changes[name] = found
                del self._turning_s[name]
        if changes:
            self.problems = {name: why for name, why in {**self.problems, **changes}.items() if why}
        return changes

    def _own_evidence(self, now_s: float, low_v: float | None) -> dict[str, str | None]:
        settings, last = self._settings, self._last
        if not last:
            return {}
        found: dict[str, str | None] = dict.fromkeys(
            ("sensor_frozen", "battery_low", "rapid_switching", "no_battery_time")
        )
        if self._frozen_s >= settings.frozen_hours * 3600:
            found["sensor_frozen"] = f"exactly {last.voltage} V and {last.current} A for {duration(self._frozen_s)}"
        if low_v and last.voltage < low_v * (RECOVERED if "battery_low" in self.problems else 1):
            found["battery_low"] = f"{last.voltage:.2f} V, under {low_v:.2f} V for 5 min"
        flips = sum(now_s - flip_s < 3600 for flip_s in self._flips_s)
        if flips >= settings.switches_per_hour / (2 if "rapid_switching" in self.problems else 1):
            found["rapid_switching"] = f"{flips} switches within an hour"
        if self._grid_s >= settings.no_battery_days * 86400:
            found["no_battery_time"] = (
                f"on the grid for {duration(self._grid_s)}, with the battery at {last.voltage:.2f} V"
            )
        return found
