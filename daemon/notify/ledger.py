"""What has been told, and what waits to be. It has a file of its own, so that a failing database can be reported."""

from pathlib import Path

import msgspec
from msgspec import Struct

from ...drivers.durable import write_durably
from .messages import Message, Told
from .urls import fingerprint

FILE_NAME = "notifications.json"
MAX_WAITING = 30  # past this the oldest go, so that a long outage does not end in a flood


class Waiting(Struct):
    message: Message
    taken_by: list[str] = []  # fingerprints


class Ledger(Struct):
    told: dict[str, Told] = {}
    waiting: list[Waiting] = []
    failures: dict[str, str] = {}  # by fingerprint, why the last try failed

    def add(self, messages: list[Message]) -> None:
        self.waiting = [*self.waiting, *map(Waiting, messages)][-MAX_WAITING:]

    def owed_to(self, url: str) -> list[Waiting]:
        mark = fingerprint(url)
        return [entry for entry in self.waiting if mark not in entry.taken_by]

    def drop_delivered(self, urls: list[str]) -> None:
        """With no URL to take them, all of them wait."""
        if marks := set(map(fingerprint, urls)):
            self.waiting = [entry for entry in self.waiting if not marks <= set(entry.taken_by)]


def load(data_dir: Path) -> Ledger:
    """If the file is lost, the problems that still stand are told again."""
    try:
        return msgspec.json.decode((data_dir / FILE_NAME).read_bytes(), type=Ledger)
    except (OSError, ValueError, msgspec.DecodeError):
        return Ledger()


def save(data_dir: Path, ledger: Ledger) -> None:
    write_durably(data_dir / FILE_NAME, msgspec.json.encode(ledger), 0o600)
