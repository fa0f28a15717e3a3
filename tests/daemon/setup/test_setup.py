import os
import re
import subprocess
import tomllib
from types import SimpleNamespace

import pytest
from brokers import MOSQUITTO, Broker, free_port
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from i2c_chips import FakeBus, FakeChip
from project import ROOT
from serial_devices import Pty, junctek_reply, pzem_meter, vedirect_block

from pondpower.daemon.access import open_store
from pondpower.daemon.cli import setup
from pondpower.daemon.cli.main import cli
from pondpower.daemon.config import Pump, load_config
from pondpower.daemon.setup import config_file, wizard
from pondpower.daemon.store import prices
from pondpower.drivers.devices import finding
from pondpower.drivers.errors import ConfigError
from pondpower.drivers.registry import KINDS

EXAMPLE = ROOT / "deploy/config.example.toml"
SKIPPED = [""] * 6  # the money and the notifications, which test_setup_notifications.py answers
SIMULATED = ("--kind", "simulated", "--measures", "net", "--set", "sensor.speed=0")


@pytest.fixture
def config(tmp_path):
    return tmp_path / "config.toml"


@pytest.fixture
def machine(monkeypatch, tmp_path, config):
    """A terminal, an I2C bus and USB ports, with only what the test plugs in."""
    ptys = []

    def plug(**behaviour):
        ptys.append(Pty(tmp_path / f"ttyUSB{len(ptys)}", **behaviour))
        return ptys[-1]

    def answer(*answers):
        typed = "".join(f"{text}\n" for text in (*answers, *(SKIPPED if answers[1:] else ())))
        return CliRunner().invoke(cli, ["setup", "--config", str(config)], input=typed, catch_exceptions=False)

    class Adapter(str):
        vid, description, device = 0x403, "USB UART", property(str)

    monkeypatch.setattr(setup, "has_terminal", lambda: True)
    monkeypatch.setattr(finding, "comports", lambda: [Adapter(pty.link) for pty in ptys])
    monkeypatch.setattr(finding, "DEVICES", tmp_path)
    monkeypatch.setattr("pondpower.drivers.sampler.POLL_S", 0.01)
    yield SimpleNamespace(plug=plug, answer=answer, bus=FakeBus(monkeypatch))
    for pty in ptys:
        pty.unplug()


def test_enter_is_enough_for_a_shunt_that_talks_except_for_where_it_sits(machine, config, broker):
    shunt, bystander = machine.plug(stream=vedirect_block(V=26400, I=-5100)), machine.plug()
    speed = bystander.attributes()[4]
    done = machine.answer("", "", "", "", "net", f"127.0.0.1:{broker.port}", "", "")
    assert done.exit_code == 0
    assert done.stderr.count("Where does the shunt sit") == 2
    assert "took the login and a message" in done.stderr
    assert "vedirect reads 26.40 V, -5.10 A" in done.stderr
    written = load_config(config)
    assert (written.sensor.kind, written.sensor.port, written.mqtt.port) == ("vedirect", shunt.link, broker.port)
    assert (written.web.listen, written.data_dir.parent) == ("127.0.0.1:8080", config.parent)
    assert (shunt.heard, bystander.heard, bystander.attributes()[4]) == (b"", b"", speed)


@pytest.mark.parametrize(
    ("stream", "keys"),
    [
        (b"26.4,-5.1\n", {"kind": "lines", "baud": 19200}),
        (b":R50=5,\n" + junctek_reply(2640, 510, 0, address=5), {"kind": "junctek", "listen_only": True, "address": 5}),
    ],
)
def test_other_talkers_are_recognised(machine, stream, keys):
    assert finding.overhear(machine.plug(stream=stream).link) == keys


def test_a_meter_hears_nothing_until_it_is_named(machine, config, monkeypatch):
    monkeypatch.setattr(finding, "LISTEN_S", 0.01)
    meter = machine.plug(answer=pzem_meter(shunt_code=1))
    assert machine.answer("").exit_code == 1
    assert (meter.heard, config.exists()) == (b"", False)
    done = machine.answer("", "pzem017", "", "50", "load", "", "y")
    assert "pzem017 reads 26.40 V" in done.stderr
    assert (load_config(config).mqtt, load_config(config).web.listen) == (None, "0.0.0.0:8080")


def test_a_chip_is_found_without_a_write_and_its_shunt_is_taken_from_the_stamp(machine, config):
    chip = machine.bus.chips[0x44] = FakeChip("ina226", 27, -0.009)
    assert "I2C chip at 0x44" in machine.answer().stderr
    assert chip.writes == []
    done = machine.answer("ina226", "30", "50", "75", "", "net", "", "")
    assert "27.00 V, -6.00 A, -9.00 mV across the shunt" in done.stderr
    assert re.search(r"^address = 0x44$", config.read_text(), re.MULTILINE)


def test_an_ina219_on_30_v_needs_a_second_chip(machine, config):
    with pytest.raises(ConfigError, match="more than 26 V destroys"):
        machine.answer("ina219", "30", "50", "75", "", "n", "net")
    assert not config.exists()
    machine.bus.chips = {0x40: FakeChip("ina219", 0, 0.003), 0x41: FakeChip("ina219", 14)}
    assert "28.00 V, +2.00 A" in machine.answer("ina219", "30", "50", "75", "", "y", "", "", "net", "", "").stderr
    with pytest.raises(ConfigError, match="more than 26 V destroys"):  # the second chip has been taken away
        machine.answer("", "", "", "", "n", "", "", "")


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
def test_a_wrong_password_is_asked_again_and_kept_out_of_the_config(machine, config, tmp_path):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "pond", 'se"cret #1'], check=True)
    broker = Broker(tmp_path, f"password_file {tmp_path}/users").start()
    machine.plug(stream=b"26.4,1\n")
    try:
        login = (f"127.0.0.1:{broker.port}", "pond", "wrong", "y", "", "", 'se"cret #1')
        done = machine.answer("", "", "", "net", *login, "")
        again = machine.answer(*[""] * 8)
    finally:
        broker.stop()
    assert done.stderr.index("refused the login") < done.stderr.index("took the login")
    assert "took the login" in again.stderr
    assert "cret" not in config.read_text() + done.output
    assert load_config(config).mqtt.password() == 'se"cret #1'
    assert (tmp_path / "mqtt-password").stat().st_mode & 0o777 == 0o600
    assert not list(tmp_path.glob("*.bak"))


def test_what_was_set_on_the_savings_page_is_shown_and_not_asked(machine, config, tmp_path):
    config.write_text(
        'data_dir = "data"\n[sensor]\nkind = "simulated"\nmeasures = "net"\nspeed = 0\n[pump]\nwatts = 150'
    )
    with open_store(tmp_path / "data") as db, prices.changing(db, load_config(config).pump) as page:
        page.set("watts", 0, 120.0)
        page.set("tariff", 0, 0.3)
    said = machine.answer("", "", "", "", "EUR").stderr
    assert "meter: 120.0, as set on the Savings page" in said and "grid: 0.3, as set on the Savings page" in said
    assert load_config(config).pump == Pump(watts=150, currency="EUR")


def test_with_no_prompts_a_dead_broker_is_reported_and_the_config_written(pondpower, config):
    login = ("--broker", f"127.0.0.1:{free_port()}", "--username", "pond", "--password-file", "-")
    done = pondpower("setup", "--config", config, *SIMULATED, *login, "--lan", "--name", "koi", input="secret\n")
    assert "Connection refused" in done.stderr
    written = load_config(config)
    assert (written.name, written.web.listen, written.mqtt.password()) == ("koi", "0.0.0.0:8080", "secret")


def test_running_again_keeps_other_settings_and_every_earlier_file(pondpower, config):
    first = '# mine\n[sensor]\nkind = "lines"\nmeasures = "net"\nport = "tty"\ncurrent_gain = 2.0\n[pump]\nwatts = 90\n'
    config.write_text(first)
    config.chmod(0o640)
    pondpower("setup", "--config", config, "--no-input", "--set", "Sensor.Baud=57600")
    assert (load_config(config).sensor.current_gain, load_config(config).sensor.baud) == (2, 57600)
    second = config.read_text()
    pondpower("setup", "--config", config, "--no-input", *SIMULATED)
    assert (load_config(config).sensor.current_gain, load_config(config).pump.watts) == (1, 90)
    assert [path.read_text() for path in sorted(config.parent.glob("*.bak"))] == [first, second]
    assert config.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--kind", "vedirect", "--port", "tty"), "--measures"),
        (("--kind", "pzem017", "--measures", "load"), "--port"),
        (("--kind", "mqtt", "--measures", "net"), "--set sensor.voltage_topic="),
        ((*SIMULATED, "--set", "mqtt.password=x"), "unknown key `mqtt.password`"),
        ((*SIMULATED, "--set", "sensor=1"), "TOML"),
        ((*SIMULATED, "--set", "pump.watts=nan"), "`pump.watts` must be a finite number"),
        ((*SIMULATED, "--name", 'a"\n[mqtt]'), "`name`"),
        ((*SIMULATED, "--broker", "me:secret@127.0.0.1"), "HOST:PORT"),
    ],
)
def test_bad_options_leave_even_a_broken_config_alone(pondpower, config, words, cause):
    config.write_text("not toml")
    done = pondpower("setup", "--config", config, "--no-input", *words, ok=False)
    assert cause in done.stderr.splitlines()[-1]
    assert "secret" not in done.stderr
    assert [path.read_text() for path in config.parent.iterdir()] == ["not toml"]


def test_a_laptop_gets_its_config_and_data_in_the_current_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(wizard, "DEFAULT_CONFIG", tmp_path / "etc/config.toml")
    words = ["setup", "--config", str(wizard.DEFAULT_CONFIG), *SIMULATED]
    assert "doctor --config pondpower.toml" in CliRunner().invoke(cli, words, catch_exceptions=False).stderr
    assert load_config(tmp_path / "pondpower.toml").data_dir == tmp_path / "pondpower-data"


@given(st.text())
def test_text_stays_text(text):
    keys = {"sensor.kind": "lines", "sensor.columns": [text], "mqtt.username": text, "sensor.broker.host": text}
    assert config_file.flatten(tomllib.loads(config_file.render(keys))) == keys


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_renders_with_an_empty_table_kept(kind):
    assert tomllib.loads(config_file.render({"sensor.kind": kind, "mqtt": {}})) == {
        "sensor": {"kind": kind},
        "mqtt": {},
    }


def test_the_example_is_what_setup_writes_and_works_with_every_key_turned_on(pondpower, config):
    assert EXAMPLE.read_text() == config_file.render(config_file.read_keys(EXAMPLE))
    config.write_text(re.sub(r"^# (\w+ = |\[)", r"\1", EXAMPLE.read_text(), flags=re.MULTILINE))
    assert load_config(config).mqtt.username
    config.write_text(EXAMPLE.read_text())
    done = pondpower("setup", "--config", config, "--no-input", "--kind", "vedirect", "--port", "tty", ok=False)
    assert "--measures" in done.stderr  # the example's is nobody's answer
