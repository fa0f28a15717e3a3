import logging

import pytest
from brokers import free_port, wait_for
from pages import write_config
from phones import SECRET, Phone

from pondpower.daemon.config import load_config
from pondpower.daemon.control import DaemonStatus
from pondpower.daemon.loop import notifier
from pondpower.daemon.notify import ledger
from pondpower.daemon.notify.delivery import Delivery, Heartbeat
from pondpower.daemon.notify.job import Outcome
from pondpower.daemon.notify.messages import Message
from pondpower.daemon.notify.urls import fingerprint, read_urls
from pondpower.drivers.errors import ConfigError


def messages(*titles):
    return [Message(title, "why", "warning") for title in titles]


def test_urls_that_fail_or_hang_cost_the_others_nothing_and_catch_up_after_a_restart(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with Phone() as working, Phone(503) as failing, Phone() as hanging:
        hanging.answering.clear()
        urls = [
            hanging.url,
            failing.url,
            f"json://127.0.0.1:{free_port()}/{SECRET}",
            f"nothing://{SECRET}",
            working.url,
        ]
        kept = ledger.Ledger()
        kept.add(messages("one", "two"))
        delivery = Delivery(urls, kept)
        delivery.step(0)
        wait_for(lambda: len(working.titles) == 2)
        delivery.finish(0.5)
        assert [kept.failures.get(fingerprint(url)) for url in urls] == [
            "the process that sends was cut short",
            "the service answered with HTTP status 503",
            "the service could not be reached or logged in to",
            "Apprise does not understand it",
            None,
        ]
        ledger.save(tmp_path, kept)
        assert SECRET not in caplog.text + (tmp_path / ledger.FILE_NAME).read_text()

        failing.status, kept = 200, ledger.load(tmp_path)
        kept.add(messages("three"))
        delivery = Delivery([working.url, failing.url], kept)
        wait_for(lambda: delivery.step(0) or not kept.waiting)
        assert working.titles == failing.titles == ["one", "two", "three"]
        assert "Sending to URL 2 works again" in caplog.text


def test_tries_grow_apart_and_log_once_but_news_goes_at_once(monkeypatch, caplog):
    tries = []

    class Offline:
        running = False

        def __init__(self, _, tasks):
            self.tasks = tasks
            tries.append(now_s)

        def finish(self, _):
            return [Outcome(0, failure="no network")]

    monkeypatch.setattr("pondpower.daemon.notify.delivery.Job", Offline)
    kept = ledger.Ledger()
    delivery = Delivery(["json://127.0.0.1"], kept)
    for now_s in range(2000):
        kept.add(messages("news") if now_s in (0, 1900) else [])
        delivery.step(now_s)
    assert tries == [0, 11, 32, 73, 154, 315, 636, 1237, 1838, 1900]
    assert len(caplog.records) == 1


def test_only_the_newest_wait_and_a_spoilt_file_is_an_empty_one(tmp_path):
    kept = ledger.Ledger()
    kept.add(messages(*map(str, range(100))))
    kept.drop_delivered([])
    assert [entry.message.title for entry in kept.waiting] == list(map(str, range(70, 100)))
    (tmp_path / ledger.FILE_NAME).write_bytes(b"\0\xff")
    assert ledger.load(tmp_path) == ledger.Ledger()


def test_the_heartbeat_needs_new_readings_and_is_tried_sooner_after_a_failure():
    with Phone(404) as service:
        kept = ledger.Ledger()
        heartbeat = Heartbeat(service.web_url, kept)
        heartbeat.step(0, samples=0)
        wait_for(lambda: heartbeat.step(1, samples=1) or kept.failures)
        assert list(kept.failures.values()) == ["the service answered with HTTP status 404"]
        service.status = 200
        wait_for(lambda: heartbeat.step(61, samples=2) or not kept.failures)
        heartbeat.step(360, samples=3)
        heartbeat.step(5000, samples=3)
        assert service.calls == 2 and not heartbeat._job


def test_a_credential_is_preferred_unless_it_only_stands_in(tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "notify-urls").write_text("\ufeff# mine\r\n a://1 \n\nb://2\na://1\n")
    (tmp_path / "heartbeat-url").write_text("\n")
    assert read_urls(tmp_path / "etc/notify-urls") == ["a://1", "b://2"]
    with pytest.raises(ConfigError, match="etc/heartbeat-url: No such file"):
        read_urls(tmp_path / "etc/heartbeat-url")


def test_a_restart_repeats_nothing_and_a_missing_file_loses_nothing(tmp_path, caplog):
    config = load_config(write_config(tmp_path, '[notify]\nurls_file = "urls"'))

    def run(problems):
        notifier.Notifier(config, lambda: DaemonStatus(now=0, problems=problems)).close(30)

    run({"battery_low": "22 V"})
    assert "urls: No such file or directory. Run `pondpower setup`" in caplog.text
    with Phone() as phone:
        (tmp_path / "urls").write_text(phone.url)
        run({})  # as before the first look for it
        run({"battery_low": "21 V"})
    assert [message["message"][:5] for message in phone.messages] == ["22 V."]


def test_the_daemon_tells_of_a_problem_and_calls_the_heartbeat(make_daemon, tmp_path):
    sensor = 'kind = "simulated"\nmeasures = "net"\nspeed = 1000'
    more = '[alerts]\nbattery_low_v = 99\n[notify]\nurls_file = "urls"\nheartbeat_url_file = "beat"'
    with Phone() as phone:
        (tmp_path / "urls").write_text(phone.url)
        (tmp_path / "beat").write_text(phone.web_url)
        daemon = make_daemon(sensor=sensor, more=more).start()
        wait_for(lambda: phone.titles and phone.calls)
        assert daemon.stop() == 0
    assert phone.titles == ["pond: Battery low"] and not ledger.load(daemon.data_dir).waiting
    assert SECRET not in daemon.log
    assert not any(SECRET.encode() in path.read_bytes() for path in daemon.data_dir.rglob("*") if path.is_file())
