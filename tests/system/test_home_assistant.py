"""The daemon, Mosquitto and a real Home Assistant. The tests share them, and run in order."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import msgspec
import pytest
from brokers import Broker, Subscriber, wait_for
from daemons import LEVELS, Daemon
from rig_cache import PROJECT, rig

from pondpower.daemon.config import parse_config
from pondpower.daemon.control import LatestReading
from pondpower.daemon.mqtt.discovery import discovery
from pondpower.daemon.mqtt.topics import Topics
from pondpower.daemon.problems import PROBLEMS

pytestmark = pytest.mark.skipif(not shutil.which("micromamba"), reason="Home Assistant's Python needs micromamba")

PUMP = '[pump]\nwatts = 150\ntariff = 0.3\ncurrency = "EUR"\n[alerts]\nswitches_per_hour = 8'
SOURCE, ENERGY_OUT = "sensor.pond_power_source", "sensor.pond_battery_energy_out"
# Device class, state class and unit.
ENTITIES = {
    SOURCE: ("enum", None, None),
    "binary_sensor.pond_on_battery": (None, None, None),
    "sensor.pond_voltage": ("voltage", "measurement", "V"),
    "sensor.pond_current": ("current", "measurement", "A"),
    "sensor.pond_power": ("power", "measurement", "W"),
    "sensor.pond_discharge_power": ("power", "measurement", "W"),
    "sensor.pond_confidence": (None, "measurement", "%"),
    "event.pond_flip": (None, None, None),
    "sensor.pond_battery_energy_in": ("energy", "total_increasing", "kWh"),
    ENERGY_OUT: ("energy", "total_increasing", "kWh"),
    "sensor.pond_pump_energy_battery": ("energy", "total", "kWh"),
    "sensor.pond_pump_energy_grid": ("energy", "total", "kWh"),
    "sensor.pond_money_saved": ("monetary", "total", "EUR"),
    **{f"sensor.pond_{key}_time_today": ("duration", None, "h") for key in ("battery", "grid")},
    "sensor.pond_capacity": (None, "measurement", "Ah"),
    "sensor.pond_to_grid_at": ("timestamp", None, None),
    "binary_sensor.pond_lasts_the_night": (None, None, None),
    "button.pond_dismiss_stopped_pump": (None, None, None),
    **{f"sensor.pond_{key}": (None, None, None) for key in ("awaiting_review", "model", "last_result")},
    **{f"button.pond_{key}": (None, None, None) for key in ("on_battery_now", "on_grid_now", "retrain")},
    **{f"binary_sensor.pond_problem_{key}": ("problem", None, None) for key in PROBLEMS},
}


class HomeAssistant:
    """Calling it calls the method of that name in home_assistant_host.py."""

    def __init__(self, folder, broker_port):
        host = Path(__file__).with_name("home_assistant_host.py")
        # The tests have the lowest priority. There, a browser or a service beside it can hold Home Assistant up for
        # ten seconds, and it would log warnings about that.
        normal_priority = ["nice", f"--adjustment={-os.nice(0)}"]
        self._command = [*normal_priority, rig("home-assistant") / "bin/python", "-I", host, folder, str(broker_port)]
        self.folder = folder
        (folder / "blueprints/automation").mkdir(parents=True)
        shutil.copy(PROJECT / "deploy/blueprint.yaml", folder / "blueprints/automation")
        self.configure([])

    def configure(self, automations):
        (self.folder / "configuration.yaml").write_text(json.dumps({"energy": {}, "automation": automations}))

    def start(self):
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.phone = self("add_phone", "Test's phone", "mobile_app_test_s_phone")

    def stop(self):
        self._process.communicate(timeout=120)

    def __call__(self, *words):
        print(json.dumps(words), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline() or pytest.fail("Home Assistant has stopped"))

    def entity(self, entity_id):
        return self("entities").get(entity_id, {})

    def shows(self, entity_id, pattern):
        def matching():
            return re.fullmatch(pattern, (found := self.entity(entity_id)).get("state", "")) and found

        return wait_for(matching, 60, f"{entity_id} to be {pattern}")


class Pond:
    """The daemon, with a sensor that keeps sending while `state` is set."""

    def __init__(self, folder, broker_port):
        self.daemon = Daemon(folder, broker_port, more=PUMP)
        self.state = "grid"
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._send)
        self.daemon.start()
        self._thread.start()

    def switch(self):
        """Returns the flip."""
        self.state = state = {"grid": "battery", "battery": "grid"}[self.state]
        wait_for(lambda: self.daemon.status().source == state, what=state)
        time.sleep(2)  # no relay switches back within a few samples
        return self.daemon.rows("flips")[-1]

    def close(self):
        self._closing.set()
        self._thread.join()
        self.daemon.close()

    def _send(self):
        while not self._closing.wait(0.25):
            if state := self.state:
                self.daemon.device.send("{},{}\n".format(*LEVELS[state]).encode())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        broker = Broker(folder).start()
        stack.callback(broker.stop)
        home = HomeAssistant(folder / "home", broker.port)
        pond = Pond(folder, broker.port)  # first, so that Home Assistant has only retained messages to go by
        stack.callback(pond.close)
        home.start()
        stack.callback(home.stop)
        yield broker, home, pond


@pytest.fixture
def home(site):
    yield site[1]
    assert site[1]("complaints") == []


@pytest.fixture
def pond(site):
    return site[2]


@pytest.fixture
def listener(site):
    listening = Subscriber(site[0].port)
    yield listening
    listening.close()


def all_available(home):
    found = home("entities")
    return found.keys() == ENTITIES.keys() and all(entity["state"] != "unavailable" for entity in found.values())


def test_one_device_appears_with_its_entities(home, pond):
    wait_for(lambda: all_available(home), 60)
    found = home("entities")
    classes = ("device_class", "state_class", "unit_of_measurement")
    assert {key: tuple(map(entity.get, classes)) for key, entity in found.items()} == ENTITIES
    device = home("devices")["pond"]
    assert {entity["device"] for entity in found.values()} == {device["id"]}
    assert device["configuration_url"] == "http://127.0.0.1:8080/"
    home.shows(SOURCE, "grid")
    home.shows("sensor.pond_voltage", "26.1")
    home.shows("sensor.pond_model", pond.daemon.status().model)
    assert {found[f"binary_sensor.pond_problem_{key}"]["state"] for key in PROBLEMS} == {"off"}


def test_a_flip_shows_at_once(home, pond):
    flip = pond.switch()
    home.shows(SOURCE, "battery")
    home.shows("binary_sensor.pond_on_battery", "on")
    home.shows("sensor.pond_power", "-196.1")
    home.shows("sensor.pond_discharge_power", "196.1")
    home.shows("sensor.pond_confidence", r"\d+")
    home.shows("sensor.pond_awaiting_review", "0")
    event = home.shows("event.pond_flip", r"20.*")
    assert (event["event_type"], event["id"], event["timestamp"]) == ("battery", int(flip["id"]), flip["timestamp"])


def test_buttons_label_and_retrain(home, pond):
    home("call", "button.press", {"entity_id": "button.pond_on_battery_now"})
    home.shows("sensor.pond_last_result", ".*battery.*")
    assert [(row["origin"], row["state"]) for row in pond.daemon.rows("labels")] == [("mqtt", "battery")]
    home("call", "button.press", {"entity_id": "button.pond_retrain"})
    home.shows("sensor.pond_last_result", "Kept the current model.*")


def use_blueprint(home, **inputs):
    home.configure(
        [{"id": "ask", "use_blueprint": {"path": "blueprint.yaml", "input": {"phone": home.phone} | inputs}}]
    )
    home("call", "automation.reload", {})


def notified(home, listener, flip_id, no="wrong"):
    """Publish a question, and return the notifications about it so far."""
    question = {"id": int(flip_id), "unix_time": 0, "state": "grid", "text": "Did it?", "why": "It is odd", "no": no}
    listener.publish("pondpower/pond/question", json.dumps(question))
    time.sleep(0.3)
    return [note for note in home("notifications") if note["data"]["tag"].endswith(f"/{flip_id}")]


def test_the_blueprint_asks_only_the_questions_and_turns_a_tap_into_an_answer(home, pond, listener):
    use_blueprint(home, up_to_percent=90)  # an input that an automation made from the released blueprint still has
    wait_for(lambda: notified(home, listener, 6))
    flips = [pond.switch() for _ in range(3)]
    assert {note["data"]["tag"] for note in home("notifications")} == {"pondpower/pond/6"}
    home("fire", "mobile_app_notification_action", {"action": "SOMEONE_ELSES"})
    for flip, title in zip(flips, ("Yes", "No", "Not sure"), strict=True):
        note = wait_for(partial(notified, home, listener, flip["id"], "already"))[0]
        assert note["message"] == "Did it? It is odd."
        (button,) = (button for button in note["data"]["actions"] if button["title"] == title)
        home("fire", "mobile_app_notification_action", {"action": button["action"]})
    wanted = {(flip["id"], kind) for flip, kind in zip(flips, ("right", "already", "unsure"), strict=True)}
    wait_for(lambda: {(row["flip_id"], row["kind"]) for row in pond.daemon.rows("labels") if row["flip_id"]} == wanted)


def test_the_energy_dashboard_accepts_the_counters(home):
    battery = {"type": "battery", "stat_energy_from": ENERGY_OUT, "stat_energy_to": "sensor.pond_battery_energy_in"}
    battery["stat_rate"] = "sensor.pond_discharge_power"
    pump = [{"stat_consumption": f"sensor.pond_pump_energy_{source}"} for source in ("battery", "grid")]
    for entity_id in ENTITIES:
        if "energy" in entity_id or "money" in entity_id:
            home.shows(entity_id, r"[\d.e-]+")
    home("compile_statistics")
    preferences = {"energy_sources": [battery], "device_consumption": pump}
    wait_for(lambda: "statistics_not_defined" not in str(home("energy_issues", preferences)))
    issues = home("energy_issues", preferences)
    assert (issues["energy_sources"], issues["device_consumption"]) == ([[]], [[], []])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_counters_never_fall_across_a_restart_of_the_daemon(home, pond, how):
    if pond.state == "grid":
        pond.switch()
    wait_for(lambda: pond.daemon.rows("flips") and float(home.entity(ENERGY_OUT)["state"]) > 0, 60)
    cycle = home.entity("sensor.pond_money_saved")["last_reset"]
    pond.daemon.stop(how)
    home.shows(SOURCE, "unavailable")
    pond.daemon.start()
    home.shows(SOURCE, "battery")
    before = float(home.shows(ENERGY_OUT, r"[\d.]+")["state"])
    wait_for(lambda: pond.daemon.rows("flips") and float(home.entity(ENERGY_OUT)["state"]) > before, 60)
    values = [float(state) for state in home("history", ENERGY_OUT) if not state.startswith("un")]
    assert values == sorted(values)
    assert home.entity("sensor.pond_money_saved")["last_reset"] == cycle


def test_a_silent_sensor_is_unknown_and_a_problem_with_evidence(home, pond):
    use_blueprint(home)
    state, pond.state = pond.state, None
    home.shows(SOURCE, "unknown")
    home.shows("binary_sensor.pond_on_battery", "unknown")
    home.shows("sensor.pond_discharge_power", "unknown")
    assert "no reading since" in home.shows("binary_sensor.pond_problem_sensor_silent", "on")["evidence"]
    tag = "pondpower/binary_sensor.pond_problem_sensor_silent"
    (note, *_) = wait_for(lambda: [note for note in home("notifications") if note["data"]["tag"] == tag])
    assert "no reading since" in note["message"]
    use_blueprint(home, problems=[])  # or its clearing would reach the phone during a later test
    pond.state = state
    home.shows(SOURCE, state)


def test_the_source_expires_when_the_broker_never_sends_the_will(home, pond, listener):
    pond.daemon.stop(signal.SIGKILL)
    home.shows("sensor.pond_model", "unavailable")
    listener.publish("pondpower/pond/availability", "online", retain=True)  # as a broker restores it from its disk
    home.shows("sensor.pond_power_source", pond.state)
    time.sleep(30)
    home.shows("sensor.pond_power_source", "unavailable")
    home.shows("binary_sensor.pond_on_battery", "unavailable")
    pond.daemon.start()
    home.shows("sensor.pond_power_source", pond.state)


def test_all_comes_back_after_the_broker_restarts_empty(site, pond):
    broker, home, _ = site
    broker.stop()
    home.shows(SOURCE, "unavailable")
    pond.switch()
    broker.start()
    home.shows(SOURCE, pond.state)
    wait_for(lambda: all_available(home), 60)
    assert all("MQTT" in complaint for complaint in home("complaints"))


def test_all_comes_back_after_home_assistant_restarts(home, pond, listener):
    home.stop()
    for topic in Topics.of(config_for("pond")).retained:  # only its birth message can bring these back
        listener.publish(topic, b"", retain=True)
    home.start()
    home.shows(SOURCE, pond.state)
    wait_for(lambda: all_available(home), 60)
    assert home("notifications") == []


def test_entities_go_when_the_config_drops_them(home, pond):
    pond.daemon.stop()
    pond.daemon.config.write_text(pond.daemon.config.read_text().replace('"net"', '"load"'))
    pond.daemon.start()
    gone = {f"sensor.pond_{key}" for key in ("battery_energy_in", "battery_energy_out", "discharge_power", "capacity")}
    wait_for(lambda: home("entities").keys() == ENTITIES.keys() - gone)


def test_the_dashboard_shows_entities_that_every_device_has(home):
    shown = set(re.findall(r"\w+\.pond_\w+", (PROJECT / "deploy/dashboard.yaml").read_text()))
    assert len(shown) > 10 and shown <= home("entities").keys()


def test_forget_removes_the_device(home, pond):
    pond.state = None
    pond.daemon.stop()
    pond.daemon.command("forget")
    wait_for(lambda: not home("entities") and "pond" not in home("devices"))


def config_for(name, measures="net"):
    return parse_config({"name": name, "sensor": {"kind": "simulated", "measures": measures}, "mqtt": {}}, Path())


def test_fifty_devices_of_every_kind_share_the_broker(home, listener):
    names = ["koi-pond", "koi_pond", "Koi_Pond", "7", *(f"pond{number}" for number in range(46))]
    for number, name in enumerate(names):
        config = config_for(name, ("net", "load", "magnitude", "discharge")[number % 4])
        topics = Topics.of(config)
        listener.publish(topics.discovery, discovery(config, "1.0"), retain=True)
        listener.publish(topics.availability, "online", retain=True)
    states = {name: ("grid", "battery")[number % 2] for number, name in enumerate(names)}

    def sources():
        for name, state in states.items():
            listener.client.publish(f"pondpower/{name}/reading", msgspec.json.encode(LatestReading(source=state)))
        time.sleep(3)
        owners = {device["id"]: name for name, device in home("devices").items()}
        return {
            owners.get(found["device"]): found["state"] for found in home("entities").values() if "options" in found
        }

    wait_for(lambda: sources() == states, 180)
