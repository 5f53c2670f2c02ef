"""npm's oidc-provider on loopback, and a person who deals with its pages. See ../oidc/provider.mjs."""

import json
import re
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, HTTPRedirectHandler, HTTPSHandler, ProxyHandler, build_opener

from support.runner import ROOT, TIMEOUT_SECONDS

CLIENT_SECRET = "dummy: secret+"


class _StayPut(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


class IdentityProvider:
    def __init__(self, url: str, certificate: Path | None) -> None:
        self.url = url
        self.people: dict[str, dict[str, Any]] = {}
        self._trust = ssl.create_default_context(cafile=certificate) if certificate else None

    def _new_browser(self) -> Any:
        return build_opener(
            ProxyHandler({}), HTTPSHandler(context=self._trust), HTTPCookieProcessor(), _StayPut
        )

    def control(self, **changes: Any) -> Any:
        body = json.dumps(changes).encode()
        with self._new_browser().open(self.url + "/control", body, TIMEOUT_SECONDS) as reply:
            return json.load(reply)

    def put(self, subject: str, *groups: str, **claims: Any) -> None:
        """Adds or replaces a person, whose name is by default their subject."""
        self.people[subject] = {"preferred_username": subject, "groups": groups, **claims}
        self.control(people=self.people)

    def disable(self, subject: str) -> None:
        del self.people[subject]
        self.control(people=self.people)

    def visit(self, url: str, subject: str) -> str:
        """Submits every form as that person. Gives the URL that leads away, or else the last page."""
        browser, form = self._new_browser(), None
        for _ in range(20):
            if not url.startswith(self.url + "/"):
                return url
            try:
                reply = browser.open(url, form, TIMEOUT_SECONDS)
            except HTTPError as other:
                reply = other
            with reply:
                page, target, form = reply.read().decode(), reply.headers["Location"], None
            if not target:
                if "<form" not in page or "Enter the code" in page:
                    return str(page)
                fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', page))
                form = urlencode(fields | {"subject": subject}).encode()
                target = "".join(re.findall(r'action="([^"]*)"', page))
            url = urljoin(url, target)
        raise AssertionError("the provider's pages never end")


@contextmanager
def identity_provider(certificate: Path | None = None, key: Path | None = None) -> Iterator[IdentityProvider]:
    command = ["node", ROOT / "tests/interop/oidc/provider.mjs", *filter(None, [certificate, key])]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            line = process.stdout.readline()
            assert line.startswith("listening on "), line
            yield IdentityProvider(line.split()[-1], certificate)
        finally:
            process.kill()
