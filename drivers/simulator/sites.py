"""Random plants, of every kind of site that the shipped models are to know."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..reading import Measures
from .battery import CHEMISTRIES
from .plant import Plant

T = TypeVar("T")


class _Dice:
    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 1])

    def between(self, low: float, high: float) -> float:
        return float(self._rng.uniform(low, high))

    def chance(self, probability: float) -> bool:
        return self.between(0, 1) < probability

    def spread(self, low: float, high: float, chance: float = 1.0) -> float:
        """Evenly on a log scale, or else zero."""
        return math.exp(self.between(math.log(low), math.log(high))) * self.chance(chance)

    def pick(self, *choices: T) -> T:
        return choices[self._rng.integers(len(choices))]


def _site(dice: _Dice, chemistry: str, nominal_v: int, pump_watts: float) -> Plant:
    """What all kinds share. As it stands, it is a pond."""
    spread, pick, between, chance = dice.spread, dice.pick, dice.between, dice.chance
    pump_amps = pump_watts / nominal_v
    sag, off_charge, panel_ratio = spread(0.003, 0.025), between(0.05, 0.4), spread(1.4, 7)
    resolution_amps = pick(0.001, 0.01, 0.01, 0.01, 0.01, 0.1, 1.0 if pump_amps > 5 and chance(0.5) else 0.1)
    return Plant(
        panel_ratio=panel_ratio,
        daylight_h=between(8, 16.5),
        noon_h=between(0, 24),
        cloudiness=between(0.2, 1),
        cloud_s=spread(100, 1200),
        cloud_edge_s=spread(3, 70),
        ragged_clouds=pick(0, 0, 0.5, 0.9),
        shade=spread(0.2, 0.8, 0.15),
        sweep_every_s=spread(180, 900, 0.08),
        chemistry=chemistry,
        cells=round(nominal_v / CHEMISTRIES[chemistry].nominal_v)
        - (chemistry == "lfp" and nominal_v == 48 and chance(0.4)),
        capacity_h=spread(1, 20),
        start_charge=pick(off_charge, off_charge, between(off_charge, 1)),
        knee=spread(0.25, 2),
        sag=sag,
        slow_sag=sag * spread(0.3, 1.5),
        slow_sag_s=spread(40, 900),
        surface_charge=spread(0.005, 0.04, 0.6 if chemistry == "lead" else 0),
        surface_s=spread(400, 5000),
        max_charge_ratio=panel_ratio * between(0.7, 2.2),
        absorption_h=pick(24.0, spread(0.3, 3)),
        float_share=between(0.99, 1.02),
        float_drains=chance(0.3),
        charger_lag_s=spread(0.05, 3),
        hunting_ratio=spread(0.005, 0.05, 0.3),
        grid_hunting=between(0.2, 1) * chance(0.6),
        grid_charge_ratio=spread(0.03, 1.5, 0.1),
        grid_charge_ramp_s=spread(3, 90),
        pump_watts=pump_watts,
        pump_wander=spread(0.002, 0.05),
        inrush_ratio=pick(0.0, 0.0, -0.8, *(spread(0.3, 3) for _ in range(5))),
        inrush_s=spread(0.3, 4),
        timer_load_ratio=spread(0.1, 0.7, 0.4),
        thermostat_ratio=spread(0.1, 0.8, 0.08),
        appliance_ratio=spread(0.1, 0.6, 0.08),
        kettles_a_day=spread(0.1, 0.5, 0.08),
        dc_load_ratio=spread(0.03, 0.25, 0.1),
        standby_ratio=spread(0.002, 0.07),
        control="voltage" if chance(0.72) else "charge",
        on_charge=between(off_charge + 0.15, pick(0.75, 0.92)),
        off_charge=off_charge,
        switch_delay_s=spread(3, 120, 0.8),
        overrides_a_day=spread(0.05, 1, 0.6),
        trials_a_day=spread(0.1, 1, 0.07),
        interval_s=pick(
            pick(1, 1, 1, 1, 1, pick(0.1, 0.2, 0.5)),
            2,
            pick(2, 3, 4),
            4,
            5,
            5,
            10,
            10,
            10,
            10,
            10,
            15,
            20,
            30,
            30,
            60,
            pick(60, 120, 300),
        ),
        jitter=spread(0.01, 0.2, 0.3),
        averaging=chance(0.08),
        noise_amps=pump_amps * spread(0.002, 0.04),
        noise_volts=nominal_v * spread(0.0001, 0.001),
        ripple=spread(0.003, 0.06, 0.6),
        offset_amps=pump_amps * between(-1, 1) * spread(0.003, 0.05),
        drift_amps=pump_amps * spread(0.001, 0.008, 0.4),
        dead_band_amps=pump_amps * spread(0.01, 0.1, 0.08),
        resolution_amps=resolution_amps if resolution_amps < pump_amps / 4 else 0.01,
        resolution_volts=pick(0.001, 0.004, 0.01, 0.01, 0.01, 0.1 if nominal_v > 12 else 0.04),
        gaps_a_day=spread(0.1, 1, 0.8),
        glitches_a_day=spread(0.1, 1, 0.1),
    )


def _pond(dice: _Dice) -> Plant:
    nominal_v = dice.pick(18, 36) if dice.chance(0.06) else dice.pick(12, 24, 24, 48)
    watts = dice.spread(7, 50) if dice.chance(0.2) else dice.spread(40, 500)
    pond = _site(dice, dice.pick(*CHEMISTRIES), nominal_v, watts * (nominal_v / 24) ** 0.5)
    return replace(pond, control="timer") if dice.chance(0.04) else pond


def _attended_pond(dice: _Dice) -> Plant:
    """Its owner often holds it on the grid. No cloud here mimics that, or the MLP would suspect them all."""
    interval_s = dice.pick(1, 2, 4, 5, 5, 10, 10, 15)
    return replace(
        _pond(dice),
        capacity_h=dice.spread(5, 25),
        holds_a_day=dice.spread(0.4, 1.2),
        interval_s=interval_s,
        cloud_edge_s=dice.spread(4 * interval_s + 10, 120),
        ragged_clouds=0.5 * (interval_s <= 2),
        averaging=False,
    )


def _bench(dice: _Dice) -> Plant:
    """A small load on a large battery with little or no sun, switched by hand."""
    plant = _site(dice, dice.pick(*CHEMISTRIES), dice.pick(12, 12, 24), dice.spread(5, 150))
    return replace(
        plant,
        control="hand",
        panel_ratio=dice.spread(0.2, 3, 0.35),
        capacity_h=dice.spread(25, 150),
        start_charge=dice.between(0.7, 1),
        grid_charge_ratio=dice.spread(0.5, 4, 0.25),
        max_charge_ratio=5,
        overrides_a_day=dice.spread(0.3, 2),
        interval_s=dice.pick(5, 10, 30, 60, 60, 300),
    )


def _house(dice: _Dice, lead_chance: float) -> Plant:
    """What houses share: varying loads, and an inverter's own slow and coarse log."""
    spread, pick, chance = dice.spread, dice.pick, dice.chance
    nominal_v = pick(12, 24, 24, 48, 48, 48, 48)
    pump_amps = spread(2.5, 35)
    chemistry = "lead" if chance(lead_chance) else pick("lfp", "lfp", "lfp", "nmc")
    plant = _site(dice, chemistry, nominal_v, pump_amps * nominal_v)
    whole_amps, interval_s = chance(0.3), pick(5, 10, 10, 15, 30, 30, 60, 60, 60, 60, 60, 120, 300, 300, 360, 600)
    sag = spread(0.0015, 0.015)
    return replace(
        plant,
        panel_ratio=spread(1.5, 14),
        capacity_h=spread(6, 60),
        start_charge=dice.between(0.3, 1),
        knee=spread(0.08, 1.5),
        sag=sag,
        slow_sag=sag * spread(0.3, 2),
        surface_charge=spread(0.004, 0.04, 0.85 if plant.chemistry == "lead" else 0),
        max_charge_ratio=spread(3, 16),
        absorption_h=spread(0.02, 3),
        float_share=dice.between(0.98, 1.03),
        charger_lag_s=spread(1, 30),
        hunting_ratio=spread(0.01, 0.2, 0.6),
        hunting_volts=nominal_v * spread(0.001, 0.008, 0.9),
        pump_wander=spread(0.03, 0.25),
        inrush_ratio=0.0,
        timer_load_ratio=spread(0.2, 2, 0.6),
        thermostat_ratio=spread(0.1, 1.2, 0.6),
        appliance_ratio=spread(0.2, 2.5),
        appliances_a_day=spread(8, 250),
        kettles_a_day=spread(0.3, 5, 0.6),
        dc_load_ratio=spread(0.03, 0.2, 0.04),
        standby_ratio=spread(0.002, 0.06),
        grid_charge_ratio=spread(0.4, 6),
        grid_charge_ramp_s=spread(5, 120),
        overrides_a_day=spread(0.05, 0.5, 0.4),
        trials_a_day=0,
        interval_s=interval_s,
        averaging=interval_s >= 30 and chance(0.45),
        noise_amps=spread(0.05, 0.35) if whole_amps else spread(0.01, 0.25),
        noise_volts=nominal_v * spread(0.00005, 0.0008),
        offset_amps=dice.between(-1.1, 0.2) if whole_amps else dice.between(-0.5, 0.2) * chance(0.4),
        drift_amps=spread(0.02, 0.2, 0.5),
        dead_band_amps=spread(0.2, 1, 0 if whole_amps else 0.25),
        resolution_amps=1.0 if whole_amps else pick(0.01, 0.01, 0.1),
        resolution_volts=0.1 if whole_amps else pick(0.01, 0.03, 0.1),
        volts_lag_s=spread(3, 30, 0.2),
    )


def _solar_first(dice: _Dice) -> Plant:
    """A house that is run as a pond is. With a charger and a narrow band, it can switch every few minutes."""
    plant = _house(dice, lead_chance=0.4)
    return replace(
        plant,
        capacity_h=dice.spread(3, 25),
        grid_charge_ratio=plant.grid_charge_ratio * dice.chance(0.65),
        grid_charge_until=dice.pick(1, 1, dice.between(plant.off_charge, 0.8)),
        on_charge=dice.pick(plant.on_charge, plant.on_charge, plant.off_charge + dice.spread(0.02, 0.2)),
        min_hysteresis=dice.between(2, 5),
        grid_runs_a_day=dice.pick(0, 0, 0, 1),
        grid_run_s=dice.spread(7200, 30000),
    )


def _backup(dice: _Dice) -> Plant:
    """The grid keeps the battery full, for outages or for the hours that a timer gives it."""
    plant, timed = _house(dice, lead_chance=0.4), dice.chance(0.4)
    return replace(
        plant,
        control="timer" if timed else "outage",
        panel_ratio=dice.spread(0.7, 6, 0.85 if timed else 0.35),
        capacity_h=dice.spread(4, 30),
        start_charge=0.99,
        appliance_ratio=dice.spread(0.1, 1.5),
        overrides_a_day=dice.spread(0.1, 0.7, 0.6) if timed else dice.spread(0.15, 3),
    )


def _hybrid(dice: _Dice) -> Plant:
    """The grid only makes up what the sun and the battery cannot give, and now and then charges."""
    return replace(
        _house(dice, lead_chance=0.1),
        control="reserve",
        panel_ratio=dice.spread(3, 14),
        capacity_h=dice.spread(8, 45),
        off_charge=dice.between(0.1, 0.55),
        grid_runs_a_day=dice.pick(0, 1, 1),
        grid_run_s=dice.spread(1500, 10000),
    )


def _off_grid(dice: _Dice) -> Plant:
    """On the battery nearly always. A generator charges it hard, when it is low or at set hours."""
    plant, charge_ratio = _house(dice, lead_chance=0.7), dice.spread(2.5, 14)
    return replace(
        plant,
        control=dice.pick("charge", "charge", "voltage"),
        panel_ratio=dice.spread(1.5, 14, 0.93),
        capacity_h=dice.spread(15, 120),
        off_charge=dice.between(0.15, 0.55),
        on_charge=dice.between(0.6, 0.92),
        switch_delay_s=dice.spread(30, 600),
        longest_grid_s=dice.spread(3600, 25000),
        max_charge_ratio=charge_ratio * dice.between(1, 2.5),
        grid_charge_ratio=charge_ratio,
        grid_charge_sharing=dice.pick(0, 1),
        grid_runs_a_day=dice.pick(0, 1, 2, 3, 5, 7),
        grid_run_s=dice.spread(1200, 8000),
    )


# Each kind, and how many in a hundred are of it.
KINDS: dict[str, tuple[Callable[[_Dice], Plant], int]] = {
    "pond": (_pond, 46),
    "attended pond": (_attended_pond, 11),
    "bench": (_bench, 3),
    "solar first": (_solar_first, 8),
    "backup": (_backup, 10),
    "hybrid": (_hybrid, 9),
    "off grid": (_off_grid, 13),
}


def random_plant(seed: int, measures: Measures = "net", kind: str | None = None) -> Plant:
    dice = _Dice(seed)
    any_kind = dice.pick(*(name for name, (_, count) in KINDS.items() for _ in range(count)))
    return replace(KINDS[kind or any_kind][0](dice), seed=seed, measures=measures)
