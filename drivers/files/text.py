"""A file, gzipped or not, as pieces of text that end with a row. The size limits are here."""

import gzip
import io
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..errors import InputError

MAX_FILE_BYTES = 32 << 30  # over ten years of the samples export at 1 Hz
MAX_LINE_CHARS = 1 << 16
MAX_EXPANSION = 200  # gzip shrinks even a log of one repeated reading by less, because its times differ
PIECE_CHARS = 1 << 19
TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES >> 30} GiB. Split it"


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """The file itself or, for a pipe, a copy: dates and entities can need a second look."""
    if not path.is_fifo():
        yield path
        return
    with path.open("rb") as pipe, tempfile.NamedTemporaryFile() as copy:
        while copy.tell() <= MAX_FILE_BYTES and (data := pipe.read(PIECE_CHARS)):
            copy.write(data)
        copy.flush()
        yield Path(copy.name)


def pieces(path: Path, encoding: str) -> Generator[tuple[int, list[str]], None, None]:
    """Yield the number of a line, from 1, and the lines from there on, without their endings."""
    with path.open("rb") as raw:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(TOO_LARGE)
        binary = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            with io.TextIOWrapper(binary, encoding, errors="replace") as text:
                yield from _split(text, raw.tell)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"damaged gzip data: {error}") from error
        except (LookupError, UnicodeError) as error:
            raise InputError(f"cannot be read with --encoding {encoding}: {error}") from error


def _split(text: TextIO, bytes_read: Callable[[], int]) -> Iterator[tuple[int, list[str]]]:
    row, chars = 1, 0
    while piece := text.read(PIECE_CHARS):
        piece += _rest_of_row(text, piece.count('"'))
        if row == 1 and "\0" in piece[:64]:
            raise InputError("not UTF-8 text. Save it as CSV in UTF-8, or give --encoding, such as utf-16")
        chars += len(piece)
        if chars > MAX_FILE_BYTES:
            raise InputError(TOO_LARGE)
        if chars > MAX_EXPANSION * bytes_read() + 2 * PIECE_CHARS:
            raise InputError(f"unpacks to over {MAX_EXPANSION} times its size, which no log does")
        lines = piece.replace("\0", "").removesuffix("\n").split("\n")  # a power cut leaves NULs in a log
        if max(map(len, lines)) > MAX_LINE_CHARS:
            longest = lines.index(max(lines, key=len))
            raise InputError(f"row {row + longest} is longer than the limit of {MAX_LINE_CHARS} characters")
        yield row, lines
        row += len(lines)


def _rest_of_row(text: TextIO, quotes: int) -> str:
    """Read to the end of a line that is outside quotes, since a quoted note can hold line breaks."""
    rest = ""
    while len(rest) <= MAX_LINE_CHARS and (line := text.readline(MAX_LINE_CHARS + 1)):
        rest += line
        quotes += line.count('"')
        if quotes % 2 == 0:
            break
    return rest
