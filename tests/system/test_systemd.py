"""The installer and the units under a real systemd. The tests share one container, and run in order."""

import json
import re

import pytest
from brokers import wait_for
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
    page,
    pump_on,
    rows,
)
from rig_cache import PROJECT

pytestmark = needs_containers

URL_SECRET = "carp-7f3a"
DROP_IN = "/run/systemd/system/pondpower.service.d/test.conf"
PYTHON = "/opt/pondpower/current/bin/python"
# Stops the sampling thread, and no other, as a driver stuck in the kernel would.
HANG = """
import os, time
from pondpower.drivers.sampler import Sampler
read = Sampler.read
def read_or_hang(sampler):
    if os.path.exists("/var/lib/pondpower/hang"):
        os.remove("/var/lib/pondpower/hang")
        time.sleep(3600)
    return read(sampler)
Sampler.read = read_or_hang
"""
REPLAY = """
[Service]
Restart=no
ExecStart=
ExecStart=/opt/pondpower/current/bin/pondpower run --config /srv/replay/config.toml
"""
WRITE_LOGS = """
import pandas
times = pandas.date_range("2026-03-01 10:00", periods=60, freq="10s")
log = pandas.DataFrame({"timestamp": times, "voltage": 26.1, "current": -7.1})
log.to_csv("/srv/replay/log.csv", index=False)
log.to_excel("/srv/replay/log.xlsx", index=False)
"""


@pytest.fixture(scope="module")
def pi(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("container")) as container:
        yield container


def test_install(pi):
    site = pi.run("python3 -c 'import site; print(site.getsitepackages()[0])'")
    pi.run(f"python3 -m zipfile --extract /srv/wheels/numpy-*.whl {site}")  # as `sudo pip install -U numpy` leaves it
    fetch_source(pi)
    assert "sudo" in as_owner(pi, INSTALL.removeprefix("sudo "), ok=False)
    assert "Next: sudo pondpower setup" in as_owner(pi, INSTALL)
    for unit in SERVICES:
        pi.run(f"systemctl is-enabled {unit}; systemctl is-active {unit}")
    assert set(pi.run("id -Gn pondpower").split()) == {"pondpower", "dialout", "i2c"}
    assert pi.run("find /home/pi ! -user pi") == ""
    assert pi.run("find /opt/pondpower/ -path '*/pondpower/daemon/__pycache__/config.*.pyc'")
    pi.wait("systemctl show -p StatusText pondpower | grep 'unknown; sensor: no reading yet.*YOUR-ADAPTER'")


def test_numpy_and_pandas_are_debians_and_load_with_no_warning(pi):
    script = "import numpy, openpyxl, pandas, xlrd; print(numpy.__file__); print(pandas.__file__)"
    found = pi.run(f"{PYTHON} -c '{script}'").splitlines()
    assert found == [f"/usr/lib/python3/dist-packages/{name}/__init__.py" for name in ("numpy", "pandas")]
    assert {"python3-numpy", "python3-pandas"} <= set(pi.run("apt-mark showmanual").split())


def test_setup_and_doctor_then_a_flip(pi):
    pump_on(pi, "grid")
    pi.run("systemd-run --unit sensor python3 /mnt/tests/system/pond_sensor.py")
    pi.wait("test -e /dev/ttyUSB0")
    options = "--kind lines --measures net --port /dev/ttyUSB0 --broker 127.0.0.1 --username pondpower"
    said = as_owner(pi, f"sudo pondpower setup {options} --password-file -", stdin=PASSWORD)
    assert "FAIL" not in said and PASSWORD not in said
    pi.run("runuser -u pondpower cat /etc/pondpower/mqtt-password", ok=False)
    as_owner(pi, re.search("Next: (.*)", said)[1])
    flip = flips_and_publishes(pi)
    (entry,) = pi.journal(f"PONDPOWER_ID={flip['id']}")
    assert (entry["PONDPOWER_STATE"], entry["PONDPOWER_CAUSE"], entry["PRIORITY"]) == ("battery", "switch", "6")
    assert str(flip["id"]) in page(pi, "/api/flips.csv")
    assert "voltage" in page(pi, "/api/samples.csv")
    assert json.loads(page(pi, "/api/status"))["running"]
    pi.run("grep homeassistant/device/pondpower_pond/config /run/heard")


def test_the_confined_daemon_sends_with_urls_that_only_root_can_read(pi):
    pi.run("systemd-run --unit phone python3 /mnt/tests/system/phone_service.py")
    pi.wait("echo > /dev/tcp/127.0.0.1/8099")
    as_owner(pi, "cat > beat", stdin=f"http://127.0.0.1:8099/{URL_SECRET}")
    options = "--notify-urls-file - --heartbeat-url-file beat --set alerts.frozen_hours=0.0001"
    said = as_owner(pi, f"sudo pondpower setup {options}", stdin=f"json://127.0.0.1:8099/{URL_SECRET}")
    for name in ("notify-urls", "heartbeat-url"):
        pi.run(f"runuser -u pondpower cat /etc/pondpower/{name}", ok=False)
    pi.run("systemctl restart pondpower")
    pi.wait("grep 'pond: Sensor frozen' /run/told && grep heartbeat /run/told")
    said += as_owner(pi, "sudo pondpower doctor --send-test")
    pi.run("grep 'pond: a test' /run/told")
    assert URL_SECRET not in said
    pi.run("sed -i /frozen_hours/d /etc/pondpower/config.toml; systemctl restart pondpower")


def test_the_confined_page_gives_a_backup(pi):
    script = (
        "import sys, urllib.request as web; token = {'Authorization': 'Bearer ' + input()}; "
        "sys.stdout.buffer.write(web.urlopen(web.Request('http://127.0.0.1:8080/backup.zip', headers=token)).read())"
    )
    pi.wait("echo > /dev/tcp/127.0.0.1/8080")
    pi.run(f'pondpower login --token | python3 -c "{script}" > /run/download.zip')
    assert {"pondpower.db", "config.toml"} <= set(pi.run("python3 -m zipfile --list /run/download.zip").split())


@pytest.mark.parametrize("unit", SERVICES)
def test_units_are_valid_and_confined(pi, unit):
    assert pi.run(f"systemd-analyze verify {unit}.service") == ""
    exposure = re.search(r"Overall exposure level for \S+ ([\d.]+)", pi.run(f"systemd-analyze security {unit}"))[1]
    assert float(exposure) <= 2.0


def test_the_i2c_libraries_load_in_the_sandbox(pi):
    pi.run("cp /etc/pondpower/config.toml /run/config.toml")
    chip = "--kind ina219 --measures net --shunt-ohms 0.0015 --battery-max-v 15"
    as_owner(pi, f"sudo pondpower setup {chip}; sudo systemctl restart pondpower")
    pi.wait("systemctl show -p StatusText pondpower | grep '/dev/i2c-1: no such bus'")
    pi.run("cp /run/config.toml /etc/pondpower/config.toml; systemctl restart pondpower")


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_a_file_replays_in_the_sandbox(pi, form):
    sensor = f'[sensor]\nkind = "replay"\nmeasures = "net"\nfile = "log.{form}"\n'
    pi.write("/srv/replay/config.toml", f'data_dir = "/var/lib/pondpower/replay"\n{sensor}')
    pi.run(f"{PYTHON} -; chmod 644 /srv/replay/*", stdin=WRITE_LOGS)
    pi.write(DROP_IN, REPLAY)
    try:
        pi.run("systemctl daemon-reload; systemctl restart pondpower")
        pi.wait("systemctl is-active pondpower | grep -xE 'inactive|failed'")  # not `deactivating`: it is still saving
        assert pi.show("pondpower", "Result") == "success"
        assert len(rows(pi, "samples --config /srv/replay/config.toml")) == 60
    finally:
        pi.run(f"rm -rf {DROP_IN} /var/lib/pondpower/replay; systemctl daemon-reload; systemctl restart pondpower")


def test_commands_under_sudo_leave_nothing_that_the_service_cannot_write(pi):
    flips_and_publishes(pi)
    readings = "".join(f"2026-03-01T10:00:{second:02}Z,26.1,0.0\n" for second in range(60))
    as_owner(pi, "cat > old.csv", stdin="timestamp,voltage,current\n" + readings)
    assert "Added 60 readings" in as_owner(pi, "sudo pondpower import old.csv")
    as_owner(pi, "sudo pondpower label flip last right; sudo pondpower login --new; sudo pondpower retrain")
    as_owner(pi, "sudo pondpower backup pond.zip; sudo pondpower label now grid")
    as_owner(pi, "sudo systemctl stop pondpower; sudo pondpower restore pond.zip; sudo systemctl start pondpower")
    assert {row["kind"] for row in rows(pi, "labels")} == {"right"}
    assert pi.run("find /var/lib/pondpower ! -user pondpower -o ! -perm -u=rw") == ""
    flip = flips_and_publishes(pi)
    assert str(flip["id"]) in page(pi, "/api/flips.csv")
    assert "FAIL" not in as_owner(pi, "sudo pondpower doctor")


def test_another_data_dir_works_as_the_manual_says(pi):
    manual = (PROJECT / "docs/install.md").read_text()
    as_owner(pi, re.search("sudo install -d .*", manual)[0])
    pi.write(DROP_IN, re.search("```ini\n(.*?)```", manual, re.DOTALL)[1])
    as_owner(pi, "sudo pondpower setup --data-dir /srv/pond")
    pi.run("systemctl daemon-reload; systemctl restart pondpower")
    flip = flips_and_publishes(pi)
    assert [row["id"] for row in rows(pi, "flips")] == [str(flip["id"])]
    pi.run(f"rm {DROP_IN}; systemctl daemon-reload")
    as_owner(pi, "sudo pondpower setup --data-dir /var/lib/pondpower; sudo systemctl restart pondpower")


def test_the_confined_daemon_settles_an_import_by_itself_and_retrains_on_request(pi):
    rows = (f"{1_750_000_000 + 60 * row},{26 - row // 240 % 2},{-7 * (row // 240 % 2)}" for row in range(720))
    pi.write("/srv/old.csv", "\n".join(["timestamp,voltage,current", *rows]))
    pi.run("pondpower import /srv/old.csv")
    pi.wait("pondpower export samples --until 1750020000 | grep ',battery$'")
    pi.run("""mosquitto_pub -u homeassistant -P other -t pondpower/pond/command -m '{"action": "retrain"}'""")
    pi.wait("grep 'pondpower/pond/result .*Kept the current model' /run/heard")


@pytest.mark.parametrize(
    ("first_s", "kill"),
    [
        (1_751_000_000, "kill -KILL $(grep -lszx retrain /proc/*/cmdline | cut -d/ -f3)"),
        (1_752_000_000, "systemctl kill --signal KILL pondpower-web"),
    ],
    ids=["alone, as for want of memory", "with the page that started it"],
)
def test_a_retrain_that_is_killed_halfway_is_owned_up_to_and_harms_nothing(pi, first_s, kill):
    rows = (f"{first_s + 60 * row},{26 - row // 240 % 2},{-7 * (row // 240 % 2)}" for row in range(5 * 1440))
    pi.write("/srv/old.csv", "\n".join(["timestamp,voltage,current", *rows]))
    pi.run("systemctl stop pondpower; pondpower import /srv/old.csv")  # so that the daemon's own job does not settle it
    models = pi.run("pondpower models")
    # The retrain gets as far as its first write, and waits there, however fast the machine is.
    pi.run("systemd-run --unit writer flock /var/lib/pondpower/pondpower.db-lock sleep 600")
    pi.wait("! flock -n /var/lib/pondpower/pondpower.db-lock true")
    assert "Retraining" in page(pi, "/model/retrain", post=True)
    pi.wait("! flock -ns /var/lib/pondpower/.retrain true")
    pi.run(f"{kill}; systemctl stop writer")
    pi.wait("systemctl is-active pondpower-web && echo > /dev/tcp/127.0.0.1/8080")
    wait_for(lambda: "Retraining" not in page(pi, "/model"))
    assert "stopped before it finished" in page(pi, "/model") and pi.run("pondpower models") == models


def test_the_next_retrain_ends_well(pi):
    page(pi, "/model/retrain", post=True)
    wait_for(lambda: "Retraining" not in page(pi, "/model"), 240)
    assert "Kept the current model" in page(pi, "/model")
    pi.run("systemctl start pondpower")
    flips_and_publishes(pi)


def test_only_a_hang_trips_the_watchdog(pi):
    pi.write("/srv/hang/sitecustomize.py", HANG)
    pi.write(DROP_IN, "[Service]\nWatchdogSec=20\nEnvironment=PYTHONPATH=/srv/hang\n")
    pi.run("systemctl stop sensor mosquitto; systemctl daemon-reload; systemctl restart pondpower")
    run_id, began = (pi.show("pondpower", name) for name in ("InvocationID", "ActiveEnterTimestampMonotonic"))
    pi.wait(f"(( $(systemctl show --value -p WatchdogTimestampMonotonic pondpower) > {began} + 25 * 10**6 ))")
    assert pi.show("pondpower", "InvocationID") == run_id
    assert re.search("unknown; sensor: no reading.*broker: unreachable", pi.show("pondpower", "StatusText"))
    assert len(pi.journal(f"_SYSTEMD_INVOCATION_ID={run_id}")) <= 5  # no line for each retry

    pi.run("systemctl start mosquitto; systemd-run --unit sensor python3 /mnt/tests/system/pond_sensor.py")
    pi.run("touch /var/lib/pondpower/hang")
    pi.wait("systemctl is-active pondpower && [ $(systemctl show --value -p NRestarts pondpower) = 1 ]")
    assert "in read_or_hang" in pi.run(f"journalctl _SYSTEMD_INVOCATION_ID={run_id}")
    flips_and_publishes(pi)
    pi.run(f"rm {DROP_IN}")


def test_it_gives_up_only_on_a_bad_config(pi):
    pi.write(DROP_IN, "[Service]\nRestartSec=0.1\nExecStart=\nExecStart=/bin/false\n")
    pi.run("systemctl daemon-reload; systemctl restart --no-block pondpower")
    pi.wait("(( $(systemctl show --value -p NRestarts pondpower) > 12 ))")
    pi.run(f"rm {DROP_IN}; systemctl daemon-reload; sed -i '1i nmae = 1' /etc/pondpower/config.toml")
    pi.run(f"systemctl restart {' '.join(SERVICES)}", ok=False)
    for unit in SERVICES:
        pi.wait(f"systemctl is-failed {unit}")
        assert pi.show(unit, "ExecMainStatus") == "78"
        pi.wait(f"journalctl -u {unit} | grep 'unknown key `nmae`'")
    pi.run(f"sed -i 1d /etc/pondpower/config.toml; systemctl restart {' '.join(SERVICES)}")


@pytest.mark.parametrize(
    ("fault", "undisturbed"),
    [
        ("echo [ >> pyproject.toml", True),
        ("""sed -i 's/"numpy>=[^"]*"/"numpy>=2.3"/' pyproject.toml""", True),
        (CRASH_ONCE_READY, False),
    ],
    ids=["cannot be built", "wants a newer numpy than Debian's", "crashes once ready"],
)
def test_a_failed_upgrade_leaves_the_old_version_running(pi, fault, undisturbed):
    installed = "ls /opt/pondpower; readlink /opt/pondpower/current; cat /usr/local/lib/systemd/system/*"
    before, run_id = pi.run(installed), pi.show("pondpower", "InvocationID")
    fetch_source(pi, f"echo '# new' >> deploy/pondpower.service; {fault}")
    assert "The upgrade failed" in as_owner(pi, INSTALL, ok=False)
    assert pi.run(installed) == before
    assert (pi.show("pondpower", "InvocationID") == run_id) == undisturbed
    flips_and_publishes(pi)


def test_an_upgrade_that_is_interrupted_leaves_nothing_behind(pi):
    before, run_id = pi.run("ls /opt/pondpower"), pi.show("pondpower", "InvocationID")
    fetch_source(pi)
    pi.run(f"systemd-run --unit upgrade {INSTALL.removeprefix('sudo ')}")
    pi.wait("ls -d /opt/pondpower/2*/source")
    assert "another install.sh is running" in as_owner(pi, INSTALL, ok=False)
    pi.run("systemctl kill --signal HUP upgrade")  # as when an SSH session drops
    pi.wait("! systemctl is-active upgrade")
    assert (pi.run("ls /opt/pondpower"), pi.show("pondpower", "InvocationID")) == (before, run_id)


def test_an_upgrade_keeps_config_data_and_what_was_disabled(pi):
    config, flips, labels = pi.run("cat /etc/pondpower/*"), rows(pi, "flips"), rows(pi, "labels")
    pi.run("systemctl disable --now pondpower-web")
    for folder in ("/opt/pondpower/current/units", "/usr/local/lib/systemd/system"):  # as the release before has it
        pi.write(f"{folder}/pondpower-retrain.timer", "[Timer]\nOnCalendar=Sun\n[Install]\nWantedBy=timers.target\n")
    pi.run("systemctl enable pondpower-retrain.timer")
    fetch_source(pi, "sed -i 's/^VERSION = .*/VERSION = \"99.0\"/' daemon/version.py")
    assert "99.0" in as_owner(pi, INSTALL)
    pi.wait("""grep '"sw_version": "99.0"' /run/heard""")
    assert (pi.run("cat /etc/pondpower/*"), rows(pi, "flips"), rows(pi, "labels")) == (config, flips, labels)
    assert len(pi.run("ls -d /opt/pondpower/2*").split()) == 1
    pi.run("systemctl is-enabled pondpower-web || systemctl is-active pondpower-web", ok=False)
    assert pi.run("find /etc /usr/local -name 'pondpower-retrain*'") == ""
    pi.run("systemctl enable --now pondpower-web")
    assert str(flips_and_publishes(pi)["id"]) in page(pi, "/api/flips.csv")


def test_secrets_are_in_no_log_export_or_status(pi):
    token = pi.run("pondpower login --token")
    shown = [page(pi, path) for path in ("/api/status", "/metrics", "/api/labels.csv")]
    pi.run("journalctl --all --output export > /run/shown; pondpower backup /run/pond.zip")
    pi.run("python3 -m zipfile --extract /run/pond.zip /run/backup")
    shown += [pi.run(f"systemctl show {' '.join(SERVICES)}; pondpower status; pondpower doctor; cat /run/heard")]
    for secret in (PASSWORD, URL_SECRET, token):
        assert secret not in "".join(shown)
        pi.run(f"grep -rF -e {secret} /run/shown /run/backup /etc/pondpower/config.toml", ok=False)


def test_uninstall_keeps_the_data_unless_asked(pi):
    as_owner(pi, "sudo systemctl stop pondpower; sudo pondpower forget; sudo systemctl start pondpower")
    pi.wait("grep 'homeassistant/device/pondpower_pond/config (null)' /run/heard")
    leftovers = "find /etc /opt /usr/local /var/lib -name '*pondpower*' -prune"
    as_owner(pi, "sudo /opt/pondpower/current/install.sh --uninstall")
    assert set(pi.run(leftovers).split()) == {"/etc/pondpower", "/var/lib/pondpower"}
    pi.run("test -s /etc/pondpower/config.toml; ls /var/lib/pondpower/*.db")
    assert pi.run("systemctl list-units --all --no-legend 'pondpower*'") == ""
    as_owner(pi, f"{INSTALL} --uninstall --purge")
    assert pi.run(leftovers) == ""
    pi.run("id pondpower", ok=False)
