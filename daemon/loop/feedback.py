"""What the owner and a truth topic say of the present, applied to the running daemon."""

from ...drivers.reading import State
from ..config import Truth
from ..labelling import present
from ..labelling.truth import health_after, read_truth
from ..store.database import Database
from .monitor import Monitor
from .publisher import Publisher
from .recorder import Recorder
from .state import LiveState


class Feedback:
    def __init__(
        self, truth: Truth | None, live: LiveState, recorder: Recorder, monitor: Monitor, publisher: Publisher
    ) -> None:
        self._truth, self._live = truth, live
        self._recorder, self._monitor, self._publisher = recorder, monitor, publisher

    def follow_labels(self, db: Database | None) -> None:
        """Publish what the owner's labels say of the present. It runs on the writer's thread, since it reads `db`."""
        if not db:
            return
        live, tracker = self._live, self._live.tracker
        with live.lock:
            followed = {tracker.owner.label_id, *tracker.owner.overruling_ids}
        withdrawn = {label_id for label_id in followed if present.is_withdrawn(db, label_id)}
        word = present.latest_label(db, live.clock.now())
        with live.lock:
            before, sensing = tracker.owner.notes(), not (live.wiring_fault or live.sensor_is_silent)
            flip = tracker.follow_owner(withdrawn, word, live.clock.now(), sensing)
            if tracker.owner.notes() == before:
                return
            if word and word.label_id not in followed and word.state == State.GRID:
                live.outlook.runs_on_grid(live.clock.now())
            if sensing and live.samples:
                self._publisher.source(tracker.state)
            self._recorder.commit(flip)
            if flip:
                self._publisher.flipped(flip, live.latest_reading())

    def hear_truth(self, payload: bytes, retained: bool) -> None:
        live = self._live
        if self._truth and live.truth and not retained:  # a retained value may be of any age
            said = read_truth(self._truth, payload)
            with live.lock:
                now_s, live.truth_health = live.clock.now(), health_after(self._truth, payload, said)
                live.truth.hear(live.outlook.hear_truth(said, now_s, live.latest, live.tracker.state), now_s)

    def dismiss_stop(self) -> bool:
        """False if the pump was not thought to be stopped."""
        with self._live.lock:
            dismissed = self._live.outlook.dismiss()
            self._monitor.check()
            return dismissed
