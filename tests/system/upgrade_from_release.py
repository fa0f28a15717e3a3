"""Upgrades a running 0.1.0 under systemd, with its data. The tests share one container, and run in order.

`make test-upgrade` runs them. They stand apart from the suite because they take 0.1.0 from git's history, which a
shallow clone lacks.
"""

import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from pi import (
    CRASH_ONCE_READY,
    INSTALL,
    PASSWORD,
    SERVICES,
    as_owner,
    booted,
    fetch_source,
    flips_and_publishes,
    needs_containers,
    pump_on,
    rows,
    status,
)
from rig_cache import PROJECT

from pondpower.drivers.durations import DAY_S
from pondpower.drivers.simulator.plant import POND
from pondpower.drivers.simulator.readings import simulate

pytestmark = needs_containers

COMMIT = "63b87f7"
DROPPED_LIBRARY = "minimalmodbus"
SETTINGS = """
# The new pump, from March
[pump]
watts = 140
tariff = 0.31
currency = "EUR"

[alerts]
switches_per_hour = 99
"""
GET = """
import sys, urllib.request as web
request = web.Request("http://127.0.0.1:8080" + sys.argv[1], headers={"Authorization": input()})
print(web.urlopen(request).read().decode())
"""
FORMAT = """
import sqlite3
print(sqlite3.connect("/var/lib/pondpower/pondpower.db").execute("PRAGMA user_version").fetchone()[0])
"""


@pytest.fixture(scope="module")
def pi(tmp_path_factory):
    """0.1.0 is running on it, with a sensor, a history, labels, a model of its own and an edited config."""
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["git", "-C", PROJECT, "archive", "--output", folder / "release.tar", COMMIT], check=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, DROPPED_LIBRARY], check=True
    )
    past = simulate(replace(POND, interval_s=30), 2, (time.time() // DAY_S - 3) * DAY_S)
    columns = np.column_stack([past.times, past.volts, past.amps, past.states])
    np.savetxt(
        folder / "past.csv", columns, ["%.3f"] * 3 + ["%d"], ",", header="timestamp,voltage,current,state", comments=""
    )
    with booted(folder) as pi:
        pi.run("cp /media/*.whl /srv/wheels; cp /media/release.tar /media/past.csv /srv; chmod -R a+rX /srv")
        pi.write("/srv/get.py", GET)
        pi.write("/srv/format.py", FORMAT)
        as_owner(pi, f"mkdir pondpower; tar -xf /srv/release.tar -C pondpower; {INSTALL}")
        pump_on(pi, "grid")
        pi.run("systemd-run --unit sensor python3 /mnt/tests/system/pond_sensor.py")
        pi.wait("test -e /dev/ttyUSB0")
        options = "--kind lines --measures net --port /dev/ttyUSB0 --broker 127.0.0.1 --username pondpower"
        as_owner(pi, f"sudo pondpower setup {options} --password-file -", stdin=PASSWORD)
        pi.run("cat >> /etc/pondpower/config.toml", stdin=SETTINGS)
        as_owner(
            pi, "sudo pondpower import /srv/past.csv; pondpower train /srv/past.csv --epochs 1 --out /tmp/own.model"
        )
        as_owner(pi, "chmod 644 /tmp/own.model; sudo pondpower models --use /tmp/own.model")
        pi.run(f"systemctl restart {' '.join(SERVICES)}")
        for answer in ("right", "unsure"):
            flips_and_publishes(pi)
            as_owner(pi, f"sudo pondpower label flip last {answer}")
        as_owner(pi, "sudo pondpower label now grid; sudo pondpower label undo")
        pi.run("systemctl is-active pondpower-retrain.timer")
        yield pi


@pytest.fixture(scope="module")
def before(pi):
    found = {what: rows(pi, what) for what in ("samples", "flips", "labels")}
    assert all(len(table) >= 2 for table in found.values())
    return found | {
        "token": pi.run("pondpower login --token"),
        "config": pi.run("cat /etc/pondpower/*"),
        "model": status(pi)["model"],
        "model files": pi.run("sha256sum /var/lib/pondpower/models/*.model"),
    }


def stored_format(pi):
    return int(pi.run("runuser -u pondpower python3 /srv/format.py"))


def get(pi, path, before):
    pi.wait("echo > /dev/tcp/127.0.0.1/8080")
    return pi.run(f"python3 /srv/get.py {path}", stdin=f"Bearer {before['token']}")


def cells(row, columns):
    """Exports have gained a column, and a whole second is now written with its milliseconds."""
    return [row[column].replace(".000+", "+") for column in columns]


def check_all_is_kept_and_goes_on(pi, before):
    flip = flips_and_publishes(pi)
    assert str(flip["id"]) in get(pi, "/api/flips.csv", before)
    for what in ("samples", "flips", "labels"):
        old, now = before[what], rows(pi, what)
        assert [cells(row, old[0]) for row in now[: len(old)]] == [cells(row, old[0]) for row in old]
    assert pi.run("cat /etc/pondpower/*") == before["config"]
    assert json.loads(get(pi, "/api/status", before))["model"] == before["model"] == flip["model"]
    pi.run("sha256sum --check", stdin=before["model files"])
    assert status(pi)["problems"] == {}


def test_a_failed_upgrade_goes_back_to_the_release(pi, before):
    fetch_source(pi, CRASH_ONCE_READY)
    assert "The upgrade failed" in as_owner(pi, INSTALL, ok=False)
    assert stored_format(pi) == 1
    pi.run("systemctl is-active pondpower-retrain.timer")
    check_all_is_kept_and_goes_on(pi, before)


def test_the_upgrade_keeps_everything_and_removes_the_timer_even_while_it_retrains(pi, before):
    pi.write("/run/systemd/system/pondpower-retrain.service.d/slow.conf", "[Service]\nExecStartPre=/bin/sleep 3600\n")
    pi.run("systemctl daemon-reload; systemctl start --no-block pondpower-retrain")
    fetch_source(pi, "touch deploy/pondpower-retrain.service")  # as if it were copied over the old folder
    as_owner(pi, INSTALL)
    pi.run("rm -r /run/systemd/system/pondpower-retrain.service.d; systemctl daemon-reload")
    for unit in SERVICES:
        pi.run(f"systemctl is-enabled {unit}; systemctl is-active {unit}")
    assert pi.run("find /etc /opt /usr/local /var/lib -name '*pondpower-retrain*'") == ""
    assert pi.run("systemctl list-units --all --no-legend 'pondpower-retrain*'") == ""
    check_all_is_kept_and_goes_on(pi, before)


def test_it_moves_to_format_2_by_itself_and_goes_on(pi, before):
    pi.wait("runuser -u pondpower python3 /srv/format.py | grep -x 2")
    pi.wait("pondpower export samples | grep ',battery$'")
    check_all_is_kept_and_goes_on(pi, before)
    assert [pi.show(unit, "NRestarts") for unit in SERVICES] == ["0", "0"]
    assert "EUR" in get(pi, "/savings", before)
    assert "FAIL" not in as_owner(pi, "sudo pondpower doctor")


def test_it_restarts_retrains_and_rolls_back_in_the_new_format(pi, before):
    pi.run(f"systemctl restart {' '.join(SERVICES)}")
    check_all_is_kept_and_goes_on(pi, before)
    as_owner(
        pi, "sudo pondpower retrain; sudo pondpower status; sudo pondpower rollback; sudo pondpower backup new.zip"
    )
    assert "Traceback" not in pi.run("journalctl --unit 'pondpower*'")
