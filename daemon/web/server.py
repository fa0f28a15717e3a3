"""Serves the app with waitress."""

import logging
import signal
import socket
import sys
from pathlib import Path

from waitress.server import create_server

from ...drivers.errors import ConfigError, PondpowerError
from ..config import Config
from .api import MAX_DOWNLOADS
from .app import MAX_BODY_BYTES, create_app
from .token import read_token

log = logging.getLogger(__name__)

THREADS = MAX_DOWNLOADS + 4
STALLED_S = 120  # a download that has not moved for this long is dropped
BUFFER_BYTES = 512 * 1024  # a slow download waits here, well before waitress would spool it to the SD card


def serve(config: Config, config_path: Path) -> None:
    """Until SIGTERM or Ctrl-C."""
    read_token(config.data_dir)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a browser's requests always come in bursts
    try:
        server = create_server(
            create_app(config, config_path),
            listen=config.web.listen,
            threads=THREADS,
            ident="pondpower",
            max_request_body_size=4 * MAX_BODY_BYTES,
            max_request_header_size=4 * MAX_BODY_BYTES,
            outbuf_high_watermark=BUFFER_BYTES,
            outbuf_overflow=16 * BUFFER_BYTES,
        )
    except ValueError as error:
        raise ConfigError(f"`web.listen`: {config.web.listen} is not an address of this machine") from error
    except OSError as error:
        raise PondpowerError(f"cannot listen on {config.web.listen}: {error.strerror}. See `web.listen`") from error
    if sys.platform == "linux":
        stalled = (socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALLED_S * 1000)
        server.adj.socket_options = [*server.adj.socket_options, stalled]
    log.info("Serving %s. `pondpower login` prints the way in", config.web.page_url())
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server.run()
