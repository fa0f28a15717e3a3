"""The forecast and the alarm for a stopped pump, as the loop keeps them. No clock and no I/O."""

import logging
from collections import deque

from ...drivers.durations import MINUTE_S
from ...drivers.reading import Measures, Reading, State
from ...models.forecast.minutes import DAY_MINUTES, Minute, MinuteMeans
from ...models.forecast.plug import IDLE, battery_feeds_nothing
from ...models.forecast.routine import Routine
from ...models.forecast.stopped_pump import DRAIN, Stop, StopDetector
from ...models.forecast.to_grid import Forecast, Forecaster
from ..config import Config
from ..problems import STOPPED
from ..store.checkpoint import Checkpoint

log = logging.getLogger(__name__)

SETTLED_MINUTES = 3  # of a drain before the pump is taken to run, and of no draw before a smart plug is believed
GUESSED_AMPS = 1.0  # of a pump of which nothing is known yet


class SiteHabits:
    """All that is learned from the minutes. None of it is saved, since the stored samples give it again."""

    def __init__(self, measures: Measures) -> None:
        self.routine = Routine(measures)
        self.forecaster, self.watch = Forecaster(self.routine), StopDetector(self.routine)

    def add(self, minute: Minute, live: bool = True) -> bool:
        if taken := self.routine.add(minute):
            self.forecaster.update(wanted=live)
            self.watch.update()
        return taken


class Outlook:
    """The caller holds a lock. Times are on the wall clock."""

    def __init__(self, config: Config, checkpoint: Checkpoint) -> None:
        self.evidence = checkpoint.problems.get(STOPPED)
        self.dismissed = checkpoint.stop_dismissed  # until the pump is seen to run
        self.on_grid_s = checkpoint.on_grid_s
        self.meanwhile: deque[Minute] | None = None  # the minutes that pass while the store is being read
        self.undrawn_since_s: float | None = None  # since when neither the plug nor the battery shows a draw
        self._config = config
        self._means, self._habits = MinuteMeans(config.sensor.measures), SiteHabits(config.sensor.measures)
        self._plug_off_until_s = self._drained_since_s = 0.0

    def see(self, reading: Reading, state: State) -> bool:
        """True if the evidence has changed."""
        if not (minute := self._means.step(reading.time_s, reading.voltage, reading.current, state)):
            return False
        if minute.number * MINUTE_S > reading.time_s:  # the clock stepped back, and later minutes would wait for it
            self.on_grid_s = min(self.on_grid_s, reading.time_s)
            self._plug_off_until_s, self.undrawn_since_s = 0.0, None
            return False
        if self.meanwhile is not None:
            self.meanwhile.append(minute)
        before = self.evidence
        try:
            if self._habits.add(minute):
                self._weigh(minute)
        except Exception:  # a fault in the forecast must not stop the sampling
            log.exception("The forecast failed, and starts to learn the site again")
            self._habits = SiteHabits(self._config.sensor.measures)
        return self.evidence != before

    def forecast(self, state: State, now_s: float) -> Forecast:
        found = self._habits.forecaster.forecast
        overdue = found.to_grid_s is not None and found.to_grid_s <= now_s
        return found if state == State.BATTERY and not (overdue or self.evidence) else Forecast()

    def start_recall(self) -> deque[Minute]:
        self.meanwhile = deque(maxlen=DAY_MINUTES)
        return self.meanwhile

    def take_up(self, recalled: SiteHabits | None) -> None:
        """Go on from what the store held, if it could be read."""
        meanwhile, self.meanwhile = self.meanwhile, None
        if recalled:
            self._habits = recalled
            for minute in meanwhile or ():
                recalled.add(minute)
            if last := recalled.routine.recent.last:
                recalled.forecaster.update()
                if meanwhile:
                    self._weigh(last)

    def dismiss(self) -> bool:
        """False if there was nothing to dismiss."""
        raised, self.evidence = self.evidence is not None, None
        self.dismissed |= raised
        return raised

    def runs_on_grid(self, now_s: float) -> None:
        """The owner or a truth topic says so, which explains the end of a drain."""
        self.on_grid_s, self._plug_off_until_s, self.undrawn_since_s = now_s, 0.0, None
        self.evidence, self.dismissed = None, False

    def hear_truth(self, said: State, now_s: float, latest: Reading | None, detected: State) -> State:
        """What the message may be stored as. A smart plug's "no draw" is not always the battery."""
        truth = self._config.truth
        if said == State.GRID:
            self.runs_on_grid(now_s)
        if not (truth and truth.grid_above is not None and said == State.BATTERY):
            return said
        self._plug_off_until_s = now_s + truth.fresh_s
        idle = latest and detected == State.GRID and -DRAIN < latest.current / self._pump_amps(latest.voltage) < IDLE
        return State.UNKNOWN if idle or self.evidence or self.dismissed else said

    def _weigh(self, minute: Minute) -> None:
        routine, stop = self._habits.routine, self._habits.watch.stop
        start_s, end_s = minute.number * MINUTE_S, (minute.number + 1) * MINUTE_S
        pump_amps = self._pump_amps(minute.volts)
        draining = self._habits.watch.is_drain(minute.amps, pump_amps)
        # Without a sign, a charge reads as a drain, and only the detector can tell them apart.
        if draining and (routine.sees_sun or minute.state == State.BATTERY):
            self._drained_since_s = min(self._drained_since_s or start_s, start_s)
            if end_s - self._drained_since_s >= SETTLED_MINUTES * MINUTE_S:
                self.evidence, self.dismissed = None, False
        else:
            self._drained_since_s = 0.0
        undrawn = not draining and end_s <= self._plug_off_until_s
        self.undrawn_since_s = (self.undrawn_since_s or start_s) if undrawn else None
        if self.evidence or self.dismissed:
            return
        if stop and stop.time_s > self.on_grid_s + 2 * MINUTE_S:
            self.evidence = _describe(stop)
        elif self.undrawn_since_s and end_s - self.undrawn_since_s > SETTLED_MINUTES * MINUTE_S:
            since_grid = round((end_s - self.on_grid_s) / MINUTE_S)
            if battery_feeds_nothing(routine, pump_amps, since_grid):
                self.evidence = (
                    "nothing is drawn from the grid, by the smart plug, or from the battery, "
                    f"which reads {minute.amps:+.2f} A at {minute.volts:.1f} V"
                )

    def _pump_amps(self, volts: float) -> float:
        watts = self._config.pump.watts or 0.0
        if isinstance(watts, list):  # by month, with zero while the pump is put away
            watts = min(filter(None, watts), default=0.0)
        return self._habits.routine.pump_amps(volts) or watts / max(volts, 1) or GUESSED_AMPS


def _describe(stop: Stop) -> str:
    digits = 1 if stop.volts - stop.usual_v > 0.3 else 2
    usual = "it usually goes to the grid at" if stop.is_cut_off else "on other days it went on down to"
    return f"the drain stopped at {stop.volts:.{digits}f} V; {usual} {stop.usual_v:.{digits}f} V"
