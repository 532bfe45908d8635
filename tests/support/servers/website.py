"""A web site on loopback whose every reply a test chooses."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROSE = (
    "Sourdough rises because wild yeast and lactic bacteria feed on the sugars in flour. "
    "A starter kept at 24 degrees doubles in about six hours, and slows down in the fridge. "
    "Bakers judge it by its smell and its bubbles rather than by the clock on the wall."
)


def article(title="Sourdough", text=PROSE, after=""):
    return (
        f"<!doctype html><html><head><title>{title}</title></head><body>"
        f"<article><h1>{title}</h1><p>{text}</p></article>{after}</body></html>"
    )


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.requests.append(self)
        route = site.routes.get(self.path) or site.routes.get(self.path.partition("?")[0])
        # A client that has had enough hangs up.
        with suppress(OSError):
            (route or site.otherwise)(self)

    do_POST = do_GET

    def reply(self, body="", status=200, **headers):
        data = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        headers = {
            "content_type": "text/html; charset=utf-8",
            "content_length": len(data),
        } | headers
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Website:
    """`routes` maps a path to a function of the request's `Handler`."""

    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.routes = {}
        self.otherwise = lambda request: request.reply("Not found", 404)
        self.requests = []

    def serve(self, path, body="", status=200, **headers):
        """Headers are keywords, as in `retry_after="7"`. Returns the page's URL."""
        self.routes[path] = lambda request: request.reply(body, status, **headers)
        return self.url + path

    @property
    def paths(self):
        return [request.path for request in self.requests]


@contextmanager
def website(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.site = Website(server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server.site
        finally:
            server.shutdown()
