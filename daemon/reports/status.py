"""One answer to "how is it doing?", for the command line, the page and Prometheus."""

import math
import os
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from ...drivers.errors import StoreError
from ..access import open_store
from ..clock import horizon_s
from ..config import Config
from ..control import DaemonStatus, ask_daemon
from ..datadir import is_held
from ..labelling import review
from ..learning import registry
from ..problems import CANNOT_STORE
from ..store import flips, problem_log, recovery, thinning
from ..store.checkpoint import read_checkpoint
from ..store.flips import PublicFlip
from ..times import iso
from .days import Today, today
from .self_check import SelfCheck, self_check

AHEAD_S = 60  # by which the daemon's clock may lead this one
UNWRITABLE = f"{CANNOT_STORE}: the disk is full or read-only. If the card is failing, make a backup now"
UNREACHABLE = "not known, since the daemon cannot be asked"


class RecentProblem(Struct):
    name: str
    evidence: str
    raised: str
    cleared: str | None


class Status(DaemonStatus, kw_only=True):
    """The daemon's own account, with figures from the store. Those are None if it cannot be read."""

    name: str
    running: bool
    last_flip: PublicFlip | None = None
    flips_unsent: int | None = None
    awaiting_review: int | None = None
    self_check: SelfCheck | None = None
    today: Today | None = None
    database_bytes: int | None = None
    recent_problems: list[RecentProblem] = []  # newest first

    def to_grid_s(self) -> float | None:
        return datetime.fromisoformat(self.to_grid_at).timestamp() if self.to_grid_at else None

    def forecast(self) -> str | None:
        """To the nearest five minutes, which is about as well as it is known."""
        if to_grid_s := self.to_grid_s():
            return f"On battery until about {datetime.fromtimestamp(round(to_grid_s / 300) * 300):%H:%M}"
        return "The battery should last the night" if self.lasts_the_night else None


def read_status(config: Config) -> Status:
    """It never has the daemon flush, since a page or Prometheus may ask every few seconds."""
    live = ask_daemon(config.data_dir)
    daemon = live or (DaemonStatus() if config.mqtt else DaemonStatus(broker="not configured"))
    status = Status(name=config.name, running=bool(live) or is_held(config.data_dir), **asdict(daemon))
    if status.running and not live:  # a read-only disk takes no socket
        status.sensor = status.broker = UNREACHABLE
    if not live and (problem := registry.in_use(config.data_dir)[1]):  # a daemon would report it
        status.problems["model"] = problem
    try:
        with open_store(config.data_dir, max_lag_s=math.inf) as db:
            if db.read_only or not os.access(config.data_dir, os.W_OK):
                status.problems.setdefault("storage", UNWRITABLE)
            elif loss := recovery.loss(db):
                status.problems.setdefault("storage", loss)
            status.model = status.model or read_checkpoint(db).model
            status.last_flip = next((flip.public() for flip in flips.last(db, horizon_s(config, db) + AHEAD_S)), None)
            status.flips_unsent = flips.count_unsent(db)
            status.awaiting_review = review.count_waiting(db)
            status.self_check = self_check(db)
            status.today = today(db, config)
            status.database_bytes = thinning.size_bytes(db)
            status.recent_problems = [
                RecentProblem(
                    past.name, past.evidence, iso(past.raised_s), iso(past.cleared_s) if past.cleared_s else None
                )
                for past in reversed(problem_log.recent(db))
            ]
    except StoreError as error:  # the time when a status is most wanted
        status.problems.setdefault("storage", str(error))
    return status
