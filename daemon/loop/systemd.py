"""Readiness, the status line, the watchdog and the journal. Outside systemd all of it does nothing."""

import logging
import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    with suppress(OSError):
        try:
            from systemd import daemon
        except ImportError:  # it has no wheels, so a plain `pip install` lacks it
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.sendto(message.encode(), address.replace("@", "\0", 1) if address[0] == "@" else address)
        else:
            daemon.notify(message)


def log_to_journal() -> None:
    """Keeps each record's priority and PONDPOWER_ fields, which standard error would lose."""
    if "NOTIFY_SOCKET" in os.environ and "JOURNAL_STREAM" in os.environ:
        with suppress(ImportError):
            from systemd.journal import JournalHandler

            logging.getLogger().handlers = [JournalHandler(SYSLOG_IDENTIFIER="pondpower")]
