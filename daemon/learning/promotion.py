"""Whether a model trained on the stored days should take the place of the one in use."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...drivers.durations import DAY_S, HOUR_S
from ...drivers.errors import InputError
from ...drivers.reading import Measures, State
from ...drivers.recording import Recording, States
from ...models.detector import Detector
from ...models.evaluation import row_seconds, score
from ...models.modelfile import Model, pretrained
from ...models.training.drills import passes_drills
from ...models.training.finetune import tune_to_recent_days
from ...models.training.labels import check_taught
from ...models.training.site import has_changed, site_of_late
from ...models.training.teaching import TrainingPeriod
from .holdout import NOT_TESTED, TRIALS, WARM_UP_DAYS, without
from .model_history import Scores

FLIP_ERROR_MINUTES = 8  # a false flip or a missed switch is as bad as this long in the wrong state
MARGIN_SHARE, MARGIN_MINUTES = 0.15, 2.0  # a new model must be better by both
FALLBACK_SHARE, FALLBACK_MINUTES = 0.5, 10.0  # the same for going back to the shipped model
MOST_WRONG = 0.15  # of the time. A model that differs for longer has learned nothing
LEAST_TESTED_S = 12 * HOUR_S
TRIAL_COPIES, FINAL_COPIES = 2, 4

TOO_FEW = "too few new readings are stored to learn from. Two or three days are enough, and they need no labels"

Progress = Callable[[float], object]


class Decision(NamedTuple):
    winner: Model | None
    reason: str
    tested_hours: float = 0
    current: Scores | None = None
    candidate: Scores | None = None


def choose_model(
    periods: Sequence[TrainingPeriod],
    trials: States,
    current: Model,
    rolled_back: Sequence[Model],
    fallback: Model | None,
    measures: Measures,
    progress: Progress,
) -> Decision:
    """Train a new model, which wins if it beats the `current` one and any that was `rolled_back`.

    The `fallback` wins if it is far better than both the current and the new one. `trials` is from `trial_of`, for the
    last period.
    """
    *older, recent = periods
    test = HeldOutDays(recent.readings, trials != NOT_TESTED, measures)
    if test.seconds < LEAST_TESTED_S:
        return Decision(None, TOO_FEW)
    said = test.replay(current)
    old, others = test.scores(said), [test.scores(test.replay(model)) for model in rolled_back]
    days = f"on {test.seconds / DAY_S:.1f} test days"
    # A model that looks for the old pump's step can be right for days, and then miss a switch for hours.
    outdated = has_changed(current.site, site_of_late(recent.readings, measures))
    if cost(old) < MARGIN_MINUTES and not outdated:
        return Decision(
            None, f"{days}, it was {_in_words(old)}, which leaves nothing to gain", test.seconds / HOUR_S, old
        )

    def trained(some: Sequence[TrainingPeriod], copies: int, step: int) -> Model:
        some = [period for period in some if period.readings.states.max() >= 0]
        check_taught([period.readings for period in some])
        return tune_to_recent_days(some, measures, copies, lambda share: progress((step + share) / (TRIALS + 1)))

    # A trial whose days lack one of the sources cannot be trained, and the old answers stand in for it.
    tried = 0
    for trial in np.unique(trials[trials != NOT_TESTED]).tolist():
        with suppress(InputError):
            model = trained([*older, without(recent, trials == trial)], TRIAL_COPIES, trial)
            np.copyto(said, test.replay(model), where=trials == trial)
            tried += 1
    if not tried:
        why = "a new one needs two days on which the pump was plainly on each source"
        return Decision(None, why, test.seconds / HOUR_S, old)
    new = test.scores(said)
    if fallback and cost(better := min(old, new, key=cost)) >= FALLBACK_MINUTES:
        shipped = test.scores(test.replay(fallback))
        if beats(shipped, better, FALLBACK_SHARE, FALLBACK_MINUTES):
            why = f"{days}, it was {_in_words(shipped)}, and the old one {_in_words(old)}"
            return Decision(fallback, why, test.seconds / HOUR_S, old, shipped)
    decision = Decision(
        None,
        f"{days}, the new one was {_in_words(new)}, "
        f"and the old one {_in_words(old) if current.serves(measures) else 'had no answer'}",
        test.seconds / HOUR_S,
        old,
        new,
    )
    if outdated:
        decision = decision._replace(reason=f"the pump or the battery seems to have changed, and {decision.reason}")
    if beats(old, new) if outdated else not beats(new, old):
        return decision._replace(reason=f"{decision.reason}, which is no clear gain")
    if not all(beats(new, other) for other in others):
        return decision._replace(reason="the new one is no better than the one that you rolled back")
    winner = trained(periods, FINAL_COPIES, TRIALS)
    final = test.scores(test.replay(winner))
    if beats(old, final) or final.wrong_minutes * 60 > MOST_WRONG * test.seconds:
        return decision._replace(reason=f"once it was trained on every day, the new one was {_in_words(final)}")
    if not passes_drills(winner, float(np.median(recent.readings.volts))):
        return decision._replace(reason="the new one failed the simulated drills, in which a pump is switched by hand")
    return decision._replace(winner=winner)


def cost(scores: Scores) -> float:
    return scores.wrong_minutes + FLIP_ERROR_MINUTES * (scores.false_flips + scores.missed)


def beats(new: Scores, old: Scores, share: float = MARGIN_SHARE, minutes: float = MARGIN_MINUTES) -> bool:
    return cost(old) - cost(new) >= max(share * cost(old), minutes)


def _in_words(scores: Scores) -> str:
    counts = {"false": scores.false_flips, "missed": scores.missed}
    errors = [f"{count} {kind} switch{'es' * (count > 1)}" for kind, count in counts.items() if count]
    return f"wrong for {scores.wrong_minutes:.1f} minutes" + (f" with {' and '.join(errors)}" if errors else "")


class HeldOutDays:
    """The tested days, with the labels and hindsight as the truth, and a week before them for the inputs to settle."""

    def __init__(self, readings: Recording, tested: NDArray[np.bool_], measures: Measures) -> None:
        self._measures = measures
        self._readings = replace(readings, states=np.where(tested, readings.states, np.int8(State.UNKNOWN)))
        start_s = readings.times[tested.argmax()]
        earliest, self._first = np.searchsorted(readings.times, start_s - DAY_S * np.array([WARM_UP_DAYS, 1]))
        # Every model goes on from one memory of the earlier days, as a new one does in the daemon.
        earlier, detector = readings[earliest : self._first], Detector(pretrained("live", measures), measures)
        detector.run(earlier.times, earlier.volts, earlier.amps)
        self._memory = detector.memory()
        self.seconds = float(row_seconds(readings.times).sum(where=self._readings.states >= 0))

    def replay(self, model: Model) -> States:
        part, said = self._readings[self._first :], np.full(len(self._readings), State.UNKNOWN, np.int8)
        said[self._first :] = Detector(model, self._measures, self._memory).run(part.times, part.volts, part.amps)[0]
        return said

    def scores(self, said: States) -> Scores:
        got = score(self._readings.times, self._readings.states, said)
        return Scores(round(got.wrong_min_a_day * got.days, 1), round(got.false_flips_a_day * got.days), got.missed)
