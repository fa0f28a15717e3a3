from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pondpower.drivers.reading import Reading
from pondpower.drivers.sensor import Dropped
from pondpower.drivers.simulator.readings import simulate
from pondpower.drivers.simulator.sites import random_plant
from pondpower.drivers.wild import WildFilter, wild_rows

USUAL = (25.6, -6.4)
WILD = [(655.35, -327.68), (655.35, -6.4), (0, -6.4), (2.56, -6.4), (51.2, -6.4), (25.6, -327.68), (25.61, 64)]


def sift(pairs):
    """For each reading, the numbers of the readings that it lets through."""
    wild_filter = WildFilter()
    settled = [wild_filter.sift(Reading(number, *pair)) for number, pair in enumerate(pairs)]
    return [[item.time_s for item in items if isinstance(item, Reading)] for items in settled]


@pytest.mark.parametrize("wild", WILD)
@pytest.mark.parametrize("count", [1, 4])
def test_a_few_wild_readings_are_dropped(wild, count):
    pairs = [USUAL, *[wild] * count, USUAL]
    assert sift(pairs) == [[0], *[[]] * count, [count + 1]]
    assert wild_rows(*np.transpose(pairs)).tolist() == [False, *[True] * count, False]


def test_a_wild_first_reading_is_dropped():
    assert sift([WILD[0], USUAL]) == [[], [1]]


@pytest.mark.parametrize(
    "pairs",
    [
        [(26.8, 0), USUAL, (26.8, 0)],
        [(28.4, 20), (28.4, -20)],
        [(12.4, 0), (8.9, -140), (11.6, -25)],
        [(52.0, -1), (51.2, -110), (52.0, -1)],
    ],
    ids=["a switch", "with no sag", "an inrush on a weak battery", "a kettle"],
)
def test_real_changes_pass_at_once(pairs):
    assert sift(pairs) == [[number] for number in range(len(pairs))]


@pytest.mark.parametrize("lasting", [(0, -6.4), (51.2, -6.4), (25.6, -90)])
def test_a_leap_that_lasts_is_handed_on_whole(lasting):
    assert sift([USUAL, *[lasting] * 6]) == [[0], [], [], [], [], [1, 2, 3, 4, 5], [6]]


@pytest.mark.parametrize("wild", [[(655.35, -6.4)], [(25.6, -327.68)], [(60, 1), (300, 1), (0, 1)]])
def test_a_stuck_register_or_a_run_of_garbage_is_never_believed(wild):
    assert not any(sift([USUAL, *wild * 20])[1:])


def test_a_battery_of_high_voltage_is_believed():
    assert sift([(400 + number / 10, -2) for number in range(6)])[-2:] == [[0, 1, 2, 3, 4], [5]]


def test_simulated_sites_lose_nothing():
    for plant in map(random_plant, range(15)):
        day = simulate(replace(plant, interval_s=max(plant.interval_s, 10), glitches_a_day=0), 1)
        assert sift(zip(day.volts.tolist(), day.amps.tolist(), strict=True)) == [[row] for row in range(len(day))]


@given(st.lists(st.sampled_from([USUAL, *WILD]) | st.tuples(st.floats(-1, 1000), st.floats(-2000, 2000))))
def test_every_reading_is_passed_in_order_or_counted(pairs):
    wild_filter = WildFilter()
    settled = [item for number, pair in enumerate(pairs) for item in wild_filter.sift(Reading(number, *pair))]
    settled += wild_filter.drop_held()
    assert len(settled) == len(pairs)
    assert all(isinstance(item, Dropped) or item.time_s == number for number, item in enumerate(settled))
