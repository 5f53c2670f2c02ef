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
    action: str  # or for the JSON API, the path
    status: int
    reply: bytes


@dataclass(frozen=True)
class Proxy:
    url: str
    exchanges: list[Exchange]


@contextmanager
def proxy(
    port: int, lose: Callable[[Exchange], bool] = lambda _: False, alter: Callable[[bytes], bytes] = bytes
) -> Iterator[Proxy]:
    """Forwards requests to 127.0.0.1:port, and at the end holds every Query reply against botocore's model.

    Where `lose` says so, the server's reply is dropped and the client's connection is closed. `alter`
    changes the body that the client gets.
    """
    exchanges: list[Exchange] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as upstream:
                upstream.request(self.command, self.path, body, dict(self.headers))
                response = upstream.getresponse()
                action = self.path if self.path.startswith("/v1/") else parse_qs(body.decode())["Action"][0]
                exchange = Exchange(action, response.status, response.read())
            exchanges.append(exchange)
            if lose(exchange):
                return
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in ("connection", "server", "content-length"):
                    self.send_header(name, value)
            self.send_header("Server", "proxy")  # as nginx does
            self.send_header("Connection", "close")
            reply = alter(exchange.reply)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def do_GET(self) -> None:
            self.do_POST()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Proxy(f"http://127.0.0.1:{listener.server_port}", exchanges)
        finally:
            listener.shutdown()
    queries = [seen for seen in exchanges if not seen.action.startswith("/")]
    faults = [fault for seen in queries for fault in reply_faults(seen.action, seen.status, seen.reply)]
    assert not faults, faults
