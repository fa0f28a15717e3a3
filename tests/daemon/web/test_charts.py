"""A chart shows the samples that are there, and nothing where there are none."""

import time

import numpy as np
import pytest
from stores import at, fill

from pondpower.daemon.reports import charts
from pondpower.daemon.store import labels, thinning
from pondpower.daemon.web import drawing
from pondpower.drivers.reading import State


@pytest.fixture
def london(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "GMT0BST,M3.5.0/1,M10.5.0")
        time.tzset()
        yield
    time.tzset()


def test_a_short_range_is_the_samples_themselves(db):
    made = fill(db, 1, battery=[(0.5, 1)])
    chart = charts.chart(db, at(0), at(1))
    assert (chart.readings, chart.column_s, len(chart.breaks)) == (360, 0, 0)
    assert (chart.times_s == made.times).all() and (chart.amps == made.milliamps / 1000).all()


@pytest.mark.parametrize("hours", [24, 7 * 24, 30 * 24, 365 * 24])
def test_any_range_keeps_the_extremes_in_a_bounded_number_of_columns(db, hours):
    made = fill(db, 24, battery=[(5, 5.005)])
    chart = charts.chart(db, at(0), at(hours))
    assert chart.readings == len(made) and len(chart.times_s) <= charts.COLUMNS + 1
    assert (chart.amps.min(), chart.volts.max()) == (made.milliamps.min() / 1000, made.millivolts.max() / 1000)
    assert chart.amps[1].mean() == pytest.approx(made.milliamps.mean() / 1000, abs=0.001)


@pytest.mark.parametrize("hours", [24, 7 * 24, 30 * 24])
def test_a_gap_breaks_the_line_and_is_not_shaded(db, hours):
    fill(db, 8)
    fill(db, 24, first_hour=16, run=2)
    chart = charts.chart(db, at(0), at(hours))
    (after,) = chart.breaks
    assert chart.times_s[after - 1] < at(8) and chart.times_s[after] >= at(16)
    assert drawing.trace(chart, chart.volts, 1).line.count("M") == 2
    assert chart.shading.grid.round(6).tolist() == [1, 0, 1, 0] and not chart.shading.battery.any()


def test_a_slow_log_beside_a_fast_one_breaks_only_where_they_meet(db):
    fill(db, 6, interval_s=300)
    fill(db, 12, first_hour=6, run=2)
    assert charts.chart(db, at(0), at(12)).breaks.tolist() == [72]


def test_shading_follows_labels(db):
    fill(db, 4)
    labels.append(db, "web", "stretch", [(at(1), at(2), State.BATTERY)])
    chart = charts.chart(db, at(0), at(3))
    assert chart.shading.bounds_s.tolist() == [at(0), at(1), at(2), at(3)]
    assert chart.shading.battery.tolist() == chart.labelled.battery.tolist() == [0, 1, 0]
    assert (
        drawing.areas(chart, chart.shading)["battery"]
        == "M0 2000 0 2000 667 2000 667 0 1333 0 1333 2000 2000 2000 2000 2000 "
    )


def test_too_many_switches_become_shares(db):
    fill(db, 121, battery=[(hour, hour + 0.25) for hour in range(121)], interval_s=60)
    shading = charts.chart(db, at(0), at(120)).shading
    assert not shading.exact and np.allclose(shading.battery, 0.25, atol=0.01)


def test_thinned_time_is_drawn_from_summaries_but_a_flip_from_its_samples(db):
    fill(db, 110, battery=[(2, 3)], interval_s=60)
    thinning.thin(db, 0)
    whole, close = charts.chart(db, at(0), at(4)), charts.chart(db, at(1.95), at(2.05))
    assert (whole.readings, whole.column_s, len(whole.breaks)) == (240, 600, 0)
    assert (close.readings, close.column_s) == (6, 0)


def test_times_are_local_through_a_change_of_the_clocks(db, london):
    change_s = 1_774_746_000  # 01:00 UTC on 29 March 2026
    chart = charts.chart(db, change_s - 2 * 3600, change_s + 2 * 3600)
    assert list(drawing.time_marks(chart)) == [(0, "23:00"), (25, "29 Mar"), (50, "02:00"), (75, "03:00")]
    assert drawing.values(chart)["offsets"] == [[chart.since_s, 0], [change_s, 3600]]
