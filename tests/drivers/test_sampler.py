import math

import pytest

from pondpower.drivers import sampler as sampler_module
from pondpower.drivers.errors import ConfigError, SensorError
from pondpower.drivers.reading import Reading
from pondpower.drivers.sampler import Sampler
from pondpower.drivers.sensor import Dropped, Measured, SensorSettings

GOOD = [Measured(26.4, -5.1)]


class Rig:
    """A sampler on a clock that the test moves, reading whatever the test hands it."""

    def __init__(self, monkeypatch, polled=False, own_clock=False, **keys):
        self.time_s, self.opened, self.closed = 1000.0, 0, 0
        monkeypatch.setattr(sampler_module, "steady_clock", lambda: lambda: self.time_s)
        members = {"open": lambda _: self._open(), "polled": polled, "own_clock": own_clock}
        settings = type("Settings", (SensorSettings,), members)(kind="rig", measures="net", **keys)
        self.sampler = Sampler(settings, sleep=self.wait)

    def wait(self, seconds):
        self.time_s += seconds

    def give(self, outcome, after_s=0):
        self.outcome, self.takes_s = outcome, after_s
        return self.sampler.read()

    def _open(self):
        self.opened += 1
        return self

    def read(self):
        self.wait(self.takes_s)
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

    def close(self):
        self.closed += 1


def test_gain_then_offset_then_sign(monkeypatch):
    rig = Rig(monkeypatch, voltage_gain=2, voltage_offset=0.1, current_gain=10, current_offset=-1, invert_current=True)
    assert rig.give([Measured(13.00004, 0.6)]) == [Reading(1000, 26.1, -5)]
    assert str(rig.give([Measured(13, 0.1)])[0].current) == "0.0"


@pytest.mark.parametrize(
    "frame",
    [Measured(math.nan, 0), Measured(26, math.inf), Measured(-26, 0), Measured(26400, 0), Dropped("wrong checksum")],
)
def test_bad_frames_are_counted_and_do_not_count_as_life(monkeypatch, frame):
    rig = Rig(monkeypatch)
    assert [rig.give([frame], after_s=20) for _ in range(2)] == [[], []]
    assert (rig.sampler.dropped, rig.sampler.silent, rig.closed) == (2, True, 0)
    assert rig.sampler.problem
    assert rig.give(GOOD)
    assert (rig.sampler.silent, rig.sampler.problem) == (False, None)


def test_polling_does_not_drift_or_rush_after_a_stall(monkeypatch):
    rig = Rig(monkeypatch, polled=True)
    assert [rig.give(GOOD, after_s=0.25)[0].time_s for _ in range(3)] == [1000.25, 1001.25, 1002.25]
    rig.wait(10)
    assert [rig.give(GOOD)[0].time_s for _ in range(2)] == [1012.25, 1013.25]


@pytest.mark.parametrize(
    ("intervals_s", "keys", "silence_s"),
    [
        ([1] * 9, {}, 5),
        ([0.1] * 9, {}, 5),
        ([60] * 3, {}, 300),
        ([1] * 8 + [3600], {}, 5),
        ([1] * 9, {"silent_after_s": 900}, 900),
    ],
)
def test_silence_is_judged_by_the_sensors_own_pace(monkeypatch, intervals_s, keys, silence_s):
    rig = Rig(monkeypatch, **keys)
    for interval_s in intervals_s:
        rig.give(GOOD, after_s=interval_s)
    rig.give([], after_s=silence_s - 0.5)
    assert not rig.sampler.silent
    rig.give([], after_s=1)
    assert rig.sampler.silent
    assert rig.opened == 1  # opening the port again would reset an Arduino


def test_a_burst_keeps_its_order(monkeypatch):
    assert [reading.time_s for reading in Rig(monkeypatch).give(GOOD * 3)] == [1000, 1000.001, 1000.002]


def test_a_failed_sensor_is_closed_and_tried_every_second_with_few_warnings(monkeypatch, caplog):
    rig = Rig(monkeypatch)
    for _ in range(50):
        assert rig.give(SensorError("unplugged")) == rig.give(SensorError("unplugged")) == []
        assert (rig.sampler.problem, rig.closed) == ("unplugged", rig.opened)
        assert rig.give([]) == []
        assert rig.sampler.problem is None
    assert rig.time_s == 1099
    assert len(caplog.records) == 1
    rig.give(SensorError("unplugged"), after_s=3600)
    assert len(caplog.records) == 2


def test_wrong_settings_stop_it_only_before_they_have_worked(monkeypatch):
    rig = Rig(monkeypatch)
    with pytest.raises(ConfigError):
        rig.give(ConfigError("another chip"))
    assert rig.give(GOOD)
    assert rig.give(ConfigError("another chip")) == []
    assert rig.sampler.problem == "another chip"


def test_a_recording_keeps_its_times_and_ends(monkeypatch):
    rig = Rig(monkeypatch, own_clock=True)
    assert rig.give([Reading(5, 26, 1)]) == [Reading(5, 26, 1)]
    assert (rig.sampler.now(), rig.sampler.finished) == (5, False)
    assert rig.give(EOFError()) == []
    assert rig.sampler.finished
