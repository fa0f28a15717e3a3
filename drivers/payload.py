"""Numbers in the text that a device sends, plain or in JSON. Whatever is wrong raises ValueError."""

import json
import re

# Narrower than float(), which takes "nan", "1e999" and "1_0".
NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?")
QUOTED_BYTES = 60


def quoted(text: bytes) -> str:
    """The start of what a device sent, safe for a terminal or a log."""
    return repr(text[:QUOTED_BYTES])[1:] + ("..." if len(text) > QUOTED_BYTES else "")


def plain_number(text: bytes) -> float:
    if not NUMBER.fullmatch(text.strip()):
        raise ValueError(f"{quoted(text)} is not a number")
    return float(text)


def json_number(text: bytes, key: str) -> float:
    return plain_number(json_text(text, key))


def json_text(text: bytes, key: str) -> bytes:
    """`key` may step into objects and lists, as in "INA226-1.Voltage" or "cells.0"."""
    try:
        value = json.loads(text.decode(), parse_int=float)
    except (ValueError, RecursionError):
        raise ValueError(f"{quoted(text)} is not JSON") from None
    for step in [key] if isinstance(value, dict) and key in value else key.split("."):
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if not isinstance(value, dict) or step not in value:
            raise ValueError(f"no key `{key}` in {quoted(text)}")
        value = value[step]
    return value.encode(errors="replace") if isinstance(value, str) else json.dumps(value).removesuffix(".0").encode()
