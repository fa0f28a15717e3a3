"""Runs in the container: a serial sensor at /dev/ttyUSB0 that only dialout may open. /run/pond holds its reading."""

import os
import shutil
import signal
import time
import tty
from contextlib import suppress
from pathlib import Path

PORT = Path("/dev/ttyUSB0")

master, slave = os.openpty()
tty.setraw(slave)
os.set_blocking(master, False)
shutil.chown(os.ttyname(slave), "root", "dialout")
os.fchmod(slave, 0o660)
signal.signal(signal.SIGTERM, signal.default_int_handler)
PORT.symlink_to(os.ttyname(slave))
with suppress(KeyboardInterrupt):
    while True:
        with suppress(BlockingIOError):
            os.write(master, Path("/run/pond").read_bytes())
        time.sleep(0.25)
PORT.unlink()
