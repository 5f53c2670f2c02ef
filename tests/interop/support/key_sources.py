"""One loopback server that plays EC2, STS, a container's agent, instance metadata and a proxy.

Every key is known by its id: its secret and token follow from that. botocore checks each signature.
"""

import json
import re
import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

# In every secret and token, so that a test can look for leaks.
HUSH = "hush"
AGENT_TOKEN = f"{HUSH}-agent"
ROLES = "/latest/meta-data/iam/security-credentials/"


def secret_of(key: str) -> str:
    return f"{HUSH}/{key}+".ljust(40, "x")


def token_of(key: str) -> str:
    return f"{HUSH}+token/{key}=="


def temporary(
    key: str, token_field: str = "SessionToken", life: timedelta = timedelta(hours=1)
) -> dict[str, str]:
    return {
        "AccessKeyId": key,
        "SecretAccessKey": secret_of(key),
        token_field: token_of(key),
        "Expiration": (datetime.now(UTC) + life).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


@dataclass(frozen=True)
class Call:
    action: str
    key: str | None  # None if it was not signed
    region: str | None
    parameters: dict[str, str]


@dataclass
class Sources:
    url: str = ""
    calls: list[Call] = field(default_factory=list)
    proxied: list[str] = field(default_factory=list)  # the method of each request that came as to a proxy
    tunnel_port: int = 0  # the only port that CONNECT leads to
    broken: dict[str, tuple[int, str]] = field(
        default_factory=dict
    )  # an action's or a path's status and body


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    sources: Sources

    def log_message(self, *_: object) -> None:
        pass

    def reply(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def target(self) -> str:
        if self.path.startswith("/"):
            return self.path
        self.sources.proxied.append(self.command)
        return urlsplit(self.path).path

    def signer(self, body: bytes) -> tuple[str, str] | None:
        """The key and region, if botocore makes the same signature."""
        pattern = r"AWS4-HMAC-SHA256 Credential=(\w+)/\d+/([\w-]+)/(\w+)/aws4_request, SignedHeaders=(\S+), Signature=(\w+)"
        found = re.fullmatch(pattern, self.headers.get("Authorization", ""))
        if not found:
            return None
        key, region, service, names, signature = found.groups()
        headers = {name: self.headers[name] for name in names.split(";")}
        if headers.get("x-amz-security-token") != (token_of(key) if key.startswith("ASIA") else None):
            return None
        request = AWSRequest(
            "POST", f"http://{self.headers['Host']}{urlsplit(self.path).path}", headers, body
        )
        request.context["timestamp"] = headers["x-amz-date"]
        auth = SigV4Auth(Credentials(key, secret_of(key)), service, region)
        expected = auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
        return (key, region) if signature == expected else None

    def do_POST(self) -> None:
        self.target()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        parameters = dict(parse_qsl(body.decode()))
        action = parameters["Action"]
        key, region = self.signer(body) or (None, None)
        self.sources.calls.append(Call(action, key, region, parameters))
        if action in self.sources.broken:
            return self.reply(*self.sources.broken[action])
        if not key and action != "AssumeRoleWithWebIdentity":
            return self.reply(401, error("AuthFailure", "The signature is wrong"))
        result = "<capacityReservationSet/>"
        if action.startswith("AssumeRole"):
            fields = temporary("ASIA" + parameters["RoleArn"].rpartition("/")[2])
            credentials = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
            result = f"<{action}Result><Credentials>{credentials}</Credentials></{action}Result>"
        return self.reply(200, f"<{action}Response>{result}</{action}Response>")

    def do_PUT(self) -> None:
        asked = (
            self.target() == "/latest/api/token" and "X-aws-ec2-metadata-token-ttl-seconds" in self.headers
        )
        self.reply(*self.sources.broken.get(self.path, (200, AGENT_TOKEN) if asked else (400, "")))

    def do_GET(self) -> None:
        path = self.target()
        if path in self.sources.broken:
            return self.reply(*self.sources.broken[path])
        if (
            self.headers["Authorization" if path == "/container" else "X-aws-ec2-metadata-token"]
            != AGENT_TOKEN
        ):
            return self.reply(401, "")
        answers = {
            "/container": json.dumps(temporary("ASIAcontainer", "Token")),
            ROLES: "node",
            ROLES + "node": json.dumps({"Code": "Success"} | temporary("ASIAinstance", "Token")),
        }
        return self.reply(200 if path in answers else 404, answers.get(path, ""))

    def do_CONNECT(self) -> None:
        self.sources.proxied.append("CONNECT")
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", self.sources.tunnel_port)) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: self.connection, self.connection: upstream}
            while (ready := select.select(list(other), [], [], 60)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)


def error(code: str, message: str) -> str:
    return f"<ErrorResponse><Error><Code>{code}</Code><Message>{message}</Message></Error></ErrorResponse>"


@contextmanager
def key_sources(certificate: Path | None = None) -> Iterator[Sources]:
    """With the PEM file of a certificate and its key, speaks TLS."""
    sources = Sources()
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Bound", (Handler,), {"sources": sources})) as listener:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            listener.socket = context.wrap_socket(listener.socket, server_side=True)
        sources.url = f"{'https' if certificate else 'http'}://127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield sources
        finally:
            listener.shutdown()
