"""Forms that come twice, and times that are in the future, mistyped or ambiguous."""

import html
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pages import Visitor, write_config
from stores import START_S, at, fill

from pondpower.daemon.store import labels, timeline
from pondpower.daemon.web.wording import field
from pondpower.drivers.reading import State

CLOCKS_BACK = (1_792_890_000 - START_S) // 3600  # 01:00 UTC on 25 October 2026


@pytest.fixture
def owner(tmp_path, db):
    fill(db, 48, battery=[(8, 18), (32, 42)], detected=[(8, 18)], interval_s=30)
    return Visitor(write_config(tmp_path))


@pytest.fixture
def zone(monkeypatch):
    def enter(rule):
        monkeypatch.setenv("TZ", rule)
        time.tzset()

    yield enter
    monkeypatch.undo()
    time.tzset()


def press(owner, page, words):
    """Send the page's form with that button, as a browser would."""
    form = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page)
    form += re.findall(rf'<button name="(\w+)" value="([^"]*)">{words}', page)
    return owner.post(re.search('action="(.*?)"', page)[1], **{name: html.unescape(value) for name, value in form})


def test_a_form_that_comes_twice_at_once_acts_once_and_is_answered_alike(owner, db):
    def send(_):
        phone = owner.app.test_client()
        phone.set_cookie("pondpower-pond", owner.client.get_cookie("pondpower-pond").value)
        form = {"csrf": owner.csrf, "start": field(at(1)), "end": field(at(2)), "state": "grid"}
        return phone.post("/labels/stretch", data=form).location

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(send, range(4))) == {"/labels?label=1"} and labels.highest_id(db) == 1
    owner.post("/labels/1/undo")
    assert send(0) == "/labels?label=3"


def test_a_form_that_is_sent_again_after_a_lost_answer_acts_once(owner, db, monkeypatch):
    owner.post("/labels/stretch", **(form := {"start": field(at(1)), "end": field(at(2)), "state": "grid"}))
    later_s = time.monotonic() + 30
    monkeypatch.setattr(time, "monotonic", lambda: later_s)
    assert "Saved: " in owner.post("/labels/stretch", **form) and labels.highest_id(db) == 1


def test_the_receipt_of_an_undo_names_the_other_labels_that_it_changed(owner):
    for choice in ("right", "unsure"):
        owner.post("/labels/answer", kind="flip", about=1, choice=choice)
    page = owner.post("/labels/3/undo", back="/")
    refreshed = owner.get(html.unescape(re.search('data-from="(.*?)"', page)[1]))
    assert all(re.search("Undone: .*Not sure .*Brought back: .*Battery", each) for each in (page, refreshed))
    assert "Also undone: " in owner.post("/labels/3/redo")
    stretch = {"start": field(at(1)), "end": field(at(2)), "state": "grid"}
    assert "Also undone: " not in owner.post("/labels/stretch", back="/labels?label=3&also=1", **stretch)


def test_the_future_is_refused(tmp_path, db):
    now_h = (time.time() - START_S) // 60 / 60
    fill(db, now_h, first_hour=now_h - 2, battery=[(now_h - 1, now_h)])
    owner, soon = Visitor(write_config(tmp_path)), field(time.time() + 300)
    assert "in the future" in owner.post("/labels/stretch", 400, start=field(at(now_h - 1)), end=soon, state="grid")
    assert "in the future" in owner.post("/labels/answer", 400, kind="flip", about=1, choice="right", when=soon)
    assert not labels.highest_id(db)


@pytest.mark.parametrize(
    ("start_h", "chart_h", "words"), [(2 - 365 * 24, 0, "365 days as grid"), (2, 365 * 24, "3 h as grid")]
)
def test_a_mistyped_year_is_confirmed_first(owner, db, start_h, chart_h, words):
    chart = {"chart_since": at(chart_h), "chart_until": at(chart_h + 24)}
    page = owner.post("/labels/stretch", start=field(at(start_h)), end=field(at(5)), state="grid", note='"', **chart)
    assert words in page and not labels.highest_id(db)
    assert "Saved: " in press(owner, page, "Yes") and labels.get(db, 1).note == '"'


def test_a_time_in_the_repeated_hour_is_asked_about(tmp_path, db, zone):
    zone("GMT0BST,M3.5.0/1,M10.5.0")
    fill(db, CLOCKS_BACK + 3, first_hour=CLOCKS_BACK - 3)
    owner = Visitor(write_config(tmp_path))
    page = owner.post("/labels/stretch", start="2026-10-25T01:45", end="2026-10-25T01:15", state="battery")
    assert "Which 01:45" in page and "Which 01:15" in (page := press(owner, page, "The first"))
    assert "01:45 to 01:15 (after the clocks went back)" in press(owner, page, "The second")
    assert timeline.labelled(db).stretches() == [(at(CLOCKS_BACK - 0.25), at(CLOCKS_BACK + 0.25), State.BATTERY)]


@pytest.mark.parametrize(
    ("choice", "when_h", "kind"), [("right", 8, "right"), ("right", 9, "moved"), ("wrong", 9, "wrong")]
)
def test_only_a_yes_takes_a_changed_time(owner, db, choice, when_h, kind):
    owner.post("/labels/answer", kind="flip", about=1, choice=choice, when=field(at(when_h)), when_was=field(at(8)))
    assert labels.get(db, 1).kind == kind


def test_a_missed_switch_can_be_put_at_another_time(owner, db):
    page = owner.post("/labels/answer", kind="moment", about=at(32.5), choice="to-battery", when=field(at(32.05)))
    assert "Moved your time 3 min earlier" in page and labels.get(db, 1).at_s == at(32.5)
    assert timeline.labelled(db).at([at(31.99), at(32.01)]).tolist() == [State.GRID, State.BATTERY]


def test_a_day_that_has_no_midnight_can_be_opened(owner, zone):
    zone("AAA0BBB,J153/0,J300")  # as in Chile, the clocks go forward at midnight
    link = re.search('href="([^"]*)">2 Jun<', owner.get("/days"))[1]
    assert "Tue 2 Jun 2026, 01:00" in owner.get(html.unescape(link))
