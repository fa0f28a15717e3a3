import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from brokers import MOSQUITTO, Broker, free_port, wait_for
from click.testing import CliRunner
from i2c_chips import FakeBus, FakeChip
from serial_devices import Pty

from pondpower.daemon import clock
from pondpower.daemon.access import open_store
from pondpower.daemon.cli.main import cli
from pondpower.daemon.config import Pump, load_config, parse_config
from pondpower.daemon.control import ask_daemon
from pondpower.daemon.datadir import sole_use
from pondpower.daemon.mqtt import probe
from pondpower.daemon.setup import checks, wiring
from pondpower.daemon.setup.calibration import Correction, pump_step_amps
from pondpower.daemon.store import labels, prices, samples
from pondpower.daemon.store.timeline import labelled
from pondpower.drivers.errors import PondpowerError
from pondpower.drivers.reading import Reading, State

OHMS = 0.0015
CHIP = f'kind = "ina226"\nshunt_ohms = {OHMS}\nbattery_max_v = 30\n'
LINES = 'kind = "lines"\nport = "tty"\n'


def write_config(folder, rest, measures="net"):
    path = folder / "config.toml"
    path.write_text(f'data_dir = "data"\n[sensor]\nmeasures = "{measures}"\n{rest}')
    return path


def check_broker(name="pond", **mqtt):
    config = parse_config({"name": name, "sensor": {"kind": "simulated", "measures": "net"}, "mqtt": mqtt}, Path())
    return checks.check_broker(config.mqtt, config)


def test_a_healthy_installation_passes(pondpower, tmp_path, broker):
    pty = Pty(tmp_path / "tty", stream=b"26.4,-5.1\n")
    done = pondpower("doctor", "--config", write_config(tmp_path, f"{LINES}[mqtt]\nport = {broker.port}"))
    pty.unplug()
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["config", "sensor", "broker", "clock", "disk"]
    assert "lines reads 26.40 V, -5.10 A" in done.stdout


def test_doctor_and_read_go_through_a_running_daemon(pondpower, tmp_path):
    pty, config = Pty(tmp_path / "tty", stream=b"26.4,-5.1\n"), write_config(tmp_path, LINES + "silent_after_s = 3")
    with subprocess.Popen([sys.executable, "-m", "pondpower.daemon.cli", "run", "--config", config]) as daemon:
        try:
            wait_for(lambda: ask_daemon(tmp_path / "data"))
            assert "lines reads 26.40 V" in pondpower("doctor", "--config", config).stdout
            assert pondpower("read", "--config", config, "--count", 2).stdout.count(",26.400,-5.100") == 2
            pty.unplug()
            wait_for(lambda: ask_daemon(tmp_path / "data").voltage is None)
            assert "Is it plugged in?" in pondpower("doctor", "--config", config, ok=False).stdout
        finally:
            daemon.kill()


def test_every_failure_is_listed_with_its_fix(pondpower, tmp_path):
    (tmp_path / "data").touch()
    done = pondpower("doctor", "--config", write_config(tmp_path, f"{LINES}[mqtt]\nport = {free_port()}"), ok=False)
    sensor, broker, disk = (line for line in done.stdout.splitlines() if line.startswith("FAIL"))
    assert "Is it plugged in?" in sensor
    assert "that the broker runs" in broker
    assert "change `data_dir`" in disk
    assert done.stderr == "Error: 3 of the checks failed\n"


def test_a_full_disk_and_an_unset_clock_fail(monkeypatch, tmp_path):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3_000_000))
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    assert checks.check_disk(load_config(write_config(tmp_path, LINES))).level == "FAIL"
    assert checks.check_clock().level == "FAIL"
    (tmp_path / "synchronized").touch()
    assert checks.check_clock().level == "ok"


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
def test_an_acl_that_drops_messages_is_found(monkeypatch, tmp_path):
    (tmp_path / "acl").write_text("topic readwrite pondpower/koi/#\n")
    broker = Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl").start()
    try:
        assert check_broker(port=broker.port, name="koi").level == "ok"
        assert "`tls`" in check_broker(port=broker.port, tls=True, name="koi").text
        monkeypatch.setattr(checks, "ECHO_WAIT_S", 0.2)
        assert "ACL" in check_broker(port=broker.port).text
    finally:
        broker.stop()


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
@pytest.mark.parametrize("limit", ["max_packet_size", "message_size_limit"])
def test_a_limit_below_the_discovery_message_is_found(monkeypatch, tmp_path, limit):
    monkeypatch.setattr(checks, "ECHO_WAIT_S", 2)
    broker = Broker(tmp_path, f"allow_anonymous true\n{limit} 4096").start()
    try:
        level, _, text = check_broker(port=broker.port)
        assert level == "FAIL" and limit in text
        assert check_broker(port=broker.port, discovery=False).level == "ok"
    finally:
        broker.stop()


def test_a_port_that_is_no_broker_is_found(monkeypatch):
    monkeypatch.setattr(probe, "WAIT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert "not answer as a broker" in check_broker(port=mute.getsockname()[1]).text


@pytest.fixture
def pond(monkeypatch, tmp_path):
    """Runs the wiring check. `amps` is what the shunt shows at first, and after each request to the owner."""
    chip = FakeChip("ina226")
    FakeBus(monkeypatch).chips[0x40] = chip
    monkeypatch.setattr("pondpower.drivers.sampler.POLL_S", 0.005)
    monkeypatch.setattr("pondpower.drivers.pace.MIN_SILENCE_S", 1)
    monkeypatch.setattr("pondpower.drivers.devices.i2c.FIRST_AVERAGE_S", 0)
    monkeypatch.setattr(wiring, "HOLD_S", 0)
    monkeypatch.setattr(wiring, "HOLD_READINGS", 7)

    def check(amps, answers, volts=26.0, keys="", measures="net"):
        shown = iter(amps)
        chip.bus_v, chip.shunt_v = volts, next(shown) * OHMS
        monkeypatch.setattr(wiring, "_wait_for_owner", lambda _: setattr(chip, "shunt_v", next(shown) * OHMS))
        words = ["doctor", "--wiring", "--config", str(write_config(tmp_path, CHIP + keys, measures))]
        return CliRunner().invoke(cli, words, input="\n".join([*answers, ""]), catch_exceptions=False).stdout

    return check


def test_the_wiring_check_corrects_a_reversed_shunt_and_stores_two_labels(pond, tmp_path):
    said = pond([-1.8, 0.2, -1.8, 4.2, -1.8], ["26,52 V", "y", "y", "y"])
    assert "26.00 V, -1.80 A, -2.70 mV across the shunt" in said
    assert "the shunt is reversed" in said
    config = load_config(tmp_path / "config.toml")
    assert (config.sensor.voltage_gain, config.sensor.current_offset, config.sensor.invert_current) == (
        1.02,
        -0.2,
        True,
    )
    assert "or 159 W, from the battery" in said and config.pump.watts == 142
    with open_store(config.data_dir) as db:
        stored = samples.read(db, 0, 2**60)
        states = labelled(db).at(stored.times)
        assert [label.origin for label in labels.latest(db, 9)] == ["doctor"] * 2
    assert set(stored.millivolts) == {26520}
    for state, milliamps, count in ((State.GRID, 2000, 14), (State.BATTERY, -4000, 7)):
        assert (states == state).sum() == count
        assert (stored.milliamps[states == state] == milliamps).sum() >= count - 2  # one may be in flight at a switch


def test_watts_that_count_the_inverters_loss_are_doubted_and_kept(pond, tmp_path):
    assert "overstate the savings" in pond([0, 0, -6, 0], ["", "n", "y"], keys="[pump]\nwatts = 156")
    assert load_config(tmp_path / "config.toml").pump.watts == 156
    assert "overstate" not in pond([0, 0, -6, 0], ["", "n", "y"], keys="[pump]\nwatts = 140")


def test_the_owner_hears_that_older_samples_keep_the_wrong_sign(pond):
    assert "keep the wrong sign" not in pond([0, 0, 6, 0], ["", "n", "y", "y"])
    assert "keep the wrong sign" in pond([0, 0, 6, 0], ["", "n", "y", "y"])


def test_a_second_check_finds_nothing_to_correct(pond, tmp_path):
    keys = "voltage_gain = 1.02\ncurrent_offset = -0.2\ninvert_current = true\n[pump]\nwatts = 150"
    said = pond([-1.8, 0.2, -1.8, 4.2, -1.8], ["26.52", "y", "y"], keys=keys)
    assert "+2.00 A, -2.70 mV" in said
    assert "as it should" in said
    assert not list(tmp_path.glob("*.bak"))


def test_a_zero_on_a_reversed_sensor_moves_the_offset_the_other_way(tmp_path):
    sensor = load_config(write_config(tmp_path, CHIP + "invert_current = true\ncurrent_offset = 0.5")).sensor
    assert Correction(zero_amps=0.2).changes(sensor) == {"current_offset": 0.7}


def test_an_owner_who_cannot_switch_still_calibrates(pond, tmp_path):
    assert "not checked" in pond([1], ["26.52", "n", "n", "y"])
    assert load_config(tmp_path / "config.toml").sensor.voltage_gain == 1.02
    assert not list((tmp_path / "data").iterdir())


def test_a_sensor_with_no_sign_is_labelled_but_not_inverted(pond, tmp_path):
    assert "labelled grid and battery" in pond([0, 0, 6, 0], ["", "y"], measures="magnitude")
    assert not load_config(tmp_path / "config.toml").sensor.invert_current


@pytest.mark.parametrize(
    ("amps", "answers", "volts", "cause"),
    [
        ([1], [], 0.02, "no battery"),
        ([1], [], 31, "above `battery_max_v`"),
        ([1], ["13"], 26, "too far apart"),
        ([1, 3], ["", "y"], 26, "too much for a sensor's offset"),
        ([1, 1, 1, 1], ["", "n", "y"], 26, "frozen"),
        ([1, 1, 0.9, 1], ["", "n", "y"], 26, "too little for a pump"),
        ([1, 1, -5, -5], ["", "n", "y"], 26, "do not match"),
        ([1, 1, -90], ["", "n", "y"], 26, "clipping"),
        ([0, 0, 6, 0], ["", "n", "y", "n"], 26, "not saved"),
    ],
)
def test_a_doubtful_wiring_check_changes_nothing(pond, tmp_path, amps, answers, volts, cause):
    with pytest.raises(PondpowerError, match=cause):
        pond(amps, answers, volts)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["config.toml", "data"]


def test_noise_is_not_taken_for_a_pump():
    def noisy(amps):
        return [Reading(0, 26, amps + swing) for swing in (-1, 0, 1, -1, 1)]

    assert pump_step_amps(noisy(0), noisy(-6), noisy(0), "net") == -6
    with pytest.raises(PondpowerError, match="too little"):
        pump_step_amps(noisy(0), noisy(-1), noisy(0), "net")


def test_the_wiring_check_leaves_a_daemon_its_sensor(pond, tmp_path):
    (tmp_path / "data").mkdir()
    with sole_use(tmp_path / "data", ""), pytest.raises(PondpowerError, match="Stop it first"):
        pond([1], [])


def test_a_header_that_forbids_writing_is_damage(tmp_path):
    with open_store(tmp_path):
        pass
    assert [finding.level for finding in checks.check_database(tmp_path)] == ["ok"]
    with (tmp_path / "pondpower.db").open("r+b") as file:
        file.seek(18)
        file.write(b"\x09")
    (finding,) = checks.check_database(tmp_path)
    assert finding.level == "FAIL" and "is damaged" in finding.text


def test_watts_from_the_savings_page_are_not_replaced_by_an_estimate(pond, tmp_path):
    with open_store(tmp_path / "data") as db, prices.changing(db, Pump()) as page:
        page.set("watts", 0, 156.0)
    said = pond([0, 0, -6, 0], ["", "n", "y", "y"])
    assert load_config(tmp_path / "config.toml").pump.watts is None
    assert "set to 156 W" in said


def test_a_failed_wiring_check_says_that_the_service_is_still_stopped(pond, tmp_path):
    words = ["doctor", "--wiring", "--config", str(write_config(tmp_path, CHIP))]
    done = CliRunner().invoke(cli, words, input="5\n")
    assert "too far apart" in str(done.exception) and "sudo systemctl start pondpower" in done.stdout
