"""An API server whose watches never report a change: for a stale cache, and for more nodes than etcd could take here."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

ANNOTATION_BYTES = 256 << 10


@dataclass
class StillApi:
    lists: dict[str, list[Any]]  # by path
    objects: dict[str, Any] = field(default_factory=dict)  # what a GET of one object gives, by path
    requests: list[tuple[str, str, Any]] = field(default_factory=list)  # those that succeeded

    def answer(self, method: str, target: str, body: Any) -> tuple[int, Any]:
        url = urlsplit(target)
        if url.path in self.lists:
            query = {
                name: int(values[0]) for name, values in parse_qs(url.query).items() if values[0].isdigit()
            }
            start, items = query.get("continue", 0), self.lists[url.path]
            end = start + query["limit"]
            metadata = {"resourceVersion": "1", "continue": str(end) if end < len(items) else ""}
            return 200, {"metadata": metadata, "items": items[start:end]}
        if method == "GET" and url.path not in self.objects and "/leases/" not in url.path:
            return 404, {}
        annotations = (body or {}).get("metadata", {}).get("annotations", {})
        if sum(len(key) + len(value or "") for key, value in annotations.items()) > ANNOTATION_BYTES:
            return 422, {"message": "metadata.annotations: Too long"}
        self.requests.append((method, url.path, body))
        return 200, self.objects.get(url.path, {})

    @contextmanager
    def serving(self) -> Iterator[str]:
        answer, done = self.answer, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def respond(self) -> None:
                if "watch=1" in self.path:
                    done.wait()
                    return
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                status, value = answer(self.command, self.path, json.loads(body or "null"))
                reply = json.dumps(value).encode()
                with suppress(OSError):
                    self.send_response_only(status)
                    self.send_header("Content-Length", str(len(reply)))
                    self.end_headers()
                    self.wfile.write(reply)

            do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = respond

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
            threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{listener.server_port}"
            finally:
                done.set()
                listener.shutdown()
