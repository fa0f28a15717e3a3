"""A backup is one zip file: the database, the models and, from format 2, the config. It holds no secret."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ...drivers.errors import InputError
from ..config import MAX_CONFIG_BYTES
from ..learning import model_history
from ..store.database import FILE_NAME

FORMATS = (b"pondpower backup 1", b"pondpower backup 2")  # the zip file's comment
CONFIG = "config.toml"
HISTORY = f"{model_history.FOLDER}/{model_history.HISTORY}"
_DATA = re.compile(rf"{FILE_NAME}|{HISTORY}|{model_history.FOLDER}/\w+\.model")


@contextmanager
def open_backup(source: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    """Every file in it has been held against its checksum."""
    try:
        archive = zipfile.ZipFile(source)
        if archive.comment not in FORMATS or FILE_NAME not in archive.namelist():
            raise zipfile.BadZipFile("another kind of zip file, or one from a newer version")
        if spoilt := archive.testzip():
            raise zipfile.BadZipFile(f"{spoilt} is spoilt")
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
        raise not_a_backup(error) from error
    with archive:
        yield archive


def not_a_backup(cause: object) -> InputError:
    return InputError(f"not a whole pondpower backup ({cause}). Nothing was changed")


def data_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [member for member in archive.infolist() if _DATA.fullmatch(member.filename)]


def config_text(archive: zipfile.ZipFile) -> str | None:
    if CONFIG not in archive.namelist():
        return None
    with archive.open(CONFIG) as file:
        return file.read(MAX_CONFIG_BYTES).decode(errors="replace")
