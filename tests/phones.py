"""A stand-in on loopback for a notification service, or for a heartbeat's."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "carp-7f3a"


class Phone:
    def __init__(self, status=200):
        self.status, self.messages, self.calls = status, [], 0
        self.answering = threading.Event()
        self.answering.set()
        phone = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                phone.calls += 1
                self.answer()

            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                phone.answering.wait()
                if phone.status == 200:
                    phone.messages.append(message)
                self.answer()

            def answer(self):
                self.send_response(phone.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # a sender that was cut short
        self.url, self.web_url = (f"{to}://127.0.0.1:{self._server.server_port}/{SECRET}" for to in ("json", "http"))
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    @property
    def titles(self):
        return [message["title"] for message in self.messages]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
