"""The logs, on their way out."""

import json

import numpy as np
import pytest
from pond_logs import SPELL, START_S, STEP_S, import_file, records, write_config, write_log
from recordings import read_recording

from pondpower.daemon.access import open_store
from pondpower.daemon.reports import exports
from pondpower.daemon.reports.exports import COLUMNS, export
from pondpower.daemon.store import flips, labels, undo
from pondpower.drivers.reading import State
from pondpower.drivers.recording import STOPPED


@pytest.fixture
def data_dir(tmp_path):
    import_file(tmp_path / "data", write_log(tmp_path / "log.csv", labelled=False))
    return tmp_path / "data"


def exported(*arguments):
    return records(b"".join(export(*arguments)).decode())


def test_samples_read_back_exactly_and_only_labels_are_states(data_dir, tmp_path):
    with open_store(data_dir) as db:
        labels.append(db, "cli", "stretch", [(START_S, START_S + 10, State.BATTERY)])
    (tmp_path / "out.csv").write_bytes(b"".join(export(data_dir, "samples")))
    before, after = read_recording(tmp_path / "log.csv"), read_recording(tmp_path / "out.csv")
    for column in ("times", "volts", "amps"):
        np.testing.assert_array_equal(getattr(after, column), getattr(before, column))
    assert after.states.tolist() == [1] * 5 + [-1] * 2995
    assert {row["detected"] for row in exported(data_dir, "samples")} == {"battery", "grid"}


def test_a_range_takes_its_start_and_not_its_end(data_dir):
    since_s, until_s = START_S + 100, START_S + 2 * SPELL * STEP_S
    assert [float(row["unix_time"]) for row in exported(data_dir, "samples", since_s, until_s)] == [
        *range(since_s, until_s, STEP_S)
    ]
    assert [row["state"] for row in exported(data_dir, "flips", since_s, until_s)] == ["battery"]


def test_labels_with_their_undos_and_a_note_like_a_formula(data_dir):
    with open_store(data_dir) as db:
        stretches = [(START_S, START_S + 1, State.GRID), (START_S + 1, START_S + 2, State.BATTERY)]
        labels.append(db, "web", "right", stretches, note='=1+1, "said" he', flip_id=1)
        undo.take_back(db, "cli", labels.append(db, "cli", "unsure", [], flip_id=2).id)
    rows = exported(data_dir, "labels")
    assert [(row["id"], row["kind"], row["state"], row["standing"], row["undoes"]) for row in rows] == [
        ("1", "right", "grid", "true", ""),
        ("1", "right", "battery", "true", ""),
        ("2", "unsure", "", "false", ""),
        ("3", "undo", "", "false", "2"),
    ]
    assert rows[0]["note"] == '\'=1+1, "said" he'
    assert [row["state"] for row in exported(data_dir, "labels", START_S + 1, START_S + 9)] == ["battery"]
    assert [row["answer"] for row in exported(data_dir, "flips")] == ["right", "", "", ""]


def test_flips_that_share_a_time_survive_paging(data_dir, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 2)
    with open_store(data_dir) as db:
        flips.add(db, [flips.get(db, 2)._replace(id=number) for number in (5, 6, 7)])
    assert [int(row["id"]) for row in exported(data_dir, "flips")] == [1, 2, 5, 6, 7, 3, 4]


@pytest.mark.parametrize("what", COLUMNS)
def test_a_stalled_download_holds_no_transaction(data_dir, what):
    with open_store(data_dir) as db:
        labels.append(db, "cli", "unsure", [])
        download = export(data_dir, what)
        assert next(download) and next(download)
        labels.append(db, "cli", "unsure", [])
        db.execute("PRAGMA busy_timeout = 0")
        assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
        download.close()


def test_the_command(pondpower, data_dir, tmp_path):
    config = ["--config", write_config(tmp_path)]
    done = pondpower("export", "samples", *config, "--format", "jsonl", "--since", "2025-06-16T01:29:58Z")
    (last,) = map(json.loads, done.stdout.splitlines())
    assert (last["unix_time"], last["detected"], last["state"]) == (START_S + 2999 * STEP_S, "grid", None)
    assert pondpower("export", "labels", *config).stdout == COLUMNS["labels"] + "\n"
    assert "is not a time" in pondpower("export", "flips", *config, "--since", "soon", ok=False).stderr
    assert "later than" in pondpower("export", "flips", *config, "--since", "now", "--until", "2h", ok=False).stderr


def test_a_stopped_label_comes_back_from_an_export(data_dir, tmp_path, pondpower):
    stretches = [(START_S + 100 * k, START_S + 100 * k + 50, (STOPPED, State.GRID)[k % 2]) for k in range(6)]
    with open_store(data_dir) as db:
        labels.append(db, "cli", "stretch", stretches)
    (tmp_path / "out.csv").write_bytes(b"".join(export(data_dir, "samples")))
    assert set(read_recording(tmp_path / "out.csv").states) == {State.UNKNOWN, State.GRID}
    pondpower("import", tmp_path / "out.csv", "--config", write_config(tmp_path / "new"))
    with open_store(tmp_path / "new/data") as db:
        assert labels.get(db, 1).stretches == stretches
        assert labels.get(db, 1).summary() == "6 stretches, 2 min on grid and 2 min stopped"
