"""What the owner can say of a flip. It stands apart from the store, so that `--help` and MQTT can name the choices."""

from typing import Literal, get_args

# wrong: it stayed as it was. already: it was in the new state before. moved: it switched at another time.
# stopped: the pump was not running from then on.
Verdict = Literal["right", "wrong", "already", "moved", "stopped", "unsure"]
VERDICTS = get_args(Verdict)
