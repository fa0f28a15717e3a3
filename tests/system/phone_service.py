"""Runs in the container: a notification service on loopback, which writes what it gets to /run/told."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with Path("/run/told").open("ab") as told:
            told.write((self.rfile.read(int(self.headers.get("Content-Length", 0))) or b"heartbeat") + b"\n")
        self.send_response(200)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


HTTPServer(("127.0.0.1", 8099), Handler).serve_forever()
