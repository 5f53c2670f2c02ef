"""Changes of mind about a block, and no-shows, with the money worked out by hand at $1 a GPU-hour."""

from decimal import Decimal
from urllib.parse import urlencode

import pytest
from botocore.exceptions import ClientError
from support.hours import HOUR, at, book, fleet, held, launch_into
from support.json_api import call, refusal
from support.money import bill, column_sum, focus, set_fleet, usage


@pytest.fixture
def server(serve):
    return serve(fleet(free_cancellation="2h", give_back_refund=0.5))


@pytest.fixture
def ada(server):
    return server.account("ada")


def path(block, rest=""):
    return f"/v1/reservations/{block['id']}{rest}"


def change(account, block, **asked):
    """Gives the block, and the quote's fee, refund and forfeit, once the bill has agreed with them."""
    before = bill(account)["total"]
    found = call(account, "GET", path(block, f"/change-quote?{urlencode(asked)}"))
    changed = call(account, "POST", path(block, "/changes"), asked)
    assert bill(account)["total"] - before == Decimal(found["total"])
    assert all(changed[key] == found[key] for key in ("start", "end", "instance_type", "count"))
    return changed, [Decimal(found[key]) for key in ("fee", "refund", "forfeit")]


def titles(account):
    events = call(account, "GET", "/v1/events")["events"]
    return [event["detail-type"] for event in events if event["source"] == "berth"]


def state_of(account, instance):
    [found] = account.ec2.describe_instances(InstanceIds=[instance])["Reservations"]
    return found["Instances"][0]["State"]["Name"]


def check_the_books(server, account, total):
    """Once everything has ended, all that was billed has been used up."""
    server.advance("3d")
    rows = focus(account)
    assert bill(account)["total"] == column_sum(rows, "BilledCost") == total
    assert abs(column_sum(rows, "EffectiveCost") - total) < Decimal("0.00001")
    of_nodes = usage(server, "month=2027-01&instance_type=h100.8x")
    assert Decimal(of_nodes["billed"]) == total
    assert abs(Decimal(of_nodes["earned"]) - total) < Decimal("0.00001")
    server.runner("admin", "verify", "--data", server.data)


def test_before_the_deadline_every_change_is_free(server, ada):
    [block] = book(ada, gpus=2, start=at(14), hours=4)
    assert block["change_terms"] == {"free_until": at(12), "refund_percent": 50}
    block, money = change(ada, block, start=at(15))
    assert (block["end"], block["change_terms"]["free_until"], money) == (at(19), at(13), [2, 2, 0])
    block, money = change(ada, block, seconds=2 * HOUR, gpus=8)
    assert (block["instance_type"], block["fee"], money) == ("h100.8x", "16.00", [12, 4, 0])
    block, money = change(ada, block, seconds=3 * HOUR)
    assert money == [8, 0, 0]
    assert titles(ada) == ["Berth Reservation Modified"] * 2 + ["Berth Reservation Extended"]
    assert ada.ec2.describe_capacity_block_extension_history()["CapacityBlockExtensions"] == []
    ada.ec2.cancel_capacity_reservation(CapacityReservationId=block["id"])
    check_the_books(server, ada, 0)


def test_moving_is_no_way_round_the_deadline(server, ada):
    [block] = book(ada, gpus=2, start=at(10), hours=10)
    block, money = change(ada, block, start=at(14))
    assert money == [8, 4, 4]
    found = call(ada, "GET", path(block, "/cancellation-quote"))
    assert (found["refund"], found["forfeit"]) == ("10.00", "10.00")
    assert "refund is now $10.00" in refusal(ada, "POST", path(block, "/cancel"), {"min_refund": "20"}, 409)
    assert call(ada, "POST", path(block, "/cancel"), {"min_refund": "10"})["state"] == "cancelled"
    assert bill(ada)["prepaid_idle"] == 14
    check_the_books(server, ada, 14)


def test_a_change_is_judged_on_its_net_effect_and_a_refusal_changes_nothing(server, ada):
    [block] = book(ada, gpus=16, start=at(14), hours=4)
    block, _ = change(ada, block, start=at(15))
    book(server.account("bo"), gpus=1, start=at(19))
    found = call(ada, "GET", path(block, f"/change-quote?start={at(16)}"))
    assert (found["fits"], found["code"]) == (False, "InsufficientInstanceCapacity")
    assert found["reason"] in refusal(ada, "POST", path(block, "/changes"), {"start": at(16)}, 409)
    dearer = {"start": at(13), "seconds": 5 * HOUR, "max_total": "15"}
    assert "total is now $16.00" in refusal(ada, "POST", path(block, "/changes"), dearer, 409)
    assert call(ada, "GET", path(block)) == block
    assert bill(ada)["total"] == 64


def test_running_work_keeps_its_notice(server, ada):
    [block] = book(ada, gpus=2, start=at(9), hours=8)
    instance = launch_into(ada, block)
    server.advance("50m")
    for asked, cause in [
        ({"start": at(11)}, "has begun"),
        ({"gpus": 4}, "End that work first"),
        ({"seconds": HOUR}, "The soonest is 2027-01-04T12:00:00+01:00"),
    ]:
        assert cause in refusal(ada, "POST", path(block, "/changes"), asked, 409)
    assert change(ada, block, seconds=2 * HOUR)[1] == [0, 6, 6]
    server.advance("64m")
    assert state_of(ada, instance) == "running"
    assert "expiration warning" in refusal(ada, "POST", path(block, "/changes"), {"seconds": 3 * HOUR}, 409)
    server.advance("1m")
    assert state_of(ada, instance) == "terminated"
    check_the_books(server, ada, 10)


def test_a_block_that_has_begun_can_be_resized_and_given_back(server, ada):
    [block] = book(ada, gpus=8, start=at(9), hours=4)
    server.advance("1h")
    block, money = change(ada, block, gpus=2)
    assert money == [0, 9, 9]
    server.advance("1h")
    block, money = change(ada, block, gpus=4)
    assert money == [4, 0, 0]
    instance = launch_into(ada, block)
    server.restart()
    server.advance("1h")
    [date] = call(ada, "GET", path(block, "/cancellation-quote"))["dates"]
    assert (date["used"], date["refund"]) == (1, "2.00")
    call(ada, "POST", path(block, "/cancel"), {})
    assert state_of(ada, instance) == "running"
    server.advance("2m")
    assert state_of(ada, instance) == "terminated"
    check_the_books(server, ada, 32 - 9 + 4 - 2)


def test_terms_are_fixed_at_the_sale(server, ada):
    [changeable] = book(ada, gpus=2, start=at(14), hours=2)
    set_fleet(server, fleet())
    [final] = book(ada, gpus=2, start=at(14), hours=2)
    set_fleet(server, fleet(give_back_refund=1))
    for asked in ({"start": at(15)}, {"seconds": HOUR}, {"gpus": 4}):
        assert "can only be lengthened" in refusal(ada, "POST", path(final, "/changes"), asked)
    assert "cannot be cancelled" in refusal(ada, "GET", path(final, "/cancellation-quote"))
    with pytest.raises(ClientError, match="cannot be cancelled"):
        ada.ec2.cancel_capacity_reservation(CapacityReservationId=final["id"])
    assert change(ada, final, seconds=3 * HOUR)[1] == [2, 0, 0]
    assert change(ada, changeable, seconds=HOUR)[1] == [0, 2, 0]


def test_an_offering_still_sells_once_after_its_block_has_moved(ada):
    offered = call(ada, "GET", "/v1/block-offerings?instance_type=h100.8x&hours=2")["offerings"][-1]
    order = {"offering_id": offered["offering_id"]}
    change(ada, call(ada, "POST", "/v1/blocks", order), start=at(20))
    assert "already bought it" in refusal(ada, "POST", "/v1/blocks", order, 409)


def test_one_date_or_the_rest_of_a_series_can_be_cancelled(server, ada):
    dates = book(ada, gpus=1, start=at(10), every="day", until=at(0, day=8))
    [alone] = book(ada, gpus=1, start=at(10, day=6))
    call(ada, "POST", path(dates[1], "/cancel"), {})
    server.advance("12h")  # the first date is history, and still names its series
    found = call(ada, "GET", path(dates[0], "/cancellation-quote?series=true"))
    assert [date["reservation_id"] for date in found["dates"]] == [date["id"] for date in dates[2:]]
    assert refusal(server.account("bo"), "POST", path(dates[0], "/cancel"), {"series": True}, 404)
    assert "not part of a series" in refusal(ada, "POST", path(alone, "/cancel"), {"series": True})
    call(ada, "POST", path(dates[0], "/cancel"), {"series": True})
    assert held(ada) == [alone]
    check_the_books(server, ada, 2)


def test_a_booking_in_which_nothing_runs_is_released(serve):
    server = serve(fleet(no_show_after="30m", give_back_refund=0.5))
    ada = server.account("ada")
    [unused], [used] = (book(ada, gpus=8, start=at(10), hours=2) for _ in range(2))
    assert unused["no_show_at"] == at(10, 30)
    server.advance("70m")
    ada.ec2.terminate_instances(InstanceIds=[launch_into(ada, used)])
    server.advance("20m")
    unused, used = (call(ada, "GET", path(block)) for block in (unused, used))
    assert (unused["state"], unused["no_show_at"]) == ("cancelled", at(10, 30))
    assert (used["state"], used["no_show_at"]) == ("active", None)
    assert titles(ada) == ["Berth Reservation No Show Warning", "Berth Reservation No Show"]
    [next_holder] = book(ada, gpus=8, start=at(10, 30))
    launch_into(ada, next_holder)
    check_the_books(server, ada, 16 - 6 + 16 + 12)
