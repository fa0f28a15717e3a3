"""Notifications in `setup` and `doctor`, and the figures for the savings."""

from datetime import date

import pytest
from click.testing import CliRunner
from phones import SECRET, Phone

from pondpower.daemon.cli import setup
from pondpower.daemon.cli.main import cli
from pondpower.daemon.config import Notify, Pump, load_config
from pondpower.daemon.notify import ledger
from pondpower.daemon.notify.messages import trial_message
from pondpower.daemon.notify.urls import fingerprint
from pondpower.daemon.setup import config_backup
from pondpower.daemon.setup.notify_checks import check_notify
from pondpower.drivers.errors import ConfigError, PondpowerError

SIMULATED = ["--kind", "simulated", "--measures", "net", "--set", "sensor.speed=0", "--no-lan"]


@pytest.fixture
def config(tmp_path):
    return tmp_path / "config.toml"


@pytest.fixture
def run_setup(config, monkeypatch):
    def run(*words, answers=()):
        typed = "".join(f"{text}\n" for text in answers)
        command = ["setup", "--config", str(config), *SIMULATED, *map(str, words)]
        return CliRunner().invoke(cli, command, input=typed, catch_exceptions=False)

    monkeypatch.setattr(setup, "has_terminal", lambda: True)
    return run


def with_tables(config, tables):
    config.write_text(f'data_dir = "."\n[sensor]\nkind = "simulated"\nmeasures = "net"\n{tables}')
    return load_config(config)


def test_setup_asks_for_the_money_and_enter_keeps_it(run_setup, config):
    answers = ["-", "150 W", "150", "0,28", "0.28", "eur", "nan", "900", "30/4/26", "2999-01-01", "2026-04-30", "", ""]
    assert run_setup(answers=answers).stderr.count("Error:") == 5
    wanted = Pump(watts=150, tariff=0.28, currency="EUR", system_cost=900, installed=date(2026, 4, 30))
    assert load_config(config).pump == wanted
    assert run_setup(answers=[""] * 8).exit_code == 0
    assert (load_config(config).pump, list(config.parent.glob("*.bak"))) == (wanted, [])
    run_setup("--watts", 95, answers=["", "-", "-", "-", "", ""])
    assert load_config(config).pump == Pump(watts=95, currency="EUR")


def test_the_install_date_is_a_date_with_or_without_quotes(config):
    for text in ("2026-04-30", '"2026-04-30"'):
        assert with_tables(config, f"[pump]\ninstalled = {text}").pump.installed == date(2026, 4, 30)
        assert f"installed = {text}" in config_backup.without_secrets(config)
    for text in ('"spring"', "2026", "2026-04-30T10:00:00"):
        with pytest.raises(ConfigError, match=r"`pump\.installed`: must be a date, as in 2026-04-30"):
            with_tables(config, f"[pump]\ninstalled = {text}")


def test_setup_tries_each_url_and_keeps_it_private(run_setup, config):
    with Phone() as phone:
        told = ["y", f"nothing://{SECRET}", phone.url, "y", "", "y", SECRET, phone.web_url]
        done = run_setup(answers=[*[""] * 5, *told])
    assert "does not understand" in done.stderr and "must hold one URL" in done.stderr
    assert (phone.titles, phone.calls) == (["pond: a test"], 1)
    assert SECRET not in done.output + config.read_text()
    files = load_config(config).notify.files
    assert [path.read_text() for path in files] == [f"{phone.url}\n", f"{phone.web_url}\n"]
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    run_setup(answers=[""] * 9)
    assert load_config(config).notify.files == files
    run_setup(answers=[*[""] * 5, "n", "n"])
    assert load_config(config).notify == Notify()


def test_with_no_prompts_nothing_is_sent_until_doctor_is_asked_to(run_setup, config, tmp_path):
    with Phone() as phone, Phone(403) as refusing:
        (tmp_path / "beat").write_text(phone.web_url)
        files = ("--notify-urls-file", "-", "--heartbeat-url-file", tmp_path / "beat")
        run_setup("--no-input", *files, "--installed", "2026-04-30", answers=[phone.url, refusing.url])
        assert (phone.titles, phone.calls, load_config(config).pump.installed) == ([], 0, date(2026, 4, 30))
        done = CliRunner().invoke(cli, ["doctor", "--send-test", "--config", str(config)])
    assert (phone.titles, phone.calls, str(done.exception)) == (["pond: a test"], 1, "1 of the checks failed")
    assert "URL 1 (JSON) took a test message" in done.stdout and SECRET not in done.output
    assert "URL 2 (JSON): the service answered with HTTP status 403" in done.stdout


@pytest.mark.parametrize(
    ("words", "text", "cause"),
    [
        (["--notify-urls-file", "-"], f"nothing://{SECRET}", "URL 1: Apprise does not understand it"),
        (["--notify-urls-file", "-"], "# later", "holds no URL"),
        (["--heartbeat-url-file", "-"], f"file:///{SECRET}", "starts with https://"),
        (["--set", f"notify.urls_file=json://127.0.0.1/{SECRET}"], "", "the name of a file, not a URL"),
    ],
)
def test_a_bad_url_is_refused_unquoted_and_nothing_is_written(run_setup, tmp_path, words, text, cause):
    with pytest.raises(PondpowerError, match=cause) as refusal:
        run_setup("--no-input", *words, answers=[text])
    assert SECRET not in str(refusal.value) and not list(tmp_path.iterdir())


def test_doctor_names_an_open_file_a_missing_one_and_messages_that_wait(config, tmp_path):
    settings = with_tables(config, '[notify]\nurls_file = "urls"\nheartbeat_url_file = "beat"')
    url = f"json://127.0.0.1:1/{SECRET}"
    (tmp_path / "urls").write_text(url)
    (tmp_path / "urls").chmod(0o644)
    ledger.save(tmp_path, ledger.Ledger({}, [ledger.Waiting(trial_message("pond"))], {fingerprint(url): "it failed"}))
    assert [(level, text.replace(f"{tmp_path}/", "")) for level, _, text in check_notify(settings, False)] == [
        ("warn", "every user can read urls. Run: sudo chmod o-r urls"),
        ("ok", "URL 1 (JSON) is well formed"),
        ("warn", "1 message waits for URL 1. At the last try, it failed"),
        ("FAIL", "beat: No such file or directory. Run: sudo pondpower setup"),
    ]
    notes = config_backup.put_back(tmp_path / "new/config.toml", config_backup.without_secrets(config))
    assert "holds no URL for notifications" in notes[-1]
