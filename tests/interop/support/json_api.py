"""Calls the JSON API, holding each request and reply against docs/openapi.yaml."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import yaml
from jsonschema import Draft202012Validator

from support.runner import ROOT
from support.server import Account, Reply, Server

# Round prices and one island to a type, so that bills can be worked out by hand.
FLEET = """
instance_types:
  - {name: a10.8x, accelerator: A10, accelerators: 8, vcpus: 128, memory_gib: 512}
prices: {p5.48xlarge: 50, a10.8x: 8}
islands:
  - {name: big, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "h[01-16]"}
  - {name: lab, region: us-east-1, zone: us-east-1b, instance_type: a10.8x, nodes: "a[1-8]"}
policy:
  price_floor: 1
  price_ceiling: 1
  webhook_hosts: ["127.0.0.1:1"]
"""
P5 = {"instance_type": "p5.48xlarge", "zone": "us-east-1a"}
SHAPE = {"accelerator": "A10", "gpus": 2, "millicpus": 16000, "memory_mib": 32768}

SPEC = yaml.load((ROOT / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)


def resolve(node: Any, whole: bool = False) -> Any:
    """Follows references and forbids unknown properties. A `whole` object must have every property."""
    if isinstance(node, list):
        return [resolve(item, whole) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        return resolve(SPEC["components"][section][name], whole)
    made = {key: resolve(value, whole) for key, value in node.items()}
    if "properties" in made:
        made |= {"type": "object", "additionalProperties": False}
        if whole:
            made["required"] = [name for name, one in made["properties"].items() if "x-omittable" not in one]
    if made.get("format") == "date-time":
        made["pattern"] = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$" if whole else ""
    return made


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    spec: dict[str, Any]

    @property
    def body(self) -> Any:
        content = self.spec.get("requestBody", {}).get("content")
        return resolve(content["application/json"]["schema"]) if content else {"properties": {}}

    def fields(self) -> dict[str, bool]:
        """Each field of the query or body, and whether it is required."""
        query = {one["name"]: one.get("required", False) for one in resolve(self.spec.get("parameters", []))}
        return query | {name: name in self.body.get("required", []) for name in self.body["properties"]}


OPERATIONS = {
    spec["operationId"]: Operation(method.upper(), path, spec)
    for path, methods in SPEC["paths"].items()
    for method, spec in methods.items()
    if method != "parameters"
}


@cache
def _reply_validator(name: str, succeeded: bool, content_type: str) -> Any:
    response = resolve(OPERATIONS[name].spec["responses"]["200" if succeeded else "default"], whole=True)
    return Draft202012Validator(response["content"][content_type]["schema"])


def check(method: str, target: str, body: Any, reply: Reply) -> Any:
    """Gives the reply's content, once it and any request that succeeded agree with the file."""
    [name] = [
        name
        for name, operation in OPERATIONS.items()
        if operation.method == method
        and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", operation.path), urlsplit(target).path)
    ]
    content_type = reply.headers.get_content_type()
    content = reply.json() if content_type == "application/json" else reply.body.decode()
    _reply_validator(name, reply.status == 200, content_type).validate(content)
    if reply.status == 200 and body is not None:
        Draft202012Validator(OPERATIONS[name].body).validate(body)
    return content


def call(account: Account, method: str, target: str, body: Any = None, status: int = 200, **more: Any) -> Any:
    reply = account.request(method, target, body, **more)
    assert reply.status == status, (reply.status, reply.body)
    return check(method, target, body, reply)


def refusal(account: Account, method: str, target: str, body: Any = None, status: int = 400) -> str:
    error = call(account, method, target, body, status)["error"]
    return f"{error['code']}: {error['message']}"


def key_holder(server: Server, key: dict[str, Any]) -> Account:
    return Account(server, key["access_key_id"], key["secret_access_key"])


def reserve(account: Account, count: int = 2, **more: Any) -> str:
    return str(call(account, "POST", "/v1/reservations", P5 | {"count": count} | more)["id"])


def offering(account: Account, count: int = 2, days: int = 1) -> Any:
    """The earliest of exactly that length."""
    target = f"/v1/block-offerings?instance_type=p5.48xlarge&count={count}&days={days}"
    offerings = call(account, "GET", target)["offerings"]
    return next(one for one in offerings if one["start"][10:] == one["end"][10:])


def buy_block(account: Account, count: int = 2, days: int = 1, **more: Any) -> Any:
    return call(
        account, "POST", "/v1/blocks", {"offering_id": offering(account, count, days)["offering_id"]} | more
    )


def launch(account: Account, **more: Any) -> str:
    """One p5.48xlarge, by the EC2 protocol."""
    form = {"ImageId": "ami-12345678", "InstanceType": "p5.48xlarge", "MinCount": "1", "MaxCount": "1"}
    reply = account.query("RunInstances", form | more)
    assert reply.status == 200, reply.body
    return str(re.findall(r"<instanceId>(.*?)<", reply.body.decode())[0])


def connect_cluster(server: Server, name: str, nodes: list[str], **grants: str) -> Account:
    """Registers a cluster, reports its nodes as its controller would, and gives the controller's key."""
    call(server.operator, "POST", "/v1/admin/clusters", {"name": name})
    for namespace, account in grants.items():
        call(server.operator, "PUT", f"/v1/admin/clusters/{name}/grants/{namespace}", {"account": account})
    controller = key_holder(
        server, call(server.operator, "POST", "/v1/keys", {"name": name, "cluster": name})
    )
    call(controller, "PUT", f"/v1/clusters/{name}/nodes", {"nodes": [{"name": node} for node in nodes]})
    return controller


def sign_in(server: Server, proof: dict[str, str], headers: dict[str, str] | None = None) -> Reply:
    sent = {"Content-Type": "application/json"} | (headers or {})
    reply = server.send("POST", "/v1/session", json.dumps(proof).encode(), sent)
    check("POST", "/v1/session", proof, reply)
    return reply


def session_of(account: Account) -> dict[str, str]:
    """The headers that a signed-in browser sends."""
    proof = {"access_key_id": account.access_key_id, "secret_access_key": account.secret_access_key}
    reply = sign_in(account.server, proof)
    return {"Cookie": reply.headers["Set-Cookie"].split(";")[0], "X-CSRF-Token": reply.json()["csrf_token"]}
