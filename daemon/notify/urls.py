"""The files that hold the URLs. A URL is a password, so no message may quote one."""

import hashlib
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from ...drivers.errors import ConfigError

URLS_CREDENTIAL, HEARTBEAT_CREDENTIAL = "notify-urls", "heartbeat-url"  # as the unit names them
CREDENTIALS = (URLS_CREDENTIAL, HEARTBEAT_CREDENTIAL)
MAX_BYTES = 16 * 1024


@cache
def read_urls(path: Path) -> list[str]:
    """From systemd's credential if the service has one. Remembered, since it may be that only root can read it."""
    if path.name in CREDENTIALS and (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
        with suppress(ConfigError):  # the stand-in for a missing file
            return _read(Path(folder, path.name))
    return _read(path)


def read_heartbeat_url(path: Path) -> str:
    return only_web_url(read_urls(path), str(path))


def urls_in(data: bytes, source: str) -> list[str]:
    """One on each line. Blank lines, comments and repeats are passed over."""
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{source} is larger than {MAX_BYTES // 1024} KiB, so not a list of URLs")
    try:
        lines = [line.strip() for line in data.decode("utf-8-sig").splitlines()]
    except UnicodeError:
        raise ConfigError(f"{source} is not UTF-8 text") from None
    if not (urls := list(dict.fromkeys(line for line in lines if line and not line.startswith("#")))):
        raise ConfigError(f"{source} holds no URL")
    return urls


def only_web_url(urls: list[str], source: str) -> str:
    if len(urls) > 1 or not re.fullmatch(r"https?://[!-~]+", urls[0]):
        raise ConfigError(f"{source} must hold one URL, which starts with https:// or http://")
    return urls[0]


def fingerprint(url: str) -> str:
    """Stands for a URL in `data_dir`, whichever line it moves to."""
    return hashlib.sha256(url.encode()).hexdigest()[:8]


def _read(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            return urls_in(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
