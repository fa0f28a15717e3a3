import numpy as np
import pytest

from pondpower.drivers.polarity import PolarityCheck, is_reversed
from pondpower.drivers.reading import Reading
from pondpower.drivers.simulator.plant import Plant
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant


@pytest.fixture(scope="module")
def day():
    return simulate(Plant(interval_s=10), 1)


def test_a_day_tells_a_reversed_series_from_an_upright_one(day):
    assert is_reversed(day.times, day.volts, -day.amps)
    assert not is_reversed(day.times, day.volts, day.amps)


@pytest.mark.parametrize("rows", [0, 1, 100])
def test_a_short_series_is_not_accused(day, rows):
    assert not is_reversed(day.times[:rows], day.volts[:rows], -day.amps[:rows])


def test_missing_values_and_a_lost_lead_are_passed_over(day):
    volts, amps = day.volts.copy(), -day.amps
    volts[::7], amps[::11] = 0, np.nan
    assert is_reversed(day.times, volts, amps)


def test_no_upright_site_is_accused_and_most_reversed_ones_are():
    sites = [simulate(plant, 2) for plant in map(random_plant, range(30)) if plant.interval_s >= 5]
    assert not any(is_reversed(site.times, site.volts, site.amps) for site in sites)
    assert np.mean([is_reversed(site.times, site.volts, -site.amps) for site in sites]) > 0.7


def test_an_offset_that_hides_a_trickle_charge_is_no_reversal():
    times = np.arange(0, 86400, 10.0)
    assert not is_reversed(times, np.linspace(24, 29, len(times)), np.full(len(times), -1.0))


def test_a_steady_drain_of_the_right_sign_clears_it_in_twenty_minutes():
    check = PolarityCheck(reversed_before=True)
    for second in range(0, 1300, 10):
        assert check.reversed or second > 1200
        check.see(Reading(second, 26 - 0.3 * second / 3600, -6.4))
    assert not check.reversed
