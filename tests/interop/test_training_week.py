"""A week of training on 16 nodes, from the purchase to the bill, on the sandbox clock."""

import json
import sys
from decimal import Decimal

from support.background import background, wait_until
from support.pages import beside, code_block, save_file

# With its floor at its ceiling, a block's rate is the price, however booked the island is.
FLEET = """
prices: {p5.48xlarge: 55.04}
islands:
  - {name: hall, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "n[01-17]", spares: 1}
policy: {price_floor: 1, price_ceiling: 1}
driver: {command: [/bin/sh, -c, 'cat >> "$0"', "%s"]}
"""


def buy_16(account, days, start_date):
    search = ["--instance-type", "p5.48xlarge", "--count", 16, "--days", days, "--start-date", start_date]
    offerings = account.berth.json("capacity-blocks", *search)
    [offering] = [found for found in offerings if found["start_date"] == f"{start_date}T11:30:00Z"]
    return account.berth.json("buy", offering["offering_id"], "--yes")["reservation_id"]


def nodes_of(account, *states):
    batches = account.ec2.describe_instances()["Reservations"]
    return {
        i["PrivateDnsName"] for batch in batches for i in batch["Instances"] if i["State"]["Name"] in states
    }


def launch(account, block, count):
    """Gives the nodes, once the driver has made all 16 ready."""
    account.berth("launch", block, "--count", count, "--image-id", "ami-trainer", "--yes")
    wait_until(lambda: len(nodes_of(account, "running")) == 16)
    return nodes_of(account, "running")


def event_times(account, detail_type):
    return [event["time"] for event in account.berth.json("events") if event["detail-type"] == detail_type]


def test_a_week_of_training(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders = tmp_path / "orders"
    server = serve(FLEET % orders)
    alice, bob = server.account("alice"), server.account("bob")

    def driven(node):
        lines = map(json.loads, orders.read_text().splitlines())
        return [(order["action"], order["account_name"]) for order in lines if order["node"] == node]

    # Bought, delivered, and launched through the driver.
    block = buy_16(alice, 7, "2027-01-05")
    server.set_clock("2027-01-05T11:30:00Z")
    assert event_times(alice, "Capacity Block Delivered") == ["2027-01-05T11:30:00Z"]
    first_nodes = launch(alice, block, 16)
    assert all(driven(node) == [("provision", "alice")] for node in first_nodes)

    save_file("checkpoints.md", "train.py", tmp_path)
    guarded = code_block("checkpoints.md", "berth guard").replace(
        " -- python ", f" --poll 20ms -- {sys.executable} "
    )
    with background(beside(alice.berth.with_env(BLOCK=block), "bash"), "-c", f"exec {guarded}") as job:
        job.await_line("training")
        job.await_line("signalled at 2027-01-12T10:40:00Z")

        # A node fails on the third day, and the spare takes its place.
        server.set_clock("2027-01-07T15:00:00Z")
        failed = min(first_nodes)
        server.operator.berth("admin", "node", "fail", failed)
        wait_until(lambda: alice.berth.json("capacity")[0]["available_capacity"] == 1)
        nodes = launch(alice, block, 1)
        assert nodes == {f"n{number:02}" for number in range(1, 18)} - {failed}

        # One more day. The next tenant buys what follows, so there is no second extension.
        assert alice.berth.json("extend", block, "--days", 1, "--yes")["end_date"] == "2027-01-13T11:30:00Z"
        job.await_line("signalled at 2027-01-13T10:40:00Z")
        next_block = buy_16(bob, 1, "2027-01-13")
        alice.berth("extend", block, "--days", 1, "--yes", status=4)

        # The old end passes. Twenty minutes before the new termination, the job writes its checkpoint.
        server.set_clock("2027-01-13T10:39:59Z")
        assert nodes_of(alice, "running") == nodes
        assert job.process.poll() is None
        server.advance("1s")
        assert job.wait() == 0
        assert int((tmp_path / "checkpoint").read_text()) > 0
        assert nodes_of(alice, "running") == nodes

    # Termination, and the next block starts on time on the same nodes.
    server.set_clock("2027-01-13T11:00:00Z")
    assert event_times(alice, "Capacity Block Expiration Warning") == ["2027-01-13T10:50:00Z"]
    wait_until(lambda: not nodes_of(alice, "running", "shutting-down"))
    server.set_clock("2027-01-13T11:30:00Z")
    assert event_times(bob, "Capacity Block Delivered") == ["2027-01-13T11:30:00Z"]
    assert launch(bob, next_block, 16) == nodes
    for node in nodes:
        assert driven(node) == [("provision", "alice"), ("release", "alice"), ("provision", "bob")]

    # The block:      16 nodes x 168 h x $55.04 = $147,947.52
    # The extension:  16 nodes x  24 h x $55.04 =  $21,135.36
    # Instances in a block cost nothing more. The spare was there at once, so nothing is credited.
    #                                              $169,082.88
    bill = alice.api("GET", "/v1/bill")["total"]
    assert Decimal(bill["total"]) == Decimal(bill["fees"]) == Decimal("169082.88")
    assert Decimal(bill["credits"]) == 0
    # Bob's one day costs what her extension did.
    assert Decimal(bob.api("GET", "/v1/bill")["total"]["total"]) == Decimal("21135.36")
