"""Where the battery is in its round of draining and charging, in the site's own units."""

from msgspec import Struct

from ...drivers.durations import HOUR_S
from .past import RESET, Past, Value
from .scales import Scales
from .signal import Signal

DRAINING = -0.25  # in pumps
LONG_DRAIN_S = 5400


class Cycle(Struct, frozen=True, gc=False):
    # Factors into the site's units
    per_pump: Value
    per_sag: Value
    per_range: Value  # makes the battery's range 2
    per_calm: Value  # makes the usual step of power about a half
    level: Value  # the power, in pumps
    jitter: Value  # in watts, of a reading against its neighbours: the noise, and the ripple of a load
    draining: Value
    drain_s: Value
    recent_top: Value  # the voltage of the last three readings
    recent_low: Value
    # Since the last drain, however brief
    idle_s: Value
    top: Value
    charge_wh: Value
    exit_watts: Value  # the step that ended it. A cut-off ends it at once and at a low voltage; the sun, gradually
    exit_volts: Value
    # Since the last deep drain: one that lasted, or that reached the bottom of the range
    deep: Value
    deep_since_s: Value


def cycle(past: Past, now: Signal, units: Scales) -> Cycle:
    total, volts = past.total, now.volts
    per_pump = 1.0 / units.pump
    per_range = 2.0 / (abs(units.high - units.low) + 0.03 * volts)
    calm = 0.05 * units.pump + 2.0 * past.follow("calm", past.smaller(abs(now.d1), 0.1 * units.pump), now.slow)
    level = now.watts * per_pump
    draining, idle, drained = level < DRAINING, level >= DRAINING, now.w1 * per_pump < DRAINING
    drain_s = total("drain_s", now.seen_s * draining, draining)
    deep = draining & ((drain_s > LONG_DRAIN_S) | (volts < units.low + units.sag))
    if now.measures == "magnitude":
        deep &= volts < now.v_slow
    shallow = 1.0 - deep
    fall, watt_hours = now.days * 0.015 * volts, now.watts * now.seen_s / HOUR_S
    return Cycle(
        per_pump=per_pump,
        per_sag=1.0 / units.sag,
        per_range=per_range,
        per_calm=1.0 / calm,
        level=level,
        jitter=past.smaller(abs(now.d1 - now.d2), calm),
        draining=draining,
        drain_s=drain_s,
        recent_top=past.larger(past.larger(now.v1, now.v2), now.v3),
        recent_low=past.smaller(past.smaller(now.v1, now.v2), now.v3),
        idle_s=total("idle_s", now.seen_s * idle, idle),
        top=past.peak("top", volts, RESET * draining + fall),
        charge_wh=total("charge_wh", watt_hours, idle),
        exit_watts=past.hold("exit_watts", now.watts - now.w2, drained),
        exit_volts=past.hold("exit_volts", now.v1, drained),
        deep=deep,
        deep_since_s=total("deep_since_s", now.seen_s * shallow, shallow),
    )
