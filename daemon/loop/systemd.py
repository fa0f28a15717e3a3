"""Readiness, the status line, the watchdog and the journal. Outside systemd all of it does nothing."""

import logging
import os
import socket
from contextlib import suppress

try:
    from systemd import daemon, journal
except ImportError:  # it has no wheels, so a plain `pip install` lacks it
    daemon = journal = None


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    with suppress(OSError):
        if daemon:
            daemon.notify(message)
        else:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
                systemd.sendto(message.encode(), address.replace("@", "\0", 1) if address[0] == "@" else address)


def log_to_journal() -> None:
    """Keeps each record's priority and PONDPOWER_ fields, which standard error would lose."""
    if journal and "NOTIFY_SOCKET" in os.environ and "JOURNAL_STREAM" in os.environ:
        logging.getLogger().handlers = [journal.JournalHandler(SYSLOG_IDENTIFIER="pondpower")]
