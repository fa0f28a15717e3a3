"""How far answers reach among clouds, and which steps a rough time snaps to."""

import numpy as np
import pytest
from pages import Visitor, write_config
from stores import at, fill

from pondpower.daemon.labelling import answers
from pondpower.daemon.store import flips, samples
from pondpower.daemon.store.blocks import Samples
from pondpower.daemon.store.database import transaction
from pondpower.drivers.reading import State

GRID, BATTERY = State.GRID, State.BATTERY
PUMP_A = 8


def sunny(db, drops, flips_h, unsigned=False, sun_a=10):
    """A day that goes by `drops` of (start, end, amps), after some nights that show the pump's step."""
    fill(db, -12, first_hour=-24, battery=[(-23, -22), (-21, -20), (-19, -18)])
    times = np.arange(at(0), at(24), 10.0)
    amps = sun_a + np.random.default_rng(0).normal(0, 0.03, len(times))
    for start_h, end_h, drop_a in drops:
        amps -= drop_a * ((times >= at(start_h)) & (times < at(end_h)))
    said = np.searchsorted([at(hour) for hour in flips_h], times, "right") % 2
    with transaction(db):
        if unsigned:
            db.execute("DELETE FROM summaries")
        samples.add(db, Samples.of(times, 26 + amps / 20, abs(amps) if unsigned else amps, said, said), 2, 50)
        for number, hour in enumerate(flips_h):
            flips.add(db, [flips.Flip(11 + number, at(hour), State(1 - number % 2), 26, 0, 1, "m", "gap", 26, 0, 2)])


CLOUDS = [(9, 9.2, 4), (10, 11, 5), (12, 12.1, 3)]


@pytest.mark.parametrize(("flip_id", "verdict", "side"), [(11, "wrong", 1), (12, "already", 0)])
def test_a_false_spell_goes_whole_whatever_the_clouds(db, flip_id, verdict, side):
    sunny(db, CLOUDS, [8, 23])
    assert answers.answer_flip(db, "cli", flip_id, verdict).stretches[side] == (at(8), at(23), GRID)


@pytest.mark.parametrize("flips_h", [[8, 20], [8]])
@pytest.mark.parametrize("pump_a", [PUMP_A, PUMP_A / 2])
@pytest.mark.parametrize("unsigned", [False, True])
def test_it_stops_at_a_real_switch_among_them(db, flips_h, pump_a, unsigned):
    sunny(db, [*CLOUDS, (14, 20 if len(flips_h) > 1 else 24, pump_a)], flips_h, unsigned, sun_a=5 if unsigned else 10)
    assert answers.answer_flip(db, "cli", 11, "wrong").stretches[1] == (at(8), at(14), GRID)


def test_it_stops_at_a_switch_that_only_the_voltage_shows(db):
    times = np.arange(at(0), at(24), 10.0)
    said = (times >= at(8)) & (times < at(20))
    fed = said & (times >= at(14))
    with transaction(db):  # the sensor reads only drains, and the sun covers the pump until 17:00
        samples.add(db, Samples.of(times, 26 - 0.4 * fed, -PUMP_A * (fed & (times > at(17))), said, said), 1, 50)
        flips.add(db, [flips.Flip(1, at(8), BATTERY, 26, 0, 1, "m", "gap", 26, 0, 1)])
        flips.add(db, [flips.Flip(2, at(20), GRID, 26, 0, 1, "m", "switch", 25.6, -PUMP_A, 1)])
    assert answers.answer_flip(db, "cli", 1, "wrong").stretches[1] == (at(8), at(14), GRID)


def test_a_spell_as_long_as_one_deep_cloud_goes_whole(db):
    sunny(db, [*CLOUDS, (8, 13, PUMP_A)], [8, 13])
    assert answers.answer_flip(db, "cli", 11, "wrong").stretches[1] == (at(8), at(13), GRID)


def test_it_reaches_only_an_hour_where_a_switch_is_sure_but_hidden(db):
    sunny(db, [(20, 24, -PUMP_A)], [8, 20])
    assert answers.answer_flip(db, "cli", 11, "wrong").stretches[1] == (at(8), at(9), GRID)


def test_already_stops_at_the_switch_that_the_model_missed(db):
    sunny(db, [*CLOUDS, (6, 20, PUMP_A)], [13, 20])
    assert answers.answer_flip(db, "cli", 11, "already").stretches[0] == (at(6), at(13), BATTERY)


@pytest.mark.parametrize("unsigned", [False, True])
def test_a_time_snaps_only_to_a_step_the_right_way_and_says_so(db, unsigned):
    sunny(db, [(6, 18, PUMP_A)], [], unsigned, sun_a=4)  # unsigned, the current reads 4 A throughout
    label = answers.label_stretch(db, "cli", BATTERY, at(5.9), at(18), at(24))
    assert label.stretches == [(at(6), at(18), BATTERY)] and label.moves == ((at(5.9), at(6)),)
    assert "Moved your time 6 min later" in label.receipt()
    label = answers.label_stretch(db, "cli", GRID, at(5.9), at(17.9), at(24))
    assert label.stretches == [(at(5.9), at(17.9), GRID)] and "Moved" not in label.receipt()


def test_a_time_never_snaps_onto_the_flip_that_is_corrected(db):
    sunny(db, [(6, 18, PUMP_A)], [6, 18])
    assert answers.answer_flip(db, "cli", 11, "moved", at(6.05)).stretches[1].start_s == at(6.05)
    assert answers.label_stretch(db, "cli", BATTERY, at(6.1), at(9), at(24)).stretches[0].start_s == at(6.1)


def test_the_page_says_that_a_time_moved(db, tmp_path):
    sunny(db, [(6, 18, PUMP_A)], [])
    owner = Visitor(write_config(tmp_path))
    assert "Moved your time 6 min later" in owner.post("/labels/stretch", start=at(5.9), end=at(9), state="battery")
    assert "Moved" not in owner.post("/labels/1/undo", back="/labels?label=1&moved=1-9")
