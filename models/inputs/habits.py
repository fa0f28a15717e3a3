"""What a site has done over the last days, as far as the readings show it with no label and no model."""

from statistics import median

from msgspec import Struct

from .cycle import Cycle
from .past import Past, Value
from .scales import Scales
from .signal import Signal

CUT_OFFS = 7


class Habits(Struct, frozen=True, gc=False):
    days: Value  # seen so far
    # The sun's clock, from the hours at which the battery has charged; and those at which it has drained
    sun_sine: Value
    sun_cosine: Value
    drain_sine: Value
    drain_cosine: Value
    # Shares of the time
    draining: Value
    resting_low: Value  # as on the grid after a cut-off
    resting_high: Value  # as when full
    # At rest and in a drain
    rest_watts: Value
    rest_jitter: Value
    drain_jitter: Value
    drain_variety: Value
    # How deep drains end
    cut_offs: Value
    off_watts: Value
    off_volts: Value
    off_volts_scatter: Value
    level_after: Value  # in the next minutes, where a charger shows


def habits(past: Past, now: Signal, units: Scales, place: Cycle) -> Habits:
    days = past.total("days", now.days, 1.0 + 0.0 * now.days)
    clocks, routine = _clocks(past, now, place), _routine(past, now, units, place, days)
    return Habits(days, *clocks, *routine, *_cut_offs(past, now, units, place))


def sunshine(past: Past, now: Signal, place: Cycle) -> Value:
    """A sign of sun, for the days that this reading lasts: a charge, or with no sign to the current, a high voltage."""
    if now.measures == "net":
        return now.days * past.within(place.level, 0.0, 12.0)
    return now.days * (now.volts - now.v_day) * place.per_range


def _clocks(past: Past, now: Signal, place: Cycle) -> list[Value]:
    keep, sunny, draining = 1.0 - now.days / 3.0, sunshine(past, now, place), now.days * place.draining
    if now.measures == "net":  # a charge that began all at once is a charger's
        abrupt = past.hold("abrupt", place.level, place.idle_s < 150.0 + now.seen_s) > 0.7
        sunny = past.smaller(sunny, 2.0 * now.days) * (1.0 - abrupt)
    return [
        past.total("sun_sine", sunny * now.sine, keep),
        past.total("sun_cosine", sunny * now.cosine, keep),
        past.total("drain_sine", draining * now.sine, keep),
        past.total("drain_cosine", draining * now.cosine, keep),
    ]


def _routine(past: Past, now: Signal, units: Scales, place: Cycle, days: Value) -> list[Value]:
    resting = (abs(place.level) < 0.24) & (abs(now.w_medium) < 0.24 * units.pump) & (abs(now.d1) < 0.3 * units.pump)
    high = now.volts > (units.low + units.high) / 2.0
    return past.summary(
        "routine",
        _mean_routine,
        now.sampled,
        *(days, place.draining, resting, high, now.w_fast, place.level),
        past.follow("recent_jitter", place.jitter, now.medium),
    )


def _mean_routine(
    means: list[float], days: float, draining: bool, resting: bool, high: bool, watts: float, level: float, noise: float
) -> list[float]:
    of_time, of_kind = 1 / (1 + 96 * min(days, 3)), 1 / (1 + 96 * min(days, 0.2))
    values = draining, resting and not high, resting and high, watts, noise, noise, min(abs(level + 1), 1)
    shares = [of_time] * 3 + [of_kind * resting] * 2 + [of_kind * draining] * 2
    olds = means or [0.0] * len(values)
    means[:] = [old + share * (value - old) for old, value, share in zip(olds, values, shares, strict=True)]
    return means.copy()


def _cut_offs(past: Past, now: Signal, units: Scales, place: Cycle) -> list[Value]:
    was_deep = past.before("was_deep", 1.0 * place.deep)
    ended = (past.before("was_deep_2", was_deep) > was_deep) & (now.w1 > -0.25 * units.pump)
    ended &= now.watts - now.w3 > 0.4 * units.pump
    figures = past.summary("cut_offs", _usual_cut_off, ended, ended, now.watts - now.w3, place.recent_low)
    just_after = (place.deep_since_s > 0.0) & (place.deep_since_s < 300.0 + now.seen_s) & (figures[0] > 0.0)
    share = just_after * now.seen_s / (now.seen_s + 250.0 * past.larger(figures[0], 1.0))
    return [*figures, past.follow("level_after", past.tanh(place.level / 3.0) * just_after, share)]


def _usual_cut_off(recent: list[list[float]], ended: bool, step_watts: float, volts: float) -> list[float]:
    if not ended:
        return [0.0, 0.0, volts, 0.0]
    recent[:] = [*recent, [step_watts, volts]][-CUT_OFFS:]
    steps, voltages = zip(*recent, strict=True)
    usual = median(voltages)
    scatter = sorted(abs(volts - usual) for volts in voltages)[len(voltages) * 2 // 3]  # one odd value leaves it be
    return [float(len(recent)), median(steps), usual, scatter]
