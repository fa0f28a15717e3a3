"""The discovery message. tests/system shows it to a real Home Assistant."""

import json
import re
from collections import Counter
from dataclasses import astuple
from pathlib import Path

import pytest
from brokers import wait_for
from project import ROOT

from pondpower.daemon.config import parse_config
from pondpower.daemon.mqtt.commands import Dismiss, Label, Retrain, parse_command
from pondpower.daemon.mqtt.discovery import discovery
from pondpower.daemon.mqtt.topics import Topics

MANUAL = (ROOT / "docs/home-assistant.md").read_text()
PRICED = {"watts": 150, "tariff": 0.3}


def configured(name="pond", measures="net", **tables):
    sensor = {"kind": "simulated", "measures": measures}
    return parse_config({"name": name, "sensor": sensor, "mqtt": {}, "pump": PRICED, **tables}, Path())


def message(**settings):
    return json.loads(discovery(configured(**settings), "1.0"))


def entities(**settings):
    return {key: entity for key, entity in message(**settings)["components"].items() if "unique_id" in entity}


def test_fifty_named_devices_share_no_topic_or_id():
    # The first few would clash if a name and an entity's key were simply joined, or a name were tidied.
    names = ["pond", "pond_pump", "pond_battery", "pond-pump", "Pond", *(f"pond{number}" for number in range(45))]
    claimed = Counter()
    for name in names:
        topics = Topics.of(configured(name))
        claimed.update(set(astuple(topics)) - {topics.birth})
        claimed.update(message(name=name)["device"]["identifiers"])
        claimed.update(entity["unique_id"] for entity in entities(name=name).values())
    assert set(claimed.values()) == {1}


@pytest.mark.parametrize("name", ["Koi-Pond", "a__b", "7", "x_", "y" * 64])
def test_any_name_makes_valid_entity_ids_on_its_own_topics(name):
    for entity in entities(name=name).values():
        assert re.fullmatch(rf"{entity['platform']}\.[a-z0-9]+(_[a-z0-9]+)*", entity["default_entity_id"])
        assert all(topic.startswith(f"pondpower/{name}/") for key, topic in entity.items() if key.endswith("_topic"))


@pytest.mark.parametrize(
    ("settings", "absent"),
    [
        ({"measures": "discharge"}, {"battery_energy_in", "discharge_power"}),
        ({"measures": "load"}, {"battery_energy_in", "battery_energy_out", "discharge_power", "capacity"}),
        ({"measures": "magnitude"}, {"battery_energy_in", "battery_energy_out", "discharge_power", "capacity"}),
        ({"pump": {"watts": 150}}, {"money_saved"}),
        ({"pump": {"tariff": 0.3}}, {"money_saved", "pump_energy_battery", "pump_energy_grid"}),
    ],
)
def test_a_figure_that_cannot_be_known_is_sent_as_a_removal(settings, absent):
    components = message(**settings)["components"]
    assert components.keys() == entities().keys()
    assert {key for key, entity in components.items() if entity.keys() == {"platform"}} == absent


def test_each_button_sends_a_command_that_the_daemon_takes():
    buttons = {key: entity["payload_press"] for key, entity in entities().items() if entity["platform"] == "button"}
    assert {key: parse_command(payload.encode(), retained=False) for key, payload in buttons.items()} == {
        "on_battery_now": Label("battery"),
        "on_grid_now": Label("grid"),
        "retrain": Retrain(),
        "dismiss_stopped_pump": Dismiss(),
    }


def test_entities_read_only_keys_that_the_daemon_publishes(make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port, more="[pump]\nwatts = 150\ntariff = 0.3").start()
    daemon.feed("grid")
    daemon.feed("battery")
    subscriber.publish("pondpower/pond/command", "nonsense")
    (announced, *_) = wait_for(lambda: subscriber.objects("homeassistant/device/pondpower_pond/config"))
    for entity in announced["components"].values():
        if keys := set(re.findall(r"value_json\.(\w+)", json.dumps(entity))):
            assert keys <= wait_for(lambda topic=entity["state_topic"]: subscriber.objects(topic))[-1].keys()


def test_the_manual_names_every_entity_and_no_other():
    assert set(re.findall(r"`(\w+\.pond_\w+)`", MANUAL)) == {item["default_entity_id"] for item in entities().values()}


def test_the_commands_in_the_manual_are_taken():
    payloads = re.findall(r'`(\{"action".*?\})`', MANUAL)
    assert len({type(parse_command(payload.encode(), retained=False)) for payload in payloads}) == 5
