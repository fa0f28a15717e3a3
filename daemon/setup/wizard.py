"""The steps of `pondpower setup`: ask, try the broker and the URLs, write the config, and try the sensor."""

import os
import shlex
import tempfile
from pathlib import Path

import click

from ...drivers.broker import CREDENTIAL
from ...drivers.errors import ConfigError, InputError
from ..config import DEFAULT_CONFIG, load_config
from ..control import ask_daemon
from .checks import check_broker, try_sensor
from .config_file import EXAMPLE_PORT, Keys, check, read_keys, render, replace_keeping_copy, rewritten
from .interview import Interview, say
from .notify_questions import NewUrls, about_notifications, refuse_bad_urls
from .saved_prices import set_on_page

LOCAL_CONFIG, LOCAL_DATA = Path("pondpower.toml"), "pondpower-data"


def run_wizard(
    config_path: Path, given: Keys, password: str | None, urls: NewUrls, lan: bool | None, prompting: bool
) -> None:
    """What is `given` is not asked for."""
    path = _choose_path(config_path)
    folder = path.absolute().parent
    refuse_bad_urls(urls)
    earlier = _earlier_keys(path)
    defaults = {} if folder == DEFAULT_CONFIG.parent else {"data_dir": LOCAL_DATA}
    interview = Interview(earlier or defaults, given, prompting)
    interview.about_sensor()
    check(interview.keys | {"mqtt": {}}, folder)  # a chip in danger is named before any more questions
    password = _settle_broker(interview, folder, password, prompting)
    interview.about_page(lan)
    interview.about_money(set_on_page(check(interview.keys, folder)))
    url_files = about_notifications(interview.keys, urls, prompting)
    config = check(interview.keys, folder)

    folder.mkdir(parents=True, exist_ok=True)
    if password is not None:
        replace_keeping_copy(folder / CREDENTIAL, password + "\n", 0o600)
    for name, lines in url_files.items():
        replace_keeping_copy(folder / name, "".join(f"{line}\n" for line in lines), 0o600)
    copy = replace_keeping_copy(path, rewritten(path, interview.keys) if earlier else render(interview.keys))
    say(f"Wrote {path}" + (f". The one before is in {copy}" if copy else ""))
    if (status := ask_daemon(config.data_dir)) and status.sensor == "ok":
        say("The daemon has the sensor, and keeps its earlier settings until it is restarted.")
    else:
        say("Trying the sensor...")
        for finding in try_sensor(config.sensor):
            say(finding.line())
    if path == DEFAULT_CONFIG:
        say("Next: sudo systemctl restart pondpower pondpower-web && sudo pondpower doctor")
    else:
        say(f"Next: pondpower doctor --config {shlex.quote(str(path))}")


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
        say(f"Starting afresh, and keeping a copy, because of {error}")
        return {}
    keys = read_keys(path)
    if keys.get("sensor.port") == EXAMPLE_PORT:
        return {key: value for key, value in keys.items() if not key.startswith("sensor.")}
    return keys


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
            finding = check_broker(config.mqtt, config)
        say(finding.line())
        if finding.level == "ok" or not prompting or not click.confirm("Enter the broker again?", True, err=True):
            return password
        password = interview.about_broker(has_password=password is not None, again=True) or password
