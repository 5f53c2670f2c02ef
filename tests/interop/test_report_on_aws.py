"""`berth report` on AWS: figures that can be worked out by hand, and unknown wherever AWS does not say."""

import csv
import io
import re
from datetime import timedelta
from decimal import Decimal

import pytest
from support.aws_accounts import MockOrganization
from support.aws_capacity_manager import HOUR, RecordedAccount, month
from support.aws_market import P5
from support.aws_ultraservers import DALLAS, X72, RackMarket
from support.mock_aws import Refusal, day, running
from support.runner import ROOT

DAY = timedelta(days=1)
PARTS = ("committed", "used", "idle", "upcoming")
UNKNOWN = [None, None, None]


@pytest.fixture
def organization():
    with running(MockOrganization()) as mock:
        yield mock


@pytest.fixture
def lab(organization):
    return organization.add("lab", RecordedAccount)


@pytest.fixture
def prod(organization, lab):
    return organization.add("prod", RecordedAccount)


@pytest.fixture
def cli(berth, organization, lab, prod):
    organization.write_profiles(berth.env["HOME"], "gone")
    return berth.at(organization.url).with_env(AWS_ACCESS_KEY_ID="lab")


def name(offset):
    return f"{month(offset):%Y-%m}"


def months(first, last=None):
    return "--month", name(first), "--through", name(first if last is None else last)


def hours(row):
    return [row[f"{part}_gpu_hours"] for part in PARTS]


def costs(row):
    return [row[f"{part}_cost"] and Decimal(row[f"{part}_cost"]) for part in PARTS]


def block(account, start, end, state, fee=None, count=2, **tags):
    made = account.own_block(count, start, end, state)
    made |= {"AvailabilityZone": "us-east-1a", "AvailabilityZoneId": account.zone_id("us-east-1a")}
    tags |= {"berth:cost": str(fee)} if fee else {}
    made["Tags"] += [{"Key": key, "Value": value} for key, value in tags.items()]
    return made


def past_block(account, fee=None, **tags):
    """Two instances for ten days of the month before last, of which one was used."""
    start = month(-2) + DAY + 11.5 * HOUR
    made = block(account, start, start + 10 * DAY, "expired", fee, **tags)
    account.record(made, start, start + 10 * DAY, 2, 1)
    return made


def test_a_block_is_split_between_its_months_to_the_last_millionth(cli, lab):
    start = month(3) - 2 * DAY + 11.5 * HOUR
    block(lab, start, start + 7 * DAY, "scheduled", "100000.01")
    block(lab, start, start + 7 * DAY, "payment-failed", 5)
    first, second = cli.json("report", *months(1, 4))
    assert (first["month"], first["account"], second["month"]) == (name(2), lab.account_id, name(3))
    assert hours(first) == [36.5 * 16, 0, 0, 36.5 * 16]
    assert hours(second) == [131.5 * 16, 0, 0, 131.5 * 16]
    assert first["committed_cost"] == first["upcoming_cost"] == "21726.192649"
    assert costs(first)[0] + costs(second)[0] == Decimal("100000.01")
    assert first["why_unknown"] == []


def test_a_blocks_use_is_priced_by_its_fee_and_a_reservations_by_aws(cli, lab):
    lab.home, lab.page_size = "us-west-2", 1
    past_block(lab, 12_000, team="vision")
    resized = lab.reserve(P5, "us-west-2a", 0, 0, State="cancelled", StartDate=month(-2))
    lab.record(resized, month(-2), month(-2) + 10 * HOUR, 4, 3)
    lab.record(resized, month(-2) + 10 * HOUR, month(-2) + 20 * HOUR, 1, 1)
    untagged, vision = cli.json("report", *months(-2, 1), "--by", "tag:team")
    assert (untagged["tag:team"], vision["tag:team"]) == ("", "vision")
    assert (hours(vision), costs(vision)) == ([3840, 1920, 1920, 0], [12_000, 6000, 6000, 0])
    assert (hours(untagged), costs(untagged)) == (
        [400, 320, 80, 0],
        [2752, *map(Decimal, ("2201.6", "550.4", 0))],
    )


def test_the_present_month_is_whole_although_records_lag(cli, lab):
    held = lab.reserve(P5, "us-east-1a", 2, 1, StartDate=month(-1))
    lab.record(held, month(-1), month(1), 2, 1)
    done = cli("report", *months(-1, 0), "--by", "type", "-o", "csv")
    [row] = csv.DictReader(io.StringIO(done.stdout))
    past, ahead = (lab.latest - month(-1)) / HOUR, (month(1) - lab.latest) / HOUR
    assert list(map(float, hours(row))) == [16 * (past + ahead), 8 * past, 8 * past, 16 * ahead]
    assert costs(row)[0] == Decimal("55.04") * 2 * int(past + ahead)
    assert f"as of {lab.latest:%Y-%m-%dT%H}:00:00Z" in done.stderr and "unknown" not in done.stderr
    assert [row["month"] for row in cli.json("report")] == [name(0)]


def test_a_fee_that_aws_does_not_reveal_is_unknown_and_so_is_its_sum(cli, lab):
    past_block(lab, 12_000)
    untold = past_block(lab)["CapacityReservationId"]
    [row] = cli.json("report", *months(-2))
    assert (hours(row), costs(row)) == ([7680, 3840, 3840, 0], [*UNKNOWN, 0])
    assert (row["committed_cost_at_least"], row["idle_cost_at_least"]) == ("12000.00", "6000.00")
    [line] = csv.DictReader(io.StringIO(cli("report", *months(-2), "-o", "csv").stdout))
    assert (
        list(line) == list(row)
        and line["committed_cost"] == "unknown"
        and "berth:cost" in line["why_unknown"]
    )

    done = cli("report", *months(-2), "--by", "reservation")
    dollars = [re.split(r"  +", line) for line in done.stdout.splitlines()[3:5]]
    assert dollars == [
        [untold, "unknown", "unknown", "unknown", "$0.00"],
        ["Total", "$12,000.00 + unknown", "$6,000.00 + unknown", "$6,000.00 + unknown", "$0.00"],
    ]
    assert f"{untold}: AWS does not reveal a block's fee" in done.stderr


@pytest.mark.parametrize("cause", ["not enabled", "needs the permission", "made no sense", "only from"])
def test_without_records_use_is_unknown_and_more_may_have_been_committed(cli, lab, cause):
    past_block(lab, 12_000)
    if cause == "not enabled":
        lab.home = None
    elif cause == "only from":
        lab.earliest = month(-1)
    elif cause == "made no sense":
        point = b"<metricDataResultSet><item/></metricDataResultSet>"
        root = b"GetCapacityManagerMetricDataResponse"
        lab.inject(b"<%s>%s</%s>" % (root, point, root), "GetCapacityManagerMetricData")
    else:
        lab.inject(Refusal("UnauthorizedOperation", status=403), "GetCapacityManagerMetricData")
    listed, forgotten = cli.json("report", *months(-2), "--by", "reservation")
    assert (hours(listed), costs(listed)) == ([3840, None, None, 0], [12_000, None, None, 0])
    assert (forgotten["reservation"], hours(forgotten), costs(forgotten)) == (None, *[[*UNKNOWN, 0]] * 2)
    assert cause in cli("report", *months(-2)).stderr
    cli("report", *months(-2), "--strict", status=0 if cause in ("not enabled", "only from") else 3)


@pytest.mark.parametrize(
    "action",
    ["GetCapacityManagerAttributes", "DescribeCapacityBlockExtensionHistory", "DescribeInstanceTypes"],
)
def test_a_figure_that_could_not_be_asked_for_is_a_gap(cli, lab, action):
    past_block(lab, 12_000)
    cli("report", *months(-2), "--strict")
    lab.inject(Refusal("UnauthorizedOperation", status=403), action)
    assert "unknown" in cli("report", *months(-2), "--strict", status=3).stdout
    assert cli("report", *months(2), "--strict").stdout == "Nothing was reserved.\n"


@pytest.mark.parametrize("state", ["active", "expired", "cancelled"])
@pytest.mark.parametrize("recorded_days", [0, 2])
def test_a_reservation_with_too_few_records_gives_a_lower_bound(cli, lab, state, recorded_days):
    size = 4 if state == "active" else 0
    held = lab.reserve(P5, "us-east-1a", size, 0, State=state, StartDate=month(-2), EndDate=month(-1) + DAY)
    if recorded_days:
        lab.record(held, month(-1) - recorded_days * DAY, month(-1) + DAY, 4, 3)
    row, *_ = cli.json("report", *months(-2, -1))
    assert (row["month"], hours(row), costs(row)) == (name(-2), *[[*UNKNOWN, 0]] * 2)
    assert row["committed_gpu_hours_at_least"] == recorded_days * 24 * 32


def test_a_members_first_recorded_month_may_be_partial(cli, lab, prod):
    prod.home, lab.members = None, [prod]
    held = prod.reserve(P5, "us-east-1a", 4, 1, StartDate=month(-3))
    prod.record(held, month(-1) - 20 * DAY, month(1), 4, 3)
    both = ("report", "--profiles", "lab,prod", "--strict")
    whole = (month(0) - month(-1)) / HOUR * 32
    assert [
        (row["committed_gpu_hours"], row["committed_gpu_hours_at_least"])
        for row in cli.json(*both, *months(-3, -1))
    ] == [(None, 0), (None, 20 * 24 * 32), (whole, whole)]
    assert [hours(row)[0] for row in cli.json(*both, *months(-1))] == [whole]


def test_a_fee_is_read_as_an_invoice_writes_it_and_never_guessed(cli, lab):
    fees = {"130,206.72": "130206.72", "$130206.72": "130206.72", "$1,234,567": "1234567", "$950": "950"}
    odd = ["1200,50", "1.200,50", "0,125", ",125", "1,23,456", "1234,567", "12 USD", "$", "-5"]
    for text in [*fees, *odd]:
        past_block(lab, text)
    rows = {row["tag:berth:cost"]: row for row in cli.json("report", *months(-2), "--by", "tag:berth:cost")}
    assert {text: costs(rows[text])[0] for text in fees} == {text: Decimal(fees[text]) for text in fees}
    for text in odd:
        [why] = rows[text]["why_unknown"]
        assert (rows[text]["committed_cost"], "cannot be read" in why, text in why) == (None, True, True)


def test_records_that_miss_part_of_a_block_give_a_lower_bound(cli, lab):
    made = past_block(lab, 12_000)
    lab.stretches[0].end = made["StartDate"] + 5 * DAY
    [row] = cli.json("report", *months(-2))
    assert costs(row) == [12_000, None, None, 0]
    assert (row["idle_cost_at_least"], row["idle_gpu_hours_at_least"]) == ("3000.00", 960)


def test_a_reservation_that_ec2_has_forgotten_keeps_its_hours_and_has_no_known_tags(cli, lab):
    lab.forget(past_block(lab, 12_000, team="vision"))
    [row] = cli.json("report", *months(-2), "--by", "tag:team,type")
    assert (row["tag:team"], row["type"]) == (None, P5)
    assert (hours(row), costs(row)) == ([3840, 1920, 1920, 0], [*UNKNOWN, 0])
    assert cli.json("report", *months(-2), "--regions", "us-west-2") == []


def test_the_journal_remembers_what_an_order_paid(buyer, market):
    market.inject(Refusal("CapacityManager.Disabled"), "GetCapacityManagerAttributes")
    market.offer("us-east-1a", 3, hourly=40)
    need = ("--instance-type", P5, "--count", 2, "--days", 7, "--max-cost", 15_000, "--tag", "team=vision")
    buyer("acquire", "train", *need, "--yes", "--poll", "1s", "--timeout", "30s")
    by_order = ("report", *months(0, 1), "--by", "tag:berth:order")
    for _ in ("while EC2 lists it", "and afterwards"):
        row, _unseen = buyer.json(*by_order)
        assert (row["tag:berth:order"], hours(row)[0], costs(row)[0]) == ("train", 16 * 168, 2 * 168 * 40)
        row, _unseen = buyer.json("report", *months(0, 1), "--by", "tag:team")
        assert (row["tag:team"], costs(row)[0]) == ("vision", 2 * 168 * 40)
        market.reservations.clear()
    market.account_id = "444455556666"
    assert [row["tag:berth:order"] for row in buyer.json(*by_order)] == [None]


@pytest.mark.parametrize("tags_every_rack", [True, False])
def test_the_racks_of_one_purchase_share_its_fee(berth, tags_every_rack):
    with running(RackMarket(tags_every_rack=tags_every_rack)) as market:
        market.inject(Refusal("CapacityManager.Disabled"), "GetCapacityManagerAttributes")
        market.offer(DALLAS, 3, hourly=720, instance_type=X72)
        buyer = berth.at(market.url)
        need = ("--instance-type", X72, "--count", 2, "--days", 1, "--allow-local-zones")
        buyer("acquire", "job", *need, "--max-cost", 40_000, "--yes", "--poll", "1s", "--timeout", "30s")
        market.new_types.clear()
        for _ in ("while EC2 lists them", "and afterwards"):
            *racks, _unseen = buyer.json("report", *months(0, 1), "--by", "reservation")
            assert [(hours(rack)[0], costs(rack)[0]) for rack in racks] == [(72 * 24, 720 * 24)] * 2
            market.reservations.clear()


def test_each_extension_has_its_own_fee(cli, lab):
    made = block(lab, month(2) - 2 * DAY, month(2) + DAY, "scheduled", 1000)
    for status, fee in (("payment-failed", "7"), ("payment-succeeded", "900")):
        lab.extensions.append(
            {
                "CapacityReservationId": made["CapacityReservationId"],
                "AvailabilityZone": "us-east-1a",
                "CapacityBlockExtensionStatus": status,
                "CapacityBlockExtensionStartDate": month(2),
                "CapacityBlockExtensionEndDate": month(2) + DAY,
                "UpfrontFee": fee,
            }
        )
    assert [costs(row)[0] for row in cli.json("report", *months(1, 2))] == [1000, 900]
    lab.inject(Refusal("UnauthorizedOperation", status=403), "DescribeCapacityBlockExtensionHistory")
    assert [costs(row)[0] for row in cli.json("report", *months(1, 2))] == [None, None]


def test_what_has_no_price_or_no_hardware_is_unknown(cli, lab):
    dates = {"StartDate": month(1), "EndDate": month(1) + DAY}
    lab.reserve(P5, "us-east-1a", 1, **dates, InstancePlatform="Windows")
    lab.reserve("p9.new", "us-east-1a", 1, **dates)
    lab.reserve("inf2.xlarge", "us-east-1a", 1, **dates)
    rows = {
        row["type"]: (hours(row)[0], costs(row)[0]) for row in cli.json("report", *months(1), "--by", "type")
    }
    assert rows == {P5: (192, None), "p9.new": (None, None), "inf2.xlarge": (0, Decimal("18.24"))}
    assert [row["type"] for row in cli.json("report", *months(1), "--by", "type", "--gpu-only")] == [
        P5,
        "p9.new",
    ]


def test_a_shared_block_counts_once_and_an_organizations_records_serve_its_members(
    cli, organization, lab, prod
):
    organization.share(past_block(prod, 12_000), lab)
    lab.members = [prod]
    earlier = block(prod, month(-3), month(-3) + DAY, "expired")
    prod.record(earlier, month(-3), month(-3) + DAY, 2, 2)
    for prod.home in ("us-east-1", None):
        [row] = cli.json("report", "--profiles", "lab,prod", *months(-2))
        assert (row["account"], row["account_name"]) == (prod.account_id, "prod")
        assert (hours(row), costs(row)) == ([3840, 1920, 1920, 0], [12_000, 6000, 6000, 0])
    done = cli("report", *months(-2))
    assert done.stdout == "Nothing was reserved.\n" and "leaves out 1 reservation" in done.stderr


def test_an_account_or_a_region_that_cannot_be_asked_is_unknown(cli, lab, prod):
    past_block(lab, 12_000)
    prod.inject(Refusal("UnauthorizedOperation", status=403), "DescribeCapacityReservations", "us-west-2")
    everyone = ("report", "--profiles", "lab,prod,gone", *months(-2))
    rows = cli.json(*everyone, "--strict", status=3)
    assert [(row["account"], row["account_name"], costs(row)[0]) for row in rows] == [
        (lab.account_id, "lab", 12_000),
        (prod.account_id, "prod", None),
        (None, "gone", None),
    ]
    [total] = cli.json(*everyone, "--by", "month")
    assert (total["committed_cost"], total["committed_cost_at_least"]) == (None, "12000.00")
    assert cli("report", "--profiles", "gone", status=1).stdout == ""


def test_a_key_that_no_reservation_has_is_warned_of(cli, lab):
    past_block(lab, 1, team="vision")
    said = cli("report", *months(-2), "--by", "tag:Team,tag:project,tag:team").stderr
    assert re.findall(r"have the tag (.*)", said.replace('"', "'")) == [
        "'Team'; did you mean 'team'?",
        "'project'",
    ]


def test_a_tag_stays_text(cli, lab):
    past_block(lab, 1, team='=HYPERLINK("x")\u009b')
    by = (*months(-2), "--by", "tag:team")
    assert cli("report", *by, "-o", "csv").stdout.splitlines()[1].startswith("\"'=HYPERLINK")
    assert "\u009b" not in cli("report", *by).stdout
    assert cli("report", *months(5), "-o", "csv").stdout.startswith(
        "month,account,account_name,committed_cost,"
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--month 2027-13", "like 2027-01"),
        ("--through 2027-01-05", "like 2027-01"),
        ("--month 2027-02 --through 2027-01", "must not be before"),
        ("--month 1970-01 --through 9999-12", "at most 36 months"),
        ("--by month,tag:", "tag:KEY"),
        ("--all-accounts", "--profiles"),
    ],
)
def test_bad_input_is_refused(cli, options, complaint):
    assert complaint in cli("report", *options.split(), status=1).stderr


def test_the_manual_lists_the_permissions(cli, lab):
    block(lab, day(1), day(2), "scheduled")
    lab.reserve(P5, "us-east-1a", StartDate=month(-1))
    cli("report", *months(-1, 1))
    listed = re.findall(r"^\| `\w+:(\w+)` \|", (ROOT / "docs/finance.md").read_text(), re.MULTILINE)
    assert {call.action for call in lab.calls} - {"GetCallerIdentity"} == set(listed)
