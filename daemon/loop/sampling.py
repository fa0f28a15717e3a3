"""The loop: read, detect, publish, and hand over for storing."""

import logging
import time

from ...drivers.durations import MINUTE_S
from ...drivers.reading import Reading, State
from ...models.modelfile import Model
from ..config import Config
from ..learning.registry import mismatch
from ..store.blocks import FAULTY
from .backlog import MAX_WEIGHT
from .feedback import Feedback
from .monitor import Monitor
from .publisher import Publisher
from .recall import Recaller
from .recorder import Recorder
from .state import LiveState
from .writer import Writer

log = logging.getLogger(__name__)


class Loop:
    """`run` is the sampling thread. Other threads may call `use`, and the public parts."""

    def __init__(self, config: Config, model: Model, writer: Writer, publisher: Publisher) -> None:
        last_run = writer.start()
        self.stopping = False
        self.model_problem: str | None = None
        self.learning_problem: str | None = None
        self._live = live = LiveState(config, model, last_run)
        self.sampler, self.clock = live.sampler, live.clock
        self.recorder = recorder = Recorder(live, writer, last_run.checkpoint.serial)
        self.monitor = Monitor(live, recorder, writer, publisher, lambda: self.learning_problem or self.model_problem)
        self.feedback = Feedback(config.truth, live, recorder, self.monitor, publisher)
        self._recaller = Recaller(config.sensor.measures, live, recorder, writer)
        self._config, self._writer, self._publisher = config, writer, publisher
        self._last_s = float("-inf")

    def run(self) -> None:
        while not (self.stopping or self.sampler.finished):
            readings = self.sampler.read()
            with self._live.lock:
                if self.clock.changed():
                    self._follow_clock()
                for reading in readings:
                    self._take(reading)
                if not readings and self._live.sensor_is_silent:
                    self._say_unknown()
                self.recorder.save_if_due()
                self.monitor.check_if_due()
            while self._should_wait_for_the_disk():
                time.sleep(0.01)

    def _take(self, reading: Reading) -> None:
        live, tracker, outlook = self._live, self._live.tracker, self._live.outlook
        interval_s, self._last_s = reading.time_s - self._last_s, reading.time_s
        after_gap = interval_s > self.sampler.silence_s
        wait_s = 0.0 if after_gap else interval_s
        live.latest = stamped = reading._replace(time_s=round(reading.time_s + self.clock.offset_s, 3))
        live.samples += 1

        earlier_fault, live.wiring_fault = live.wiring_fault, live.wiring.see(reading, after_gap)
        if live.wiring_fault:
            if live.wiring.reversed and live.wiring_fault != earlier_fault:
                tracker.start_afresh()
            self.recorder.add(stamped, State.UNKNOWN, FAULTY, wait_s)
            self._say_unknown()
            return

        flip = tracker.step(stamped, after_gap or earlier_fault is not None)
        self._publisher.source(tracker.state)
        self.recorder.add(stamped, tracker.state, tracker.probability, wait_s)
        live.alerts.see(reading, tracker.state, wait_s, bool(flip and flip.cause != "owner"))
        if flip:
            self.recorder.commit(flip)
            self._publisher.flipped(flip, live.latest_reading())

        self._recaller.start_if_due(stamped.time_s)
        if outlook.see(stamped, tracker.state):
            self.monitor.check_soon()
            if live.truth and outlook.evidence and outlook.undrawn_since_s:  # the plug's "no draw" was a stop
                live.truth.take_back(outlook.undrawn_since_s - MINUTE_S)

    def use(self, model: Model, problem: str | None) -> None:
        problem = problem or mismatch(self._config.data_dir, model, self._config.sensor.measures)
        with self._live.lock:
            if model.id != self._live.tracker.model.id:
                self._live.tracker.swap(model)
                log.info("Model %s is now in use", model.id, extra={"PONDPOWER_MODEL": model.id})
            self.model_problem = problem

    def _say_unknown(self) -> None:
        self._live.tracker.state = State.UNKNOWN
        self._publisher.source(State.UNKNOWN)

    def _follow_clock(self) -> None:
        self.recorder.flush()
        if self._live.truth:
            self._live.truth.forget()
        offset_s, clock_step = self.clock.offset_s, self.clock.follow()
        moved_s = self.clock.offset_s - offset_s
        self._live.tracker.move_clock(moved_s, was_wrong=clock_step is not None)
        self._recaller.due |= abs(moved_s) > MINUTE_S
        if clock_step:
            self.recorder.commit(clock_step=clock_step)

    def _should_wait_for_the_disk(self) -> bool:
        """A recording can wait, where a device cannot."""
        ahead = self._writer.backlog.weight > MAX_WEIGHT / 4 or self._live.outlook.meanwhile is not None
        return ahead and self._config.sensor.own_clock and not (self._writer.failure or self.stopping)
