"""Searching for blocks, and the commands that spend money, on the mock of AWS."""

import json
import os
import pty
from datetime import timedelta

import pytest
from support.background import background, wait_until
from support.mock_aws import Refusal, day

SEARCH = ["capacity-blocks", "--instance-type", "p5.48xlarge"]
WEEK_OF_16 = [*SEARCH, "--count", "16", "--days", "7"]
RESERVE = ["reserve", "--instance-type", "p5.48xlarge", "--count", "2"]
FULL = Refusal("InsufficientInstanceCapacity", status=500)


def start_days(records):
    return [record["start_date"][:10] for record in records]


def dates(*offsets):
    return [f"{day(offset):%Y-%m-%d}" for offset in offsets]


def test_offerings_have_truffles_fields_and_a_price_per_gpu_hour(on_aws, mock_aws):
    mock_aws.sell_block("us-east-2a", 2, hourly=40)
    mock_aws.sell_block("us-west-2b", 50, hourly=32)
    cheap, soon = on_aws.json(*WEEK_OF_16)
    assert list(cheap.items())[1:] == [
        ("instance_type", "p5.48xlarge"),
        ("instance_count", 16),
        ("availability_zone", "us-west-2b"),
        ("region", "us-west-2"),
        ("start_date", f"{dates(50)[0]}T11:30:00Z"),
        ("end_date", f"{dates(57)[0]}T11:30:00Z"),
        ("duration_hours", 168),
        ("upfront_fee", "86016.0000"),
        ("currency_code", "USD"),
        ("tenancy", "default"),
        ("price_per_gpu_hour", 4),
    ]
    assert on_aws.json(*WEEK_OF_16, "--sort", "start") == [soon, cheap]
    assert "$107,520.00" in on_aws(*WEEK_OF_16).stdout


def test_the_horizon_is_searched_within_the_token_bucket(on_aws, mock_aws):
    for offset in range(1, 56):
        mock_aws.sell_block("us-east-2a", offset)
    found = start_days(on_aws.json(*WEEK_OF_16, "--sort", "start", "-r", "us-east-2"))
    assert found[:7] == dates(*range(1, 8))
    assert found[-1] >= dates(40)[0]
    assert len(mock_aws.sent("DescribeCapacityBlockOfferings")) <= 8


@pytest.mark.parametrize(
    ("flags", "offsets"),
    [
        (["--start-date", *dates(10)], [10]),
        (["--start-after", f"{dates(10)[0]}T12:00:00Z"], [11, 30]),
        (["--end-by", f"{dates(17)[0]}T11:30:00Z"], [9, 10]),
    ],
)
def test_dates(on_aws, mock_aws, flags, offsets):
    for offset in (9, 10, 11, 30):
        mock_aws.sell_block("us-east-2a", offset)
    assert start_days(on_aws.json(*WEEK_OF_16, *flags)) == dates(*offsets)


@pytest.mark.parametrize(("flags", "hours"), [("--duration-hours 30", 48), ("--days 15", 504)])
def test_a_length_is_rounded_up_to_one_that_is_sold(on_aws, mock_aws, flags, hours):
    mock_aws.sell_block("us-east-2a", 2)
    done = on_aws(*SEARCH, *flags.split(), "-o", "json")
    assert json.loads(done.stdout)[0]["duration_hours"] == hours
    assert f"{hours} hours" in done.stderr


@pytest.mark.parametrize(
    "flags", ["", "--days 183", "--days -1", "--days 1 --start-after soonish", "--days 1 --count 0"]
)
def test_a_bad_search_asks_nothing(on_aws, mock_aws, flags):
    on_aws(*SEARCH, *flags.split(), status=1)
    assert mock_aws.calls == []


def test_when_nothing_fits_it_says_what_would(on_aws, mock_aws):
    mock_aws.sell_block("us-east-2a", 5, most=11)
    mock_aws.sell_block("us-west-2a", 20)
    hints = on_aws(*WEEK_OF_16, "--start-date", *dates(5)).stderr
    assert "(--count 11)" in hints
    assert f"(--start-date {dates(20)[0]})" in hints


def test_a_hint_that_could_not_be_sought_is_not_none(on_aws, mock_aws):
    empty = b"<DescribeCapacityBlockOfferingsResponse/>"
    mock_aws.inject(empty, "DescribeCapacityBlockOfferings", times=1)
    mock_aws.inject(Refusal("UnauthorizedOperation"), "DescribeCapacityBlockOfferings")
    assert "could not" in on_aws(*WEEK_OF_16, "-r", "us-east-2").stderr


def test_a_region_without_blocks_is_no_gap_but_a_zero_quota_is(on_aws, mock_aws):
    action = "DescribeCapacityBlockOfferings"
    mock_aws.inject(Refusal("InvalidAction"), action, "eu-west-1")
    assert "eu-west-1: unsupported" in on_aws(*WEEK_OF_16, "--strict").stderr
    no_quota = Refusal("CapacityBlockDescribeLimitExceeded", "You have insufficient service limits.")
    mock_aws.inject(no_quota, action, "us-east-2")
    assert "berth doctor" in on_aws(*WEEK_OF_16, "--strict", status=3).stderr


@pytest.fixture
def offering(on_aws, mock_aws):
    """Costs 16 x 168 x $40 = $107,520."""
    mock_aws.sell_block("us-east-2a", 2)
    return on_aws.json(*WEEK_OF_16)[0]["offering_id"]


def test_buy(on_aws, mock_aws, offering):
    done = on_aws("buy", offering, "--yes", "--max-cost", "107520", "--tag", "a=b=c", "-o", "json")
    assert "$107,520.00" in done.stderr
    block = json.loads(done.stdout)
    assert (block["instance_count"], block["region"], block["state"]) == (16, "us-east-2", "payment-pending")
    [call] = mock_aws.sent("PurchaseCapacityBlock")
    assert call.parameters["TagSpecifications"][0]["Tags"] == [{"Key": "a", "Value": "b=c"}]


@pytest.mark.parametrize(
    ("flags", "status"), [("", 1), ("--yes --max-cost 107519.99", 1), ("--dry-run --yes", 0)]
)
def test_nothing_is_bought_without_consent(on_aws, mock_aws, offering, flags, status):
    assert "$107,520.00" in on_aws("buy", offering, *flags.split(), stdin="y\n", status=status).stderr
    assert mock_aws.reservations == []


@pytest.mark.parametrize(("typed", "bought"), [(b"y\n", 1), (b"\n", 0), (b"yes, but later\n", 0)])
def test_at_a_terminal_it_asks(on_aws, mock_aws, offering, typed, bought):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    with on_aws.start("buy", offering, stdin=terminal) as process:
        assert "Buy it? [y/N]" in process.communicate(timeout=120)[1]
    os.close(keyboard)
    os.close(terminal)
    assert len(mock_aws.reservations) == bought


def test_an_unknown_fee_is_not_within_any_limit(on_aws, mock_aws):
    assert (
        "unknown" in on_aws("buy", "cb-00000000001000018", "--yes", "--max-cost", "1000000", status=1).stderr
    )
    assert not mock_aws.sent("PurchaseCapacityBlock")


@pytest.mark.parametrize(
    "effect",
    [
        "lose",
        "hang",
        Refusal("InternalError", status=500),
        Refusal("", status=524),
        Refusal("Odd", status=520),
        b"<",
    ],
)
def test_a_purchase_that_may_have_arrived_is_never_sent_again(on_aws, mock_aws, offering, effect):
    mock_aws.inject(effect, "PurchaseCapacityBlock", times=1)
    done = on_aws("buy", offering, "--yes", "--timeout", "4s", status=1)
    assert "Do not run this again" in done.stderr
    assert len(mock_aws.sent("PurchaseCapacityBlock")) == 1


def test_a_throttled_purchase_is_sent_again_and_a_lost_race_is_status_4(on_aws, mock_aws, offering):
    mock_aws.inject(Refusal("RequestLimitExceeded", status=503), "PurchaseCapacityBlock", times=1)
    on_aws("buy", offering, "--yes")
    assert len(mock_aws.reservations) == 1
    mock_aws.inject(Refusal("InvalidCapacityBlockOfferingIdExpired"), "PurchaseCapacityBlock")
    on_aws("buy", offering, "--yes", status=4)


def test_reserve_shows_the_cost_and_survives_a_lost_reply(on_aws, mock_aws):
    mock_aws.inject("lose", "CreateCapacityReservation", times=1)
    done = on_aws(*RESERVE, "--zone", "us-west-2b", "--yes")
    assert "$110.08 an hour, $2,641.92 a day" in done.stderr
    assert "bills in full" in done.stderr
    assert [call.region for call in mock_aws.sent("CreateCapacityReservation")] == ["us-west-2"] * 2
    assert len(mock_aws.reservations) == 1


def test_reserve_tries_each_zone_once(on_aws, mock_aws):
    mock_aws.inject(FULL, "CreateCapacityReservation", times=5)
    on_aws(*RESERVE, "--region", "us-east-2", "--yes", status=4)
    assert on_aws.json(*RESERVE, "--region", "us-east-2", "--yes")["availability_zone"] == "us-east-2c"


def test_cancel(on_aws, mock_aws):
    reservation = mock_aws.reserve("g6.xlarge", "eu-west-1a")
    name = reservation["CapacityReservationId"]
    on_aws("cancel", name, status=1)
    on_aws("cancel", name, "--dry-run")
    assert reservation["State"] == "active"
    assert "3 instances" in on_aws("cancel", name, "--yes").stderr
    assert reservation["State"] == "cancelled"
    block = mock_aws.own_block(1, day(1), day(2))["CapacityReservationId"]
    assert "cannot be cancelled" in on_aws("cancel", block, "--yes", status=1).stderr


def test_launch_waits_for_the_block_and_aims_at_it(on_aws, mock_aws):
    block = mock_aws.own_block(4, day(1), day(2))
    name = block["CapacityReservationId"]
    launch = ["launch", name, "--count", "4", "--launch-template", "training", "--role", "trainer", "--yes"]
    assert "--wait" in on_aws(*launch, status=1).stderr
    on_aws(*launch, "--wait", "--max-wait", "50ms", status=4)

    def real_launches():
        return [call for call in mock_aws.sent("RunInstances") if not call.parameters.get("DryRun")]

    with background(on_aws, *launch, "--wait", "--poll", "20ms", "-o", "json") as waiting:
        waiting.await_line("Waiting")
        looks = len(mock_aws.calls)
        wait_until(lambda: len(mock_aws.calls) > looks + 2)
        assert real_launches() == []
        mock_aws.inject(Refusal("InvalidCapacityReservationState.PendingActivation"), "RunInstances", times=1)
        block["State"] = "active"
        assert waiting.wait() == 0
    assert len(json.loads("".join(waiting.out))) == 4
    asked = real_launches()[-1].parameters
    assert asked.pop("ClientToken")
    assert asked == {
        "InstanceType": "p5.48xlarge",
        "Placement": {"AvailabilityZone": "us-east-2a"},
        "CapacityReservationSpecification": {"CapacityReservationTarget": {"CapacityReservationId": name}},
        "InstanceMarketOptions": {"MarketType": "capacity-block"},
        "LaunchTemplate": {"LaunchTemplateName": "training"},
        "IamInstanceProfile": {"Name": "trainer"},
        "MinCount": 4,
        "MaxCount": 4,
    }


def test_launch_waits_until_aws_reports_the_only_slot_free(on_aws, mock_aws):
    reservation = mock_aws.reserve("p5.48xlarge", "us-east-1a", total=1, free=0)
    launch = ["launch", reservation["CapacityReservationId"], "--image-id", "ami-1", "--yes"]
    mock_aws.inject(Refusal("ReservationCapacityExceeded"), "RunInstances", times=3)
    on_aws(*launch, status=4)
    assert "room in time" in on_aws(*launch, "--wait", "--max-wait", "50ms", status=4).stderr

    with background(on_aws, *launch, "--wait", "--poll", "20ms") as waiting:
        waiting.await_line("Waiting")
        looks = len(mock_aws.calls)
        wait_until(lambda: len(mock_aws.calls) > looks + 2)
        assert len(mock_aws.sent("RunInstances")) == 3
        reservation["AvailableInstanceCount"] = 1
        assert waiting.wait() == 0
    refused, accepted = mock_aws.sent("RunInstances")[2:]
    assert refused == accepted


def test_a_wait_that_ends_blind_does_not_say_that_there_was_no_room(on_aws, mock_aws):
    name = mock_aws.reserve("p5.48xlarge", "us-east-1a", total=1, free=0)["CapacityReservationId"]
    mock_aws.inject(Refusal("ReservationCapacityExceeded"), "RunInstances")
    mock_aws.inject(None, "DescribeCapacityReservations", times=1)
    mock_aws.inject(Refusal("UnauthorizedOperation", status=403), "DescribeCapacityReservations")
    launch = ["launch", name, "--region", "us-east-1", "--image-id", "ami-1", "--yes", "--wait"]
    assert "the last look failed" in on_aws(*launch, "--poll", "20ms", "--max-wait", "2s", status=1).stderr


def test_a_wait_for_room_ends_with_the_reservation(on_aws, mock_aws):
    reservation = mock_aws.reserve("p5.48xlarge", "us-east-1a", total=1, free=0)
    launch = ["launch", reservation["CapacityReservationId"], "--image-id", "ami-1", "--yes"]
    mock_aws.inject(Refusal("ReservationCapacityExceeded"), "RunInstances")
    with background(on_aws, *launch, "--wait", "--poll", "20ms") as waiting:
        waiting.await_line("Waiting")
        reservation.update(State="cancelled", AvailableInstanceCount=1)
        assert waiting.wait() == 4
    assert "is cancelled" in waiting.err[-1]
    assert len(mock_aws.sent("RunInstances")) == 1


def test_extend(on_aws, mock_aws):
    block = mock_aws.own_block(2, day(-1), day(1), "active")
    extend = ["extend", block["CapacityReservationId"], "--days"]
    assert "$1,920.00" in on_aws(*extend, 1, status=1).stderr
    on_aws(*extend, 1, "--yes", "--max-cost", "1919", status=1)
    on_aws(*extend, 3, "--yes", status=4)
    assert not mock_aws.sent("PurchaseCapacityBlockExtension")

    extension = on_aws.json(*extend, 1, "--yes")
    assert extension["end_date"] == f"{block['EndDate'] + timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
    assert extension["status"] == "payment-pending"
    mock_aws.inject("lose", "PurchaseCapacityBlockExtension")
    assert "extension-history" in on_aws(*extend, 1, "--yes", status=1).stderr
    assert len(mock_aws.sent("PurchaseCapacityBlockExtension")) == 2
