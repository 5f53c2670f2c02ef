"""A server, its driver, its callers and the names that the story gave to its records."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import urlencode
from xml.etree import ElementTree

import yaml

from support.background import wait_until
from support.server import REGION, Account, Server

# The database holds the webhooks' address, so this port cannot be chosen afresh. The fleet allows it only
# while a test holds it.
HOOK_PORT = 18779

DRIVER = """
order=$(cat)
# If the server was killed before this shell started, the parent is some other process.
grep -qa -e --fleet /proc/$PPID/cmdline || exit 1
waited=0
while [ -e "$HOME/hold" ] && [ $((waited += 1)) -lt 6000 ] && kill -0 $PPID; do sleep 0.05; done
kill -0 $PPID || exit 1
printf '%s\\n' "$order" >>"$HOME/orders"
case $order in
  *'"provision"'*'"ami-missing"'*) echo "there is no such image" >&2; exit 65 ;;
esac
"""


def from_xml(element: ElementTree.Element) -> Any:
    children = [(child.tag.rpartition("}")[2], from_xml(child)) for child in element]
    if children and all(name == "item" for name, _ in children):
        return [value for _, value in children]
    members = {name: value for name, value in children if name.lower() != "requestid"}
    return members if children else element.text or ""


def ec2(caller: Account, action: str, form: Mapping[str, Any] | None = None, region: str = REGION) -> Any:
    """The reply or the refusal, with XML's names."""
    fields = {"Action": action, "Version": "2016-11-15", **(form or {})}
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = caller.request("POST", "/", urlencode(fields).encode(), headers, "ec2", region)
    return from_xml(ElementTree.fromstring(reply.body))


@dataclass
class Site:
    server: Server
    keys: dict[str, list[str]] = field(default_factory=dict)
    ids: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict)  # of webhooks, by the path that they post to
    offering: str = ""  # found, and not yet bought

    def __post_init__(self) -> None:
        self.home = self.server.data.parent
        self.server.launcher = (self.server.launcher or self.server.runner).with_env(HOME=str(self.home))
        (self.home / "driver").write_text(DRIVER)
        (self.home / "orders").write_text("")

    def __getitem__(self, name: str) -> Account:
        return self.server.operator if name == "operator" else Account(self.server, *self.keys[name])

    def start(self) -> None:
        self.server.start()
        wait_until(lambda: self.server.send("GET", "/readyz").status == 200)

    @contextmanager
    def serving(self) -> Iterator[None]:
        try:
            self.start()
            yield
            assert self.server.stop() == 0, self.server.log
        finally:
            if self.server.process:
                self.server.kill()
        assert "broken invariant" not in self.server.log

    def hold_driver(self) -> None:
        (self.home / "hold").touch()

    def take_orders(self) -> list[Any]:
        """What the driver has carried out since this was last asked."""
        lines = (self.home / "orders").read_text().splitlines()
        (self.home / "orders").write_text("")
        return [json.loads(line) for line in lines]

    def await_driver(self) -> None:
        """Lets it go on, until only the cluster has work to do."""
        (self.home / "hold").unlink(missing_ok=True)

        def busy(node: Any) -> bool:
            return node["health"] != "failed" and node["orders"][:1] not in ([], ["drain"])

        wait_until(lambda: not any(map(busy, self["operator"].api("GET", "/v1/admin/nodes")["nodes"])))

    def report_drains(self) -> None:
        for node in self["controller"].api("GET", "/v1/clusters/prod/state")["nodes"]:
            if node["drain_order"]:
                report = {"order": node["drain_order"]}
                self["controller"].api("POST", f"/v1/clusters/prod/nodes/{node['name']}/drained", report)

    def move_clock(self, time: str) -> None:
        self.server.set_clock(time)
        self.report_drains()
        self.await_driver()

    def claim(self, uid: str, namespace: str, shape: Mapping[str, Any], **more: Any) -> Any:
        pod = {"uid": uid, "namespace": namespace, "name": f"pod-{uid}"}
        claim = {"pod": pod, "shape": shape} | more
        return self["controller"].request("POST", "/v1/clusters/prod/slots", claim).json()

    def edit_fleet(self, edit: Callable[[Any], None]) -> None:
        fleet = yaml.safe_load(self["operator"].api("GET", "/v1/admin/fleet")["fleet"])
        edit(fleet)
        self["operator"].api("PUT", "/v1/admin/fleet", {"fleet": json.dumps(fleet)})

    def _allow_hosts(self, *hosts: str) -> None:
        self.edit_fleet(lambda fleet: fleet.setdefault("policy", {}).update(webhook_hosts=list(hosts)))

    @contextmanager
    def receiving_webhooks(self) -> Iterator[dict[tuple[str, str], tuple[str, Any, bytes]]]:
        """Gives the path, headers and body of each delivery so far. One that is repeated counts once."""
        received = {}

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                received[self.path, self.headers["webhook-id"]] = self.path, self.headers, body
                self.send_response_only(204)
                self.end_headers()

        def listen() -> HTTPServer | None:
            with suppress(OSError):  # another test's turn
                return HTTPServer(("127.0.0.1", HOOK_PORT), Handler)
            return None

        with wait_until(listen) as listener:
            threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
            try:
                self._allow_hosts(f"127.0.0.1:{HOOK_PORT}")
                yield received
                self._allow_hosts()
            except BaseException:
                if self.server.process:
                    self.server.kill()
                raise
            finally:
                listener.shutdown()
