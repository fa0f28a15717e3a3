"""Learn from labelled switches where this site's transfer switch acts."""

from collections.abc import Sequence

import numpy as np

from ...drivers.reading import Measures, State
from ...drivers.recording import Floats, Recording
from ..evaluation import changes, usual_interval_s
from ..inputs.site import Site
from ..inputs.stream import InputStream

MAX_UNSEEN_S = 300  # between two labels, for the switch between them to be placed
SETTLE_ROWS = 2  # after a switch, for the inrush to pass
MIN_SWITCHES = 2  # each way


def learn_site(recordings: Sequence[Recording], measures: Measures) -> Site | None:
    """None if too few switches are labelled."""
    found = np.concatenate([_switches(recording, measures) for recording in recordings])
    on, off = found[found[:, 0] == State.BATTERY], found[found[:, 0] == State.GRID]
    if min(len(on), len(off)) < MIN_SWITCHES:
        return None
    on_step, off_step = -float(np.median(on[:, 1])), float(np.median(off[:, 1]))
    # The step to battery is the one to look for, unless the sensor or a full battery hides it.
    step_watts = on_step if measures in ("net", "load") and on_step > off_step / 2 else off_step
    return Site(max(round(step_watts, 1), 1.0), *_middle(on[:, 2]), *_middle(on[:, 3]), *_middle(off[:, 4]))


def _switches(recording: Recording, measures: Measures) -> Floats:
    """A row for each switch: the new state, the step in watts, and the cues as it happened."""
    times = recording.times
    before, after = changes(recording.states)
    seen = times[after] - times[before] <= max(MAX_UNSEEN_S, 3 * usual_interval_s(times))
    before, after = before[seen], after[seen]
    found = np.empty((len(after), 5))
    if not len(found):
        return found
    settled, earlier = np.minimum(after + SETTLE_ROWS, len(times) - 1), np.maximum(before - 1, 0)
    amps = recording.amps[[earlier, settled],]
    watts = recording.volts[[earlier, settled],] * (amps if measures == "net" else -np.abs(amps))
    found[:, 0], found[:, 1] = recording.states[after], watts[1] - watts[0]
    read = recording[: before[-1] + 2]
    for rows, view in InputStream((), measures).views(read.times, read.volts, read.amps):
        place = view.place
        for column, cue, at in ((2, place.recent_top, 1), (3, place.charge_wh, 0), (4, place.recent_low, 1)):
            here = (before + at >= rows.start) & (before + at < rows.stop)
            found[here, column] = cue[before[here] + at - rows.start]
    return found


def _middle(values: Floats) -> tuple[float, float]:
    """The median, and a scatter that one odd switch, such as an outage, does not spoil."""
    middle = float(np.median(values))
    return round(middle, 4), round(float(np.quantile(np.abs(values - middle), 0.6)), 4)
