"""The loop: read, detect, publish, and hand over for storing."""

import logging
import os
import threading
import time

from msgspec.structs import asdict

from ...drivers.reading import Reading, State
from ...drivers.sampler import Sampler
from ...drivers.wiring_check import WiringCheck
from ...models.forecast.minutes import MINUTE_S
from ...models.modelfile import Model
from ..config import Config
from ..control import DaemonStatus, LatestReading
from ..labelling import present
from ..labelling.truth import TruthCollector, read_truth
from ..learning.registry import mismatch
from ..store import flips
from ..store.blocks import FAULTY, Samples
from ..store.checkpoint import Checkpoint, SampleBatch
from ..store.corrections import ClockStep
from ..store.database import Database
from ..store.flips import Flip
from ..times import iso
from .alerts import Alerts
from .backlog import MAX_WEIGHT, Entry
from .outlook import Follower, Outlook
from .publisher import Publisher
from .recall import Recall
from .tracker import Tracker
from .wallclock import WallClock
from .writer import Job, Writer

log = logging.getLogger(__name__)

SAVE_S = 58.0  # with the write itself, a power cut costs under a minute of samples
COMMIT_S = 1800.0
MAX_ROWS = 5000
CHECK_S = 10.0
FIRST_READING_S = 3.0  # a healthy restart does not say `unknown` first


class Loop:
    """`run` is the sampling thread. Other threads may call the public methods, which never wait for I/O."""

    def __init__(self, config: Config, model: Model, writer: Writer, publisher: Publisher) -> None:
        checkpoint, highest_id, last_s = writer.start()
        self.stopping = False
        self.model_problem: str | None = None
        self.learning_problem: str | None = None
        self.samples = 0
        self.sampler = Sampler(config.sensor)
        if not config.sensor.silent_after_s:  # a slow sensor is not taken for a silent one at each start
            self.sampler.silence_s = max(self.sampler.silence_s, checkpoint.silence_s)
        self.clock = WallClock(self.sampler.now, config.sensor.own_clock)
        self.tracker = Tracker(model, config.sensor.measures, checkpoint, flips.first_live_id(highest_id), last_s)
        self.alerts = Alerts(config.alerts, checkpoint)
        self.outlook = Outlook(config, checkpoint)
        self._recall_due, self._imports = True, 0
        self._config, self._writer, self._publisher = config, writer, publisher
        self._truth = TruthCollector(config.truth.fresh_s) if config.truth else None
        self._wiring = WiringCheck(config.sensor.measures, checkpoint.wiring, config.sensor.invert_current)
        self._fault: str | None = None  # of the wiring, while it lasts
        self._latest: Reading | None = None
        self._lock = threading.RLock()
        self._rows: list[tuple[float, ...]] = []
        self._serial = checkpoint.serial
        self._last_s = self._save_s = self._commit_s = self._check_s = float("-inf")
        self._started_s = time.monotonic()

    def run(self) -> None:
        while not (self.stopping or self.sampler.finished):
            readings = self.sampler.read()
            with self._lock:
                if self.clock.changed():
                    self._follow_clock()
                for reading in readings:
                    self._take(reading)
                if not readings and self._nothing_comes():
                    self._say_unknown()
                now_s = self.sampler.now()
                if self._rows and (now_s >= self._save_s or len(self._rows) >= MAX_ROWS):
                    self._save(now_s)
                if self._publisher.heartbeat_due() or now_s >= self._check_s:
                    self.check()
            # A recording can wait for the disk, where a device cannot.
            while self._is_ahead_of_the_disk() and self._can_wait():
                time.sleep(0.01)

    def after_flush(self, job: Job) -> bool:
        """Store everything now, then run `job` on the writer's thread."""
        with self._lock:
            self._hand_over(everything=True)
        return self._writer.schedule(job)

    def use(self, model: Model, problem: str | None) -> None:
        problem = problem or mismatch(self._config.data_dir, model, self._config.sensor.measures)
        with self._lock:
            if model.id != self.tracker.model.id:
                self.tracker.swap(model)
                log.info("Model %s is now in use", model.id, extra={"PONDPOWER_MODEL": model.id})
            self.model_problem = problem

    def follow_labels(self, db: Database | None) -> None:
        """On the writer's thread, which alone may wait for `db`: publish what the owner says of the present."""
        if not db:
            return
        with self._lock:
            followed = {self.tracker.owner.label_id, *self.tracker.owner.overruling_ids}
        withdrawn = {label_id for label_id in followed if present.is_withdrawn(db, label_id)}
        word = present.latest_word(db, self.clock.now())
        with self._lock:
            notes, sensing = self.tracker.owner.notes(), not (self._fault or self._nothing_comes())
            flip = self.tracker.follow_owner(withdrawn, word, self.clock.now(), sensing)
            if self.tracker.owner.notes() != notes:
                if word and word.label_id not in followed and word.state == State.GRID:
                    self.outlook.runs_on_grid(self.clock.now())
                if sensing and self.samples:
                    self._publisher.source(self.tracker.state)
                self._announce(flip)

    def hear_truth(self, payload: bytes, retained: bool) -> None:
        if self._truth and self._config.truth and not retained:  # a retained value may be of any age
            state = read_truth(self._config.truth, payload)
            with self._lock:
                now_s = self.clock.now()
                self._truth.hear(self.outlook.hear_truth(state, now_s, self._latest, self.tracker.state), now_s)

    def dismiss_stop(self) -> bool:
        """False if the pump was not thought to be stopped."""
        with self._lock:
            dismissed = self.outlook.dismiss()
            self.check()
            return dismissed

    def check(self) -> None:
        """Weigh the alerts, and say how things stand."""
        with self._lock:
            now_s, findings = self.sampler.now(), self._writer.housekeeping.findings
            self._check_s = now_s + CHECK_S
            self._recall_due |= findings.imports != self._imports
            self._imports = findings.imports
            # Until the store has been looked over, the finding from before the restart stands.
            fading = findings.battery_fading if findings.today else self.alerts.problems.get("battery_fading")
            changes = self.alerts.update(
                now_s,
                findings.battery_low_v,
                sensor_silent=self._sensor_trouble(),
                sensor_wiring=None if self.sampler.silent else self._fault,
                storage=self._writer.trouble,
                clock_not_set=None if self.clock.is_set else f"it says {iso(self.clock.now(), 'seconds')}, unconfirmed",
                battery_fading=fading,
                pump_may_be_stopped=self.outlook.evidence,
                model=self.learning_problem or self.model_problem,
            )
            if changes:
                self._publisher.problems_changed(changes)
                self._hand_over(problems=changes)
            self._publisher.status(self.status(), self._reading(), findings.awaiting_review, findings.today)

    def status(self) -> DaemonStatus:
        with self._lock:
            since_s = self.tracker.since_s if self.tracker.state != State.UNKNOWN else None
            to_grid_s, lasts_the_night = self.outlook.forecast(self.tracker.state, self.clock.now())
            return DaemonStatus(
                **asdict(self._reading()),
                now=self.clock.now(),
                since=iso(since_s) if since_s else None,
                model=self.tracker.model.id,
                sensor=self._sensor_trouble() or ("ok" if self.samples else "waiting for the first reading"),
                broker=self._publisher.broker_health,
                samples=self.samples,
                dropped=self.sampler.dropped,
                samples_lost=self._writer.backlog.samples_lost,
                uncommitted_s=round(self._rows[-1][0] - self._rows[0][0]) if self._rows else 0,
                problems=dict(self.alerts.problems),
                to_grid_at=iso(to_grid_s) if to_grid_s else None,
                lasts_the_night=lasts_the_night,
            )

    def _take(self, reading: Reading) -> None:
        interval_s, self._last_s = reading.time_s - self._last_s, reading.time_s
        after_gap = interval_s > self.sampler.silence_s
        self._latest = stamped = reading._replace(time_s=round(reading.time_s + self.clock.offset_s, 3))
        self.samples += 1
        earlier_fault, self._fault = self._fault, self._wiring.see(reading, after_gap)
        if self._fault:
            if self._wiring.reversed and self._fault != earlier_fault:
                self.tracker.start_afresh()
            self._rows.append((*stamped, State.UNKNOWN, FAULTY))
            self._say_unknown()
            return
        tracker = self.tracker
        flip = tracker.step(stamped, after_gap or earlier_fault is not None)
        self._publisher.source(tracker.state)
        self._rows.append((*stamped, tracker.state, tracker.probability))
        self.alerts.see(reading, tracker.state, 0 if after_gap else interval_s, bool(flip and flip.cause != "owner"))
        if flip:
            self._announce(flip)
        if self._recall_due:
            self._recall(stamped.time_s // MINUTE_S * MINUTE_S)
        if self.outlook.see(stamped, tracker.state):
            self._check_s = float("-inf")
            if self._truth and self.outlook.evidence and (since_s := self.outlook.undrawn_since_s):
                self._truth.take_back(since_s - MINUTE_S)

    def _recall(self, until_s: float) -> None:
        """Have the writer's thread learn the site from the store, while sampling goes on."""
        meanwhile, self._recall_due = self.outlook.start_recall(), False

        def done(recalled: Follower | None) -> None:
            with self._lock:
                if self.outlook.meanwhile is meanwhile:  # or a newer recall has been asked for
                    self.outlook.take_up(recalled)

        job = Recall(self._config.sensor.measures, until_s, self._writer.schedule, done)
        if not (self.after_flush if self.samples > 1 else self._writer.schedule)(job):
            done(None)

    def _announce(self, flip: Flip | None) -> None:
        """Store the tracker's new state, with its flip if there is one."""
        self._hand_over(flip and flip._replace(run=self.clock.run, clock_set=self.clock.is_set), always=True)
        if flip:
            self._publisher.flipped(flip, self._reading())

    def _say_unknown(self) -> None:
        self.tracker.state = State.UNKNOWN
        self._publisher.source(State.UNKNOWN)

    def _hand_over(
        self,
        flip: Flip | None = None,
        clock_step: ClockStep | None = None,
        problems: dict[str, str | None] | None = None,
        everything: bool = False,
        always: bool = False,
    ) -> None:
        truth = self._truth.take(self.clock.now(), everything) if self._truth else []
        if always or self._rows or truth or clock_step or problems:
            batch = self._batch()
            self._writer.submit(
                Entry(batch, flip, truth, clock_step, (self.clock.now(), problems) if problems else None)
            )
            self._rows, self._serial = [], batch.checkpoint.serial
            now_s = self.sampler.now()
            # Just before each hour and half hour, so that Home Assistant books the energy in the right hour.
            into_s = (self.clock.now() + 2 * SAVE_S) % COMMIT_S
            self._save_s, self._commit_s = now_s + SAVE_S, now_s + COMMIT_S - into_s

    def _save(self, now_s: float) -> None:
        due = now_s >= self._commit_s or len(self._rows) >= MAX_ROWS or (self._truth and self._truth.has_labels)
        if due or self._writer.failure or self.sampler.silent:
            self._hand_over()
        else:
            self._writer.draft(self._batch())
            self._save_s = now_s + SAVE_S

    def _batch(self) -> SampleBatch:
        taken = Samples.of(*zip(*self._rows, strict=True)) if self._rows else Samples.join([])
        checkpoint = Checkpoint(
            serial=os.urandom(4).hex(),
            follows=self._serial,
            known=self.tracker.known,
            since_s=self.tracker.since_s,
            model=self.tracker.model.id,
            memory=self.tracker.memory(),
            wiring=self._wiring.memory(),
            silence_s=round(self.sampler.silence_s),
            problems=self.alerts.problems,
            grid_s=round(self.alerts.grid_s),
            frozen_s=round(self.alerts.frozen_s),
            owner=self.tracker.owner.notes(),
            stop_dismissed=self.outlook.dismissed,
            on_grid_s=round(self.outlook.on_grid_s),
        )
        return SampleBatch(taken, self.clock.run, checkpoint.silence_s, self.clock.is_set, checkpoint)

    def _follow_clock(self) -> None:
        self._hand_over(everything=True)
        if self._truth:
            self._truth.forget()
        offset_s, clock_step = self.clock.offset_s, self.clock.follow()
        self.tracker.move_clock(self.clock.offset_s - offset_s, was_wrong=clock_step is not None)
        self._recall_due |= abs(self.clock.offset_s - offset_s) > MINUTE_S
        if clock_step:
            self._hand_over(clock_step=clock_step)

    def _reading(self) -> LatestReading:
        latest = LatestReading()
        if self._latest and not self._nothing_comes():
            time_s, volts, amps = self._latest
            latest = LatestReading(timestamp=iso(time_s), voltage=volts, current=amps, power=round(volts * amps, 1))
        latest.source = self.tracker.state.word
        if self.tracker.state != State.UNKNOWN:
            probability = self.tracker.probability
            latest.probability = round(probability, 3)
            latest.confidence = round(100 * max(probability, 1 - probability))
        return latest

    def _nothing_comes(self) -> bool:
        return self.sampler.silent or (not self.samples and time.monotonic() > self._started_s + FIRST_READING_S)

    def _sensor_trouble(self) -> str | None:
        if not (self.sampler.silent or self.sampler.failures):
            return None
        since = f"since {iso(self._latest.time_s, 'seconds')}" if self._latest else "yet"
        return f"no reading {since}: {self.sampler.problem or 'the device sends nothing'}"

    def _is_ahead_of_the_disk(self) -> bool:
        return self._writer.backlog.weight > MAX_WEIGHT / 4 or self.outlook.meanwhile is not None

    def _can_wait(self) -> bool:
        return self._config.sensor.own_clock and not (self._writer.failure or self.stopping)
