"""What the commands make of replies from a server of another version."""

import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from support.json_api import connect_cluster

KEY = {
    "access_key_id": "AKIA1",
    "account_id": "123456789012",
    "name": "ci",
    "cluster": None,
    "created_at": "2027-01-04T09:00:00Z",
    "secret_access_key": None,
}


@pytest.fixture
def answering(berth):
    """Runs a command against a server that gives this reply to every GET."""
    reply = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.dumps(reply).encode()
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def run(answer, *arguments, status=0):
        reply.update(answer)
        return berth.at(f"http://127.0.0.1:{listener.server_port}")(*arguments, status=status)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        yield run
        listener.shutdown()


@pytest.fixture
def list_keys(answering):
    """Runs `berth key list` against a server that has this one key."""
    return lambda key, *options, status=0: answering({"keys": [key]}, "key", "list", *options, status=status)


def test_a_new_kind_of_quota_is_shown(answering):
    quotas = [{"name": "instances", "limit": 8, "used": 1}, {"name": "disk-gib", "limit": 500, "used": 20}]
    account = {
        "account_id": "123456789012",
        "name": "lab",
        "operator": False,
        "created_at": KEY["created_at"],
    }
    account |= {"forms": [], "requests_per_second": None, "quotas": quotas}
    assert "disk-gib 20" in answering({"accounts": [account]}, "admin", "account", "list").stdout


@pytest.mark.parametrize(
    "options", ["-o json", "-ojson", "-o=json", "--output=json", "-vojson", "-o csv -vo json"]
)
def test_a_new_field_is_passed_on(list_keys, options):
    key = KEY | {"roles": [{"name": "admin"}]}
    assert json.loads(list_keys(key, *options.split()).stdout) == [key]


def test_a_missing_or_mistyped_field_is_named_with_its_route(list_keys):
    unnamed = {field: value for field, value in KEY.items() if field != "name"}
    for key, problem in (
        (unnamed, "name' is missing"),
        (KEY | {"created_at": 7}, "created_at' is not a time"),
    ):
        done = list_keys(key, status=1)
        assert "GET /v1/keys" in done.stderr and problem in done.stderr
        assert done.stdout == ""


def test_yaml_loads_to_the_same_values(list_keys):
    texts = [
        "no",
        "Y",
        "off",
        "~",
        "null",
        "1e5",
        "0x1f",
        "007",
        "1:30",
        ".inf",
        "",
        "a: b",
        "- a",
        "<<",
        "é\x1b\n",
    ]
    key = KEY | {
        "texts": {text: text for text in texts},
        "others": [1e-05, 0.5, 3, True, None, [], {}, [[1]]],
    }
    assert yaml.safe_load(list_keys(key, "-o", "yaml").stdout) == [key]


@pytest.fixture
def as_first_release(server):
    """The operator's commands, through a relay that hides what the first release's server lacked."""

    class Handler(BaseHTTPRequestHandler):
        def refusal(self):
            route, _, query = self.path.partition("?")
            if route == "/v1/admin/set-aside":
                return 404, {"error": {"code": "NotFound", "message": "There is no such route."}}
            if route == "/v1/pod-rates" and "millicpus" in query:
                return 400, {"error": {"code": "UnknownParameter", "message": "'millicpus' is unknown."}}
            return None

        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(server.connect()) as upstream:
                upstream.request(self.command, self.path, sent, dict(self.headers))
                response = upstream.getresponse()
                status, body = response.status, response.read()
            if self.path == "/v1/whoami":
                fields = json.loads(body).items()
                body = json.dumps({k: v for k, v in fields if k not in ("clock", "disk_full")}).encode()
            if refusal := self.refusal():
                status, body = refusal[0], json.dumps(refusal[1]).encode()
            self.send_response_only(status)
            for name, value in response.getheaders():
                self.send_header(name, str(len(body)) if name.lower() == "content-length" else value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        yield server.operator.berth.at(f"http://127.0.0.1:{listener.server_port}")
        listener.shutdown()


def test_doctor_has_no_doubts_of_an_older_server(as_first_release):
    assert {check["status"] for check in as_first_release.json("doctor")} == {"ok"}


def test_pods_are_reserved_on_an_older_server(server, as_first_release):
    connect_cluster(server, "prod", ["ada", "grace"], vision="operator")
    shape = ("--accelerator", "A10", "--cpu", 2, "--memory", "4Gi")
    done = as_first_release("pods", "reserve", "--cluster", "prod", *shape, "--count", 1, "--yes")
    assert "$1.13 an hour in use" in done.stderr
    assert len(server.operator.berth.json("pods", "list")) == 1
