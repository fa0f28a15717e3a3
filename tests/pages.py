"""The app as a logged-in browser sees it, with no server."""

import re

from pondpower.daemon.config import load_config
from pondpower.daemon.web.app import create_app
from pondpower.daemon.web.token import read_token

PAGES = ["/", "/history", "/review", "/labels", "/model", "/savings"]


def write_config(folder, more=""):
    """With the store in `folder` itself, where the `db` fixture puts it."""
    path = folder / "config.toml"
    path.write_text(f'data_dir = "."\n[sensor]\nkind = "simulated"\nmeasures = "net"\n{more}\n')
    return path


class Visitor:
    def __init__(self, config_path):
        self.config, self.config_path = load_config(config_path), config_path
        self.app = create_app(self.config, config_path)
        self.client, self.token = self.app.test_client(), read_token(self.config.data_dir)
        self.client.post("/login", data={"token": self.token})
        self.csrf = re.search(r'name="csrf" value="(.+?)"', self.get("/"))[1]

    def get(self, path, status=200):
        return _text(self.client.get(path), status)

    def post(self, path, status=200, **fields):
        return _text(self.client.post(path, data={"csrf": self.csrf, **fields}, follow_redirects=True), status)


def _text(reply, status):
    assert reply.status_code == status, reply.text
    return " ".join(reply.text.split())
