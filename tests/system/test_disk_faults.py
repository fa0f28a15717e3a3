"""Power cuts, and disks that are full or read-only, on a real ext4 file system."""

import json
import os
import signal
import subprocess
import time

import pytest
from brokers import wait_for
from daemons import FLIP, LEVELS, SOURCE, STATUS, flips_heard, order
from power_cuts import cut, cut_repeatedly, mounted, new_image
from power_cuts_in_restores import cut_restores, make_backup, write_config

from pondpower.daemon.store.database import connect

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")


@pytest.fixture
def card(tmp_path):
    with mounted(new_image(tmp_path / "card.img", 256), tmp_path / "card") as place:
        yield place


def test_power_cuts_lose_no_flip_or_label(tmp_path):
    found = cut_repeatedly(tmp_path, 9)
    assert found["flips"] >= 5
    assert [found[key] for key in ("labels lost", "flips lost", "false flips", "damaged files")] == [0, 0, 0, 0]
    assert found["backups lost"] == 0


def test_the_same_cut_does_lose_what_was_not_synced(tmp_path):
    assert cut_repeatedly(tmp_path, 1, sync="NORMAL")["labels lost"]


def test_power_cuts_leave_a_restore_whole_or_undone(tmp_path):
    assert cut_restores(tmp_path, 5)["mixed or damaged stores"] == 0


def test_a_restore_onto_a_new_card_is_on_disk_when_it_says_so(tmp_path, pondpower):
    make_backup(tmp_path, 2)
    config = write_config(tmp_path, "card/data")
    with mounted(new_image(tmp_path / "card.img"), tmp_path / "card"):
        pondpower("restore", tmp_path / "2.zip", "--config", config)
        cut(tmp_path, tmp_path / "card.img", [])
    with mounted(tmp_path / "cut.img", tmp_path / "card"):
        assert len(pondpower("export", "flips", "--config", config).stdout.splitlines()) == 1 + 4


def fill_up(card):
    for size in ("1M", "4K"):
        subprocess.run(["dd", "if=/dev/zero", f"of={card}/filler{size}", f"bs={size}"], capture_output=True)
        subprocess.run(["sync", "-f", card], check=True)


def make_read_only(card):
    subprocess.run(["mount", "-o", "remount,ro", card], check=True)


def goes_on_and_resumes(daemon, subscriber, mend):
    states = ["battery", "grid"] * 2
    for state in ["grid", *states]:
        while subscriber.last(SOURCE) != state:
            daemon.device.send("{},{}\n".format(*LEVELS[state]).encode() * 6)
            time.sleep(0.2)
    wait_for(lambda: len(flips_heard(subscriber)) == 4)
    wait_for(lambda: "storage" in subscriber.objects(STATUS)[-1]["problems"])
    assert not order(subscriber, action="label", state="grid")["ok"]
    assert "not running" not in (status := daemon.command("status")) and "Problem    Storage: " in status
    mend()
    wait_for(lambda: "The store works again" in daemon.log and daemon.status())
    assert [row["state"] for row in daemon.rows("flips")] == states
    assert len(daemon.rows("samples")) == daemon.status().samples
    assert len(subscriber.texts(FLIP)) == 4 and daemon.log.count("Store:") <= 2


def test_a_full_disk(card, make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port, data_dir=card / "data").start()
    daemon.feed("grid")
    daemon.rows("samples")
    fill_up(card)
    goes_on_and_resumes(daemon, subscriber, (card / "filler1M").unlink)


def test_a_disk_that_is_read_only_from_the_start(card, make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port, data_dir=card / "data").start()
    daemon.stop()
    make_read_only(card)
    subscriber.messages.clear()
    daemon.start(wait=False)
    goes_on_and_resumes(daemon, subscriber, lambda: subprocess.run(["mount", "-o", "remount,rw", card], check=True))


def killed_with_a_draft(daemon):
    """Leaves a flip to the battery in the database, and later samples in a draft. Returns how many were taken."""
    (daemon.folder / "sitecustomize.py").write_text("from pondpower.daemon.loop import recorder; recorder.SAVE_S = 0")
    daemon.start(PYTHONPATH=str(daemon.folder)).feed("grid")
    daemon.feed("battery", 30)
    time.sleep(1)
    taken = daemon.status().samples
    daemon.stop(signal.SIGKILL)
    return taken


@pytest.mark.parametrize("fail", [fill_up, make_read_only])
@pytest.mark.parametrize("log", ["kept", "kept without its index", "checkpointed"])
def test_everything_comes_off_a_failing_card(card, make_daemon, pondpower, tmp_path, fail, log):
    daemon = make_daemon(data_dir=card / "data")
    taken = killed_with_a_draft(daemon)
    if log == "checkpointed":
        connect(card / "data/pondpower.db").close()
    elif log != "kept":
        (card / "data/pondpower.db-shm").unlink()
    fail(card)
    assert (len(daemon.rows("flips")), len(daemon.rows("samples"))) == (1, taken)
    assert json.loads(daemon.command("report", "--json"))["total"]["grid_hours"] > 0
    daemon.command("backup", tmp_path / "saved.zip")
    daemon.config.write_text(daemon.config.read_text().replace(str(card), str(tmp_path)))
    daemon.command("restore", tmp_path / "saved.zip")
    assert (len(daemon.rows("flips")), len(daemon.rows("samples"))) == (1, taken)


@pytest.mark.parametrize("checkpointed", [False, True])
def test_a_start_on_a_full_disk_keeps_the_draft_and_sees_the_switch(
    card, make_daemon, broker, subscriber, checkpointed
):
    daemon = make_daemon(broker.port, data_dir=card / "data")
    taken = killed_with_a_draft(daemon)
    if checkpointed:
        connect(card / "data/pondpower.db").close()
    fill_up(card)
    daemon.start().feed("grid")
    wait_for(lambda: [flip["state"] for flip in flips_heard(subscriber)] == ["battery", "grid"])
    (card / "filler1M").unlink()
    assert len(daemon.rows("samples")) == taken + daemon.status().samples
    assert [row["cause"] for row in daemon.rows("flips")] == ["switch", "gap"]
