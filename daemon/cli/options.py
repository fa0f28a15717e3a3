"""Options that several commands share."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..config import Config

DEFAULT_CONFIG = Path("/etc/pondpower/config.toml")

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    default=DEFAULT_CONFIG,
    envvar="PONDPOWER_CONFIG",
    metavar="FILE",
    help="The config file.",
)


def read_config(path: Path, stay_root: bool = False) -> "Config":
    """Load the config and, under sudo, become the owner of `data_dir`, so that the service can use what is written.

    A command that first opens files of the caller's passes `stay_root`, and calls `become_owner` itself.
    """
    from ..config import load_config

    config = load_config(path)
    if not stay_root:
        become_owner(config)
    return config


def become_owner(config: "Config") -> None:
    if not (owner := _other_owner(config)):
        return
    for broker in (config.mqtt, getattr(config.sensor, "broker", None)):
        if broker and broker.password_file and broker.password_file.exists():
            broker.password()  # remembered, since only root may read the file
    names = [user.pw_name for user in pwd.getpwall() if user.pw_uid == owner.st_uid]
    os.setgroups(os.getgrouplist(names[0], owner.st_gid) if names else [])
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)


@contextmanager
def as_owner(config: "Config") -> Iterator[None]:
    """Be the owner for a while, in a command that then writes a file of the caller's."""
    uid, gid = os.geteuid(), os.getegid()
    if owner := _other_owner(config):
        os.setegid(owner.st_gid)
        os.seteuid(owner.st_uid)
    try:
        yield
    finally:
        os.seteuid(uid)
        os.setegid(gid)


@contextmanager
def as_owner_with(config: "Config", file: Path) -> Iterator[Path]:
    """Become the owner, and yield the caller's file: a copy, if it is somewhere private such as a home folder."""
    import shutil

    from ..store.scratch import scratch_folder

    if not _other_owner(config):
        yield file
        return
    with file.open("rb") as original:
        become_owner(config)
        if os.access(file, os.R_OK) and file.is_file():
            yield file
            return
        with scratch_folder(config.data_dir, "copy") as folder:
            with (folder / file.name).open("wb") as copy:
                shutil.copyfileobj(original, copy)
            yield Path(copy.name)


def _other_owner(config: "Config") -> os.stat_result | None:
    if os.geteuid() == 0 and config.data_dir.is_dir() and (owner := config.data_dir.stat()).st_uid != 0:
        return owner
    return None
