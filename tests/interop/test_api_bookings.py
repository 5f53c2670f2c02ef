"""Booking by GPUs and by the hour through the JSON API: what is picked, what is suggested, and series."""

from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from support.hours import HOUR, at, book, booking, fleet, held, launch_into, quote
from support.json_api import FLEET, call, refusal


@pytest.fixture
def server(serve):
    return serve(fleet())


@pytest.fixture
def ada(server):
    return server.account("ada")


def suggestions(found):
    return [(one["kind"], one["count"], one["instance_type"], one["start"]) for one in found["alternatives"]]


def test_a_booking_is_what_its_quote_said(ada):
    found = quote(ada, gpus=2, start=at(14), hours=4, accelerator="h100")
    assert (found["fits"], found["total"], found["alternatives"]) == (True, "8.00", [])
    assert found["dates"] == [
        {"start": at(14), "end": at(18), "terminate_at": at(17, 55), "fee": "8.00", "fits": True}
    ]
    assert held(ada) == []
    [block] = book(ada, gpus=2, start=at(14), hours=4, max_total="8", tags={"team": "vision"})
    assert (block["instance_type"], block["gpus"], block["fee"]) == ("h100.8x-2g", 2, "8.00")
    assert (block["start"], block["end"], block["tags"]) == (at(14), at(18), {"team": "vision"})
    assert (block["series_id"], block["change_terms"], block["no_show_at"]) == (None, None, None)


@pytest.mark.parametrize(
    ("gpus", "count", "instance_type"),
    [
        (3, 1, "h100.8x-4g"),
        (4, 1, "h100.8x-4g"),
        (6, 1, "h100.8x"),
        (10, 5, "h100.8x-2g"),
        (16, 2, "h100.8x"),
    ],
)
def test_what_one_node_can_hold_is_not_scattered(ada, gpus, count, instance_type):
    found = quote(ada, gpus=gpus, start=at(14))
    assert (found["count"], found["instance_type"], found["fits"]) == (count, instance_type, True)


def test_a_refusal_names_the_nearest_times_and_sizes(server, ada):
    bo = server.account("bo")
    for _ in range(2):
        book(bo, gpus=4, start=at(12), hours=5)
    for gpus in (4, 2):
        book(bo, gpus=gpus, start=at(13), hours=3)
    found = quote(ada, gpus=4, start=at(14), hours=2)
    assert (found["fits"], found["code"]) == (False, "InsufficientInstanceCapacity")
    assert suggestions(found) == [
        ("earlier", 1, "h100.8x-4g", at(11)),
        ("later", 1, "h100.8x-4g", at(16)),
        ("smaller", 1, "h100.8x-2g", at(14)),
        ("smaller", 1, "h100.8x-1g", at(14)),
    ]
    said = refusal(ada, "POST", "/v1/bookings", booking(gpus=4, start=at(14), hours=2), 409)
    assert found["reason"] in said
    assert "from 2027-01-04T12:00:00+01:00" in said
    assert "from 2027-01-04T17:00:00+01:00" in said
    assert held(ada) == []
    assert book(ada, gpus=16, hours=4)[0]["start"] == at(17)


def test_gpus_on_two_nodes_are_only_suggested(server, ada):
    bo = server.account("bo")
    for gpus in (4, 2, 2, 4, 2):
        [block] = book(bo, gpus=gpus, start=at(9), hours=8)
        instance = launch_into(bo, block)
        if len(held(bo)) == 3:
            leaving = (block["id"], instance)
    bo.ec2.terminate_instances(InstanceIds=[leaving[1]])
    call(server.operator, "POST", "/v1/admin/revocations", {"id": leaving[0]})
    found = quote(ada, gpus=4, start=at(14))
    assert not found["fits"]
    assert ("scattered", 2, "h100.8x-2g", at(14)) in suggestions(found)


def test_more_than_any_island_has_is_not_called_sold_out(ada):
    found = quote(ada, gpus=24)
    assert "none is that large" in found["reason"]
    assert suggestions(found)[0] == ("smaller", 2, "h100.8x", at(9))


def test_a_quota_counts_in_a_quote(server, ada):
    call(server.operator, "PATCH", "/v1/admin/accounts/ada", {"quotas": {"gpus": 3}})
    found = quote(ada, gpus=4, start=at(14))
    assert (found["fits"], found["code"]) == (False, "InstanceLimitExceeded")
    assert {one["kind"] for one in found["alternatives"]} == {"smaller"}


def test_now_runs_to_a_whole_hour_and_the_next_hour_is_still_sold(server, ada):
    server.advance("50m")
    [now] = book(ada, gpus=1, start=at(9, 48), hours=2)
    assert (now["state"], now["start"], now["end"]) == ("active", at(9, 50), at(12))
    assert book(ada, gpus=1)[0]["start"] == at(10)
    offered = call(ada, "GET", "/v1/block-offerings?instance_type=h100.8x-2g&hours=3")["offerings"]
    assert [(one["start"], one["end"]) for one in offered] == [(at(10 + n), at(13 + n)) for n in range(6)]
    block = call(ada, "POST", "/v1/blocks", {"offering_id": offered[0]["offering_id"]})
    [more] = call(ada, "GET", f"/v1/reservations/{block['id']}/extension-offerings?hours=2")["offerings"]
    order = {"offering_id": more["offering_id"]}
    assert call(ada, "POST", f"/v1/reservations/{block['id']}/extensions", order)["end"] == at(15)


def test_spot_work_gets_its_notice_before_a_booking_starts(server, ada):
    spot = {"InstanceMarketOptions": {"MarketType": "spot"}, "MinCount": 2, "MaxCount": 2}
    ada.ec2.run_instances(ImageId="ami-12345678", InstanceType="h100.8x", **spot)
    server.advance("55m")
    found = quote(ada, gpus=8, start=at(10))
    assert "cannot be cleared in time" in found["reason"]
    assert book(ada, gpus=8)[0]["start"] == at(11)


def test_a_retry_buys_once(ada):
    key = {"Idempotency-Key": "one"}
    first, second = (call(ada, "POST", "/v1/bookings", booking(gpus=2), headers=key) for _ in range(2))
    assert first == second
    assert len(held(ada)) == 1


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        ({"gpus": 2, "start": at(14, 30)}, "such as at 2027-01-04T16:00:00+01:00"),
        ({"gpus": 2, "start": at(8)}, "has passed"),
        ({"gpus": 2, "start": "2028-01-04T10:00:00Z"}, "too far ahead"),
        ({"gpus": 2, "hours": 1.5}, "cannot last 1h30m. It lasts whole hours"),
        ({"gpus": 2, "accelerator": "T4"}, "These are: H100"),
        ({"gpus": 0}, "must be from 1"),
        ({"gpus": 1000}, "at most 64 instances"),
        ({}, "either a number of GPUs or an instance type"),
        ({"gpus": 2, "every": "week", "start": at(14)}, "every and until"),
        ({"gpus": 2, "every": "day", "start": at(14), "until": at(14)}, "not after its first date"),
        ({"gpus": 2, "every": "day", "start": at(14), "until": "2028-01-01"}, "at most 200 dates"),
        ({"gpus": 2, "every": "week", "start": at(14), "until": "2028-01-01"}, "too far ahead"),
        (
            {"gpus": 2, "every": "week", "start": "2027-03-21T01:00:00Z", "until": "2027-04-01"},
            "clock change",
        ),
    ],
)
def test_what_is_not_sold_is_refused_with_its_cause(ada, wish, cause):
    assert cause in refusal(ada, "GET", f"/v1/booking-quote?{urlencode(booking(**wish))}")


def test_a_higher_price_is_refused(ada):
    assert "is now $2.00" in refusal(ada, "POST", "/v1/bookings", booking(gpus=2, max_total="1.99"), 409)


TERM = {"gpus": 10, "start": "2027-03-16T09:00:00Z", "hours": 2, "every": "week", "until": "2027-04-07"}


def test_a_series_keeps_its_local_time_and_is_all_or_nothing(server, ada):
    bo = server.account("bo")
    taken = [book(bo, gpus=8, start=start)[0] for start in ("2027-03-23T10:00:00Z", "2027-04-06T08:00:00Z")]
    assert [date["fits"] for date in quote(ada, **TERM)["dates"]] == [True, False, True, False]
    said = refusal(ada, "POST", "/v1/bookings", booking(**TERM), 409)
    assert "2 of the 4 dates (2027-03-23T10:00:00+01:00, 2027-04-06T10:00:00+02:00)" in said
    assert held(ada) == []

    for block in taken:
        call(server.operator, "POST", "/v1/admin/revocations", {"id": block["id"]})
    dates = book(ada, **TERM)
    assert [date["start"][5:13] for date in dates] == ["03-16T09", "03-23T09", "03-30T08", "04-06T08"]
    [series] = {date["series_id"] for date in dates}
    assert series.startswith("series-")


def test_hours_and_days_are_those_of_the_fleets_zone(serve):
    ada = serve(fleet().replace("Europe/Berlin", "Asia/Kolkata")).account("ada")
    assert book(ada, gpus=1)[0]["start"] == at(9, 30)
    assert "on the hour" in refusal(ada, "POST", "/v1/bookings", booking(gpus=1, start=at(14)))
    [pool] = call(ada, "GET", "/v1/calendar?instance_type=h100.8x&days=2")["pools"]
    assert [day["end"] for day in pool["days"]] == [at(18, 30), at(18, 30, day=5)]
    catalog = call(ada, "GET", "/v1/catalog")
    assert (catalog["time_zone"], catalog["block_step_seconds"]) == ("Asia/Kolkata", HOUR)
    assert {pool["part_of"] for pool in catalog["pools"]} == {None, "h100.8x"}


def test_a_fleet_that_sells_days_says_so(serve):
    ada = serve(FLEET).account("ada")
    assert "1 to 14 whole days" in refusal(ada, "POST", "/v1/bookings", booking(gpus=2, hours=4))
    said = refusal(ada, "POST", "/v1/bookings", booking(gpus=2, hours=24, start=at(14)))
    assert f"the next begins at {at(11, 30, day=5)}" in said
    [block] = book(ada, gpus=2, hours=24)
    assert (block["instance_type"], block["start"], block["fee"]) == ("a10.8x", at(11, 30), "192.00")


def test_nothing_is_held_for_longer_than_the_policy_allows(serve):
    ada = serve(fleet(max_booking_length="6h")).account("ada")
    [block] = book(ada, gpus=2, start=at(14), hours=6)
    nodes = {"instance_type": "h100.8x", "zone": "us-east-1a", "count": 1}
    dated = call(ada, "POST", "/v1/reservations", nodes | {"end": at(15)})
    for request in [
        ("POST", "/v1/bookings", booking(gpus=2, hours=7)),
        ("POST", f"/v1/reservations/{block['id']}/changes", {"seconds": 7 * HOUR}),
        ("GET", f"/v1/reservations/{block['id']}/extension-offerings?hours=1"),
        ("POST", "/v1/reservations", nodes),
        ("PATCH", f"/v1/reservations/{dated['id']}", {"end": at(16)}),
        ("POST", "/v1/subscriptions", nodes | {"months": 1}),
    ]:
        assert "longer than 6h" in refusal(ada, *request)
    launch = {"ImageId": "ami-12345678", "InstanceType": "h100.8x-1g", "MinCount": "1", "MaxCount": "1"}
    assert b"an on-demand instance has no end" in ada.query("RunInstances", launch).body
    assert ada.query("RunInstances", launch | {"InstanceType": "h100.8x"}).status == 200


def test_ec2_clients_see_a_booking_as_a_block(ada):
    [block] = book(ada, gpus=2, start=at(14), hours=4)
    [seen] = ada.ec2.describe_capacity_reservations()["CapacityReservations"]
    assert (seen["CapacityReservationId"], seen["ReservationType"]) == (block["id"], "capacity-block")
    assert seen["EndDate"] == datetime(2027, 1, 4, 18, tzinfo=UTC)
