"""`demo`: the real daemon and page on a simulated pond, in a temporary folder."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

import click
import tomlkit
from paho.mqtt.client import Client, MQTTMessage

from ...drivers.errors import PondpowerError, needs_extra
from ..config import load_config
from ..mqtt.forget import forget_device
from ..mqtt.probe import logged_in
from ..mqtt.topics import Topics
from ..web.auth import login_url

DAY_S = 86400
HISTORY_DAYS = 4
START_WAIT_S = 60


@click.command()
@click.option("--broker", metavar="HOST[:PORT]", help="Publish to this broker, not to an embedded one.")
@click.option("--days", type=click.FloatRange(0.01, 365), help="Days to play.  [default: 20 at a terminal, else 2]")
@click.option("--speed", type=click.FloatRange(1, 1e6), help="Simulated seconds a second.  [default: 2880, else 20000]")
@click.option("--browser/--no-browser", default=True, help="Open the page, where there is a desktop.")
def demo(broker: str | None, days: float | None, speed: float | None, browser: bool) -> None:
    """Watch a simulated pond, sped up. It needs no hardware or config.

    Flips are printed as an MQTT subscriber gets them, and the web page starts with four days to review.
    Nothing is left behind.
    """
    watched = sys.stdout.isatty()
    days, speed = days or (20 if watched else 2), speed or (2880 if watched else 20000)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pondpower-demo-")), "config.toml")
        host, port = _address(broker) if broker else _start_broker(stack)
        start_s, web_port = (time.time() - days * DAY_S) // 60 * 60, _free_port()
        mqtt = {"mqtt": {"host": host, "port": port, "discovery": False}}
        path.write_text(tomlkit.dumps(_config(web_port, start_s, days, speed) | mqtt))
        config = load_config(path)
        assert config.mqtt
        _print_flips(stack.enter_context(logged_in(config.mqtt)), Topics.of(config).flip)
        stack.callback(forget_device, config.mqtt, Topics.of(config))

        click.echo(f"Simulating {HISTORY_DAYS} days of history...", err=True)
        history = path.with_name("history.toml")
        history.write_text(tomlkit.dumps(_config(web_port, start_s - HISTORY_DAYS * DAY_S, HISTORY_DAYS, 0)))
        _finish(_start(stack, "cli", "run", "--config", str(history)))

        page = login_url(config)
        _start(stack, "cli", "web", "--config", str(path))
        daemon = _start(stack, "cli", "run", "--config", str(path))
        _wait_until_open(web_port, "the web page")
        click.echo(f"The page: {page}\nA day passes in {DAY_S / speed:.0f} s. Ctrl-C stops.\n", err=True)
        if browser and watched and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
            click.launch(page)
        _finish(daemon)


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


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.partition(":")
    return host, click.IntRange(1, 65535)(port or 1883) or 0


def _start_broker(stack: ExitStack) -> tuple[str, int]:
    with needs_extra("demo"):
        import_module("amqtt")
    port = _free_port()
    _start(stack, "mqtt.embedded", str(port))
    _wait_until_open(port, "the broker")
    return "127.0.0.1", port


def _start(stack: ExitStack, module: str, *words: str) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C reaches only this process, which stops the others in order."""
    command = [sys.executable, "-m", f"pondpower.daemon.{module}", *words]
    log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, start_new_session=True))

    def stop() -> None:
        if process.poll():
            log.seek(0)
            click.echo(log.read()[-2000:], err=True)
        process.terminate()

    stack.callback(stop)
    return process


def _finish(process: "subprocess.Popen[bytes]") -> None:
    if process.wait():
        raise PondpowerError("the daemon stopped early")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _wait_until_open(port: int, what: str) -> None:
    deadline_s = time.monotonic() + START_WAIT_S
    while True:
        try:
            socket.create_connection(("127.0.0.1", port), timeout=5).close()
            return
        except OSError as error:
            if time.monotonic() > deadline_s:
                raise PondpowerError(f"{what} did not start: {error}") from error
            time.sleep(0.1)
