"""A file as a sensor."""

import pytest
from pond_logs import START_S, write_config, write_log
from recordings import read_recording

from pondpower.daemon.config import load_config
from pondpower.drivers.errors import ConfigError
from pondpower.drivers.files.replay import Replay
from pondpower.drivers.sampler import Sampler


def sample_all(config_path):
    sampler, readings = Sampler(load_config(config_path).sensor), []
    while not sampler.finished:
        readings += sampler.read()
    sampler.close()
    return readings


def test_the_sampler_gives_exactly_what_the_reader_does(tmp_path):
    log = write_log(tmp_path / "log.csv")
    with log.open("a") as file:
        file.write(f"{START_S},26.0005,-0.0004,\n{START_S},1000.001,0,\n")
    found = read_recording(log)
    assert len(found) == 3001
    assert sample_all(write_config(tmp_path)) == list(zip(found.times, found.volts, found.amps, strict=True))


def test_power_can_be_replayed_and_a_file_is_passed_on_as_it_is(tmp_path):
    (tmp_path / "log.csv").write_text(f"time,volts,Load current,watts\n{START_S},25,8,100\n")
    assert sample_all(write_config(tmp_path)) == [(START_S, 25, 8)]
    more = '[sensor.format]\npower_column = "watts"\ninvert_current = true'
    assert sample_all(write_config(tmp_path, more=more)) == [(START_S, 25, -4)]


def test_speed_sets_the_pace_and_a_gap_is_waited_out_a_second_at_a_time(tmp_path):
    write_log(tmp_path / "log.csv", [0, 1, 2, 10])
    now_s, seen = [0.0], []
    settings = load_config(write_config(tmp_path, more="speed = 4")).sensor
    replay = Replay(settings, lambda: now_s[-1], lambda wait_s: now_s.append(now_s[-1] + wait_s))
    with pytest.raises(EOFError):
        while True:
            seen.append(([frame.time_s - START_S for frame in replay.read()], now_s[-1]))
    assert seen == [([0], 0), ([2], 0.5), ([4], 1), ([], 2), ([], 3), ([], 4), ([20], 5)]


def test_a_bad_file_is_a_config_error_that_the_format_table_can_fix(tmp_path):
    with pytest.raises(ConfigError, match=r"`sensor.file` .*log.csv: No such file"):
        sample_all(write_config(tmp_path))
    (tmp_path / "log.csv").write_text("time,volts,amps,status\n01/02/2026 00:00Z,26,1,float\n")
    with pytest.raises(ConfigError, match=r"row 2: .*ambiguous.*\[sensor.format\]"):
        sample_all(write_config(tmp_path))
    assert sample_all(write_config(tmp_path, more='[sensor.format]\ndate_order = "mdy"')) == [(1767312000, 26, 1)]
