import re

import msgspec
import pytest
from project import ROOT

from pondpower.daemon.config import load_config
from pondpower.drivers.errors import ConfigError
from pondpower.drivers.registry import KINDS, settings_class

DOCS = ROOT / "docs"
NET = 'measures = "net"\n'
LINES = f'kind = "lines"\n{NET}port = "tty"\n'
INA219 = f'kind = "ina219"\n{NET}shunt_ohms = 0.0015\n'
MQTT = f'kind = "mqtt"\n{NET}voltage_topic = "v"\n'


def load(folder, sensor):
    (folder / "config.toml").write_text(f"[sensor]\n{sensor}")
    return load_config(folder / "config.toml").sensor


@pytest.mark.parametrize("kind", KINDS)
def test_every_key_of_every_kind_is_in_the_manual(kind):
    named = set(re.findall(r"`(?:\[sensor\.)?(\w+)]?`", (DOCS / "sensors.md").read_text()))
    assert {kind, *(field.name for field in msgspec.structs.fields(settings_class(kind)))} <= named


@pytest.mark.parametrize("page", ["sensors.md", "wiring.md"])
def test_the_manuals_examples_load(tmp_path, page):
    examples = re.findall(r"```toml\n\[sensor]\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert {load(tmp_path, example + "[mqtt]").measures for example in examples} == {"net"}


@pytest.mark.parametrize(
    ("sensor", "words"),
    [
        ('kind = "ina999"', "`sensor.kind` must be one of ina219"),
        ('kind = "lines"\nport = "tty"', "`sensor.measures` is required"),
        ('kind = "lines"\nport = "tty"\nmeasures = "all"', "`sensor.measures`: must be one of"),
        (f'kind = "vedirect"\n{NET}', "`sensor.port` is required"),
        (f'kind = "vedirect"\n{NET}port = 0', "`sensor.port`: expected a path"),
        (LINES + "buad = 9600", "unknown key `sensor.buad`. Did you mean `baud`?"),
        (LINES + "shunt_ohms = 0.1", "unknown key `sensor.shunt_ohms`"),
        (LINES + 'baud = "fast"', "`sensor.baud`"),
        (LINES + 'columns = ["volts", "current"]', '`columns` must name "voltage"'),
        (LINES + 'separator = "."', "`separator`"),
        (LINES + "current_gain = -1", "set `invert_current`"),
        (LINES + "voltage_offset = nan", "`sensor.voltage_offset` must be a finite number"),
        (f'kind = "pzem017"\n{NET}port = "tty"', "gives no sign"),
        ('kind = "pzem017"\nmeasures = "load"\nport = "tty"\nshunt_amps = 75', "`sensor.shunt_amps`: must be one of"),
        (f'kind = "ina226"\n{NET}battery_max_v = 30', "`sensor.shunt_ohms` is required"),
        (f'kind = "ina226"\n{NET}battery_max_v = 30\nshunt_ohms = 1.5', "`sensor.shunt_ohms`"),
        (f'kind = "ina226"\n{NET}battery_max_v = 58\nshunt_ohms = 0.001', "Use an INA228"),
        (INA219, "`sensor.battery_max_v` is required"),
        (INA219 + "battery_max_v = 30", "put 30 V on an INA219, which more than 26 V destroys"),
        (INA219 + "battery_max_v = 26.1\nvoltage_gain = 2", "Use an INA226"),
        (INA219 + "battery_max_v = 30\nvoltage_address = 0x41", "put 30 V"),
        (INA219 + "battery_max_v = 58\nvoltage_address = 0x41\ndivider_ratio = 2", "put 29 V"),
        (INA219 + "battery_max_v = 30\ndivider_ratio = 2", "needs a second chip"),
        (INA219 + "battery_max_v = 30\nvoltage_address = 0x40\ndivider_ratio = 2", "must differ"),
        (INA219 + "battery_max_v = 15\naddress = 40", "`sensor.address`"),
        (MQTT + 'current_topic = "i"', "needs an [mqtt] or a [sensor.broker] table"),
        (MQTT + 'current_topic = "i/#"\n[mqtt]', "`sensor.current_topic`"),
        (MQTT + 'current_topic = "v"\n[mqtt]', "`voltage_key` and `current_key`"),
        (MQTT + 'current_topic = "i"\n[sensor.broker]\nhots = "x"', "unknown key `sensor.broker.hots`"),
    ],
)
def test_a_wrong_sensor_table_names_the_key(tmp_path, sensor, words):
    with pytest.raises(ConfigError) as refusal:
        load(tmp_path, sensor)
    assert words in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_an_ina219_may_have_exactly_26_v(tmp_path):
    assert load(tmp_path, INA219 + "battery_max_v = 26").battery_max_v == 26
