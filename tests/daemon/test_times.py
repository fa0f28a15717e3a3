import time
from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pondpower.daemon.mqtt.commands import parse_command
from pondpower.daemon.times import LAST_S, iso, parse_time
from pondpower.drivers.errors import InputError

NOW_S = datetime.fromisoformat("2026-06-10T09:30:00+02:00").timestamp()


@pytest.fixture(autouse=True, scope="module")
def central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("now", "10T09:30"),
        ("05:00", "10T05:00"),
        ("23:00", "09T23:00"),
        ("Last night, 11 pm", "09T23:00"),
        ("last night 2:15", "10T02:15"),
        ("yesterday", "09T00:00"),
        ("today 12am", "10T00:00"),
        ("90 min ago", "10T08:00"),
        ("2d", "08T09:30"),
        ("2026-06-03", "03T00:00"),
        ("2026-06-03t10:00z", "03T12:00"),
        ("2026-06-03T10:00:00 01:00", "03T11:00"),
        (str(int(NOW_S)), "10T09:30"),
    ],
)
def test_times_are_local(text, meant):
    assert iso(parse_time(text, NOW_S)) == f"2026-06-{meant}:00.000+02:00"


def test_a_bare_end_follows_its_start():
    assert iso(parse_time("05:00", NOW_S, after_s=NOW_S - 3 * 86400)) == "2026-06-08T05:00:00.000+02:00"


@pytest.mark.parametrize("text", ["", "5", "25:00", "13pm", "03/06/2026", "last night", "9999-01-01", "nan"])
def test_what_is_not_a_time_is_refused(text):
    with pytest.raises(InputError, match="is not a time"):
        parse_time(text, NOW_S)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2026-10-25 02:30", r"T02:30:00\+02:00 for the first, or 2026-10-25T02:30:00\+01:00 for the second"),
        ("2026-03-29 02:30", "went forward, so there was no 02:30"),
    ],
)
def test_a_time_in_a_clock_change_is_explained(text, words):
    with pytest.raises(InputError, match=words):
        parse_time(text)


@given(st.integers(10**12, 2 * 10**12))
def test_what_is_written_reads_back(time_ms):
    assert round(parse_time(iso(time_ms / 1000)) * 1000) == time_ms


@given(st.text("0123456789:-+TZ .hdapm", max_size=25))
def test_any_text_is_a_time_or_a_clear_error(text):
    with suppress(InputError):
        assert 0 <= parse_time(text, NOW_S) < LAST_S


@given(st.binary(max_size=8), st.integers(0, 50))
def test_a_damaged_command_is_whole_or_a_clear_error(junk, place):
    good = b'{"action": "answer", "id": 12, "verdict": "right"}'
    with suppress(InputError):
        assert parse_command(good[:place] + junk + good[place:], retained=False).verdict == "right"
