"""What a day at one sample a second writes to the block device, and what a year of it stores. Needs root.

The real loop runs on a loop-mounted ext4 image, fed as fast as it writes. After each write the whole
file system is synced, as it would be within the minute, so that no write is merged with the next.
"""

import os
import subprocess
import tempfile
import threading
from pathlib import Path

from power_cuts import mounted, new_image  # isort: skip

import tomlkit
from brokers import Broker

from pondpower.daemon.access import open_store
from pondpower.daemon.config import load_config
from pondpower.daemon.loop import writer
from pondpower.daemon.loop.service import Service
from pondpower.daemon.store import thinning
from pondpower.drivers.sampler import Sampler
from pondpower.drivers.simulator import sensor as simulated

DAYS = 4


def written_mb(card):
    device = subprocess.run(["findmnt", "-no", "SOURCE", card], capture_output=True, text=True).stdout.strip()
    return int(Path("/sys/block", Path(device).name, "stat").read_text().split()[6]) * 512 / 1e6


def main(folder):
    turn, read, idle = writer.Writer._turn, Sampler.read, threading.Event()

    def turn_and_sync(self):
        turn(self)
        subprocess.run(["sync", "-f", card], check=True)
        if not (self._drafts or self.backlog.weight):
            idle.set()

    def read_when_idle(self):
        if service._writer._drafts or service._writer.backlog.weight:
            idle.clear()
            idle.wait(1)
        return read(self)

    writer.Writer._turn, Sampler.read = turn_and_sync, read_when_idle
    simulated.MAX_BATCH = 1
    broker = Broker(folder).start()
    with mounted(new_image(folder / "card.img", 512), folder / "card") as card:
        sensor = {"kind": "simulated", "measures": "net", "speed": 0, "days": DAYS}
        tables = {"data_dir": str(card / "data"), "sensor": sensor, "mqtt": {"port": broker.port}}
        os.sync()
        before_mb = written_mb(card)
        (config := folder / "config.toml").write_text(tomlkit.dumps(tables))  # which the learning job reads
        service = Service(load_config(config), config)
        service.run()
        os.sync()
        print(f"Written: {(written_mb(card) - before_mb) / DAYS:.1f} MB a day")
        with open_store(card / "data") as db:
            print(f"Stored: {thinning.size_bytes(db) / 1e6 / DAYS * 365:.0f} MB a year")
    broker.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
