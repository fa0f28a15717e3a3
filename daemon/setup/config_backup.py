"""Putting the config in a backup, and restoring it from one."""

import tomllib
from contextlib import suppress
from pathlib import Path

from ...drivers.errors import ConfigError
from ..config import Config, load_config
from .config_file import EXAMPLE_PORT, Keys, check, keys_in, read_keys, render, replace_keeping_copy


def without_secrets(path: Path) -> str:
    """Its settings, written afresh: an owner's comment or a page's address may hold a password."""
    keys = read_keys(path)
    return render({key: value for key, value in keys.items() if not (key == "web.url" and "@" in value)})


def put_back(path: Path, text: str) -> list[str]:
    """Install a backup's config where there is none of the owner's. Returns what to tell them."""
    present = _working_keys(path)
    try:
        keys = keys_in(text)
        if present is not None:  # the data goes where this installation keeps it
            keys = _without(keys, "data_dir") | {key: present[key] for key in present.keys() & {"data_dir"}}
        config = check(keys, path.absolute().parent)
    except (tomllib.TOMLDecodeError, ConfigError) as error:
        return [f"The backup's config was left out, because of {error}"]
    if present is None or present.get("sensor.port") == EXAMPLE_PORT:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_keeping_copy(path, render(keys))
        restart = "sudo systemctl restart pondpower pondpower-web"
        return [f"Wrote the backup's config to {path}. To use it: {restart}", *_missing_files(config)]
    if keys == keys_in(without_secrets(path)):
        return []
    beside = path.with_name(f"{path.name}.from-backup")
    replace_keeping_copy(beside, render(keys), path.stat().st_mode & 0o777)
    return [f"Your config stays. The backup has other settings, and to use them: sudo mv {beside} {path}"]


def _working_keys(path: Path) -> Keys | None:
    """None if there is no config, or only what a failing card leaves. A mistake in the owner's own is an error."""
    with suppress(FileNotFoundError, UnicodeError):
        if path.read_text(encoding="utf-8-sig").strip("\0 \n"):
            load_config(path)
            return read_keys(path)
    return None


def _without(keys: Keys, name: str) -> Keys:
    return {key: value for key, value in keys.items() if key != name}


def _missing_files(config: Config) -> list[str]:
    notes = []
    for broker in config.brokers:
        if broker.password_file and not (broker.password_file.exists() and broker.password_file.stat().st_size):
            notes.append("A backup holds no password. Give the broker's again with: sudo pondpower setup")
        if broker.ca_file and not broker.ca_file.exists():
            notes.append(f"Copy your broker's certificate authority to {broker.ca_file} again")
    if not all(path.exists() for path in config.notify.files):
        notes.append("A backup holds no URL for notifications. Give them again with: sudo pondpower setup")
    return notes
