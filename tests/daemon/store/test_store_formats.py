"""What earlier releases stored must open whole. Never change these fixtures: add new ones beside them."""

import shutil
import subprocess
import sys

import numpy as np
from pond_logs import write_log
from project import FIXTURES
from recordings import read_recording

from pondpower.daemon.access import open_store
from pondpower.daemon.backup.archive import open_backup
from pondpower.daemon.backup.restore import restore_data
from pondpower.daemon.learning import model_history, registry
from pondpower.daemon.reports.imports import import_days
from pondpower.daemon.store import flips, labels, samples, timeline
from pondpower.daemon.store.database import FILE_NAME
from pondpower.daemon.store.integrity import is_sound

START_S = 1_780_272_000


def check_format_1(data_dir, count):
    rows = np.arange(count)
    on = rows // 90 % 2
    with open_store(data_dir) as db:
        stored = samples.read(db)
        assert np.array_equal(
            stored.table[:3],
            [START_S * 1000 + 10_000 * rows.astype(np.int64), 26_000 - 300 * on, rows % 3 * 10 - 7500 * on],
        )
        found = [(flip.id - 1798946848282, flip.time_s - START_S, flip.state) for flip in flips.between(db)]
        assert found == [(number, number * 900, number % 2) for number in (1, 2, 3, 4)]
        said = [(label.kind, label.standing, label.note) for label in labels.after(db, 0, 9)]
        assert said == [("right", True, '=kept, as "text"'), ("stretch", False, ""), ("undo", False, "")]
        assert timeline.labelled(db).at([START_S, START_S + 3000, START_S + 4000]).tolist() == [-1, 1, 0]
    assert model_history.read_history(data_dir).outcome.last_label == 3


def test_a_format_1_folder_left_by_a_power_cut(tmp_path):
    data_dir = shutil.copytree(FIXTURES / "store-1", tmp_path / "data")
    [entry] = model_history.read_history(data_dir).promoted
    shutil.copy(FIXTURES / "format-1.model", registry.model_path(data_dir, entry.id))
    check_format_1(data_dir, 456)
    assert registry.in_use(data_dir)[1] is None


def test_a_format_1_backup(tmp_path):
    with (FIXTURES / "backup-1.zip").open("rb") as file, open_backup(file) as backup:
        restore_data(tmp_path, backup)
    check_format_1(tmp_path, 450)


UPGRADE_AND_DIE = """
import os, pathlib, sys
from pondpower.daemon.store import database, hindsight
db = database.connect(pathlib.Path(sys.argv[1]))
statements = iter(range(int(sys.argv[2])))
db.execute("PRAGMA cache_spill = 1")  # so that half-done work reaches the disk
db.set_trace_callback(lambda _: next(statements, None) is None and os._exit(9))
hindsight.replace_days(db, [hindsight.Row(0, 10, 1, 99)], {0: 0})
os._exit(0)
"""


def test_format_1_is_upgraded_whole_or_not_at_all_wherever_the_process_dies(tmp_path):
    data_dir = shutil.copytree(FIXTURES / "store-1", tmp_path / "data")
    for statements in range(2, 99):
        died = subprocess.run([sys.executable, "-c", UPGRADE_AND_DIE, data_dir / FILE_NAME, str(statements)]).returncode
        check_format_1(data_dir, 456)
        with open_store(data_dir) as db:
            found = db.execute("PRAGMA user_version").fetchone()[0], len(timeline.settled(db).stretches())
            assert is_sound(db) and found == ((1, 0) if died else (2, 1))
        if not died:
            break
    assert 5 < statements < 98
    with registry.changing(data_dir) as held:
        entries = held.promoted
    assert (model_history.read_history(data_dir).format, model_history.read_history(data_dir).promoted) == (2, entries)


def test_an_import_labels_a_stopped_pump_even_in_a_format_1_store(tmp_path):
    data_dir = shutil.copytree(FIXTURES / "store-1", tmp_path / "data")
    log = read_recording(write_log(tmp_path / "log.csv", range(100)))
    log.states[20:50] = timeline.STOPPED
    import_days(data_dir, tmp_path / "log.csv", iter([log]), "net")
    with open_store(data_dir) as db:
        assert timeline.labelled(db).at(log.times).tolist() == log.states.tolist()
        assert db.execute("PRAGMA user_version").fetchone() == (2,) and is_sound(db)
