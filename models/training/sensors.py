"""Which kind of sensor a log is from, when nobody has said."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...drivers.durations import DAY_S
from ...drivers.errors import InputError
from ...drivers.polarity import has_both_signs
from ...drivers.reading import Measures
from ...drivers.recording import Recording
from ..detector import Detector
from ..evaluation import score
from .finetune import pretrained_for_labels

MAX_TRIAL_ROWS = 400_000


def sensor_of(recordings: Sequence[Recording]) -> Measures:
    if has_both_signs(np.concatenate([part.amps for part in recordings])) or not all(part.timed for part in recordings):
        return "net"
    longest = max(recordings, key=lambda part: int((part.states >= 0).sum()))
    if {0, 1} <= set(np.unique(longest.states).tolist()):
        return _best_match(longest[: np.flatnonzero(longest.states >= 0)[-1] + 1][-MAX_TRIAL_ROWS:])
    if evident := _evident_kind(max(recordings, key=len)):
        return evident
    raise InputError(
        "the current never changes sign, which fits several kinds of sensor, and no labelled switch tells them apart. "
        "Say which with --measures: `load` for a shunt in the pump's cable, `discharge` for one that reads zero "
        "while charging, `magnitude` for one that loses the sign, or `net` for a battery that was never charged"
    )


def _best_match(trial: Recording) -> Measures:
    """The kind whose pretrained model best matches the labels. A rarer kind must be clearly better."""
    charging_shows = _quarter_hours(trial).while_rising > 0.25
    candidates: list[Measures] = ["net", "load", "magnitude" if charging_shows else "discharge"]
    best, least_wrong = candidates[0], np.inf
    for measures in candidates:
        said, _ = Detector(pretrained_for_labels([trial], measures)).run(trial.times, trial.volts, trial.amps)
        wrong = score(trial.times, trial.states, said).wrong_min_a_day
        if wrong < 0.7 * least_wrong - 1:
            best, least_wrong = measures, wrong
    return best


def _evident_kind(recording: Recording) -> Measures | None:
    """Both kinds show a current while the sun lifts the voltage. A pump's is all or nothing, and the sun's is not."""
    shares = _quarter_hours(recording)
    if np.ptp(recording.times) < DAY_S or shares.while_rising < 0.25:
        return None
    return "load" if shares.middling < 0.025 else "magnitude" if shares.middling > 0.08 else None


class _Shares(NamedTuple):
    while_rising: float  # of the large current, that which flowed while the voltage rose
    middling: float  # of the time, that with a current that is neither large nor near zero


def _quarter_hours(recording: Recording) -> _Shares:
    _, quarter, counts = np.unique(recording.times // 900, return_inverse=True, return_counts=True)
    amps, volts = (np.bincount(quarter, values) / counts for values in (np.abs(recording.amps), recording.volts))
    level = amps / (np.quantile(amps, 0.95) + 1e-9)
    large = np.minimum(level[1:], level[:-1]) > 0.3
    rising = large & (np.diff(volts) > 0)
    return _Shares(int(rising.sum()) / max(int(large.sum()), 1), float(np.mean((level > 0.15) & (level < 0.5))))
