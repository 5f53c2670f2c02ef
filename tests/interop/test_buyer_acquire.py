"""`berth acquire` and `berth orders`, against a mock of AWS."""

import json
import os
import pty
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from support.aws_market import P5, P_QUOTA, tags_of
from support.background import background, wait_until
from support.mock_aws import Refusal, day

PURCHASE = "PurchaseCapacityBlock"
CREATE = "CreateCapacityReservation"
NEED = ("--instance-type", P5, "--count", 16, "--days", 7)
QUICKLY = ("--poll", "20ms", "--timeout", "100s")
DENIED = Refusal("UnauthorizedOperation", status=403)


def order(budget=120_000, name="train"):
    """A week's block costs $107,520 at the mock's usual rate, and a reservation $147,947.52."""
    return ("acquire", name, *NEED, "--max-cost", budget, "--yes")


def journal(buyer):
    return closing(
        sqlite3.connect(Path(buyer.env["HOME"]) / ".local/state/berth/journal.db", isolation_level=None)
    )


def after(market, action, change):
    """Changes the market once, just after the first such call is answered."""
    answer, pending = market.answer, [change]

    def answer_then_change(service, call):
        reply = answer(service, call)
        if call.action == action and pending:
            pending.pop()()
        return reply

    market.answer = answer_then_change


def test_buys_only_the_offering_within_the_cap_and_only_once(buyer, market):
    market.offer("us-east-1a", 2, hourly=50)
    market.offer("us-east-1b", 20, hourly=40)
    market.payment_ticks = market.lag = 3
    filled = buyer.json(*order(), *QUICKLY)
    [sale] = market.sales
    assert (sale.record["AvailabilityZone"], sale.record["State"]) == ("us-east-1b", "scheduled")
    assert tags_of(sale.record)["berth:order"] == "train"
    assert (filled["state"], filled["spent"]) == ("filled", "107520.00")
    assert buyer.json(*order()) == buyer.json("acquire", "train") == filled
    assert buyer.json("orders") == [filled]
    assert len(market.sent(PURCHASE)) == 1


def test_watches_until_something_appears_and_says_so_once(buyer, market, tmp_path):
    told = tmp_path / "told"
    with background(buyer, *order(), *QUICKLY, "--exec", f"tee -a {told}") as watch:
        watch.await_line("costs more than --max-cost")
        market.offer("us-west-2a", 3)
        assert watch.wait() == 0
    buyer(*order(), "--exec", f"tee -a {told}")
    events = [json.loads(line) for line in told.read_text().splitlines()]
    assert [event["event"] for event in events] == ["payment-pending", "filled"]
    assert events[1]["order"]["reservation_ids"] == [market.reservations[0]["CapacityReservationId"]]


def test_news_that_could_not_be_delivered_is_told_by_the_next_run(buyer, market, tmp_path):
    market.free["us-east-1a"] = 16
    assert "--exec failed" in buyer(*order(150_000), "--exec", "false").stderr
    buyer("acquire", "train", "--exec", f"tee {tmp_path}/told")
    assert json.loads((tmp_path / "told").read_text())["event"] == "filled"


def test_exits_4_when_nothing_was_obtained_and_1_when_it_could_not_ask(buyer, market):
    done = buyer(*order(150_000), "--timeout", "1ms", status=4)
    assert "InsufficientInstanceCapacity" in done.stderr
    market.inject(b"<html>Bad gateway</html>", "DescribeCapacityBlockOfferings")
    assert "no region answered" in buyer(*order(), "--once", status=1).stderr


def test_a_failed_search_gets_one_more_try_before_a_dearer_plan_is_bought(buyer, market):
    market.free["us-east-1a"] = 16
    market.offer("us-west-2a", 3)
    market.inject(b"garbled", "DescribeCapacityBlockOfferings", "us-west-2")
    assert "A better plan may be" in buyer(*order(150_000), "--once", status=4).stderr
    assert market.sales == []
    said = buyer(*order(150_000), "--once").stderr
    assert said.index("Could not ask us-west-2") < said.index("Trying reservation")


def test_trouble_is_told_each_time_that_it_comes(buyer, market, tmp_path):
    market.offer("us-east-1a", 3)
    market.inject(Refusal("InternalError", status=500), PURCHASE)
    run = (*order(), "--once", "--exec", f"tee -a {tmp_path}/told")
    buyer(*run, status=1)
    buyer("orders", "resolve", "train", "--yes")
    buyer(*run, status=1)
    market.inject(Refusal("ExpiredToken", status=403))
    for _ in range(2):
        buyer(*run, status=1)
    events = [json.loads(line)["event"] for line in (tmp_path / "told").read_text().splitlines()]
    assert events == ["unknown", "unknown", "stopped"]


def test_a_mistyped_type_leaves_the_name_free(buyer, market):
    assert "is not sold" in buyer(*order()[:3], "p5.48xlarg", *order()[4:], status=1).stderr
    assert buyer.json("orders") == []


def test_needs_a_budget_and_consent(buyer, market):
    market.offer("us-east-1a", 3)
    assert "--max-cost is required" in buyer("acquire", "train", *NEED, "--yes", status=1).stderr
    done = buyer(*order()[:-1], status=1)
    assert "$107,520.00" in done.stderr and "--yes" in done.stderr
    assert market.sales == []


@pytest.mark.parametrize("meanwhile", ["nothing", "dearer", "cancelled"])
def test_pays_what_was_confirmed_at_the_terminal_and_no_more(buyer, market, meanwhile):
    stock = market.offer("us-east-1a", 3)
    keyboard, terminal = pty.openpty()
    process = buyer.start(*order()[:-1], "--once", stdin=terminal)
    try:
        assert "$107,520.00" in process.stderr.readline()
        stock.hourly += meanwhile == "dearer"
        if meanwhile == "cancelled":
            buyer("orders", "cancel", "train")
        os.write(keyboard, b"y\n")
        process.communicate(timeout=100)
    finally:
        process.kill()
        os.close(keyboard)
        os.close(terminal)
    assert len(market.sales) == (meanwhile == "nothing")


def test_an_owned_block_that_starts_soon_fills_one_order_for_nothing(buyer, market):
    market.own_block(16, datetime.now(UTC) + timedelta(hours=3), day(9), AvailabilityZone="us-east-1a")
    market.offer("us-east-1a", 3)
    assert buyer.json(*order())["spent"] == "0.00"
    assert market.sales == []
    assert buyer.json(*order(name="second"), *QUICKLY)["spent"] == "107520.00"


def test_tries_every_zone_in_one_pass(buyer, market):
    market.free["us-west-2c"] = 16
    buyer(*order(150_000), "--once")
    assert market.held() == {"us-west-2c": 16}
    assert market.reservations[0]["InstanceMatchCriteria"] == "targeted"


@pytest.mark.parametrize("cause", ["price", "quota", "last hour"])
def test_reserves_nothing_that_is_ruled_out(buyer, market, cause):
    market.free["us-east-1a"] = 16
    if cause == "price":
        market.prices.clear()
    if cause == "quota":
        market.quotas[P_QUOTA] = 1536
    done = buyer(*order(148_000 if cause == "last hour" else 10**6), "--once", status=4)
    assert {"price": "price is unknown", "quota": "needs 3072 vCPUs", "last hour": "an hour late"}[
        cause
    ] in done.stderr
    assert market.sent(CREATE) == []


def test_stops_at_a_missing_permission_and_names_it(buyer, market):
    market.inject(DENIED, CREATE)
    assert "ec2:CreateCapacityReservation" in buyer(*order(150_000), *QUICKLY, status=1).stderr
    assert len(market.sent(CREATE)) == 1


def test_a_lost_reply_is_found_by_its_tag_despite_lagging_reads(buyer, market):
    market.offer("us-east-1a", 3)
    market.lag = 10
    market.inject("lose", PURCHASE)
    assert buyer.json(*order(), *QUICKLY)["state"] == "filled"
    assert len(market.sent(PURCHASE)) == 1


@pytest.mark.parametrize("status", [500, 502, 524])
def test_an_unknown_outcome_stops_the_order_until_its_owner_resolves_it(buyer, market, status):
    market.offer("us-east-1a", 3)
    market.inject(Refusal("InternalError" if status == 500 else "", status=status), PURCHASE, times=1)
    for _ in range(2):
        assert "berth orders resolve train" in buyer(*order(), "--once", status=1).stderr
    assert (len(market.sent(PURCHASE)), buyer.json("orders")[0]["state"]) == (1, "unknown")
    buyer("orders", "resolve", "train", status=1)
    assert buyer.json("orders", "resolve", "train", "--yes")["state"] == "open"
    buyer(*order(), *QUICKLY)
    assert len(market.sales) == 1


def test_the_owners_word_covers_only_the_purchase_that_they_were_shown(buyer, market):
    market.offer("us-east-1a", 3)
    market.inject(Refusal("InternalError", status=500), PURCHASE)
    buyer(*order(), "--once", status=1)
    keyboard, terminal = pty.openpty()
    with (
        open(keyboard, "wb", buffering=0) as keys,
        open(terminal, "rb") as stdin,
        buyer.start("orders", "resolve", "train", stdin=stdin) as asking,
    ):
        try:
            assert "was sent" in asking.stderr.readline()
            buyer("orders", "resolve", "train", "--yes")
            buyer(*order(), "--once", status=1)
        finally:
            keys.write(b"y\n")
        assert "another purchase" in asking.stderr.read()
    assert (len(market.sent(PURCHASE)), buyer.json("orders")[0]["state"]) == (2, "unknown")


def test_resolving_looks_once_more(buyer, market):
    market.offer("us-east-1a", 3)
    market.lag = 100
    market.inject("lose", PURCHASE)
    buyer(*order(), "--once", status=1)
    market.lag = 0
    assert buyer.json("orders", "resolve", "train", "--yes")["state"] == "filled"


def test_a_reservation_whose_reply_was_lost_is_repeated_with_its_token(buyer, market):
    market.free["us-east-1a"] = 64
    market.lag = 100
    market.inject(b"garbled", CREATE, times=1)
    market.inject("lose", CREATE, times=1)
    buyer(*order(150_000), *QUICKLY)
    assert len({call.parameters["ClientToken"] for call in market.sent(CREATE)}) == 1
    assert market.held() == {"us-east-1a": 16}


def test_a_failed_payment_ends_the_run_and_costs_nothing(buyer, market):
    market.offer("us-east-1a", 3)
    market.failing_payments = 1
    failed = buyer.json(*order(), *QUICKLY, status=4)
    assert (failed["state"], failed["spent"], len(market.sales)) == ("open", "0.00", 1)
    buyer(*order(), *QUICKLY)
    assert len(market.live_sales()) == 1


@pytest.mark.parametrize("way", ["block", "extension"])
def test_another_machine_finds_the_tag_and_buys_nothing(buyer, market, tmp_path, way):
    if way == "block":
        market.offer("us-west-2a", 3)
    else:
        market.own_block(
            16, day(-1), day(2), "active", AvailabilityZone="us-west-2a", AvailableInstanceCount=0
        )
        market.extension_hourly = Decimal(40)
    first = buyer.json(*order(), *QUICKLY)
    elsewhere = buyer.with_env(XDG_STATE_HOME=str(tmp_path))

    market.offer("us-east-1a", 3)
    market.inject(b"garbled", "DescribeCapacityReservations", "us-west-2", times=1)
    assert "until us-west-2 answers" in elsewhere(*order(), "--once", status=4).stderr
    second = elsewhere.json(*order(), "--once")
    assert (second["reservation_ids"], second["spent"]) == (first["reservation_ids"], first["spent"])
    assert len(market.sales) == 1


def test_a_name_means_one_thing(buyer, market, tmp_path):
    market.offer("us-east-1a", 3)
    buyer(*order(), *QUICKLY)
    for runner in (buyer, buyer.with_env(XDG_STATE_HOME=str(tmp_path))):
        assert "choose another name" in runner(*order(), "--count", 8, status=1).stderr
    assert "already committed" in buyer(*order(5), status=1).stderr
    assert "is not a name" in buyer(*order(name="../x"), status=1).stderr
    assert len(market.sales) == 1


def test_an_old_failure_that_shows_late_is_not_taken_for_the_new_extensions(buyer, market):
    market.own_block(16, day(-2), day(2), "active", AvailabilityZone="us-east-1a", AvailableInstanceCount=0)
    market.extension_hourly, market.failing_payments = Decimal(40), 1
    read, stale_reads = market._describe_capacity_block_extension_history, []

    def read_with_lag(call):
        history = read(call)["CapacityBlockExtensions"]
        if [it["CapacityBlockExtensionStatus"] for it in history] == ["payment-failed"]:
            stale_reads.append(call)
            history = history if len(stale_reads) == 1 else []
        elif len(history) == 2 and len(stale_reads) < 8:
            stale_reads.append(call)
            history = history[:1]
        return {"CapacityBlockExtensions": history}

    market._describe_capacity_block_extension_history = read_with_lag
    buyer(*order(), *QUICKLY, status=4)
    filled = buyer.json(*order(), *QUICKLY)
    assert [purchase["state"] for purchase in filled["purchases"]] == ["failed", "held"]
    assert len(market.live_sales()) == 1


def test_a_split_needs_leave_and_waits_for_a_piece_that_became_too_dear(buyer, market):
    stock = market.offer("us-east-1a", 3, largest=8)
    buyer(*order(), "--once", status=4)
    assert market.sales == []

    after(market, PURCHASE, lambda: setattr(stock, "hourly", Decimal(50)))
    assert buyer.json(*order(), "--allow-split", "--once", status=4)["state"] == "partial"
    market.offer("us-west-2a", 3, hourly=1)
    stock.hourly = Decimal(45)
    assert "--yes" in buyer("acquire", "train", "--once", status=1).stderr
    assert buyer.json("acquire", "train", "--yes", *QUICKLY)["spent"] == "114240.00"
    assert [(sale.count, sale.record["AvailabilityZone"]) for sale in market.sales] == [(8, "us-east-1a")] * 2


def test_the_first_piece_is_not_bought_if_the_second_has_gone(buyer, market):
    market.offer("us-east-1a", 3, days=4)
    second = market.offer("us-east-1a", 7, days=3)
    answer = market.answer

    def sell_out_once_planned(service, call):
        if "tag-key" in str(call.parameters):
            second.free = 0
        return answer(service, call)

    market.answer = sell_out_once_planned
    assert "no longer on sale" in buyer(*order(), "--allow-split", "--once", status=4).stderr
    assert market.sales == []


def test_an_order_expires_and_a_later_date_revives_it(buyer, market):
    market.offer("us-east-1a", 3)
    assert buyer.json(*order(), "--start-by", day(-2).date(), status=4)["state"] == "expired"
    assert buyer.json(*order(), "--start-by", day(3).date(), *QUICKLY)["state"] == "filled"


def test_cancelling_stops_a_running_order(buyer, market):
    with background(buyer, *order(), *QUICKLY) as watch:
        wait_until(lambda: market.sent("GetProducts"))
        buyer("orders", "cancel", "train")
        market.offer("us-east-1a", 3)
        assert watch.wait() == 4
    assert market.sales == []


def test_cancelling_releases_the_hold_and_a_failed_release_stays_visible(buyer, market):
    market.free["us-east-1a"] = 16
    market.reserve(P5, "us-east-1b", total=3, free=0)
    buyer(*order(150_000))
    market.inject(DENIED, "CancelCapacityReservation", times=1)
    assert "still bills" in buyer("orders", "cancel", "train", status=1).stderr
    assert buyer.json("orders")[0]["state"] == "cancelling"
    assert buyer.json("orders", "cancel", "train")["state"] == "cancelled"
    assert market.held() == {"us-east-1b": 3}


@pytest.mark.parametrize("fault", ["lose", Refusal("InternalError", status=500)], ids=["made", "not made"])
def test_a_cancelled_order_reserves_nothing_and_releases_what_turns_up(buyer, market, fault):
    market.free["us-east-1a"] = 16
    market.lag = 100
    market.inject(fault, CREATE)
    buyer(*order(150_000), "--once", status=1)
    market.faults.clear()
    sent = len(market.sent(CREATE))
    assert "still unknown" in buyer("orders", "cancel", "train", status=1).stderr

    market.lag = 0
    if fault == "lose":
        market.inject(DENIED, "CancelCapacityReservation", times=1)
        assert "still bills" in buyer(*order(150_000), "--once", status=1).stderr
    else:
        buyer(*order(150_000), "--once", status=1)
        buyer("orders", "resolve", "train", "--yes")
    assert buyer.json(*order(150_000), "--once", status=4)["state"] == "cancelled"
    assert (market.held(), len(market.sent(CREATE))) == ({}, sent)


def test_a_format_1_journal_is_read_and_a_newer_one_refused(buyer, market):
    (Path(buyer.env["HOME"]) / ".local/state/berth").mkdir(parents=True)
    with journal(buyer) as database:
        database.executescript((Path(__file__).parent / "formats/1/journal.sql").read_text())
    assert [(o["name"], o["state"], o["spent"]) for o in buyer.json("orders")] == [
        ("filled", "filled", "107520.00"),
        ("doubtful", "unknown", "107520.00"),
    ]
    market.offer("us-east-1a", 3)
    buyer("acquire", "filled", "--yes")
    buyer("acquire", "doubtful", "--yes", "--once", status=1)
    assert market.sales == []
    kept = market.reserve("inf2.xlarge", "us-west-2a", 3, 3, Tags=[{"Key": "berth:keep", "Value": "serving"}])
    kept["CapacityReservationId"] = "cr-00000000000000009"
    buyer("keep", "serving", "--instance-type", "inf2.xlarge", "--count", 0, "--once")
    assert market.held() == {}
    with journal(buyer) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        database.execute("PRAGMA user_version = 3")
    assert "journal format 3" in buyer("orders", status=1).stderr


@pytest.mark.parametrize(
    "damage", ["replace(record, 'purchases', 'x')", "replace(record, 'held', 'x')", "'{'"]
)
def test_a_damaged_record_is_never_taken_for_an_open_order(buyer, market, damage):
    market.free["us-east-1a"] = 64
    buyer(*order(150_000))
    with journal(buyer) as database:
        database.execute(f"UPDATE orders SET record = {damage}")
    assert "is damaged" in buyer(*order(150_000), status=1).stderr
    assert len(market.sales) == 1
