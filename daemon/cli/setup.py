"""`pondpower setup`: from a plugged-in sensor to a config file."""

import os
import shlex
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import click

from ...drivers.broker import CREDENTIAL
from ...drivers.errors import ConfigError, InputError
from ...drivers.registry import KINDS
from ..config import DEFAULT_CONFIG, load_config
from ..control import ask_daemon
from ..setup.checks import check_broker, try_sensor
from ..setup.config_file import Keys, check, flatten, read_keys, render, replace_keeping_copy
from ..setup.interview import Interview, broker_keys, say
from .options import config_option

LOCAL_CONFIG, LOCAL_DATA = Path("pondpower.toml"), "pondpower-data"
EXAMPLE_PORT = "/dev/serial/by-id/YOUR-ADAPTER"  # marks the example config, whose values are nobody's answers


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
    path = _choose_path(config_path)
    folder = path.absolute().parent
    prompting = not no_input and has_terminal()
    earlier = _earlier_keys(path) or ({} if folder == DEFAULT_CONFIG.parent else {"data_dir": LOCAL_DATA})
    interview = Interview(earlier, _given_keys(options, settings), prompting)
    interview.about_sensor()
    check(interview.keys | {"mqtt": {}}, folder)  # a chip in danger is named before any more questions
    password = _settle_broker(interview, folder, _read_password(options["password_file"]), prompting)
    interview.about_page(options["lan"])
    config = check(interview.keys, folder)

    folder.mkdir(parents=True, exist_ok=True)
    if password is not None:
        replace_keeping_copy(folder / CREDENTIAL, password + "\n", 0o600)
    copy = replace_keeping_copy(path, render(interview.keys))
    say(f"Wrote {path}" + (f". The one before is in {copy}" if copy else ""))
    if (status := ask_daemon(config.data_dir)) and status["sensor"] == "ok":
        say("The daemon has the sensor, and keeps its earlier settings until it is restarted.")
    else:
        say("Trying the sensor...")
        for finding in try_sensor(config.sensor):
            say(finding.line())
    if path == DEFAULT_CONFIG:
        say("Next: sudo systemctl restart pondpower pondpower-web && sudo pondpower doctor")
    else:
        say(f"Next: pondpower doctor --config {shlex.quote(str(path))}")


def has_terminal() -> bool:
    return sys.stdin.isatty()


def _choose_path(path: Path) -> Path:
    if path == DEFAULT_CONFIG and not path.parent.exists() and os.geteuid() != 0:
        path = LOCAL_CONFIG  # nothing is installed: a laptop
    nearest = next(folder for folder in path.absolute().parents if os.path.exists(folder))  # noqa: PTH110
    if not os.access(nearest, os.W_OK):
        raise ConfigError(f"cannot write in {nearest}. Use sudo, or --config with a file of your own")
    if path.exists() and not path.is_file():
        raise ConfigError(f"{path} is not a file")
    return path


def _earlier_keys(path: Path) -> Keys:
    if not path.exists():
        return {}
    try:
        load_config(path)
    except ConfigError as error:
        click.echo(f"Starting afresh, and keeping a copy, because of {error}", err=True)
        return {}
    keys = read_keys(path)
    if keys.get("sensor.port") == EXAMPLE_PORT:
        return {key: value for key, value in keys.items() if not key.startswith("sensor.")}
    return keys


def _given_keys(options: dict[str, Any], settings: tuple[str, ...]) -> Keys:
    keys = {f"sensor.{name}": options[name] for name in ("kind", "measures", "shunt_ohms", "battery_max_v")}
    keys |= {"name": options["name"], "mqtt.username": options["username"]}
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
        keys |= flatten({key.strip(): text if isinstance(value, int | float) and "#" in text else value})
    return {key: value for key, value in keys.items() if value is not None}


def _read_password(file: Any) -> str | None:
    try:
        return str(file.read()).rstrip("\r\n") if file else None
    except UnicodeError as error:
        raise InputError("--password-file: not UTF-8 text") from error


def _settle_broker(interview: Interview, folder: Path, password: str | None, prompting: bool) -> str | None:
    """Ask and test until the broker works or the owner moves on. Returns a password that has to be stored."""
    password = interview.about_broker(has_password=password is not None) or password
    while True:
        if password is not None and "mqtt.username" not in interview.keys:
            if not prompting:
                raise InputError("--password-file needs --username")
            password = None
        with tempfile.TemporaryDirectory() as private:
            trial = {}
            if password is not None:  # tried from elsewhere, so that Ctrl-C leaves the stored one as it was
                interview.keys["mqtt.password_file"] = CREDENTIAL
                trial["mqtt.password_file"] = f"{private}/password"
                Path(private, "password").write_text(password, encoding="utf-8")
            config = check(interview.keys | trial, folder)
            if not config.mqtt:
                return None
            finding = check_broker(config.mqtt, config.name)
        click.echo(finding.line(), err=True)
        if finding.level == "ok" or not prompting or not click.confirm("Enter the broker again?", True, err=True):
            return password
        password = interview.about_broker(has_password=password is not None, again=True) or password
