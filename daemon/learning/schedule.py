"""When the model retrains by itself."""

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.reading import Measures
from ...models.modelfile import Model
from ...models.training.site import NEWEST_DAYS, has_changed, learn_site
from ..store import hindsight, timeline
from ..store.database import Database
from .dataset import last_days
from .model_history import History

EVERY_S = 7 * DAY_S - 3 * HOUR_S  # a week, however the jobs happen to fall
LOOK_BACK_S = 28 * DAY_S
FIRST_AFTER_S = 2.5 * DAY_S  # of settled readings
UNSERVED_AFTER_S = 1.5 * DAY_S  # for a sensor that has no answers until then
# With a new pump or battery, or a live answer that strays from hindsight, a week would be long to wait.
EARLY_AFTER_S, EARLY_DIFFERENCE_S = 2 * DAY_S - 3 * HOUR_S, 15 * 60


def is_due(db: Database, held: History, model: Model, measures: Measures) -> bool:
    """Days are counted in settled readings, so time with the Pi switched off brings no retrain nearer."""
    until_s = hindsight.end_s(db) or 0
    last_s = held.outcome.until_s if held.outcome and held.outcome.until_s <= until_s else 0
    settled = timeline.settled(db, until_s - LOOK_BACK_S)
    new_s = settled.known_s(last_s, until_s)
    if not model.serves(measures):
        return new_s > 0 and settled.known_s(0, until_s) >= UNSERVED_AFTER_S
    if not (held.outcome and held.outcome.current):  # none has been tested yet
        return new_s > 0 and settled.known_s(0, until_s) >= FIRST_AFTER_S
    if not EARLY_AFTER_S <= new_s < EVERY_S:
        return new_s >= EVERY_S
    since_s = max(last_s, until_s - LOOK_BACK_S)
    strayed = timeline.detected(db, since_s).where_unlike(timeline.settled(db, since_s, certainty=hindsight.SURE))
    if strayed.known_s(since_s, until_s) > EARLY_DIFFERENCE_S:
        return True
    return bool(model.site) and has_changed(model.site, learn_site([last_days(db, measures, NEWEST_DAYS)], measures))
