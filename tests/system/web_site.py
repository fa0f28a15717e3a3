"""`pondpower web` as a process of its own behind a proxy, for the browser tests."""

import os
import signal
import subprocess

from brokers import free_port
from daemons import PONDPOWER
from pages import write_config
from stores import at, fill
from web_proxy import Proxy

from pondpower.daemon.config import load_config
from pondpower.daemon.web.auth import login_url

PI_ZONE = "IST-5:30"  # the browser is in another
DAY_TWO = f"history?since={at(24)}&until={at(48)}"


def listening():
    return f'[web]\nlisten = "127.0.0.1:{free_port()}"'


def two_days(folder, db):
    """Returns the config. The model saw the first spell on the battery, and missed the second."""
    fill(db, 48, battery=[(8, 18), (32, 42)], detected=[(8, 18)], interval_s=30)
    return write_config(folder, f"{listening()}\n[pump]\nwatts = 200\ntariff = 0.1\nsystem_cost = 50")


class Site:
    def __init__(self, config_path):
        command = [PONDPOWER, "web", "--config", config_path]
        self.server = subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | {"TZ": PI_ZONE})
        self.config = load_config(config_path)
        self.proxy = Proxy(self.config.web.listen)
        self.url = self.proxy.url
        first_line = self.server.stderr.readline()
        assert b"Serving" in first_line, first_line

    def login_link(self):
        return login_url(self.config).replace(self.config.web.page_url(), self.url)

    def close(self):
        self.server.send_signal(signal.SIGKILL)
        self.proxy.close()
        assert b"Traceback" not in self.server.communicate()[1]
