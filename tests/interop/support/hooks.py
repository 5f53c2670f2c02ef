"""Listeners for --exec and --webhook."""

import json
import shlex
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any


def appender(path: Path) -> str:
    """A command that adds its stdin to the file."""
    return shlex.join(
        [sys.executable, "-c", "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())", str(path)]
    )


@contextmanager
def webhook(*refusals: int) -> Iterator[tuple[str, list[Any]]]:
    """Answers with those statuses first. Gives its URL and the list of what it has accepted."""
    bodies: list[Any] = []
    statuses = iter(refusals)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = next(statuses, 200)
            if status == 200:
                bodies.append(body)
            self.send_response_only(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}/hook", bodies
        finally:
            listener.shutdown()
