import subprocess
from contextlib import closing

import pytest
from brokers import MOSQUITTO, Broker, Subscriber, free_port, wait_for

from pondpower.daemon.config import parse_config
from pondpower.drivers.devices.mqtt import MAX_WAITING_MESSAGES, Message, Pairing, Settings
from pondpower.drivers.sampler import Sampler
from pondpower.drivers.sensor import Dropped

TOPICS = {"kind": "mqtt", "measures": "net", "voltage_topic": "v", "current_topic": "i"}
TASMOTA = {
    "voltage_topic": "t",
    "current_topic": "t",
    "voltage_key": "INA226-1.Voltage",
    "current_key": "INA226-1.Current",
}


def paired(*messages, **keys):
    pairing = Pairing(Settings(**TOPICS | keys))
    frames = [frame for message in messages for frame in pairing.feed(Message(*message))] + pairing.flush()
    return ["dropped" if isinstance(frame, Dropped) else frame for frame in frames]


def listening(folder, **broker):
    return closing(Sampler(parse_config({"sensor": TOPICS, "mqtt": broker}, folder).sensor))


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([(0, "v", b"26"), (0, "i", b"1"), (1, "v", b"25"), (1, "i", b"-5")], [(26, 1), (25, -5)]),
        ([(0, "i", b"1"), (0, "v", b"26"), (1, "i", b"-5"), (1, "v", b"25")], [(26, 1), (25, -5)]),
        ([(0, "v", b"26"), (1, "i", b"-5"), (1, "v", b"25")], [(25, -5)]),
        ([(0, "v", b"26"), (9, "i", b"1"), (19, "i", b"1")], [(26, 1), (26, 1)]),
        ([(0, "v", b"26"), (0, "i", b"1"), (1, "v", b"25")], [(26, 1)]),
        ([(0, "v", b"26"), (121, "i", b"1")], ["dropped"]),
        ([(0, "v", b"26", True), (0, "i", b"1")], ["dropped", "dropped"]),
        ([(0, "v", b"26"), (1, "v", b"unavailable"), (1, "i", b"1")], ["dropped", "dropped"]),
        ([(0, "v", b"26"), (0, "i", b"nan"), (0, "i", b""), (0, "i", b"1" * 20_000)], ["dropped"] * 3),
    ],
)
def test_each_current_pairs_with_a_fresh_voltage(messages, expected):
    assert paired(*messages) == expected


def test_a_voltage_sent_only_on_a_change_may_be_old_or_retained_but_a_current_may_not():
    messages = [(0, "v", b"26", True), (0, "i", b"9", True), (1, "i", b"1"), (9000, "i", b"2"), (90_000, "i", b"3")]
    assert paired(*messages, voltage_fresh_s=86400) == ["dropped", (26, 1), (26, 2), "dropped"]
    both = (0, "t", b'{"INA226-1": {"Voltage": 26.4, "Current": -5.1}}', True)
    assert paired(both, **TASMOTA, voltage_fresh_s=86400) == []


def test_every_message_of_a_flood_is_read_or_counted(broker, subscriber, tmp_path):
    def send():
        subscriber.publish("t", '{"INA226-1": {"Voltage": 26.4, "Current": -5.1}}')

    config = parse_config({"sensor": TOPICS | TASMOTA, "mqtt": {"port": broker.port}}, tmp_path)
    with closing(Sampler(config.sensor)) as sampler:
        wait_for(lambda: send() or sampler.read())
        wait_for(lambda: not sampler.read())
        for _ in range(MAX_WAITING_MESSAGES + 50):
            send()
        wait_for(lambda: sampler._sensor._shed == 50)
        assert len(list(iter(sampler.read, []))) == MAX_WAITING_MESSAGES
        assert sampler.dropped == 50
        assert "faster" in sampler.last_drop


def test_one_json_message_is_one_sample():
    payloads = [b'{"INA226-1": {"Voltage": 26.4, "Current": -5.1}}', b'{"INA226-1": {"Voltage": 1}}', b"[" * 9000]
    messages = [(0, "t", payload) for payload in payloads * 2]
    assert paired(*messages, **TASMOTA) == [(26.4, -5.1), "dropped", "dropped"] * 2


def test_live_values_count_and_retained_ones_do_not_even_after_a_restart(broker, subscriber, tmp_path):
    def publish_and_read(volts):
        subscriber.publish("v", volts, retain=True)
        subscriber.publish("i", -5.1, retain=True)
        return [reading for _ in range(2) for reading in sampler.read()]

    subscriber.publish("v", 11, retain=True)
    subscriber.publish("i", 11, retain=True)
    with listening(tmp_path, port=broker.port) as sampler:
        wait_for(lambda: not sampler.read() and sampler.dropped == 2)
        assert sampler.last is None
        assert "retained" in sampler.problem
        assert wait_for(lambda: publish_and_read(26.4))[0][1:] == (26.4, -5.1)
        broker.stop()
        wait_for(lambda: not sampler.read() and "cannot connect" in (sampler.problem or ""))
        broker.start()
        wait_for(lambda: subscriber.subscribed == 2)
        assert wait_for(lambda: publish_and_read(25))[0][1:] == (25, -5.1)


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
def test_a_sensor_can_have_its_own_broker_and_a_refused_login_is_named(tmp_path):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "pond", "right"], check=True)
    broker = Broker(tmp_path, f"password_file {tmp_path}/users").start()

    def logged_in(password):
        (tmp_path / password).write_text(password + "\n")
        own = {"port": broker.port, "username": "pond", "password_file": password}
        config = parse_config({"sensor": TOPICS | {"broker": own}, "mqtt": {"port": free_port()}}, tmp_path)
        return closing(Sampler(config.sensor))

    device = Subscriber(broker.port, prepare=lambda client: client.username_pw_set("pond", "right"))
    try:
        with logged_in("wrong") as sampler:
            wait_for(lambda: not sampler.read() and "refused the login" in (sampler.problem or ""))
        with closing(device), logged_in("right") as sampler:
            wait_for(lambda: device.publish("v", 26) or device.publish("i", 1) or sampler.read() or sampler.read())
            assert sampler.last[1:] == (26, 1)
    finally:
        broker.stop()
