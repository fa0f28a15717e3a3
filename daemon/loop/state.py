"""What the running daemon knows of the pond. The sampling thread keeps it up to date."""

import os
import threading
import time

from ...drivers.reading import Reading, State
from ...drivers.sampler import Sampler
from ...drivers.wiring_check import WiringCheck
from ...models.modelfile import Model
from ..config import Config
from ..control import LatestReading
from ..labelling.truth import TRUTH_UNHEARD, TruthCollector
from ..store import flips
from ..store.checkpoint import Checkpoint
from ..times import iso
from .alerts import Alerts
from .outlook import Outlook
from .tracker import Tracker
from .wallclock import WallClock
from .writer import LastRun

FIRST_READING_S = 3.0  # a healthy restart does not say `unknown` first


class LiveState:
    """A thread holds `lock` while it reads or changes this, and does not wait for the disk meanwhile."""

    def __init__(self, config: Config, model: Model, last_run: LastRun) -> None:
        sensor, (checkpoint, highest_flip_id, last_s) = config.sensor, last_run
        self.lock = threading.RLock()
        self.sampler = Sampler(sensor)
        # A slow sensor is not taken for a silent one at each start.
        if not (sensor.silent_after_s or checkpoint.silence_was_set):
            self.sampler.silence_s = max(self.sampler.silence_s, checkpoint.silence_s)
        self.clock = WallClock(self.sampler.now, sensor.own_clock)
        self.tracker = Tracker(model, sensor.measures, checkpoint, flips.first_live_id(highest_flip_id), last_s)
        self.alerts = Alerts(config.alerts, checkpoint)
        self.outlook = Outlook(config, checkpoint)
        self.truth = TruthCollector(config.truth.fresh_s) if config.truth else None
        self.truth_health = TRUTH_UNHEARD if config.truth else None
        self.wiring = WiringCheck(sensor.measures, checkpoint.wiring, sensor.invert_current)
        self.wiring_fault: str | None = None
        self.latest: Reading | None = None  # with its time on the wall clock
        self.samples = 0
        self._started_s = time.monotonic()

    @property
    def sensor_is_silent(self) -> bool:
        return self.sampler.silent or (not self.samples and time.monotonic() > self._started_s + FIRST_READING_S)

    def latest_reading(self) -> LatestReading:
        latest = LatestReading()
        if self.latest and not self.sensor_is_silent:
            time_s, volts, amps = self.latest
            latest = LatestReading(timestamp=iso(time_s), voltage=volts, current=amps, power=round(volts * amps, 1))
        latest.source = self.tracker.state.word
        if self.tracker.state != State.UNKNOWN:
            probability = self.tracker.probability
            latest.probability = round(probability, 3)
            latest.confidence = round(100 * max(probability, 1 - probability))
        return latest

    def checkpoint(self, follows: str | None) -> Checkpoint:
        return Checkpoint(
            serial=os.urandom(4).hex(),
            follows=follows,
            known=self.tracker.known,
            since_s=self.tracker.since_s,
            model=self.tracker.model.id,
            memory=self.tracker.memory(),
            wiring=self.wiring.memory(),
            silence_s=round(self.sampler.silence_s),
            silence_was_set=bool(self.sampler.settings.silent_after_s),
            problems=self.alerts.problems,
            grid_s=round(self.alerts.grid_s),
            frozen_s=round(self.alerts.frozen_s),
            owner=self.tracker.owner.notes(),
            stop_dismissed=self.outlook.dismissed,
            on_grid_s=round(self.outlook.on_grid_s),
        )
