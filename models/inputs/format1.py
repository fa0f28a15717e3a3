"""What only the models of file format 1 use: their own scales, a few inputs, and the order of all 72."""

from msgspec.structs import replace

from .groups import Named, View
from .habits import sunshine
from .past import Past
from .scales import Scales
from .signal import Signal

SHORTEST_STEP_S = 1.0
USUAL_PUMP_WATTS = 150.0
USUAL_PUMP_WEIGHT = 30 * USUAL_PUMP_WATTS**3

INPUTS = tuple(
    f"{group}.{name}"
    for group, names in (
        ("level", "pumps near_zero near_pump amps watts"),
        ("steps", "pumps_1 pumps_2 pumps_3 pumps_4 surprise_1 surprise_2 surprise_3 surprise_4"),
        ("steps", "undoes_exit_1 undoes_exit_2 undoes_exit_3 sags_1 sags_2 sags_3"),
        ("lone_steps", "best volts"),
        ("trends", "pumps_fast pumps_medium pumps_slow"),
        ("format_1", "below_most above_least"),
        ("trends", "sags_fast sags_medium sags_slow"),
        ("unrest", "steps earlier_steps swings"),
        ("lone_steps", "count"),
        ("unrest", "volts together"),
        ("voltage", "in_range below_high above_low below_top top above_exit"),
        ("last_drain", "exit_step exit_volts since length charge"),
        ("format_1", "noon afternoon sine cosine activity"),
        ("trends", "range_day"),
        ("format_1", "pump evidence"),
        ("sensor", "volts sag range pace gap is_load"),
        ("labelled_switches", "some step step_1 step_2 step_3 volts_scatter volts recent_top top"),
        ("labelled_switches", "charge_scatter charge off_volts"),
    )
    for name in names.split()
)


def mean_scales(past: Past, now: Signal, ranked: Scales) -> Scales:
    """Means that lean to the heaviest drains and steps, and peaks. `known` holds the weight of the drains."""
    total, volts, keep = past.total, now.volts, 1.0 - now.days / 3.0
    drain = past.larger(-past.larger(now.watts, now.w1), 1.0)
    weight = now.seen_s * past.smaller(drain, 1500.0) ** 3
    evidence = total("mean_pump_weights", weight, keep) + USUAL_PUMP_WEIGHT
    pump = USUAL_PUMP_WATTS * past.exp(total("mean_pump", weight * past.log(drain / USUAL_PUMP_WATTS), keep) / evidence)
    jump = past.smaller(abs(now.d1) / pump, 2.0) * (now.step_s < 900.0)
    sags = total("mean_sag", jump**3 * past.smaller(abs(now.e1), 0.1 * volts), keep) + 0.0005 * volts
    sag = past.larger(sags / (total("mean_sag_weights", jump**4, keep) + 0.05), 0.002 * volts)
    fall = now.days * 0.015 * volts
    low = -past.peak("lowest_volts", -past.larger(volts, now.v1), fall)
    high = past.peak("highest_volts", past.smaller(volts, now.v1), fall)
    return replace(ranked, pump=pump, sag=sag, low=low, high=high, known=evidence)


def format_1(view: View) -> Named:
    past, now, units, place = view.past, view.now, view.units, view.place
    fall = now.seen_s * units.pump / 7200.0
    keep, sunny = 1.0 - now.days / 3.0, sunshine(past, now, place)
    noon_sine, noon_cosine = (
        past.total("noon_sine", sunny * now.sine, keep),
        past.total("noon_cosine", sunny * now.cosine, keep),
    )
    per_noon = 1.5 / ((noon_sine * noon_sine + noon_cosine * noon_cosine) ** 0.5 + 0.05)
    return {
        "noon": (now.cosine * noon_cosine + now.sine * noon_sine) * per_noon,
        "afternoon": (now.sine * noon_cosine - now.cosine * noon_sine) * per_noon,
        "sine": now.sine,
        "cosine": now.cosine,
        "below_most": (past.peak("most_watts", now.watts, fall) - now.watts) * place.per_pump,
        "above_least": (past.peak("least_watts", -now.watts, fall) + now.watts) * place.per_pump,
        "activity": past.follow("activity", abs(now.watts), now.days * 2.0) * place.per_pump * 2.0,
        "pump": past.log(units.pump / USUAL_PUMP_WATTS) / 2.0,
        "evidence": past.log(units.known * place.per_pump**3) / 4.0 - 1.5,
    }
