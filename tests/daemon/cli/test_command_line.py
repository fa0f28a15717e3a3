"""The commands as a whole: help, the demo, labelling, and an installed copy."""

import json
import re
import shutil
import subprocess
import sys
import time
import zipfile

import pytest
from project import ROOT
from stores import at, fill

from pondpower.daemon.access import open_store
from pondpower.daemon.cli.main import COMMANDS
from pondpower.daemon.config import load_config
from pondpower.daemon.store import timeline


def test_help_lists_every_command_and_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pondpower.daemon.cli", "--help"], capture_output=True, text=True
    )
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert not re.search(r"\| +(numpy|paho|flask)\b", done.stderr)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('nme = "x"', "`nme`. Did you mean `name`?"),
        ('name = "a/b"', "`name`"),
        ("[mqtt]\nport = 0", "`mqtt.port`"),
        ('[mqtt]\nusername = "u"\npassword_file = "gone"', "`password_file`"),
        ("[pump]\nwatts = [1, 2]", "`pump.watts`"),
        ("[pump]\ntariff = nan", "`pump.tariff`"),
        ('[pump]\ntariff = "inf"', "`pump.tariff`"),
        ('name = "a"\nName = "b"', "`name` is given twice"),
        ("name = ", "line 2"),
        ('[mqtt]\nhost = "127.0.0..1"', "`host`"),
    ],
)
def test_a_bad_config_is_one_line_and_is_not_retried(pondpower, tmp_path, text, named):
    (tmp_path / "c.toml").write_text(f'data_dir = "d"\n{text}\n[sensor]\nkind = "simulated"\nmeasures = "net"')
    done = pondpower("run", "--config", tmp_path / "c.toml", ok=False)
    assert done.returncode == 78 and named in done.stderr and done.stderr.count("\n") == 1


def test_a_config_as_people_save_it(tmp_path):
    (tmp_path / "a").write_text('[sensor]\nkind = "vedirect"\nmeasures = "net"\nport = "TTY"\n[mqtt]\nport = 1884')
    saved = '\ufeff[Sensor]\r\nKind = "VEDirect"\r\nmeasures = "Net"\r\nport = "TTY"\r\n\r\n[MQTT]\r\nport = "1884"'
    (tmp_path / "b").write_bytes(saved.encode())
    assert load_config(tmp_path / "b") == load_config(tmp_path / "a")


def test_the_demo_shows_flips_and_leaves_nothing(pondpower, tmp_path):
    done = pondpower("demo", "--days", 2, "--speed", 100_000, env={"TMPDIR": str(tmp_path)})
    assert {"battery", "grid"} <= set(done.stdout.split()) and "/flip" in done.stdout
    assert "http://127.0.0.1:" in done.stderr and not list(tmp_path.iterdir())


def test_review_label_and_report(make_daemon, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    daemon = make_daemon(more="[pump]\nwatts = 200\ntariff = 0.08")
    with open_store(daemon.data_dir) as db:
        fill(db, 48, battery=[(6, 18), (30, 42)], detected=[(6, 18)])
        said = daemon.command("label", "stretch", "2026-06-02 05:55", "18:10", "Battery")
        assert "06:00:00 to Tue 02 Jun 2026, 18:00:00" in said
        assert json.loads(daemon.command("report", "--json"))["total"]["saved"] == pytest.approx(24 * 0.2 * 0.08)
        assert "is undone" in daemon.command("label", "undo")
        assert re.search(r"Total +12.00 +36.00", daemon.command("report"))
        daemon.command("retrain", "--automatic")
        assert re.search(r"Total +24.00 +24.00", daemon.command("report"))
        assert "on the battery for 12 h" in daemon.command("review", "--list")
        assert daemon.command("review", input="1\n").count("Label") == 1
        daemon.command("label", "flip", 1, "moved", "9:30")
        assert timeline.labelled(db).at([at(9.4), at(9.6)]).tolist() == [0, 1]
        assert "no flip 77" in daemon.command("label", "flip", 77, "right", ok=False)
        assert "(undone)" in daemon.command("label", "list")


def test_the_wheel_has_everything_under_one_name_and_runs_elsewhere(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "a-copy", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", tmp_path, source],
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = {name for name in wheel.namelist() if ".dist-info" not in name}
    files = [path for top in ("daemon", "drivers", "models") for path in (source / top).rglob("*") if path.is_file()]
    assert names == {f"pondpower/{path.relative_to(source)}" for path in [*files, source / "__init__.py"]}
    (tmp_path / "c.toml").write_text(
        'data_dir = "d"\n[sensor]\nkind = "simulated"\nmeasures = "net"\nspeed = 0\ndays = 0.01'
    )
    script = "import pondpower.daemon.cli.main as m; print(m.__file__); m.main()"
    command = [sys.executable, "-c", script, "run", "--config", tmp_path / "c.toml"]
    assert (
        str(tmp_path)
        in subprocess.run(command, cwd=tmp_path / "site", capture_output=True, text=True, check=True).stdout
    )


@pytest.mark.parametrize(("start_h", "end_h", "days_back"), [(-1, 0.05, 0), (-1, 3, 1), (-5, -2, 0)])
def test_bare_times_mean_the_last_such_stretch(make_daemon, start_h, end_h, days_back):
    daemon, now_s = make_daemon(), time.time() // 60 * 60
    now_h = (now_s - at(0)) / 3600
    with open_store(daemon.data_dir) as db:
        fill(db, now_h, first_hour=now_h - 48, interval_s=60)
        clock = [time.strftime("%H:%M", time.gmtime(now_s + hours * 3600)) for hours in (start_h, end_h)]
        daemon.command("label", "stretch", *clock, "grid", env={"TZ": "UTC"})
        assert timeline.labelled(db).stretches()[0].start_s == now_s + start_h * 3600 - days_back * 86400
