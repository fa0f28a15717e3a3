"""What the writer does after a commit, and now and then: thin the store, look it over, and publish news."""

import shutil
import time
from collections.abc import Callable
from typing import NamedTuple

from ...drivers.durations import DAY_S
from ...drivers.reading import State
from ..clock import horizon_s
from ..config import Config
from ..labelling import questions, review
from ..reports import battery, days, savings
from ..reports.energy import energy
from ..store import flips, import_notes, prices, recovery, samples, thinning
from ..store.checkpoint import SampleBatch
from ..store.database import Database, read_note, write_note
from .publisher import Publisher

EVERY_S, SOON_S = 600.0, 1.0
MIN_FREE_MB = 100
LOW_MARGIN = 0.95
ASKED = "asked_until_s"  # the note that says how far the `question` topic has come
ASK_WITHIN_S = 2 * DAY_S


class Findings(NamedTuple):
    awaiting_review: int | None = None
    battery_low_v: float | None = None
    storage: str | None = None  # what is wrong with it
    history_s: float = 0  # from the first sample to the last
    imports: int = 0
    battery_fading: str | None = None  # the evidence
    today: days.Today | None = None
    has_watts: bool = False  # from the config or the page
    has_tariff: bool = False


class Housekeeping:
    def __init__(self, config: Config, publisher: Publisher, afterwards: Callable[[], object]) -> None:
        self.findings = Findings()
        self.due_s = self._done_s = 0.0
        self._config, self._publisher, self._afterwards = config, publisher, afterwards
        self._newest: SampleBatch | None = None
        self._config_followed = False

    def stored(self, batch: SampleBatch) -> None:
        self.due_s = min(self.due_s, self._done_s + SOON_S)
        if len(batch.samples):
            self._newest = batch

    def run(self, db: Database | None) -> None:
        """`db` is None while the store is failing."""
        self._done_s = time.monotonic()
        self.due_s = self._done_s + EVERY_S
        try:
            if db:
                self._look_after(db)
        finally:
            self._afterwards()

    def _look_after(self, db: Database) -> None:
        config = self._config
        if thinning.thin(db, config.storage.max_mb * 1e6) == thinning.BLOCKS_AT_ONCE:
            self.due_s = self._done_s + SOON_S
        low_v = config.alerts.battery_low_v or below_the_cut_off(db)
        waiting = review.queue(db)
        first_s, last_s = samples.extent(db) or (0, 0)
        storage = recovery.loss(db) or self._low_space()
        if not self._config_followed:  # only once, since the file may have changed after this process read it
            self._config_followed = savings.follow_config(db, config)
        known = prices.read(db, config.pump)
        self.findings = Findings(
            awaiting_review=len(waiting),
            battery_low_v=low_v,
            storage=storage,
            history_s=last_s - first_s,
            imports=import_notes.count(db),
            battery_fading=battery.health(db, config.sensor.measures, horizon_s(config, db), keep=True).fading,
            today=days.today(db, config),
            has_watts=bool(known.watts),
            has_tariff=bool(known.tariff),
        )
        self._ask(db, waiting)
        if config.mqtt and (newest := self._newest):
            self._publisher.energy(energy(db, config, float(newest.samples.times[-1]), newest.clock_set))

    def _ask(self, db: Database, waiting: list[review.Question]) -> None:
        """Of the new flips that are in doubt, only the most important is sent, so that a phone is never flooded."""
        present_s, asked_s = samples.present_s(db), read_note(db, ASKED, float) or 0
        since_s = max(present_s - ASK_WITHIN_S, asked_s if asked_s <= present_s else 0)
        new = [question for question in waiting if question.kind == "flip" and question.at_s > since_s]
        if new and self._publisher.question(questions.for_a_phone(db, new[0])):
            write_note(db, ASKED, max(question.at_s for question in new))

    def _low_space(self) -> str | None:
        free_mb = shutil.disk_usage(self._config.data_dir).free / 1e6
        if free_mb < MIN_FREE_MB * (1.2 if self.findings.storage else 1):
            return f"the disk has under {free_mb // 10 * 10 + 10:.0f} MB free"
        return None


def below_the_cut_off(db: Database) -> float | None:
    """Well under the low end of the voltages at which the pump goes to the grid."""
    volts = sorted(f.before_v for f in flips.latest_live(db, 60) if f.state == State.GRID and f.cause == "switch")
    return volts[len(volts) // 10] * LOW_MARGIN if len(volts) >= 5 else None
