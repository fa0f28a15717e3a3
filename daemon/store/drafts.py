"""The newest samples, until the next commit.

A commit each minute would write 50 MB a day to the SD card. So the daemon commits every half hour, and in between
saves what it holds to two small files in turn. After a power cut, whoever opens the store next takes them in.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from . import counters, samples
from .blocks import Samples, pack, unpack
from .database import DRAFT_NAMES, Database, read_note, transaction, write_note

CHECKPOINT = "checkpoint"


class Chapter(NamedTuple):
    """Samples, with the daemon's state after them. The checkpoint's `serial` names it, and `follows` the one before."""

    samples: Samples
    run: int
    gap_ms: int
    clock_set: bool
    checkpoint: dict[str, Any]


def commit(db: Database, chapter: Chapter) -> None:
    with transaction(db):
        added = samples.add(db, chapter.samples, chapter.run, chapter.gap_ms, chapter.clock_set)
        counters.count_battery(db, added, chapter.gap_ms)
        write_note(db, CHECKPOINT, chapter.checkpoint)


def save(data_dir: Path, chapter: Chapter, turn: int) -> None:
    """In place, which costs the file system least. A torn write fails zlib's checksum, and the other file stands."""
    data = zlib.compress(json.dumps(chapter[1:]).encode() + b"\n" + pack(chapter.samples))
    handle = os.open(data_dir / DRAFT_NAMES[turn % 2], os.O_WRONLY | os.O_CREAT | os.O_DSYNC, 0o644)
    with os.fdopen(handle, "wb") as file:
        file.write(data)


def take_in(db: Database, data_dir: Path) -> None:
    """Commit the longest draft that goes on from the stored checkpoint, and remove them all."""
    found = []
    for name in DRAFT_NAMES:
        with suppress(FileNotFoundError, zlib.error):
            head, _, body = zlib.decompress((data_dir / name).read_bytes()).partition(b"\n")
            found.append(Chapter(unpack(body), *json.loads(head)))
    for chapter in sorted(found, key=lambda chapter: -len(chapter.samples)):
        with transaction(db):
            if chapter.checkpoint["follows"] == (read_note(db, CHECKPOINT) or {}).get("serial"):
                commit(db, chapter)
    discard(data_dir)


def discard(data_dir: Path) -> None:
    for name in DRAFT_NAMES:
        (data_dir / name).unlink(missing_ok=True)
