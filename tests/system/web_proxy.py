"""A proxy on loopback in front of the page, which can be slow, or answer 503 as one does when the Pi is away."""

import http.client
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.upstream, self.url = upstream, f"http://127.0.0.1:{self.server_port}/"
        self.latency_s, self.failing, self.posts = 0, False, []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Forwarder(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with (
            suppress(OSError, http.client.HTTPException),
            closing(http.client.HTTPConnection(self.server.upstream)) as pi,
        ):
            if self.server.failing:
                return self.send_error(503)
            pi.request(self.command, self.path, body, dict(self.headers))
            reply = pi.getresponse()
            time.sleep(self.server.latency_s)  # on the way back, so the Pi has acted and the phone does not know yet
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name not in ("Connection", "Transfer-Encoding"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())
        return None

    def do_POST(self):
        self.server.posts.append(self.path)
        self.do_GET()

    def log_message(self, *_):
        pass
