"""The battery, its chargers and the transfer switch. Only they feed back on themselves, so only they are stepped."""

import math
from typing import NamedTuple

import numpy as np

from ..durations import HOUR_S
from ..recording import Floats
from .loads import FREE, HOLD
from .plant import Plant

CHARGE_POINTS = np.array([0.0, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.93, 0.98, 1.0])
TABLE_STEPS = 4000


class Chemistry(NamedTuple):
    nominal_v: float
    float_v: float
    absorption_v: float
    resting_v: tuple[float, ...]  # of one cell, at CHARGE_POINTS; the last rise stands for the charge's overpotential


CHEMISTRIES = {
    "nmc": Chemistry(3.55, 4.1, 4.16, (3.0, 3.3, 3.47, 3.56, 3.66, 3.8, 3.98, 4.1, 4.16, 4.2)),
    "lfp": Chemistry(3.0, 3.38, 3.53, (2.7, 3.02, 3.19, 3.24, 3.28, 3.3, 3.33, 3.35, 3.42, 3.6)),
    "lead": Chemistry(2.0, 2.26, 2.39, (1.85, 1.92, 1.95, 1.98, 2.03, 2.07, 2.11, 2.16, 2.28, 2.42)),
}


class Ticks(NamedTuple):
    feeding: Floats
    inner_v: Floats  # behind the battery's resistance
    limit_v: Floats  # that the chargers hold it to
    grid_charging: Floats


class Battery:
    """All that one day hands to the next."""

    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        cell = CHEMISTRIES[plant.chemistry]
        points = np.where(CHARGE_POINTS > 0.9, 1 - (1 - CHARGE_POINTS) * plant.knee, CHARGE_POINTS)
        resting_v = plant.cells * np.interp(np.linspace(0, 1, TABLE_STEPS + 1), points, cell.resting_v)
        self.resting_v: list[float] = resting_v.tolist()
        self.slopes_v: list[float] = (np.gradient(resting_v) * TABLE_STEPS).tolist()
        self.volts = middle_v = self.resting_v[TABLE_STEPS // 2]
        self.pump_amps = plant.pump_watts / middle_v
        self.ohms, self.slow_ohms, self.surface_ohms = (
            share * middle_v / self.pump_amps for share in (plant.sag, plant.slow_sag, plant.surface_charge)
        )
        self.absorption_v = plant.cells * cell.absorption_v
        self.float_v = min(plant.cells * cell.float_v * plant.float_share, self.absorption_v)
        # As an installer would set them: far enough apart that the pump's own sag cannot flip the switch back.
        drop_v = (plant.sag + plant.slow_sag) * middle_v
        self.off_v = self.resting_v[int(plant.off_charge * TABLE_STEPS)] - drop_v
        on_v = self.resting_v[int(plant.on_charge * TABLE_STEPS)] + drop_v / 2
        self.on_v = min(max(on_v, self.off_v + plant.min_hysteresis * drop_v), 0.99 * self.absorption_v)
        self.charge = plant.start_charge
        self.slow_v = self.surface_v = self.absorbed_s = self.waited_s = self.grid_s = 0.0
        self.wanted = plant.control in ("voltage", "charge", "reserve") and self.charge > plant.on_charge
        self.feeding = self.grid_charging = False

    def run(self, tick_s: float, supply_watts: Floats, load_watts: Floats, forced: Floats) -> Ticks:
        # This loop is most of the simulator's time, so all that it needs is local.
        plant, resting_v, slopes_v, ohms = self.plant, self.resting_v, self.slopes_v, self.ohms
        settle, fade = (1 - math.exp(-tick_s / lasting_s) for lasting_s in (plant.slow_sag_s, plant.surface_s))
        tick_ohms, surface_ohms = settle * self.slow_ohms, fade * self.surface_ohms
        charge_an_amp = tick_s / (HOUR_S * plant.capacity_h * self.pump_amps)
        max_amps, least_v = plant.max_charge_ratio * self.pump_amps, resting_v[0] / 2
        absorption_s, until, reserve = plant.absorption_h * HOUR_S, plant.grid_charge_until, plant.control == "reserve"
        charge, volts, slow_v, surface_v = self.charge, self.volts, self.slow_v, self.surface_v
        feeding, charging = self.feeding, self.grid_charging
        rows: list[float] = []
        hold: float | None = None
        # The switch sees a change of sun at once, not a tick later.
        lifts_v = np.diff(supply_watts, prepend=supply_watts[0]) * ohms / volts
        columns = supply_watts, load_watts, self.grid_amps(load_watts), forced, lifts_v
        for supply, load, grid_amps, force, lift_v in zip(*(column.tolist() for column in columns), strict=True):
            wanted = self._switch(tick_s, volts + lift_v, charge, supply > load)
            if force == HOLD:
                force = hold = (0.0 if feeding and volts < 0.985 * self.float_v else FREE) if hold is None else hold
            else:
                hold = None
            feeding = wanted if force == FREE else force > 0 and charge > (0.03 if feeding else 0.3)
            if feeding or reserve:
                charging = not (feeding or force == FREE)
            else:
                charging = charge <= (until if charging else until - 0.03)

            limit_v = self.absorption_v if self.absorbed_s < absorption_s else self.float_v
            place = int(charge * TABLE_STEPS)
            inner_v = resting_v[place] + slow_v + surface_v
            rows += feeding, inner_v, limit_v, charging
            if feeding:
                amps = (supply - load) / volts
            elif reserve and not charging:
                amps = supply / volts if supply < 0 else 0.0  # what sun there is goes to the load
            else:
                amps = supply / volts + grid_amps * charging
            room_amps = (limit_v - inner_v) / (ohms + tick_ohms + surface_ohms + slopes_v[place] * charge_an_amp)
            if room_amps < amps:
                self.absorbed_s += tick_s
                amps = min(amps, max(room_amps, -load / volts if feeding and plant.float_drains else 0.0))
            elif amps < 0 and charge < 0.85:
                self.absorbed_s = 0.0
            if amps > max_amps:
                amps = max_amps
            slow_v += tick_ohms * amps - settle * slow_v
            surface_v += (surface_ohms * amps * charge if amps > 0 else 0.0) - fade * surface_v
            volts = resting_v[place] + slow_v + surface_v + ohms * amps
            if volts < least_v:
                volts = least_v
            charge += amps * charge_an_amp
            if not 0 <= charge <= 1:
                charge = float(charge > 1)
        self.charge, self.volts, self.slow_v, self.surface_v = charge, volts, slow_v, surface_v
        self.feeding, self.grid_charging = feeding, charging
        return Ticks(*np.array(rows).reshape(-1, 4).T)

    def grid_amps(self, load_watts: Floats) -> Floats:
        """What the grid's charger can give beside that load."""
        plant = self.plant
        spare = plant.grid_charge_ratio - plant.grid_charge_sharing * (load_watts / plant.pump_watts - 1)
        amps: Floats = self.pump_amps * np.clip(spare, 0, plant.grid_charge_ratio)
        return amps

    def _switch(self, tick_s: float, volts: float, charge: float, sun_covers_load: bool) -> bool:
        """Whether the transfer switch, left to itself, is on the battery."""
        plant, wanted = self.plant, self.wanted
        if plant.control == "voltage":
            due = volts < self.off_v if wanted else volts > self.on_v
        elif plant.control == "charge":
            due = charge < plant.off_charge if wanted else charge > plant.on_charge
        elif plant.control == "reserve":
            due = wanted != (sun_covers_load or charge > plant.off_charge + (0 if wanted else 0.02))
        else:
            return False
        self.grid_s = 0.0 if wanted else self.grid_s + tick_s
        self.waited_s = self.waited_s + tick_s if due or self.grid_s > plant.longest_grid_s else 0.0
        if self.waited_s > plant.switch_delay_s:
            self.wanted, self.waited_s = not wanted, 0.0
        return self.wanted
