"""Everything the loop says as it goes: to the broker, the journal and systemd."""

import logging
import time
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict

from ...drivers.reading import State
from ..control import DaemonStatus, LatestReading
from ..labelling.questions import FlipQuestion
from ..mqtt.link import Link
from ..reports.days import Today
from ..reports.energy import Energy
from ..store.flips import Flip
from ..times import spoken
from .systemd import notify

log = logging.getLogger(__name__)

HEARTBEAT_S = 10.0


class Summary(Struct):
    """The `status` topic."""

    model: str | None
    awaiting_review: int | None
    problems: dict[str, str]
    to_grid_at: str | None
    lasts_the_night: bool
    today: Today | None


class Publisher:
    def __init__(self, link: Link | None) -> None:
        self._link = link
        self._source: State | None = None
        self._line = ""
        self._due_s = 0.0
        self._reading_owed = self._check_owed = True
        self._health = ""

    @property
    def broker_health(self) -> str:
        return self._link.health if self._link else "not configured"

    def source(self, state: State) -> None:
        if state != self._source:
            self._source, self._reading_owed, self._check_owed = state, True, True
            if self._link:
                self._link.retain(self._link.topics.source, state.word)

    def flipped(self, flip: Flip, reading: LatestReading) -> None:
        self._send_reading(reading)
        fields = {f"PONDPOWER_{key.upper()}": value for key, value in asdict(flip.public()).items()}
        log.info("On %s at %.2f V, %.2f A (%s)", flip.state.word, flip.voltage, flip.current, flip.cause, extra=fields)

    def heartbeat_due(self) -> bool:
        """Only the sampling thread asks, so only its progress feeds the watchdog."""
        now_s, health = time.monotonic(), self.broker_health
        if now_s >= self._due_s or health != self._health:
            self._due_s, self._health, self._reading_owed, self._check_owed = now_s + HEARTBEAT_S, health, True, True
            notify("WATCHDOG=1")
        owed, self._check_owed = self._check_owed, False
        return owed

    def energy(self, energy: Energy) -> None:
        if self._link:
            self._link.retain(self._link.topics.energy, energy)

    def question(self, question: FlipQuestion) -> bool:
        """False if there is no broker to take it."""
        if not (self._link and self._link.ready):
            return False
        self._link.send(self._link.topics.question, question)
        return True

    def problems_changed(self, changes: dict[str, str | None]) -> None:
        for name, evidence in changes.items():
            level = logging.WARNING if evidence else logging.INFO
            log.log(level, "%s: %s", name, evidence or "cleared", extra={"PONDPOWER_PROBLEM": name})

    def status(
        self, status: DaemonStatus, reading: LatestReading, awaiting_review: int | None, today: Today | None
    ) -> None:
        since = f" since {spoken(datetime.fromisoformat(status.since).timestamp())}" if status.since else ""
        line = f"{status.source}{since}; sensor: {status.sensor}; broker: {status.broker}"
        line = " ".join("; ".join([line, *status.problems]).split())
        if line != self._line:
            self._line = line
            notify(f"STATUS={line}")
        if link := self._link:
            summary = Summary(
                status.model, awaiting_review, status.problems, status.to_grid_at, status.lasts_the_night, today
            )
            link.retain(link.topics.status, summary)
        if self._reading_owed and self._source is not None:
            self._send_reading(reading)

    def _send_reading(self, reading: LatestReading) -> None:
        """A frozen broker would pass it on late, as if it were new."""
        if self._link and not self._link.stalled:
            self._link.send(self._link.topics.reading, reading)
            self._reading_owed = False
