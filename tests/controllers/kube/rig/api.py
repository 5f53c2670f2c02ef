"""A small client for the Kubernetes API."""

import json
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 90


def eventually(condition: Callable[[], Any], what: str = "") -> Any:
    """Waits until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"never happened: {what or condition}"
        time.sleep(0.1)
    return result


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status} {message}")
        self.status = status


class Api:
    """One identity at one API server. Each thread gets a connection of its own."""

    def __init__(self, port: int, authority: Path, token: str) -> None:
        self.port = port
        self.trust = ssl.create_default_context(cafile=authority)
        self.headers = {"Authorization": f"Bearer {token}"}
        self.local = threading.local()

    def connect(self) -> HTTPSConnection:
        return HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS, context=self.trust)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """A PATCH is a merge patch, or a JSON patch if it is a list."""
        kind = (
            "json"
            if method != "PATCH"
            else "json-patch+json"
            if isinstance(body, list)
            else "merge-patch+json"
        )
        connection, used_at = self.local.__dict__.pop("connection", (None, 0))
        if connection is None or time.monotonic() - used_at > 30:  # the server closes idle ones
            connection = self.connect()
        payload = None if body is None else json.dumps(body)
        connection.request(method, path, payload, self.headers | {"Content-Type": f"application/{kind}"})
        response = connection.getresponse()
        text = response.read().decode()
        self.local.connection = connection, time.monotonic()
        if response.status >= 300:
            raise Refused(response.status, text)
        return json.loads(text) if text.startswith("{") else text

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def find(self, path: str) -> Any:
        """The object, or None if there is none."""
        try:
            return self.get(path)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def items(self, path: str) -> list[Any]:
        return list(self.get(path)["items"])

    def answers(self, path: str) -> bool:
        with suppress(OSError, HTTPException, Refused):
            return bool(self.get(path))
        return False

    def watch(self, path: str, seconds: int) -> Iterator[tuple[str, Any]]:
        """Every object as it is now, and then each change, as (type, object)."""
        with closing(self.connect()) as connection:
            connection.request("GET", f"{path}?watch=1&timeoutSeconds={seconds}", headers=self.headers)
            connection.sock.settimeout(None)
            for line in connection.getresponse():
                change = json.loads(line)
                yield change["type"], change["object"]
