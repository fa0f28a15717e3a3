"""Which kind of sensor a log is from, when nobody has said."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from ...drivers.errors import InputError
from ...drivers.reading import Measures
from ...drivers.recording import Recording
from ..detector import Detector
from ..evaluation import score
from .finetune import placed_model

ONE_SIDED = 0.1  # the large currents one way, as a share of those the other way
MAX_TRIAL_ROWS = 400_000


def sensor_of(recordings: Sequence[Recording]) -> Measures:
    if _has_both_signs(recordings) or not all(part.timed for part in recordings):
        return "net"
    longest = max(recordings, key=lambda part: int((part.states >= 0).sum()))
    if {0, 1} <= set(np.unique(longest.states).tolist()):
        return _best_match(longest[: np.flatnonzero(longest.states >= 0)[-1] + 1][-MAX_TRIAL_ROWS:])
    if _charges_and_drains(max(recordings, key=len)):
        return "magnitude"
    raise InputError(
        "the current never changes sign, and without labels that fits several kinds of sensor. "
        "Say which with --measures: `load` for a shunt in the pump's cable, `discharge` for one that reads zero "
        "while charging, `magnitude` for one that loses the sign, or `net` for a battery that was never charged"
    )


def _has_both_signs(recordings: Sequence[Recording]) -> bool:
    lowest, highest = np.quantile(np.concatenate([part.amps for part in recordings]), [0.002, 0.998])
    return bool(min(-lowest, highest) > ONE_SIDED * max(-lowest, highest))


def _best_match(trial: Recording) -> Measures:
    """The kind whose pretrained model best matches the labels. A rarer kind must be clearly better."""
    best: Measures = "net"
    least_wrong = np.inf
    for measures in get_args(Measures):
        said, _ = Detector(placed_model([trial], measures)).run(trial.times, trial.volts, trial.amps)
        wrong = score(trial.times, trial.states, said).wrong_min_a_day
        if wrong < 0.7 * least_wrong - 1:
            best, least_wrong = measures, wrong
    return best


def _charges_and_drains(recording: Recording) -> bool:
    """Whether a large current flows both in half hours when the voltage climbs and in ones when it sinks."""
    rows = np.unique(np.searchsorted(recording.times, np.unique(recording.times // 1800) * 1800))
    amps, rising = np.abs(recording.amps[rows]), np.diff(recording.volts[rows]) > 0
    large = np.minimum(amps[1:], amps[:-1]) > 0.4 * np.quantile(amps, 0.95)
    higher_with_current = rising[large & (amps[1:] > 1.1 * amps[:-1])]
    return len(higher_with_current) >= 4 and higher_with_current.mean() > 0.6 and (~rising[large]).mean() > 0.15
