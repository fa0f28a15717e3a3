"""`pondpower setup`: from a plugged-in sensor to a config file."""

import sys
import tomllib
from pathlib import Path
from typing import IO, Any

import click

from ...drivers.errors import InputError
from ...drivers.registry import KINDS
from ..notify.urls import MAX_BYTES, urls_in
from ..setup.config_file import Keys, flatten
from ..setup.notify_questions import NewUrls
from ..setup.typed_values import amount, broker_keys, currency, past_day
from ..setup.wizard import run_wizard
from .options import config_option


@click.command()
@config_option
@click.option("--kind", type=click.Choice(KINDS), metavar="KIND", help=f"The sensor: {', '.join(KINDS)}.")
@click.option(
    "--measures",
    type=click.Choice(["net", "load", "magnitude", "discharge"]),
    help="net: a signed shunt at the battery. load: one in the inverter's cable. "
    "magnitude, discharge: at the battery, but losing the sign, or reading zero while charging.",
)
@click.option(
    "--port", type=click.Path(readable=False), help="A serial sensor's port. With no --kind, it is listened to."
)
@click.option("--shunt-ohms", type=float, help="For an INA chip: 0.0015 for a shunt of 50 A and 75 mV.")
@click.option("--battery-max-v", type=float, help="For an INA chip: the battery's highest voltage.")
@click.option("--broker", metavar="HOST[:PORT]", help="The MQTT broker. With none, flips are only logged.")
@click.option("--username", help="The user name at the broker.")
@click.option(
    "--password-file",
    type=click.File(encoding="utf-8-sig"),
    help="Its password, or - for standard input. It is copied to a private file beside the config.",
)
@click.option("--lan/--no-lan", default=None, help="Whether other machines may reach the page. At first they may not.")
@click.option("--watts", type=amount, metavar="NUMBER", help="The pump's power, for its energy and the savings.")
@click.option("--tariff", type=amount, metavar="NUMBER", help="The price of one kWh from the grid.")
@click.option("--currency", type=currency, metavar="CODE", help="Of the tariff and the cost. At first it is USD.")
@click.option("--system-cost", type=amount, metavar="NUMBER", help="What the solar system cost.")
@click.option("--installed", type=past_day, metavar="DATE", help="The day it was installed, as in 2026-04-30.")
@click.option(
    "--notify-urls-file",
    type=click.File("rb"),
    help="Where problems are sent: an Apprise URL on each line, or - for standard input. It is copied to a private "
    "file beside the config.",
)
@click.option(
    "--heartbeat-url-file", type=click.File("rb"), help="One URL to call while readings arrive. It is copied likewise."
)
@click.option("--name", help="The name in topics and entity ids. At first it is pond.")
@click.option("--data-dir", type=click.Path(readable=False), help="Where samples, flips and labels are kept.")
@click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="Any other key, as in sensor.baud=57600.")
@click.option("--no-input", is_flag=True, help="Ask nothing, as when there is no terminal.")
def setup(config_path: Path, settings: tuple[str, ...], no_input: bool, **options: Any) -> None:
    """Find the sensor, ask a few questions and write the config.

    Nothing is sent to a device until you have named it. An earlier config's settings carry over, and a copy of it
    is kept. A sensor or broker that does not answer is reported, and the config is written all the same.

    \b
    Example with no questions:
      pondpower setup --no-input --kind ina226 --measures net \\
          --shunt-ohms 0.0015 --battery-max-v 30 --broker 192.168.1.10
    """
    given, password = _given_keys(options, settings), _read_password(options["password_file"])
    urls = NewUrls(
        _read_urls(options["notify_urls_file"], "--notify-urls-file"),
        _read_urls(options["heartbeat_url_file"], "--heartbeat-url-file"),
    )
    run_wizard(config_path, given, password, urls, options["lan"], prompting=not no_input and has_terminal())


def has_terminal() -> bool:
    return sys.stdin.isatty()


def _given_keys(options: dict[str, Any], settings: tuple[str, ...]) -> Keys:
    keys = {f"sensor.{name}": options[name] for name in ("kind", "measures", "shunt_ohms", "battery_max_v")}
    keys |= {"name": options["name"], "mqtt.username": options["username"]}
    keys |= {f"pump.{name}": options[name] for name in ("watts", "tariff", "currency", "system_cost", "installed")}
    for key, path in (("sensor.port", options["port"]), ("data_dir", options["data_dir"])):
        keys[key] = path and str(Path(path).absolute())  # in the file, a relative path would start elsewhere
    keys |= broker_keys(options["broker"]) if options["broker"] is not None else {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError("--set takes KEY=VALUE, as in sensor.baud=57600")
        try:
            (value,) = tomllib.loads(f"value = {text}").values()
        except ValueError:
            value = text  # a string needs no quotes
        keys |= flatten({key.strip().lower(): text if isinstance(value, int | float) and "#" in text else value})
    return {key: value for key, value in keys.items() if value is not None}


def _read_urls(file: IO[bytes] | None, option: str) -> list[str]:
    return urls_in(file.read(MAX_BYTES + 1), option) if file else []


def _read_password(file: Any) -> str | None:
    try:
        return str(file.read()).rstrip("\r\n") if file else None
    except UnicodeError as error:
        raise InputError("--password-file: not UTF-8 text") from error
