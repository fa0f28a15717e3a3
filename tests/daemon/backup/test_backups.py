"""Backup and restore."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest
from brokers import wait_for
from daemons import ENERGY, flips_heard
from pages import write_config
from project import ROOT
from stores import fill, pages_of, ruin

from pondpower.daemon.access import open_store
from pondpower.daemon.config import load_config
from pondpower.daemon.datadir import scratch_folder
from pondpower.daemon.learning import model_history, registry
from pondpower.daemon.store import flips, labels, samples
from pondpower.daemon.store.database import FILE_NAME
from pondpower.models.modelfile import shipped_model


def test_a_backup_made_while_running_restores_and_ids_never_repeat(make_daemon, broker, subscriber, tmp_path):
    daemon = make_daemon(broker.port).start()
    daemon.feed("grid")
    daemon.switch(2)
    daemon.command("label", "now", "grid", "--note", "kept")
    (daemon.data_dir / "web-token").write_text("secret")
    daemon.command("backup", tmp_path / "saved.zip")
    saved = {what: daemon.rows(what) for what in ("flips", "samples", "labels")}
    assert "web-token" not in zipfile.ZipFile(tmp_path / "saved.zip").namelist()
    assert "exists" in daemon.command("backup", tmp_path / "saved.zip", ok=False)
    daemon.switch(2)
    assert "running" in daemon.command("restore", tmp_path / "saved.zip", ok=False)
    daemon.stop()
    cycle = subscriber.objects(ENERGY)[-1]["pump_since"]
    daemon.command("restore", tmp_path / "saved.zip")
    assert {what: daemon.rows(what) for what in saved} == saved
    assert list(daemon.data_dir.glob("before-restore-*/pondpower.db"))
    daemon.start().feed("grid")
    daemon.switch(1)
    wait_for(lambda: len(flips_heard(subscriber)) == 5)
    ids = [flip["id"] for flip in flips_heard(subscriber)]
    assert ids == sorted(ids)
    wait_for(lambda: subscriber.objects(ENERGY)[-1]["pump_since"] != cycle)


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-40], lambda data: data[:2000] + b"x" * 50 + data[2050:], bytes.upper]
)
def test_a_spoilt_backup_changes_nothing(make_daemon, tmp_path, spoil):
    daemon = make_daemon()
    daemon.command("status")
    daemon.command("backup", tmp_path / "saved.zip")
    before = sorted(daemon.data_dir.rglob("*"))
    (tmp_path / "saved.zip").write_bytes(spoil((tmp_path / "saved.zip").read_bytes()))
    assert "Nothing was changed" in daemon.command("restore", tmp_path / "saved.zip", ok=False)
    assert sorted(daemon.data_dir.rglob("*")) == before


def add_model(data_dir, name):
    with registry.changing(data_dir) as held:
        registry.promote(data_dir, held, replace(shipped_model(), info={"name": name}), name, [])


def contents(data_dir):
    with open_store(data_dir) as db:
        return len(flips.between(db)), registry.in_use(data_dir)[0].info.get("name")


@pytest.fixture
def command(pondpower, tmp_path):
    """On a store with four flips and the model "later". `saved.zip` has two flips and the model "saved"."""

    def run(*words, **options):
        return pondpower(*words, "--config", tmp_path / "config.toml", cwd=tmp_path, **options).stderr

    write_config(
        tmp_path, "# my password is hunter2\n[pump]\nwatts = 123\n[mqtt]\nusername = 'u'\npassword_file = 'pw'"
    )
    (tmp_path / "pw").write_text("hunter2")
    for day, name in enumerate(("saved", "later")):
        with open_store(tmp_path) as db:
            fill(db, 24 * day + 24, battery=[(6, 18), (30, 42)], first_hour=24 * day, run=day + 1)
        add_model(tmp_path, name)
        if not day:
            run("backup", "saved.zip")
    return run


def test_a_backup_is_private_and_holds_no_secret(command, tmp_path):
    assert (tmp_path / "saved.zip").stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(tmp_path / "saved.zip") as backup:
        assert not any(b"hunter2" in backup.read(name) for name in backup.namelist())


def test_a_process_that_has_the_database_open_goes_on_with_the_restored_one(command, tmp_path):
    with open_store(tmp_path) as db:
        assert "config" not in command("restore", "saved.zip")
        assert len(flips.between(db)) == 2
        labels.append(db, "web", "unsure", [])
    with open_store(tmp_path) as db:
        assert labels.highest_id(db) == 1
    [earlier] = tmp_path.glob("before-restore-*")
    assert (contents(tmp_path), contents(earlier)) == ((2, "saved"), (4, "later"))


@pytest.mark.parametrize(
    ("step", "left"), [("keep", (4, "later")), ("replace_database", (4, "later")), ("drafts.discard", (2, "saved"))]
)
def test_a_restore_that_is_killed_has_done_all_or_nothing(command, tmp_path, step, left):
    script = f"""if True:
        import os
        from pondpower.daemon.backup import restore
        from pondpower.daemon.cli.main import main
        restore.{step} = lambda *_: os._exit(9)
        main()"""
    words = ["restore", tmp_path / "saved.zip", "--config", tmp_path / "config.toml"]
    assert subprocess.run([sys.executable, "-c", script, *words]).returncode == 9
    assert contents(tmp_path) == left
    add_model(tmp_path, "next")
    assert [entry.reason for entry in model_history.read_history(tmp_path).promoted][-2:] == [left[1], "next"]
    assert not list(tmp_path.glob("models/restored*"))


@pytest.mark.parametrize("job", ["import", "backup", "retrain"])
def test_a_restore_is_refused_beside_a_long_job(command, tmp_path, job):
    with registry.changing(tmp_path) if job == "retrain" else scratch_folder(tmp_path, job):
        assert f"{job} is running" in command("restore", "saved.zip", ok=False)
    assert contents(tmp_path) == (4, "later")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[: len(data) // 2],
        lambda data: bytes(1024) + data[1024:],
        lambda data: data[:18] + b"\x06" + data[19:],
        lambda _: b"",
    ],
)
def test_a_restore_goes_over_any_damage(command, tmp_path, spoil):
    (tmp_path / FILE_NAME).write_bytes(spoil((tmp_path / FILE_NAME).read_bytes()))
    command("restore", "saved.zip")
    assert contents(tmp_path) == (2, "saved")


@pytest.mark.parametrize("header_too", [False, True])
def test_a_backup_of_a_damaged_database_says_so_and_restores(command, tmp_path, header_too):
    ruin(tmp_path / FILE_NAME, [pages_of(tmp_path / FILE_NAME, "blocks")[5], *[1] * header_too])
    assert "damaged" in command("backup", "damaged.zip")
    assert "only what could" not in command("restore", "damaged.zip")
    assert contents(tmp_path) == (4, "later")
    with open_store(tmp_path) as db:
        assert 0.9 < len(samples.read(db)) / (48 * 360) < 1


def test_a_database_with_nothing_readable_gives_no_backup(command, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"ruined" * 9000)
    assert "nothing in the database can be read" in command("backup", "none.zip", ok=False)
    assert not (tmp_path / "none.zip").exists()


@pytest.mark.parametrize("installed", [False, True])
def test_one_restore_sets_up_a_new_card(command, pondpower, tmp_path, installed):
    config = tmp_path / "card/config.toml"
    if installed:
        config.parent.mkdir()
        config.write_text('data_dir = "here"\n' + (ROOT / "deploy/config.example.toml").read_text())
    assert "holds no password" in pondpower("restore", tmp_path / "saved.zip", "--config", config).stderr
    restored = load_config(config)
    assert (restored.pump.watts, restored.sensor.kind) == (123, "simulated")
    assert restored.data_dir == config.parent / ("here" if installed else ".")
    assert contents(restored.data_dir) == (2, "saved")


def test_the_owners_own_config_stays(command, tmp_path):
    own = write_config(tmp_path, "[pump]\nwatts = 90").read_text()
    assert "config.toml.from-backup" in command("restore", "saved.zip")
    assert (tmp_path / "config.toml").read_text() == own
    assert load_config(tmp_path / "config.toml.from-backup").pump.watts == 123


def test_a_damaged_model_history_is_named_and_an_emptied_config_is_replaced(command, tmp_path):
    (tmp_path / "models/history.json").write_bytes(bytes(300))
    assert "history.json, which is damaged" in command("backup", "second.zip")
    (tmp_path / "config.toml").write_bytes(bytes(100))
    assert "Wrote the backup's config" in command("restore", "second.zip")
    assert contents(tmp_path) == (4, None)


def test_a_header_that_forbids_writing_does_not_get_into_a_backup(command, tmp_path):
    data = (tmp_path / FILE_NAME).read_bytes()
    (tmp_path / FILE_NAME).write_bytes(data[:18] + b"\x06" + data[19:])
    assert "database is damaged" in command("backup", "second.zip")
    command("restore", "second.zip")
    assert contents(tmp_path) == (4, "later")
