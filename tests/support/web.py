"""A web server on loopback whose replies a test scripts."""

import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def reply(status=200, body=b"", **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return send


def stall(handler):
    reply(body=b"x", Content_Length=100)(handler)
    handler.wfile.flush()
    handler.rfile.read(1)  # until the client gives up


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        with suppress(ConnectionError):
            self.server.replies[min(len(self.server.requests), len(self.server.replies)) - 1](self)

    def log_message(self, *_arguments):
        pass


@contextmanager
def serving(*replies, certificate=None):
    """Gives the replies in turn, the last one for ever. The server has `url` and `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.replies, server.requests = replies, []
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
