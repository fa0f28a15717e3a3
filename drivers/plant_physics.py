"""One day of a simulated plant.

The sky and the loads are curves over the day. Only the battery and the transfer switch feed back on themselves, so
only they are stepped, in coarse ticks. Each reading is then worked out at its own moment.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .reading import MILLI
from .recording import Floats, Recording

if TYPE_CHECKING:
    from .plant import Plant

DAY_S = 86400
HOUR_S = 3600
CHARGE_POINTS = (0.0, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.93, 0.98, 1.0)
TABLE_STEPS = 4000
FREE = -1  # nothing overrides the transfer switch


class Chemistry(NamedTuple):
    nominal_v: float
    float_v: float
    absorption_v: float
    resting_v: tuple[float, ...]  # of one cell, at CHARGE_POINTS; the last rise stands for the charge's overpotential


CHEMISTRIES = {
    "nmc": Chemistry(3.55, 4.1, 4.16, (3.0, 3.3, 3.47, 3.56, 3.66, 3.8, 3.98, 4.1, 4.16, 4.2)),
    "lfp": Chemistry(3.0, 3.38, 3.53, (2.7, 3.02, 3.19, 3.24, 3.28, 3.3, 3.33, 3.35, 3.42, 3.6)),
    "lead": Chemistry(2.0, 2.26, 2.39, (1.85, 1.92, 1.95, 1.98, 2.03, 2.07, 2.13, 2.22, 2.34, 2.42)),
}


class Curve(NamedTuple):
    """Straight lines between knots, over the seconds of a day."""

    knots_s: Floats
    values: Floats

    def at(self, seconds: Floats) -> Floats:
        return np.interp(seconds, self.knots_s, self.values)


class Battery:
    """The battery with its charger and transfer switch: all that one day hands to the next."""

    def __init__(self, plant: "Plant") -> None:
        self.plant = plant
        cell = CHEMISTRIES[plant.chemistry]
        resting_v = plant.cells * np.interp(np.linspace(0, 1, TABLE_STEPS + 1), CHARGE_POINTS, cell.resting_v)
        self.resting_v: list[float] = resting_v.tolist()
        self.volts = middle_v = self.resting_v[TABLE_STEPS // 2]
        self.pump_amps = plant.pump_watts / middle_v
        self.ohms, self.slow_ohms = (sag * middle_v / self.pump_amps for sag in (plant.sag, plant.slow_sag))
        self.float_v, self.absorption_v = plant.cells * cell.float_v, plant.cells * cell.absorption_v
        # As an installer would set them: far enough apart that the pump's own sag cannot flip the switch back.
        drop_v = (plant.sag + plant.slow_sag) * middle_v
        self.off_v = self.resting_v[int(plant.off_charge * TABLE_STEPS)] - drop_v
        on_v = max(self.resting_v[int(plant.on_charge * TABLE_STEPS)] + drop_v / 2, self.off_v + 2.6 * drop_v)
        self.on_v = min(on_v, 0.99 * self.absorption_v)
        self.charge = plant.off_charge + 0.03
        self.slow_v = self.absorbed_s = self.waited_s = 0.0
        self.feeding = self.wanted = False

    def run(self, tick_s: float, supply_watts: Floats, load_watts: Floats, forced: Floats) -> tuple[Floats, ...]:
        """For each tick: whether it feeds the load, the voltage behind its resistance, and the charger's limit."""
        plant, resting_v, ohms = self.plant, self.resting_v, self.ohms
        settle = 1 - float(np.exp(-tick_s / plant.slow_sag_s))
        tick_ohms = settle * self.slow_ohms
        charge_an_amp = tick_s / (HOUR_S * plant.capacity_h * self.pump_amps)
        max_amps, grid_amps = plant.max_charge_ratio * self.pump_amps, plant.grid_charge_ratio * self.pump_amps
        control, absorption_s = plant.control, plant.absorption_h * HOUR_S
        charge, volts, slow_v, feeding = self.charge, self.volts, self.slow_v, self.feeding
        rows: list[float] = []
        # The switch sees a change of sun at once, not a tick later.
        lifts_v = np.diff(supply_watts, prepend=supply_watts[0]) * ohms / volts
        columns = (column.tolist() for column in (supply_watts, load_watts, forced, lifts_v))
        for supply, load, force, lift_v in zip(*columns, strict=True):
            if control == "voltage":
                due = volts + lift_v < self.off_v if self.wanted else volts + lift_v > self.on_v
            elif control == "charge":
                due = charge < plant.off_charge if self.wanted else charge > plant.on_charge
            elif control == "reserve":
                due = self.wanted != (supply > load or charge > plant.off_charge + (0 if self.wanted else 0.02))
            else:
                due = False
            self.waited_s = self.waited_s + tick_s if due else 0.0
            if self.waited_s > plant.switch_delay_s:
                self.wanted, self.waited_s = not self.wanted, 0.0
            feeding = self.wanted if force == FREE else force > 0 and charge > (0.03 if feeding else 0.3)

            limit_v = self.absorption_v if self.absorbed_s < absorption_s else self.float_v
            rest_v = resting_v[int(charge * TABLE_STEPS)]
            rows += feeding, rest_v + slow_v, limit_v
            if feeding:
                amps = (supply - load) / volts
            elif control == "reserve" and force == FREE:
                amps = supply / volts if supply < 0 else 0.0  # what sun there is goes to the load
            else:
                amps = supply / volts + grid_amps
            slow_v -= settle * slow_v
            if amps > 0:
                room_amps = (limit_v - rest_v - slow_v) / (ohms + tick_ohms)
                if room_amps < amps:
                    self.absorbed_s += tick_s
                    amps = max(room_amps, 0.0)
                if amps > max_amps:
                    amps = max_amps
            elif charge < 0.85:
                self.absorbed_s = 0.0
            slow_v += tick_ohms * amps
            volts = rest_v + slow_v + ohms * amps
            charge += amps * charge_an_amp
            if not 0 <= charge <= 1:
                charge = float(charge > 1)
        self.charge, self.volts, self.slow_v, self.feeding = charge, volts, slow_v, feeding
        return tuple(np.array(rows).reshape(-1, 3).T)


def simulate_day(plant: "Plant", battery: Battery, day: int) -> Recording:
    rng = np.random.default_rng([plant.seed, 2, day % 2**32])
    sun, load, dc_load = _sun(plant, rng), _load(plant, rng), _dc_load(plant, rng)
    # Ticks are out of step with the readings, so that a switch falls anywhere between two of them.
    ticks_s, tick_s = np.linspace(0, DAY_S, int(DAY_S / np.clip(plant.interval_s, 17, 47)), False, retstep=True)
    forced = _overrides(plant, rng, ticks_s)
    feeding, inner_v, limit_v = battery.run(
        float(tick_s), sun.at(ticks_s) - dc_load.at(ticks_s), load.at(ticks_s), forced
    )
    switched_s = np.maximum.accumulate(np.where(np.diff(feeding, prepend=feeding[0]), ticks_s, -DAY_S))

    def terminals(seconds: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The state, the voltage, the battery's current and the load's current."""
        tick = np.clip(seconds / tick_s, 0, len(ticks_s) - 1).astype(np.intp)
        fed, behind_v = feeding[tick], np.interp(seconds, ticks_s, inner_v)
        since_s = np.abs(seconds - switched_s[tick])
        surge = plant.inrush_ratio * np.exp(-since_s / plant.inrush_s)
        grid_amps = (
            plant.grid_charge_ratio * battery.pump_amps * np.clip(1.4 * since_s / plant.grid_charge_ramp_s - 0.4, 0, 1)
        )
        drawn_watts = fed * load.at(seconds) * (1 + surge + plant.ripple * rng.standard_normal(len(seconds)))
        watts = sun.at(seconds) - dc_load.at(seconds) + (1 - fed) * grid_amps * behind_v
        if plant.control == "reserve":
            watts = np.where((fed == 0) & (forced[tick] == FREE), -dc_load.at(seconds), watts)
        watts -= drawn_watts
        free_amps = watts / np.maximum(behind_v + battery.ohms * watts / behind_v, behind_v / 2)
        room_amps = np.clip((limit_v[tick] - behind_v) / battery.ohms, 0, plant.max_charge_ratio * battery.pump_amps)
        room_amps += fed * plant.hunting_ratio * battery.pump_amps * rng.standard_normal(len(seconds))
        room_amps -= drawn_watts / behind_v * np.exp(-since_s / plant.charger_lag_s)
        amps = np.minimum(free_amps, room_amps)
        volts = behind_v + battery.ohms * amps
        return fed, volts, amps, drawn_watts / volts

    seconds = _reading_times(plant, rng, day)
    fed, volts, amps, load_amps = terminals(seconds)
    if plant.averaging:
        earlier = [terminals(seconds - share * plant.interval_s)[1:] for share in (0.25, 0.5, 0.75)]
        volts, amps, load_amps = np.mean([(volts, amps, load_amps), *earlier], axis=0)
    if plant.measures == "load":
        amps = -load_amps - plant.standby_ratio * battery.pump_amps
    amps = amps + rng.normal(plant.offset_amps, plant.noise_amps, len(seconds))
    if plant.measures in ("magnitude", "discharge"):
        amps = np.abs(amps) if plant.measures == "magnitude" else np.minimum(amps, 0)
    return Recording(
        _rounded(day * DAY_S + seconds, 1 / MILLI),
        _rounded(volts + rng.normal(0, plant.noise_volts, len(seconds)), plant.resolution_volts),
        _rounded(amps, plant.resolution_amps),
        fed.astype(np.int8),
    )


def _sun(plant: "Plant", rng: np.random.Generator) -> Curve:
    """The panel's watts: a clear sky's arch, dimmed by haze and cut by clouds with sloping edges."""
    weather = rng.random() / plant.cloudiness  # under 0.3 overcast, under 1 broken cloud, else clear
    count = int(2 * DAY_S / plant.cloud_s)
    edges_s = plant.cloud_edge_s * rng.lognormal(0, 0.5, count)
    spells_s = rng.exponential(plant.cloud_s, count) * np.resize([1, rng.uniform(0.3, 1.5)], count)
    shade = np.clip(rng.uniform(0.15, 0.6) + rng.normal(0, rng.uniform(0.02, 0.2), count), 0.05, 0.95)
    light = np.where((np.arange(count) % 2 == 1) & (rng.uniform(0.1, 0.4) < weather < 1), shade, 1.0)
    clouds = Curve(np.cumsum(np.column_stack([edges_s, spells_s])), np.repeat(light, 2))
    haze = _wander(rng, rng.uniform(300, 2400), 0.3 if weather < 0.3 else 0.03)
    knots_s = np.union1d(clouds.knots_s[clouds.knots_s < DAY_S], np.arange(0.0, DAY_S + 1, 120))
    from_noon_h = (knots_s / HOUR_S - plant.noon_h + 12) % 24 - 12
    arch = np.cos(np.pi * np.minimum(np.abs(from_noon_h) / plant.daylight_h, 0.5)) ** 1.4
    peak_watts = plant.panel_ratio * plant.pump_watts * (rng.uniform(0.15, 0.5) if weather < 0.3 else 1)
    return Curve(knots_s, peak_watts * arch * haze.at(knots_s) * clouds.at(knots_s))


def _load(plant: "Plant", rng: np.random.Generator) -> Curve:
    """The watts that go wherever the transfer switch sends them."""
    starts_s, lengths_s = rng.uniform(0, DAY_S, 40), rng.lognormal(6, 1, 40)
    sizes = plant.appliance_ratio * rng.lognormal(-0.5, 0.8, 40)
    timer_s, timer_length_s = _daily_window(plant, 3)
    extra = _pulses(
        np.append(starts_s, [timer_s, timer_s - DAY_S]),
        np.append(lengths_s, [timer_length_s] * 2),
        np.append(sizes, [plant.timer_load_ratio] * 2),
    )
    wander = _wander(rng, 600, plant.pump_wander)
    knots_s = np.union1d(extra.knots_s, wander.knots_s)
    return Curve(knots_s, plant.pump_watts * (wander.at(knots_s) + extra.at(knots_s)))


def _dc_load(plant: "Plant", rng: np.random.Generator) -> Curve:
    sizes = np.full(2, plant.dc_load_ratio)
    pulses = _pulses(np.array([0, DAY_S / 2]) + rng.uniform(0, DAY_S / 4, 2), rng.uniform(600, DAY_S / 4, 2), sizes)
    return Curve(pulses.knots_s, plant.pump_watts * (plant.standby_ratio + pulses.values))


def _overrides(plant: "Plant", rng: np.random.Generator, ticks_s: Floats) -> Floats:
    """The state that a timer, an outage or the owner forces at each tick, or FREE."""
    forced = np.full(len(ticks_s), float(FREE))
    start_s, length_s = _daily_window(plant, 4)
    if plant.control == "timer":
        forced[(ticks_s - (plant.noon_h - 3) * HOUR_S) % DAY_S < length_s + 2 * HOUR_S] = 1
    elif plant.control == "reserve" and plant.grid_charge_ratio and rng.random() < 0.3:
        forced[(ticks_s - start_s) % DAY_S < length_s / 2] = 0
    for _ in range(rng.poisson(plant.overrides_a_day)):
        start_s = rng.uniform(0, DAY_S)
        lasting = (ticks_s >= start_s) & (ticks_s < start_s + rng.lognormal(7.5, 1))
        forced[lasting] = plant.control == "outage" or rng.random() < 0.7
    return forced


def _reading_times(plant: "Plant", rng: np.random.Generator, day: int) -> Floats:
    seconds = np.arange(-day * DAY_S % plant.interval_s, DAY_S, plant.interval_s, dtype=np.float64)
    seconds += plant.jitter * plant.interval_s * rng.random(len(seconds))
    for _ in range(rng.poisson(plant.gaps_a_day)):
        start_s = rng.uniform(0, DAY_S)
        seconds = seconds[(seconds < start_s) | (seconds > start_s + rng.lognormal(6.5, 1.5))]
    return seconds[seconds < DAY_S]


def _daily_window(plant: "Plant", timer: int) -> tuple[float, float]:
    """The start and length of a timer's setting, the same every day."""
    rng = np.random.default_rng([plant.seed, timer])
    return rng.uniform(0, DAY_S), rng.uniform(2, 8) * HOUR_S


def _wander(rng: np.random.Generator, every_s: float, size: float) -> Curve:
    knots_s = np.arange(0.0, DAY_S + every_s, every_s)
    return Curve(knots_s, rng.lognormal(0, size, len(knots_s)))


def _pulses(starts_s: Floats, lengths_s: Floats, sizes: Floats) -> Curve:
    """The sum of square pulses."""
    edges_s = np.concatenate([starts_s, starts_s + lengths_s])
    order = np.argsort(edges_s)
    levels = np.cumsum(np.concatenate([sizes, -sizes])[order])
    knots_s = np.column_stack([edges_s[order], edges_s[order] + 1e-6]).ravel()
    return Curve(knots_s, np.column_stack([np.append(0, levels[:-1]), levels]).ravel())


def _rounded(values: Floats, resolution: float) -> Floats:
    rounded: Floats = np.round(np.round(values / resolution) * resolution * MILLI) / MILLI + 0.0
    return rounded
