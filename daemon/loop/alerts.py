"""Problems, each with its evidence. A condition must last before it is raised or cleared, so nothing chatters."""

from collections import deque

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import Reading, State
from .. import config
from ..problems import PROBLEMS
from ..store.checkpoint import Checkpoint
from ..times import duration

RECOVERED = 1.02  # of the low voltage


class Alerts:
    """Times are on the steady clock."""

    def __init__(self, settings: config.Alerts, checkpoint: Checkpoint) -> None:
        self.problems = checkpoint.problems
        self.grid_s = checkpoint.grid_s  # measured, so that a jump of the clock adds none
        self.frozen_s = checkpoint.frozen_s
        self._settings = settings
        self._last: Reading | None = None
        self._flips_s: deque[float] = deque(maxlen=settings.switches_per_hour)
        self._turning_s: dict[str, float] = {}

    def see(self, reading: Reading, state: State, interval_s: float, flipped: bool) -> None:
        last, self._last = self._last, reading
        if not last and "rapid_switching" in self.problems:  # the flips from before the start are not at hand
            self._flips_s.extend([reading.time_s] * self._settings.switches_per_hour)
        same = not last or (last.voltage, last.current) == (reading.voltage, reading.current)
        self.frozen_s = self.frozen_s + interval_s if same else 0.0
        self.grid_s = self.grid_s + interval_s if state == State.GRID else 0.0
        if flipped:
            self._flips_s.append(reading.time_s)

    def update(self, now_s: float, low_v: float | None, **evidence: str | None) -> dict[str, str | None]:
        """Take the evidence that others hold. Returns what has changed: None for a problem that has cleared."""
        changes: dict[str, str | None] = {}
        own = self._own_evidence(now_s, low_v)
        if evidence.get("sensor_silent"):  # the last reading says nothing of the voltage since
            own.pop("battery_low", None)
        for name, found in {**own, **evidence}.items():
            problem = PROBLEMS[name]
            hold_s = problem.raise_after_s if found else problem.clear_after_s
            if bool(found) == (name in self.problems):
                self._turning_s.pop(name, None)
                if problem.many_causes and found != self.problems.get(name):
                    changes[name] = found
            elif now_s - self._turning_s.setdefault(name, now_s) >= hold_s:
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
        if self.frozen_s >= settings.frozen_hours * HOUR_S:
            found["sensor_frozen"] = f"exactly {last.voltage} V and {last.current} A for {duration(self.frozen_s)}"
        if low_v and last.voltage < low_v * (RECOVERED if "battery_low" in self.problems else 1):
            found["battery_low"] = f"{last.voltage:.2f} V, under {low_v:.2f} V for 5 min"
        flips = sum(now_s - flip_s < HOUR_S for flip_s in self._flips_s)
        if flips >= settings.switches_per_hour / (2 if "rapid_switching" in self.problems else 1):
            found["rapid_switching"] = f"{flips} switches within an hour"
        if self.grid_s >= settings.no_battery_days * DAY_S:
            found["no_battery_time"] = (
                f"on the grid for {duration(self.grid_s)}, with the battery at {last.voltage:.2f} V"
            )
        return found
