"""The units that a site supplies itself: the pump's power, the sag that it causes, and the battery's range.

They are medians and ranks of a reading from each quarter of an hour, so that one bad hour cannot move them.
"""

from statistics import median

from msgspec import Struct

from ...drivers.durations import HOUR_S
from .past import RESET, Past, Value
from .signal import Signal

RANK = 6  # an extreme counts once this many samples, more than an hour's, have reached it
WATTS_FADE = 0.5 ** (1 / 480)  # for each sample: an extreme halves in five days
VOLTS_FADE = 1 - 0.004 / 96  # and moves by 0.4% a day
DRAIN_SAMPLES = 40
SAG_SAMPLES = 15
SMALLEST_PUMP_WATTS = 4.0


class Scales(Struct, frozen=True, gc=False):
    pump: Value  # in watts
    sag: Value  # in volts, as are the next two
    low: Value
    high: Value
    charge: Value  # the most watts that go in
    known: Value  # 1 once the pump has been seen to drain the battery; until then its power is a guess
    resolution: Value  # of the current, in watts


def scales(past: Past, now: Signal) -> Scales:
    least_volts = -past.peak("least_volts", -past.larger(now.volts, now.v1), RESET * now.was_sampled)
    low, high = past.summary("volts_range", _volts_range, now.sampled, least_volts, now.volts)
    drain, charge = past.larger(-past.larger(now.watts, now.w1), 0.0), past.larger(now.watts, 0.0)
    if now.measures == "magnitude":  # a drain is told from a charge by its low and falling voltage
        falling = (now.volts < now.v_slow) & (now.volts < (low + high) / 2.0)
        drain, charge = drain * falling, drain * (1.0 - falling)
    (top_charge,) = past.summary("top_charge", _top_watts, now.sampled, charge)
    (top_drain,) = past.summary("top_drain", _top_watts, now.sampled, drain)
    usual, samples = past.summary(
        "usual_drain", _usual_drain, now.sampled & (drain > top_drain / 5.0), drain, top_drain
    )

    resolution = _resolution_amps(past, now.amps) * now.volts
    least = past.larger(4.5 * resolution, SMALLEST_PUMP_WATTS)  # so that a flicker of one count is no drain
    known = (samples >= RANK) & (usual > past.larger(top_charge / 16.0, least / 2.0))
    lately = past.exp(
        past.peak("late_drain", past.log(past.larger(drain, charge / 3.0) + 1.0), now.seen_s / (4.0 * HOUR_S))
    )
    pump = past.larger(known * usual + (1.0 - known) * past.larger(lately, top_charge / 3.0), least)
    return Scales(pump, _sag(past, now, pump), low, high, top_charge, known * 1.0, resolution)


def _highest(highest: list[float], value: float, fade: float) -> float:
    """The least of the `RANK` highest values, as the older ones fade."""
    highest[:] = sorted([value, *(old * fade for old in highest)])[-RANK:]
    return highest[0]


def _top_watts(highest: list[float], watts: float) -> list[float]:
    return [_highest(highest, watts, WATTS_FADE)]


def _volts_range(extremes: list[list[float]], least_volts: float, volts: float) -> list[float]:
    extremes[:] = extremes or [[], []]
    return sorted([-_highest(extremes[0], -least_volts, 1 / VOLTS_FADE), _highest(extremes[1], volts, VOLTS_FADE)])


def _usual_drain(recent: list[float], watts: float, top_watts: float) -> list[float]:
    """Above the median of the last ten hours of drain, since some of them have sun in them."""
    recent[:] = [drain for drain in (*recent, watts) if drain >= top_watts / 5][-DRAIN_SAMPLES:]
    return [sorted(recent)[len(recent) * 7 // 10] if recent else 0.0, float(len(recent))]


def _resolution_amps(past: Past, amps: Value) -> Value:
    """1 if the readings are whole amps, or else 0. Finer steps are too small to matter."""
    whole = past.follow("whole_amps", 1.0 * (amps == past.floor(amps)), 0.1 * (amps != 0.0))
    return (whole > 0.9) * (past.peak("some_amps", 1.0 * (amps != 0.0), 0.0 * amps) > 0.0)


def _sag(past: Past, now: Signal, pump: Value) -> Value:
    """From the voltage's share in the large steps of power: a mean within each quarter of an hour, then a median."""
    jump = past.smaller(abs(now.d1) / pump, 2.0) * (now.step_s < 900.0)
    weight, fresh = jump * jump * jump * jump, 1.0 - now.was_sampled
    weights = past.total("sag_weights", weight, fresh)
    sags = past.total("sag_sums", weight * abs(now.e1) / (abs(now.d1) + 1e-3), fresh)
    mean = (sags + 1e-5 * now.volts / pump) / (weights + 1e-3)  # volts for each watt
    usual, samples = past.summary("usual_sag", _usual_sag, now.sampled & (weights > 0.03), mean, weights)
    a_watt = (samples > 0.0) * usual + (samples == 0.0) * mean
    return past.within(a_watt * pump, 0.002 * now.volts, 0.05 * now.volts)


def _usual_sag(recent: list[float], volts_a_watt: float, weight: float) -> list[float]:
    if weight > 0.03:
        recent[:] = [*recent, volts_a_watt][-SAG_SAMPLES:]
    return [median(recent) if recent else 0.0, float(len(recent))]
