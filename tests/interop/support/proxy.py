"""A loopback proxy that sees, and can lose, the replies of a server that the test started."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from support.aws_model import reply_faults


@dataclass(frozen=True)
class Exchange:
    action: str
    status: int
    reply: bytes


@dataclass(frozen=True)
class Proxy:
    url: str
    exchanges: list[Exchange]


@contextmanager
def proxy(port: int, lose: Callable[[Exchange], bool] = lambda _: False) -> Iterator[Proxy]:
    """Forwards Query requests to 127.0.0.1:port, and at the end holds every reply against botocore's model.

    Where `lose` says so, the server's reply is dropped and the client's connection is closed.
    """
    exchanges: list[Exchange] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as upstream:
                upstream.request("POST", self.path, body, dict(self.headers))
                response = upstream.getresponse()
                exchange = Exchange(parse_qs(body.decode())["Action"][0], response.status, response.read())
            exchanges.append(exchange)
            if lose(exchange):
                return
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in ("connection", "server"):
                    self.send_header(name, value)
            self.send_header("Server", "proxy")  # as nginx does
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(exchange.reply)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Proxy(f"http://127.0.0.1:{listener.server_port}", exchanges)
        finally:
            listener.shutdown()
    faults = [fault for seen in exchanges for fault in reply_faults(seen.action, seen.status, seen.reply)]
    assert not faults, faults
