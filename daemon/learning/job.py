"""The learning job: settle the history, check the labels against it, and retrain.

The daemon runs it by itself and the owner can ask for it. Either way it is a process of its own.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...drivers.errors import InputError
from ...drivers.recording import Recording
from ...models.modelfile import Model, pretrained
from ..access import open_store
from ..clock import daemon_time_s
from ..config import Config
from ..datadir import job_folder, sole_use
from ..store import hindsight, labels, samples
from ..store.database import Database
from ..store.units import just_after
from ..times import HOUR_S
from . import disputes, holdout, registry, schedule
from .dataset import read_lessons
from .promotion import Progress, Verdict, contest
from .registry import History, Outcome
from .settling import settle_history

LAG_S = 6 * HOUR_S  # hindsight needs some hours of what came next
WAIT_S = 2 * HOUR_S  # for the daemon's own job, which on a Pi Zero may have years to settle


def learn_by_itself(config: Config) -> Outcome | None:
    """None if no retrain was due. It holds the registry only to change it, so the owner can roll back meanwhile."""
    with _alone(config, wait_s=0):
        with open_store(config.data_dir) as db:
            now_s = _settle(db, config, LAG_S)
            held, (model, _) = registry.history(config.data_dir), registry.in_use(config.data_dir)
            wanted = config.learning.automatic and not held.paused_until_s(time.time())
            if not (wanted and now_s and schedule.is_due(db, held, model, config.sensor.measures)):
                return None
        outcome, winner, trained = _retrain(config, held, lambda share: None, asked=False)
        if registry.busy(config.data_dir):  # the owner's retrain is waiting for this one to end
            return None
        with registry.changing(config.data_dir) as now_held:
            if now_held != held:
                return None
            return _record(config, now_held, outcome, winner, trained)


def retrain(config: Config, progress: Progress = lambda share: None) -> Outcome:
    """At the owner's wish, and up to the newest reading, so that a label given a minute ago counts."""
    with registry.changing(config.data_dir) as held, _alone(config, WAIT_S):
        with open_store(config.data_dir) as db:
            _settle(db, config, 0)
            last, basis = held.outcome, _basis(db, config)
        if last and (last.last_label, last.started_from, last.until_s, last.readings) == basis and last.current:
            return Outcome(time.time(), False, "Kept the current model: nothing has changed since the last retrain")
        return _record(config, held, *_retrain(config, held, progress, asked=True))


def labelled_recordings(config: Config) -> list[Recording]:
    """What a retrain would learn from, with the labels alone as the states."""
    with _alone(config, WAIT_S), open_store(config.data_dir) as db:
        _settle(db, config, 0)
        lessons = read_lessons(db, config.sensor.measures)
    if not lessons:
        raise InputError(_TOO_FEW)
    return [replace(lesson.readings, states=lesson.labels) for lesson in lessons]


_TOO_FEW = "too few readings are stored to learn from. Two or three days are enough, and they need no labels"


@contextmanager
def _alone(config: Config, wait_s: float) -> Iterator[None]:
    with sole_use(job_folder(config.data_dir, registry.JOB), "another retrain is running, or a restore", wait_s):
        yield


def _settle(db: Database, config: Config, lag_s: float) -> float:
    now_s = daemon_time_s(config.data_dir)
    last_s = samples.present_s(db)
    settled_s = hindsight.end_s(db) or 0  # the owner's retrain may have gone further
    until_s = max(max(now_s, just_after(last_s)) - lag_s, min(settled_s, just_after(last_s)))
    settle_history(db, config.sensor.measures, until_s)
    disputes.update(db)
    return until_s


def _basis(db: Database, config: Config) -> tuple[int, str, float, int]:
    """All that a retrain depends on."""
    readings = sum(samples.count_by_hour(db).values())
    return labels.highest_id(db), pretrained("live", config.sensor.measures).id, hindsight.end_s(db) or 0, readings


def _retrain(
    config: Config, held: History, progress: Progress, asked: bool
) -> tuple[Outcome, Model | None, list[registry.Range]]:
    """Also returns the winner, if there is one, and the times that it learned from."""
    data_dir, measures = config.data_dir, config.sensor.measures
    with open_store(data_dir) as db:
        last_label, started_from, until_s, readings = _basis(db, config)
        lessons = read_lessons(db, measures)
        trained = [(float(part.readings.times[0]), just_after(part.readings.times[-1])) for part in lessons]
        answers = holdout.answers_between(db, *trained[-1]) if lessons else []
    verdict = Verdict(None, _TOO_FEW)
    if lessons:
        current, _ = registry.in_use(data_dir)
        entry = next((entry for entry in reversed(held.promoted) if entry.id == current.id), None)
        trials = holdout.trial_of(lessons[-1].readings.times, answers, entry)
        # The same evidence would only bring back a model like the one that the owner turned down.
        refused = held.refused
        told_more = asked and refused and any(answer.id > refused.last_label for answer in answers)
        rivals = [current, *(registry.load_if_sound(data_dir, refused) if refused and not told_more else [])]
        verdict = contest(lessons, trials, rivals, measures, progress)
    winner = verdict.winner
    reason = f"{f'Now using model {winner.id}' if winner else 'Kept the current model'}: {verdict.reason}"
    outcome = Outcome(time.time(), bool(winner), reason, last_label, *verdict[2:], started_from, until_s, readings)
    return outcome, winner, trained


def _record(
    config: Config, held: History, outcome: Outcome, winner: Model | None, trained: list[registry.Range]
) -> Outcome:
    if winner:
        registry.promote(config.data_dir, held, winner, outcome.reason, trained, outcome.last_label)
    held.outcome = outcome
    return outcome
