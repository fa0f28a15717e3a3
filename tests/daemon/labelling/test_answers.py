import pytest
from stores import at, fill

from pondpower.daemon.labelling import answers, steps
from pondpower.daemon.labelling.truth import TruthCollector, store_interval
from pondpower.daemon.store import labels, timeline, undo
from pondpower.daemon.store.blocks import Samples
from pondpower.drivers.errors import InputError
from pondpower.drivers.reading import State

GRID, BATTERY = State.GRID, State.BATTERY


def told(db):
    return timeline.labelled(db).stretches()


def test_guesses_are_not_labels(db):
    fill(db, 24, battery=[(6, 18)])
    assert not told(db)


def test_right_labels_both_sides_up_to_the_next_switch(db):
    fill(db, 24, battery=[(6, 6.5)])
    answers.answer_flip(db, "cli", 1, "right")
    assert told(db) == [(at(5), at(6), GRID), (at(6), at(6.5), BATTERY)]


def test_right_moves_a_late_flip_onto_its_step(db):
    fill(db, 40, battery=[(6, 18), (20, 22), (30, 32)], detected=[(6 + 20 / 3600, 18), (20, 22), (30, 32)])
    assert answers.answer_flip(db, "cli", 1, "right").stretches[1][0] == at(6)


def test_wrong_corrects_the_whole_false_spell_and_so_does_wrong_on_its_end(db):
    fill(db, 60, battery=[(30, 32), (40, 42), (50, 52)], detected=[(6, 9), (30, 32), (40, 42), (50, 52)])
    answers.answer_flip(db, "mqtt", 1, "wrong")
    assert told(db) == [(at(5), at(9), GRID)]
    assert answers.answer_flip(db, "mqtt", 2, "wrong").kind == "already"
    assert told(db) == [(at(5), at(10), GRID)]


def test_wrong_stops_where_the_pump_may_really_have_switched(db):
    fill(db, 60, battery=[(8, 18), (30, 32), (40, 42)], detected=[(6, 18), (30, 32), (40, 42)])
    answers.answer_flip(db, "cli", 1, "wrong")
    assert told(db) == [(at(5), at(8), GRID)]


def test_a_moved_flip_snaps_to_the_step(db):
    fill(db, 60, battery=[(8, 18), (30, 32), (40, 42)], detected=[(6, 18), (30, 32), (40, 42)])
    answers.answer_flip(db, "cli", 1, "moved", at(8.1))
    assert told(db) == [(at(6), at(8), GRID), (at(8), at(9), BATTERY)]
    with pytest.raises(InputError, match="within a day"):
        answers.answer_flip(db, "cli", 1, "moved", at(55))


def test_a_new_answer_replaces_the_old_and_unsure_labels_nothing(db):
    fill(db, 24, battery=[(6, 18)])
    answers.answer_flip(db, "cli", 1, "wrong")
    answers.answer_flip(db, "cli", 1, "unsure")
    assert not told(db)


def test_a_rough_stretch_snaps_to_a_missed_switch(db):
    fill(db, 24, battery=[(6, 18)], detected=[])
    assert answers.label_stretch(db, "cli", BATTERY, at(5.9), at(18.2), at(24)).stretches == [(at(6), at(18), BATTERY)]
    assert answers.label_stretch(db, "cli", GRID, at(1), at(2), at(24)).stretches == [(at(1), at(2), GRID)]
    assert answers.label_stretch(db, "cli", GRID, at(1), at(5.9), at(24), snap=False).stretches[0][1] == at(5.9)


@pytest.mark.parametrize(("start", "end", "cause"), [(2, 1, "not after"), (2, 30, "future"), (-9, -8, "no readings")])
def test_a_bad_stretch_says_why(db, start, end, cause):
    fill(db, 24)
    with pytest.raises(InputError, match=cause):
        answers.label_stretch(db, "cli", GRID, at(start), at(end), at(24))


def test_now_reaches_back_only_to_the_last_step(db):
    fill(db, 1, battery=[(0.95, 1)], detected=[])
    assert answers.label_now(db, "cli", BATTERY, at(1)).stretches == [(at(0.95), at(1) + 0.001, BATTERY)]
    with pytest.raises(InputError, match="no reading"):
        answers.label_now(db, "cli", BATTERY, at(2))


def test_the_old_answer_does_not_show_between_a_now_and_the_next_reading(db):
    fill(db, 1, detected=[(0, 0.5)], interval_s=60)
    label = labels.append(db, "cli", "now", [(at(0.4), at(0.5) - 40, GRID)])
    assert [part.state for part in timeline.corrected(db).stretches()] == [BATTERY, GRID]
    undo.take_back(db, "cli", label.id)
    assert timeline.corrected(db).stretches()[0].end_s == at(0.5)


def test_anything_can_be_undone_and_nothing_is_removed(db):
    first = labels.append(db, "cli", "stretch", [(0, 10, GRID)])
    labels.append(db, "web", "stretch", [(5, 20, BATTERY)])
    labels.append(db, "truth", "stretch", [(0, 30, GRID)])
    assert told(db) == [(0, 5, GRID), (5, 20, BATTERY), (20, 30, GRID)]  # the owner outranks the topic
    undo.take_back(db, "cli")
    assert told(db) == [(0, 30, GRID)]
    undo.take_back(db, "cli", labels.highest_id(db))
    assert told(db)[1] == (5, 20, BATTERY)
    undo.take_back(db, "cli", first.id)
    with pytest.raises(InputError, match="undone already"):
        undo.take_back(db, "cli", first.id)
    assert len(labels.after(db, 0, 99)) == 6


@pytest.mark.parametrize(
    "replies", [[(1, "wrong"), (2, "wrong")], [(1, "wrong"), (2, "right")], [(2, "wrong"), (1, "wrong")]]
)
def test_prompt_answers_to_a_false_spell_never_label_it_true(db, replies):
    fill(db, 10.05, detected=[(10, 13)])
    if replies[0][0] == 1:
        answers.answer_flip(db, "mqtt", *replies.pop(0))
    fill(db, 20, first_hour=10.05, detected=[(10, 13)])
    for reply in replies:
        answers.answer_flip(db, "mqtt", *reply)
    assert told(db) == [(at(9), at(14), GRID)]


def test_an_answer_stops_at_a_gap_and_at_a_smaller_pump(db):
    fill(db, 60, battery=[(6, 8), (30, 32), (40, 42)], detected=[(6, 8), (30, 32), (40, 42), (59, 60)])
    fill(db, 90, first_hour=80, run=2)
    assert at(59.99) < answers.answer_flip(db, "cli", 7, "wrong").stretches[-1][1] < at(60)
    assert len(steps.among(db, Samples.of([0, 1, 2], [26] * 3, [0, -3.9, -3.9], [0] * 3, [0] * 3))[0]) == 1


def test_a_slow_sensor_gets_the_right_samples_labelled(db):
    fill(db, 40, battery=[(6, 18), (20, 22), (30, 32)], detected=[(6.05, 18), (20, 22), (30, 32)], interval_s=300)
    assert answers.answer_flip(db, "cli", 1, "right").stretches[0] == (at(5), at(6), GRID)
    assert answers.label_now(db, "cli", BATTERY, at(39.95)).stretches[0][0] == at(39.95)


def test_a_flush_before_the_truth_topic_speaks_again_leaves_no_wrong_label(db):
    fill(db, 24, battery=[(6, 18)])
    collector = TruthCollector(600)
    collector.hear(GRID, at(5.95))
    said = collector.take(at(6.01), everything=True)
    collector.hear(BATTERY, at(6.05))
    for part in said + collector.take(at(6.1), everything=True):
        store_interval(db, part)
    assert told(db) == [(at(5.95), at(6), GRID), (at(6), at(6.1), BATTERY)]
