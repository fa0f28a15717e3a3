"""A text file, gzipped or not, in pieces that end with a row. The limits on its size are here."""

import gzip
import io
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import TextIO

from ..errors import InputError

MAX_FILE_BYTES = 32 << 30  # over ten years of the samples export at 1 Hz
MAX_LINE_CHARS = 1 << 16
MAX_COLUMNS = 1000
MAX_EXPANSION = 200  # gzip shrinks even a log of one repeated reading by less, because its times differ
PIECE_CHARS = 1 << 20
TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Split it"


def copy_pipe(path: Path, copy: Path) -> Path:
    """A pipe can be read only once, and the header, dates and entities each need a look of their own."""
    with path.open("rb") as pipe, copy.open("wb") as file:
        while file.tell() <= MAX_FILE_BYTES and (data := pipe.read(PIECE_CHARS)):
            file.write(data)
    return copy


def pieces(path: Path, encoding: str) -> Generator[tuple[range, str], None, None]:
    """Yield the numbers of some lines, from 1, and their text."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(TOO_LARGE)
    row, chars = 1, 0
    try:
        with path.open("rb") as raw:
            binary = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            with io.TextIOWrapper(binary, encoding, errors="replace") as file:
                while text := file.read(PIECE_CHARS):
                    text += _rest_of_row(file, text)
                    chars += len(text)
                    if chars > MAX_FILE_BYTES:
                        raise InputError(TOO_LARGE)
                    if chars > MAX_EXPANSION * raw.tell() + 2 * PIECE_CHARS:
                        raise InputError(f"unpacks to over {MAX_EXPANSION} times its size, which no log does")
                    if row == 1 and text[:64].count("\0") > 1:
                        raise InputError("not UTF-8 text. Save it as CSV in UTF-8, or give --encoding, such as utf-16")
                    text = text.replace("\0", "").removesuffix("\n") + "\n"  # a power cut leaves NULs in a log
                    _check_line_lengths(row, text)
                    rows = range(row, row := row + text.count("\n"))
                    yield rows, text
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"damaged gzip data: {error}") from error
    except (LookupError, UnicodeError) as error:
        raise InputError(f"cannot be read with --encoding {encoding}: {error}") from error


def _rest_of_row(file: TextIO, text: str) -> str:
    """Read to the end of a line that is outside quotes, since a quoted note can hold line breaks."""
    rest, quotes = "", text.count('"') if '"' in text else 0
    while len(rest) <= MAX_LINE_CHARS and (line := file.readline(MAX_LINE_CHARS + 1)):
        rest += line
        quotes += line.count('"')
        if quotes % 2 == 0:
            break
    return rest


def _check_line_lengths(first_row: int, text: str) -> None:
    start = 0
    while start < len(text):
        if (end := text.rfind("\n", start, start + MAX_LINE_CHARS + 1)) < 0:
            row = first_row + text.count("\n", 0, start)
            raise InputError(f"row {row} is longer than the limit of {MAX_LINE_CHARS} characters")
        start = end + 1
