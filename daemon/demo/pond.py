"""The real daemon and page on a simulated pond, in a temporary folder."""

import json
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import tomlkit
from paho.mqtt.client import Client, MQTTMessage

from ...drivers.durations import DAY_S
from ..config import load_config
from ..mqtt.forget import forget_device
from ..mqtt.probe import logged_in
from ..mqtt.topics import Topics
from ..setup.typed_values import broker_keys
from ..web.auth import login_url
from .processes import finish, free_port, start, start_broker, wait_until_open

HISTORY_DAYS = 4


def run_demo(broker: str | None, days: float | None, speed: float | None, browser: bool) -> None:
    watched = sys.stdout.isatty()
    days, speed = days or (20 if watched else 2), speed or (2880 if watched else 20000)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pondpower-demo-")), "config.toml")
        address = broker_keys(broker or start_broker(stack))
        start_s, web_port = (time.time() - days * DAY_S) // 60 * 60, free_port()
        mqtt = {"mqtt": {key.removeprefix("mqtt."): value for key, value in address.items()} | {"discovery": False}}
        path.write_text(tomlkit.dumps(_config(web_port, start_s, days, speed) | mqtt))
        config = load_config(path)
        assert config.mqtt
        _print_flips(stack.enter_context(logged_in(config.mqtt)), Topics.of(config).flip)
        stack.callback(forget_device, config.mqtt, Topics.of(config))

        click.echo(f"Simulating {HISTORY_DAYS} days of history...", err=True)
        history = path.with_name("history.toml")
        history.write_text(tomlkit.dumps(_config(web_port, start_s - HISTORY_DAYS * DAY_S, HISTORY_DAYS, 0)))
        finish(start(stack, "cli", "run", "--config", str(history)))

        page = login_url(config)
        start(stack, "cli", "web", "--config", str(path))
        daemon = start(stack, "cli", "run", "--config", str(path))
        wait_until_open(web_port, "the web page")
        click.echo(f"The page: {page}\nA day passes in {DAY_S / speed:.0f} s. Ctrl-C stops.\n", err=True)
        if browser and watched and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            click.launch(page)
        finish(daemon)


def _config(web_port: int, start_s: float, days: float, speed: float) -> dict[str, object]:
    timing = {"interval_s": 5, "start": start_s, "days": days, "speed": speed}
    return {
        "name": f"demo-{os.getpid()}",
        "data_dir": "data",
        "sensor": {"kind": "simulated", "measures": "net", **timing},
        "web": {"listen": f"127.0.0.1:{web_port}"},
        "pump": {"watts": [100, 100, *[200] * 8, 100, 100], "tariff": 0.08, "system_cost": 400},
    }


def _print_flips(client: Client, topic: str) -> None:
    def show(_client: Client, _data: object, message: MQTTMessage) -> None:
        flip = json.loads(message.payload)
        sure = max(flip["probability"], 1 - flip["probability"])
        click.echo(
            f"{message.topic}  {flip['timestamp']}  {flip['state']:<8}"
            f"{flip['voltage']:6.2f} V {flip['current']:+6.2f} A  {sure:.0%} sure"
        )

    client.on_message = show
    client.subscribe(topic, qos=1)
