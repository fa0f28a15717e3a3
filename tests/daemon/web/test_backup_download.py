import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from pages import Visitor, write_config

from pondpower.daemon.backup.archive import config_text, open_backup
from pondpower.daemon.backup.restore import restore_data
from pondpower.daemon.datadir import scratch_folder
from pondpower.daemon.web import backup


@pytest.fixture
def owner(tmp_path, db):
    (tmp_path / "notify-urls").write_text("json://127.0.0.1/carp-7f3a")
    return Visitor(write_config(tmp_path, '[notify]\nurls_file = "notify-urls"'))


def download(owner):
    with owner.app.test_client().get("/backup.zip", headers={"Authorization": f"Bearer {owner.token}"}) as reply:
        assert reply.status_code == 200 and reply.content_length == len(reply.data)
        return reply


def test_it_is_named_for_the_day_holds_no_secret_and_restores(owner, tmp_path):
    assert 'href="/backup.zip"' in owner.get("/history")
    reply = download(owner)
    assert reply.headers["Content-Disposition"] == f"attachment; filename=pond-backup-{date.today()}.zip"
    assert b"carp-7f3a" not in reply.data and owner.token.encode() not in reply.data
    with open_backup(io.BytesIO(reply.data)) as archive:
        assert 'kind = "simulated"' in config_text(archive)
        assert restore_data(tmp_path / "new", archive).whole
    assert not list((tmp_path / ".backup").iterdir())


def test_a_double_tap_waits_its_turn(owner, monkeypatch):
    save, begun = backup.save_backup, threading.Event()

    def slowly(*given):
        begun.set()
        time.sleep(0.3)
        return save(*given)

    monkeypatch.setattr(backup, "save_backup", slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(download, owner)
        begun.wait(10)
        assert download(owner).content_length == first.result().content_length


def test_another_backup_and_a_full_card_are_explained(owner, tmp_path, monkeypatch):
    with scratch_folder(tmp_path, "backup"):
        assert "Another backup is running" in owner.get("/backup.zip", 503)
    download(owner)
    monkeypatch.setattr(backup, "has_room", lambda *_: False)
    assert "MB free on the card" in owner.get("/backup.zip", 503)


def test_a_spoilt_config_is_left_out_and_the_name_says_so(owner, tmp_path):
    (tmp_path / "config.toml").write_text("[")
    reply = download(owner)
    assert reply.headers["Content-Disposition"].endswith("-incomplete.zip")
    with open_backup(io.BytesIO(reply.data)) as archive:
        assert config_text(archive) is None
