"""Adding a file to the history."""

import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from pages import Visitor
from pond_logs import SPELL, START_S, STEP_S, import_file, records, write_config, write_log

from pondpower.daemon.access import open_store
from pondpower.daemon.config import Pump
from pondpower.daemon.control import ask_daemon
from pondpower.daemon.datadir import sole_use
from pondpower.daemon.reports import imports
from pondpower.daemon.reports.exports import export
from pondpower.daemon.reports.imports import Imported
from pondpower.daemon.reports.savings import report
from pondpower.daemon.store import flips, labels, samples, thinning, undo
from pondpower.daemon.store.database import FILE_NAME
from pondpower.daemon.store.timeline import labelled
from pondpower.drivers.errors import InputError, PondpowerError, StoreError
from pondpower.drivers.reading import State


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def load(data_dir, tmp_path):
    return lambda *log, **how: import_file(data_dir, write_log(tmp_path / "log.csv", *log, **how))


def dump(data_dir):
    with open_store(data_dir) as db:
        return list(db.iterdump())


def at(row):
    return START_S + row * STEP_S


def test_history_flips_report_and_labels_cover_the_file(load, data_dir):
    assert load() == Imported(added=3000, labelled=3000, flips=4, label_id=1)
    assert not list(data_dir.glob("*/*"))
    with open_store(data_dir) as db:
        assert [flip.state for flip in flips.between(db)] == [1, 0, 1, 0]
        assert flips.count_unsent(db) == 0
        assert labels.get(db, 1).origin == "import"
        ends_s = [*map(at, range(SPELL, 3000, SPELL)), at(2999) + 0.001]
        assert labelled(db).stretches() == [(at(k * SPELL), end_s, k % 2) for k, end_s in enumerate(ends_s)]
        total = report(db, Pump()).total
        assert (total.battery_hours, total.unknown_hours) == pytest.approx((2 * SPELL * STEP_S / 3600, 0))


def test_a_label_does_not_reach_across_a_gap(load, data_dir):
    load([*range(100), *range(200, 250)])
    with open_store(data_dir) as db:
        assert labelled(db).stretches() == [(at(0), at(99) + 0.001, 0), (at(200), at(249) + 0.001, 0)]


def test_a_second_import_adds_nothing_even_of_an_export(load, data_dir, tmp_path):
    load()
    before = dump(data_dir)
    (tmp_path / "out.csv").write_bytes(b"".join(export(data_dir, "samples")))
    assert load() == import_file(data_dir, tmp_path / "out.csv") == Imported(already_stored=3000)
    assert dump(data_dir) == before


def test_thinned_samples_do_not_come_back(load, data_dir, monkeypatch):
    load()
    monkeypatch.setattr(thinning, "SPARED_BLOCKS", 0)
    with open_store(data_dir) as db:
        assert thinning.thin(db, 0)
        assert len(samples.read(db, 0, at(3000))) < 3000
    assert load().added == 0


def test_an_overlapping_file_only_fills_the_gaps(load, data_dir, tmp_path):
    load([*range(400), *range(500, 1000)])
    assert load() == Imported(added=2100, already_stored=900, labelled=2100, flips=3, label_id=2)
    rows = records(b"".join(export(data_dir, "samples")).decode())
    assert [float(row["unix_time"]) for row in rows] == list(map(at, range(3000)))
    import_file(tmp_path / "at-once", tmp_path / "log.csv")
    sums = "SELECT width_ms, start_ms, count, min_mv, max_ma, sum_mv, sum_ma FROM summaries"
    with open_store(data_dir) as db, open_store(tmp_path / "at-once") as other:
        assert db.execute(sums).fetchall() == other.execute(sums).fetchall()


def test_states_filled_in_later_become_labels_but_the_owners_stand(load, data_dir):
    assert load(labelled=False).label_id is None
    with open_store(data_dir) as db:
        labels.append(db, "web", "stretch", [(at(0), at(10), State.BATTERY)])
    assert load() == Imported(already_stored=3000, labelled=2990, overruled=10, label_id=2)
    assert load() == Imported(already_stored=3000, overruled=10)
    with open_store(data_dir) as db:
        undo.take_back(db, "cli", 2)
        assert labelled(db).stretches() == [(at(0), at(10), State.BATTERY)]


@pytest.mark.parametrize(
    ("last_row", "message"),
    [(f"{START_S},x,1,", "row 3002"), ("4000000000,26,1,", "in the future"), ("5,26,1,", "not real dates")],
)
def test_a_bad_file_changes_nothing(load, data_dir, tmp_path, monkeypatch, last_row, message):
    monkeypatch.setattr(imports, "clock_is_set", lambda: True)
    load(range(10))
    before, log = dump(data_dir), write_log(tmp_path / "bad.csv")
    log.write_text(log.read_text() + last_row)
    with pytest.raises(InputError, match=message):
        import_file(data_dir, log)
    assert dump(data_dir) == before


def test_a_disk_that_fills_at_the_last_step_changes_nothing(load, data_dir, monkeypatch):
    def full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    load(range(10))
    before = dump(data_dir)
    monkeypatch.setattr(labels, "append", full)
    with pytest.raises(StoreError, match="disk is full"):
        load()
    assert dump(data_dir) == before


def test_one_import_at_a_time_and_a_crash_leaves_nothing_behind(load, data_dir):
    folder = data_dir / ".import"
    (folder / "files").mkdir(parents=True)
    (folder / "files" / FILE_NAME).write_text("half written")
    with sole_use(folder, ""), pytest.raises(PondpowerError, match="another import is running"):
        load()
    assert load().added == 3000 and not list(folder.iterdir())


def test_a_running_daemon_loses_nothing_and_is_flushed_for_an_export(pondpower, data_dir, tmp_path):
    write_log(tmp_path / "log.csv", range(5000, 9000))
    config = ["--config", write_config(tmp_path, more="speed = 8")]
    with subprocess.Popen([Path(sys.executable).with_name("pondpower"), "run", *config]) as daemon:
        try:
            while not getattr(ask_daemon(data_dir), "samples", 0):
                assert daemon.poll() is None
                time.sleep(0.05)
            done = pondpower("import", write_log(tmp_path / "old.csv"), *config)
            status = ask_daemon(data_dir)
            rows = records(pondpower("export", "samples", *config).stdout)
        finally:
            daemon.terminate()
    assert "Added 3,000 readings and 4 flips" in done.stderr
    live = len(rows) - 3000
    assert live >= status.samples
    assert [float(row["unix_time"]) for row in rows] == list(map(at, [*range(3000), *range(5000, 5000 + live)]))


def states_of(data_dir, rows):
    """What the labels say of these rows, and the truth."""
    with open_store(data_dir) as db:
        return labelled(db).at(list(map(at, rows))), np.array(rows) // SPELL % 2


NOTED = [row + offset for row in range(SPELL, 3000, SPELL) for offset in (-30, 30)]


@pytest.mark.parametrize("stored", [[], range(3000), range(1, 3000, 4)], ids=["alone", "on samples", "between"])
def test_a_few_noted_rows_never_reach_across_a_switch(load, data_dir, stored):
    if stored:
        load(stored, labelled=False)
    assert load(NOTED).labelled == len(NOTED)
    said, truth = states_of(data_dir, stored or range(3000))
    assert (said == truth).sum() >= len(NOTED) and not (said == 1 - truth).any()


def test_a_few_states_among_all_the_readings_label_only_themselves(data_dir, tmp_path):
    head, *lines = write_log(tmp_path / "log.csv").read_text().splitlines()
    lines = [line if row in NOTED else line[:-1] for row, line in enumerate(lines)]
    (tmp_path / "log.csv").write_text("\n".join([head, *lines]))
    import_file(data_dir, tmp_path / "log.csv")
    assert np.flatnonzero(states_of(data_dir, range(3000))[0] != State.UNKNOWN).tolist() == NOTED


def test_rows_that_agree_do_not_label_a_spell_between_them(load, data_dir):
    load(labelled=False)
    load([SPELL - 1, 2 * SPELL])
    said, truth = states_of(data_dir, range(3000))
    assert not (said == 1 - truth).any()


@pytest.mark.parametrize(("history", "unlabelled"), [(True, 0), (False, 4 * 149)])
def test_a_row_every_five_minutes_labels_all_that_is_safe(load, data_dir, history, unlabelled):
    if history:
        load(labelled=False)
    load(range(70, 3000, 150))
    said, truth = states_of(data_dir, range(70, 2921))
    assert (said != truth).sum() == (said == State.UNKNOWN).sum() == unlabelled


def test_an_import_s_label_is_listed_in_short_and_can_be_undone(load, data_dir):
    load()
    with open_store(data_dir) as db:
        labels.append(db, "truth", "stretch", [(0, 1, State.GRID)])
        [label] = labels.listed(db, 9)
        assert label.describe().startswith("5 stretches, 40 min on battery and 60 min on grid, from ")
    assert "5 stretches, 40 min on battery" in Visitor(write_config(data_dir.parent)).get("/labels")
    with open_store(data_dir) as db:
        assert undo.take_back(db, "cli").id == label.id and labelled(db).stretches() == [(0, 1, State.GRID)]
