"""Statements sum to the bill, are numbered without gaps, and never change once they are closed."""

import csv
import io
from decimal import Decimal

import pytest
from support.json_api import FLEET, buy_block, call, launch, refusal, reserve
from support.money import bill, column_sum, focus, set_fleet, usage
from support.rich.steps import finish_orders
from support.server import Account
from test_money_sums import SEEDS, SMALL, live
from test_replicas import await_ready, postgres, replicas  # noqa: F401
from test_rich_database import RICH


def listed(account, query=""):
    return call(account, "GET", f"/v1/statements?{query}")["statements"]


def adjust(server, account, kind, amount, reason):
    server.operator.berth("admin", "account", kind, account, amount, "--reason", reason, "--yes")


def require_statements_to_be_the_bill(operator):
    """For every month but the open one."""
    closed = listed(operator, "all_accounts=true")
    assert [one["number"] for one in closed] == list(range(1, len(closed) + 1))
    this_month = call(operator, "GET", "/v1/whoami")["time"][:7]
    owed = {
        (account["name"], row["key"]): row
        for account in call(operator, "GET", "/v1/admin/accounts")["accounts"]
        for row in call(operator, "GET", f"/v1/bill?by=month&account={account['name']}")["rows"]
        if row["key"] < this_month
    }
    assert sorted((one["account_name"], one["month"]) for one in closed) == sorted(owed)
    for one in closed:
        row = owed[one["account_name"], one["month"]]
        lines = call(operator, "GET", f"/v1/statements/{one['number']}")["lines"]
        assert (
            sum(Decimal(line["amount"]) for line in lines) == Decimal(one["total"]) == Decimal(row["total"])
        )
        assert one["gpu_hours"] == pytest.approx(row["used_gpu_hours"] + row["idle_gpu_hours"])
        assert one["gpu_hours"] == pytest.approx(sum(line["gpu_hours"] for line in lines))
    return closed


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"BERTH_SEED={seed}")
def test_statements_of_a_random_history_sum_to_the_bill_and_never_change(serve, seed):
    fleet = SMALL.replace("p5.48xlarge: 50, a10.8x: 8", "p5.48xlarge: 55.04, a10.8x: 7.77")
    server = serve(fleet, clock="2027-01-20T11:30:00Z")
    operator = server.operator
    live(server, seed)
    adjust(server, "alice", "credit", "12.345678", "An outage")
    server.set_clock("2027-04-02T00:00:01Z")
    closed = require_statements_to_be_the_bill(operator)
    assert {one["month"] for one in closed} == {"2027-01", "2027-02", "2027-03"}

    def read():
        paths = [f"/v1/statements/{one['number']}{form}" for one in closed for form in ("", "/csv")]
        return [operator.request("GET", path).body for path in paths]

    first = read()
    # Each of these closes meters that ran through the closed months, or changes what they would say now.
    call(operator, "POST", "/v1/users", {"name": "heir", "role": "admin", "account": "alice"})
    call(operator, "POST", "/v1/users/default/removal", {"account": "alice", "hand_over_to": "heir"})
    set_fleet(server, fleet.replace("55.04", "99"))
    for held in call(operator, "GET", "/v1/reservations?all_accounts=true")["reservations"]:
        if held["state"] == "active":
            call(operator, "POST", "/v1/admin/revocations", {"id": held["id"]})
    adjust(server, "alice", "credit", "100", "For January")
    assert read() == first
    server.kill()
    server.start()
    server.advance("400d")
    assert read() == first
    assert len(require_statements_to_be_the_bill(operator)) > len(closed)


def test_a_statement_reads_as_a_customer_would_expect(serve):
    server = serve(FLEET, clock="2027-01-29T11:30:00Z")
    alice = server.account("alice")
    block = buy_block(alice, 2, 1)["id"]
    server.set_clock("2027-01-31T14:00:00Z")
    machine = launch(alice)
    adjust(server, "alice", "credit", "25", "=1+1, as agreed")
    adjust(server, "alice", "charge", "5", "Storage")
    server.set_clock("2027-01-31T20:00:00Z")
    draft = alice.berth.json("statement", "show", "2027-01")
    assert (draft["number"], draft["closed_at"], draft["total"]) == (None, None, "2680.00")
    assert "Draft statement" in alice.berth("statement", "show", "2027-01").stdout
    assert alice.berth.json("statement", "list") == []

    server.set_clock("2027-02-01T00:00:00Z")
    statement = alice.berth.json("statement", "show", "2027-01")
    assert statement == alice.berth.json("statement", "show", 1)
    assert statement == server.operator.berth.json("statement", "show", "2027-01", "--account", "alice")
    columns = ("resource", "user", "description", "gpu_hours", "amount")
    assert [tuple(line[key] for key in columns) for line in statement["lines"]] == [
        (block, "default", "Block: 384 GPU-hours", 0, "2400.00"),
        (block, "default", "Reserved, idle", 384, "0.00"),
        (machine, "default", "On demand", 80, "500.00"),
        (None, None, "=1+1, as agreed", 0, "-25.00"),
        (None, None, "Storage", 0, "5.00"),
    ]
    printed = alice.berth("statement", "show", 1).stdout.splitlines()
    assert printed[0] == "Statement 1"
    assert printed[-1].split() == ["Total", "-", "-", "-", "464.00", "$2,880.00"]
    rows = list(csv.DictReader(io.StringIO(alice.berth("statement", "show", 1, "-o", "csv").stdout)))
    assert column_sum(rows, "amount", statement="1") == 2880
    assert (rows[3]["description"], rows[3]["amount"]) == ("'=1+1, as agreed", "-25.00")
    assert alice.berth("statement", "list").stdout.splitlines()[1].split() == [
        *("1", "2027-01", "alice", "464.00", "$2,880.00")
    ]


def test_adjustments_are_in_every_report(serve):
    server = serve(FLEET)
    alice = server.account("alice")
    adjust(server, "alice", "credit", "25", "@outage")
    adjust(server, "alice", "charge", "5", "Storage")
    total = bill(alice)
    assert [total[key] for key in ("fees", "credits", "adjustments", "total")] == [5, -25, -20, -20]
    columns = ("ChargeCategory", "ChargeDescription", "BilledCost", "EffectiveCost", "ResourceType")
    assert [tuple(row[key] for key in columns) for row in focus(alice)] == [
        ("Adjustment", "'@outage", "-25.00", "-25.00", ""),
        ("Adjustment", "Storage", "5.00", "5.00", ""),
    ]
    assert [usage(server)[key] for key in ("billed", "earned", "sold_hours")] == ["-20.00", "-20.00", 0]
    assert usage(server, "month=2027-01&zone=us-east-1a")["billed"] == "0.00"
    assert alice.berth.json("usage") == []


def test_a_leap_of_years_closes_every_month_and_they_come_in_pages(serve):
    server = serve(FLEET)
    alice, bob, idler = (server.account(name) for name in ("alice", "bob", "idler"))
    reserve(alice, 1)
    reserve(bob, 1, end="2027-03-10")
    server.set_clock("2032-01-01T00:00:00Z")
    assert (len(listed(alice)), len(listed(bob)), listed(idler)) == (60, 3, [])
    everyone = listed(server.operator, "all_accounts=true")
    assert (
        sum(Decimal(one["total"]) for one in everyone) == bill(server.operator, "all_accounts=true")["total"]
    )
    assert listed(server.operator, "all_accounts=true&month=2027-02") == everyone[2:4]
    assert listed(server.operator, "all_accounts=true&month=2040-01") == []
    for account, query, whole in (
        (server.operator, "all_accounts=true&", everyone),
        (alice, "", listed(alice)),
    ):
        page = call(account, "GET", f"/v1/statements?{query}limit=40")
        assert page["statements"] + listed(account, f"{query}after={page['next']}") == whole
    assert listed(server.operator, f"all_accounts=true&after={2**63 - 1}") == []

    assert refusal(bob, "GET", "/v1/statements/1", status=404).replace("1", "999") == refusal(
        bob, "GET", "/v1/statements/999", status=404
    )
    assert "nothing was charged" in refusal(bob, "GET", "/v1/statements/2027-04", status=404)
    assert "has not begun" in refusal(bob, "GET", "/v1/statements/2032-02", status=404)
    assert "like 2027-01" in refusal(bob, "GET", "/v1/statements/January")
    refusal(bob, "GET", "/v1/statements/2027-01?account=alice", status=403)
    refusal(server.operator, "GET", "/v1/statements/1?account=bob", status=404)


def test_an_upgraded_database_gets_statements_for_its_past(berth, tmp_path):
    site = RICH.site(berth, tmp_path, None)
    with site.serving():
        operator = site.server.operator
        finish_orders(site)
        site.move_clock("2027-02-07T11:45:00Z")
        assert {one["month"] for one in require_statements_to_be_the_bill(operator)} == {"2027-01"}
        site.move_clock("2027-03-01T00:00:00Z")
        require_statements_to_be_the_bill(operator)
        # Format 1 stored no GPUs. Every type here has 8, and only pods' hours are not whole nodes'.
        report = call(operator, "GET", "/v1/gpu-hours?month=2027-01&by=type")
        nodes = usage(site.server, "month=2027-01&instance_type=p5.48xlarge")
        [row] = [row for row in report["rows"] if row["name"] == "p5.48xlarge"]
        assert row["used_gpu_hours"] == pytest.approx(8 * (nodes["used_hours"] + nodes["spot_hours"]))
        assert row["idle_gpu_hours"] == pytest.approx(8 * nodes["idle_hours"])
        assert row["used_gpu_hours"] > 0


@pytest.mark.postgres
def test_a_successor_on_postgresql_goes_on_with_the_numbers_and_the_budgets(replicas):  # noqa: F811
    writer, other = servers = replicas(2, FLEET, "2027-01-20T00:00:00Z")
    await_ready(writer)
    assert servers.writer() is writer
    reserve(writer.operator, 1)
    writer.set_clock("2027-03-02T00:00:00Z")
    reserve(writer.operator, 1)
    spent = call(writer.operator, "GET", "/v1/budgets")
    writer.kill()
    operator = Account(other, writer.operator.access_key_id, writer.operator.secret_access_key)
    other.operator = operator
    await_ready(other)
    assert call(operator, "GET", "/v1/budgets") == spent
    other.set_clock("2027-05-01T00:00:00Z")
    assert len(require_statements_to_be_the_bill(operator)) == 4
