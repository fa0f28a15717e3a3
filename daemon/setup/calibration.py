"""What the wiring check concludes from a multimeter, a moment of no current, and the pump switched over and back."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from ...drivers.errors import InputError
from ...drivers.reading import UNSIGNED, Measures, Reading, signed_amps
from ...drivers.sensor import SensorSettings

METER_ACCURACY = 0.005  # a smaller difference is as likely the multimeter's
MAX_GAIN_ERROR = 0.1
MAX_ZERO_AMPS = 1.0
MIN_STEP_AMPS = 0.3
MIN_STEP_OVER_NOISE = 4
MAX_STEP_MISMATCH = 0.3
INVERTER_EFFICIENCY = 0.89  # usual for a small one; a shunt at the battery cannot measure it

Hold = Sequence[Reading]  # readings from while nothing was changed


class Correction(NamedTuple):
    """To go on top of the calibration that the readings were taken with."""

    voltage_factor: float = 1.0
    zero_amps: float = 0.0
    reverse: bool = False

    def applied(self, reading: Reading, measures: Measures) -> Reading:
        """A reading from a sampler with `keep_sign`, as the daemon will give it once this correction is saved."""
        current = (reading.current - self.zero_amps) * (-1 if self.reverse else 1)
        return Reading(reading.time_s, reading.voltage * self.voltage_factor, signed_amps(current, measures))

    def changes(self, old: SensorSettings) -> dict[str, float | bool]:
        """The sensor keys that need a new value."""
        new = {
            "voltage_gain": old.voltage_gain * self.voltage_factor,
            "voltage_offset": old.voltage_offset * self.voltage_factor,
            "current_offset": old.current_offset - self.zero_amps * (-1 if old.invert_current else 1),
        }
        changes = {key: float(f"{value:.5g}") for key, value in new.items() if value != getattr(old, key)}
        return changes | ({"invert_current": not old.invert_current} if self.reverse else {})


def volts(hold: Hold) -> float:
    return median(reading.voltage for reading in hold)


def amps(hold: Hold) -> float:
    return median(reading.current for reading in hold)


def voltage_factor(hold: Hold, meter_v: float) -> float:
    factor = meter_v / volts(hold)
    if not abs(factor - 1) <= MAX_GAIN_ERROR:
        raise InputError(
            f"the sensor reads {volts(hold):.2f} V and the multimeter {meter_v:g} V, too far apart to calibrate. "
            "Check the voltage lead, the sensor's units and any `divider_ratio`"
        )
    return factor if abs(factor - 1) > METER_ACCURACY else 1.0


def zero_amps(hold: Hold) -> float:
    if abs(amps(hold)) > MAX_ZERO_AMPS:
        raise InputError(
            f"{amps(hold):+.2f} A is too much for a sensor's offset. Something still charges or draws, "
            "or a sense wire is loose"
        )
    return amps(hold)


def pump_step_amps(grid: Hold, battery: Hold, grid_again: Hold, measures: Measures) -> float:
    """How the current moves when the battery takes the pump. Both switches must agree, or it may have been a cloud."""
    holds = (grid, battery, grid_again)
    if len({reading[1:] for hold in holds for reading in hold}) == 1:
        raise InputError("the reading is frozen: not a digit moved as the pump switched. Restart the sensor")
    over, back = amps(battery) - amps(grid), amps(battery) - amps(grid_again)
    noise = max(median(abs(reading.current - amps(hold)) for reading in hold) for hold in holds)
    seen = f"the current moved by {over:+.2f} A and then by {0 - back:+.2f} A"
    if max(abs(over), abs(back)) < max(MIN_STEP_AMPS, MIN_STEP_OVER_NOISE * noise):
        hidden = "Sunshine can hide it from this sensor, so try at dusk. " if measures in UNSIGNED else ""
        raise InputError(
            f"{seen}, too little for a pump. {hidden}Check that the pump runs, that no wire bypasses the shunt, "
            "and the shunt's size in the config"
        )
    if abs(over - back) > MAX_STEP_MISMATCH * max(abs(over), abs(back)):
        raise InputError(f"{seen}, which do not match. Try again in steady light, or after dark")
    return (over + back) / 2
