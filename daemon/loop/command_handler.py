"""Carries out what arrives on the command topic, and reports on the result topic."""

from pathlib import Path

from ...drivers.errors import InputError, PondpowerError, StoreError
from ...drivers.reading import State
from ..labelling import answers, present
from ..learning.retrainer import Retrainer
from ..mqtt import commands
from ..mqtt.link import Link
from ..problems import DISMISSED, NOT_RAISED
from ..store import flips, undo
from ..store.database import Database, DatabaseError
from .sampling import Loop

ORIGIN = "mqtt"


class CommandHandler:
    def __init__(self, link: Link, config_path: Path, loop: Loop) -> None:
        self._link, self._loop = link, loop
        self._retrainer = Retrainer(config_path, self._report)
        link.listeners[link.topics.command] = self._receive

    def _receive(self, payload: bytes, retained: bool) -> None:
        if not payload:  # someone clearing a retained command
            return
        now_s = self._loop.clock.now()
        try:
            command = commands.parse_command(payload, retained)
            if isinstance(command, commands.Retrain):
                self._report(True, "Retraining" if self._retrainer.start() else "Already retraining")
            elif isinstance(command, commands.Dismiss):
                self._report(True, DISMISSED if self._loop.feedback.dismiss_stop() else NOT_RAISED)
            elif not self._loop.recorder.after_flush(lambda db: self._carry_out(db, command, now_s)):
                raise InputError("too many commands at once")
        except InputError as error:
            self._report(False, str(error))

    def _carry_out(self, db: Database | None, command: commands.Command, now_s: float) -> None:
        try:
            if not db:
                raise StoreError("the store is failing, so nothing was labelled")
            receipt = _label(db, command, now_s)
            self._loop.feedback.follow_labels(db)
            if isinstance(command, commands.Label):
                receipt += f". {present.outcome(command.state, self._loop.monitor.status().source)}"
            self._report(True, receipt)
        except (PondpowerError, DatabaseError) as error:
            self._report(False, str(error))

    def _report(self, ok: bool, message: str) -> None:
        self._link.send(self._link.topics.result, {"ok": ok, "message": message})


def _label(db: Database, command: commands.Command, now_s: float) -> str:
    if isinstance(command, commands.Label):
        label = answers.label_now(db, ORIGIN, State[command.state.upper()], now_s, command.note)
    elif isinstance(command, commands.Answer):
        at_s = answers.time_near(command.at, flips.get(db, command.id).time_s, now_s) if command.at else None
        label = answers.answer_flip(db, ORIGIN, command.id, command.verdict, at_s, command.note)
    else:
        label = undo.take_back(db, ORIGIN, getattr(command, "id", None))
    return label.receipt()
