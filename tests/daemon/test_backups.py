"""Backup, restore, and a damaged database."""

import json
import zipfile

import pytest
from brokers import wait_for
from daemons import ENERGY, STATUS, flips_heard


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
    (tmp_path / "saved.zip").write_bytes(spoil((tmp_path / "saved.zip").read_bytes()))
    assert "Nothing was changed" in daemon.command("restore", tmp_path / "saved.zip", ok=False)
    assert [path.name for path in daemon.data_dir.iterdir()] == ["pondpower.db"]


def test_a_corrupt_database_is_set_aside_and_reported(make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port)
    daemon.data_dir.mkdir()
    (daemon.data_dir / "pondpower.db").write_bytes(b"ruined" * 1000)
    assert "not a database" in json.loads(daemon.command("status", "--json"))["problems"]["storage"]
    daemon.start().feed("grid")
    daemon.switch(1)
    assert len(daemon.rows("flips")) == 1
    wait_for(lambda: "set aside" in subscriber.objects(STATUS)[-1]["problems"].get("storage", ""))
    [aside] = daemon.data_dir.glob("damaged-*/pondpower.db")
    assert aside.read_bytes() == b"ruined" * 1000
