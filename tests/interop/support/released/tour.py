"""Runs every command that prints records, and calls every route, noting the fields of what comes back."""

import csv
import json
import re
from collections import defaultdict
from contextlib import closing
from decimal import Decimal
from http.client import HTTPConnection
from typing import Any

from support.aws_market import AwsMarket
from support.background import background
from support.json_api import FLEET, P5, SHAPE, key_holder, launch
from support.mock_aws import Refusal, day, running
from support.released.empty_cluster import empty_cluster
from support.released.snapshot import Names, fields
from support.runner import TIMEOUT_SECONDS, Berth
from support.server import Account, Server

TYPE = "--instance-type p5.48xlarge"
NEED = f"{TYPE} --count 2 --days 1"
HOOK = "http://127.0.0.1:1/hook"


class Tour:
    def __init__(self, commands: Names) -> None:
        self.commands = commands
        self.output: Names = defaultdict(set)
        self.replies: Names = defaultdict(set)
        self.controller_metrics = ""

    def _subject(self, line: str) -> str:
        return max((name for name in self.commands if f"berth {line} ".startswith(f"{name} ")), key=len)

    def _print(self, berth: Berth, line: str, form: str, status: int | None) -> str:
        return berth(*line.split(), "-o", form, status=status).stdout

    def json(self, berth: Berth, line: str, variant: str = "", status: int | None = 0) -> Any:
        printed = json.loads(self._print(berth, line, "json", status))
        self.output[f"{self._subject(line)} {variant}".strip() + " -o json"].update(fields(printed))
        return printed

    def csv(self, berth: Berth, line: str, variant: str = "", status: int | None = 0) -> None:
        header = next(csv.reader(self._print(berth, line, "csv", status).splitlines()), [])
        columns = (column.replace(" ", "_") for column in header)
        self.output[f"{self._subject(line)} {variant}".strip() + " -o csv"].update(columns)

    def both(self, berth: Berth, line: str, variant: str = "", status: int | None = 0) -> Any:
        """For what may be run twice."""
        self.csv(berth, line, variant, status)
        return self.json(berth, line, variant, status)

    def call(self, caller: Account, route: str, body: Any = None, *names: str) -> Any:
        """`names` fill the route's braces."""
        method, target = re.sub(r"\{\w+\}", "{}", route).format(*names).split()
        reply = caller.request(method, target, body)
        assert reply.status == 200, (route, reply.body)
        is_json = reply.headers.get_content_type() == "application/json"
        found = fields(reply.json()) if is_json else reply.body.decode().splitlines()[0].split(",")
        self.replies[route.partition("?")[0]].update(found)
        return reply.json() if is_json else None


def _accounts_by_api(tour: Tour, server: Server) -> tuple[Account, Account]:
    call, operator = tour.call, server.operator
    alice = key_holder(server, call(operator, "POST /v1/admin/accounts", {"name": "alice"}))
    limits = {"quotas": {"instances": 50}, "requests_per_second": 0}
    call(operator, "PATCH /v1/admin/accounts/{account}", limits, "alice")
    call(operator, "POST /v1/admin/clusters", {"name": "prod", "account": "alice"})
    grant = "/v1/admin/clusters/{cluster}/grants/{namespace}"
    for namespace in ("vision", "spare"):
        call(operator, f"PUT {grant}", {"account": "alice"}, "prod", namespace)
    call(operator, f"DELETE {grant}", None, "prod", "spare")
    controller = key_holder(server, call(operator, "POST /v1/keys", {"name": "prod", "cluster": "prod"}))
    nodes = [{"name": name} for name in ["stranger", *(f"a{number}" for number in range(1, 9))]]
    call(controller, "PUT /v1/clusters/{cluster}/nodes", {"nodes": nodes}, "prod")
    call(controller, "GET /v1/whoami")
    spare_key = call(alice, "POST /v1/keys", {"name": "spare"})
    call(alice, "DELETE /v1/keys/{id}", None, spare_key["access_key_id"])
    call(alice, "POST /v1/sign-in-links")
    proof = {"access_key_id": alice.access_key_id, "secret_access_key": alice.secret_access_key}
    signed_in = server.send(
        "POST", "/v1/session", json.dumps(proof).encode(), {"Content-Type": "application/json"}
    )
    tour.replies["POST /v1/session"].update(fields(signed_in.json()))
    session = {
        "Cookie": signed_in.headers["Set-Cookie"].split(";")[0],
        "X-CSRF-Token": signed_in.json()["csrf_token"],
    }
    signed_out = server.send("DELETE", "/v1/session", b"", session)
    tour.replies["DELETE /v1/session"].update(fields(signed_out.json()))
    tour.replies["an error"].update(fields(alice.api("GET", "/v1/reservations/none", status=404)))
    return alice, controller


def _buying_by_api(tour: Tour, server: Server, alice: Account) -> None:
    call, one = tour.call, "/v1/reservations/{id}"
    terms = {"count": 2, "end": "2027-03-01", "tags": {"team": "vision"}}
    held = call(alice, "POST /v1/reservations", P5 | terms)["id"]
    call(alice, "POST /v1/reservations", P5 | terms | {"dry_run": True})
    call(alice, f"PATCH {one}", {"count": 3}, held)
    call(alice, f"POST {one}/share", {"add": [server.operator.id]}, held)
    call(alice, f"POST {one}/cancel", {}, call(alice, "POST /v1/reservations", P5 | terms)["id"])
    offers = call(alice, "GET /v1/block-offerings?instance_type=p5.48xlarge&count=2&days=1")["offerings"]
    block = call(alice, "POST /v1/blocks", {"offering_id": offers[0]["offering_id"]})["id"]
    [offer] = call(alice, f"GET {one}/extension-offerings?days=1", None, block)["offerings"]
    call(alice, f"POST {one}/extensions", {"offering_id": offer["offering_id"]}, block)
    term = call(alice, "POST /v1/subscriptions", {"island": "lab", "count": 2, "months": 1})["id"]
    call(alice, f"GET {one}/renewal-quote?months=1", None, term)
    call(alice, f"POST {one}/renewals", {"months": 1}, term)
    call(alice, f"PUT {one}/associations/{{cluster}}", {"count": 1}, term, "prod")
    pods = call(alice, "POST /v1/pod-reservations", terms | {"cluster": "prod", "shape": SHAPE})["id"]
    for reservation in (held, block, term, pods):
        call(alice, f"GET {one}", None, reservation)
    call(alice, "GET /v1/instances/{id}", None, launch(alice))
    call(alice, "DELETE /v1/webhooks/{id}", None, call(alice, "POST /v1/webhooks", {"url": HOOK})["id"])
    call(alice, "POST /v1/webhooks", {"url": HOOK, "types": ["Never"], "resources": [held]})
    call(server.operator, "POST /v1/admin/revocations", {"id": block, "dry_run": True})


def _operating_by_api(tour: Tour, server: Server, controller: Account) -> None:
    call, operator, cluster = tour.call, server.operator, "/v1/clusters/{cluster}"
    for uid in ("kept", "gone"):
        claim = {"pod": {"uid": uid, "namespace": "vision", "name": uid}, "shape": SHAPE}
        call(controller, f"POST {cluster}/slots", claim, "prod")
    call(controller, f"DELETE {cluster}/slots/{{pod_uid}}", None, "prod", "gone")
    call(controller, f"POST {cluster}/nodes/{{node}}/drained", {"order": 1}, "prod", "a8")
    call(controller, f"POST {cluster}/nodes/{{node}}/fail", {"reason": "NotReady"}, "prod", "a8")
    call(controller, f"POST {cluster}/nodes/{{node}}/restore", None, "prod", "a8")
    call(controller, f"GET {cluster}/state", None, "prod")
    call(operator, "POST /v1/admin/nodes/{node}/fail", {"reason": "Xid 79"}, "h16")
    call(operator, "POST /v1/admin/nodes/{node}/restore", None, "h16")
    windows = [{"node": node, "end": "2027-01-20", "reason": "firmware"} for node in ("h15", "h16")]
    _, second = (call(operator, "POST /v1/admin/maintenance", window) for window in windows)
    call(operator, "DELETE /v1/admin/maintenance/{id}", None, second["id"])
    call(operator, "PUT /v1/admin/fleet", {"fleet": FLEET.replace("a[1-8]", "a[1-9]"), "dry_run": True})
    call(operator, "POST /v1/admin/clock", {"advance": "3h"})
    call(operator, "POST /v1/admin/backups")


def _reading_by_api(tour: Tour, server: Server, alice: Account) -> None:
    where = "instance_type=p5.48xlarge&zone=us-east-1a&count=2"
    reads = f"""routes whoami catalog prices quotas calendar reservations?history=true instances clusters events
        webhooks bill bill/focus keys subscription-quote?{where}&months=12 pod-rates?accelerator=A10&gpus=2
        split-quote?{where}&pieces=2&start=2027-01-10T11:30:00Z&end=2027-01-11T11:30:00Z"""
    for target in reads.split():
        tour.call(alice, f"GET /v1/{target}")
    for target in ("accounts", "islands", "nodes", "maintenance", "fleet", "audit", "usage"):
        tour.call(server.operator, f"GET /v1/admin/{target}")
    for target in ("healthz", "readyz"):
        tour.call(alice, f"GET /{target}")


def _twice(tour: Tour, berth: Berth, line: str, first: object, second: object) -> Any:
    """For what can be done to each thing only once."""
    tour.csv(berth, line.format(first))
    return tour.json(berth, line.format(second))


def _operators_commands(tour: Tour, server: Server) -> None:
    berth = server.operator.berth
    _twice(tour, berth, "admin account create {}", "bob", "carol")
    _twice(tour, berth, "cluster register {} --grant speech=alice", "test", "edge")
    for namespace in ("one", "two"):
        tour.both(berth, f"cluster grant test {namespace} bob")
    _twice(tour, berth, "cluster revoke test {}", "one", "two")
    _twice(tour, berth, "admin node fail {} --reason Xid", "h13", "h14")
    _twice(tour, berth, "admin node restore {}", "h13", "h14")
    window = (
        "admin maintenance schedule --island big --count 1 --start 2027-06-01 --end 2027-06-02 --reason bios"
    )
    tour.both(berth, window)
    tour.both(berth, f"{window} --dry-run", "--dry-run")
    windows = [each["id"] for each in server.operator.api("GET", "/v1/admin/maintenance")["maintenance"]]
    _twice(tour, berth, "admin maintenance cancel {}", *windows[-2:])
    doomed = (server.operator.api("POST", "/v1/reservations", P5 | {"count": 1})["id"] for _ in range(2))
    _twice(tour, berth, "admin cancel {} --yes", *doomed)
    larger = server.fleet_file.with_name("larger.yaml")
    larger.write_text(FLEET.replace("a[1-8]", "a[1-9]"))
    tour.both(berth, f"admin fleet apply {larger} --dry-run")
    tour.both(berth, "admin clock --advance 1m", "--advance")
    for line in (
        "account limit bob --quota instances=4 --rate-limit 5",
        "account list",
        "audit",
        "backup",
        "clock",
        "maintenance list",
        "node list",
        "reservations",
        f"verify --data {server.data}",
    ):
        tour.both(berth, f"admin {line}")
    tour.json(berth, "admin fleet show")
    tour.both(berth, f"fleet check {server.fleet_file}")
    tour.both(berth, "bill --all-accounts --by account", "--by")


def _tenants_commands(tour: Tour, server: Server, alice: Account) -> None:
    berth = alice.berth

    def newest(target: str, key: str = "id") -> list[str]:
        return [each[key] for each in alice.api("GET", f"/v1/{target}")[target]][-2:]

    term = f"{TYPE} --zone us-east-1a --count 1 --months 1"
    pods = "pods reserve --cluster prod --count 1 --accelerator A10 --gpus 2 --cpu 16 --memory 32Gi --yes"
    tour.both(berth, f"subscription quote {term}")
    for line in (f"subscription create {term} --yes", pods):
        tour.both(berth, f"{line} --dry-run", "--dry-run")
        made = tour.both(berth, line)["id"]
    tour.both(berth, f"pods modify {made} --count 2 --yes")
    _twice(tour, berth, "pods cancel {} --yes", *newest("reservations"))
    first, second = (each["id"] for each in tour.both(berth, "subscription list")[-2:])
    tour.both(berth, f"subscription renew {first} --months 1 --yes")
    for subscription in (first, second):
        tour.both(berth, f"cluster associate {subscription} prod --count 1")
    tour.both(berth, "cluster list")
    _twice(tour, berth, "cluster dissociate {} prod --yes", first, second)
    held = alice.api("POST", "/v1/reservations", P5 | {"count": 1})["id"]
    tour.both(berth, f"share {held} --with {server.operator.id}")
    tour.both(berth, f"webhook create {HOOK} --type Never --resource {held}")
    _twice(tour, berth, "webhook delete {}", *newest("webhooks"))
    tour.csv(berth, "key create one")
    tour.json(berth, "key create two")
    spare = [
        each["access_key_id"]
        for each in alice.api("GET", "/v1/keys")["keys"]
        if each["name"] in ("one", "two")
    ]
    _twice(tour, berth, "key revoke {}", *spare)
    for line in ("bill", "calendar", "console", "events", "key list", "pods list", "webhook list"):
        tour.both(berth, line)
    for line in ("capacity", "doctor", "idle", "quotas", f"capacity-blocks {NEED}", f"plan {NEED}"):
        tour.both(berth, line, "(on Berth)")
    with background(berth, "events", "--follow", "-o", "json") as following:
        tour.output["berth events --follow -o json"].update(fields(json.loads(following.await_line("{"))))


def _finding_on_aws(tour: Tour, berth: Berth) -> None:
    lines = [
        "az p5.*",
        "capacity",
        f"capacity-blocks {NEED}",
        "doctor",
        "find p5.* --show-price",
        "idle",
        "list",
    ]
    for line in [*lines, f"plan {NEED}", "quotas", "search p5.* --show-price", "spot p5.48xlarge"]:
        tour.both(berth, line)
    for line, variant in (
        ("capacity", "--blocks"),
        ("list", "--family"),
        ("list", "--sizes"),
        ("az p5.*", "--regions-only"),
        ("quotas", "--request"),
        ("spot p5.48xlarge", "--lookback-hours=48"),
    ):
        tour.both(berth, f"{line} {variant}", variant)
    for line in ("watch capacity", f"watch capacity-blocks {NEED}", "watch search p5.*"):
        tour.both(berth, f"{line} --until-found")


def _buying_on_aws(tour: Tour, berth: Berth, market: AwsMarket, block: str) -> None:
    offers = [each["offering_id"] for each in berth.json("capacity-blocks", *NEED.split())]
    reserve = f"reserve {TYPE} --count 4 --zone us-east-1a --tag team=vision --yes"
    held = tour.both(berth, reserve)["reservation_id"]
    for line in (f"extend {block} --days 1 --yes", f"launch {held} --count 1 --image-id ami-1 --yes"):
        tour.both(berth, f"{line} --dry-run", "--dry-run")
        tour.both(berth, line)
    for line in (reserve, f"buy {offers[0]} --yes", f"cancel {held} --yes"):
        tour.both(berth, f"{line} --dry-run", "--dry-run")
    tour.json(berth, f"export {held} --as launch-template")
    _twice(
        tour, berth, "cancel {} --yes", *(each["CapacityReservationId"] for each in market.reservations[-2:])
    )
    _twice(tour, berth, "buy {} --tag team=vision --yes", *offers[:2])
    keep = f"keep serving {TYPE} --count 2 --max-hourly 500 --yes --once"
    tour.both(berth, f"{keep} --dry-run", "--dry-run")
    tour.both(berth, keep)
    order = f"{TYPE} --count 16 --days 3 --max-cost 50000 --start-by {day(30).date()} --yes --once"
    tour.both(berth, f"acquire train {order}", status=None)  # it waits for its payment at first
    market.inject(Refusal("InternalError", status=500), "PurchaseCapacityBlock")
    for name in ("one", "two"):
        berth("acquire", name, *order.split(), status=1)
    tour.both(berth, "orders")
    _twice(tour, berth, "orders resolve {} --yes", "one", "two")
    _twice(tour, berth, "orders cancel {} --yes", "one", "two")


def _on_aws(tour: Tour, berth: Berth) -> None:
    with running(market := AwsMarket(regions=["us-east-1"])):
        # As at the release: the CSV of `list` has no heading, so its first row is on record.
        market.types_by_region["us-east-1"] = ["p5.48xlarge", "p5en.48xlarge", "inf2.xlarge"]
        market.free["us-east-1a"] = 12
        market.extension_hourly = Decimal(40)
        for in_days in (3, 4):
            market.offer("us-east-1a", in_days)
        tags = [{"Key": "team", "Value": "vision"}]
        market.reserve("p5.48xlarge", "us-east-1a", 4, 3, StartDate=day(-2), EndDate=day(9), Tags=tags)
        block = market.own_block(2, day(-1), day(2), "active", AvailabilityZone="us-east-1a")
        market.run("us-east-1b")
        price = {"InstanceType": "p5.48xlarge", "AvailabilityZone": "us-east-1a", "SpotPrice": "20.5"}
        market.spot_history.append(price | {"Timestamp": day(-1)})
        _finding_on_aws(tour, berth.at(market.url))
        _buying_on_aws(tour, berth.at(market.url), market, block["CapacityReservationId"])


def _on_kubernetes(tour: Tour, server: Server) -> None:
    with empty_cluster(server.data.parent) as kubeconfig:
        where = f"--cluster prod --kubeconfig {kubeconfig}"
        tour.both(server.operator.berth, f"kube check {where} --fence lab", status=1)
        watch = ["--observe-only", "--listen", "127.0.0.1:0"]
        with background(server.operator.berth, "kube", "run", *where.split(), *watch) as controller:
            address = controller.await_line("listening on").rpartition("/")[2]
            with closing(HTTPConnection(address, timeout=TIMEOUT_SECONDS)) as connection:
                connection.request("GET", "/metrics")
                tour.controller_metrics = connection.getresponse().read().decode()


def take(server: Server, commands: Names) -> Tour:
    """The server must be new, and serve json_api.FLEET."""
    tour = Tour(commands)
    alice, controller = _accounts_by_api(tour, server)
    _buying_by_api(tour, server, alice)
    _operating_by_api(tour, server, controller)
    _reading_by_api(tour, server, alice)
    _operators_commands(tour, server)
    _tenants_commands(tour, server, alice)
    _on_aws(tour, server.runner)
    _on_kubernetes(tour, server)
    return tour
