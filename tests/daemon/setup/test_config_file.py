"""Changing a config file that its owner has written in."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pondpower.daemon.config import in_lower_case
from pondpower.daemon.setup.config_file import flatten, read_keys, rewritten

OWN = """\
# The koi pond
[Sensor]  # in the shed
Kind = "LINES"
measures = "net"
Voltage_Gain = 1.01  # by the old meter
port = "tty"

[mqtt]
host = "shed"  # the other Pi

# [pump]
# watts = 150
"""
LAYOUTS = [
    OWN,
    OWN.replace("\n", "\r\n"),
    'sensor.kind = "lines"\nsensor.measures = "net"\nmqtt.host = "shed"',
    'sensor = {kind = "lines", measures = "net"}\n[mqtt]',
    '[sensor.broker]\nhost = "a"\n[mqtt]\nhost = "b"\n[sensor]\nkind = "lines"\nmeasures = "net"',
    '[sensor]\nkind = "lines"\nbroker.host = "a"\n[sensor.more]\n[web]\nlisten = "a:1"  # no new line',
]
KEYS = ["name", "sensor.voltage_gain", "sensor.port", "sensor.broker.host", "mqtt.host", "mqtt.tls", "pump.watts"]


def test_comments_spelling_and_order_stay(tmp_path):
    (path := tmp_path / "config.toml").write_text(OWN)
    changes = {"sensor.voltage_gain": 1.02, "sensor.invert_current": True, "mqtt.port": 1884}
    assert rewritten(path, read_keys(path) | changes) == (
        OWN.replace("1.01", "1.02")
        .replace('"tty"\n', '"tty"\ninvert_current = true\n')
        .replace("other Pi\n", "other Pi\nport = 1884\n")
    )


def test_a_key_goes_into_a_table_that_was_empty_and_line_ends_stay(tmp_path):
    text = OWN.replace("# [pump]", "[pump]").replace("\n", "\r\n")
    (path := tmp_path / "config.toml").write_bytes(text.encode())
    assert rewritten(path, read_keys(path) | {"pump.watts": 90}) == text + "watts = 90\r\n"


@pytest.mark.parametrize("layout", LAYOUTS, ids=range(len(LAYOUTS)))
@given(st.dictionaries(st.sampled_from(KEYS), st.text() | st.integers(0, 9) | st.lists(st.integers(0, 9))), st.data())
def test_any_layout_ends_with_the_keys_asked_for(tmp_path_factory, layout, changes, data):
    (path := tmp_path_factory.mktemp("config") / "config.toml").write_bytes(layout.encode())
    kept = {key: value for key, value in read_keys(path).items() if key == "sensor.kind" or data.draw(st.booleans())}
    keys = kept | changes
    if any(key.startswith("mqtt.") for key in keys):
        keys.pop("mqtt", None)
    assert flatten(in_lower_case(tomllib.loads(rewritten(path, keys)))) == keys
