"""Power cuts, and disks that are full or read-only, on a real ext4 file system."""

import os
import subprocess
import time

import pytest
from brokers import wait_for
from daemons import FLIP, LEVELS, SOURCE, STATUS, flips_heard, order
from power_cuts import cut_repeatedly, mounted, new_image

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")


@pytest.fixture
def card(tmp_path):
    with mounted(new_image(tmp_path / "card.img", 256), tmp_path / "card") as place:
        yield place


def test_power_cuts_lose_no_flip_or_label(tmp_path):
    found = cut_repeatedly(tmp_path, 9)
    assert found["flips"] >= 5
    assert [found[key] for key in ("labels lost", "flips lost", "false flips", "damaged files")] == [0, 0, 0, 0]


def test_the_same_cut_does_lose_what_was_not_synced(tmp_path):
    assert cut_repeatedly(tmp_path, 1, sync="NORMAL")["labels lost"]


def goes_on_and_resumes(daemon, subscriber, mend):
    states = ["battery", "grid"] * 2
    for state in ["grid", *states]:
        while subscriber.last(SOURCE) != state:
            daemon.device.send("{},{}\n".format(*LEVELS[state]).encode() * 6)
            time.sleep(0.2)
    wait_for(lambda: len(flips_heard(subscriber)) == 4)
    wait_for(lambda: "storage" in subscriber.objects(STATUS)[-1]["problems"])
    assert not order(subscriber, action="label", state="grid")["ok"]
    assert "not running" not in (status := daemon.command("status")) and "storage" in status
    mend()
    wait_for(lambda: "The store works again" in daemon.log and daemon.status())
    assert [row["state"] for row in daemon.rows("flips")] == states
    assert len(daemon.rows("samples")) == daemon.status().samples
    assert len(subscriber.texts(FLIP)) == 4 and daemon.log.count("Store:") <= 2


def test_a_full_disk(card, make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port, data_dir=card / "data").start()
    daemon.feed("grid")
    daemon.rows("samples")
    for size in ("1M", "4K"):
        subprocess.run(["dd", "if=/dev/zero", f"of={card}/filler{size}", f"bs={size}"], capture_output=True)
        os.sync()
    goes_on_and_resumes(daemon, subscriber, (card / "filler1M").unlink)


def test_a_disk_that_is_read_only_from_the_start(card, make_daemon, broker, subscriber):
    daemon = make_daemon(broker.port, data_dir=card / "data").start()
    daemon.stop()
    subprocess.run(["mount", "-o", "remount,ro", card], check=True)
    subscriber.messages.clear()
    daemon.start(wait=False)
    goes_on_and_resumes(daemon, subscriber, lambda: subprocess.run(["mount", "-o", "remount,rw", card], check=True))
