"""Whether the owner would be told: the files of `[notify]`, their URLs and, on request, a real message."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...drivers.errors import ConfigError
from ..config import Config
from ..notify import ledger
from ..notify.job import Job, Outcome, Task
from ..notify.messages import Message, trial_message
from ..notify.urls import CREDENTIALS, fingerprint, read_heartbeat_url, read_urls
from .checks import Finding

URL_FIX = "Check it against Apprise's page for that service"
SEND_FIX = "Check the network and the URL"


def check_notify(config: Config, send_test: bool) -> Iterator[Finding]:
    """Nothing is sent unless `send_test`."""
    settings, kept = config.notify, ledger.load(config.data_dir)
    if send_test and not settings.files:
        yield Finding("FAIL", "notify", "there is nowhere to send a test. `pondpower setup` asks where")
    for path in settings.files:
        yield from _check_file(path)
    try:
        if settings.urls_file:
            urls = read_urls(settings.urls_file)
            yield from try_urls(urls, [trial_message(config.name)] if send_test else [])
            yield from _check_backlog(urls, kept)
    except ConfigError as error:
        yield _unusable(error)
    try:
        if settings.heartbeat_url_file:
            url = read_heartbeat_url(settings.heartbeat_url_file)
            yield try_heartbeat(url) if send_test else _last_heartbeat(url, kept)
    except ConfigError as error:
        yield _unusable(error)


def try_urls(urls: list[str], messages: list[Message], numbered: bool = True) -> Iterator[Finding]:
    """With no messages, they are only parsed."""
    for outcome in Job("sender", [Task(url, messages) for url in urls]).finish():
        yield _judge(outcome, f"URL {outcome.index + 1}" if numbered else "the URL")


def try_heartbeat(url: str) -> Finding:
    (outcome,) = Job("heartbeat", [Task(url)]).finish()
    if outcome.failure:
        return Finding("FAIL", "notify", f"the heartbeat failed: {outcome.failure}. {SEND_FIX}")
    return Finding("ok", "notify", "the heartbeat's service took a call")


def _judge(outcome: Outcome, which: str) -> Finding:
    which += f" ({outcome.service})" if outcome.service else ""
    if outcome.failure:
        return Finding("FAIL", "notify", f"{which}: {outcome.failure}. {SEND_FIX if outcome.service else URL_FIX}")
    text = f"{which} took a test message" if outcome.sent else f"{which} is well formed"
    if outcome.recipients > 1:
        risk = "If one of them fails, the others get the message again, so give each a URL of its own"
        return Finding("warn", "notify", f"{text}, but has {outcome.recipients} recipients. {risk}")
    return Finding("ok", "notify", text)


def _check_file(path: Path) -> Iterator[Finding]:
    """Under sudo it was read as root, which the service is not."""
    with suppress(OSError):  # reading it says why
        if path.stat().st_mode & 0o004:
            yield Finding("warn", "notify", f"every user can read {path}. Run: sudo chmod o-r {path}")
        if path.name not in CREDENTIALS and not os.access(path, os.R_OK):
            yield Finding("FAIL", "notify", f"the service cannot read {path}. Give its URLs to `sudo pondpower setup`")


def _check_backlog(urls: list[str], kept: ledger.Ledger) -> Iterator[Finding]:
    for number, url in enumerate(urls, 1):
        if (failure := kept.failures.get(fingerprint(url))) and (count := len(kept.owed_to(url))):
            waiting = "1 message waits" if count == 1 else f"{count} messages wait"
            yield Finding("warn", "notify", f"{waiting} for URL {number}. At the last try, {failure}")


def _last_heartbeat(url: str, kept: ledger.Ledger) -> Finding:
    if failure := kept.failures.get(fingerprint(url)):
        return Finding("warn", "notify", f"the last heartbeat failed: {failure}. {SEND_FIX}")
    return Finding("ok", "notify", "the heartbeat has its URL")


def _unusable(error: ConfigError) -> Finding:
    return Finding("FAIL", "notify", f"{error}. Run: sudo pondpower setup")
