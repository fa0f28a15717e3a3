from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stores import START_S, at, fill

from pondpower.daemon.access import open_store
from pondpower.daemon.config import Pump
from pondpower.daemon.reports.savings import report
from pondpower.daemon.store import (
    checkpoint,
    corrections,
    counters,
    drafts,
    flips,
    labels,
    samples,
    summaries,
    thinning,
    timeline,
)
from pondpower.daemon.store.blocks import Samples, pack, unpack
from pondpower.daemon.store.checkpoint import Checkpoint, SampleBatch
from pondpower.daemon.store.database import FILE_NAME, connect, transaction
from pondpower.drivers.errors import ConfigError
from pondpower.drivers.reading import State

rows = st.tuples(
    st.integers(1, 2_000_000),
    st.integers(-1000, 1_000_000),
    st.integers(-2_000_000, 2_000_000),
    st.integers(-1, 1),
    st.integers(0, 100),
)


def as_samples(drawn):
    table = np.array(drawn, np.int64).T.copy()
    table[0] = START_S * 1000 + np.cumsum(table[0])
    return Samples(table)


@given(st.lists(rows, min_size=1, max_size=80))
def test_packing_loses_nothing(drawn):
    assert np.array_equal(unpack(pack(as_samples(drawn))).table, as_samples(drawn).table)


@given(st.lists(rows, min_size=2, max_size=60), st.integers(1, 9), st.integers(0, 59), st.integers(0, 59))
def test_the_store_is_the_same_however_samples_arrive(tmp_path_factory, drawn, size, first, last):
    made, gap_s = as_samples(drawn), 1000
    with closing(connect(tmp_path_factory.mktemp("store") / FILE_NAME)) as db:
        db.execute("PRAGMA synchronous = OFF")
        for start in range(0, len(made), size):
            with transaction(db):
                samples.add(db, made[start : start + size], 1, gap_s)
        assert np.array_equal(samples.read(db).table, made.table)
        first, last = sorted((first % len(made), last % len(made)))
        assert np.array_equal(samples.read(db, made.times[first], made.times[last]).table, made[first:last].table)
        for width_s in summaries.WIDTHS_S:
            totals = "SELECT sum(count), sum(sum_ma), max(max_mv) FROM summaries WHERE width_ms = ?"
            assert db.execute(totals, (width_s * 1000,)).fetchone() == (
                len(made),
                made.milliamps.sum(),
                made.millivolts.max(),
            )
        states = np.where(np.diff(made.time_ms) <= gap_s * 1000, made.detected[:-1], -1)
        assert np.array_equal(timeline.corrected(db).at(made.times[:-1]), states)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 12), st.integers(0, 1)), max_size=12))
def test_later_stretches_cover_earlier_ones(drawn):
    painted = np.full(45, -1)
    for start, length, state in drawn:
        painted[start : start + length] = state
    made = timeline.Timeline.of([(start, start + length, state) for start, length, state in drawn])
    assert np.array_equal(made.at(np.arange(45)), painted)
    assert made.seconds(State.BATTERY, [0, 9, 45]) == pytest.approx([sum(painted[:9] == 1), sum(painted[9:] == 1)])


def test_a_day_of_large_values_does_not_overflow(db):
    times = START_S + np.arange(86400.0)
    full = np.ones(len(times))
    with transaction(db):
        counters.count_battery(db, samples.add(db, Samples.of(times, 50 * full, -100 * full, full, full), 1, 5), 5)
    assert db.execute("SELECT sum_mv FROM summaries WHERE width_ms = 86400000").fetchone() == (4_320_000_000,)
    assert counters.battery(db) == (0, pytest.approx(120, abs=0.01))


def test_a_newer_format_is_refused_untouched(tmp_path, db):
    db.execute("PRAGMA user_version = 99")
    with pytest.raises(ConfigError, match="newer pondpower"), open_store(tmp_path):
        pass


def test_the_report_follows_corrections_and_keeps_unknown_time_apart(db, monkeypatch):
    fill(db, 24, battery=[(6, 18)], detected=[(6, 12)])
    fill(db, 48, first_hour=30, run=2)
    pump = Pump(watts=200, tariff=0.08)
    total = report(db, pump).total
    assert (total.battery_hours, total.grid_hours, total.unknown_hours) == pytest.approx((6, 36, 6), abs=0.01)
    labels.append(db, "cli", "stretch", [(at(12), at(18), 1)])
    total = report(db, pump).total
    assert (total.battery_kwh, total.grid_kwh, total.saved) == pytest.approx((2.4, 6, 0.192), rel=0.001)
    assert report(db, pump, at(10), at(20)).total.battery_hours == pytest.approx(8)
    assert report(db, Pump()).total.battery_kwh is None


def test_seasonal_watts_set_the_savings_and_the_break_even_date(db):
    days = 365
    fill(db, days * 24, battery=[(day * 24, day * 24 + 12) for day in range(days)], interval_s=4 * 3600)
    watts = [100, 100, *[200] * 8, 100, 100]
    a_year = (245 * 0.2 + 120 * 0.1) * 12 * 0.08
    found = report(db, Pump(watts=watts, tariff=0.08, system_cost=3 * a_year))
    assert found.total.saved == pytest.approx(a_year, rel=0.005)
    assert abs((found.break_even - found.break_even.replace(2029, 6, 1)).days) < 5
    assert report(db, Pump(watts=watts, tariff=0.08, system_cost=1e9)).break_even is None
    assert report(db, Pump(watts=watts, tariff=0.08, system_cost=1)).break_even.month == 6


def test_thinning_goes_by_size_and_keeps_what_matters(db):
    made = fill(db, 400, battery=[(6, 18)], interval_s=5)
    labels.append(db, "web", "stretch", [(at(30), at(32), 0)])
    labels.append(db, "truth", "stretch", [(at(40), at(50), 0)])
    before, size = report(db, Pump()), thinning.size_bytes(db)
    assert not thinning.thin(db, size)
    while thinning.thin(db, size * 0.75):
        pass
    assert size * 0.7 < thinning.size_bytes(db) <= size * 0.75
    for start, end in ((5.95, 6.05), (17.95, 18.05), (30, 32), (300, 400)):
        kept = made[(made.times >= at(start)) & (made.times < at(end))]
        assert np.array_equal(samples.read(db, at(start), at(end)).table, kept.table)
    assert not len(samples.read(db, at(8), at(16))) and not len(samples.read(db, at(41), at(49)))
    assert report(db, Pump()) == before and len(flips.between(db)) == 2


def test_a_correction_moves_only_its_own_runs(db):
    earlier = fill(db, 3, run=1)
    later = fill(db, 5, first_hour=2, battery=[(3, 4)], run=7)
    with transaction(db):
        corrections.correct(db, corrections.ClockStep(7, 7, 960 * 3600, True), 0)
    assert np.array_equal(samples.read(db, 0, at(24)).table, earlier.table)
    assert np.array_equal(samples.read(db, at(24)).times, later.times + 960 * 3600)
    assert [flip.time_s for flip in flips.between(db)] == [at(963), at(964)]
    counts = db.execute("SELECT count FROM summaries WHERE width_ms = 86400000 ORDER BY start_ms").fetchall()
    assert counts == [(len(earlier),), (len(later),)]


def test_a_damaged_block_costs_only_its_own_samples(db):
    made = fill(db, 3)
    db.execute("UPDATE blocks SET data = x'00' WHERE id = 2")
    assert len(samples.read(db)) == len(made) * 2 / 3


def test_flip_ids_never_go_back():
    ahead = flips.first_live_id(0) + 10**9
    assert len({flips.first_live_id(ahead) for _ in range(5)}) == 5 and flips.first_live_id(ahead) > ahead


def test_the_longest_whole_draft_is_taken_in_once(tmp_path):
    made = as_samples([(1000, 26000, -row, 1, 99) for row in range(300)])
    with open_store(tmp_path) as db:
        checkpoint.commit(db, SampleBatch(made[:100], 1, 5, True, Checkpoint(serial="a")))

    def stored_after(*ends, torn=None):
        for turn, end in enumerate(ends):
            batch = SampleBatch(made[100:end], 1, 5, True, Checkpoint(follows="a", serial=f"b{turn}"))
            drafts.save(tmp_path / drafts.NAMES[turn % 2], batch)
        if torn:
            (tmp_path / torn).write_bytes((tmp_path / torn).read_bytes()[:-9])
        with open_store(tmp_path) as db:
            return samples.read(db).table

    assert np.array_equal(stored_after(300, 200, 150, 250, torn=drafts.NAMES[1]), made[:150].table)
    assert np.array_equal(stored_after(200), made[:150].table)  # it no longer follows what is stored
    assert not list(tmp_path.glob("*draft*"))


def test_the_last_live_sample_is_known_just_after_an_hour_is_merged(db):
    for first_hour, hours in ((0, 0.25), (0.25, 0.5), (0.5, 1.5)):
        fill(db, hours, first_hour=first_hour)
    assert samples.last_live_s(db) == at(1.5) - 10
