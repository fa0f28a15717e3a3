"""Whether a file's current is what `net` means: the battery's own, positive while it charges."""

import logging
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from ..errors import InputError
from ..polarity import is_reversed
from ..reading import Measures
from ..recording import Recording
from .columns import words_in
from .reader import LogFile

log = logging.getLogger(__name__)

LOOK_AT_DAYS = 14
ONE_SIDED = 0.1  # the large currents one way, as a share of those the other way
PERIOD_S = 1200
MIN_AMPS, MIN_SHARE_OF_PEAK = 0.3, 0.3
MIN_SHARE_OF_VOLTS = 0.0005
MIN_WRONG_PERIODS, MIN_WRONG_SHARE = 9, 0.25

REVERSED = "the voltage falls as the current rises, so the current seems to be positive while the battery drains"
KINDS = (
    "`load` for the pump's or the inverter's own current, `magnitude` for the battery's with its sign lost, "
    "`discharge` for one that reads zero while charging, or `net` if it is right as it stands"
)


def check_current(file: LogFile, said: Measures | None, must_be_net: bool = True) -> None:
    """Raise InputError where the file would be misread as `net`, unless the user has said what it holds.

    A command that can work out other kinds of sensor for itself turns `must_be_net` off.
    """
    if said not in (None, "net"):
        return
    minutes = _minute_means(islice(file.days(), LOOK_AT_DAYS))
    lowest, highest = minutes["amps"].quantile([0.002, 0.998])
    if min(-lowest, highest) > ONE_SIDED * max(-lowest, highest):
        if not (file.timed and is_reversed(*minutes.to_numpy().T)):
            return
        if file.options.invert_current:
            log.warning("%s: with --invert-current, %s. Try it without", file.path, REVERSED)
        elif said:
            log.warning("%s: %s. If so, add --invert-current", file.path, REVERSED)
        else:
            raise InputError(f"{file.path}: {REVERSED}. Add --invert-current, or --measures net if the sign is right")
    elif must_be_net and not said:
        words = words_in(file.current_name)
        if "load" in words and "battery" not in words:
            raise InputError(f"{file.path}: `{file.current_name}` is not the battery's current. Add --measures load")
        if file.timed and _voltage_goes_against(minutes):
            raise InputError(
                f"{file.path}: the current keeps one sign while the battery both charges and drains. "
                f"Say what it is with --measures: {KINDS}"
            )
