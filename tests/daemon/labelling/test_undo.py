"""An undo puts the answers back as they were."""

import pytest
from stores import at, fill

from pondpower.daemon.labelling import answers
from pondpower.daemon.store import labels, timeline, undo
from pondpower.drivers.reading import State

GRID, BATTERY = State.GRID, State.BATTERY


@pytest.fixture(autouse=True)
def false_spell(db):
    fill(db, 20, detected=[(10, 13)])


def verdicts(db):
    return [[label.kind for label in labels.answers_to(db, flip_id)] for flip_id in (1, 2)]


def test_answers_come_back_one_by_one(db):
    first, second, third = (answers.answer_flip(db, "cli", 1, verdict) for verdict in ("right", "wrong", "unsure"))
    assert f"Label {second.id} stands again" in undo.take_back(db, "cli").receipt() and verdicts(db)[0] == ["wrong"]
    undo.take_back(db, "cli")
    assert timeline.labelled(db).stretches() == first.stretches
    undo.bring_back(db, "web", third.id)
    assert verdicts(db)[0] == ["unsure"]
    undo.take_back(db, "cli")
    assert verdicts(db)[0] == ["right"]
    undo.take_back(db, "cli")
    assert verdicts(db)[0] == []


def test_an_answer_that_comes_twice_is_undone_at_once(db):
    assert answers.answer_flip(db, "mqtt", 1, "wrong") == answers.answer_flip(db, "mqtt", 1, "wrong")
    undo.take_back(db, "mqtt")
    assert verdicts(db) == [[], []]


def test_an_answer_that_was_changed_on_the_side_goes_back_and_forth(db):
    answers.answer_flip(db, "cli", 2, "wrong")
    opening = answers.answer_flip(db, "cli", 1, "wrong")
    for _ in range(2):
        assert verdicts(db) == [["wrong"], ["already"]]
        undo.take_back(db, "cli", opening.id)
        assert verdicts(db) == [[], ["wrong"]]
        undo.bring_back(db, "cli", opening.id)
    answers.answer_flip(db, "cli", 2, "unsure")
    undo.take_back(db, "cli", opening.id)
    assert verdicts(db) == [[], ["unsure"]]


def test_an_answer_that_comes_back_displaces_one_that_contradicts_it(db):
    opening = answers.answer_flip(db, "cli", 1, "wrong")
    undo.take_back(db, "cli")
    answers.answer_flip(db, "cli", 2, "wrong")
    undo.bring_back(db, "cli", opening.id)
    assert verdicts(db) == [["wrong"], []]
    undo.take_back(db, "cli", opening.id)
    assert verdicts(db) == [[], ["wrong"]]


def test_keeping_a_label_wakes_no_older_answer_and_can_be_undone(db):
    answers.answer_flip(db, "cli", 1, "right")
    answers.keep_label(db, "web", answers.answer_flip(db, "cli", 1, "wrong").id)
    assert verdicts(db)[0] == ["kept"]
    undo.take_back(db, "cli")
    assert verdicts(db)[0] == ["wrong"]


def test_a_second_answer_about_a_moment_replaces_the_first(db):
    first = answers.answer_moment(db, "cli", at(5), GRID, BATTERY)
    answers.answer_moment(db, "cli", at(5), State.UNKNOWN, State.UNKNOWN)
    assert not timeline.labelled(db).stretches()
    undo.take_back(db, "cli")
    assert labels.answers_about(db, at(5)) == [first]


def test_a_double_tap_is_one_label_and_a_second_thought_replaces_it(db):
    mistake = answers.label_now(db, "web", BATTERY, at(20))
    assert answers.label_now(db, "web", BATTERY, at(20) + 1) == mistake
    answers.label_now(db, "web", GRID, at(20) + 5)
    assert timeline.labelled(db).stretches() == [(at(20) - 600, at(20) + 5.001, GRID)]
    undo.take_back(db, "web")
    assert labels.get(db, mistake.id).standing
