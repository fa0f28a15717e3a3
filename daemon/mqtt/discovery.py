"""The one message that makes the device appear in Home Assistant."""

import json
import re
from typing import Any

from ..config import Config
from ..problems import PROBLEMS
from .topics import Topics

EXPIRE_S = 60

Entity = dict[str, Any]


def discovery(config: Config, version: str, has_watts: bool = False, has_tariff: bool = False) -> str:
    """`has_watts` and `has_tariff` are for values that were given on the page, and so are not in the config."""
    topics, device_id = Topics.of(config), f"pondpower_{config.name}"
    slug = re.sub(r"[-_]+", "_", config.name.lower()).strip("_")
    components = {}
    energy = _energy(config, topics, has_watts or bool(config.pump.watts), has_tariff or bool(config.pump.tariff))
    for key, entity in {**_live(config, topics), **_today(config, topics), **energy, **_upkeep(topics)}.items():
        ids = {"unique_id": f"{device_id}.{key}", "default_entity_id": f"{entity['platform']}.{slug}_{key}"}
        components[key] = {**entity, **ids} if len(entity) > 1 else entity
    device = {"identifiers": [device_id], "name": config.name, "model": "pondpower", "sw_version": version}
    device["configuration_url"] = config.web.page_url()
    origin = {"name": "pondpower", "sw_version": version}
    return json.dumps(
        {
            "device": device,
            "origin": origin,
            "availability_topic": topics.availability,
            "qos": 1,
            "components": components,
        }
    )


def _sensor(name: str, topic: str, value: str, **more: Any) -> Entity:
    return {"platform": "sensor", "name": name, "state_topic": topic, "value_template": f"{{{{ {value} }}}}", **more}


def _only_if(wanted: object, entity: Entity) -> Entity:
    """Leaving an entity out would keep it. One with nothing but its platform is removed."""
    return entity if wanted else {"platform": entity["platform"]}


def _live(config: Config, topics: Topics) -> dict[str, Entity]:
    def measured(name: str, value: str, unit: str, digits: int, **more: Any) -> Entity:
        more |= {"unit_of_measurement": unit, "suggested_display_precision": digits, "expire_after": EXPIRE_S}
        return _sensor(name, topics.reading, value, state_class="measurement", **more)

    def source(name: str, **more: Any) -> Entity:
        """Not from the retained `source` topic, which would stand for ever if the Pi and the broker died together."""
        known = "value_json.source if value_json.source in ('battery', 'grid') else None"
        return _sensor(name, topics.reading, known, expire_after=EXPIRE_S, **more)

    discharge = "None if value_json.power is none else 0 - value_json.power"
    lasts = "'ON' if value_json.lasts_the_night else 'OFF' if value_json.to_grid_at else None"
    return {
        "power_source": source("Power source", device_class="enum", options=["battery", "grid"]),
        "on_battery": source("On battery", platform="binary_sensor", payload_on="battery", payload_off="grid"),
        "voltage": measured("Voltage", "value_json.voltage", "V", 2, device_class="voltage"),
        "current": measured("Current", "value_json.current", "A", 2, device_class="current"),
        "power": measured("Power", "value_json.power", "W", 0, device_class="power"),
        "discharge_power": _only_if(  # the sign that the Energy dashboard wants of a battery
            config.sensor.measures == "net", measured("Discharge power", discharge, "W", 0, device_class="power")
        ),
        "confidence": measured("Confidence", "value_json.confidence", "%", 0),
        "to_grid_at": _sensor("Goes to the grid", topics.status, "value_json.to_grid_at", device_class="timestamp"),
        "lasts_the_night": _sensor("Lasts the night", topics.status, lasts, platform="binary_sensor"),
        "flip": _sensor(
            "Flip",
            topics.flip,
            "dict(value_json, event_type=value_json.state) | to_json",
            platform="event",
            event_types=["battery", "grid"],
        ),
    }


def _today(config: Config, topics: Topics) -> dict[str, Entity]:
    def figure(name: str, key: str, unit: str, **more: Any) -> Entity:
        value = f"value_json.today.{key} if value_json.today else None"
        return _sensor(name, topics.status, value, unit_of_measurement=unit, **more)

    capacity = figure("Usable capacity", "capacity_ah", "Ah", state_class="measurement")
    return {
        "battery_time_today": figure("On battery today", "battery_hours", "h", device_class="duration"),
        "grid_time_today": figure("On grid today", "grid_hours", "h", device_class="duration"),
        "capacity": _only_if(config.sensor.measures in ("net", "discharge"), capacity),
    }


def _energy(config: Config, topics: Topics, watts: bool, tariff: bool) -> dict[str, Entity]:
    def counter(name: str, key: str, **more: Any) -> Entity:
        more = {"device_class": "energy", "unit_of_measurement": "kWh", "suggested_display_precision": 2, **more}
        return _sensor(name, topics.energy, f"value_json.{key}", **more)

    rising: Entity = {"state_class": "total_increasing"}
    # A corrected label can lower these.
    total: Entity = {"state_class": "total", "last_reset_value_template": "{{ value_json.pump_since }}"}
    money: Entity = {**total, "device_class": "monetary", "unit_of_measurement": config.pump.currency}
    measures = config.sensor.measures
    return {
        "battery_energy_in": _only_if(measures == "net", counter("Battery energy in", "battery_in_kwh", **rising)),
        "battery_energy_out": _only_if(
            measures in ("net", "discharge"), counter("Battery energy out", "battery_out_kwh", **rising)
        ),
        "pump_energy_battery": _only_if(watts, counter("Pump energy from battery", "pump_battery_kwh", **total)),
        "pump_energy_grid": _only_if(watts, counter("Pump energy from grid", "pump_grid_kwh", **total)),
        "money_saved": _only_if(watts and tariff, counter("Money saved", "saved", **money)),
    }


def _upkeep(topics: Topics) -> dict[str, Entity]:
    def button(name: str, **command: str) -> Entity:
        return {
            "platform": "button",
            "name": name,
            "command_topic": topics.command,
            "payload_press": json.dumps(command),
        }

    def problem(key: str, name: str) -> Entity:
        return _sensor(
            name,
            topics.status,
            f"'ON' if '{key}' in value_json.problems else 'OFF'",
            platform="binary_sensor",
            device_class="problem",
            entity_category="diagnostic",
            json_attributes_topic=topics.status,
            json_attributes_template=f"{{{{ dict(evidence=value_json.problems.get('{key}')) | to_json }}}}",
        )

    return {
        "awaiting_review": _sensor("Awaiting review", topics.status, "value_json.awaiting_review"),
        "model": _sensor("Model", topics.status, "value_json.model", entity_category="diagnostic"),
        "last_result": _sensor("Last result", topics.result, "value_json.message[:255]", entity_category="diagnostic"),
        "on_battery_now": button("On battery now", action="label", state="battery"),
        "on_grid_now": button("On grid now", action="label", state="grid"),
        "retrain": button("Retrain", action="retrain"),
        "dismiss_stopped_pump": button("Dismiss stopped pump", action="dismiss"),
        **{f"problem_{key}": problem(key, kind.title) for key, kind in PROBLEMS.items()},
    }
