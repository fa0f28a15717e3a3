import json
from dataclasses import replace

import numpy as np
import pytest

from pondpower.drivers.reading import Reading
from pondpower.drivers.simulator.plant import Plant
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.drivers.wiring_check import FROZEN, LOST_LEAD, WiringCheck, impossible_rows

DRAIN = Reading(0, 25.6, -6.4)


def faults(check, recording, sign=1):
    columns = recording.times.tolist(), recording.volts.tolist(), (sign * recording.amps).tolist()
    return [check.see(reading, False) for reading in map(Reading, *columns)]


def jitter_then_repeat(check, amps=-6.4, every=1, interval_s=1):
    """The faults of 300 equal readings, after 300 whose last digit moves in `every` reading."""
    volts = [25.6 + (number // every % 3 + 1) / 100 for number in range(300)] + [25.6] * 300
    return [check.see(Reading(number * interval_s, each, amps), False) for number, each in enumerate(volts)][300:]


def restarted(check, measures="net", **keys):
    return WiringCheck(measures, json.loads(json.dumps(check.memory())), **keys)


@pytest.fixture(scope="module")
def days():
    return simulate(Plant(interval_s=10), 2)


@pytest.fixture
def accusing(days):
    check = WiringCheck("net")
    assert "`invert_current = true`" in faults(check, days[:8640], -1)[-1]
    return check


@pytest.mark.parametrize("measures", ["net", "load", "magnitude", "discharge"])
def test_a_lost_lead_is_a_fault_for_just_as_long_as_it_lasts(measures):
    check = WiringCheck(measures)
    found = [check.see(DRAIN._replace(voltage=volts), False) for volts in (25.6, 0, -0.02, 1.1, 25.6)]
    assert found == [None, LOST_LEAD, LOST_LEAD, LOST_LEAD, None]


@pytest.mark.parametrize(("interval_s", "after_readings"), [(1, 120), (60, 30)])
def test_a_jittering_sensor_that_freezes_is_a_fault_until_it_moves(interval_s, after_readings):
    check = WiringCheck("load")
    assert jitter_then_repeat(check, interval_s=interval_s) == [None] * after_readings + [FROZEN] * (
        300 - after_readings
    )
    assert check.see(DRAIN, True) == restarted(check).see(DRAIN, True) == FROZEN
    assert check.see(DRAIN._replace(voltage=25.61), False) is None
    assert restarted(check).see(DRAIN, True) is None


@pytest.mark.parametrize("keys", [{"amps": 0}, {"every": 5}, {"every": 1000}], ids=["idle", "coarse", "constant"])
def test_repeats_are_no_fault_at_rest_or_on_a_steady_sensor(keys):
    assert not any(jitter_then_repeat(WiringCheck("net"), **keys))


def test_a_reversed_shunt_stays_a_fault_over_a_restart(accusing, days):
    assert all(faults(restarted(accusing), days[8640:], -1))


def test_changing_the_setting_clears_a_reversal_at_once(accusing, days):
    assert not any(faults(restarted(accusing, inverted=True), days[8640:]))
    assert restarted(accusing, "load").see(DRAIN, True) is None


def test_swapping_the_wires_clears_a_reversal(accusing, days):
    draining, hour = 8640 + int(np.argmax(days.amps[8640:] < -3)), 360
    found = faults(restarted(accusing), days[draining:])
    assert found[0] and not any(found[hour:])
    assert faults(accusing, days[draining:])[-1] is None
    assert restarted(accusing).see(DRAIN, True) is None


def test_a_needless_inversion_is_named(days):
    assert "`invert_current = false`" in faults(WiringCheck("net", inverted=True), days, -1)[-1]


def test_only_a_signed_sensor_can_be_reversed(days):
    assert not any(faults(WiringCheck("magnitude"), days, -1))


@pytest.mark.parametrize("memory", [7, "x", [], {"reversed": "yes"}, {"frozen_at": [1]}, {"frozen_at": ["a", None]}])
def test_a_damaged_memory_is_ignored(memory):
    assert WiringCheck("net", memory).memory() == WiringCheck("net").memory()


def test_simulated_sites_raise_no_alarm():
    for seed, measures in enumerate(["net", "net", "load", "magnitude", "discharge"] * 4):
        plant = random_plant(seed, measures)
        day = simulate(replace(plant, interval_s=max(plant.interval_s, 10), glitches_a_day=0), 1)
        assert not any(faults(WiringCheck(measures), day))


def test_the_impossible_rows_of_a_series(days):
    volts, amps = days.volts.copy(), days.amps.copy()
    volts[100:200], volts[300], amps[400] = 0, 655.35, -327.68
    assert np.flatnonzero(impossible_rows(volts, amps)).tolist() == [*range(100, 200), 300, 400]
    assert not len(impossible_rows(volts[:0], amps[:0]))
