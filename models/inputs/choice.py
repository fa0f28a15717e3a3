"""The inputs that new models are given. Adding one here breaks no stored model, since each lists its own."""

from .groups import GROUPS
from .stream import LATER, Names, names_in

HINDSIGHT_ONLY = ("last_steps", "bounds", "deep_drain")  # too little help live, for what they add to each step
LATER_GROUPS = ("large", "steps", "lone_rise", "trends", "unrest", "ripple", "stillness", "last_drain", *HINDSIGHT_ONLY)


def live_inputs() -> Names:
    return names_in(*(group for group in GROUPS if group not in HINDSIGHT_ONLY))


def hindsight_inputs() -> Names:
    earlier = names_in(*(group for group in GROUPS if group != "labelled_switches"))
    return (*earlier, *(LATER + name for name in names_in(*LATER_GROUPS)))
