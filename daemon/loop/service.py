"""Starts the daemon's parts, and stops them in reverse."""

import logging
import signal
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from .. import control
from ..config import Config
from ..control import DaemonStatus, Request
from ..datadir import make_data_dir, sole_use
from ..learning import model_history, registry
from ..mqtt.discovery import discovery
from ..mqtt.link import Link, client_id
from ..mqtt.topics import Topics
from ..store.database import Database
from ..version import VERSION
from . import systemd
from .command_handler import CommandHandler
from .housekeeping import Housekeeping
from .learner import Learner
from .notifier import Notifier
from .outbox import Outbox
from .publisher import Publisher
from .sampling import Loop
from .writer import Writer

log = logging.getLogger(__name__)

CLOSE_S = 5.0
RECORDING_CLOSE_S = 30.0  # a recording ends long before its flips are all sent


class Service:
    def __init__(self, config: Config, config_path: Path) -> None:
        self._config, self._config_path = config, config_path
        self._link = Link(config.mqtt, Topics.of(config), client_id(config)) if config.mqtt else None
        self._publisher = Publisher(self._link)
        outbox = Outbox(self._link) if self._link else None
        self._writer = Writer(config.data_dir, outbox, Housekeeping(config, self._publisher, self._refresh))
        self._loop: Loop | None = None
        self._registry_change = model_history.last_change(config.data_dir)
        self._listening, self._reachable = threading.Lock(), False

    def run(self) -> None:
        """Until SIGTERM, SIGINT or the end of a recording."""
        config, data_dir = self._config, self._config.data_dir
        systemd.log_to_journal()
        make_data_dir(data_dir)
        with ExitStack() as stack:
            stack.enter_context(sole_use(data_dir, f"another pondpower is already running on {data_dir}"))
            model, problem = registry.in_use(data_dir)
            loop = Loop(config, model, self._writer, self._publisher)
            loop.use(model, problem)
            self._loop = loop
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: setattr(loop, "stopping", True))
            if self._link:
                self._connect(self._link, loop)
                stack.callback(self._link.close)
            if config.notify.files:
                notifier = Notifier(config, loop.monitor.status)
                stack.callback(lambda: notifier.close(_close_s(loop)))
            stack.callback(self._finish, loop)
            self._writer.schedule(loop.feedback.follow_labels)  # any that were given while it was stopped
            stack.callback(Learner(self._config_path, self._writer.housekeeping, loop).close)
            self._listen(loop)
            log.info("Watching %s with model %s", config.sensor.kind, model.id)
            systemd.notify("READY=1")
            loop.run()

    def _connect(self, link: Link, loop: Loop) -> None:
        config = self._config
        CommandHandler(link, self._config_path, loop)
        if config.truth:
            link.listeners[config.truth.topic] = loop.feedback.hear_truth
        link.start()

    def _send_discovery(self) -> None:
        """After housekeeping, which knows whether the page was given watts or a tariff. Only a change is sent."""
        config, link, findings = self._config, self._link, self._writer.housekeeping.findings
        if link and config.mqtt and config.mqtt.discovery:
            link.retain(link.topics.discovery, discovery(config, VERSION, findings.has_watts, findings.has_tariff))

    def _listen(self, loop: Loop) -> None:
        """A read-only disk takes no socket, so this is tried again with each housekeeping."""
        with suppress(OSError), self._listening:
            if not self._reachable:
                control.serve_requests(self._config.data_dir, lambda request: self._answer(loop, request))
                self._reachable = True

    def _answer(self, loop: Loop, request: Request) -> DaemonStatus:
        done = threading.Event()

        def refresh(db: Database | None) -> None:
            if request == Request.REFRESH:
                loop.feedback.follow_labels(db)
            self._refresh()
            done.set()

        schedule = loop.recorder.after_flush if request == Request.FLUSH else self._writer.schedule
        if request == Request.CHECK:
            self._writer.check_integrity()
        elif request == Request.DISMISS:
            loop.feedback.dismiss_stop()
        elif request != Request.STATUS and schedule(refresh):
            done.wait(control.WAIT_S / 2)
        return loop.monitor.status()

    def _refresh(self) -> None:
        """On the writer's thread: take up a new model, and pass on what the store says."""
        self._send_discovery()
        if loop := self._loop:
            change = model_history.last_change(self._config.data_dir)
            if change != self._registry_change or loop.model_problem:
                self._registry_change = change
                loop.use(*registry.in_use(self._config.data_dir))
            loop.monitor.check()
            self._listen(loop)

    def _finish(self, loop: Loop) -> None:
        systemd.notify("STOPPING=1")
        loop.sampler.close()
        loop.recorder.after_flush(lambda _: None)
        self._writer.close(_close_s(loop))
        if self._writer.backlog.weight and (failure := self._writer.failure):
            log.error("The last readings are lost, since %s", failure)


def _close_s(loop: Loop) -> float:
    """For how long what is still unsent may hold up the exit."""
    return RECORDING_CLOSE_S if loop.sampler.finished else CLOSE_S
