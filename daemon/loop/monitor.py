"""How things stand: gathers the evidence for the alerts, and makes the daemon's status."""

from collections.abc import Callable

from msgspec.structs import asdict

from ...drivers.reading import State
from ..control import DaemonStatus
from ..problems import STOPPED
from ..times import iso, spoken
from .publisher import Publisher
from .recorder import Recorder
from .state import LiveState
from .writer import Writer

CHECK_S = 10.0
UNCONFIRMED = "the clock says {}, and no time server has confirmed it"


class Monitor:
    """Any thread may call it."""

    def __init__(
        self,
        live: LiveState,
        recorder: Recorder,
        writer: Writer,
        publisher: Publisher,
        model_problem: Callable[[], str | None],
    ) -> None:
        self._live, self._recorder, self._writer, self._publisher = live, recorder, writer, publisher
        self._model_problem = model_problem
        self._due_s = float("-inf")

    def check_soon(self) -> None:
        self._due_s = float("-inf")

    def check_if_due(self) -> None:
        """For the sampling thread alone, since it also feeds systemd's watchdog."""
        if self._publisher.heartbeat_due() or self._live.sampler.now() >= self._due_s:
            self.check()

    def check(self) -> None:
        """Raise and clear problems, and publish the status."""
        live = self._live
        with live.lock:
            now_s, findings = live.sampler.now(), self._writer.housekeeping.findings
            self._due_s = now_s + CHECK_S
            if changes := live.alerts.update(now_s, findings.battery_low_v, **self._evidence()):
                self._publisher.problems_changed(changes)
                self._recorder.commit(problems=changes)
            self._publisher.status(self.status(), live.latest_reading(), findings.awaiting_review, findings.today)

    def status(self) -> DaemonStatus:
        live, tracker = self._live, self._live.tracker
        with live.lock:
            since_s = tracker.since_s if tracker.state != State.UNKNOWN else None
            to_grid_s, lasts_the_night = live.outlook.forecast(tracker.state, live.clock.now())
            return DaemonStatus(
                **asdict(live.latest_reading()),
                now=live.clock.now(),
                since=iso(since_s) if since_s else None,
                model=tracker.model.id,
                sensor=self._sensor_trouble() or ("ok" if live.samples else "waiting for the first reading"),
                broker=self._publisher.broker_health,
                truth=live.truth_health,
                samples=live.samples,
                dropped=live.sampler.dropped,
                samples_lost=self._writer.backlog.samples_lost,
                uncommitted_s=self._recorder.uncommitted_s,
                writes_failing=bool(self._writer.failure) or self._writer.hung,
                problems=dict(live.alerts.problems),
                stop_dismissed=live.outlook.dismissed,
                to_grid_at=iso(to_grid_s) if to_grid_s else None,
                lasts_the_night=lasts_the_night,
            )

    def _evidence(self) -> dict[str, str | None]:
        """For each problem that the alerts cannot find in the readings themselves."""
        live, findings = self._live, self._writer.housekeeping.findings
        standing, sensing = live.alerts.problems, live.samples and not live.sampler.silent
        return {
            # Only readings can show that either of these two is over.
            "sensor_silent": self._sensor_trouble() or (None if sensing else standing.get("sensor_silent")),
            "sensor_wiring": live.wiring_fault if sensing else standing.get("sensor_wiring"),
            "storage": self._writer.trouble,
            "clock_not_set": None if live.clock.is_set else UNCONFIRMED.format(spoken(live.clock.now())),
            # Until the store has been looked over, the finding from before the restart stands.
            "battery_fading": findings.battery_fading if findings.today else standing.get("battery_fading"),
            STOPPED: live.outlook.evidence,
            "model": self._model_problem(),
        }

    def _sensor_trouble(self) -> str | None:
        sampler, latest = self._live.sampler, self._live.latest
        if not (sampler.silent or sampler.failures):
            return None
        since = f"since {spoken(latest.time_s)}" if latest else "yet"
        return f"no reading {since}: {sampler.problem or 'the device sends nothing'}"
