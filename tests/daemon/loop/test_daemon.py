"""Bytes go in at a pty, and flips come out of a broker."""

import csv
import gzip
import io
import json
import signal
import socket
from datetime import datetime
from itertools import islice, pairwise

import pytest
from brokers import Subscriber, wait_for
from daemons import AVAILABILITY, COMMAND, ENERGY, FLIP, READING, RESULT, SOURCE, STATUS, flips_heard, order
from recordings import read_recording
from serial_devices import Pty

from pondpower.drivers.reading import State
from pondpower.models.evaluation import changes


@pytest.fixture
def daemon(make_daemon, broker, subscriber):
    started = make_daemon(broker.port).start()
    wait_for(lambda: subscriber.last(AVAILABILITY) == "online")
    started.feed("grid")
    return started


def test_a_switch_is_logged_and_published_within_three_samples(daemon, subscriber):
    wait_for(lambda: subscriber.last(SOURCE) == "grid")
    assert not daemon.rows("flips")  # the first state is no flip
    daemon.feed("battery", 3)
    [flip] = wait_for(lambda: subscriber.objects(FLIP))
    assert subscriber.last(SOURCE) == "battery"
    assert (flip["state"], flip["voltage"], flip["cause"]) == ("battery", 25.8, "switch")
    assert flip["probability"] > 0.5
    [row] = daemon.rows("flips")
    assert (int(row["id"]), row["timestamp"], row["model"]) == (flip["id"], flip["timestamp"], daemon.status().model)
    assert len(daemon.rows("samples")) == daemon.status().samples
    assert any(reading["power"] and reading["power"] < -190 for reading in subscriber.objects(READING))


def test_a_late_subscriber_gets_the_state_but_no_old_reading_or_flip(daemon, broker, subscriber):
    daemon.switch(1)
    wait_for(lambda: subscriber.objects(FLIP))
    late = Subscriber(broker.port)
    wait_for(lambda: late.last(SOURCE) == "battery" and late.last(AVAILABILITY) == "online")
    late.close()
    assert not [message for message in late.messages if message.retain and message.topic in (READING, FLIP)]


def test_sigterm_flushes_and_the_state_survives(daemon, subscriber):
    daemon.switch(1)
    taken = daemon.status().samples
    assert daemon.stop() == 0
    wait_for(lambda: subscriber.last(AVAILABILITY) == "offline")
    assert len(daemon.rows("samples")) == taken
    assert "not running" in daemon.command("status")
    daemon.start().feed("battery")
    assert len(daemon.rows("flips")) == 1
    daemon.stop()
    daemon.start().feed("grid")
    assert [(row["state"], row["cause"]) for row in daemon.rows("flips")] == [("battery", "switch"), ("grid", "gap")]


def test_a_killed_daemon_is_offline_by_its_will(daemon, subscriber):
    daemon.stop(signal.SIGKILL)
    assert wait_for(lambda: subscriber.last(AVAILABILITY) == "offline")


def test_a_second_daemon_is_refused(daemon, subscriber):
    assert "already running" in daemon.command("run", ok=False)
    assert daemon.status() and subscriber.texts(AVAILABILITY)[-1] == "online"


def test_an_unplugged_sensor_is_unknown_and_comes_back_without_a_flip(daemon, subscriber):
    daemon.switch(1)
    daemon.device.send(b"\xff\x00junk\nnan,1\n9999,1\n")
    wait_for(lambda: daemon.status().dropped == 3)
    daemon.device.unplug()
    wait_for(lambda: subscriber.last(SOURCE) == "unknown")
    wait_for(lambda: subscriber.objects(READING)[-1]["voltage"] is None)
    assert "no reading since" in daemon.command("status")
    daemon.device = Pty(daemon.folder / "tty")
    daemon.feed("battery")
    wait_for(lambda: subscriber.last(SOURCE) == "battery")
    assert len(daemon.rows("flips")) == 1
    assert subscriber.texts(SOURCE)[-3:] == ["battery", "unknown", "battery"]


def test_commands_label_answer_and_undo(daemon, subscriber):
    daemon.switch(1)
    [flip] = wait_for(lambda: subscriber.objects(FLIP))
    assert order(subscriber, action="answer", id=str(flip["id"]), verdict="right")["ok"]
    wait_for(lambda: subscriber.objects(STATUS)[-1]["awaiting_review"] == 0)
    assert order(subscriber, action="label", state="battery", note="=1+1")["ok"]
    assert "undone" in order(subscriber, action="undo")["message"]
    rows = [(row["origin"], row["kind"], row["state"], row["standing"]) for row in daemon.rows("labels")]
    assert [row[:3] for row in rows[:3]] == [
        ("mqtt", "right", "grid"),
        ("mqtt", "right", "battery"),
        ("mqtt", "now", "battery"),
    ]
    assert rows[0][3] != rows[2][3]
    assert order(subscriber, action="retrain")["ok"]
    assert wait_for(lambda: "too few new readings" in subscriber.objects(RESULT)[-1]["message"], 90)


def test_bad_commands_are_refused_and_the_daemon_goes_on(daemon, subscriber):
    bad = [b"\xff", b"[]", b"{" * 2000, b" " * 100_000, b'{"action":"label"}', b'{"action":"undo","id":99}']
    bad += [b'{"action":"answer","id":7,"verdict":"right"}', b'{"action":"label","state":"grid","note":"\\u001b"}']
    for payload in bad:
        subscriber.publish(COMMAND, payload)
    wait_for(lambda: len(subscriber.objects(RESULT)) == len(bad))
    assert not any(result["ok"] for result in subscriber.objects(RESULT))
    daemon.switch(1)
    wait_for(lambda: subscriber.objects(FLIP))
    assert not daemon.rows("labels")


def test_a_retained_command_is_refused(make_daemon, broker, subscriber):
    subscriber.publish(COMMAND, json.dumps({"action": "retrain"}), retain=True)
    make_daemon(broker.port).start()
    [result] = wait_for(lambda: subscriber.objects(RESULT))
    assert not result["ok"] and "retained" in result["message"]


def test_a_truth_topic_labels_samples_unless_it_is_retained(make_daemon, broker, subscriber):
    subscriber.publish("plug", '{"ENERGY": {"Power": 0}}', retain=True)
    daemon = make_daemon(
        broker.port, more='[truth]\ntopic = "plug"\njson_key = "ENERGY.Power"\ngrid_above = 20'
    ).start()
    wait_for(lambda: subscriber.last(AVAILABILITY) == "online")
    daemon.feed("grid")
    assert not daemon.rows("labels") and "no new message" in daemon.status().truth
    subscriber.publish("plug", '{"Energy": {"Power": 0}}')
    wait_for(lambda: "Check `truth.json_key`" in daemon.status().truth)
    for watts, state in ((198, "grid"), (0.4, "battery")):
        daemon.feed(state)  # the plug reports late
        subscriber.publish("plug", json.dumps({"ENERGY": {"Power": watts}}))
        order(subscriber, action="nothing")  # by its refusal, the daemon has heard the plug
        daemon.feed(state)
    labelled = [(row["state"], float(row["current"]) < -1) for row in daemon.rows("samples") if row["state"]]
    assert labelled == [("grid", False)] * 8 + [("battery", True)] * 16
    assert {row["origin"] for row in daemon.rows("labels")} == {"truth"} and daemon.status().truth == "ok"


def test_discovery_is_sent_again_at_birth_and_forget_removes_everything(daemon, broker, subscriber):
    topic = "homeassistant/device/pondpower_pond/config"
    heard = len(wait_for(lambda: subscriber.texts(topic)))
    subscriber.publish("homeassistant/status", "online")
    wait_for(lambda: len(subscriber.texts(topic)) > heard and subscriber.last(ENERGY))
    assert "running" in daemon.command("forget", ok=False)
    daemon.stop()
    daemon.command("forget")
    late = Subscriber(broker.port)
    late.publish("marker", "end")
    wait_for(lambda: late.last("marker"))
    late.close()
    assert not [message.topic for message in late.messages if message.retain and message.topic != "marker"]


def test_systemd_hears_of_readiness_status_and_progress(make_daemon, tmp_path):
    address = f"pondpower-test-{abs(hash(tmp_path))}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + address)
        systemd.settimeout(30)
        make_daemon().start(NOTIFY_SOCKET="@" + address).feed("grid")
        heard = []
        while not (heard and heard[-1].startswith("STATUS=grid since")):
            heard.append(systemd.recv(1000).decode())
    assert "READY=1" in heard and "WATCHDOG=1" in heard


def test_the_bmv_capture_goes_from_a_pty_to_the_broker(make_daemon, broker, subscriber, shared):
    daemon = make_daemon(broker.port, sensor='kind = "vedirect"\nmeasures = "net"\nport = "tty"').start()
    wait_for(lambda: "silent" not in daemon.status().sensor and subscriber.last(SOURCE))  # the port is open by now
    daemon.device.send((shared / "captures/bmv702_fw308.bin").read_bytes())
    wait_for(lambda: daemon.status().samples == 453)
    with (shared / "captures/bmv702_fw308.expected.csv").open() as file:
        expected = [[int(cell) for cell in row] for row in list(csv.reader(file))[1:]]
    rows = daemon.rows("samples")
    assert [[round(float(row[key]) * 1000) for key in ("voltage", "current")] for row in rows] == expected
    assert rows[-1]["detected"] == "battery"
    wait_for(lambda: "battery" in subscriber.texts(SOURCE))


def timed(row):
    return datetime.fromisoformat(row["timestamp"]), row["state"]


def test_a_replay_gives_the_same_flips_in_the_log_on_mqtt_and_from_classify(
    make_daemon, broker, subscriber, shared, pondpower, tmp_path
):
    with gzip.open(shared / "recordings/pond-nmc.csv.gz", "rt") as whole:
        (recording := tmp_path / "log.csv").write_text("".join(islice(whole, 0, None, 5)))  # a reading each 10 s
    daemon = make_daemon(broker.port, sensor=f'kind = "replay"\nmeasures = "net"\nfile = "{recording}"')
    daemon.command("run")
    rows = csv.DictReader(io.StringIO(pondpower("classify", recording).stdout))
    expected = [timed(now) for was, now in pairwise(rows) if was["state"] != now["state"]]
    assert len(expected) > 20
    assert list(map(timed, daemon.rows("flips"))) == expected
    wait_for(lambda: subscriber.last(AVAILABILITY) == "offline")
    assert list(map(timed, flips_heard(subscriber))) == expected


@pytest.mark.parametrize(("name", "least_share"), [("real-studer-a", 0.65), ("real-lamp", 1)])
def test_a_measured_site_publishes_its_switches_with_no_labels(
    make_daemon, broker, subscriber, shared, name, least_share
):
    path = shared / f"recordings/{name}.csv.gz"
    make_daemon(broker.port, sensor=f'kind = "replay"\nmeasures = "net"\nfile = "{path}"').command("run")
    wait_for(lambda: subscriber.last(AVAILABILITY) == "offline")
    flips = [(datetime.fromisoformat(flip["timestamp"]).timestamp(), flip["state"]) for flip in flips_heard(subscriber)]
    log = read_recording(path)
    switches = [(log.times[row], State(log.states[row]).word) for row in changes(log.states)[1]]
    heard = sum(any(state == said and abs(time_s - at_s) <= 180 for at_s, said in flips) for time_s, state in switches)
    assert heard >= least_share * len(switches) and len(flips) <= len(switches) + 1


def test_the_daemon_leaves_the_large_libraries_alone(make_daemon, broker):
    daemon = make_daemon(broker.port).start(PYTHONPROFILEIMPORTTIME="1")
    daemon.feed("grid")
    daemon.switch(1)
    daemon.stop()
    imported = {line.split()[-1] for line in daemon.log.splitlines() if line.startswith("import time:")}
    assert "numpy" in imported and not imported & {"pandas", "flask", "tomlkit", "matplotlib"}
