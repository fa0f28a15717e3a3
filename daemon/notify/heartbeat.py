"""The process that calls the heartbeat URL. It runs often, so it does without Apprise."""

import ssl
from collections.abc import Iterator
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from ..version import VERSION
from .job import Outcome, Task, serve

TIMEOUT_S = 20


def call(index: int, task: Task) -> Iterator[Outcome]:
    try:
        urlopen(Request(task.url, headers={"User-Agent": f"pondpower/{VERSION}"}), timeout=TIMEOUT_S).close()
    except (OSError, HTTPException, ValueError) as error:
        yield Outcome(index, failure=_cause(error))
    else:
        yield Outcome(index, failure=None)


def _cause(error: Exception) -> str:
    if isinstance(error, HTTPError):
        return f"the service answered with HTTP status {error.code}"
    if isinstance(error, URLError) and isinstance(error.reason, ssl.SSLCertVerificationError):
        return "the service's certificate is not trusted"
    return "the service could not be reached"


if __name__ == "__main__":
    serve(call)
