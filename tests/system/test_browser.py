"""The pages in Chromium, on a phone's screen, against the real server."""

import os
import re
import shutil
import subprocess

import pytest
from brokers import free_port
from daemons import PONDPOWER
from pages import PAGES, write_config
from playwright.sync_api import expect, sync_playwright
from stores import at, fill

from pondpower.daemon.config import load_config
from pondpower.daemon.store import timeline
from pondpower.daemon.web.auth import login_url
from pondpower.daemon.web.token import read_token
from pondpower.drivers.reading import State

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DAY_TWO = f"/history?since={at(24)}&until={at(48)}"
PI_ZONE = "IST-5:30"  # the browser is in another


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu", "--no-first-run"])


@pytest.fixture
def visit(browser):
    """Serve a config, and log a phone in by the link. No script may fail, and no request may leave the server."""
    started, complaints = [], []

    def start(config_path):
        command, environment = [PONDPOWER, "web", "--config", config_path], os.environ | {"TZ": PI_ZONE}
        server = subprocess.Popen(command, stderr=subprocess.PIPE, env=environment)
        config = load_config(config_path)
        home = config.web.page_url()
        phone = browser.new_context(
            base_url=home, viewport={"width": 360, "height": 740}, has_touch=True, timezone_id="America/Chicago"
        )
        started.append((server, phone))
        assert b"Serving" in server.stderr.readline()
        token, page = read_token(config.data_dir), phone.new_page()
        page.on("pageerror", complaints.append)
        page.on("console", lambda line: "Content Security" in line.text and complaints.append(line.text))
        page.on("request", lambda to: (token in to.url or not to.url.startswith(home)) and complaints.append(to.url))
        page.goto(login_url(config), wait_until="commit")
        page.wait_for_url(home)
        return page, server

    yield start
    for server, phone in started:
        phone.close()
        server.terminate()
        assert b"Traceback" not in server.communicate()[1]
    assert not complaints


def listening():
    return f'[web]\nlisten = "127.0.0.1:{free_port()}"'


@pytest.fixture
def page(visit, tmp_path, db):
    """Two days. The model saw the first spell on the battery, and missed the second."""
    fill(db, 48, battery=[(8, 18), (32, 42)], detected=[(8, 18)], interval_s=30)
    return visit(write_config(tmp_path, f"{listening()}\n[pump]\nwatts = 200\ntariff = 0.1\nsystem_cost = 50"))[0]


def point(page, share):
    box = page.locator(".plot").bounding_box()
    return {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}


def swipe(page, *shares):
    finger = page.context.new_cdp_session(page)
    for number, share in enumerate(shares):
        kind = "touchMove" if number else "touchStart"
        finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point(page, share)]})
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_every_page_fits_a_phone_and_the_link_leaves_no_trace(page):
    entries = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert not any("#" in entry["url"] for entry in entries)
    for path in [*PAGES, "/days", "/history?span=year", "/review/1"]:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_finger_selects_a_stretch_to_label_and_undo(page, db):
    page.goto(DAY_TWO)
    swipe(page, 18.1 / 24, 0.6, 0.5, 7.9 / 24)
    expect(page.get_by_label("From", exact=True)).to_have_value(re.compile("2026-06-02T13:2"))
    expect(page.locator(".selection")).to_be_visible()
    press(page, "Battery")
    expect(page.get_by_role("status")).to_contain_text("Battery 13:30 to 23:30")
    assert timeline.labelled(db).stretches() == [(at(32), at(42), State.BATTERY)]
    press(page, "Undo")
    assert not timeline.labelled(db).stretches()


def test_typed_times_replace_a_drag_and_survive_a_mistake(page, db):
    page.goto(DAY_TWO)
    swipe(page, 0.1, 0.2, 0.3)
    page.get_by_label("From", exact=True).fill("2026-06-02T17:30")
    page.get_by_label("To", exact=True).fill("2026-06-02T16:30")
    press(page, "Grid")
    expect(page.get_by_role("alert")).to_contain_text("is not after the start")
    page.get_by_role("link", name="Go back").click()
    expect(page.get_by_label("From", exact=True)).to_have_value("2026-06-02T17:30")
    page.get_by_label("To", exact=True).fill("2026-06-02T23:30")
    assert page.locator(".selection").bounding_box()["x"] == pytest.approx(point(page, 0.5)["x"], abs=1)
    press(page, "Grid")
    assert timeline.labelled(db).stretches() == [(at(36), at(42), State.GRID)]


def test_a_tap_on_the_chart_moves_a_flip(page, db):
    page.goto("/review/1")
    page.touchscreen.tap(**point(page, 0.75))
    press(page, "It switched then")
    assert timeline.corrected(db).at([at(8.45), at(8.55)]).tolist() == [State.GRID, State.BATTERY]


def test_a_retrain_shows_its_end_by_itself(page):
    page.goto("/model")
    press(page, "Retrain")
    expect(page.get_by_text("Kept the current model")).to_be_visible()


def test_now_follows_the_daemon_and_owns_up_when_it_cannot(visit, make_daemon):
    daemon = make_daemon(more=listening()).start()
    daemon.feed("grid")
    page, server = visit(daemon.config)
    daemon.feed("battery")
    expect(page.get_by_role("heading", name="On battery")).to_be_visible()
    daemon.stop()
    expect(page.get_by_role("heading", name="Not running")).to_be_visible()
    server.terminate()
    expect(page.get_by_text("The Pi does not answer")).to_be_visible()


def test_a_thumb_corrects_the_watts_and_marks_a_new_battery(page):
    page.goto("/savings")
    page.get_by_label("Watts from the start").fill("100")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="0.10 USD saved")).to_be_visible()
    page.get_by_role("link", name="Days").click()
    page.get_by_text("I have fitted a new battery").click()
    press(page, "Save")
    press(page, "Undo")
    expect(page.get_by_text("New battery on")).to_have_count(0)
