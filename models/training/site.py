"""Learn from labelled switches where this site's transfer switch acts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...drivers.durations import DAY_S
from ...drivers.reading import UNSIGNED, Measures, State
from ...drivers.recording import Floats, Recording
from ..evaluation import changes, usual_interval_s
from ..inputs.site import Site
from ..inputs.stream import InputStream

MAX_UNSEEN_S = 300  # between two labels, for the switch between them to be placed
SETTLE_ROWS = 2  # after a switch, for the inrush to pass
MIN_SWITCHES = 2  # each way
USUAL_DAYS, NEWEST_DAYS = 6, 3
CHANGED_RATIO = 1.7  # clouds can move a slow sensor's steps by less
CHANGED_SCATTERS, CHANGED_VOLTS = 3, 0.004  # the second is a share of the voltage


def learn_site(recordings: Sequence[Recording], measures: Measures) -> Site | None:
    """None if too few switches are labelled."""
    found = np.concatenate([_switches(recording, measures) for recording in recordings])
    on, off = found[found[:, 0] == State.BATTERY], found[found[:, 0] == State.GRID]
    if min(len(on), len(off)) < MIN_SWITCHES:
        return None
    on_step, off_step = -float(np.median(on[:, 1])), float(np.median(off[:, 1]))
    # The step to battery is the one to look for, unless the sensor or a full battery hides it.
    step_watts = on_step if measures not in UNSIGNED and on_step > off_step / 2 else off_step
    return Site(max(round(step_watts, 1), 1.0), *_middle(on[:, 2]), *_middle(on[:, 3]), *_middle(off[:, 4]))


def site_of_late(recording: Recording, measures: Measures) -> Site | None:
    """From the last week or so or, if the site has changed within it, from the last days."""
    usual, newest = (learn_site([_since(recording, days)], measures) for days in (USUAL_DAYS, NEWEST_DAYS))
    return newest if has_changed(usual, newest) else usual


def has_changed(old: Site | None, new: Site | None) -> bool:
    """Whether the pump has another size, or the switch acts at other voltages."""
    if not (old and new):
        return False
    on_v = CHANGED_SCATTERS * max(old.on_volts_scatter, new.on_volts_scatter) + CHANGED_VOLTS * abs(old.on_volts)
    off_v = CHANGED_SCATTERS * max(old.off_volts_scatter, new.off_volts_scatter) + CHANGED_VOLTS * abs(old.off_volts)
    ratio = max(new.step_watts / old.step_watts, old.step_watts / new.step_watts)
    return (
        ratio > CHANGED_RATIO or abs(new.on_volts - old.on_volts) > on_v or abs(new.off_volts - old.off_volts) > off_v
    )


def _since(recording: Recording, days: float) -> Recording:
    """With the labels of the last days only, and the readings of two more to lead up to them."""
    since_s = recording.times[-1] - days * DAY_S
    part = recording[int(np.searchsorted(recording.times, since_s - 2 * DAY_S)) :]
    return replace(part, states=np.where(part.times > since_s, part.states, np.int8(State.UNKNOWN)))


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
