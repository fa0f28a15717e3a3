"""Watts and tariffs apply from a date, and break-even is a range."""

from datetime import date, datetime

import pytest
from pages import Visitor, write_config
from stores import at, fill

from pondpower.daemon.config import Pump, load_config
from pondpower.daemon.reports.break_even import in_words
from pondpower.daemon.reports.energy import energy
from pondpower.daemon.reports.savings import follow_config, report
from pondpower.daemon.store import counters, prices
from pondpower.daemon.store.database import write_note

ALWAYS = [(-1000, 1000)]


@pytest.fixture
def configure(db, tmp_path):
    """Edit the config, and start a program that reads it."""

    def start(watts, tariff=0.5):
        config = load_config(write_config(tmp_path, f"[pump]\nwatts = {watts}\ntariff = {tariff}"))
        assert follow_config(db, config)
        return config

    return start


def saved(db):
    return round(report(db, Pump()).total.saved, 2)


def test_a_changed_config_applies_from_then_on(db, configure):
    configure(999)  # with nothing on record yet, this covers nothing
    configure(200)
    fill(db, 10, ALWAYS)
    configure([0] * 5 + [100] + [0] * 6)
    assert saved(db) == 1
    fill(db, 20, ALWAYS, first_hour=10)
    fill(db, -10, ALWAYS, first_hour=-20, run=-1)
    assert saved(db) == 1 + 0.5 + 1


def test_an_upgrade_keeps_the_watts_that_were_counted_with(db, configure):
    fill(db, 10, ALWAYS)
    write_note(db, counters.CYCLE, {"basis": [200, 0.5], "since_ms": at(0) * 1000})
    assert energy(db, configure(100), at(10), True).saved == pytest.approx(1, abs=0.001) and saved(db) == 1


def test_a_restore_of_an_earlier_versions_backup_keeps_them_too(db, configure):
    fill(db, 10, ALWAYS)
    write_note(db, counters.CYCLE, {"basis": [200, 0.5], "since_ms": at(0) * 1000})
    counters.start_again(db)
    configure(100)
    assert saved(db) == 1


def test_the_counters_never_jump(db, configure):
    config = configure(200)
    assert energy(db, config, at(0), True).saved == 0
    fill(db, 10, ALWAYS)
    before = energy(db, config, at(10), True)
    with prices.changing(db, config.pump) as changed:
        changed.set("watts", 0, 400)
    assert energy(db, config, at(10), True) == before and saved(db) == 2
    fill(db, 20, ALWAYS, first_hour=10)
    after = energy(db, config, at(20), True)
    assert (after.pump_battery_kwh, after.saved) == pytest.approx((2 + 4, 1 + 2), abs=0.01)
    assert after.pump_since == before.pump_since


def test_the_page_sets_and_corrects_and_the_latest_label_wins(db, tmp_path, configure):
    fill(db, 100, ALWAYS, interval_s=60)
    owner = Visitor(write_config(tmp_path))
    owner.post("/savings/watts", since_ms=0, value="2000")
    assert "99.98 USD saved" in owner.post("/savings/tariff", since_ms=0, value="0.5")
    assert "10.00 USD saved" in owner.post("/savings/watts", since_ms=0, value="200")
    since_s = datetime(2026, 6, 3).timestamp()
    for value in (10, 100, 100):
        owner.post("/savings/watts", day="2026-06-03", value=value)
    assert prices.stored(db).watts == [(0, 200), (since_s, 100)]
    assert saved(db) == pytest.approx(10 - (at(100) - since_s) / 3600 * 0.05, abs=0.01)
    for _ in range(2):
        assert "10.00 USD saved" in owner.post("/savings/watts", since_ms=round(since_s * 1000), remove="")

    configure(50)
    assert 'value="50"' in owner.get("/savings") and saved(db) == 10  # though this server began with another config
    owner.post("/savings/watts", since_ms=round(prices.stored(db).watts[1].since_s * 1000), value="60")
    configure(50)
    assert [rate.value for rate in prices.stored(db).watts] == [200, 60]
    assert "It paid for itself in" in owner.post("/savings/system", system_cost="5", installed="2026-06-01")


def test_the_spring_setting_can_be_entered_before_the_winters(db, tmp_path):
    owner = Visitor(write_config(tmp_path, "[pump]\nwatts = 180"))
    for day, value in (("2026-04-01", 180), ("2025-11-01", 95)):
        owner.post("/savings/watts", day=day, value=value)
    assert [rate.value for rate in prices.stored(db).watts] == [180, 95, 180]


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("watts", {"since_ms": 0, "value": "100, 200"}, "one number, or twelve"),
        ("tariff", {"since_ms": 0, "value": "nan"}, "tariff must be a number above zero"),
        ("tariff", {"day": "1 May", "value": "1"}, "is not a date"),
        ("tariff", {"since_ms": 10**17, "value": "1"}, "cannot begin after"),
        ("system", {"system_cost": "<b>"}, "not &#39;&lt;b&gt;&#39;"),
    ],
)
def test_a_mistake_is_named(tmp_path, path, fields, message):
    assert message in Visitor(write_config(tmp_path)).post(f"/savings/{path}", 400, **fields)


def test_break_even_narrows_with_the_seasons_and_counts_from_the_install(db):
    def dates(**more):
        found = report(db, Pump(watts=100, tariff=1, system_cost=1.2 * 365 * 4, **more))  # four years at half the time
        return found.break_even_earliest, found.break_even, found.break_even_latest

    half = [(day * 24, day * 24 + 12) for day in range(365)]
    fill(db, 240, half[:10], interval_s=3600)
    assert [day.year for day in dates()] == [2028, 2030, 2033]
    assert abs(dates(installed=date(2023, 6, 1))[1] - date(2027, 6, 1)).days < 10
    assert dates(installed=date.max) == (None, None, None) and dates(installed=date.min)[1].year in (4, 5)
    fill(db, 365 * 24, half, interval_s=3600, first_hour=240)
    assert in_words(*dates()[::2]) == "between January 2030 and November 2030"
    assert in_words(date(2028, 7, 1), date(2033, 1, 1)) == "between 2028 and 2033"
    assert in_words(date(2090, 7, 1), None) == "in 2090 at the earliest"


@pytest.mark.parametrize(
    ("watts", "tariff", "wanted"),
    [
        ("180 W", "0,285", (180, 0.285)),
        ("180,5", "£1.250", (180.5, 1.25)),
        ("7,5 " * 12, ".3", ([7.5] * 12, 0.3)),
        ("7," * 12, "1", ([7] * 12, 1)),
    ],
)
def test_the_first_watts_and_tariff_are_saved_together_as_people_type_them(db, tmp_path, watts, tariff, wanted):
    owner = Visitor(write_config(tmp_path))
    assert 'action="/savings/first"' in owner.get("/savings")
    assert "Saved the watts and the tariff" in owner.post("/savings/first", watts=watts, tariff=tariff)
    assert tuple(prices.stored(db).rates(kind)[0].value for kind in ("watts", "tariff")) == wanted


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("first", {"watts": "1,200"}, "two ways"),
        ("first", {"watts": "180", "tariff": "28p"}, "must be a number"),
        ("system", {"system_cost": "1.200,50"}, "two ways"),
    ],
)
def test_a_number_that_could_be_misread_saves_nothing(db, tmp_path, path, fields, message):
    assert message in Visitor(write_config(tmp_path)).post(f"/savings/{path}", 400, **fields)
    assert prices.read(db, Pump()) == prices.Prices()
