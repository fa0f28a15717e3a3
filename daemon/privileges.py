"""Giving up root, so that the service can use whatever a command writes under sudo."""

import os
import pwd
from contextlib import suppress

from ..drivers.errors import ConfigError
from .config import Config
from .notify.urls import read_urls


def become_owner(config: Config) -> None:
    """Become the owner of `data_dir`, for good. A command opens any files of the caller's first."""
    if os.geteuid() != 0 or not config.data_dir.is_dir() or (owner := config.data_dir.stat()).st_uid == 0:
        return
    for broker in config.brokers:
        if broker.password_file and broker.password_file.exists():
            broker.password()  # remembered, since only root may read the file
    for path in config.notify.files:
        with suppress(ConfigError):  # whatever uses it will say so
            read_urls(path)
    names = [user.pw_name for user in pwd.getpwall() if user.pw_uid == owner.st_uid]
    os.setgroups(os.getgrouplist(names[0], owner.st_gid) if names else [])
    os.setgid(owner.st_gid)
    os.setuid(owner.st_uid)
