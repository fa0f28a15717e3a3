"""What the writer does after a commit, and now and then: thin the store, look it over, and publish the energy."""

import shutil
import time
from collections.abc import Callable
from typing import NamedTuple

from ...drivers.reading import State
from ..config import Config
from ..labelling import review
from ..reports.energy import energy
from ..store import flips, recovery, thinning
from ..store.checkpoint import SampleBatch
from ..store.database import Database
from .publisher import Publisher

EVERY_S, SOON_S = 600.0, 1.0
MIN_FREE_MB = 100
LOW_MARGIN = 0.95


class Findings(NamedTuple):
    awaiting_review: int | None = None
    battery_low_v: float | None = None
    storage: str | None = None  # what is wrong with it


class Housekeeping:
    def __init__(self, config: Config, publisher: Publisher, afterwards: Callable[[], object]) -> None:
        self.findings = Findings()
        self.due_s = self._done_s = 0.0
        self._config, self._publisher, self._afterwards = config, publisher, afterwards
        self._newest: SampleBatch | None = None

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
        self.findings = Findings(review.count_waiting(db), low_v, self._storage_trouble())
        if config.mqtt and (newest := self._newest):
            self._publisher.energy(energy(db, config, float(newest.samples.times[-1]), newest.clock_set))

    def _storage_trouble(self) -> str | None:
        if damaged := recovery.damaged_folders(self._config.data_dir):
            return f"a damaged database was set aside in {damaged[-1]}. Move it away to clear this"
        free_mb = shutil.disk_usage(self._config.data_dir).free / 1e6
        if free_mb < MIN_FREE_MB * (1.2 if self.findings.storage else 1):
            return f"the disk has under {free_mb // 10 * 10 + 10:.0f} MB free"
        return None


def below_the_cut_off(db: Database) -> float | None:
    """Well under the low end of the voltages at which the pump goes to the grid."""
    volts = sorted(f.before_v for f in flips.latest_live(db, 60) if f.state == State.GRID and f.cause == "switch")
    return volts[len(volts) // 10] * LOW_MARGIN if len(volts) >= 5 else None
