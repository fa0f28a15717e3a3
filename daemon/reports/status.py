"""One answer to "how is it doing?", for the command line, the page and Prometheus."""

from ...drivers.errors import StoreError
from ..config import Config
from ..control import Status, ask_daemon, is_held
from ..labelling import review
from ..store import flips, thinning
from ..store.database import open_store, read_note
from ..store.drafts import CHECKPOINT


def status(config: Config) -> Status:
    """The running daemon's own account, with figures from the store. Every key is always there."""
    live = ask_daemon(config.data_dir)
    stopped: Status = {
        **dict.fromkeys(
            ("now", "since", "timestamp", "voltage", "current", "power", "probability", "confidence", "model")
        ),
        "source": "unknown",
        "sensor": "not read",
        "broker": "not connected" if config.mqtt else "not configured",
        "samples": 0,
        "dropped": 0,
        "samples_lost": 0,
        "uncommitted_s": 0,
        "problems": {},
    }
    stored: Status = dict.fromkeys(("last_flip", "flips_unsent", "awaiting_review", "database_bytes"))
    try:
        with open_store(config.data_dir) as db:
            last = flips.last(db)
            stopped["model"] = (read_note(db, CHECKPOINT) or {}).get("model")
            stored = {
                "last_flip": last[0].public() if last else None,
                "flips_unsent": flips.count_unsent(db),
                "awaiting_review": review.count_waiting(db),
                "database_bytes": thinning.size_bytes(db),
            }
    except StoreError as error:  # the time when a status is most wanted
        (live or stopped)["problems"].setdefault("storage", str(error))
    return {
        "name": config.name,
        "running": live is not None or is_held(config.data_dir),
        **stopped,
        **(live or {}),
        **stored,
    }
