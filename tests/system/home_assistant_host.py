"""Runs in Home Assistant's own Python: `home_assistant_host.py FOLDER BROKER_PORT`.

It starts the core with MQTT, the recorder, Energy and automations. Each line of input is a JSON list that names a
method of `Host` and its arguments, and is answered with a line. The stock start-up is not used, because it loads
integrations that call out to the internet.
"""

import asyncio
import json
import logging
import socket
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.components.energy import data as energy_data
from homeassistant.components.energy import validate as energy_validate
from homeassistant.components.http import config as http_config
from homeassistant.components.network import util as network_util
from homeassistant.components.recorder import get_instance
from homeassistant.components.recorder.tasks import StatisticsTask
from homeassistant.config import async_hass_config_yaml
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import device_registry, entity_registry, issue_registry, recorder
from homeassistant.setup import async_setup_component
from homeassistant.util import dt

LOOPBACK = "127.0.0.1"
ABOUT_THE_RIG = ("zlib_ng and isal are not available", "does not have any enabled IPv4")
network_util.async_get_source_ip = lambda _: LOOPBACK  # it would aim a socket at the internet to learn its address


class Host(logging.Handler):
    def __init__(self, folder):
        super().__init__(logging.WARNING)
        self.hass = core.HomeAssistant(str(folder))
        self._folder = folder
        self._logged, self._notifications, self._states = [], [], {}

    def emit(self, record):
        if not any(words in (text := self.format(record)) for words in ABOUT_THE_RIG):
            self._logged.append(text)

    async def start(self, broker_port):
        hass = self.hass
        self._keep_http_on_loopback()
        hass.bus.async_listen("state_changed", self._remember)
        hass.config.skip_pip = True
        loader.async_setup(hass)
        config = await async_hass_config_yaml(hass)
        hass.config_entries = config_entries.ConfigEntries(hass, config)
        await bootstrap.async_load_base_functionality(hass)
        recorder.async_initialize_recorder(hass)
        await async_process_ha_core_config(hass, {"time_zone": "Europe/Berlin", "currency": "EUR", "country": "DE"})
        for domain in ("homeassistant", "persistent_notification", "network", "http", "recorder", "mqtt", *config):
            assert await async_setup_component(hass, domain, config), self._logged
        if not hass.config_entries.async_entries("mqtt"):
            form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
            no_tls = {"set_client_cert": False, "set_ca_cert": "off"}
            answers = {"broker": LOOPBACK, "port": broker_port, "other_settings": no_tls}
            form = await hass.config_entries.flow.async_configure(form["flow_id"], answers)
            assert form["type"] == "create_entry", form
        await hass.async_start()

    async def entities(self):
        registry = entity_registry.async_get(self.hass)
        return {
            state.entity_id: {**state.attributes, "state": state.state, "device": entry.device_id}
            for state in self.hass.states.async_all()
            if (entry := registry.async_get(state.entity_id)) and entry.platform == "mqtt"
        }

    async def devices(self):
        found = device_registry.async_entries_for_config_entry(device_registry.async_get(self.hass), self._entry_id)
        return {device.name: device.dict_repr for device in found}

    async def history(self, entity_id):
        return self._states.get(entity_id, [])

    async def complaints(self):
        """Warnings, errors and repairs."""
        return self._logged + [key for key, issue in issue_registry.async_get(self.hass).issues.items() if issue.active]

    async def call(self, action, data):
        await self.hass.services.async_call(*action.split("."), data, blocking=True)

    async def fire(self, event, data):
        self.hass.bus.async_fire(event, data)

    async def add_phone(self, name, action):
        """Stand in for the companion app, which registers a device and a notify action. Returns the device's id."""
        self.hass.services.async_register("notify", action, lambda call: self._notifications.append(dict(call.data)))
        devices = device_registry.async_get(self.hass)
        return devices.async_get_or_create(config_entry_id=self._entry_id, identifiers={("mqtt", name)}, name=name).id

    async def notifications(self):
        return self._notifications

    async def compile_statistics(self):
        """Now, not at the end of these five minutes."""
        now, instance = dt.utcnow(), get_instance(self.hass)
        await instance.async_block_till_done()
        instance.queue_task(StatisticsTask(now.replace(minute=now.minute // 5 * 5, second=0, microsecond=0), False))

    async def energy_issues(self, preferences):
        """What the Energy dashboard's own validator says."""
        await (await energy_data.async_get_manager(self.hass)).async_update(preferences)
        return (await energy_validate.async_validate(self.hass)).as_dict()

    @property
    def _entry_id(self):
        return self.hass.config_entries.async_entries("mqtt")[0].entry_id

    @core.callback
    def _remember(self, event):
        if state := event.data["new_state"]:
            self._states.setdefault(state.entity_id, []).append(state.state)

    def _keep_http_on_loopback(self):
        """In its storage, since settings from YAML are on trial, and fall back to every interface."""
        with socket.create_server((LOOPBACK, 0)) as probe:
            settings = http_config.HTTP_STORAGE_SCHEMA(
                {"server_host": [LOOPBACK], "server_port": probe.getsockname()[1]}
            )
        settings |= {"created_at": dt.utcnow().isoformat(), "error": None, "error_message": None}
        stored = {"key": "http", "version": http_config.STORAGE_VERSION}
        stored["minor_version"] = http_config.STORAGE_MINOR_VERSION
        stored["data"] = {"stable": settings, "pending": None, "yaml_migration_done": True}
        (self._folder / ".storage").mkdir(exist_ok=True)
        (self._folder / ".storage/http").write_text(json.dumps(stored))


async def serve(folder, broker_port):
    host = Host(folder)
    logging.basicConfig(handlers=[host, logging.StreamHandler()])
    logging.captureWarnings(True)
    try:
        await host.start(broker_port)
        while line := await asyncio.to_thread(sys.stdin.readline):
            method, *arguments = json.loads(line)
            print(json.dumps(await getattr(host, method)(*arguments), default=list_or_text), flush=True)
    finally:
        await host.hass.async_stop(force=True)


def list_or_text(value):
    return list(value) if isinstance(value, set) else str(value)


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2])))
