"""What `setup` asks about notifications. A URL is a password, so it is typed unseen and goes in a private file."""

from typing import NamedTuple

import click

from ...drivers.errors import ConfigError, InputError
from ..notify.messages import Message, trial_message
from ..notify.urls import HEARTBEAT_CREDENTIAL, URLS_CREDENTIAL, only_web_url
from .config_file import Keys
from .interview import say
from .notify_checks import try_heartbeat, try_urls

URLS_KEY, HEARTBEAT_KEY = "notify.urls_file", "notify.heartbeat_url_file"


class NewUrls(NamedTuple):
    """What is empty stays as it was."""

    messages: list[str]
    heartbeat: list[str]


def refuse_bad_urls(given: NewUrls) -> None:
    for finding in try_urls(given.messages, []) if given.messages else []:
        if finding.level == "FAIL":
            raise InputError(f"--notify-urls-file: {finding.text}")
    if given.heartbeat:
        only_web_url(given.heartbeat, "--heartbeat-url-file")


def about_notifications(keys: Keys, given: NewUrls, prompting: bool) -> dict[str, list[str]]:
    """Changes `keys`, and returns the URLs to store, by the name of their file."""
    urls = given.messages or (_ask_for_urls(keys) if prompting else [])
    heartbeat = given.heartbeat or (_ask_for_heartbeat(keys) if prompting else [])
    files = {}
    for key, name, lines in ((URLS_KEY, URLS_CREDENTIAL, urls), (HEARTBEAT_KEY, HEARTBEAT_CREDENTIAL, heartbeat)):
        if lines:
            keys[key], files[name] = name, lines
    return files


def _ask_for_urls(keys: Keys) -> list[str]:
    if not click.confirm("Send problems to your phone or email?", URLS_KEY in keys, err=True):
        keys.pop(URLS_KEY, None)
        return []
    say("Paste an Apprise URL, such as ntfys://ntfy.sh/YOUR-SECRET-TOPIC. It will not be shown.")
    urls: list[str] = []
    question = "URL (Enter keeps the ones you have)" if URLS_KEY in keys else "URL (Enter skips)"
    while url := _unseen("Another URL (Enter goes on)" if urls else question):
        if not _passes(url, []):
            continue
        test = click.confirm("Send it a test?", True, err=True)
        if not test or _passes(url, [trial_message(keys.get("name", "pond"))]) or _keep_anyway():
            urls.append(url)
    return urls


def _passes(url: str, messages: list[Message]) -> bool:
    (finding,) = try_urls([url], messages, numbered=False)
    say(finding.line())
    return finding.level != "FAIL"


def _ask_for_heartbeat(keys: Keys) -> list[str]:
    question = "Call a heartbeat URL, so that an outside service can notice a dead Pi?"
    if not click.confirm(question, HEARTBEAT_KEY in keys, err=True):
        keys.pop(HEARTBEAT_KEY, None)
        return []
    while url := _unseen(f"Its URL, unseen (Enter {'keeps the one you have' if HEARTBEAT_KEY in keys else 'skips'})"):
        try:
            finding = try_heartbeat(only_web_url([url], "The answer"))
        except ConfigError as error:
            say(str(error))
            continue
        say(finding.line())
        if finding.level == "ok" or _keep_anyway():
            return [url]
    return []


def _unseen(question: str) -> str:
    return str(click.prompt(question, "", hide_input=True, show_default=False, err=True)).strip()


def _keep_anyway() -> bool:
    return click.confirm("Keep it all the same?", False, err=True)
