"""The loop: read, detect, publish, and hand over for storing."""

import logging
import os
import threading
import time
from typing import Any

from ...drivers.reading import MILLI, Reading, State
from ...drivers.sampler import Sampler
from ...models.modelfile import Model
from ..config import Config
from ..labelling.truth import TruthTeller, read_truth
from ..learning.registry import mismatch
from ..store import flips
from ..store.blocks import Samples
from ..store.clock import Correction
from ..store.drafts import Chapter
from ..store.flips import Flip
from ..times import iso
from .alerts import Alerts
from .backlog import MAX_WEIGHT, Batch
from .publisher import READING_KEYS, Voice
from .tracker import Tracker
from .wallclock import WallClock
from .writer import Errand, Recorder

log = logging.getLogger(__name__)

SAVE_S = 58.0  # with the write itself, a power cut costs under a minute of samples
COMMIT_S = 1800.0
MAX_ROWS = 5000
CHECK_S = 10.0
FIRST_READING_S = 3.0  # a healthy restart does not say `unknown` first


class Loop:
    """`run` is the sampling thread. Other threads may call the public methods, which never wait for I/O."""

    def __init__(self, config: Config, model: Model, recorder: Recorder, voice: Voice) -> None:
        checkpoint, highest_id = recorder.start()
        self.stopping = False
        self.model_problem: str | None = None
        self.samples = 0
        self.sampler = Sampler(config.sensor)
        if not config.sensor.silent_after_s:  # a slow sensor is not taken for a silent one at each start
            self.sampler.silence_s = max(self.sampler.silence_s, checkpoint.get("silence_s", 0))
        self.clock = WallClock(self.sampler.now, config.sensor.own_clock)
        self.tracker = Tracker(model, config.sensor.measures, checkpoint, flips.first_live_id(highest_id))
        self.alerts = Alerts(config.alerts, checkpoint)
        self._config, self._recorder, self._voice = config, recorder, voice
        self._truth = TruthTeller(config.truth.fresh_s) if config.truth else None
        self._lock = threading.RLock()
        self._rows: list[tuple[float, ...]] = []
        self._serial = checkpoint.get("serial")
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
                    self.tracker.state = State.UNKNOWN
                    self._voice.source(State.UNKNOWN)
                now_s = self.sampler.now()
                if self._rows and (now_s >= self._save_s or len(self._rows) >= MAX_ROWS):
                    self._save(now_s)
                if self._voice.heartbeat_due() or now_s >= self._check_s:
                    self.check()
            # A recording can wait for the disk, where a device cannot.
            while self._recorder.backlog.weight > MAX_WEIGHT / 4 and self._can_wait():
                time.sleep(0.01)

    def after_flush(self, errand: Errand) -> bool:
        """Store everything now, then run `errand` on the recorder's thread."""
        with self._lock:
            self._hand_over(everything=True)
        return self._recorder.send_on(errand)

    def use(self, model: Model, problem: str | None) -> None:
        with self._lock:
            if model.id != self.tracker.model.id:
                self.tracker.swap(model)
                log.info("Model %s is now in use", model.id, extra={"PONDPOWER_MODEL": model.id})
            self.model_problem = problem or mismatch(model, self._config.sensor.measures)

    def hear_truth(self, payload: bytes, retained: bool) -> None:
        if self._truth and self._config.truth and not retained:  # a retained value may be of any age
            state = read_truth(self._config.truth, payload)
            with self._lock:
                self._truth.hear(state, round(self.clock.now() * MILLI))

    def check(self) -> None:
        """Weigh the alerts, and say how things stand."""
        with self._lock:
            now_s, survey = self.sampler.now(), self._recorder.survey
            self._check_s = now_s + CHECK_S
            changes = self.alerts.update(
                now_s,
                survey.battery_low_v,
                sensor_silent=self._sensor_trouble(),
                storage=self._recorder.trouble,
                clock_not_set=None if self.clock.is_set else f"it says {iso(round(self.clock.now()))}, unconfirmed",
                model=self.model_problem,
            )
            self._voice.stand(self.status(), survey.awaiting_review, changes)

    def status(self) -> dict[str, Any]:
        with self._lock:
            since_s = self.tracker.since_s if self.tracker.state != State.UNKNOWN else None
            return {
                **self._reading(),
                "now": self.clock.now(),
                "source": self.tracker.state.word,
                "since": since_s and iso(since_s),
                "model": self.tracker.model.id,
                "sensor": self._sensor_trouble() or ("ok" if self.samples else "waiting for the first reading"),
                "broker": self._voice.broker_health,
                "samples": self.samples,
                "dropped": self.sampler.dropped,
                "samples_lost": self._recorder.backlog.samples_lost,
                "uncommitted_s": round(self._rows[-1][0] - self._rows[0][0]) if self._rows else 0,
                "problems": dict(self.alerts.problems),
            }

    def _take(self, reading: Reading) -> None:
        interval_s, self._last_s = reading.time_s - self._last_s, reading.time_s
        after_gap = interval_s > self.sampler.silence_s
        stamped = reading
        if offset_s := self.clock.offset_s:
            stamped = reading._replace(time_s=round((reading.time_s + offset_s) * MILLI) / MILLI)
        tracker = self.tracker
        flip = tracker.step(stamped, after_gap)
        self._voice.source(tracker.state)
        self._rows.append((*stamped, tracker.state, tracker.probability))
        self.samples += 1
        self.alerts.see(reading, tracker.state, 0 if after_gap else interval_s, flip is not None)
        if flip:
            self._hand_over(flip._replace(run=self.clock.run, clock_set=self.clock.is_set))
            self._voice.flipped(flip, self._reading())

    def _hand_over(
        self, flip: Flip | None = None, correction: Correction | None = None, everything: bool = False
    ) -> None:
        told = self._truth.take(round(self.clock.now() * MILLI), everything) if self._truth else []
        if self._rows or told or correction:
            chapter = self._chapter()
            self._recorder.submit(Batch(chapter, flip, told, correction))
            self._rows, self._serial = [], chapter.checkpoint["serial"]
            now_s = self.sampler.now()
            # Just before each hour and half hour, so that Home Assistant books the energy in the right hour.
            into_s = (self.clock.now() + 2 * SAVE_S) % COMMIT_S
            self._save_s, self._commit_s = now_s + SAVE_S, now_s + COMMIT_S - into_s

    def _save(self, now_s: float) -> None:
        due = now_s >= self._commit_s or len(self._rows) >= MAX_ROWS or (self._truth and self._truth.has_labels)
        if due or self._recorder.failure or self.sampler.silent:
            self._hand_over()
        else:
            self._recorder.draft(self._chapter())
            self._save_s = now_s + SAVE_S

    def _chapter(self) -> Chapter:
        taken = Samples.of(*zip(*self._rows, strict=True)) if self._rows else Samples.join([])
        place = {"follows": self._serial, "serial": os.urandom(4).hex(), "silence_s": round(self.sampler.silence_s)}
        checkpoint = self.tracker.checkpoint() | self.alerts.checkpoint() | place
        return Chapter(taken, self.clock.run, round(self.sampler.silence_s) * MILLI, self.clock.is_set, checkpoint)

    def _follow_clock(self) -> None:
        self._hand_over(everything=True)
        if self._truth:
            self._truth.forget()
        if correction := self.clock.follow():
            if self.tracker.since_s and self.tracker.since_s >= self._last_s - (time.monotonic() - self._started_s):
                self.tracker.since_s += correction.by_ms / MILLI
            self._hand_over(correction=correction)

    def _reading(self) -> dict[str, Any]:
        """Every key is there, null when there is no value, or Home Assistant would keep showing the last."""
        found: dict[str, Any] = dict.fromkeys(READING_KEYS)
        if self.tracker.recent and not self._nothing_comes():
            time_s, volts, amps = self.tracker.recent[-1]
            found |= {"timestamp": iso(time_s), "voltage": volts, "current": amps, "power": round(volts * amps, 1)}
        if self.tracker.state != State.UNKNOWN:
            odds = self.tracker.probability
            found |= {"probability": round(odds, 3), "confidence": round(100 * max(odds, 1 - odds))}
        return found

    def _nothing_comes(self) -> bool:
        return self.sampler.silent or (not self.samples and time.monotonic() > self._started_s + FIRST_READING_S)

    def _sensor_trouble(self) -> str | None:
        if not (self.sampler.silent or self.sampler.failures):
            return None
        since = f"since {iso(round(self.tracker.recent[-1].time_s))}" if self.tracker.recent else "yet"
        return f"no reading {since}: {self.sampler.problem or 'the device sends nothing'}"

    def _can_wait(self) -> bool:
        return self._config.sensor.own_clock and not (self._recorder.failure or self.stopping)
