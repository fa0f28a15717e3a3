"""The learning job: settle the history, check the labels against it, and retrain.

The daemon runs it by itself and the owner can ask for it. Either way it is a process of its own.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from ...drivers.durations import HOUR_S
from ...drivers.errors import InputError, PondpowerError
from ...drivers.recording import Recording
from ...models.modelfile import Model, pretrained, shipped_model
from ..access import open_store
from ..clock import daemon_time_s
from ..config import Config
from ..datadir import job_folder, sole_use
from ..store import hindsight, labels, samples, timeline
from ..store.database import Database
from ..store.timeline import Timeline
from ..store.units import just_after
from . import attempts, disputes, holdout, model_history, registry, schedule
from .dataset import read_periods
from .model_history import History, Outcome, Range
from .promotion import TOO_FEW, Decision, Progress, choose_model
from .settling import settle_history

LAG_S = 6 * HOUR_S  # hindsight needs some hours of what came next
WAIT_S = 2 * HOUR_S  # for the daemon's own job, which on a Pi Zero may have years to settle
KEPT = "Kept the current model"


class _Basis(NamedTuple):
    """All that a retrain depends on. An outcome has the same fields."""

    last_label: int
    started_from: str
    until_s: float
    readings: int


class _Result(NamedTuple):
    outcome: Outcome
    winner: Model | None
    trained: list[Range]

    def record(self, config: Config, held: History) -> Outcome:
        """An outcome with no test does not displace one that had, by which the next retrain is timed."""
        outcome = self.outcome
        if outcome.current or not (held.outcome and held.outcome.current):
            held.outcome = outcome
        if self.winner:
            registry.promote(config.data_dir, held, self.winner, outcome.reason, self.trained, outcome.last_label)
        return outcome


def learn_by_itself(config: Config) -> Outcome | None:
    """None if no retrain was due. It holds the registry only to change it, so the owner can roll back meanwhile."""
    with _alone(config):
        with open_store(config.data_dir) as db:
            _settle(db, config, LAG_S)
            held, (model, _) = model_history.read_history(config.data_dir), registry.in_use(config.data_dir)
            allowed = config.learning.automatic and not held.paused_until_s(time.time())
            if not (allowed and schedule.is_due(db, held, model, config.sensor.measures)):
                return None
        return attempts.run(config.data_dir, lambda: _retrain_unasked(config, held))


def retrain(config: Config, progress: Progress = lambda share: None) -> Outcome:
    """At the owner's wish, and up to the newest reading, so that a label given a minute ago counts."""
    if registry.busy(config.data_dir):
        raise PondpowerError(registry.BUSY)
    return attempts.run(config.data_dir, lambda: _retrain_as_asked(config, progress))


def labelled_recordings(config: Config) -> list[Recording]:
    """What a retrain would learn from, with the labels alone as the states."""
    with _alone(config), open_store(config.data_dir) as db:
        _settle(db, config, lag_s=0)
        periods = read_periods(db, config.sensor.measures)
    if not periods:
        raise InputError(TOO_FEW)
    return [replace(period.readings, states=period.labels) for period in periods]


def _retrain_unasked(config: Config, held: History) -> Outcome:
    result = _retrain(config, held, lambda share: None, asked=False)
    if not registry.busy(config.data_dir):  # else the owner's retrain is waiting for this one to end
        with registry.changing(config.data_dir) as now_held:
            if now_held == held:
                return result.record(config, now_held)
    return Outcome(time.time(), False, f"{KEPT}: you changed the model, or asked for a retrain, in the meantime")


def _retrain_as_asked(config: Config, progress: Progress) -> Outcome:
    with registry.changing(config.data_dir) as held, _alone(config):
        attempts.begin(config.data_dir)  # again, since the daemon's own retrain may have ended during the wait
        with open_store(config.data_dir) as db:
            _settle(db, config, lag_s=0)
            last, basis = held.outcome, _basis(db, config)
        if last and last.candidate and basis == tuple(getattr(last, name) for name in basis._fields):
            why = "no reading or label has come since the last retrain"
            why += ". To have that model back, undo the rollback" if held.refused else ""
            return Outcome(time.time(), False, f"{KEPT}: {why}")
        return _retrain(config, held, progress, asked=True).record(config, held)


@contextmanager
def _alone(config: Config) -> Iterator[None]:
    with sole_use(job_folder(config.data_dir, registry.JOB), "another retrain is running, or a restore", WAIT_S):
        yield


def _settle(db: Database, config: Config, lag_s: float) -> None:
    end_s = just_after(samples.present_s(db))
    until_s = max(daemon_time_s(config.data_dir), end_s) - lag_s
    already_s = min(hindsight.end_s(db) or 0, end_s)  # the owner's retrain may have gone further
    settle_history(db, config.sensor.measures, max(until_s, already_s))
    disputes.update(db)


def _basis(db: Database, config: Config) -> _Basis:
    start, readings = pretrained("live", config.sensor.measures), sum(samples.count_by_hour(db).values())
    return _Basis(labels.highest_id(db), start.id, hindsight.end_s(db) or 0, readings)


def _retrain(config: Config, held: History, progress: Progress, asked: bool) -> _Result:
    data_dir, measures = config.data_dir, config.sensor.measures
    current, _ = registry.in_use(data_dir)
    entry = next((entry for entry in reversed(held.promoted) if entry.id == current.id), None)
    with open_store(data_dir) as db:
        basis, periods = _basis(db, config), read_periods(db, measures)
        trained = [(float(part.readings.times[0]), just_after(part.readings.times[-1])) for part in periods]
        answers = holdout.answers_between(db, *trained[-1]) if periods else []
        relabelled = timeline.relabelled(db, entry.last_label if entry else 0)
        corrected_s = disputes.believed(db, 0, math.inf).where_unlike(timeline.settled(db)).known_s(0, basis.until_s)
    decision, fallback = Decision(None, TOO_FEW), None
    if periods:
        learned = Timeline.covering(entry.trained if entry else [])
        trials = holdout.trial_of(periods[-1].readings.times, answers, learned, relabelled)
        # The same evidence would only bring back a model like the one that the owner turned down.
        refused = held.refused if current.serves(measures) else None
        newly_labelled = asked and refused and any(answer.id > refused.last_label for answer in answers)
        rolled_back = registry.load_if_sound(data_dir, refused) if refused and not newly_labelled else []
        # The test goes mostly by hindsight, so it cannot judge a model that labels have taught to know better.
        shipped, compared = shipped_model(), [model.id for model in (current, *rolled_back)]
        if shipped.serves(measures) and shipped.id not in compared and corrected_s < HOUR_S:
            fallback = shipped
        decision = choose_model(periods, trials, current, rolled_back, fallback, measures, progress)
    winner = decision.winner
    lead = f"Now using {'the shipped' if winner is fallback else 'a new'} model" if winner else KEPT
    outcome = Outcome(
        time.time(),
        bool(winner),
        f"{lead}: {decision.reason}",
        tested_hours=decision.tested_hours,
        current=decision.current,
        candidate=decision.candidate,
        **basis._asdict(),
    )
    return _Result(outcome, winner, [] if winner is fallback else trained)
