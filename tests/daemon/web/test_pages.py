"""The pages, their forms, and the routes for programs."""

import csv
import html
import io
import json
import re
import time

import pytest
from brokers import wait_for
from pages import PAGES, Visitor, write_config
from project import ROOT
from stores import at, fill

from pondpower.daemon.access import open_store
from pondpower.daemon.datadir import sole_use
from pondpower.daemon.learning.settling import settle_history
from pondpower.daemon.reports import exports
from pondpower.daemon.store import labels, samples, timeline, undo
from pondpower.daemon.times import iso
from pondpower.daemon.web import api, wording
from pondpower.drivers.reading import State

PUMP = "[pump]\nwatts = 200\ntariff = 0.5\nsystem_cost = 100"
NONSENSE = [
    "",
    "-1",
    "0",
    "9" * 19,
    "9" * 5000,
    "1e999",
    "nan",
    "²",
    "\0",
    "<b>",
    "9999-12-31",
    "0001-01-01",
    "999999w",
]


@pytest.fixture
def owner(tmp_path, db):
    """Two days. The model saw the first spell on the battery, as flips 1 and 2, and missed the second."""
    fill(db, 48, battery=[(8, 18), (32, 42)], detected=[(8, 18)], interval_s=30)
    return Visitor(write_config(tmp_path, PUMP))


def field(hours):
    return wording.field(at(hours))


def said(db):
    return timeline.labelled(db).stretches()


def test_with_no_data_every_page_says_so(tmp_path):
    owner = Visitor(write_config(tmp_path))
    words = ["Not running", "No readings", "Nothing to review", "None yet", "the shipped model", "Nothing to count"]
    for path, expected in zip(PAGES, words, strict=True):
        assert expected in owner.get(path)


def test_with_no_daemon_charts_end_at_the_last_sample(owner):
    assert "2,880 readings" in owner.get("/")
    for span, readings in {"hour": "120", "day": "2,880", "week": "5,760", "month": "5,760", "year": "5,760"}.items():
        assert f" {readings} readings" in owner.get(f"/history?span={span}")
    assert "is not running" in owner.post("/labels/now", 400, state="grid")


def test_every_link_leads_somewhere(owner):
    owner.post("/labels/answer", kind="flip", about=1, choice="right")
    pages = [*PAGES, "/history?span=week&until=1h", "/review/1", "/days"]
    links = {html.unescape(link) for path in pages for link in re.findall(r'(?:href|src)="(.*?)"', owner.get(path))}
    assert len(links) > 25
    for link in links - {"/backup.zip"}:  # which is no text, and has tests of its own
        assert link.startswith("/") and owner.get(link)


def test_a_damaged_database_is_explained(tmp_path):
    (tmp_path / "pondpower.db").write_bytes(b"rubbish" * 1000)
    owner = Visitor(write_config(tmp_path))
    assert "not a database" in owner.get("/") and "shipped" in owner.get("/model")
    assert 'problem="storage"} 1' in owner.get("/metrics")
    for path in ("/history", "/review", "/labels", "/savings", "/days", "/api/samples.csv"):
        assert "pondpower restore" in owner.get(path, 503)


def test_a_stretch_snaps_corrects_the_savings_and_can_be_undone(owner, db):
    assert "1.00 USD saved" in owner.get("/savings")
    page = owner.post("/labels/stretch", start=field(31.9), end=field(42.1), state="battery", back="/history?span=week")
    assert "Saved: " in page and 'aria-current="true">Week' in page
    assert said(db) == [(at(32), at(42), State.BATTERY)] and labels.get(db, 1).origin == "web"
    assert "2.00 USD saved" in owner.get("/savings") and "for itself between" in owner.get("/savings")
    assert "Undone: " in owner.post("/labels/1/undo") and not said(db)
    assert "Undone: " in Visitor(owner.config_path).post("/labels/1/undo") and labels.highest_id(db) == 2
    assert "Saved: " in owner.post("/labels/1/redo") and said(db)
    assert "Saved: " in Visitor(owner.config_path).post("/labels/1/redo") and labels.highest_id(db) == 3


def test_a_stretch_can_be_exact_or_only_zoomed_to(owner, db):
    times = {"start": field(31.9), "end": field(1), "end_picked": iso(at(32.9))}
    assert "All 120 readings" in owner.post("/labels/stretch", zoom="", **times) and not said(db)
    owner.post("/labels/stretch", state="grid", exact="on", **times)
    assert said(db) == [(at(31.9), at(32.9), State.GRID)]


@pytest.fixture
def doubts(owner, db):
    """A third day brings a false spell, and then hindsight looks back."""
    fill(db, 60, first_hour=48, detected=[(50, 51)], interval_s=30)
    settle_history(db, "net", at(60))


def test_answering_empties_the_queue(owner, doubts):
    assert owner.get("/history?span=week").count("in doubt") == 2
    assert "differed from hindsight for" in owner.get("/model")
    asked = []
    while form := re.search(
        r'"kind" value="(\w+)".*?"about" value="([\d.]+)".*?value="([\w-]+)">', owner.get("/review")
    ):
        asked.append(form[1])
        owner.post("/labels/answer", kind=form[1], about=form[2], choice=form[3])
        assert len(asked) <= 4
    assert sorted(asked) == ["flip", "moment"]
    assert "You said" in owner.get("/review/3") and "you said yes &rsaquo;" in owner.get("/history?span=week")


def test_a_skipped_question_waits_for_a_day_whatever_is_answered_meanwhile(owner, doubts, monkeypatch):
    first = owner.get("/review")
    assert "2 questions left" in first and re.search("one sharp step of about 8.[01] A", first)
    assert re.search("At this time the current went down by (7.9|8.0|8.1) A", first)
    assert "1 question left" in owner.post("/review/skip", key=re.search('"key" value="(.*?)"', first)[1])
    assert "1 question to review" in owner.get("/")
    assert "You skipped one" in owner.post("/labels/answer", kind="flip", about=3, choice="wrong", back="/review")
    with monkeypatch.context() as patch:
        later_s = time.time() + 86400
        patch.setattr(time, "time", lambda: later_s)
        assert "1 question left" in owner.get("/review")
    assert re.search("<h1>.*?</h1>", first)[0] in owner.post("/review/skipped")


def test_a_questions_chart_takes_in_the_switch_that_hindsight_saw(tmp_path, db):
    fill(db, 48, battery=[(8, 18), (32, 42)], detected=[(8, 18), (34, 42)], interval_s=30)
    settle_history(db, "net", at(48))
    page = Visitor(write_config(tmp_path)).get("/review")
    assert "switched 2 h earlier" in page and float(re.search(r'"sinceS":([\d.]+)', page)[1]) < at(32)


def test_a_flip_can_be_moved(owner, db):
    assert "time is missing" in owner.post("/labels/answer", 400, kind="flip", about=1, choice="moved")
    owner.post("/labels/answer", kind="flip", about=1, choice="moved", when=field(9))
    assert timeline.corrected(db).at([at(8.5), at(9.5)]).tolist() == [State.GRID, State.BATTERY]


def test_every_label_can_be_reached_to_undo_it(owner, db):
    for number in range(40):
        labels.append(db, "mqtt", "stretch", [(at(number), at(number + 1), State.GRID)])
    found, path = [], "/labels"
    while path:
        page = owner.get(path)
        found += map(int, re.findall(r"/labels/(\d+)/undo", page))
        path = next(iter(re.findall(r'href="(/labels\?below=\d+)"', page)), None)
    assert found == list(range(40, 0, -1))


def test_undoing_and_bringing_back_leaves_the_list_as_it_was(owner, db):
    labels.append(db, "mqtt", "stretch", [(at(1), at(2), State.GRID)])
    before = owner.get("/labels")
    for _ in range(14):
        owner.post("/labels/1/undo"), owner.post("/labels/1/redo")
    assert labels.highest_id(db) == 29 and owner.get("/labels") == before


def test_every_switch_can_be_reached_from_a_list_that_is_cut_short(tmp_path, db):
    fill(db, 24, battery=[(number / 2, number / 2 + 0.25) for number in range(1, 41)], interval_s=60)
    owner, found, path = Visitor(write_config(tmp_path)), [], "/history"
    while path:
        page = owner.get(html.unescape(path))
        found += map(int, re.findall(r'"/review/(\d+)"', page))
        path = next(iter(re.findall(r'href="(/history/switches.*?)"', page)), None)
    assert found == list(range(80, 0, -1))
    rest, more = re.search(r'href="([^"]*open=[^"]*)">and (\d+) more', short := owner.get("/days")).groups()
    assert owner.get(html.unescape(rest)).count("</i>To ") == short.count("</i>To ") + int(more)


def test_a_month_with_no_readings_is_listed_so_that_the_hours_add_up(owner, db):
    fill(db, 70 * 24, first_hour=69 * 24, interval_s=60)
    total, months = owner.get("/savings").split("By month")
    assert re.findall(r"(\w+) 2026</span>", months) == ["August", "July", "June"] and "Nothing was recorded" in months
    hours = [float(text) for text in re.findall(r"Unknown ([\d.]+) h", months)]
    assert f"Unknown</td> <td>{sum(hours):,.0f}<" in total


def test_everyday_text_has_no_hash_id_or_raw_time(owner, doubts):
    owner.post("/labels/answer", kind="flip", about=1, choice="right")
    for path in [*PAGES, "/days", "/review/1", "/history/switches?span=week"]:
        text = re.sub("<.*?>", " ", owner.get(path))
        assert not re.search(r"\b[0-9a-f]{8,}\b|\d{4}-\d\d-\d\d|`", text), path


def test_now_owns_up_to_a_daemon_that_cannot_be_asked(owner, tmp_path):
    with sole_use(tmp_path, "held"):
        assert "Not answering" in owner.get("/")


def test_the_receipt_on_now_follows_its_label(owner, db):
    page = owner.post("/labels/answer", kind="flip", about=1, choice="wrong", back="/")
    assert page.count("Saved: ") == len(re.findall(r"Grid \d\d:\d\d to", page)) == 1
    undo.take_back(db, "cli")
    assert "Undone: " in owner.get(html.unescape(re.search('data-from="(.*?)"', page)[1]))
    assert "receipt" not in owner.get("/?label=99")


def test_a_note_stays_text(owner):
    page = owner.post("/labels/stretch", start=field(1), end=field(2), state="grid", note="=1<script>{{7*7}}")
    assert "=1&lt;script&gt;{{7*7}}" in page
    assert ",=1" not in owner.get("/api/labels.csv")


@pytest.mark.parametrize("back", ["//example.org", "https://example.org/", "/\\example.org", "/a\r\nb", ""])
def test_a_form_never_leads_to_another_site(owner, back):
    form = {"csrf": owner.csrf, "kind": "flip", "about": 1, "choice": "unsure", "back": back}
    assert owner.client.post("/labels/answer", data=form).location == "/labels?label=1"


@pytest.mark.parametrize("text", NONSENSE, ids=range(len(NONSENSE)))
def test_nonsense_is_never_a_server_error(owner, text):
    queries = {
        "/history": "span since until label",
        "/history/switches": "since until",
        "/days": "last open",
        "/labels": "below",
        "/api/flips.csv": "since until",
    }
    for path, names in queries.items():
        for name in names.split():
            assert owner.client.get(path, query_string={name: text}).status_code in (200, 400), (path, name)
    forms = [
        ("/labels/stretch", {"start": field(1), "end": field(2), "state": "grid", "note": "", "back": "/"}),
        ("/labels/answer", {"kind": "flip", "about": 1, "choice": "moved", "when": field(9)}),
        ("/labels/answer", {"kind": "moment", "about": at(32), "choice": "grid"}),
        ("/labels/answer", {"kind": "label", "about": 1, "choice": "keep"}),
        ("/labels/stretch", {"start": field(1), "end": field(2), "state": "grid", "chart_since": 0, "end_picked": ""}),
        ("/labels/answer", {"kind": "moment", "about": at(32), "choice": "to-grid", "when": field(33)}),
        ("/review/skip", {"key": "flip 1"}),
        ("/model/rollback", {"seen": 0}),
    ]
    for path, form in forms:
        for name in form:
            reply = owner.client.post(path, data={"csrf": owner.csrf, **form, name: text}, follow_redirects=True)
            assert reply.status_code in (200, 400) and "<b>" not in reply.text, (path, name)
    assert owner.client.get(f"/review/{text}").status_code in (400, 404)


@pytest.mark.parametrize("what", ["flips", "samples", "labels"])
@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_downloads_are_what_export_prints(owner, tmp_path, what, format):
    owner.post("/labels/answer", kind="flip", about=1, choice="right")
    reply = owner.client.get(f"/api/{what}.{format}")
    assert reply.is_streamed and reply.headers["Content-Disposition"].endswith(f'"pond-{what}.{format}"')
    assert reply.data.count(b"\n") >= 2 and reply.data == b"".join(exports.export(tmp_path, what, format=format))


def test_downloads_take_a_range(owner):
    for flip in (1, 2):
        owner.post("/labels/answer", kind="flip", about=flip, choice="right")
    for what, count in {"samples": 240, "flips": 1, "labels": 2}.items():
        reply = owner.client.get(f"/api/{what}.csv?since={iso(at(7))}&until={at(9)}")
        assert len(list(csv.DictReader(io.StringIO(reply.text)))) == count
    named = owner.client.get(f"/api/flips.csv?since=2026-06-01&until={field(30.5)}").headers["Content-Disposition"]
    assert named.endswith(f'"pond-flips-from-2026-06-01-until-{field(30.5).replace("T", "-").replace(":", "")}.csv"')
    assert "later than" in owner.get("/api/flips.csv?since=1h&until=2h", 400)
    assert "unknown parameter 'from'" in owner.get("/api/flips.csv?from=1h", 400)


def test_the_manual_names_every_metric_and_the_pages_follow_a_daemon(make_daemon):
    daemon = make_daemon().start()
    daemon.feed("grid")
    daemon.feed("battery")
    owner = Visitor(daemon.config)
    assert "On battery</h1>" in owner.get("/now/live") and "25.80" in owner.get("/now/live")
    assert json.loads(owner.get("/api/status"))["source"] == "battery"
    wait_for(lambda: "last_flip_timestamp" in owner.get("/metrics"), what="the flip to be stored")
    lines = owner.client.get("/metrics").text.splitlines()
    values = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    assert values['pondpower_source{name="pond",source="battery"}'] == "1.0"
    assert values['pondpower_voltage_volts{name="pond"}'] == "25.8"
    manual = (ROOT / "docs" / "reference.md").read_text()
    assert all(f"`{series.partition('{')[0]}`" in manual for series in values)


def test_watching_writes_nothing_but_labelling_stores_the_latest_samples(make_daemon):
    daemon = make_daemon().start()
    daemon.feed("grid")
    with open_store(daemon.data_dir) as db:
        owner = Visitor(daemon.config)
        flushes = 0
        for _ in range(5):
            daemon.feed("grid", 1)
            before = samples.extent(db)
            owner.get("/now/live"), owner.get("/"), owner.get("/metrics")
            flushes += samples.extent(db) != before
        assert flushes <= 1  # the daemon's own timer may come round
        assert "Saved: " in owner.post("/labels/now", state="grid")
        assert sum(samples.count_by_hour(db).values()) == daemon.status().samples


def test_stalled_downloads_leave_the_page_up_and_give_their_places_back(owner):
    stalled = [owner.client.get("/api/samples.csv") for _ in range(api.MAX_DOWNLOADS)]
    assert "Try again" in owner.get("/api/flips.csv", 503) and owner.get("/metrics")
    stalled.pop().close()
    assert owner.get("/api/flips.csv") and owner.get("/api/flips.csv")
