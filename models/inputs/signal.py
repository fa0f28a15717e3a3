"""A reading with its glitches removed, the few readings before it, and its recent means."""

import math
from statistics import median

from msgspec import Struct

from ...drivers.durations import DAY_S
from ...drivers.reading import Measures
from .past import Past, Value

SAMPLE_EVERY_S = 900.0  # for the medians and ranks, which need no more than the outline of a day
USUAL_VOLTS_SAMPLES = 11


class Signal(Struct, frozen=True, gc=False):
    """A digit counts readings back: `w1` is the last reading's watts, `d1` the step since, and `e1` that in volts."""

    measures: Measures
    step_s: Value
    seen_s: Value  # the step, less any long gap
    days: Value  # the same in days
    sampled: Value  # whether this reading is the first of a quarter of an hour
    was_sampled: Value  # 1 if the one before was
    sine: Value  # of the time of day
    cosine: Value
    # The shares by which means over 20, 200 and 2,000 s move
    fast: Value
    medium: Value
    slow: Value
    amps: Value
    volts: Value
    v1: Value
    v2: Value
    v3: Value
    e1: Value
    v_medium: Value
    v_slow: Value
    v_day: Value
    watts: Value
    w1: Value
    w2: Value
    w3: Value
    w4: Value
    d1: Value
    d2: Value
    d3: Value
    d4: Value
    w_fast: Value
    w_medium: Value


def signal(past: Past, time_s: Value, volts: Value, amps: Value, measures: Measures, shortest_step_s: float) -> Signal:
    before = past.before
    last_s = before("time_s", time_s)
    step_s = past.larger(abs(time_s - last_s), shortest_step_s)  # a clock set back counts as a gap
    seen_s = past.smaller(step_s, 600.0)
    sampled = past.floor(time_s / SAMPLE_EVERY_S) != past.floor(last_s / SAMPLE_EVERY_S)
    fast, medium, slow = step_s / (step_s + 20.0), step_s / (step_s + 200.0), step_s / (step_s + 2000.0)

    volts, amps = _believed(past, volts, amps if measures == "net" else -abs(amps), sampled)
    watts = volts * amps
    w4 = before("w4", w3 := before("w3", w2 := before("w2", w1 := before("w1", watts))))
    v3 = before("v3", v2 := before("v2", v1 := before("v1", volts)))
    sine, cosine = clock(past, time_s)
    return Signal(
        measures=measures,
        step_s=step_s,
        seen_s=seen_s,
        days=(days := seen_s / DAY_S),
        sampled=sampled,
        was_sampled=past.before("sampled", 1.0 * sampled),
        sine=sine,
        cosine=cosine,
        fast=fast,
        medium=medium,
        slow=slow,
        amps=amps,
        volts=volts,
        v1=v1,
        v2=v2,
        v3=v3,
        e1=volts - v1,
        v_medium=past.follow("v_medium", volts, medium),
        v_slow=past.follow("v_slow", volts, slow),
        v_day=past.follow("v_day", volts, days),
        watts=watts,
        w1=w1,
        w2=w2,
        w3=w3,
        w4=w4,
        d1=watts - w1,
        d2=w1 - w2,
        d3=w2 - w3,
        d4=w3 - w4,
        w_fast=past.follow("w_fast", watts, fast),
        w_medium=past.follow("w_medium", watts, medium),
    )


def clock(past: Past, time_s: Value) -> tuple[Value, Value]:
    days = time_s / DAY_S
    angle = (days - past.floor(days)) * math.tau
    return past.sin(angle), past.sin(angle + math.tau / 4.0)


def _believed(past: Past, volts: Value, amps: Value, sampled: Value) -> tuple[Value, Value]:
    """A leap that no battery makes is believed only once it is repeated, and a wild voltage only once it is usual."""
    tame = abs(volts - past.before("raw_volts", volts)) < 0.4 * past.smaller(volts, 60.0)
    tame &= abs(amps - past.before("raw_amps", amps)) < 400.0
    volts, amps = past.larger(past.hold("tame_volts", volts, tame), 1.0), past.hold("tame_amps", amps, tame)
    lowest, highest = past.summary("usual_volts", _possible_volts, sampled, volts)
    return past.within(volts, lowest, highest), amps


def _possible_volts(recent: list[float], volts: float) -> list[float]:
    recent[:] = [*recent, volts][-USUAL_VOLTS_SAMPLES:]
    usual = median(recent)
    return [0.7 * usual, 1.35 * usual] if len(recent) > 2 else [0.0, 1e4]
