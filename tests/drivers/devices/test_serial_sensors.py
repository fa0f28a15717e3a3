import termios
import threading
import time
from datetime import datetime

import pytest
from brokers import wait_for
from serial_devices import Pty, junctek_reply, modbus_frame, pzem_meter, vedirect_block

from pondpower.daemon.config import parse_config
from pondpower.drivers import sampler as sampler_module
from pondpower.drivers.devices import port
from pondpower.drivers.errors import ConfigError
from pondpower.drivers.sampler import Sampler

DEVICES = {
    "lines": {"stream": b"26.4,6.1\r\n"},
    "vedirect": {"stream": vedirect_block(V=26400, I=6100)},
    "junctek": {"answer": lambda request: junctek_reply(2640, 610, 1) if request == b":R50=1,2,1,\r\n" else b""},
    "pzem017": {"answer": pzem_meter(2640, 610)},
}
every_device = pytest.mark.parametrize("kind", DEVICES)


@pytest.fixture
def plug(tmp_path):
    ptys = []

    def plug_in(name="tty", **behaviour):
        ptys.append(Pty(tmp_path / name, **behaviour))
        return ptys[-1]

    yield plug_in
    for pty in ptys:
        pty.unplug()


@pytest.fixture
def sample(tmp_path):
    samplers = []

    def start(kind, **keys):
        sensor = {"kind": kind, "measures": "load", "port": "tty", **keys}
        samplers.append(Sampler(parse_config({"sensor": sensor}, tmp_path).sensor, sleep=lambda _: None))
        return samplers[-1]

    yield start
    for sampler in samplers:
        sampler.close()


def next_values(sampler):
    return wait_for(sampler.read, what="a reading")[-1][1:]


def wait_for_problem(sampler, words):
    wait_for(lambda: not sampler.read() and words in (sampler.problem or ""), what=words)


def write_config(folder, kind, extra=""):
    path = folder / "config.toml"
    path.write_text(f'data_dir = "."\n[sensor]\nkind = "{kind}"\nmeasures = "load"\nport = "tty"\n{extra}')
    return path


@every_device
def test_an_unplugged_device_is_opened_again(plug, sample, kind):
    pty, sampler = plug(**DEVICES[kind]), sample(kind)
    assert next_values(sampler) == (26.4, -6.1)
    pty.unplug()
    wait_for_problem(sampler, "no such port")
    plug(**DEVICES[kind])
    assert next_values(sampler) == (26.4, -6.1)
    assert sampler.problem is None


def test_an_adapter_is_followed_to_its_new_name(plug, sample, tmp_path, monkeypatch):
    monkeypatch.setattr(port, "LINKS", tmp_path)
    by_id = tmp_path / "by-id/usb-FTDI_A1"
    by_id.parent.mkdir()
    pty, sampler = plug("ttyUSB0", stream=b"26.4,1\n"), sample("lines", port="ttyUSB0")
    by_id.symlink_to(pty.link)
    assert next_values(sampler) == (26.4, -1)
    pty.unplug()
    by_id.unlink()
    wait_for_problem(sampler, "no such port")
    plug("ttyUSB0", stream=b"5,5\n")
    by_id.symlink_to(plug("ttyUSB1", stream=b"26.4,2\n").link)
    assert next_values(sampler) == (26.4, -2)


def test_adapters_without_a_serial_number_are_known_by_their_socket(plug, tmp_path, monkeypatch):
    monkeypatch.setattr(port, "LINKS", tmp_path)
    first = plug("by-path/socket-1")
    by_id = tmp_path / "by-id/usb-1a86_USB_Serial-if00-port0"
    by_id.parent.mkdir()
    by_id.symlink_to(first.device)
    assert port.stable_name(first.link) == by_id
    plug("by-path/socket-2")
    assert port.stable_name(by_id) == first.link


@every_device
def test_garbage_gives_no_reading_and_the_device_recovers(plug, sample, kind):
    pty, sampler = plug(**DEVICES[kind]), sample(kind)
    next_values(sampler)
    good = pty.answer, pty.stream
    garbage = bytes(range(256)) * 2
    pty.answer, pty.stream = (lambda _: garbage, None) if pty.answer else (None, garbage)
    wait_for(lambda: not sampler.read() and sampler.dropped)
    assert sampler.last[1:] == (26.4, -6.1)
    pty.answer, pty.stream = good
    assert next_values(sampler) == (26.4, -6.1)


def test_a_port_in_use_is_named(plug, sample):
    plug(**DEVICES["lines"])
    first = sample("lines")
    next_values(first)
    wait_for_problem(sample("lines"), "in use by another program")
    assert next_values(first) == (26.4, -6.1)


def test_a_file_is_not_a_port(sample, tmp_path):
    (tmp_path / "tty").write_text("26.4,1\n")
    wait_for_problem(sample("lines"), "not a serial port")


@pytest.mark.parametrize(
    ("kind", "keys", "stream", "speed"),
    [
        ("vedirect", {}, vedirect_block(V=26400, I=6100), termios.B19200),
        ("lines", {"baud": 57600}, b"26.4,6.1\n", termios.B57600),
        ("junctek", {"listen_only": True}, b":R50=1,\n" + junctek_reply(2640, 610, 1), termios.B115200),
    ],
)
def test_listeners_set_the_speed_and_never_transmit(plug, sample, kind, keys, stream, speed):
    pty = plug(stream=stream)
    assert next_values(sample(kind, **keys)) == (26.4, -6.1)
    assert pty.attributes()[4] == speed
    pty.unplug()
    assert pty.heard == b""


def test_the_bmv_capture_through_a_pty(plug, sample, shared):
    pty, sampler = plug(), sample("vedirect", measures="net")
    sampler.read()
    writer = threading.Thread(target=pty.send, args=[(shared / "captures/bmv702_fw308.bin").read_bytes()], daemon=True)
    writer.start()
    expected = (shared / "captures/bmv702_fw308.expected.csv").read_text().split()[1:]
    readings = []
    while len(readings) < len(expected):
        readings += wait_for(sampler.read)
    writer.join()
    assert [f"{round(volts * 1000)},{round(amps * 1000)}" for _, volts, amps in readings] == expected
    assert sampler.dropped == 0


@pytest.mark.parametrize(
    ("name", "expected"), [("pzem017_exchanges.txt", (11.73, 0)), ("pzem_dc_reply.txt", (13.44, -0.1))]
)
def test_pzem_captures(plug, sample, shared, name, expected):
    reply = next(line for line in (shared / "captures" / name).read_text().splitlines() if line.startswith("<"))
    pty = plug(answer=lambda request: bytes.fromhex(reply[1:]) if request[1] == 4 else pzem_meter()(request))
    assert next_values(sample("pzem017")) == expected
    assert pty.attributes()[2] & termios.CSTOPB


def test_a_pzem_set_for_another_shunt_is_refused(plug, sample):
    plug(answer=pzem_meter(shunt_code=1))
    with pytest.raises(ConfigError, match="set for a shunt of 50 A, but `shunt_amps` is 100"):
        next_values(sample("pzem017"))
    assert next_values(sample("pzem017", shunt_amps=50)) == (26.4, -6.1)


@pytest.mark.parametrize("kind", ["junctek", "pzem017"])
@pytest.mark.parametrize("wire", [b"\0%(reply)s\0", b"\xfe\x01%(reply)s\xff", b"%(echo)s\0%(reply)s"])
def test_a_reply_is_found_among_an_adapters_stray_bytes(plug, sample, kind, wire):
    plug(answer=lambda request: wire % {b"echo": request, b"reply": DEVICES[kind]["answer"](request)})
    sampler = sample(kind)
    assert [next_values(sampler) for _ in range(3)] == [(26.4, -6.1)] * 3
    assert sampler.dropped == 0


def test_an_adapter_that_only_echoes_is_no_answer(plug, sample):
    plug(answer=lambda request: request)
    wait_for_problem(sample("pzem017"), "no answer from address 1")


def test_a_stalled_adapter_is_opened_again(plug, sample, monkeypatch):
    """This one is silent while its speed is wrong, and opening the port sets the speed."""
    ahead_s = 0
    monkeypatch.setattr(sampler_module, "steady_clock", lambda: lambda: time.monotonic() + ahead_s)
    monkeypatch.setattr(port, "WAIT_S", 0.1)
    pty, sampler = plug(), sample("lines")
    pty.stream = lambda: b"26.4,6.1\n" if pty.attributes()[4] == termios.B9600 else b""
    next_values(sampler)
    pty.set_speed(termios.B300)
    wait_for(lambda: not sampler.read())
    ahead_s = 30
    assert sampler.read() == []
    ahead_s = 61
    assert next_values(sampler) == (26.4, -6.1)


def test_a_modbus_refusal_is_named(plug, sample):
    plug(answer=lambda request: modbus_frame(bytes([1, request[1] | 0x80, 2])))
    wait_for_problem(sample("pzem017"), "Is it a PZEM-017?")


@pytest.mark.parametrize("kind", ["junctek", "pzem017"])
def test_a_wrong_address_is_named(plug, sample, kind):
    plug(**DEVICES[kind])
    wait_for_problem(sample(kind, address=9), "no answer from address 9")


def test_read_prints_calibrated_csv(plug, pondpower, tmp_path):
    plug(stream=b"26400,6100\nnan,0\n")
    config = write_config(tmp_path, "lines", "voltage_gain = 0.001\ncurrent_gain = 0.001\ninvert_current = true")
    done = pondpower("read", "--config", config, "--count", 3)
    header, *rows = (line.split(",") for line in done.stdout.splitlines())
    assert header == ["timestamp", "voltage", "current"]
    assert [row[1:] for row in rows] == [["26.400", "-6.100"]] * 3
    times = [datetime.fromisoformat(row[0]) for row in rows]
    assert times[0].tzinfo and times[0] < times[1] < times[2]
    assert "dropped" in done.stderr


@pytest.mark.parametrize(
    ("device", "words"), [(None, "no such port"), ({}, "sent nothing"), ({"stream": b"1,26.4,6\n"}, "`columns`")]
)
def test_read_gives_up_in_one_line(plug, pondpower, tmp_path, device, words):
    if device is not None:
        plug(**device)
    done = pondpower("read", "--config", write_config(tmp_path, "lines", "silent_after_s = 1"), ok=False)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert words in done.stderr
