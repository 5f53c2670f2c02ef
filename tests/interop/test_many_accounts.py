"""--profiles: several accounts at once, on a mock of AWS and on Berth servers."""

import csv
import threading
from pathlib import Path

import pytest
from support.aws_accounts import MockAccount, MockOrganization
from support.aws_market import P5
from support.mock_aws import Refusal, day, running

A, B, D, WEST = "us-east-1a", "us-east-1b", "us-east-1d", "us-west-2a"
BOTH = ("--profiles", "research,prod")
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


@pytest.mark.parametrize("command", ["capacity"])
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
        (["--profiles", ""], "at least one name"),
        (["--profiles", ",".join(f"p{n}" for n in range(101))], "at most 100"),
        ([*BOTH, "--profile", "prod"], "--profile is for one account"),
        ([*BOTH, "--account", "1"], "--account is for one account"),
    ],
)
def test_misuse_is_refused_before_anything_is_asked(company, organization, research, words, complaint):
    assert complaint in company("capacity", *words, status=1).stderr
    assert organization.calls == research.calls == []
