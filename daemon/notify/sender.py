"""The process that sends through Apprise. With no messages, it only says whether it understands a URL."""

import re
from collections.abc import Iterator

import apprise

from .job import Outcome, Task, serve

NOT_UNDERSTOOD = "Apprise does not understand it"


def send(index: int, task: Task) -> Iterator[Outcome]:
    service, client = apprise.Apprise.instantiate(task.url), apprise.Apprise()
    if service is None or not client.add(service):
        yield Outcome(index, failure=NOT_UNDERSTOOD)
        return
    outcome = Outcome(index, service=str(service.service_name), recipients=len(service))
    for message in task.messages:
        result = client.notify(message.body, message.title, message.kind, body_format="text")
        if not result:
            outcome.failure = _cause(" ".join(entry.message for entry in result.logs()))
            break
        outcome.sent += 1
        yield outcome
    else:
        outcome.failure = None
    yield outcome


def _cause(logged: str) -> str:
    if status := re.search(r"error=([1-5]\d\d)\b", logged):
        return f"the service answered with HTTP status {status[1]}"
    if "connection error" in logged.lower():
        return "the service could not be reached or logged in to"
    return "the service did not take the message"


if __name__ == "__main__":
    serve(send)
