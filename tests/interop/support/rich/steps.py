"""What is done with the database once it is open. Each step gives the replies that it got."""

import base64
import hmac
import json
from collections.abc import Callable, Iterator
from typing import Any

from support.background import wait_until
from support.rich.answers import Answers, Reader
from support.rich.site import Site, ec2
from support.rich.story import KEPT_LAUNCH, KEPT_RESERVATION, LAUNCH, MARKET, SHAPE, TARGET


def _change(site: Site, action: str, name: str) -> Any:
    return ec2(site["alice"], f"{action}Instances", {"InstanceId.1": site.ids[name]})


def _call(site: Site, route: str, body: Any = None, caller: str = "alice") -> Any:
    method, target = route.format_map(site.ids).split()
    return site[caller].request(method, target, body).json()


def opened(site: Site) -> Answers:
    return {}


def retry(site: Site) -> Answers:
    body, headers = KEPT_RESERVATION
    return {
        "kept reply": site["alice"].api("POST", "/v1/reservations", body, headers=headers),
        "its key reused": site["alice"]
        .request("POST", "/v1/reservations", body | {"count": 2}, headers)
        .status,
        "client token": ec2(site["alice"], "RunInstances", KEPT_LAUNCH),
        "its token reused": ec2(site["alice"], "RunInstances", KEPT_LAUNCH | {"MaxCount": 3}),
        "an offering found earlier": _call(site, "POST /v1/blocks", {"offering_id": site.offering}),
    }


def finish_orders(site: Site) -> Answers:
    site.await_driver()
    site.report_drains()
    site.await_driver()
    return {}


def use_instances(site: Site) -> Answers:
    _call(site, "PUT /v1/reservations/{reservation_targeted}/associations/prod", {"count": 0})
    site.report_drains()
    site.await_driver()
    site.hold_driver()
    replies = {
        "start": _change(site, "Start", "stopped"),
        "terminate the protected": _change(site, "Terminate", "protected"),
        "stop the protected": _change(site, "Stop", "stop_protected"),
        "stop spot": _change(site, "Stop", "spot"),
    }
    guest = LAUNCH | {MARKET: "capacity-block", TARGET: site.ids["block_extended"], "KeyName": "laptop"}
    replies["launch into a shared block"] = ec2(site["bob"], "RunInstances", guest)
    replies["launch with the key pair"] = ec2(site["alice"], "RunInstances", LAUNCH | {"KeyName": "laptop"})
    site.await_driver()
    return replies


def use_the_cluster(site: Site) -> Answers:
    site.hold_driver()
    cluster = "/v1/clusters/prod"
    replies = {
        "the same claim": site.claim("reserved", "vision", SHAPE),
        "a new claim": site.claim("new", "vision", SHAPE),
        "a release": _call(site, f"DELETE {cluster}/slots/reserved", caller="controller"),
        "an unreserved release": _call(site, f"DELETE {cluster}/slots/unreserved", caller="controller"),
    }
    for whose, node in (("its own", "a14"), ("the operator's", "a13")):
        replies[f"restore {whose}"] = _call(site, f"POST {cluster}/nodes/{node}/restore", caller="controller")
    site.await_driver()
    return replies


def buy_more(site: Site) -> Answers:
    site.hold_driver()
    one = "/v1/reservations"
    replies = {
        "a renewal": _call(site, f"POST {one}/{{subscription_scheduled}}/renewals", {"months": 1}),
        "a shrinking": _call(site, f"PATCH {one}/{{reservation_shared}}", {"count": 3}),
        "cancel a block": _call(site, f"POST {one}/{{block_scheduled}}/cancel", {}),
    }
    for name in ("block_extended", "subscription_active", "subscription_renewed"):
        refund = {"id": site.ids[name], "dry_run": True}
        replies[f"refund of {name}"] = _call(site, "POST /v1/admin/revocations", refund, "operator")
    site.await_driver()
    return replies


def deliver_webhooks(site: Site) -> Answers:
    def delivered() -> int:
        return sum(each["delivered"] for each in _call(site, "GET /v1/webhooks")["webhooks"])

    def has_had_the_last(path: str, query: str) -> bool:
        last = _call(site, f"GET /v1/events?{query}")["events"][-1]
        return any(at == path and json.loads(body) == last for at, _, body in list(received.values()))

    earlier = delivered()
    with site.receiving_webhooks() as received:
        assert site.server.stop() == 0
        site.start()  # which ends the pauses between tries
        wait_until(
            lambda: (
                has_had_the_last("/all", "limit=10000") and has_had_the_last("/some", "resource={stopping}")
            )
        )
        wait_until(lambda: delivered() == earlier + len(received))
    replies: Answers = {f"posted to {path}": [] for path in site.secrets}
    for path, headers, body in received.values():
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        digest = hmac.digest(base64.b64decode(site.secrets[path].removeprefix("whsec_")), signed, "sha256")
        assert headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()
        event = json.loads(body)
        replies[f"posted to {path}"].append(
            f"{event['detail-type']} {event['resources'][0].rpartition('/')[2]}"
        )
    return replies


def pass_the_notices(site: Site) -> Answers:
    site.move_clock("2027-02-07T11:45:00Z")
    return {}


def start_what_was_scheduled(site: Site) -> Answers:
    site.move_clock("2027-02-15T06:00:00Z")
    return {}


def pass_every_end(site: Site) -> Answers:
    site.hold_driver()
    # What has no end would only fill the history with weekly reviews.
    for name in ("reservation_unusual", "reservation_targeted", "reservation_scheduled", "reservation_kept"):
        _call(site, f"POST /v1/reservations/{{{name}}}/cancel", {})
    _call(site, "POST /v1/reservations/{reservation_short}/cancel", {}, "bob")
    site.await_driver()
    site.move_clock("2027-04-05T00:00:00Z")
    site.move_clock("2028-01-05T00:00:00Z")
    return {}


STEPS: list[Callable[[Site], Answers]] = [
    opened,
    retry,
    finish_orders,
    use_instances,
    use_the_cluster,
    buy_more,
    deliver_webhooks,
    pass_the_notices,
    start_what_was_scheduled,
    pass_every_end,
]


def take_steps(site: Site) -> Iterator[tuple[str, Answers]]:
    """After each step, all that the server answers. It must be running, with its driver held."""
    reader = Reader(site)
    for step in STEPS:
        replies = {f"reply: {name}": reply for name, reply in step(site).items()}
        for number, order in enumerate(site.take_orders(), 1):
            # Its number is the ledger's to choose.
            replies[f"order {number}"] = {key: value for key, value in order.items() if key != "id"}
        yield step.__name__, reader.read() | reader.named(replies)
