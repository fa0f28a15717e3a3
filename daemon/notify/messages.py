"""What the owner is told of each problem, and when. One that keeps coming back is told less and less."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import Literal

from msgspec import Struct

from ...drivers.durations import HOUR_S
from ..problems import title_of
from ..times import duration

QUIET_S = 6 * HOUR_S  # a problem that returns sooner is flapping, and a new cause is told no sooner
LONGEST_HOLD_S = 8 * HOUR_S


class Message(Struct):
    title: str
    body: str
    kind: Literal["warning", "success", "info"]  # Apprise's words, for an icon or a colour


class Told(Struct):
    """The owner's last news of one problem."""

    raised: bool
    at_s: float
    causes: list[str]  # all that were told since it was raised
    returns: int = 0  # how often in a row it came back soon after it had cleared
    gone_s: float | None = None  # since when it has been absent, while that is not yet told

    @property
    def hold_s(self) -> float:
        """For how long it must stay away before it is called cleared."""
        return min(HOUR_S * 2 ** (self.returns - 1), LONGEST_HOLD_S) if self.returns else 0


def news(
    pond: str,
    told: dict[str, Told],
    problems: dict[str, str],
    now_s: float,
    may_clear: bool,
    dismissed: Collection[str] = (),
) -> list[Message]:
    """The messages that bring `told` up to date, which is changed to match."""
    found = [_while_present(pond, told, name, evidence, now_s) for name, evidence in problems.items()]
    if may_clear:
        absent = [name for name in told if name not in problems]
        found += [_while_absent(pond, told[name], name, now_s, name in dismissed) for name in absent]
    return [message for message in found if message]


def trial_message(pond: str) -> Message:
    return Message(f"{pond}: a test", "This is how pondpower will tell you of a problem. Nothing is wrong.", "info")


def _while_present(pond: str, told: dict[str, Told], name: str, evidence: str, now_s: float) -> Message | None:
    last, cause = told.get(name), re.sub(r"[-+]?[\d.]+", "", evidence)  # new figures are no new cause
    lately = last is not None and abs(now_s - last.at_s) < QUIET_S
    body = f"{_sentence(evidence)} Noticed on {_when(now_s)}."
    if last and last.raised:
        last.gone_s = None
        if lately or cause in last.causes:
            return None
        last.at_s, last.causes = now_s, [*last.causes, cause]
    else:
        told[name] = last = Told(True, now_s, [cause], last.returns + 1 if last and lately else 0)
        if last.returns:
            body += f" It comes and goes, so you will next hear when it has stayed away for {duration(last.hold_s)}."
    return Message(f"{pond}: {title_of(name)}", body, "warning")


def _while_absent(pond: str, last: Told, name: str, now_s: float, dismissed: bool) -> Message | None:
    if not last.raised:
        return None
    gone_s = last.gone_s = now_s if last.gone_s is None else min(last.gone_s, now_s)  # the clock may step back
    if now_s - gone_s < last.hold_s:
        return None
    last.raised, last.at_s, last.gone_s = False, now_s, None
    if dismissed:
        body = f"This warning was dismissed on {_when(gone_s)}. The pump has not been seen to run since."
        return Message(f"{pond}: {title_of(name)} (dismissed)", body, "info")
    return Message(f"{pond}: {title_of(name)} (cleared)", f"This problem cleared on {_when(gone_s)}.", "success")


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith(('.', '?')) else '.'}"


def _when(time_s: float) -> str:
    """A message may arrive long after it was written."""
    return datetime.fromtimestamp(time_s).strftime("%a %d %b at %H:%M")
