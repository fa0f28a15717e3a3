import signal
import subprocess
import time

import pytest
from brokers import MOSQUITTO, Broker, Subscriber, wait_for
from daemons import AVAILABILITY, READING, SOURCE, flips_heard

from pondpower.daemon.config import parse_config
from pondpower.daemon.mqtt.link import client_id

needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
PATIENT = 'kind = "lines"\nmeasures = "net"\nport = "tty"\nsilent_after_s = 600'


def retained_source(broker):
    late = Subscriber(broker.port)
    found = wait_for(lambda: late.last(SOURCE))
    late.close()
    return found


def test_flips_made_while_the_broker_is_down_survive_a_kill_and_arrive_in_order(make_daemon, broker, subscriber):
    broker.stop()
    daemon = make_daemon(broker.port).start()
    daemon.feed("grid")
    states = daemon.switch(25)
    assert "25 flips waiting" in daemon.command("status")
    daemon.stop(signal.SIGKILL)
    daemon.start().feed("battery")
    wait_for(lambda: "unreachable" in daemon.status().broker)
    broker.start()
    wait_for(lambda: len(flips_heard(subscriber)) == 25)
    assert [flip["state"] for flip in flips_heard(subscriber)] == states
    assert [flip["id"] for flip in flips_heard(subscriber)] == [int(row["id"]) for row in daemon.rows("flips")]
    daemon.feed("battery")  # while it waited to reconnect, the silent sensor may have gone stale
    wait_for(lambda: subscriber.last(SOURCE) == "battery")
    assert retained_source(broker) == "battery"
    wait_for(lambda: "waiting" not in daemon.command("status"))
    assert daemon.log.count("unreachable") == 2  # once for each start, not for each try


def test_a_frozen_broker_stops_nothing_and_stale_state_does_not_come_last(make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port, sensor=PATIENT).start()
    daemon.feed("grid")
    wait_for(lambda: subscriber.last(SOURCE) == "grid")
    broker.process.send_signal(signal.SIGSTOP)
    states = daemon.switch(3)
    broker.stop()
    wait_for(lambda: daemon.status().broker != "connected")
    daemon.feed("grid")
    broker.start()
    wait_for(lambda: len(flips_heard(subscriber)) == 4)
    assert {flip["id"]: flip["state"] for flip in flips_heard(subscriber)} == {
        int(row["id"]): state for row, state in zip(daemon.rows("flips"), [*states, "grid"], strict=True)
    }
    assert retained_source(broker) == "grid"


def test_a_week_without_a_broker_loses_no_flip(make_daemon, broker, subscriber):
    broker.stop()
    week = 'kind = "simulated"\nmeasures = "net"\nspeed = 0\ninterval_s = 20\nstart = 1780272000\ndays = 7'
    daemon = make_daemon(broker.port, sensor=week).start()
    wait_for(lambda: daemon.status().samples > 7 * 4300, 120)
    broker.start()
    assert daemon.process.wait(60) == 0
    logged = [int(row["id"]) for row in daemon.rows("flips")]
    assert len(logged) >= 10
    assert wait_for(lambda: [flip["id"] for flip in flips_heard(subscriber)] == logged)


@needs_mosquitto
def test_a_refused_login_is_named_and_the_right_password_works(make_daemon, tmp_path):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "pond", "s3cret word"], check=True)
    broker = Broker(tmp_path, f"password_file {tmp_path}/users").start()
    try:
        (tmp_path / "password").write_text("wrong word\n")
        daemon = make_daemon(broker.port, more='username = "pond"\npassword_file = "password"').start()
        wait_for(lambda: "login refused" in daemon.status().broker)
        daemon.feed("grid")
        daemon.switch(1)
        assert "login refused" in daemon.command("status")
        daemon.stop()
        (tmp_path / "password").write_text("s3cret word\r\n")
        subscriber = Subscriber(broker.port, prepare=lambda client: client.username_pw_set("pond", "s3cret word"))
        daemon.start()
        wait_for(lambda: flips_heard(subscriber))
        subscriber.close()
        assert " word" not in daemon.log + daemon.command("status", "--json")
    finally:
        broker.stop()


@needs_mosquitto
@pytest.mark.parametrize(
    ("name", "setting", "health"),
    [
        ("IP:127.0.0.1", 'ca_file = "cert"', "connected"),
        ("DNS:other.example", 'ca_file = "cert"', "certificate not trusted"),
        ("IP:127.0.0.1", "tls = true", "certificate not trusted"),
    ],
)
def test_tls_is_verified(make_daemon, tmp_path, name, setting, health):
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -subj /CN=t"
    )
    subprocess.run(
        [*request.split(), "-addext", f"subjectAltName={name}"], cwd=tmp_path, check=True, capture_output=True
    )
    broker = Broker(tmp_path, f"allow_anonymous true\ncertfile {tmp_path}/cert\nkeyfile {tmp_path}/key").start()
    try:
        daemon = make_daemon(broker.port, more=setting).start()
        assert wait_for(lambda: daemon.status().broker.startswith(health))
    finally:
        broker.stop()


def test_everything_retained_is_sent_again_to_a_restarted_broker(make_daemon, broker, subscriber):
    make_daemon(broker.port).start().feed("grid")
    wait_for(lambda: subscriber.last(SOURCE) == "grid")
    broker.stop()
    subscriber.messages.clear()
    broker.start()
    wait_for(lambda: subscriber.last(AVAILABILITY) == "online" and subscriber.last(SOURCE))
    assert subscriber.last("homeassistant/device/pondpower_pond/config")


@pytest.mark.parametrize("reconnects", [False, True])
def test_states_that_passed_while_the_broker_was_frozen_are_not_replayed(make_daemon, broker, subscriber, reconnects):
    daemon = make_daemon(broker.port, sensor=PATIENT)
    daemon.start().feed("grid")
    wait_for(lambda: subscriber.last(READING))
    broker.process.send_signal(signal.SIGSTOP)
    daemon.feed("battery")  # nobody can know yet that this one will be late
    time.sleep(1.2)
    daemon.feed("grid")
    daemon.switch(6)
    subscriber.messages.clear()
    if reconnects:
        broker.stop()
        broker.start()
    else:
        broker.process.send_signal(signal.SIGCONT)
    wait_for(lambda: len(flips_heard(subscriber)) == 8 and subscriber.last(SOURCE) == "grid")
    late = 0 if reconnects else 1
    assert subscriber.texts(SOURCE).count("battery") == late
    assert [reading["source"] for reading in subscriber.objects(READING)].count("battery") <= 2 * late


def test_the_client_id_is_that_of_the_install(tmp_path):
    def of(**keys):
        return client_id(parse_config({"sensor": {"kind": "simulated", "measures": "net"}, **keys}, tmp_path))

    assert of() == of(pump={"watts": 1}) and len({of(), of(name="koi"), of(data_dir="other")}) == 3
    assert len(of()) <= 23  # all that a broker must take


def test_a_late_will_is_answered(make_daemon, broker, subscriber):
    make_daemon(broker.port).start()
    wait_for(lambda: subscriber.last(AVAILABILITY) == "online")
    subscriber.publish(AVAILABILITY, "offline", retain=True)
    wait_for(lambda: subscriber.texts(AVAILABILITY) == ["online", "offline", "online"])


@needs_mosquitto
def test_a_small_packet_limit_is_named_and_the_rest_goes_on(make_daemon, tmp_path):
    broker = Broker(tmp_path, "allow_anonymous true\nmax_packet_size 4096").start()
    subscriber = Subscriber(broker.port)
    try:
        daemon = make_daemon(broker.port).start()
        wait_for(lambda: "max_packet_size" in daemon.status().broker)
        daemon.feed("grid")
        daemon.switch(1)
        wait_for(lambda: flips_heard(subscriber) and subscriber.last(AVAILABILITY) == "online")
        broker.stop()
        broker.settings = "allow_anonymous true"
        broker.start()
        wait_for(lambda: daemon.status().broker == "connected")
        late = Subscriber(broker.port)
        wait_for(lambda: late.last("homeassistant/device/pondpower_pond/config"))
        late.close()
    finally:
        subscriber.close()
        broker.stop()
