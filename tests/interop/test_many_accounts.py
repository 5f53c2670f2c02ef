"""--profiles: several accounts at once, on a mock of AWS and on Berth servers."""

import csv
import shlex
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from support.aws_accounts import MockAccount, MockOrganization
from support.aws_market import P5
from support.mock_aws import Refusal, day, running

A, B, D, WEST = "us-east-1a", "us-east-1b", "us-east-1d", "us-west-2a"
BOTH = ("--profiles", "research,prod")
AT_ONCE = ("idle", "--apply", "--window", "0s")
DENIED = Refusal("UnauthorizedOperation", "Not here.", 403)


@pytest.fixture
def organization():
    with running(mock := MockOrganization()):
        yield mock


@pytest.fixture
def research(organization):
    return organization.add("research")


@pytest.fixture
def prod(organization, research):
    """What research calls zone a, it calls zone d."""
    return organization.add("prod")


@pytest.fixture
def company(berth, organization, research, prod):
    """Runs berth with those two profiles, `admin` as a second for research, and `expired` for no account."""
    organization.accounts["admin"] = research
    organization.write_profiles(berth.env["HOME"], "expired")
    return berth.at(organization.url)


def id_of(reservation):
    return reservation["CapacityReservationId"]


def whose(rows):
    return [(row["reservation_id"], row["profile"]) for row in rows]


def test_every_format_names_each_rows_account(company, organization, research, prod):
    first, second = research.reserve(P5, A, free=1), prod.reserve(P5, D, free=3)
    rows = company.json("capacity", *BOTH)
    assert whose(rows) == [(id_of(second), "prod"), (id_of(first), "research")]
    [alone] = company.json("capacity", "--profile", "prod")
    added = {"availability_zone_id": "use1-az1", "account_id": prod.account_id, "profile": "prod"}
    assert list(rows[0].items()) == list((alone | added).items())

    header, *cells = csv.reader(company("capacity", *BOTH, "-o", "csv").stdout.splitlines())
    assert header[-3:] == ["platform", "account_id", "profile"]
    assert [row[-2:] for row in cells] == [[prod.account_id, "prod"], [research.account_id, "research"]]
    table = company("capacity", *BOTH).stdout
    assert f"\nprod ({prod.account_id}) " in table
    assert "Accounts        2\n" in table
    assert "Zones           1\n" in table
    assert not organization.calls, "the key in the environment was used"


def test_blocks_come_earliest_first_whoever_has_them(company, research, prod):
    research.own_block(2, day(5), day(6), AvailabilityZone=A)
    prod.own_block(4, day(2), day(3), AvailabilityZone=WEST)
    assert [row["profile"] for row in company.json("capacity", "--blocks", *BOTH)] == ["prod", "research"]
    assert company("capacity", "--blocks", *BOTH).stdout.startswith("ACCOUNT ")
    header = company("capacity", "--blocks", *BOTH, "-o", "csv").stdout.splitlines()[0]
    assert header.endswith(",state,account_id,profile")


@pytest.mark.parametrize("whom", [BOTH, ("--profile", "research")])
def test_what_has_yet_to_start_is_counted_on_stderr(company, organization, research, prod, whom):
    zone = {"AvailabilityZone": A, "AvailabilityZoneId": research.zone_id(A)}
    organization.share(research.own_block(2, day(5), day(6), **zone), prod)
    research.own_block(2, day(5), day(6), "payment-pending", AvailabilityZone=A)
    research.own_block(2, day(5), day(6), "payment-failed", AvailabilityZone=A)
    done = company("capacity", *whom, "-o", "json")
    assert done.stdout.strip() == "[]"
    assert "leaves out 2 reservations yet to start: add --active-only=false" in done.stderr
    assert len(research.sent("DescribeCapacityReservations")) == len(research.regions)
    for option in ("--active-only=false", "--blocks", "--available-only"):
        assert "leaves out" not in company("capacity", *whom, option).stderr


def test_accounts_are_asked_at_once_and_each_question_once(berth, organization):
    everyone = threading.Barrier(3, timeout=30)

    class Patient(MockAccount):
        def _describe_capacity_reservations(self, call):
            everyone.wait()
            return super()._describe_capacity_reservations(call)

    accounts = [organization.add(name, Patient) for name in "abc"]
    organization.write_profiles(berth.env["HOME"])
    assert berth.at(organization.url).json("capacity", "--profiles", "a,b,c", "--strict") == []
    for account in accounts:
        assert sorted(call.action for call in account.calls) == [
            *["DescribeCapacityReservations"] * 2,
            "DescribeRegions",
            "GetCallerIdentity",
        ]


def test_each_account_is_asked_in_its_own_regions(company, research, prod):
    prod.regions.append("eu-south-2")
    prod.reserve(P5, "eu-south-2a")
    assert [row["region"] for row in company.json("capacity", *BOTH, "--strict")] == ["eu-south-2"]
    assert "eu-south-2" not in {call.region for call in research.calls}


@pytest.mark.parametrize("profiles", ["research,prod", "prod,research"])
def test_a_shared_reservation_counts_once_as_its_owners(company, organization, research, prod, profiles):
    shared = research.reserve(P5, A, total=8, free=2, Tags=[{"Key": "team", "Value": "vision"}])
    organization.share(shared, prod)
    [row] = company.json("capacity", "--profiles", profiles)
    assert (row["profile"], row["availability_zone"], row["tags"]) == ("research", A, ["team=vision"])
    assert "caveats" not in row
    assert "Total capacity  8 instances" in company("capacity", "--profiles", profiles).stdout


def test_without_its_owner_it_counts_once_as_a_guests(company, organization, research, prod):
    outsider = organization.add("outsider")
    organization.share(outsider.reserve(P5, A), research, prod)
    [row] = company.json("capacity", *BOTH)
    assert (row["profile"], row["owner_id"], row["caveats"]) == ("research", outsider.account_id, ["shared"])


def test_two_profiles_of_one_account_count_once(company, research):
    research.reserve(P5, A)
    done = company("capacity", "--profiles", "research,admin", "--strict")
    assert "Reservations    1 " in done.stdout
    assert f"are both account {research.account_id}" in done.stderr
    assert len(research.sent("DescribeCapacityReservations")) == 2


@pytest.mark.parametrize("command", ["capacity", "idle"])
def test_an_account_that_cannot_be_asked_is_a_gap(company, research, prod, command):
    done = company(command, "--profiles", "research,expired")
    assert done.stdout.endswith(" in the accounts and regions that answered.\n")
    assert "1 of 2 accounts could not be asked in full\n  profile expired: denied: AuthFailure" in done.stderr

    held = research.reserve(P5, A)
    prod.inject(DENIED, "DescribeCapacityReservations", "us-west-2")
    assert whose(company.json(command, *BOTH, "--strict", status=3)) == [(id_of(held), "research")]
    assert "profile prod in us-west-2: denied" in company(command, *BOTH).stderr

    done = company(command, "--profiles", "expired", "-o", "json", status=1)
    assert (done.stdout, "no account answered" in done.stderr) == ("", True)


def test_credentials_that_cannot_be_had_are_a_gap(company, research):
    config = Path(company.env["HOME"]) / ".aws" / "config"
    config.write_text("[profile broken]\ncredential_process = false\n")
    research.reserve(P5, A)
    done = company(
        "capacity", "--profiles", "broken,research", "--regions", "us-east-1", "--strict", status=3
    )
    assert "profile broken: denied: cannot get credentials" in done.stderr
    assert "Reservations    1 " in done.stdout


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--profiles", "research,prud"], "did you mean"),
        (["--profile", "research,prod"], "use --profiles"),
        (["--profiles", ""], "at least one name"),
        (["--profiles", ",".join(f"p{n}" for n in range(101))], "at most 100"),
        ([*BOTH, "--profile", "prod"], "--profile is for one account"),
        ([*BOTH, "--account", "1"], "--account is for one account"),
    ],
)
def test_misuse_is_refused_before_anything_is_asked(company, organization, research, words, complaint):
    assert complaint in company("capacity", *words, status=1).stderr
    assert organization.calls == research.calls == []


def test_idle_slots_in_one_account_and_on_demand_in_another_are_paid_for_twice(company, research, prod):
    held = research.reserve(P5, A, total=3, free=3)
    prod.run(D, 2)
    [found] = company.json(*AT_ONCE, *BOTH)
    assert found["misses"] == [
        {
            "causes": ["account"],
            "instance_ids": [instance["InstanceId"] for instance in prod.instances],
            "fix": f"share it with account {prod.account_id} through AWS RAM",
            "account_id": prod.account_id,
            "profile": "prod",
        }
    ]
    assert (found["account_id"], found["daily_paid_twice"]) == (research.account_id, "2641.92")
    assert held["TotalInstanceCount"] == 2
    table = company("idle", *BOTH).stdout
    assert f"\nresearch ({research.account_id}) " in table
    assert "paying twice for 2 instances of prod (account)" in table
    assert company("idle", *BOTH, "-o", "csv").stdout.endswith(f",{research.account_id},research\n")


@pytest.mark.parametrize(
    ("is_shared", "zone", "instance", "causes", "fix"),
    [
        (False, A, {}, ["account", "zone"], "AWS RAM, then relaunch in us-east-1d"),
        (True, A, {}, ["zone"], "relaunch in us-east-1d"),
        (True, D, {"preference": "none"}, ["preference"], "relaunch targeting cr-"),
    ],
)
def test_zones_are_compared_by_id_and_named_as_the_mover_knows_them(
    company, organization, research, prod, is_shared, zone, instance, causes, fix
):
    held = research.reserve(P5, A)
    if is_shared:
        organization.share(held, prod)
    prod.run(zone, **instance)
    [found] = company.json("idle", *BOTH)
    [miss] = found["misses"]
    assert (found["profile"], miss["causes"], fix in miss["fix"]) == ("research", causes, True)


def test_only_the_same_type_on_demand_in_the_same_region_counts_and_each_instance_once(
    company, research, prod
):
    research.reserve(P5, A, total=5, free=5)
    prod.reserve(P5, B, total=1, free=1, InstanceMatchCriteria="targeted")
    prod.run(D)
    prod.run(B)
    prod.run(D, InstanceLifecycle="spot")
    prod.run(D, CapacityReservationId="cr-0")
    prod.run(WEST)
    research.run(A, InstanceType="m7i.large")
    prod.run(D, InstanceType="p5en.48xlarge")
    assert [(found["profile"], found["why"]) for found in company.json("idle", *BOTH)] == [
        ("research", ["paying twice for 1 instance of prod (account)", "4 surplus"]),
        ("prod", ["paying twice for 1 instance (preference)"]),
    ]


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize(
    ("own_type", "own_zone", "platform"), [("p5en.48xlarge", D, "Linux/UNIX"), (P5, B, "Windows")]
)
def test_a_poor_match_in_its_own_account_does_not_hide_an_instance_from_the_others(
    company, organization, research, prod, is_shared, own_type, own_zone, platform
):
    held = research.reserve(P5, A, total=4, free=3)
    if is_shared:
        organization.share(held, prod)
    prod.run(D, 2, "none")
    prod.reserve(own_type, own_zone, total=2, free=2, InstancePlatform=platform)
    rows = company.json(*AT_ONCE, *BOTH)
    assert {row["profile"]: row["surplus"] for row in rows} == {"research": 1, "prod": 2}
    assert research.held() == {A: 3}


def test_between_equal_matches_an_instance_goes_to_its_own_account(company, organization, research, prod):
    organization.share(prod.reserve(P5, D, total=1, free=1), research)
    research.reserve(P5, A, total=1, free=1)
    research.run(A, 1, "none")
    assert {row["profile"]: row["surplus"] for row in company.json("idle", *BOTH)} == {
        "research": 0,
        "prod": 1,
    }


def test_shared_idle_slots_are_counted_for_whoever_pays_for_them(company, organization, research, prod):
    plain = research.reserve(P5, A, free=2)
    assigned = research.reserve(P5, B, free=1, UnusedReservationBillingOwnerId=prod.account_id)
    for reservation in (plain, assigned):
        organization.share(reservation, prod)
    rows = company.json("idle", "--profiles", "research,prod,admin")
    assert whose(rows) == [(id_of(plain), "research"), (id_of(assigned), "prod")]
    assert [row["daily_waste"] for row in rows] == ["2641.92", "1320.96"]


def test_apply_shrinks_each_reservation_once_with_its_owners_credentials(
    company, organization, research, prod
):
    organization.share(research.reserve(P5, A, total=10, free=6), prod)
    prod.reserve(P5, WEST, total=3, free=1)
    done = company(*AT_ONCE, "--profiles", "prod,research,admin")
    assert f" of prod ({prod.account_id}): shrink to 2" in done.stderr
    assert (research.held(), prod.held()) == ({A: 4}, {WEST: 2})
    assert [len(account.sent("ModifyCapacityReservation")) for account in (research, prod)] == [1, 1]


@pytest.mark.parametrize(
    "action", ["DescribeCapacityReservations", "DescribeInstances", "DescribeAvailabilityZones"]
)
def test_apply_releases_nothing_where_another_account_could_not_be_asked(company, research, prod, action):
    research.reserve(P5, A, total=4, free=2)
    research.reserve(P5, WEST, total=4, free=2)
    prod.run(D)
    prod.inject(DENIED, action, "us-east-1")
    done = company(*AT_ONCE, *BOTH, "--strict", status=3)
    assert "leave it: profile prod could not be asked whether it needs the slots" in done.stdout
    assert "profile prod in us-east-1: denied" in done.stderr
    assert research.held() == {A: 4, WEST: 2}


@pytest.mark.parametrize("unasked", ["another account", "its own instances"])
def test_an_incomplete_look_remembers_the_use_that_it_saw_and_proves_no_surplus(company, research, unasked):
    held = research.reserve(P5, A, total=8, free=1)
    if unasked == "another account":
        company(*AT_ONCE, "--profiles", "research,expired")
    else:
        research.inject(DENIED, "DescribeInstances", "us-east-1", times=1)
        assert company.json(*AT_ONCE, "--strict", *BOTH, status=3) == []
    assert research.held() == {A: 8}
    with closing(sqlite3.connect(Path(company.env["HOME"]) / ".local/state/berth/journal.db")) as journal:
        assert journal.execute("SELECT needed, surplus FROM sightings").fetchall() == [(7, 0)]

    held["AvailableInstanceCount"] = 7
    [later] = company.json("idle", *BOTH)
    assert (later["surplus"], later["shrink_to"]) == (7, None)
    assert "a look was incomplete" in later["fixes"][0]


def add_profiles(berth, **accounts):
    folder = Path(berth.env["HOME"]) / ".aws"
    folder.mkdir(exist_ok=True)
    (folder / "config").write_text(
        "".join(
            f"[profile {name}]\n"
            f"aws_access_key_id = {account.access_key_id}\n"
            f"aws_secret_access_key = {account.secret_access_key}\n"
            for name, account in accounts.items()
        )
    )


def reserve_on(account, count):
    return account.berth.json("reserve", "--instance-type", P5, "--count", count, "--yes")["reservation_id"]


def test_accounts_of_a_berth_server(berth, server):
    holder, guest = server.account("holder"), server.account("guest")
    add_profiles(berth, holder=holder, guest=guest)
    both = berth.at(server.url)
    held = reserve_on(holder, 2)
    zone = holder.berth.json("capacity")[0]["availability_zone"]
    guest.ec2.run_instances(
        ImageId="ami-1", InstanceType=P5, MinCount=1, MaxCount=1, Placement={"AvailabilityZone": zone}
    )
    [found] = both.json("idle", "--profiles", "guest,holder", "--strict")
    assert (found["account_id"], found["surplus"]) == (holder.id, 1)
    _, share, relaunch = found["misses"][0]["fix"].split("`")
    assert relaunch == f", then relaunch targeting {held}"
    holder.berth(*shlex.split(share)[1:])
    guest.berth("launch", held, "--count", 1, "--image-id", "ami-1", "--yes")
    [row] = both.json("capacity", "--profiles", "guest,holder")
    assert (row["reservation_id"], row["profile"], row["used_capacity"]) == (held, "holder", 1)
