"""The pages' scripts in WebKit, the engine of an iPhone's browsers. Debian's build takes a mouse, but no touch."""

import os
import shutil
import signal
import subprocess

import pytest
from brokers import wait_for
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.webkitgtk.service import Service
from stores import at
from web_site import DAY_TWO, Site, two_days

from pondpower.daemon.store import labels, timeline
from pondpower.drivers.reading import State

DRIVER = shutil.which("WebKitWebDriver")
pytestmark = pytest.mark.skipif(not (DRIVER and shutil.which("Xvfb")), reason="needs webkit2gtk-driver and xvfb")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        try:
            environment = {
                "DISPLAY": f":{screen.stdout.readline().strip()}",
                "HOME": str(tmp_path_factory.mktemp("home")),
                "PATH": os.environ["PATH"],
                "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
            }
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), Service(DRIVER, env=environment)) as started:
                yield started
        finally:
            screen.terminate()


@pytest.fixture
def site(browser, tmp_path, db):
    started = Site(two_days(tmp_path, db))
    browser.get(started.login_link())
    shows(browser, "Not running")
    yield started
    browser.get("about:blank")
    started.close()


def shows(browser, words):
    def found():
        try:
            return words in browser.execute_script(
                "const main = document.querySelector('main');"
                "return main && !main.getAnimations().length ? main.innerText : ''"  # a new page takes no clicks
            )
        except WebDriverException:  # between two pages
            return False

    wait_for(found, 60, words)


def mouse_at(browser, share):
    plot = browser.find_element("css selector", ".plot")
    return plot, round((share - 0.5) * plot.size["width"]), 0


def button(browser, words):
    return browser.find_element("xpath", f"//button[starts-with(normalize-space(), '{words}')]")


def test_a_stretch_is_dragged_and_a_double_click_on_a_slow_link_saves_it_once(browser, site, db):
    browser.get(site.url + DAY_TWO)
    shows(browser, "Drag sideways")
    drag = webdriver.ActionChains(browser).move_to_element_with_offset(*mouse_at(browser, 8 / 24)).click_and_hold()
    drag.move_to_element_with_offset(*mouse_at(browser, 18 / 24)).release().perform()
    site.proxy.latency_s = 0.5
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", save := button(browser, "Battery"))
    webdriver.ActionChains(browser).double_click(save).perform()
    shows(browser, "Battery 13:30 to 23:30")
    assert timeline.labelled(db).stretches() == [(at(32), at(42), State.BATTERY)] and labels.highest_id(db) == 1


def test_a_click_on_the_chart_gives_its_reading_and_yes_takes_its_time(browser, site, db):
    browser.get(site.url + "review/1")
    shows(browser, "Did the pump")
    webdriver.ActionChains(browser).move_to_element_with_offset(*mouse_at(browser, 0.75)).click().perform()
    shows(browser, "Mon 1 Jun, 14:00")
    button(browser, "Yes, at 14:00").click()
    shows(browser, "Saved")
    assert timeline.corrected(db).at([at(8.45), at(8.55)]).tolist() == [State.GRID, State.BATTERY]


def test_now_owns_up_to_a_frozen_server_and_recovers(browser, site):
    site.server.send_signal(signal.SIGSTOP)
    shows(browser, "Out of date")
    site.server.send_signal(signal.SIGCONT)
    wait_for(lambda: not browser.find_element("id", "offline").is_displayed(), 60)
