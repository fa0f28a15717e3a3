"""The secret behind every login."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ...drivers.durable import write_durably
from ...drivers.errors import ConfigError, PondpowerError
from ..datadir import make_data_dir

FILE_NAME = "web-token"


def read_token(data_dir: Path) -> str:
    """The token, made now if there is none."""
    path = data_dir / FILE_NAME
    try:
        if not path.exists():
            _make_first(path)
        token = path.read_bytes().strip()
    except OSError as error:
        raise PondpowerError(f"{path}: {error.strerror}") from error
    if not re.fullmatch(rb"[!-~]{16,256}", token):
        raise ConfigError(f"{path} must hold one word of 16 to 256 characters. `pondpower login --new` replaces it")
    return token.decode()


def replace_token(data_dir: Path) -> None:
    make_data_dir(data_dir)
    _write_new(data_dir / FILE_NAME)


def _make_first(path: Path) -> None:
    """The daemon and the page start together. A link never replaces a file, so both end up with the same token."""
    make_data_dir(path.parent)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    _write_new(draft)
    with suppress(FileExistsError):
        path.hardlink_to(draft)
    draft.unlink()


def _write_new(path: Path) -> None:
    write_durably(path, os.urandom(16).hex().encode() + b"\n", 0o600)
