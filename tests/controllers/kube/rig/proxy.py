"""Stands between the controller and the Berth server."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def proxy(port: int, tamper: Callable[[str, bytes], bytes | None]) -> Iterator[str]:
    """Each successful reply passes through tamper(path, reply), and is lost if that gives None."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            with (
                suppress(OSError, HTTPException),
                closing(HTTPConnection("127.0.0.1", port, timeout=60)) as server,
            ):
                server.request(self.command, self.path, body, dict(self.headers))
                response = server.getresponse()
                reply = tamper(self.path, response.read()) if response.status == 200 else response.read()
                if reply is None:
                    return
                self.send_response_only(response.status)
                self.send_header("Content-Length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

        do_GET = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()
