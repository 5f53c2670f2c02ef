"""Just enough of a Kubernetes API server for `berth kube` to start: every list is empty."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

ANSWER = json.dumps({"minor": "34", "metadata": {"resourceVersion": "1"}, "items": []}).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(503 if "watch=" in self.path else 200)
        self.send_header("Content-Length", str(len(ANSWER)))
        self.end_headers()
        self.wfile.write(ANSWER)

    def log_message(self, format: str, *args: Any) -> None:
        """Quietly."""


@contextmanager
def empty_cluster(folder: Path) -> Iterator[Path]:
    """Gives its kubeconfig."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as listener:
        settings = {
            "current-context": "empty",
            "contexts": [{"name": "empty", "context": {"cluster": "empty", "user": "nobody"}}],
            "clusters": [
                {"name": "empty", "cluster": {"server": f"http://127.0.0.1:{listener.server_port}"}}
            ],
            "users": [{"name": "nobody", "user": {"token": "dummy"}}],
        }
        (folder / "kubeconfig").write_text(json.dumps(settings))
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield folder / "kubeconfig"
        finally:
            listener.shutdown()
