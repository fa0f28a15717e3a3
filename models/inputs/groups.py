"""The inputs, in named groups. Each is scaled so that what matters lies within about -2 to 2."""

import math
from collections.abc import Callable

from msgspec import Struct

from ...drivers.durations import HOUR_S
from .cycle import Cycle
from .habits import Habits
from .past import RESET, Past, Value
from .scales import Scales
from .signal import Signal
from .site import Site

Named = dict[str, Value]
LOG_2 = math.log(2)


class View(Struct, frozen=True, gc=False):
    """All that a group may use."""

    past: Past
    now: Signal
    units: Scales
    place: Cycle
    habits: Habits
    site: Site | None


def level(view: View) -> Named:
    now, place = view.now, view.place
    return {
        "pumps": place.level,
        "near_zero": place.level * 8.0,
        "near_pump": (place.level + 1.0) * 3.0,
        "amps": now.amps / 2.0,
        "watts": now.watts / 300.0,
    }


def steps(view: View) -> Named:
    now, units, place = view.now, view.units, view.place
    per_pump, per_calm, per_sag = place.per_pump, place.per_calm, place.per_sag
    per_exit = 4.0 / view.past.larger(place.exit_watts, 0.3 * units.pump)
    return {
        "pumps_1": now.d1 * per_pump,
        "pumps_2": now.d2 * per_pump,
        "pumps_3": now.d3 * per_pump,
        "pumps_4": now.d4 * per_pump,
        "surprise_1": now.d1 * per_calm,
        "surprise_2": now.d2 * per_calm,
        "surprise_3": now.d3 * per_calm,
        "surprise_4": now.d4 * per_calm,
        "undoes_exit_1": now.d1 * per_exit + 4.0,
        "undoes_exit_2": (now.watts - now.w2) * per_exit + 4.0,
        "undoes_exit_3": (now.watts - now.w3) * per_exit + 4.0,
        "sags_1": now.e1 * per_sag,
        "sags_2": (now.v1 - now.v2) * per_sag,
        "sags_3": (now.v2 - now.v3) * per_sag,
    }


def lone_steps(view: View) -> Named:
    """Steps down of one pump that stood alone between two calm spells, as a switch does and a cloud's edge does not."""
    past, now, units, place = view.past, view.now, view.units, view.place
    miss = ((now.w3 - now.w1) * place.per_pump - 1.1) * 2.5
    unrest = (abs(now.d4) + abs(now.d1)) * place.per_calm / 3.0
    likeness = 1.0 / (1.0 + miss * miss + unrest * unrest)
    likeness *= likeness
    at_top = likeness * (now.v3 > place.top - units.sag)
    return {
        "best": past.peak("best_lone_step", at_top, RESET * place.draining + now.days) * 2.0,
        "volts": (now.volts - past.follow("lone_step_volts", now.v3, likeness * likeness)) * place.per_sag / 2.0,
        "count": past.log(past.total("lone_steps", likeness, 1.0 - now.days / 3.0) + 0.5) / 2.0 - 1.0,
    }


def lone_rise(view: View) -> Named:
    """A step up of one pump within one reading, as a hand on the switch makes in sunshine, that nothing has undone."""
    past, now, place, habits = view.past, view.now, view.place, view.habits
    miss = (now.d2 * place.per_pump - 1.0) * 4.0
    unrest = (abs(now.d1) + abs(now.d3)) * place.per_pump * 6.0
    likeness = 1.0 / (1.0 + miss * miss + unrest * unrest)
    undone = place.draining | (now.d1 * place.per_pump < -0.7)
    return {
        "standing": past.peak("lone_rise", likeness * (now.w2 > 0.0), RESET * undone + now.days) * 2.0,
        "like_cut_off": (now.watts - now.w2) * 5.0 / past.larger(habits.off_watts, 1.0) - 5.0,
    }


def edges(view: View) -> Named:
    """How many sharp steps there were before the present one. Where clouds make many, one more means little."""
    past, now = view.past, view.now
    size = past.smaller(abs(now.d4) * view.place.per_pump, 1.0)
    sharp = size * size * size
    return {
        "lately": past.log(past.total("edges_lately", sharp, 1.0 - now.seen_s / 5400.0) + 0.1) / 2.0,
        "in_days": past.log(past.total("edges_in_days", sharp, 1.0 - now.days / 3.0) + 1.0) / 1.5 - 2.0,
    }


def trends(view: View) -> Named:
    past, now, place = view.past, view.now, view.place
    return {
        "pumps_fast": (now.watts - now.w_fast) * place.per_pump,
        "pumps_medium": (now.watts - now.w_medium) * place.per_pump,
        "pumps_slow": (now.w_medium - past.follow("w_slow", now.watts, now.slow)) * place.per_pump * 2.0,
        "sags_fast": (now.volts - past.follow("v_fast", now.volts, now.fast)) * place.per_sag * 2.0,
        "sags_medium": (now.volts - now.v_medium) * place.per_sag,
        "sags_slow": (now.v_medium - now.v_slow) * place.per_sag,
        "range_day": (now.volts - now.v_day) * place.per_range * 2.0,
    }


def unrest(view: View) -> Named:
    past, now, place = view.past, view.now, view.place

    def size(name: str, value: Value, share: Value, unit: Value) -> Value:
        return past.log(past.follow(name, abs(value), share) * unit + 0.002) / 3.0 + 1.0

    return {
        "steps": size("step_size", now.d1, now.medium, place.per_pump),
        "earlier_steps": size("earlier_step_size", now.d4, now.slow, place.per_pump),
        "swings": size("swing_size", now.w_fast - now.w_medium, now.medium, place.per_pump),
        "volts": size("volts_step_size", now.e1, now.medium, place.per_sag),
        "together": past.follow("together", now.d1 * now.e1, now.medium) * place.per_calm * place.per_sag * 4.0,
    }


def voltage(view: View) -> Named:
    now, units, place = view.now, view.units, view.place
    return {
        "in_range": (now.volts - units.low) * place.per_range - 1.0,
        "below_high": (units.high - now.volts) * place.per_sag / 2.0,
        "above_low": (place.recent_low - units.low) * place.per_sag / 2.0,
        "below_top": (place.top - place.recent_top) * place.per_sag,
        "top": (place.top - units.low) * place.per_range - 1.0,
        "above_exit": (now.volts - place.exit_volts) * place.per_range,
    }


def last_drain(view: View) -> Named:
    past, units, place = view.past, view.units, view.place
    return {
        "exit_step": place.exit_watts * place.per_pump,
        "exit_volts": (place.exit_volts - units.low) * place.per_range,
        "since": past.log(place.idle_s + 10.0) / 3.0 - 2.0,
        "length": past.log(place.drain_s + 10.0) / 3.0 - 1.5,
        "charge": place.charge_wh * place.per_pump / 4.0,
    }


def sun(view: View) -> Named:
    """The time of day by the site's own clocks."""
    past, now, habits = view.past, view.now, view.habits
    strength = (habits.sun_sine * habits.sun_sine + habits.sun_cosine * habits.sun_cosine) ** 0.5
    per_sun = 1.5 / (strength + 0.03)
    return {
        "noon": (now.cosine * habits.sun_cosine + now.sine * habits.sun_sine) * per_sun,
        "afternoon": (now.sine * habits.sun_cosine - now.cosine * habits.sun_sine) * per_sun,
        "strength": past.log(strength + 0.01) / 2.0 + 0.7,
        "drain_hour": (now.cosine * habits.drain_cosine + now.sine * habits.drain_sine) * 2.0,
        "after_drain_hour": (now.sine * habits.drain_cosine - now.cosine * habits.drain_sine) * 2.0,
    }


def sensor(view: View) -> Named:
    past, now, units = view.past, view.now, view.units
    log_step = past.log(now.step_s)
    log_volts = past.log(now.volts / 24.0)
    octaves = log_volts / LOG_2 - 0.11
    pace = past.follow("pace", log_step, 0.2 + 0.0 * log_step)
    return {
        "volts": log_volts,
        "of_nominal": (octaves - past.floor(octaves + 0.5)) * 8.0,  # the same at 13, 26 and 52 V
        "sag": past.log(units.sag / now.volts * 100.0) / 2.0,
        "range": (units.high - units.low) / now.volts * 6.0 - 0.5,
        "pace": pace / 3.0 - 0.7,
        "gap": (log_step - pace) / 3.0,
        "is_load": float(now.measures == "load"),
    }


def labelled_switches(view: View) -> Named:
    """How the present compares with the switches that were labelled. All zero until there are some."""
    now, units, place, site = view.now, view.units, view.place, view.site
    if site is None:
        return _NO_LABELS
    per_step = 4.0 / site.step_watts
    per_on_volt = 1.0 / (site.on_volts_scatter + units.sag / 4.0)
    return {
        "some": 1.0,
        "step": site.step_watts * place.per_pump - 1.0,
        "step_1": now.d1 * per_step + 4.0,
        "step_2": (now.watts - now.w2) * per_step + 4.0,
        "step_3": (now.watts - now.w3) * per_step + 4.0,
        "volts_scatter": site.on_volts_scatter * place.per_sag * 2.0,
        "volts": (now.volts - site.on_volts) * per_on_volt / 6.0,
        "recent_top": (place.recent_top - site.on_volts) * per_on_volt / 2.0,
        "top": (place.top - site.on_volts) * per_on_volt / 3.0,
        "charge_scatter": site.on_charge_wh_scatter / (abs(site.on_charge_wh) + 1.0) * 4.0,
        "charge": (place.charge_wh - site.on_charge_wh) / (site.on_charge_wh_scatter + units.pump / 10.0) / 3.0,
        "off_volts": (place.recent_low - site.off_volts) / (site.off_volts_scatter + units.sag / 4.0) / 4.0,
    }


_NO_LABELS = dict.fromkeys(
    (
        *("some", "step", "step_1", "step_2", "step_3", "volts_scatter", "volts", "recent_top", "top"),
        *("charge_scatter", "charge", "off_volts"),
    ),
    0.0,
)


def cut_offs(view: View) -> Named:
    """How deep drains have ended here, and how the present compares."""
    past, units, place, habits = view.past, view.units, view.place, view.habits
    per_volt = (habits.cut_offs > 0.0) / (4.0 * habits.off_volts_scatter + units.sag)
    return {
        "count": habits.cut_offs / 4.0,
        "step": past.log(past.larger(habits.off_watts * place.per_pump, 0.1)),
        "scatter": habits.off_volts_scatter * place.per_sag,
        "volts": (place.recent_low - habits.off_volts) * per_volt,
        "level_after": habits.level_after * 2.0,
    }


def large(view: View) -> Named:
    """Chargers and houses move many pumps' power at once."""
    past, now, units, place, habits = view.past, view.now, view.units, view.place, view.habits
    per_most = 1.5 / past.larger(units.charge, 2.0 * units.pump)
    return {
        "level": place.level / 4.0,
        "of_charge": now.watts * per_most,
        "step_1": now.d1 * per_most,
        "step_2": (now.watts - now.w2) * per_most,
        "step_4": (now.watts - now.w4) * per_most,
        "above_rest": (now.w_fast - habits.rest_watts) * place.per_pump * 12.0,
        "log_amps": past.log(abs(now.amps) + 0.05) / 2.0,
    }


def bounds(view: View) -> Named:
    """The most and least power of late. Among clouds, the least shows whether the pump is drawing."""
    past, now, place = view.past, view.now, view.place
    level, hours = past.within(place.level, -3.0, 8.0), now.seen_s / HOUR_S
    return {
        "below_most": (past.peak("most", level, hours / 2.0) - level) / 2.0,
        "least": past.peak("least", -level, hours / 2.0),
        "below_recent_most": past.peak("recent_most", level, hours * 6.0) - level,
        "recent_least": past.peak("recent_least", -level, hours * 6.0) / 2.0,
    }


def last_steps(view: View) -> Named:
    """The last sudden rise and fall of power: how large, and how long ago."""
    past, now, place = view.past, view.now, view.place
    step = (now.watts - now.w2) * place.per_pump
    sudden = abs(step) > 0.5 + 4.0 * abs(now.w2 - now.w4) * place.per_pump
    rose, fell = sudden & (step > 0.0), sudden & (step < 0.0)
    rise, fall = past.hold("rise", step, rose), past.hold("fall", step, fell)
    return {
        "rise": rise / 3.0,
        "fall": fall / 3.0,
        "balance": (rise + fall) * 3.0,
        "since_rise": past.log(past.total("rise_s", now.seen_s, 1.0 - rose) + 10.0) / 3.0 - 2.0,
        "since_fall": past.log(past.total("fall_s", now.seen_s, 1.0 - fell) + 10.0) / 3.0 - 2.0,
    }


def deep_drain(view: View) -> Named:
    """What has happened since the last deep drain."""
    past, now, units, place = view.past, view.now, view.units, view.place
    just_after = place.deep_since_s < 240.0 + now.seen_s
    fall = RESET * place.deep + now.days * 0.015 * now.volts
    top = past.peak("deep_top", past.smaller(now.volts, now.v1 + units.sag), fall)
    charge_wh = past.total("deep_charge_wh", now.watts * now.seen_s / HOUR_S, 1.0 - place.deep)
    return {
        "since": past.log(place.deep_since_s + 10.0) / 3.0 - 2.0,
        "level_after": past.hold("deep_level_after", place.level, just_after) / 2.0,
        "volts_after": (past.hold("deep_volts", now.volts, place.deep) - units.low) * place.per_range,
        "below_top": (top - place.recent_top) * place.per_sag,
        "top": (top - units.low) * place.per_range - 1.0,
        "charge": charge_wh * place.per_pump / 6.0,
    }


def ripple(view: View) -> Named:
    """A load shows in the fine jitter of the current, and a charger at its limit in the stillness of the voltage."""
    past, now, units, place, habits = view.past, view.now, view.units, view.place, view.habits
    floor = 0.001 * units.pump
    recent = past.log(past.follow("jitter", place.jitter, past.smaller(now.medium * 2.0, 0.2)) + floor)
    swing = past.follow("volts_swing", past.smaller(abs(now.volts - now.v_medium) * place.per_sag, 3.0), now.slow)
    return {
        "over_rest": (recent - past.log(habits.rest_jitter + floor)) / 1.5,
        "over_drain": (recent - past.log(habits.drain_jitter + floor)) / 1.5,
        "volts_swing": past.log(swing + 0.003) / 2.0 + 1.0,
    }


def routine(view: View) -> Named:
    """What kind of site this is."""
    past, now, units, place, habits = view.past, view.now, view.units, view.place, view.habits
    return {
        "days": past.log(habits.days + 0.01) / 2.5,
        "pump_known": units.known,
        "pump": past.log(units.pump / 150.0) / 2.0,
        "charge": past.log(units.charge * place.per_pump + 0.3) / 1.5,
        "resolution": units.resolution * place.per_pump * 5.0,
        "draining": habits.draining * 3.0 - 1.0,
        "resting_low": habits.resting_low * 3.0 - 0.5,
        "resting_high": habits.resting_high * 2.0 - 0.5,
        "drain_variety": habits.drain_variety * 4.0 - 0.5,
        "is_magnitude": float(now.measures == "magnitude"),
    }


def stillness(view: View) -> Named:
    """How long the battery has rested, and how smoothly the power has just moved."""
    past, now, units, place = view.past, view.now, view.units, view.place
    resting = abs(now.w_medium) < 0.25 * units.pump
    return {
        "rest": past.log(past.total("rest_s", now.seen_s * resting, resting) + 30.0) / 3.0 - 2.0,
        "resting_volts": (now.volts - place.level * units.sag - units.low) * place.per_range - 1.0,
        "one_pump_up": now.d1 * place.per_pump * 4.0 - 4.0,
        "step_1": past.log(abs(now.d1) * place.per_pump + 0.003) / 2.0 + 1.5,
        "step_2": past.log(abs(now.d2) * place.per_pump + 0.003) / 2.0 + 1.5,
    }


GROUPS: dict[str, Callable[[View], Named]] = {
    group.__name__: group
    for group in (
        *(level, large, steps, lone_steps, lone_rise, last_steps, edges, trends, bounds, unrest, ripple),
        *(voltage, last_drain, deep_drain, stillness, sun, sensor, routine, cut_offs, labelled_switches),
    )
}
