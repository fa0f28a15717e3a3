"""Damage is found, and costs only the rows that it touches."""

import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from project import FIXTURES
from stores import at, fill, pages_of, ruin

from pondpower.daemon.access import open_store
from pondpower.daemon.config import Pump
from pondpower.daemon.reports.savings import report
from pondpower.daemon.store import counters, flips, labels, recovery, samples, timeline
from pondpower.daemon.store.database import (
    FILE_NAME,
    PAGE_BYTES,
    connect,
    is_damage,
    transaction,
    upgrade,
    write_lock,
    write_note,
)
from pondpower.daemon.store.integrity import is_sound
from pondpower.drivers.errors import StoreError

HOURS = 240
SUMMARIES = "SELECT width_ms, start_ms, count, sum_ma FROM summaries"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Ten days with a switch each hour, and a label for each of the first hundred."""
    folder = tmp_path_factory.mktemp("whole")
    with open_store(folder) as db, transaction(db):
        fill(db, HOURS, battery=[(hour, hour + 1) for hour in range(1, HOURS, 2)], interval_s=5)
        db.execute("UPDATE flips SET id = id * id * 1e8")  # far apart, as those of different runs are
        for hour in range(100):
            labels.append(db, "cli", "stretch", [(at(hour), at(hour + 1), hour % 2)])
    return folder


@pytest.fixture
def path(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "data") / FILE_NAME


def rows(folder, query):
    with open_store(folder) as db:
        return db.execute(query).fetchall()


def rescue(path):
    damaged = path.read_bytes()
    assert (recovery.rescue(path.parent) / FILE_NAME).read_bytes() == damaged
    with open_store(path.parent) as db:
        assert is_sound(db) and db.execute("PRAGMA journal_mode").fetchone() == ("wal",)


@pytest.mark.parametrize("table", ["blocks", "flips"])
def test_bad_pages_cost_only_their_own_rows(path, whole, table):
    leaves = pages_of(path, table)
    bad = [leaves[0], leaves[2], leaves[4], leaves[-2]]
    [(lost,)] = rows(whole, f"SELECT sum(ncell) FROM dbstat WHERE pageno IN {tuple(bad)}")
    ruin(path, bad)
    with closing(connect(path)) as db:
        assert not is_sound(db)
    rescue(path)
    before, after = (rows(folder, f"SELECT * FROM {table}") for folder in (whole, path.parent))
    assert set(after) < set(before) and len(after) == len(before) - lost


def test_a_changed_byte_among_the_samples_is_found(path):
    with path.open("r+b") as file:
        file.seek((pages_of(path, "blocks", "overflow")[7] - 1) * PAGE_BYTES + 20)
        file.write(b"wrong")
    with closing(connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",) and not is_sound(db)
    rescue(path)
    assert len(rows(path.parent, "SELECT id FROM blocks")) == HOURS - 1


@pytest.mark.parametrize("share", [0.3, 0.5, 0.75])
def test_a_file_that_was_cut_short_keeps_what_is_left(path, share):
    pages = int(path.stat().st_size * share) // PAGE_BYTES
    leaves, overflows = (pages_of(path, "blocks", kind) for kind in ("leaf", "overflow"))
    left = min(sum(page <= pages for page in kind) / len(kind) for kind in (leaves, overflows))
    os.truncate(path, pages * PAGE_BYTES + 100)
    with pytest.raises(StoreError) as caught, open_store(path.parent):
        pass
    assert is_damage(caught.value)
    rescue(path)
    assert len(rows(path.parent, "SELECT id FROM blocks")) > (left - 0.03) * HOURS > 0


def test_the_header_and_every_page_that_lists_others_can_be_lost(path, whole):
    tables = ("blocks", "flips", "labels", "stretches", "spans", "summaries")
    inner = [page for table in tables for page in pages_of(path, table, "internal")]
    ruin(path, [1, *pages_of(path, "sqlite_schema"), *inner])
    rescue(path)
    for table in tables[:-1]:
        assert sorted(rows(path.parent, f"SELECT * FROM {table}")) == sorted(rows(whole, f"SELECT * FROM {table}"))
    assert rows(path.parent, SUMMARIES) == rows(whole, SUMMARIES)


def test_a_format_1_folder_is_rescued_with_what_is_only_in_its_log(tmp_path):
    old = shutil.copytree(FIXTURES / "store-1", tmp_path / "old")
    with open_store(old) as db:
        db.execute("PRAGMA secure_delete = OFF")
        for half in range(1, 7):  # each hour's halves are merged, and leave their pages on the free list
            fill(db, 10 + half / 2, first_hour=9.5 + half / 2, interval_s=1, run=5)
        labels.append(db, "cli", "stretch", [(at(10), at(11), 0)], note="long " * 99)
        subprocess.run(["cp", "-r", old, tmp_path / "cut"], check=True)
        with transaction(db):
            upgrade(db)  # a rescue makes the newest format
        expected = sorted(db.iterdump())
    ruin(tmp_path / "cut" / FILE_NAME, [1])
    recovery.rescue(tmp_path / "cut")
    with open_store(tmp_path / "cut") as db:
        assert sorted(db.iterdump()) == expected


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(b"probability REAL", b"probabilitx REAL"), (b"[1.5,2.5]", b"[1.5,2.5\xdd"), (b"AS by_owner", b"AS by_ownes")],
)
def test_damage_that_sqlite_cannot_see_is_found(path, right, wrong):
    with open_store(path.parent) as db:
        write_note(db, counters.BATTERY, [1.5, 2.5])
    path.write_bytes(path.read_bytes().replace(right, wrong))
    with closing(connect(path)) as db:
        assert not is_sound(db) and counters.battery(db) in [(0, 0), (1.5, 2.5)]
    rescue(path)
    assert len(rows(path.parent, "SELECT probability FROM flips")) == HOURS - 1


def test_a_database_that_has_vanished_is_reported(path):
    with open_store(path.parent) as db:
        assert not recovery.loss(db)
    os.truncate(path, 0)
    with open_store(path.parent) as db:
        assert "Restore a backup" in recovery.loss(db)


def test_the_report_and_the_charts_are_made_again_from_the_samples(path, whole):
    ruin(path, [*pages_of(path, "spans")[1:3], *pages_of(path, "summaries")[5:9]])
    rescue(path)
    assert rows(path.parent, SUMMARIES) == rows(whole, SUMMARIES)
    with open_store(path.parent) as db, open_store(whole) as before:
        assert report(db, Pump()) == report(before, Pump())
        assert timeline.detected(db).stretches() == timeline.detected(before).stretches()


def test_a_new_label_does_not_take_over_the_stretch_of_a_lost_one(path):
    ruin(path, pages_of(path, "labels")[-1:])
    rescue(path)
    with open_store(path.parent) as db:
        assert labels.append(db, "cli", "stretch", [(at(200), at(201), 1)]).stretches == [(at(200), at(201), 1)]


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.booleans())
def test_any_damage_leaves_a_sound_database_with_nothing_made_up(whole, tmp_path_factory, seed, zeros):
    chance, path = random.Random(seed), shutil.copytree(whole, tmp_path_factory.mktemp("any") / "data") / FILE_NAME
    ruin(path, chance.sample(range(1, path.stat().st_size // PAGE_BYTES), 12), bytes if zeros else chance.randbytes)
    rescue(path)
    with open_store(path.parent) as db, open_store(whole) as before:
        assert set(flips.between(db)) <= set(flips.between(before))
        assert np.isin(samples.read(db).time_ms, samples.read(before).time_ms).all()


def test_a_process_that_has_it_open_goes_on_with_the_rescued_one(path):
    ruin(path, pages_of(path, "blocks")[3:4])
    with open_store(path.parent) as db:
        script = f"from pondpower.daemon.store.recovery import *; rescue(Path({str(path.parent)!r}))"
        subprocess.run([sys.executable, "-c", script], check=True)
        assert is_sound(db)
        label = labels.append(db, "cli", "unsure", [])
    assert rows(path.parent, "SELECT max(id) FROM labels") == [(label.id,)]


def test_nobody_writes_while_another_holds_the_lock(db):
    writer = threading.Thread(target=labels.append, args=(db, "cli", "unsure", []))
    with write_lock(db.path):
        writer.start()
        writer.join(0.3)
        assert writer.is_alive()
    writer.join()
    assert labels.highest_id(db) == 1
