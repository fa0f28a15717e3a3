"""The JSON accepted on the command topic."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ...drivers.errors import InputError
from ..labelling.verdict import Verdict

MAX_COMMAND_BYTES = 2048

Id = Annotated[int, Meta(ge=1, le=2**53)]


class Tagged(Struct, tag_field="action", tag=str.lower, forbid_unknown_fields=True, frozen=True):
    pass


class Label(Tagged, frozen=True):
    """The pump is on this source now."""

    state: Literal["battery", "grid"]
    note: str = ""


class Answer(Tagged, frozen=True):
    id: Id
    verdict: Verdict
    at: str | None = None  # with `moved`
    note: str = ""


class Undo(Tagged, frozen=True):
    id: Id | None = None


class Retrain(Tagged, frozen=True):
    pass


class Dismiss(Tagged, frozen=True):
    """The warning that the pump may be stopped."""


Command = Label | Answer | Undo | Retrain | Dismiss


def parse_command(payload: bytes, retained: bool) -> Command:
    if retained:
        raise InputError("a retained command is refused, since it would run again at every reconnect")
    if len(payload) > MAX_COMMAND_BYTES:
        raise InputError(f"a command may have {MAX_COMMAND_BYTES} bytes at most")
    try:
        command: Command = msgspec.json.decode(payload, type=Command, strict=False)  # templates quote their numbers
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"not a command: {str(error)[:200]}") from error
    return command
