"""A server with single sign-on, and the two ways into it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest

from support.background import background
from support.identity_provider import CLIENT_SECRET, IdentityProvider, identity_provider
from support.runner import Berth
from support.server import Account, Reply, Server

# Access is confirmed again every three seconds.
QUICK = "6s"

GROUPS = [
    {"group": "vision-lab", "account": "vision", "role": "member"},
    {"group": "vision-leads", "account": "vision", "role": "admin"},
    {"group": "speech-lab", "account": "speech", "role": "viewer"},
]


class Browser:
    """What the console's page does, with its cookies."""

    def __init__(self, site: "Site") -> None:
        self.site = site
        self.cookies: dict[str, str] = {}
        self.response = ""  # the last with which the provider sent it back

    def headers(self) -> dict[str, str]:
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        return {"Cookie": cookies, "Content-Type": "application/json"}

    def send(self, method: str, path: str, body: Any = None, **headers: str) -> Reply:
        encoded = b"" if body is None else json.dumps(body).encode()
        reply = self.site.server.send(method, path, encoded, self.headers() | headers)
        for cookie in reply.headers.get_all("Set-Cookie", []):
            name, value = cookie.split(";")[0].split("=", 1)
            self.cookies[name] = value
        return reply

    def step(self, **fields: str) -> Any:
        return self.send("POST", "/v1/sso/session", fields).json()

    def approve(self, step: Any, subject: str) -> str:
        self.response = urlsplit(self.site.provider.visit(step["url"], subject)).query
        return self.response

    def sign_in(self, subject: str) -> Any:
        """Gives the last step. This provider needs the second round, in which consent is asked for."""
        step = self.step()
        for _ in range(2):
            if step.get("url"):
                step = self.step(response=self.approve(step, subject))
        return step

    def whoami(self) -> Any:
        return self.send("GET", "/v1/whoami").json()


class Site:
    def __init__(self, server: Server, provider: IdentityProvider, folder: Path) -> None:
        self.server, self.provider, self.folder = server, provider, folder
        self.vision, self.speech = server.account("vision"), server.account("speech")
        provider.control(redirect_uris=[server.url + "/"])
        provider.put("ada", "vision-lab", email="ada@example.org", email_verified=True)

    def configure(self, status: int = 0, **changes: Any) -> Any:
        settings = {"issuer": self.provider.url, "client_id": "berth", "client_secret": CLIENT_SECRET}
        settings |= {"groups": GROUPS, **changes}
        file = self.folder / "sso.yaml"
        file.write_text(json.dumps({key: value for key, value in settings.items() if value is not None}))
        return self.server.operator.berth("admin", "sso", "set", file, status=status)

    def browser(self, subject: str) -> Browser:
        browser = Browser(self)
        step = browser.sign_in(subject)
        assert step.get("signed_in"), step
        return browser

    def refusal(self, subject: str) -> str:
        return str(Browser(self).sign_in(subject)["error"]["message"])

    def terminal(self, home: str = "home") -> Berth:
        """Someone's machine, with no key but what the profile berth gives."""
        (self.folder / home).mkdir(exist_ok=True)
        return self.server.operator.berth.with_env(
            HOME=str(self.folder / home),
            AWS_PROFILE="berth",
            AWS_ACCESS_KEY_ID=None,
            AWS_SECRET_ACCESS_KEY=None,
        )

    def log_in(self, terminal: Berth, subject: str, *args: str, status: int = 0) -> Any:
        """Gives what `berth login` printed or, if it was meant to fail, its last words."""
        with background(terminal, "login", self.server.url, "-o", "json", *args) as login:
            self.provider.visit(login.await_line(self.provider.url).strip(), subject)
            assert login.wait() == status, login.err
        return login.err[-1] if status else json.loads("".join(login.out))

    def key_of(self, terminal: Berth) -> Account:
        key = json.loads(terminal("login-key", login_file(terminal)).stdout)
        return Account(self.server, key["AccessKeyId"], key["SecretAccessKey"])

    def users(self) -> dict[str, Any]:
        return {user["name"]: user for user in self.vision.api("GET", "/v1/users")["users"]}


def login_file(terminal: Berth) -> Path:
    (file,) = Path(terminal.env["HOME"], ".local/state/berth/logins").glob("berth-*.json")
    return file


@pytest.fixture
def site(server: Server, tmp_path: Path) -> Iterator[Site]:
    with identity_provider() as provider:
        made = Site(server, provider, tmp_path)
        made.configure()
        yield made
