"""The forecast and the alarm for a stopped pump, given the true states."""

from dataclasses import replace

import numpy as np
import pytest
from plain_pond import PLANT, evening_s, jammed, switches_s, until, week

from pondpower.drivers.durations import DAY_S, HOUR_S
from pondpower.drivers.simulator.battery import Battery
from pondpower.drivers.simulator.plant import START_S
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.forecast.minutes import Minute, MinuteMeans
from pondpower.models.forecast.routine import Routine
from pondpower.models.forecast.stopped_pump import StopDetector
from pondpower.models.forecast.to_grid import FileForecaster, predict


def columns(pond):
    return pond.times, pond.volts, pond.amps, pond.states


def follow(pond):
    """The routine at the end, and each stop that was found."""
    routine, stops = Routine("net"), set()
    watch = StopDetector(routine)
    for _, minute in MinuteMeans().run(*columns(pond)):
        routine.add(minute)
        watch.update()
        stops.add(watch.stop)
    return routine, stops - {None}


@pytest.fixture(scope="module")
def forecasts():
    return FileForecaster("net").run(*columns(week()))


@pytest.mark.parametrize(("measures", "amps", "rise"), [("net", -2, 8), ("magnitude", -4, 4)])
def test_a_minute_is_the_same_by_reading_and_by_block(measures, amps, rise):
    rows = [(60, 25, -6, 1), (90, 27, 2, 0), (120, 26, 0, 0)]
    means = MinuteMeans(measures)
    assert [means.step(*row) for row in rows] == [None, None, Minute(1, 26, amps, 0, rise)]
    assert MinuteMeans(measures).run(*np.array(rows, float).T) == [(2, Minute(1, 26, amps, 0, rise))]


def test_the_forecast_is_within_minutes_from_the_fifth_day(forecasts):
    due_s = switches_s()[switches_s() > START_S + 4 * DAY_S]
    misses_s = [abs(forecasts[np.searchsorted(week().times, due_s - hours * HOUR_S)] - due_s) for hours in (1, 2, 3)]
    assert np.median(misses_s) < 300 and np.max(misses_s) < 1800


def test_it_says_nothing_on_the_grid_or_before_a_first_cut_off(forecasts):
    assert np.isnan(forecasts[(week().states == 0) | (week().times < switches_s()[0])]).all()


def test_it_uses_no_later_reading_and_no_block_size(forecasts):
    pond, forecaster = until(evening_s()), FileForecaster("net")
    parts = [forecaster.run(*columns(pond[start : start + 1001])) for start in range(0, len(pond), 1001)]
    np.testing.assert_array_equal(np.concatenate(parts), forecasts[: len(pond)])


def test_a_large_battery_that_has_filled_should_last_the_night():
    large = replace(PLANT, capacity_h=20, panel_ratio=6, cloudiness=0.01, interval_s=60, start_charge=0.9)
    dull = simulate(replace(large, panel_ratio=0.01), 1)  # shows where its cut-off is
    bright = simulate(replace(large, start_charge=large.off_charge), 3.8, START_S + DAY_S)
    routine, _ = follow(dull.join([dull, bright]))
    assert predict(routine, routine.recent.last) == (None, True)


def test_a_healthy_week_shows_the_cut_off_and_no_stop():
    routine, stops = follow(week())
    assert routine.cut_off.volts == pytest.approx(Battery(PLANT).off_v, abs=0.03)
    assert not stops


def test_a_jam_is_found_within_ten_minutes():
    _, (stop,) = follow(jammed())
    assert stop.time_s == pytest.approx(evening_s(), abs=60)
    assert stop.volts == pytest.approx(until(evening_s()).volts[-1], abs=0.03)
    assert stop.is_cut_off and stop.usual_v == pytest.approx(Battery(PLANT).off_v, abs=0.03)


def test_a_short_pause_is_no_stop():
    pause = jammed(3)
    later = until(evening_s() + 900)[len(pause) :]
    assert not follow(pause.join([pause, later]))[1]
