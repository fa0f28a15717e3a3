import math

import pytest

from pondpower.daemon.setup.calibration import Correction, zero_amps
from pondpower.drivers import sampler as sampler_module
from pondpower.drivers.errors import ConfigError, SensorError
from pondpower.drivers.reading import Reading
from pondpower.drivers.sampler import Sampler
from pondpower.drivers.sensor import Dropped, Measured, SensorSettings
from pondpower.drivers.simulator.plant import Plant
from pondpower.drivers.simulator.readings import simulate
from pondpower.models.detector import Detector
from pondpower.models.modelfile import pretrained

GOOD = [Measured(26.4, -5.1)]


class Rig:
    """A sampler on a clock that the test moves, reading whatever the test hands it."""

    def __init__(self, monkeypatch, polled=False, own_clock=False, can_stall=False, keep_sign=False, **keys):
        self.time_s, self.opened, self.closed = 1000.0, 0, 0
        monkeypatch.setattr(sampler_module, "steady_clock", lambda: lambda: self.time_s)
        members = {"open": lambda _: self._open(), "polled": polled, "own_clock": own_clock, "can_stall": can_stall}
        settings = type("Settings", (SensorSettings,), members)(kind="rig", **{"measures": "net"} | keys)
        self.sampler = Sampler(settings, sleep=self.wait, keep_sign=keep_sign)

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
        ([10, 0.01] * 5, {}, 50),
        ([29, 0.3, 0.3] * 5, {}, 145),
        ([7] * 9 + [0.02] * 6, {}, 35),
        ([60] * 9 + [1] * 20, {}, 5),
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
    assert rig.opened == 1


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


def values(readings):
    return [reading[1:] for reading in readings]


@pytest.mark.parametrize("sent", [6.4, -6.4])
@pytest.mark.parametrize("inverted", [False, True])
@pytest.mark.parametrize("measures", ["load", "discharge"])
def test_a_drain_is_negative_whatever_sign_is_sent(monkeypatch, measures, inverted, sent):
    rig = Rig(monkeypatch, measures=measures, invert_current=inverted)
    assert str(values(rig.give([Measured(25.8, sent), Measured(25.8, 0)]))) == "[(25.8, -6.4), (25.8, 0.0)]"


@pytest.mark.parametrize("measures", ["net", "magnitude"])
def test_other_sensors_keep_their_sign(monkeypatch, measures):
    assert values(Rig(monkeypatch, measures=measures).give([Measured(25.8, 6.4)])) == [(25.8, 6.4)]


@pytest.mark.parametrize("measures", ["load", "discharge"])
def test_the_detector_answers_the_same_for_a_drain_of_either_sign(monkeypatch, measures):
    day = simulate(Plant(interval_s=30, measures=measures), 1)
    sent = list(map(Reading, day.times.tolist(), day.volts.tolist(), (-day.amps).tolist()))
    sampled = Rig(monkeypatch, own_clock=True, measures=measures).give(sent)

    def answers(readings):
        detector = Detector(pretrained("live", measures), measures)
        return [detector.step(*reading) for reading in readings]

    assert sampled != sent
    assert answers(sampled) == answers(sent)


@pytest.mark.parametrize("offset", [0.2, -0.2])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_load_sensors_zero_is_calibrated_from_the_sign_it_sends(monkeypatch, sign, offset):
    idle, running = Measured(26, offset), Measured(26, offset + sign * 6.4)
    before = Rig(monkeypatch, measures="load", keep_sign=True)
    correction = Correction(zero_amps=zero_amps(before.give([idle] * 3)))
    after = Rig(monkeypatch, measures="load", **correction.changes(before.sampler.settings))
    assert values(after.give([idle, running])) == [(26, 0), (26, -6.4)]
    assert correction.applied(*before.give([running]), "load").current == pytest.approx(-6.4)


def test_one_wild_reading_is_dropped_and_counted(monkeypatch):
    rig = Rig(monkeypatch)
    given = [rig.give(frames, after_s=1) for frames in (GOOD, [Measured(655.35, -327.68)], GOOD)]
    assert given == [[Reading(1001, 26.4, -5.1)], [], [Reading(1003, 26.4, -5.1)]]
    assert (rig.sampler.dropped, rig.sampler.problem) == (1, None)
    assert rig.sampler.last_drop == "a wild reading: 655.35 V, -327.68 A"


def test_a_wild_last_reading_of_a_recording_is_counted(monkeypatch):
    rig = Rig(monkeypatch, own_clock=True)
    assert rig.give([Reading(5, 26, 1), Reading(6, 99, 1)]) + rig.give(EOFError()) == [Reading(5, 26, 1)]
    assert rig.sampler.dropped == 1


def test_a_flood_is_not_stamped_far_ahead_of_the_clock(monkeypatch):
    rig = Rig(monkeypatch)
    assert rig.give(GOOD * 31_001)[-1].time_s == 1030
    assert rig.sampler.dropped == 1000


def test_a_link_that_can_stall_is_opened_again_after_a_minute_and_then_less_often(monkeypatch):
    rig = Rig(monkeypatch, can_stall=True)
    for _ in range(2):
        rig.give(GOOD, after_s=1)
        rig.give(GOOD, after_s=1)
        opened = [rig.give([], after_s=1) or rig.opened for _ in range(500)]
        assert [second for second in range(1, 500) if opened[second] > opened[second - 1]] == [61, 182, 423]


def test_a_slow_sensor_that_restarts_with_its_port_gets_time_to_speak(monkeypatch):
    rig, running_s, heard = Rig(monkeypatch, can_stall=True), 0, []
    for _ in range(3600):
        opened = rig.opened
        rig.give([], after_s=1)
        running_s = running_s + 1 if rig.opened == opened else 0
        if running_s and running_s % 300 == 0:
            heard += rig.give(GOOD)
    assert (len(heard), rig.opened) == (10, 4)
