from datetime import datetime

from pondpower.daemon.notify.messages import news
from pondpower.daemon.problems import STOPPED

NOON_S = datetime(2027, 3, 1, 12).timestamp()
LOW = {"battery_low": "22.10 V, under 23.40 V for 5 min"}


def heard(problems_at, hours):
    """The minute and kind of each message."""
    told = {}
    return [
        (minute, message.kind)
        for minute in range(hours * 60)
        for message in news("pond", told, problems_at(minute), NOON_S + 60 * minute, True)
    ]


def test_a_problem_and_its_clearing_say_what_and_when():
    told = {}
    (raised,) = news("koi", told, LOW, NOON_S, True)
    assert (raised.title, raised.kind) == ("koi: Battery low", "warning")
    assert raised.body == "22.10 V, under 23.40 V for 5 min. Noticed on Mon 01 Mar at 12:00."
    assert news("koi", told, LOW, NOON_S + 60, True) == news("koi", told, {}, NOON_S + 120, False) == []
    (cleared,) = news("koi", told, {}, NOON_S + 180, True)
    assert (cleared.title, cleared.body) == (
        "koi: Battery low (cleared)",
        "This problem cleared on Mon 01 Mar at 12:03.",
    )


def test_a_day_of_flapping_is_four_messages_and_the_last_is_true():
    told = heard(lambda minute: LOW if minute < 1440 and minute % 10 < 5 else {}, 30)
    assert told == [(0, "warning"), (5, "success"), (10, "warning"), (1435 + 60, "success")]


def test_slow_flapping_falls_silent_too():
    told = heard(lambda minute: LOW if minute % 180 < 10 else {}, 72)
    assert [minute for minute, _ in told] == [0, 10, 180, 250, 360, 490, 540]


def test_a_problem_each_day_is_told_each_day():
    told = heard(lambda minute: LOW if minute % 1440 < 60 else {}, 72)
    assert [minute for minute, _ in told] == [0, 60, 1440, 1500, 2880, 2940]


def test_a_new_cause_is_told_once_and_new_figures_are_not():
    def storage(minute):
        full = minute > 1000 and minute % 2
        return {"storage": "nothing can be stored" if full else f"the disk has under {3000 - minute} MB free"}

    assert heard(storage, 48) == [(0, "warning"), (1001, "warning")]


def test_a_clock_that_steps_back_does_not_hold_up_a_clearing():
    told = {}
    for problems in (LOW, {}, LOW, {}):
        news("pond", told, problems, NOON_S, True)
    assert not news("pond", told, {}, 1000, True)
    assert news("pond", told, {}, 1000 + 3600, True)


def test_a_dismissed_warning_is_not_called_cleared():
    told = {}
    news("koi", told, {STOPPED: "the drain stopped"}, NOON_S, True)
    (message,) = news("koi", told, {}, NOON_S + 60, True, dismissed=[STOPPED])
    assert (message.title, message.kind) == ("koi: Pump may be stopped (dismissed)", "info")
    assert message.body == "This warning was dismissed on Mon 01 Mar at 12:01. The pump has not been seen to run since."
