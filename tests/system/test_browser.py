"""The pages in Chromium, on a phone's touch screen, against the real server behind a proxy."""

import re
import shutil
import signal

import pytest
from pages import PAGES
from playwright.sync_api import expect, sync_playwright
from stores import at
from web_site import DAY_TWO, Site, listening, two_days

from pondpower.daemon.learning.settling import settle_history
from pondpower.daemon.store import labels, timeline
from pondpower.daemon.web.token import read_token
from pondpower.drivers.reading import State

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WIDTH, HEIGHT, FINGER = 390, 720, 44
SMALL_TARGETS = f"""[...document.querySelectorAll("a, button, summary, input")]
    .filter((target) => target.checkVisibility())
    .map((target) => target.closest("label") ?? target)
    .filter((target) => Math.min(target.offsetWidth, target.offsetHeight) < {FINGER})
    .map((target) => target.outerHTML)"""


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

    def start(config_path, scripts=True):
        site = Site(config_path)
        phone = browser.new_context(
            base_url=site.url,
            viewport={"width": WIDTH, "height": HEIGHT},
            has_touch=True,
            is_mobile=True,
            timezone_id="America/Chicago",
            java_script_enabled=scripts,
        )
        phone.set_default_timeout(60_000)
        started.append((site, phone))
        token, page = read_token(site.config.data_dir), phone.new_page()
        page.on("pageerror", complaints.append)
        page.on("console", lambda line: "Content Security" in line.text and complaints.append(line.text))
        page.on("request", lambda to: (token in to.url or not to.url.startswith(site.url)) and complaints.append(to))
        page.goto(site.login_link(), wait_until="commit")
        if not scripts:
            page.get_by_label("Token").fill(token)
            press(page, "Log in")
        page.wait_for_url(lambda url: url.partition("#")[0] == site.url)
        page.site = site
        return page

    yield start
    for site, phone in started:
        phone.close()
        site.close()
    assert not complaints


@pytest.fixture
def page(visit, tmp_path, db):
    return visit(two_days(tmp_path, db))


def point(page, share, down=0):
    page.evaluate("document.querySelector('main').getAnimations().forEach((guard) => guard.finish())")
    box = page.locator(".plot").bounding_box()
    return {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2 + down}


def move_a_finger(page, points):
    finger = page.context.new_cdp_session(page)
    for number, place in enumerate(points):
        finger.send(
            "Input.dispatchTouchEvent", {"type": "touchMove" if number else "touchStart", "touchPoints": [place]}
        )
    page.wait_for_timeout(200)  # a finger that lifts at speed flings, and the next tap would only stop that
    finger.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def swipe(page, *shares):
    move_a_finger(page, [point(page, share) for share in shares])


def double_tap(page, target):
    """Animations and the date stand still, so that a busy machine does not put the taps further apart."""
    page.clock.set_fixed_time(at(48))
    target.click(trial=True)
    box = target.bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    devtools = page.context.new_cdp_session(page)
    devtools.send("Animation.enable")
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
    with page.expect_event("load"):  # with scripts off, the second tap cancels the first one's navigation
        page.touchscreen.tap(*middle)
        if page.site.proxy.latency_s:
            page.touchscreen.tap(*middle)
    page.touchscreen.tap(*middle)  # on a fast link, the second tap lands on the next page
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    devtools.detach()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).tap()


def test_every_page_fits_a_phone_and_a_finger_and_the_link_leaves_no_trace(page, db):
    settle_history(db, "net", at(48))
    labels.append(db, "web", "stretch", [(at(1), at(2), State.GRID)])
    entries = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert not any("#" in entry["url"] for entry in entries)
    for path in [*PAGES, "/days", "/history?span=year", "/history/switches?span=week", "/review/1"]:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH, path
        assert not page.evaluate(SMALL_TARGETS), path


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


def test_a_thumb_that_scrolls_on_the_chart_leaves_the_stretch_alone(page, db):
    page.goto(DAY_TWO)
    swipe(page, 8 / 24, 0.5, 18 / 24)
    straight_up = [(0.1 + step / 100, -15 * step) for step in range(10)]
    in_an_arc = [(0.1, 0), (0.17, -8), (0.22, -40), (0.25, -90), (0.26, -130)]
    for path in (in_an_arc, straight_up):
        move_a_finger(page, [point(page, *place) for place in path])
    page.wait_for_function("() => scrollY > 0")
    press(page, "Battery")
    assert timeline.labelled(db).stretches() == [(at(32), at(42), State.BATTERY)]


def test_a_tap_on_a_chart_gives_the_time_volts_and_amps(page):
    page.goto(f"history?since={at(0)}&until={at(24)}")
    page.touchscreen.tap(**point(page, 8.3 / 24))
    expect(page.locator(".readout")).to_have_text(re.compile(r"Mon 1 Jun, 13:30:00: 26.00 V, -[78]\.\d\d A \(to b"))
    page.touchscreen.tap(**point(page, 0.5))
    expect(page.locator(".readout")).to_have_text(re.compile(r"Mon 1 Jun, 17:[23]\d: 2[56]\.\d\d V, -[78].* \(mean of"))
    expect(page.get_by_label("From", exact=True)).to_have_value("")


def test_yes_takes_the_time_that_was_tapped_and_is_on_the_screen(page, db):
    page.goto("/review/1")
    box = page.locator(".choices").bounding_box()
    assert box["y"] + box["height"] < page.get_by_role("navigation").bounding_box()["y"]
    page.touchscreen.tap(**point(page, 0.25))
    expect(page.get_by_role("button", name=re.compile("Yes, at 1[23]:"))).to_be_visible()
    page.touchscreen.tap(**point(page, 0.51))
    expect(page.get_by_role("button", name="Yes", exact=True)).to_be_visible()
    page.touchscreen.tap(**point(page, 0.75))
    box = page.get_by_role("button", name=re.compile("Yes, at 1[34]:")).bounding_box()
    assert box["y"] + box["height"] < page.get_by_role("navigation").bounding_box()["y"]
    with page.expect_navigation():
        page.touchscreen.tap(box["x"] + 20, box["y"] + 20)
    assert timeline.corrected(db).at([at(8.45), at(8.55)]).tolist() == [State.GRID, State.BATTERY]


@pytest.mark.parametrize("latency_s", [0, 0.5])
def test_a_double_tap_acts_once_and_gets_a_true_receipt(page, db, latency_s):
    page.goto(DAY_TWO)
    swipe(page, 8 / 24, 0.5, 18 / 24)
    page.site.proxy.latency_s = latency_s
    for count, (button, receipt) in enumerate([("Battery", "Saved"), ("Undo", "Undone"), ("Bring back", "Saved")], 1):
        double_tap(page, page.get_by_role("button", name=button, exact=True))
        expect(page.get_by_role("status")).to_contain_text(receipt)
        assert labels.highest_id(db) == count
    assert len(page.site.proxy.posts) == 4  # with the login


def test_a_double_tap_acts_once_with_scripts_off(visit, tmp_path, db):
    page = visit(two_days(tmp_path, db), scripts=False)
    labels.append(db, "web", "stretch", [(at(1), at(2), State.GRID)])
    page.goto("/labels?label=1")
    for latency_s, button, receipt, count in [(0, "Undo", "Undone", 2), (0.5, "Bring back", "Saved", 3)]:
        page.site.proxy.latency_s = latency_s
        double_tap(page, page.get_by_role("status").get_by_role("button", name=button))
        expect(page.get_by_role("status")).to_contain_text(receipt)
        assert labels.highest_id(db) == count


def test_a_double_tap_on_a_link_answers_no_question(page, db):
    page.goto("/review/1")
    yes = page.get_by_role("button", name="Yes", exact=True).bounding_box()
    page.goto("/history/switches?span=week")
    link = page.get_by_role("link", name="To battery")
    link.evaluate("(link, at) => link.style.cssText = `position: fixed; left: ${at.x}px; top: ${at.y}px`", yes)
    double_tap(page, link)
    press(page, "Not sure")
    assert [label.kind for label in labels.latest(db, 2)] == ["unsure"]


def test_a_mistyped_year_is_asked_about_and_can_be_mended(page, db):
    page.goto(DAY_TWO)
    page.get_by_label("From", exact=True).fill("2025-06-02T17:30")
    page.get_by_label("To", exact=True).fill("2026-06-02T23:30")
    press(page, "Grid")
    expect(page.get_by_text("This would label 365 days as grid, from 2 June 2025")).to_be_visible()
    page.get_by_role("link", name="Go back").tap()
    page.get_by_label("To", exact=True).fill("2025-06-02T23:30")
    press(page, "Grid")
    press(page, "Yes, label it")
    for words in ("No readings are stored", "Are these dates right?"):
        expect(page.get_by_role("main")).to_contain_text(words)
        page.get_by_role("link", name="Go back").tap()
    page.get_by_label("From", exact=True).fill("2026-06-02T17:30")
    page.get_by_label("To", exact=True).fill("2026-06-02T23:30")
    press(page, "Grid")
    assert timeline.labelled(db).stretches() == [(at(36), at(42), State.GRID)]


def test_after_logging_out_a_pasted_link_leads_to_the_page_that_was_asked_for(page):
    cookies = page.context.cookies()
    press(page, "Log out")
    page.context.add_cookies(cookies)
    assert page.goto("/savings").status == 401
    page.get_by_label("Token").fill(page.site.login_link())
    press(page, "Log in")
    expect(page.get_by_role("heading", name="USD saved")).to_be_visible()


def test_a_retrain_shows_its_end_by_itself(page):
    page.goto("/model")
    press(page, "Retrain")
    expect(page.get_by_text("Kept the current model")).to_be_visible()


def test_the_whole_of_now_follows_the_daemon(visit, make_daemon):
    daemon = make_daemon(more=listening())
    page = visit(daemon.config)
    button = page.get_by_role("button", name="On grid now")
    expect(page.get_by_role("heading", name="Not running")).to_be_visible()
    expect(page.locator(".plot").or_(button)).to_have_count(0)
    daemon.start().feed("grid")
    daemon.feed("battery")
    expect(page.get_by_role("heading", name="On battery")).to_be_visible()
    page.touchscreen.tap(**point(page, 0.999))
    expect(page.locator(".readout")).to_contain_text("25.80 V")
    press(page, "On battery now")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    daemon.stop()
    expect(page.get_by_role("heading", name="Not running")).to_be_visible()
    expect(button).to_have_count(0)
    expect(page.locator(".plot")).to_be_visible()


def test_a_frozen_daemon_is_steadily_not_answering_until_it_answers(visit, make_daemon):
    daemon = make_daemon(more=listening()).start()
    daemon.feed("grid")
    page = visit(daemon.config)
    daemon.process.send_signal(signal.SIGSTOP)
    expect(page.get_by_role("heading", name="Not answering")).to_be_visible()
    page.wait_for_timeout(9000)
    assert page.get_by_text("Out of date").is_hidden()
    daemon.process.send_signal(signal.SIGCONT)
    expect(page.locator("#live:not([data-slow]) .health")).to_be_visible()


@pytest.mark.parametrize("fault", ["503", "frozen"])
def test_now_is_marked_out_of_date_within_ten_seconds(page, fault):
    """On the page's own clock, which the test winds on."""
    warning = page.get_by_text("Out of date")
    page.clock.install()
    page.reload()
    expect(warning).to_be_hidden()
    page.site.proxy.failing = fault == "503"
    page.site.server.send_signal(signal.SIGSTOP if fault == "frozen" else signal.SIGCONT)
    page.clock.run_for(10_000)
    assert warning.is_visible() and page.locator("#live").evaluate("part => getComputedStyle(part).opacity") == "0.35"
    page.site.proxy.failing = False
    page.site.server.send_signal(signal.SIGCONT)
    expect(warning).to_be_hidden()


def test_a_thumb_corrects_the_watts_and_the_tariff_and_marks_a_new_battery(page):
    page.goto("/savings")
    page.get_by_label("Watts from the start").fill("100")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="0.10 USD saved")).to_be_visible()
    page.get_by_label("USD a kWh from the start").clear()
    page.keyboard.type("0,28\n")
    expect(page.get_by_role("heading", name="0.28 USD saved")).to_be_visible()
    page.get_by_role("link", name="Days").click()
    page.get_by_text("I have fitted a new battery").click()
    press(page, "Save")
    press(page, "Undo")
    expect(page.get_by_text("New battery on")).to_have_count(0)
