"""Every EC2 action and JSON route, called by everyone who must not reach alice's things, and then by someone who may.

The last call shows that the others were turned away for who they are, not for what they sent.
"""

import json
import re
from contextlib import closing
from functools import cached_property

import botocore.session
import pytest
from support.json_api import (
    FLEET,
    OPERATIONS,
    P5,
    SHAPE,
    buy_block,
    call,
    check,
    connect_cluster,
    key_holder,
    launch,
    offering,
    reserve,
    session_of,
)
from support.runner import dead_endpoint
from support.server import Reply

SECRET_TAG = "project-nightingale"
PUBLIC_KEY = "c3NoLWVkMjU1MTkgQUFBQUMzTnphQzFsWkRJMU5URTVBQUFBSUFFQkFRRUJBUUVCQVFFQkFRRUJBUUVCQVFFQkFRRUJBUUVCQVFFQkFRRUI="

# What another tenant gets: an answer about their own things, or a refusal.
OWN, REFUSED = "own", "refused"

CLAIM = {"pod": {"uid": "u2", "namespace": "vision", "name": "two"}, "shape": SHAPE}
SUBSCRIPTION = P5 | {"count": 1, "months": 1}

# operation: (what another tenant gets, the path's values and the query, the body). <name> is one of World's.
ROUTES = {
    "health": (OWN, "", None),
    "readiness": (OWN, "", None),
    "metrics": (OWN, "", None),
    "signIn": (OWN, "", {"link": "<link>"}),
    "signOut": (OWN, "", None),
    "createSignInLink": (OWN, "", None),
    "listRoutes": (OWN, "", None),
    "withdrawRequest": (OWN, "", {"idempotency_key": "unused"}),
    "whoami": (OWN, "", None),
    "getCatalog": (OWN, "", None),
    "listPrices": (OWN, "", None),
    "listQuotas": (REFUSED, "?account=<alice_id>", None),
    "getCalendar": (OWN, "", None),
    "getHours": (OWN, "?start=2027-01-05&end=2027-01-06", None),
    "getFeedAddress": (OWN, "", None),
    "getFeed": (OWN, "?token=<feed_token>", None),
    "listBlockOfferings": (OWN, "?days=1", None),
    "quoteSubscription": (OWN, "?island=big&count=1&months=12", None),
    "quoteSplit": (
        OWN,
        f"?instance_type={P5['instance_type']}&zone={P5['zone']}&count=2&pieces=2&start=2027-02-01&end=2027-02-02",
        None,
    ),
    "getPodRates": (OWN, "?accelerator=A10&gpus=2", None),
    "listReservations": (OWN, "?history=true", None),
    "createReservation": (OWN, "", P5 | {"count": 1}),
    "purchaseBlock": (REFUSED, "", {"offering_id": "<offering>"}),
    "quoteBooking": (OWN, "?gpus=128&seconds=86400", None),
    "book": (OWN, "", {"gpus": 8, "seconds": 86400}),
    "quoteChange": (REFUSED, "<block>?seconds=172800", None),
    "changeBlock": (REFUSED, "<block>", {"seconds": 172800}),
    "quoteCancellation": (REFUSED, "<reservation>", None),
    "createSubscription": (OWN, "", SUBSCRIPTION),
    "reservePods": (REFUSED, "", {"cluster": "prod", "namespaces": ["vision"], "shape": SHAPE, "count": 1}),
    "getReservation": (REFUSED, "<reservation>", None),
    "modifyReservation": (REFUSED, "<reservation>", {"count": 3}),
    "cancelReservation": (REFUSED, "<reservation>", {}),
    "shareReservation": (REFUSED, "<reservation>", {"add": ["<bob_id>"]}),
    "associate": (REFUSED, "<subscription> prod", {"count": 1}),
    "listExtensionOfferings": (REFUSED, "<block>?days=1", None),
    "extendBlock": (REFUSED, "<block>", {"offering_id": "<extension>"}),
    "quoteRenewal": (REFUSED, "<subscription>?months=1", None),
    "renewSubscription": (REFUSED, "<subscription>", {"months": 1}),
    "listInstances": (OWN, "?reservation_id=<reservation>", None),
    "getInstance": (REFUSED, "<instance>", None),
    "listClusters": (OWN, "", None),
    "listEvents": (OWN, "?resource=<reservation>", None),
    "streamEvents": (OWN, "?after=0", None),
    "listWebhooks": (OWN, "", None),
    "createWebhook": (OWN, "", {"url": "<hook_url>", "types": ["None"]}),
    "deleteWebhook": (REFUSED, "<webhook>", None),
    "getBill": (OWN, "?by=tag:team", None),
    "getFocusBill": (OWN, "", None),
    "listKeys": (OWN, "", None),
    "createKey": (REFUSED, "", {"name": "more", "account": "<alice_id>"}),
    "revokeKey": (REFUSED, "<spare_key>", None),
    "getClusterState": (REFUSED, "prod", None),
    "reportClusterNodes": (REFUSED, "prod", {"nodes": [{"name": "a1"}]}),
    "reportDrained": (REFUSED, "prod a1", {"order": 1}),
    "reportDeadNode": (REFUSED, "prod a1", {}),
    "reportRecoveredNode": (REFUSED, "prod a1", None),
    "claimSlot": (REFUSED, "prod", CLAIM),
    "releaseSlot": (REFUSED, "prod u1", None),
    "listAccounts": (REFUSED, "", None),
    "createAccount": (REFUSED, "", {"name": "carol"}),
    "setAccountLimits": (REFUSED, "alice", {"quotas": {"instances": 9}}),
    "registerCluster": (REFUSED, "", {"name": "third"}),
    "grantNamespace": (REFUSED, "prod speech", {"account": "bob"}),
    "revokeGrant": (REFUSED, "prod spare", None),
    "listIslands": (REFUSED, "", None),
    "listNodes": (REFUSED, "", None),
    "failNode": (REFUSED, "h01", {}),
    "restoreNode": (REFUSED, "h01", None),
    "listMaintenance": (REFUSED, "", None),
    "scheduleMaintenance": (REFUSED, "", {"island": "big", "count": 1, "end": "2027-02-01"}),
    "cancelMaintenance": (REFUSED, "<window>", None),
    "revoke": (REFUSED, "", {"id": "<block>"}),
    "getFleet": (REFUSED, "", None),
    "applyFleet": (REFUSED, "", {"fleet": FLEET.replace("01-16", "01-17")}),
    "moveClock": (REFUSED, "", {"advance": "1h"}),
    "listAudit": (REFUSED, "", None),
    "listSetAside": (REFUSED, "", None),
    "backUp": (REFUSED, "", None),
    "getUsage": (REFUSED, "", None),
}

RESERVATION, INSTANCE = "CapacityReservationId=<reservation>", "InstanceId.1=<instance>"
TARGET = "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId=<reservation>"
P5_FORM = "InstanceType=p5.48xlarge&InstancePlatform=Linux/UNIX&AvailabilityZone=us-east-1a&InstanceCount=1"

# action: the calls to make, each as (what another tenant gets, the form).
ACTIONS = {
    "CancelCapacityReservation": [(REFUSED, RESERVATION)],
    "CreateCapacityReservation": [(OWN, P5_FORM)],
    "CreateTags": [
        (REFUSED, f"ResourceId.1=<{name}>&Tag.1.Key=a&Tag.1.Value=b") for name in ("reservation", "instance")
    ],
    "DeleteKeyPair": [(OWN, "KeyName=<key_pair>")],
    "DeleteTags": [(REFUSED, "ResourceId.1=<reservation>")],
    "DescribeAvailabilityZones": [(OWN, "")],
    "DescribeCapacityBlockExtensionHistory": [(OWN, "")],
    "DescribeCapacityBlockExtensionOfferings": [
        (REFUSED, "CapacityReservationId=<block>&CapacityBlockExtensionDurationHours=24")
    ],
    "DescribeCapacityBlockOfferings": [
        (OWN, "InstanceType=p5.48xlarge&InstanceCount=1&CapacityDurationHours=24")
    ],
    "DescribeCapacityBlockStatus": [(OWN, "")],
    "DescribeCapacityBlocks": [(OWN, "")],
    "DescribeCapacityReservations": [(OWN, ""), (REFUSED, "CapacityReservationId.1=<reservation>")],
    "DescribeImages": [(OWN, "ImageId.1=ami-12345678")],
    "DescribeInstanceAttribute": [(REFUSED, "InstanceId=<instance>&Attribute=userData")],
    "DescribeInstanceStatus": [(OWN, ""), (REFUSED, INSTANCE)],
    "DescribeInstanceTopology": [(OWN, "")],
    "DescribeInstanceTypeOfferings": [(OWN, "")],
    "DescribeInstanceTypes": [(OWN, "")],
    "DescribeInstances": [(OWN, ""), (REFUSED, INSTANCE)],
    "DescribeKeyPairs": [(OWN, ""), (REFUSED, "KeyName.1=<key_pair>")],
    "DescribeRegions": [(OWN, "")],
    "DescribeSpotPriceHistory": [(OWN, "")],
    "DescribeTags": [(OWN, "")],
    "DescribeVolumes": [(OWN, "")],
    "GetCallerIdentity": [(OWN, "")],
    "GetCapacityReservationUsage": [(REFUSED, RESERVATION)],
    "ImportKeyPair": [(OWN, f"KeyName=other&PublicKeyMaterial={PUBLIC_KEY}")],
    "ModifyCapacityReservation": [(REFUSED, f"{RESERVATION}&InstanceCount=3")],
    "ModifyInstanceAttribute": [(REFUSED, "InstanceId=<instance>&DisableApiTermination.Value=true")],
    "ModifyInstanceCapacityReservationAttributes": [(REFUSED, f"InstanceId=<stopped>&{TARGET}")],
    "PurchaseCapacityBlock": [(REFUSED, "CapacityBlockOfferingId=<offering>&InstancePlatform=Linux/UNIX")],
    "PurchaseCapacityBlockExtension": [
        (REFUSED, "CapacityReservationId=<block>&CapacityBlockExtensionOfferingId=<extension>")
    ],
    "RunInstances": [
        (expected, f"ImageId=ami-12345678&InstanceType=p5.48xlarge&MinCount=1&MaxCount=1{target}")
        for expected, target in ((OWN, ""), (REFUSED, f"&{TARGET}"))
    ],
    "StartInstances": [(REFUSED, "InstanceId.1=<stopped>")],
    "StopInstances": [(REFUSED, INSTANCE)],
    "TerminateInstances": [(REFUSED, INSTANCE)],
}


class World:
    """Alice has one of everything. Bob has an account."""

    def __init__(self, serve):
        self.hook_url = dead_endpoint() + "/hook"
        self.server = server = serve(FLEET.replace("127.0.0.1:1", dead_endpoint().removeprefix("http://")))
        self.alice, self.bob = alice, bob = server.account("alice"), server.account("bob")
        self.alice_id, self.bob_id = (call(one, "GET", "/v1/whoami")["account_id"] for one in (alice, bob))
        self.revoked = key_holder(server, call(alice, "POST", "/v1/keys", {"name": "old"}))
        self.revoked_session = session_of(self.revoked)
        call(alice, "DELETE", f"/v1/keys/{self.revoked.access_key_id}")
        self.spare_key = call(alice, "POST", "/v1/keys", {"name": "spare"})["access_key_id"]
        self.controller = connect_cluster(server, "prod", ["a1", "a2"], vision="alice", spare="alice")
        self.other_controller = connect_cluster(server, "other", ["a8"])

        tags = {"team": SECRET_TAG}
        self.reservation = reserve(alice, tags=tags)
        self.stopped = launch(alice)
        assert alice.query("StopInstances", {"InstanceId.1": self.stopped}).status == 200
        self.instance = launch(alice)
        self.block = buy_block(alice, tags=tags)["id"]
        self.subscription = call(alice, "POST", "/v1/subscriptions", SUBSCRIPTION)["id"]
        self.pods = call(
            alice,
            "POST",
            "/v1/pod-reservations",
            {"cluster": "prod", "namespaces": ["vision"], "shape": SHAPE, "count": 2},
        )["id"]
        call(
            self.controller, "POST", "/v1/clusters/prod/slots", CLAIM | {"pod": CLAIM["pod"] | {"uid": "u1"}}
        )
        self.webhook = call(alice, "POST", "/v1/webhooks", {"url": self.hook_url, "types": ["None"]})["id"]
        self.key_pair = "alices-laptop"
        assert (
            alice.query("ImportKeyPair", {"KeyName": self.key_pair, "PublicKeyMaterial": PUBLIC_KEY}).status
            == 200
        )
        window = {"island": "big", "count": 1, "start": "2027-03-01", "end": "2027-03-02"}
        self.window = call(server.operator, "POST", "/v1/admin/maintenance", window)["id"]
        server.advance("1d")

    @cached_property
    def offering(self):
        return offering(self.alice)["offering_id"]

    @cached_property
    def extension(self):
        target = f"/v1/reservations/{self.block}/extension-offerings?days=1"
        return call(self.alice, "GET", target)["offerings"][0]["offering_id"]

    @cached_property
    def link(self):
        return call(self.bob, "POST", "/v1/sign-in-links")["url"].partition("=")[2]

    @cached_property
    def feed_token(self):
        return call(self.bob, "GET", "/v1/calendar/feed-address")["url"].partition("=")[2]

    def fill(self, text):
        return re.sub(r"<(\w+)>", lambda match: getattr(self, match[1]), text)

    def assert_nothing_of_alices(self, reply, request):
        """What was in the request may come back in a refusal."""
        secrets = (
            "alice",
            SECRET_TAG,
            self.alice_id,
            self.alice.access_key_id,
            self.reservation,
            self.instance,
            self.stopped,
            self.block,
            self.subscription,
            self.pods,
            self.webhook,
            "vision",
        )
        assert [one for one in secrets if one in reply.body.decode() and one not in request] == []

    def snapshot(self):
        lists = (
            "reservations?history=true",
            "instances",
            "keys",
            "webhooks",
            "clusters",
            "quotas",
            "events",
            "bill",
        )
        fleet = ("fleet", "maintenance", "nodes?health=failed")
        return [
            *(self.alice.api("GET", f"/v1/{name}") for name in lists),
            *(self.server.operator.api("GET", f"/v1/admin/{name}") for name in fleet),
            re.sub(rb"<requestId>.*?<", b"", self.alice.query("DescribeKeyPairs").body),
        ]

    def audit_trail(self):
        return self.server.operator.api("GET", "/v1/admin/audit")["records"]

    def send(self, method, target, body, headers):
        """A stream is read as far as a marker: the last thing that its caller, if it is bob, has done."""
        with closing(self.server.connect()) as connection:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            if response.headers.get_content_type() != "text/event-stream":
                return Reply(response.status, response.headers, response.read())
            markers, text = (reserve(self.bob, 1).encode(), self.pods.encode()), b""
            while not any(marker in text for marker in markers):
                line = response.readline()
                assert line, "the stream ended"
                text += line
            return Reply(response.status, response.headers, text)


@pytest.fixture
def world(serve):
    return World(serve)


def test_the_table_has_every_json_route(server):
    routes = call(server.operator, "GET", "/v1/routes")["routes"]
    assert {route["operation"] for route in routes} == set(ROUTES)


def test_the_table_has_every_ec2_action(server):
    model = botocore.session.get_session().get_service_model("ec2")
    answered = {
        name
        for name in model.operation_names
        if b"<Code>InvalidAction<" not in server.operator.query(name, {"DryRun": "true"}).body
    }
    assert answered | {"GetCallerIdentity"} == set(ACTIONS)


@pytest.mark.parametrize("name", ROUTES)
def test_json_route(world, name):
    expected, values, fields = ROUTES[name]
    operation = OPERATIONS[name]
    method, access = operation.method, operation.spec["x-access"]
    segments, mark, query = world.fill(values).partition("?")
    target = re.sub(r"\{\w+\}", "{}", operation.path).format(*segments.split()) + mark + query
    body = b"" if fields is None else world.fill(json.dumps(fields)).encode()
    plain = {"Content-Type": "application/json"}

    def attempt(headers, *statuses):
        reply = world.send(method, target, body, plain | headers)
        assert reply.status in statuses, reply.body
        check(method, target, json.loads(body or "null"), reply)
        return reply

    def turned_to(headers, *statuses):
        world.assert_nothing_of_alices(attempt(headers, *statuses), target + body.decode())

    def signed(account):
        return account.sign(method, target, body, plain)

    if access == "anyone":
        return turned_to({}, 200)

    bobs_session = session_of(world.bob)
    before, trail = world.snapshot(), world.audit_trail()
    for headers in ({}, signed(world.revoked), world.revoked_session):
        turned_to(headers, 401)
    turned_to(signed(world.other_controller), 200 if access == "key" else 403)
    if access != "cluster":
        turned_to(signed(world.controller), 200 if access == "key" else 403)
    if access in ("operator", "cluster"):
        turned_to(signed(world.alice), 403)
    if method != "GET":
        turned_to({"Cookie": bobs_session["Cookie"]}, 403)
    assert world.audit_trail() == trail

    turned_to(signed(world.bob), *([200] if expected == OWN else [400, 403, 404]))
    if name != "createSignInLink":
        turned_to(bobs_session, *([200] if expected == OWN else [400, 403, 404]))
    assert world.snapshot() == before
    assert expected == OWN or world.audit_trail() == trail

    rightful = {"operator": world.server.operator, "cluster": world.controller}.get(access, world.alice)
    attempt(signed(rightful), 200)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in OPERATIONS
        if {"account", "all_accounts"} & set(OPERATIONS[name].fields())
        and OPERATIONS[name].spec["x-access"] == "account"
    ],
)
def test_a_tenant_cannot_name_other_accounts(serve, name):
    server = serve(FLEET)
    server.account("alice")
    bob, operation = server.account("bob"), OPERATIONS[name]
    required = {field: "x" for field, needed in operation.fields().items() if needed}
    errors = set()
    for field, value in (("account", "alice"), ("account", "nobody"), ("all_accounts", True)):
        if field not in operation.fields():
            continue
        reads = operation.method == "GET"
        target = f"{operation.path}?{field}={str(value).lower()}" if reads else operation.path
        reply = call(bob, operation.method, target, None if reads else required | {field: value}, 403)
        errors.add(json.dumps(reply))
    assert len(errors) == 1, "the refusal must not tell which accounts exist"


@pytest.mark.parametrize(
    ("action", "expected", "form"), [(action, *one) for action, calls in ACTIONS.items() for one in calls]
)
def test_ec2_action(world, action, expected, form):
    service, version = ("sts", "2011-06-15") if action == "GetCallerIdentity" else ("ec2", "2016-11-15")
    plain = {"Content-Type": "application/x-www-form-urlencoded"}
    request = f"Action={action}&Version={version}&{world.fill(form)}".rstrip("&")

    def attempt(account, text=request):
        headers = account.sign("POST", "/", text.encode(), plain, service) if account else plain
        return world.server.send("POST", "/", text.encode(), headers)

    def turned_to(account, status):
        reply = attempt(account)
        assert reply.status == status, reply.body
        world.assert_nothing_of_alices(reply, request)
        return reply

    session = session_of(world.alice)
    before, trail = world.snapshot(), world.audit_trail()
    turned_to(None, 401)
    turned_to(world.revoked, 401)
    turned_to(world.controller, 200 if service == "sts" else 403)
    assert world.server.send("POST", "/", request.encode(), plain | session).status == 401
    assert world.audit_trail() == trail

    bobs = turned_to(world.bob, 200 if expected == OWN else 400)
    assert world.snapshot() == before
    if expected == REFUSED:
        assert world.audit_trail() == trail
        # What is alice's looks to bob exactly like what does not exist.
        made_up = attempt(world.bob, re.sub(r"\b(cr|i)-[0-9a-f]{17}\b", r"\1-" + "0" * 17, request))
        assert re.findall(b"<Code>.*?<", bobs.body) == re.findall(b"<Code>.*?<", made_up.body)

    rightful = attempt(world.alice)
    assert rightful.status == 200, rightful.body
