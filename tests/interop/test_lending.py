"""Idle slots that are lent to spot work or sublet to a guest, and what each side pays."""

import os
import pty
from decimal import Decimal

import pytest
from support import hours
from support.background import background
from support.ec2 import (
    IMAGE,
    P5,
    ZONE,
    into_block,
    launch,
    refused,
    reservation,
    reserve,
    states,
    tagged,
    target,
)
from support.json_api import call, connect_cluster, refusal
from support.money import bill, column_sum, focus, set_fleet, usage
from support.proxy import proxy

SPOT = {"InstanceMarketOptions": {"MarketType": "spot"}}


def fleet(price=50, **policy):
    """Two nodes of 8 GPUs. Spot work pays two fifths of the price."""
    policy = {"block_step": "1h", "price_floor": 1, "price_ceiling": 1, "spot_rate": 0.4} | policy
    island = f'{{name: one, region: us-east-1, zone: {ZONE}, instance_type: {P5}, nodes: "n[1-2]"}}'
    rules = "".join(f"  {key}: {value}\n" for key, value in policy.items())
    return f"prices: {{{P5}: {price}}}\nislands:\n  - {island}\npolicy:\n{rules}"


def two_tenants(server):
    return server.account("holder"), server.account("other")


def book_both_nodes(holder, length="10h"):
    words = ("--instance-type", P5, "--count", 2, "--for", length, "--tag", "team=vision", "--yes")
    return holder.berth.json("book", *words)[0]["reservation_id"]


def shown(account, reservation_id):
    return call(account, "GET", f"/v1/reservations/{reservation_id}")


def by_kind(account):
    """What is not 0, once the bill, the statement and the FOCUS export are seen to agree on it."""
    rows = account.berth.json("bill", "--month", "2027-01", "--by", "kind")["rows"]
    billed = {row["key"]: Decimal(row["total"]) for row in rows}
    lines = account.berth.json("statement", "show", "2027-01")["lines"]
    exported = focus(account, "month=2027-01")
    assert {line["kind"] for line in lines} == {row["x_ChargeKind"] for row in exported} == set(billed)
    for kind, amount in billed.items():
        assert sum(Decimal(line["amount"]) for line in lines if line["kind"] == kind) == amount
        assert column_sum(exported, "BilledCost", x_ChargeKind=kind) == amount
    return {kind: amount for kind, amount in billed.items() if amount}


def gpu_hours(account):
    """Used, idle and lent, once every report is seen to count the same."""
    [row] = account.berth.json("usage", "--month", "2027-01")
    used, idle = row["used_gpu_hours"], row["idle_gpu_hours"]
    total = call(account, "GET", "/v1/bill?month=2027-01")["total"]
    assert (total["used_gpu_hours"], total["idle_gpu_hours"]) == pytest.approx((used, idle))
    assert call(account, "GET", "/v1/statements/2027-01")["gpu_hours"] == pytest.approx(used + idle)
    node_hours = column_sum(
        focus(account), "ConsumedQuantity", SkuMeter="Compute Usage", ChargeCategory="Usage"
    )
    assert float(node_hours * 8) == pytest.approx(used + idle)
    return used, idle, row["lent_gpu_hours"]


def test_spot_work_borrows_a_lent_block_until_its_holder_launches(serve):
    server = serve(fleet())
    holder, borrower = two_tenants(server)
    block = book_both_nodes(holder)
    with refused("InsufficientInstanceCapacity"):
        launch(borrower.ec2, **SPOT)

    [lent] = holder.berth.json("lend", block, "--count", 1, "--yes")
    assert (lent["reservation_id"], lent["state"], lent["lent_count"]) == (block, "active", 1)
    spot = launch(borrower.ec2, **SPOT, TagSpecifications=tagged("instance", {"project": "secret"}))
    for market in (SPOT, {}):
        with refused("InsufficientInstanceCapacity"):
            launch(borrower.ec2, **market)
    assert shown(holder, block)["lending"] == {"count": 1, "credit_percent": 50, "borrowed_gpus": 8}
    assert reservation(holder.ec2, block)["AvailableInstanceCount"] == 2

    server.advance("1h")
    assert by_kind(holder) == {"block-fee": 1000, "lending-credit": -10}
    assert by_kind(borrower) == {"spot": 20}
    server.restart()
    server.advance("2h")
    own = launch(holder.ec2, 2, **into_block(block))
    assert sorted(states(holder.ec2, own)) == ["pending", "running"]
    assert "EC2 Spot Instance Interruption Warning" in borrower.berth("events").stdout
    server.advance("119s")
    assert states(borrower.ec2, spot) == ["running"]
    server.advance("1s")
    assert states(borrower.ec2, spot) == ["terminated"]
    assert states(holder.ec2, own) == ["running", "running"]
    assert shown(holder, block)["lending"]["borrowed_gpus"] == 0

    server.advance("30d")
    assert call(holder, "GET", "/v1/statements/2027-01")["number"]
    # The borrower pays for its two minutes of notice too, but the slot is no longer lent then.
    assert by_kind(borrower) == {"spot": Decimal("60.666667")}
    assert by_kind(holder) == {"block-fee": 1000, "lending-credit": -30}
    total = bill(server.operator, "all_accounts=true")["total"]
    assert total == Decimal("1030.666667") == Decimal(usage(server)["billed"])
    assert gpu_hours(borrower) == pytest.approx((8 * 182 / 60, 0, 0))
    used, idle, lent_hours = gpu_hours(holder)
    assert (used + idle, lent_hours) == pytest.approx((160, 24))

    def all_that_is_seen_by(account):
        commands = [
            ("bill", "-o", "csv"),
            ("statement", "show", "2027-01", "-o", "json"),
            ("events", "-o", "json"),
        ]
        return "".join(account.berth(*words).stdout for words in commands)

    assert not [word for word in (borrower.id, *spot, "secret") if word in all_that_is_seen_by(holder)]
    assert not [word for word in (holder.id, block, "vision") if word in all_that_is_seen_by(borrower)]


def test_a_size_is_lent_by_the_gpu(serve):
    server = serve(hours.fleet(spot_rate=0.5).replace("h[1-2]", "h1"))
    holder, borrower = two_tenants(server)
    kept, lent = (hours.book(holder, gpus=4, hours=4, start=hours.at(9))[0] for _ in range(2))
    hours.launch_into(holder, kept)
    holder.berth("lend", lent["id"])
    launch(borrower.ec2, InstanceType="h100.8x-2g", **SPOT)
    server.advance("2h")
    assert by_kind(borrower) == {"spot": 2}
    assert by_kind(holder) == {"block-fee": 32, "lending-credit": -1}
    [row] = holder.berth.json("usage")
    assert (row["used_gpu_hours"], row["idle_gpu_hours"], row["lent_gpu_hours"]) == (8, 8, 4)


def test_a_loan_ends_with_notice_and_keeps_the_credit_that_it_was_sold_with(serve):
    server = serve(fleet(lend_by_default="true", lending_credit=0.25))
    holder, borrower = two_tenants(server)
    held = reserve(holder.ec2, 2)
    set_fleet(server, fleet(lending_credit=0.9))
    assert shown(holder, held)["lending"] == {"count": None, "credit_percent": 25, "borrowed_gpus": 0}
    spot = launch(borrower.ec2, 2, **SPOT)
    server.advance("1h")
    holder.berth("lend", held, "--count", 0, "--dry-run")
    assert shown(holder, held)["lending"]["count"] is None
    assert "lends nothing now" in holder.berth("lend", held, "--count", 0).stderr
    server.advance("2m")
    assert states(borrower.ec2, spot) == ["terminated"] * 2
    assert by_kind(borrower) == {"spot": 2 * Decimal("20.666667")}
    assert by_kind(holder) == {"reserved-idle": Decimal("103.333333"), "lending-credit": -10}


def test_on_a_free_fleet_lending_is_told_in_hours(serve):
    server = serve(fleet(price=0))
    holder, borrower = two_tenants(server)
    block = book_both_nodes(holder)
    assert (
        "costs nothing here" in holder.berth("share", block, "--with", "other", "--rate", 5, status=1).stderr
    )
    said = holder.berth("lend", block).stderr
    assert "all its idle slots" in said and "credited" not in said
    launch(borrower.ec2, **SPOT)
    server.advance("2h")
    assert gpu_hours(holder) == (0, 32, 16)
    statement = holder.berth("statement", "show", "2027-01").stdout
    assert "Lent: 16 GPU-hours" in statement and "$" not in statement


@pytest.mark.parametrize(
    ("policy", "said"),
    [({}, "A block cannot be refunded."), ({"give_back_refund": 0.5}, "`berth cancel` would refund.")],
)
def test_an_order_tells_the_servers_own_terms_of_refund(serve, policy, said):
    holder = serve(fleet(**policy)).account("holder")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    need = ("--instance-type", P5, "--count", 1, "--days", 1, "--start-after", "tomorrow", "--max-cost", 5000)
    with holder.berth.start("acquire", "train", *need, stdin=terminal) as asked:
        assert f"{said} Buy it? [y/N]" in asked.communicate(timeout=100)[1]
    os.close(keyboard)
    os.close(terminal)


def test_a_guest_at_its_cap_is_not_told_to_wait_for_a_failed_node(serve):
    server = serve(fleet())
    holder, guest = two_tenants(server)
    block = book_both_nodes(holder)
    holder.berth("share", block, "--with", "other", "--max-count", 1)
    launch(guest.ec2, **into_block(block))
    [empty] = [node for node in server.operator.berth.json("admin", "node", "list") if not node["occupant"]]
    server.operator.berth("admin", "node", "fail", empty["name"])
    with refused("ReservationCapacityExceeded", "has no room for 1 instance"):
        launch(guest.ec2, **into_block(block))
    with refused("ReservationCapacityExceeded", "cannot start 1 instance now, because nodes have failed"):
        launch(holder.ec2, **into_block(block))


def test_a_guest_is_capped_and_pays_the_holder_of_a_block(serve):
    server = serve(fleet())
    holder, guest = two_tenants(server)
    third = server.account("third")
    block = book_both_nodes(holder)
    assert f"third ({third.id})" in holder.berth("share", block, "--with", "third").stdout
    table = holder.berth("share", block, "--with", "other", "--max-count", 1, "--rate", 30).stdout
    assert ["other", f"({guest.id})", "0", "1", "$30.00"] in [line.split() for line in table.splitlines()]

    said = guest.berth("launch", block, "--image-id", IMAGE, "--yes").stderr
    assert "$30.00 an hour" in said and "already pays" not in said
    with refused("ReservationCapacityExceeded", "use 1 at a time"):
        launch(guest.ec2, **into_block(block))
    launch(holder.ec2, **into_block(block))
    terms = {"account_id": guest.id, "max_count": 1, "rate": "30.00", "used": 1}
    assert shown(guest, block)["guests"] == [terms] and terms in shown(holder, block)["guests"]
    assert shown(guest, block)["lending"] is None
    assert guest.id not in str(shown(third, block))

    server.advance("1h")
    holder.berth("share", block, "--with", "other", "--rate", 45)
    assert shown(guest, block)["guests"] == [terms | {"rate": "45.00"}]
    [machine] = call(guest, "GET", "/v1/instances")["instances"]
    assert Decimal(machine["sublet_rate"]) == 30
    server.advance("1h")
    assert by_kind(guest) == {"sublet": 60}
    assert by_kind(holder) == {"block-fee": 1000, "sublet-credit": -60}
    assert gpu_hours(holder) == (32, 0, 0)
    assert guest.berth.json("usage") == []
    said = guest.berth("usage")
    assert "counts as its holder's use" in said.stdout + said.stderr
    said = guest.berth("terminate", machine["id"], "--dry-run").stderr
    assert "You stop paying $30.00 an hour" in said and "costs the same" not in said
    [own] = call(holder, "GET", "/v1/instances")["instances"]
    assert "stays and costs the same" in holder.berth("terminate", own["id"], "--dry-run").stderr

    guest.ec2.terminate_instances(InstanceIds=[machine["id"]])
    server.advance("30d")
    assert by_kind(guest) == {"sublet": 60}
    assert by_kind(holder) == {"block-fee": 1000, "sublet-credit": -60}
    assert bill(server.operator, "all_accounts=true")["total"] == 1000 == Decimal(usage(server)["billed"])
    assert machine["id"] not in holder.berth("bill", "-o", "csv").stdout


def test_a_guest_pays_a_rate_only_by_naming_the_reservation_and_on_top_of_the_slot(serve):
    server = serve(fleet())
    holder, guest = two_tenants(server)
    held = reserve(holder.ec2, 2)
    holder.berth("share", held, "--with", "other", "--rate", 5)
    assert [reservation(one.ec2, held)["InstanceMatchCriteria"] for one in (holder, guest)] == [
        "open",
        "targeted",
    ]
    with refused("InsufficientInstanceCapacity"):
        launch(guest.ec2)
    said = guest.berth("launch", held, "--image-id", IMAGE, "--dry-run").stderr
    assert "$55.00 an hour" in said and "Its holder gets $5.00" in said
    assert "$5.00 an hour" in guest.berth("export", held, "--as", "launch-template").stderr
    launch(guest.ec2, **target(held))
    server.advance("2h")
    assert by_kind(guest) == {"reserved-use": 100, "sublet": 10}
    assert by_kind(holder) == {"reserved-idle": 100, "sublet-credit": -10}
    assert (gpu_hours(guest), gpu_hours(holder)) == ((16, 0, 0), (0, 16, 0))


@pytest.mark.parametrize("shown_rate", [0, 5])
def test_a_rate_that_rises_while_a_launch_waits_is_not_paid(serve, shown_rate):
    holder, guest = two_tenants(serve(fleet()))
    block = book_both_nodes(holder)
    holder.berth("share", block, "--with", "other", "--rate", shown_rate)
    for _ in range(2):
        launch(holder.ec2, **into_block(block))
    words = ("launch", block, "--image-id", IMAGE, "--wait", "--poll", "1s", "--yes")
    with background(guest.berth, *words) as waiting:
        waiting.await_line("Waiting.")
        holder.berth("share", block, "--with", "other", "--rate", 50)
        holder.berth("terminate", call(holder, "GET", "/v1/instances")["instances"][0]["id"], "--yes")
        waiting.await_line(f"now charges $50.00 an hour, which is more than the ${shown_rate}.00 accepted")
        assert waiting.wait() == 1
    assert call(guest, "GET", "/v1/instances")["instances"] == []


def test_a_start_is_held_to_the_rate_accepted_and_a_retry_is_still_the_same_launch(serve):
    holder, guest = two_tenants(serve(fleet()))
    block = book_both_nodes(holder)
    holder.berth("share", block, "--with", "other", "--rate", 5)
    words = ("launch", block, "--image-id", IMAGE, "--client-token", "once", "--yes")
    machine = guest.berth.json(*words)[0]["instance_id"]
    holder.berth("share", block, "--with", "other", "--rate", "7.125")
    assert guest.berth.json(*words)[0]["instance_id"] == machine

    guest.berth("stop", machine, "--yes")
    for most, complaint in (("7.12", b"Conflict"), ("plenty", b"Invalid value for MaxSubletRate")):
        assert (
            complaint in guest.query("StartInstances", {"InstanceId.1": machine, "MaxSubletRate": most}).body
        )
    assert "charges you" in guest.berth("start", machine, status=1).stderr
    assert call(guest, "GET", f"/v1/instances/{machine}")["state"] == "stopped"
    guest.berth("start", machine, "--yes")
    assert call(guest, "GET", f"/v1/instances/{machine}")["sublet_rate"] == "7.125"


def test_ls_shows_the_idle_term_that_an_on_demand_machine_was_sold_with(serve):
    server = serve(fleet())
    buyer = server.account("buyer")
    launch(buyer.ec2)
    set_fleet(server, fleet(reclaim_idle_after="4h"))
    launch(buyer.ec2)
    machines = call(buyer, "GET", "/v1/instances")["instances"]
    [bound] = [it["id"] for it in machines if it["reclaim_idle_after_seconds"]]
    assert f"idle for 4h, unless your account is exempt: {bound}." in buyer.berth("ls").stderr


def test_ls_says_what_is_shared_and_lent(serve):
    holder, guest = two_tenants(serve(fleet()))
    block = book_both_nodes(holder)
    assert holder.berth("ls").stderr == ""
    holder.berth("share", block, "--with", "other", "--max-count", 1, "--rate", 30)
    holder.berth("lend", block)
    launch(guest.ec2, **into_block(block))
    said = holder.berth("ls").stderr
    assert "Guests use 1 of its 2 slots" in said and "Nobody is borrowing" in said
    said = guest.berth("ls").stderr
    assert "shared with you. You may use 1 of its 2 slots. Its holder charges you $30.00" in said
    assert "borrowing" not in said


@pytest.mark.parametrize("refund", [0, 0.5])
def test_idle_prices_a_block_and_says_what_its_terms_allow(serve, refund):
    holder = serve(fleet(give_back_refund=refund)).account("holder")
    block = book_both_nodes(holder)
    said = holder.berth("idle").stdout
    assert "Idle capacity costs $2,400.00 a day." in said and f"`berth lend {block}`" in said
    assert ("`berth cancel`" in said) == (refund > 0)
    holder.berth("lend", block)
    assert "berth lend" not in holder.berth("idle").stdout


def test_buying_asks_for_the_catalog_once(serve):
    server = serve(fleet())
    buyer = server.account("buyer").berth
    offering = buyer.json("capacity-blocks", "--instance-type", P5, "--count", 1, "--days", 1)[0][
        "offering_id"
    ]
    with proxy(server.port) as between:
        buyer.at(between.url)("buy", offering, "--yes")
    assert [seen.action for seen in between.exchanges].count("/v1/catalog") == 1


def test_removing_a_guest_says_that_its_machines_end_and_asks_only_at_a_terminal(serve):
    server = serve(fleet())
    holder, guest = two_tenants(server)
    block = book_both_nodes(holder)
    holder.berth("share", block, "--with", "other", "--rate", 30)
    machines = launch(guest.ec2, **into_block(block))
    server.advance("1h")
    remove = ("share", block, "--remove", "other")
    said = holder.berth(*remove, "--dry-run").stderr
    assert "ended, after two minutes" in said and "1 machine" in said

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    with holder.berth.start(*remove, stdin=terminal) as asked:
        assert "Remove? [y/N]" in asked.communicate(timeout=100)[1]
    os.close(keyboard)
    os.close(terminal)
    assert (asked.returncode, shown(holder, block)["shared_with"]) == (1, [guest.id])

    said = holder.berth(*remove).stderr
    assert "ended, after two minutes" in said and "not a guest" not in said
    server.advance("2m")
    assert states(guest.ec2, machines) == ["terminated"]
    assert [(row["key"], row["total"]) for row in guest.berth.json("bill")["rows"]] == [
        (None, "0.00"),
        (block, "30.00"),
    ]
    table = guest.berth("bill").stdout
    assert block in table and "(none)" not in table


@pytest.mark.parametrize(("slots", "fate"), [(1, "running"), (2, "terminated")])
def test_removing_says_who_was_no_guest_and_what_becomes_of_a_reservations_machines(serve, slots, fate):
    server = serve(fleet())
    holder, guest = two_tenants(server)
    third, held = server.account("third"), reserve(holder.ec2, slots)

    def said(accounts):
        return holder.berth("share", held, "--remove", accounts).stderr

    assert "has no guests" in said("other")
    holder.berth("share", held, "--with", "other")
    assert "so not removed: third" in said("third")
    holder.berth("share", held, "--with", "third")
    machines = launch(guest.ec2, **target(held))
    assert "affects no machine" in said(third.id)
    both = said("other,third")
    assert "unless the fleet has other room" in both and "so not removed: 1 of other, third" in both
    server.advance("119s")
    assert states(guest.ec2, machines) == ["running"]
    server.advance("1s")
    assert states(guest.ec2, machines) == [fate]


def test_a_plan_counts_a_guests_cap_and_rate(serve):
    server = serve(fleet())
    holder, guest = two_tenants(server)
    block = book_both_nodes(holder, "3d")
    holder.berth("share", block, "--with", "other", "--max-count", 1, "--rate", 30)

    def costs_of_using_it(count):
        plans = guest.berth.json("plan", "--instance-type", P5, "--count", count, "--days", 1, status=None)
        return [Decimal(plan["cost"]) for plan in plans if block in str(plan["steps"])]

    assert costs_of_using_it(1) == [720]
    assert costs_of_using_it(2) == []
    holder.berth("share", block, "--with", "other", "--max-count", "none")
    assert costs_of_using_it(2) == [1440]


def test_terms_that_make_no_sense_are_refused(serve):
    server = serve(fleet())
    holder, guest = two_tenants(server)
    server.account("third")
    block = book_both_nodes(holder)
    holder.berth("share", block, "--with", "other", "--rate", 30)
    before = shown(holder, block)
    for words, reason in [
        (("lend", block, "--count", 3), "from 0 to the 2"),
        (("lend", "i-0123456789abcdef0"), "names an instance"),
        (("share", block, "--rate", 1), "need --with"),
        (("share", block, "--with", "other", "--max-count", 0), "--max-count"),
        (("share", block, "--with", "other", "--rate", 50.01), "the most that"),
        (("share", block, "--with", "other,third", "--max-count", 1), "different rates"),
    ]:
        assert reason in holder.berth(*words, status=1).stderr
    assert "from 0 to" in refusal(holder, "POST", f"/v1/reservations/{block}/lend", {"count": -1})
    guest.berth("lend", block, status=1)
    guest.berth("share", block, "--with", "other", "--rate", 0, status=1)
    assert shown(holder, block) == before


def test_every_sale_shows_the_terms_that_bind_it(serve):
    server = serve(fleet())
    buyer = server.account("buyer")
    one_node = ("--instance-type", P5, "--count", 1)
    phrases = {
        "no-show": "2h after its start",
        "idle": "idle for 4h",
        "refund": "refunded at 25%",
        "lent": "credited 50%",
    }

    def terms(*words):
        said = buyer.berth(*words, "--dry-run").stderr
        return {name for name, phrase in phrases.items() if phrase in said}

    assert terms("book", *one_node, "--for", "8h") == set()
    set_fleet(
        server,
        fleet(no_show_after="2h", reclaim_idle_after="4h", give_back_refund=0.25, lend_by_default="true"),
    )
    assert terms("book", *one_node, "--for", "8h") == set(phrases)
    offering = buyer.berth.json("capacity-blocks", *one_node, "--days", 1)[0]["offering_id"]
    assert terms("buy", offering) == set(phrases)
    assert terms("reserve", *one_node) == {"idle", "lent"}
    assert terms("reserve", *one_node, "--end", "2027-01-09") == {"no-show", "idle", "lent"}
    assert terms("subscription", "create", *one_node, "--zone", ZONE, "--months", 1) == {"lent"}

    assert terms("keep", "one", *one_node, "--max-hourly", 50, "--once") == {"idle", "lent"}
    connect_cluster(server, "prod", ["n1"], vision="buyer")
    pod = ("--cluster", "prod", "--count", 1, "--accelerator", "H100", "--cpu", 1, "--memory", "1Gi")
    assert terms("pods", "reserve", *pod, "--end", "2027-01-09") == {"no-show", "idle"}
    order = buyer.berth(
        "acquire", "one", *one_node, "--days", 1, "--max-cost", 1, "--once", "--yes", status=4
    )
    assert all(phrase in order.stderr for phrase in phrases.values())

    block = book_both_nodes(buyer)
    set_fleet(server, fleet())
    server.advance("1h")
    sold = shown(buyer, block)
    assert (sold["no_show_at"], sold["no_show_warned"]) == ("2027-01-04T11:00:00Z", True)
    assert (sold["reclaim_idle_after_seconds"], sold["activity"]) == (4 * 3600, None)
