import re
import time
from dataclasses import replace

import numpy as np
import pytest
from stores import at, fill

from pondpower.daemon.labelling import answers, questions, review
from pondpower.daemon.learning import dataset, disputes
from pondpower.daemon.learning.settling import settle_history
from pondpower.daemon.reports.imports import import_days
from pondpower.daemon.store import flips, hindsight, labels, timeline
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate

USUAL = [(day * 24 + 6, day * 24 + 18) for day in range(5)]


def settle(db):
    settle_history(db, "net", time.time())
    disputes.update(db)


def learned_at(db, time_s):
    [period] = dataset.read_periods(db, "net")
    row = np.searchsorted(period.readings.times, time_s)
    return period.labels[row], period.readings.states[row]


@pytest.fixture
def pond(db, tmp_path):
    made = simulate(replace(POND, interval_s=10), 5)
    import_days(tmp_path, tmp_path / "log", iter([replace(made, states=made.states * 0 - 1)]), "net")
    settle(db)
    return made


def test_a_healthy_pond_has_nothing_to_review(db, pond):
    assert not review.queue(db)


def test_it_asks_once_about_each_disagreement_and_says_why(db):
    fill(db, 120, battery=USUAL, detected=[(6, 18), (21, 21.2), (31, 42), (54.05, 66), (102, 114)], interval_s=60)
    assert not review.queue(db)  # nothing is settled yet
    settle(db)
    assert [(item.kind, item.at_s, item.late, item.why.split("the pump ")[1]) for item in review.queue(db)] == [
        ("moment", at(78), False, "was on the battery for 12 h"),
        ("flip", at(31), True, "switched 60 min earlier"),
        ("flip", at(21), False, "stayed on the grid for the next 12 min"),
    ]
    for left in (2, 1, 0):
        [item] = review.queue(db, 1)
        questions.answer(db, "web", item.kind, item.about, "unsure", at(120))
        assert review.count_waiting(db) == left


def test_it_asks_where_hindsight_is_unsure_for_long_unless_a_label_says(db):
    fill(db, 24, battery=[(6, 18)])
    graded = [(0, 6, 0, 99), (6, 10, 1, 99), (10, 13, 1, 50), (13, 17, 1, 99), (17, 17.5, 1, 50), (17.5, 18, 1, 99)]
    rows = [hindsight.Row(at(start), at(end), *rest) for start, end, *rest in graded]
    hindsight.replace_days(db, rows, {at(0) // 86400: 0})
    assert [(item.kind, item.at_s) for item in review.queue(db)] == [("moment", at(11.5))]
    labels.append(db, "truth", "stretch", [(at(9), at(14), 1)])
    assert not review.queue(db)


def test_the_history_keeps_the_live_answer_where_hindsight_is_torn(db):
    fill(db, 2)
    rows = [hindsight.Row(at(hour), at(hour + 1), 1, certainty) for hour, certainty in enumerate([50, 70, 50])]
    hindsight.replace_days(db, rows, {at(0) // 86400: 0})
    assert timeline.corrected(db).at([at(0.5), at(1.5), at(2.5)]).tolist() == [0, 1, 1]


def test_a_clock_that_was_once_ahead_does_not_empty_the_review(db):
    fill(db, 1001, first_hour=1000)
    fill(db, 24, battery=[(6, 18)], detected=[(6, 18), (20, 21)], run=2)
    settle(db)
    assert review.count_waiting(db) == 1


def test_a_jammed_pump_called_still_on_battery_is_asked_about_and_never_learned(db, pond):
    cut_off_s = pond.times[1:][np.diff(pond.states) < 0][2]
    said = labels.append(db, "cli", "stretch", [(cut_off_s, cut_off_s + 4 * 3600, 1)])
    settle(db)
    [question] = review.queue(db)
    assert (question.kind, question.about) == ("label", str(said.id)) and "did not drain" in question.why
    assert learned_at(db, cut_off_s + 600) == (-1, 0)
    answers.keep_label(db, "cli", said.id)
    settle(db)
    assert not review.queue(db) and learned_at(db, cut_off_s + 600) == (-1, 0)
    assert timeline.corrected(db).at(cut_off_s + 600) == 1


def test_a_daytime_label_against_hindsight_is_learned_once_it_is_kept(db, pond):
    sunny_s = pond.times[(pond.states == 1) & (pond.amps > 3) & (pond.times > at(48))][200]
    said = labels.append(db, "cli", "stretch", [(sunny_s, sunny_s + 1200, 0)])
    settle(db)
    assert "only if you keep it" in review.queue(db)[0].why and learned_at(db, sunny_s + 600) == (-1, 1)
    questions.answer(db, "web", "label", str(said.id), "keep", at(120))
    settle(db)
    assert not review.queue(db) and learned_at(db, sunny_s + 600) == (0, 0)


def test_of_a_truth_topic_only_what_the_physics_contradicts_is_set_aside(db, pond):
    cut_off_s = pond.times[1:][np.diff(pond.states) < 0][2]
    labels.append(db, "truth", "stretch", [(cut_off_s - 3600, cut_off_s + 3600, 1)])
    settle(db)
    assert (learned_at(db, cut_off_s - 600), learned_at(db, cut_off_s + 600)) == ((1, 1), (-1, 0))
    assert "truth topic" in review.queue(db)[0].why
    questions.answer(db, "web", *review.queue(db)[0][:2], "battery", at(120))
    settle(db)
    assert learned_at(db, cut_off_s + 1800) == (-1, 0)  # the topic's label does not show through the owner's


def test_a_label_that_is_a_few_minutes_late_costs_the_spell_nothing(db, pond):
    cut_off_s = pond.times[1:][np.diff(pond.states) < 0][2]
    labels.append(db, "cli", "stretch", [(cut_off_s - 3600, cut_off_s + 180, 1)])
    settle(db)
    assert not review.queue(db) and learned_at(db, cut_off_s + 3600) == (-1, 0)


@pytest.mark.parametrize(("end_h", "words"), [(1.05, r"A, and back after 3 min\.$"), (2, r"down by [78]\.\d A\.$")])
def test_the_hint_says_whether_the_step_lasted(db, end_h, words):
    fill(db, 3, battery=[(1, end_h)])
    assert re.search(words, questions.hint(db, review.about_flip(flips.get(db, 1)), "net"))


def test_an_answer_against_hindsight_covers_its_whole_spell_up_to_another_label(db):
    fill(db, 24, battery=[(10, 20)], interval_s=60)
    edges = [(0, 7, 0), (7, 13, 1), (13, 16, 0), (16, 20, 1), (20, 23, 0)]
    rows = [hindsight.Row(at(start), at(end), state, hindsight.SURE) for start, end, state in edges]
    hindsight.replace_days(db, rows, {int(at(0) // 86400): 0})
    questions.answer(db, "web", "flip", "1", "right", at(24))
    questions.answer(db, "web", "moment", f"{at(13)}", "battery", at(24))
    assert [part[:2] for part in timeline.corrected(db).stretches() if part.state] == [(at(10), at(20))]
    labels.append(db, "web", "stretch", [(at(15), at(15.5), timeline.STOPPED)])
    assert questions.answer(db, "web", "moment", f"{at(13)}", "battery", at(24)).stretches[-1].end_s == at(15)


def test_a_disputed_label_can_be_kept_or_taken_back_from_two_phones(db):
    fill(db, 2)
    about = str(labels.append(db, "web", "stretch", [(at(0), at(1), 1)]).id)
    for choice, standing in (("keep", True), ("undo", False)):
        for _ in range(2):
            assert questions.answer(db, "web", "label", about, choice, at(2)).standing == standing
            assert len(timeline.labelled(db).stretches()) == standing
