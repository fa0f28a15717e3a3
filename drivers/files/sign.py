"""Whether a file's current is what `net` means: the battery's own, and positive while it charges."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..polarity import MAX_SERIES_MINUTES, has_both_signs, is_reversed, minute_means
from ..reading import Measures
from ..recording import Floats, Recording
from .columns import words_in
from .options import ReadOptions
from .reader import LogFile

log = logging.getLogger(__name__)

PERIOD_S = 1200
MIN_AMPS, MIN_SHARE_OF_PEAK = 0.5, 0.3
MIN_CHANGE = 0.0005  # of the voltage, from one period to the next
MIN_WRONG_PERIODS, MIN_WRONG_SHARE, MIN_WRONG_CHANGE = 4, 0.15, 0.035
MAX_TURNING_BACK = 0.2  # noise, or a flickering last digit, takes back half of each change in the next

REVERSED = "the voltage falls as the current rises, so the current seems to be positive while the battery drains"
NO_SIGN = (
    "the current keeps one sign, and the voltage often moves against it. Say what it is with --measures: "
    "`magnitude` if it is the battery's with no sign, `load` if it is the pump's or the inverter's, "
    "`discharge` if it reads zero while charging, or `net` if it is right as it stands. "
    "If it is the battery's and positive while draining, add --invert-current"
)


@contextmanager
def open_checked(
    path: Path, options: ReadOptions, said: Measures | None, scratch_dir: Path | None = None
) -> Iterator[LogFile]:
    """Raise InputError where the file would be misread as `net`, unless the user has `said` what it measures."""
    with closing(LogFile(path, options, scratch_dir)) as file:
        _check(file, said, must_be_net=True)
        yield file


def read_checked(path: Path, options: ReadOptions, said: Measures | None, must_be_net: bool = True) -> Recording:
    """A whole log or a table, to learn from or to score, with the same check.

    A command that can work out the other kinds of sensor for itself turns `must_be_net` off.
    """
    with closing(LogFile(path, options, may_be_table=True)) as file:
        _check(file, said, must_be_net)
        return Recording.join(file.days())


def _check(file: LogFile, said: Measures | None, must_be_net: bool) -> None:
    if said not in (None, "net"):
        return
    times, volts, amps = _minute_means(file.days())
    if has_both_signs(amps):
        if not (file.timed and is_reversed(times, volts, amps)):
            return
        if file.options.invert_current:
            log.warning("%s: with --invert-current, %s. Try it without", file.path, REVERSED)
        elif said:
            log.warning("%s: %s. If so, add --invert-current", file.path, REVERSED)
        else:
            raise InputError(f"{file.path}: {REVERSED}. Add --invert-current, or --measures net if the sign is right")
    elif must_be_net and not said:
        if words_in(file.current_name) & {"load", "battery"} == {"load"}:
            raise InputError(
                f"{file.path}: `{file.current_name}` sounds like the load's, and would be taken for the battery's. "
                "Add --measures load, or --measures net if it is the battery's"
            )
        if file.timed and _voltage_goes_against(times, volts, amps):
            raise InputError(f"{file.path}: {NO_SIGN}")


def _minute_means(days: Iterable[Recording]) -> Floats:
    """The times, volts and amps of the first two weeks of readings."""
    means: list[Floats] = []
    for day in days:
        means.append(minute_means(day.times, day.volts, day.amps))
        if sum(part.shape[1] for part in means) >= MAX_SERIES_MINUTES:
            break
    return np.hstack(means)


def _voltage_goes_against(times: Floats, volts: Floats, amps: Floats) -> bool:
    """Whether it often falls under a steady charge, or rises under a steady drain."""
    medians = pd.DataFrame({"volts": volts, "amps": amps}).groupby(times // PERIOD_S).median()
    volts, amps = medians.to_numpy().T
    size = np.abs(amps)
    large = size > max(MIN_AMPS, MIN_SHARE_OF_PEAK * np.quantile(size, 0.95))
    # As a current eases off, the voltage rightly goes the other way.
    steady = (np.diff(medians.index) == 1) & large[1:] & large[:-1] & (size[1:] > 0.95 * size[:-1])
    changes = np.diff(volts) / np.maximum(volts[1:], 1) * np.sign(amps[1:]) * steady
    if changes[1:] @ changes[:-1] < -MAX_TURNING_BACK * (changes @ changes):
        return False
    wrong, clear = -changes[changes < -MIN_CHANGE], np.count_nonzero(np.abs(changes) > MIN_CHANGE)
    return bool(len(wrong) >= max(MIN_WRONG_PERIODS, MIN_WRONG_SHARE * clear) and wrong.sum() >= MIN_WRONG_CHANGE)
