import csv
import io
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stores import at, fill

from pondpower.daemon.config import Pump
from pondpower.daemon.learning import settling
from pondpower.daemon.learning.dataset import read_periods
from pondpower.daemon.learning.settling import settle_history
from pondpower.daemon.reports.exports import export
from pondpower.daemon.reports.imports import import_days
from pondpower.daemon.reports.savings import report
from pondpower.daemon.reports.self_check import self_check
from pondpower.daemon.store import corrections, hindsight, labels, samples, thinning, timeline
from pondpower.daemon.store.blocks import Samples
from pondpower.daemon.store.database import transaction
from pondpower.daemon.store.timeline import Timeline
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate

SPELLS = [(day * 24 + 6, day * 24 + 18) for day in range(3)]


def rows(data_dir, what, *range_s):
    return list(csv.DictReader(io.StringIO(b"".join(export(data_dir, what, *range_s)).decode())))


def test_the_report_follows_hindsight_under_the_labels_and_the_log_keeps_all_three(db, tmp_path):
    fill(db, 72, battery=SPELLS, detected=[*SPELLS, (20, 22)])
    assert report(db, Pump()).total.battery_hours == 38
    settle_history(db, "net", time.time())
    assert report(db, Pump()).total.battery_hours == 36 and not timeline.labelled(db).stretches()
    labels.append(db, "cli", "stretch", [(at(21), at(22), 1)])
    assert report(db, Pump()).total.battery_hours == 37
    shown = [rows(tmp_path, "samples", at(hour), at(hour) + 1)[0] for hour in (20, 21)]
    assert [(row["detected"], row["state"], row["hindsight"]) for row in shown] == [
        ("battery", "", "grid"),
        ("battery", "battery", "grid"),
    ]
    assert [row["hindsight"] for row in rows(tmp_path, "flips")] == ["agrees"] * 2 + ["disagrees"] * 2 + ["agrees"] * 4


def test_it_checks_itself_against_hindsight_or_else_the_truth_topic(db):
    fill(db, 72, battery=SPELLS, detected=[*SPELLS, (20, 21)])
    assert self_check(db) is None
    settle_history(db, "net", time.time())
    assert "differed from hindsight for 20 minutes a day. That is pondpower checking" in self_check(db).sentence()
    labels.append(db, "truth", "stretch", [(at(48), at(54.1), 0), (at(54.1), at(66), 1), (at(66), at(72), 0)])
    assert self_check(db).sentence().endswith("differed from your truth topic for 6 minutes a day.")


def test_a_fast_sensor_s_switch_is_put_on_its_very_sample_and_a_gap_stays_unknown(db):
    start_s, end_s = at(6) + 2, at(18) + 3
    fill(db, 20, battery=[(6 + 2 / 3600, 18 + 3 / 3600)], detected=[], interval_s=1)
    fill(db, 26, first_hour=22, interval_s=1)
    settle_history(db, "net", at(25))
    assert timeline.settled(db).stretches() == [
        (at(0), start_s, 0),
        (start_s, end_s, 1),
        (end_s, at(20) - 0.999, 0),
        (at(22), at(25), 0),
    ]


def test_only_new_days_and_those_just_before_them_are_settled_again(db, monkeypatch):
    fill(db, 240, battery=SPELLS, interval_s=60)
    settle_history(db, "net", time.time())
    before = hindsight.bases(db)
    fill(db, 250, first_hour=240, interval_s=60)
    settle_history(db, "net", time.time())
    changed = [day - min(before) for day, basis in hindsight.bases(db).items() if before.get(day) != basis]
    assert changed == [8, 9, 10]
    monkeypatch.setattr(settling, "settle", None)
    settle_history(db, "net", time.time())


def test_what_is_settled_outlives_thinning_and_moves_with_a_corrected_clock(db, monkeypatch):
    fill(db, 72, battery=SPELLS, detected=[], interval_s=60)
    settle_history(db, "net", time.time())
    with transaction(db):
        corrections.correct(db, corrections.ClockStep(1, 1, 10 * 86400, True), 0)
    assert not timeline.settled(db).stretches()
    settle_history(db, "net", time.time())
    monkeypatch.setattr(thinning, "SPARED_BLOCKS", 10)
    thinning.thin(db, 1)
    fill(db, 320, first_hour=312, interval_s=60)
    settle_history(db, "net", time.time())
    assert report(db, Pump()).total.battery_hours == 36


def test_an_import_from_another_kind_of_sensor_is_not_read_as_this_one(db, tmp_path):
    pond = simulate(replace(POND, measures="load", interval_s=60), 2)
    import_days(tmp_path, tmp_path / "log", iter([replace(pond, states=pond.states * 0 - 1)]), "load")
    settle_history(db, "magnitude", time.time())
    assert not timeline.settled(db).stretches()
    settle_history(db, "load", time.time())
    assert (timeline.settled(db).at(pond.times) == pond.states).mean() == pytest.approx(1, abs=0.01)


STRETCHES = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9), st.integers(0, 1)), max_size=6)


@given(STRETCHES, STRETCHES)
def test_timelines_are_compared_moment_by_moment(ones, others):
    one, other = (
        Timeline.of([(start, start + length, state) for start, length, state in some]) for some in (ones, others)
    )
    times_s = np.arange(-1, 41) + 0.5
    own, theirs = one.at(times_s), other.at(times_s)
    assert np.array_equal(one.where_unlike(other).at(times_s), np.where(own + theirs == 1, own, -1))
    assert np.array_equal(one.outside(other).at(times_s), np.where(theirs < 0, own, -1))
    assert one.known_s(-1, 41) == (own >= 0).sum()


@pytest.mark.parametrize(("was", "settled_again"), [("magnitude", True), ("net", False)])
def test_a_corrected_kind_of_sensor_settles_the_past_again_and_a_new_sensor_does_not(db, was, settled_again):
    pond = simulate(replace(POND, measures=was, interval_s=60), 3)
    with transaction(db):
        samples.add(db, Samples.of(pond.times, pond.volts, pond.amps, pond.states * 0, pond.states * 0), 1, 300)
    settle_history(db, "net", time.time())
    before = hindsight.bases(db)
    settle_history(db, "magnitude", time.time())
    assert (hindsight.bases(db) != before) == settled_again == bool(read_periods(db, "magnitude"))
    assert (timeline.settled(db).at(pond.times) == pond.states).mean() > 0.95
