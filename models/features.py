"""What the MLP sees. Every formula serves one sample and a block alike (see `past`).

History inputs are in units that the plant itself supplies: power over the pump's, and voltage over the sag that the
pump causes or within the battery's range. Each is scaled so that what matters lies within about -2 to 2.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple
from numpy.typing import NDArray

from ..drivers.reading import Measures
from ..drivers.recording import Floats
from .past import BlockPast, Past, Value
from .training_options import Inputs

Matrix = NDArray[np.float32]

BLOCK_ROWS = 8192  # large enough to hide numpy's overhead, small enough to stay in the cache
HOUR_S, DAY_S = 3600.0, 86400.0
USUAL_PUMP_WATTS = 150.0  # believed only until the battery has been seen to drain for a few minutes
USUAL_PUMP_WEIGHT = 30 * USUAL_PUMP_WATTS**3
RESET = 2000.0  # a fall that makes a peak forget


class Site(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a site's labelled switches happened: the middle of each cue, and its scatter."""

    step_watts: float
    on_volts: float
    on_volts_scatter: float
    on_charge_wh: float
    on_charge_wh_scatter: float
    off_volts: float
    off_volts_scatter: float

    def is_plausible(self) -> bool:
        scatters = self.on_volts_scatter, self.on_charge_wh_scatter, self.off_volts_scatter
        return self.step_watts >= 1 and min(scatters) >= 0 and all(abs(value) < 1e12 for value in astuple(self))


class Cues(NamedTuple):
    """What `Site` is learned from and compared with."""

    volts: Value
    recent_top_volts: Value
    recent_low_volts: Value
    top_volts: Value  # since the battery last drained
    charge_wh: Value  # likewise
    watts: Value
    earlier_watts: tuple[Value, Value, Value]
    pump_watts: Value
    sag_volts: Value


def plain_inputs(past: Past, time_s: Value, volts: Value, amps: Value) -> list[Value]:
    return [volts, amps, *_clock(past, time_s)]


def _clock(past: Past, time_s: Value) -> tuple[Value, Value]:
    angle = time_s % DAY_S * (math.tau / DAY_S)
    return past.sin(angle), past.sin(angle + math.tau / 4)


def track(past: Past, time_s: Value, volts: Value, amps: Value, measures: Measures) -> tuple[list[Value], Cues]:
    """The inputs that need no labels. What `past` keeps is in plain units, so it suits any model."""
    before, follow, total, peak = past.before, past.follow, past.total, past.peak
    larger, smaller, log = past.larger, past.smaller, past.log
    # A burst counts as a second a sample, and a clock set back as a gap.
    step_s = larger(abs(time_s - before(time_s)), 1.0)
    if measures != "net":
        amps = -abs(amps)
    # A leap that no battery makes is believed only once it is repeated, or one glitch would linger for days.
    tame = (abs(volts - before(volts)) < 0.4 * smaller(volts, 60.0)) & (abs(amps - before(amps)) < 400)
    volts, amps = larger(follow(volts, tame), 1.0), follow(amps, tame)
    watts = volts * amps

    seen_s = smaller(step_s, 600.0)
    fast, medium, slow = step_s / (step_s + 20), step_s / (step_s + 200), step_s / (step_s + 2000)
    days = seen_s / DAY_S
    log_step = log(step_s)
    pace = follow(log_step, 0.2 + 0 * days)

    w1 = before(watts)
    w2 = before(w1)
    w3 = before(w2)
    w4 = before(w3)
    v1 = before(volts)
    v2 = before(v1)
    v3 = before(v2)
    d1, d2, d3, d4 = watts - w1, w1 - w2, w2 - w3, w3 - w4
    e1 = volts - v1
    size = abs(d1)

    # The pump's power: a mean of the drain over days, leaning to the heavy drains, which have no sun in them.
    keep = 1 - days / 3
    drain = larger(-larger(watts, w1), 1.0)  # for two samples, so neither an inrush nor a glitch
    heavy = smaller(drain, 1500.0)
    weight = seen_s * heavy * heavy * heavy
    evidence = total(weight, keep) + USUAL_PUMP_WEIGHT
    log_pump = total(weight * log(drain / USUAL_PUMP_WATTS), keep) / evidence
    pump = USUAL_PUMP_WATTS * past.exp(log_pump)
    per_pump = 1 / pump

    # The sag that the pump causes: the voltage's share in the large steps of power.
    jump = smaller(size * per_pump, 2.0) * (step_s < 900)
    weight = jump * jump * jump
    sag = (total(weight * smaller(abs(e1), 0.1 * volts), keep) + 0.0005 * volts) / (total(weight * jump, keep) + 0.05)
    sag = larger(sag, 0.002 * volts)
    per_sag = 1 / sag
    fall = days * 0.015 * volts
    high, low = peak(smaller(volts, v1), fall), -peak(-larger(volts, v1), fall)
    per_range = 2 / (abs(high - low) + 0.03 * volts)

    # How the last drain ended. A cut-off ends it in one step at a low voltage; the sun, gradually.
    level = watts * per_pump
    draining, drained = level < -0.25, w1 * per_pump < -0.25
    idle = level >= -0.25
    exit_watts = follow(watts - w2, drained)
    exit_volts = follow(v1, drained)
    idle_s = total(seen_s * idle, idle)
    drain_s = total(seen_s * draining, draining)
    charge_wh = total(watts * seen_s / HOUR_S, idle)
    top = peak(volts, RESET * draining + fall)
    per_exit = 4 / larger(exit_watts, 0.3 * pump)

    # The last step down that stood alone between two calm spells, as a switch does and a cloud's edge does not.
    per_calm = 1 / (0.05 * pump + 2 * follow(smaller(size, 0.1 * pump), slow))
    miss = ((w3 - w1) * per_pump - 1.1) * 2.5
    unrest = (abs(d4) + abs(d1)) * per_calm / 3
    likeness = 1 / (1 + miss * miss + unrest * unrest)
    likeness *= likeness
    best_likeness = peak(likeness * (v3 > top - sag), RESET * draining + days)
    step_volts = follow(v3, likeness * likeness)

    # The sun's clock, from the hours at which the battery has charged.
    sine, cosine = _clock(past, time_s)
    v_day = follow(volts, days)
    sunny = days * (larger(level, 0.0) if measures == "net" else (volts - v_day) * per_range)
    noon_sine, noon_cosine = total(sunny * sine, keep), total(sunny * cosine, keep)
    per_noon = 1.5 / ((noon_sine * noon_sine + noon_cosine * noon_cosine) ** 0.5 + 0.05)

    w_fast, w_medium = follow(watts, fast), follow(watts, medium)
    v_medium, v_slow = follow(volts, medium), follow(volts, slow)
    recent_top, recent_low = larger(larger(v1, v2), v3), smaller(smaller(v1, v2), v3)
    inputs = [
        # level
        level,
        level * 8,
        (level + 1) * 3,
        amps / 2,
        watts / 300,
        # steps
        d1 * per_pump,
        d2 * per_pump,
        d3 * per_pump,
        d4 * per_pump,
        d1 * per_calm,
        d2 * per_calm,
        d3 * per_calm,
        d4 * per_calm,
        d1 * per_exit + 4,
        (watts - w2) * per_exit + 4,
        (watts - w3) * per_exit + 4,
        e1 * per_sag,
        (v1 - v2) * per_sag,
        (v2 - v3) * per_sag,
        best_likeness * 2,
        (volts - step_volts) * per_sag / 2,
        # trends
        (watts - w_fast) * per_pump,
        (watts - w_medium) * per_pump,
        (w_medium - follow(watts, slow)) * per_pump * 2,
        (peak(watts, seen_s * pump / 7200) - watts) * per_pump,
        (peak(-watts, seen_s * pump / 7200) + watts) * per_pump,
        (volts - follow(volts, fast)) * per_sag * 2,
        (volts - v_medium) * per_sag,
        (v_medium - v_slow) * per_sag,
        # unrest
        log(follow(size, medium) * per_pump + 0.002) / 3 + 1,
        log(follow(abs(d4), slow) * per_pump + 0.002) / 3 + 1,
        log(follow(abs(w_fast - w_medium), medium) * per_pump + 0.002) / 3 + 1,
        log(total(likeness, keep) + 0.5) / 2 - 1,
        log(follow(abs(e1), medium) * per_sag + 0.002) / 3 + 1,
        follow(d1 * e1, medium) * per_calm * per_sag * 4,
        # voltage
        (volts - low) * per_range - 1,
        (high - volts) * per_sag / 2,
        (recent_low - low) * per_sag / 2,
        (top - recent_top) * per_sag,
        (top - low) * per_range - 1,
        (volts - exit_volts) * per_range,
        # last drain
        exit_watts * per_pump,
        (exit_volts - low) * per_range,
        log(idle_s + 10) / 3 - 2,
        log(drain_s + 10) / 3 - 1.5,
        charge_wh * per_pump / 4,
        # time of day
        (cosine * noon_cosine + sine * noon_sine) * per_noon,
        (sine * noon_cosine - cosine * noon_sine) * per_noon,
        sine,
        cosine,
        # scales
        follow(abs(watts), days * 2) * per_pump * 2,
        (volts - v_day) * per_range * 2,
        log_pump / 2,
        log(evidence * per_pump * per_pump * per_pump) / 4 - 1.5,
        log(volts / 24),
        log(sag / volts * 100) / 2,
        (high - low) / volts * 6 - 0.5,
        pace / 3 - 0.7,
        (log_step - pace) / 3,
        float(measures == "load"),
    ]
    return inputs, Cues(volts, recent_top, recent_low, top, charge_wh, watts, (w1, w2, w3), pump, sag)


def site_inputs(cues: Cues, site: Site | None) -> list[Value]:
    """How the present compares with the labelled switches. All zero until there are some."""
    if site is None:
        return [0.0] * GROUPS["history"]["site"]
    volts, recent_top, recent_low, top, charge_wh, watts, (w1, w2, w3), pump, sag = cues
    per_step = 4 / site.step_watts
    per_on_volt = 1 / (site.on_volts_scatter + sag / 4)
    return [
        1.0,
        site.step_watts / pump - 1,
        (watts - w1) * per_step + 4,
        (watts - w2) * per_step + 4,
        (watts - w3) * per_step + 4,
        site.on_volts_scatter / sag * 2,
        (volts - site.on_volts) * per_on_volt / 6,
        (recent_top - site.on_volts) * per_on_volt / 2,
        (top - site.on_volts) * per_on_volt / 3,
        site.on_charge_wh_scatter / (abs(site.on_charge_wh) + 1) * 4,
        (charge_wh - site.on_charge_wh) / (site.on_charge_wh_scatter + pump / 10) / 3,
        (recent_low - site.off_volts) / (site.off_volts_scatter + sag / 4) / 4,
    ]


# How many inputs each heading above has, in order.
GROUPS: dict[Inputs, dict[str, int]] = {
    "history": {
        "level": 5,
        "steps": 16,
        "trends": 8,
        "unrest": 6,
        "voltage": 6,
        "last drain": 5,
        "time of day": 4,
        "scales": 10,
        "site": 12,
    },
    "plain": {"voltage": 1, "current": 1, "time of day": 2},
}
WIDTHS = {inputs: sum(groups.values()) for inputs, groups in GROUPS.items()}
# The inputs that training has to find.
STEP, STEP_OVER_NOISE, VOLTS_STEP, CLOCK, GAP, IS_LOAD = 5, 9, 16, slice(-24, -22), -14, -13


class Features:
    """A stream of readings as a model's inputs. History inputs end in a tanh, so that no reading can swamp the rest."""

    def __init__(self, inputs: Inputs, measures: Measures, site: Site | None = None) -> None:
        self._history, self._measures, self._site = inputs == "history", measures, site
        self.kept: list[float] = []

    def one(self, time_s: float, volts: float, amps: float, out: Matrix) -> None:
        out[:] = self._inputs(Past(self.kept), time_s, volts, amps)
        if self._history:
            np.tanh(out, out)

    def blocks(self, times: Floats, volts: Floats, amps: Floats) -> Iterator[tuple[slice, Matrix]]:
        """Runs of rows, each with its inputs: a row for each reading."""
        for rows in row_blocks(len(times)):
            columns = self._inputs(BlockPast(self.kept), times[rows], volts[rows], amps[rows])
            block = np.empty((len(columns), rows.stop - rows.start), np.float32)
            for index, column in enumerate(columns):
                block[index] = column
            yield rows, (np.tanh(block, block) if self._history else block).T

    def _inputs(self, past: Past, time_s: Value, volts: Value, amps: Value) -> list[Value]:
        # A plain model tracks the history too, for the model that may follow it.
        inputs, cues = track(past, time_s, volts, amps, self._measures)
        self.kept = past.kept
        return inputs + site_inputs(cues, self._site) if self._history else plain_inputs(past, time_s, volts, amps)


def row_blocks(count: int) -> Iterator[slice]:
    return (slice(start, min(start + BLOCK_ROWS, count)) for start in range(0, count, BLOCK_ROWS))
