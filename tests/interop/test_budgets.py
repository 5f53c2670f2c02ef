"""Budgets, the cap on what an account owes, its own rates, and suspension."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError
from support.hours import at, book, booking, fleet, held, quote
from support.json_api import call, connect_cluster, key_holder, refusal

BIG = fleet(free_cancellation="1h").replace("h[1-2]", "h[1-80]")
MACHINE = {"ImageId": "ami-12345678", "InstanceType": "h100.8x", "MinCount": 1, "MaxCount": 1}


@pytest.fixture
def site(serve):
    return serve(BIG)


@pytest.fixture
def lab(site):
    return site.account("lab")


def admin(site, *args, **more):
    return site.operator.berth("admin", "account", *args, **more)


def member(account, name):
    return key_holder(account.server, call(account, "POST", "/v1/users", {"name": name, "role": "member"}))


def budgets(account, query=""):
    return {(it["user"], it["per"]): it for it in call(account, "GET", f"/v1/budgets{query}")["budgets"]}


def messages(account, kind):
    events = call(account, "GET", "/v1/events")["events"]
    return [event["detail"]["message"] for event in events if event["detail-type"] == kind]


@pytest.mark.parametrize("limit", [("--gpu-hours", 100), ("--spend", 100), ("--max-owed", 100)])
def test_sixty_four_racing_requests_never_pass_a_limit(site, lab, limit):
    admin(site, "limit", "lab", *limit, *(() if limit[0] == "--max-owed" else ("--per", "week")))
    people = [member(lab, f"student{number}") for number in range(4)]

    def buy(number):
        person = people[number % 4]
        if number % 2:
            return person.request("POST", "/v1/bookings", booking(gpus=8, start=at(12, day=5)))
        wish = {"InstanceType": "h100.8x", "InstancePlatform": "Linux/UNIX", "InstanceCount": "1"}
        dates = {"AvailabilityZone": "us-east-1a", "EndDateType": "limited", "EndDate": at(10)}
        return person.query("CreateCapacityReservation", wish | dates)

    with ThreadPoolExecutor(64) as pool:
        replies = list(pool.map(buy, range(64)))
    assert sum(reply.status == 200 for reply in replies) == len(held(lab)) == 12
    assert all(reply.status == 200 or b"BudgetExceeded" in reply.body for reply in replies)
    assert budgets(lab)[None, "week"]["gpu_hours"] == 96


def test_a_student_sees_what_is_left_and_is_refused_past_it(site, lab):
    ada = member(lab, "ada")
    lab.berth("user", "limit", "--each", "--gpu-hours", 40, "--per", "week")
    ada.berth("book", "--gpus", 8, "--start", "tomorrow 14:00", "--for", "4h", "--yes")
    assert "8 of 40 GPU-hours" in ada.berth("budget").stdout
    assert "40 of 40 GPU-hours" in ada.berth("budget", "--at", "in 7d").stdout

    refused = ada.berth("book", "--gpus", 8, "--start", "wed 14:00", "--for", "4h", "--yes", status=1)
    assert "has 8 GPU-hours left" in refused.stderr
    assert "renews at 2027-01-11T00:00:00+01:00" in refused.stderr
    assert quote(ada, gpus=8, hours=4, start=at(13, day=6))["code"] == "BudgetExceeded"

    ada.berth("user", "limit", "ada", "--gpu-hours", 400, "--per", "week", status=1)
    lab.berth("user", "limit", "ada", "--gpu-hours", 64, "--per", "week")
    ada.berth("book", "--gpus", 8, "--start", "wed 14:00", "--for", "4h", "--yes")
    lab.berth("user", "limit", "ada", "--gpu-hours", "none", "--per", "week")
    assert budgets(lab, "?all_users=true")["ada", "week"]["gpu_hours_limit"] == 40
    assert "no user" in refusal(lab, "PATCH", "/v1/allowances", {"user": "aba", "limits": {}}, 404)


def test_what_was_spent_survives_a_restart_and_leaving_and_coming_back(site, lab):
    lab.berth("user", "limit", "--each", "--gpu-hours", 16, "--per", "month")
    book(member(lab, "ada"), gpus=8, hours=2, start=at(10))
    site.advance("1d")
    lab.berth("user", "remove", "ada", "--yes")
    site.restart()
    again = member(lab, "ada")
    assert "BudgetExceeded" in refusal(again, "POST", "/v1/bookings", booking(gpus=1), 409)
    site.advance("27d")
    book(again, gpus=8, hours=2)


def test_new_accounts_start_with_the_fleets_limits_and_the_operators_has_none(serve):
    limits = "{spend_per_month: 500, max_owed: 1000.50, each_user: {gpu_hours_per_week: 40}}"
    site = serve(fleet(new_accounts=limits, over_budget="end"))
    terms = call(site.account("startup"), "GET", "/v1/terms")
    assert terms["limits"]["spend_per_month"] == "500.00"
    assert (terms["max_owed"], terms["each_user"]["gpu_hours_per_week"]) == ("1000.50", 40)
    assert terms["over_budget"] == "end"
    assert call(site.operator, "GET", "/v1/terms")["max_owed"] is None
    assert "max_owed: 1000.50" in site.operator.berth("admin", "fleet", "show").stdout


def test_machines_and_pods_with_no_end_are_warned_and_ended_and_a_booking_is_not(site, lab):
    admin(site, "limit", "lab", "--gpu-hours", 64, "--per", "week", "--over-budget", "end")
    controller = connect_cluster(site, "k", ["h1", "h2", "h3", "h4"], team="lab")
    pod = {"pod": {"uid": "1", "namespace": "team", "name": "train"}, "shape": {"gpus": 8}}
    call(controller, "POST", "/v1/clusters/k/slots", pod)
    [block] = book(lab, gpus=8, hours=4, start=at(12))
    lab.ec2.run_instances(**MACHINE)
    site.advance("2h")

    [warning] = messages(lab, "Berth Budget Running Out")
    assert "it will be ended at 2027-01-04T12:00:00+01:00" in warning
    [machine] = lab.ec2.describe_instances()["Reservations"][0]["Instances"]
    assert machine["StateReason"]["Code"] == "Server.BudgetExceeded"
    assert call(controller, "GET", "/v1/clusters/k/state")["slots"][0]["evict_at"] == at(11)
    pod["pod"]["uid"] = "2"
    assert "BudgetExceeded" in refusal(controller, "POST", "/v1/clusters/k/slots", pod, 409)
    site.advance("2h")
    assert call(lab, "GET", f"/v1/reservations/{block['id']}")["state"] == "active"


def test_payments_make_room_under_the_cap_and_leave_the_bill_alone(site, lab):
    admin(site, "limit", "lab", "--max-owed", 20)
    book(lab, gpus=8, hours=2)
    assert "$4.00 left of the $20.00" in refusal(lab, "POST", "/v1/bookings", booking(gpus=8), 409)
    assert "--undo" not in admin(site, "paid", "lab", 16).stderr
    assert "paid more than it was charged" in admin(site, "paid", "lab", 16).stderr
    admin(site, "paid", "lab", 16, "--undo")
    admin(site, "credit", "lab", 1, "--reason", "Goodwill")
    admin(site, "charge", "lab", "3.50", "--reason", "Storage")
    assert call(lab, "GET", "/v1/terms")["owed"] == "2.50"
    assert call(lab, "GET", "/v1/bill")["total"]["total"] == "18.50"
    assert json.loads(admin(site, "paid", "lab", 16, "--undo", "-o", "json").stdout)["owed"] == "18.50"
    assert "needs a reason" in admin(site, "credit", "lab", 1, "--reason", " ", status=1).stderr


def test_an_account_is_shown_and_charged_its_own_prices(site, lab):
    other = site.account("other")
    [before] = book(lab, gpus=8)
    admin(site, "rates", "lab", "--price", "h100.8x=6")
    for account, price in ((lab, 6), (other, 8)):
        prices = {it["instance_type"]: it for it in call(account, "GET", "/v1/prices")["prices"]}
        assert float(prices["h100.8x-2g"]["on_demand"]) == price / 4
        spot = account.ec2.describe_spot_price_history(InstanceTypes=["h100.8x"])["SpotPriceHistory"]
        assert float(spot[0]["SpotPrice"]) == pytest.approx(price * 0.3)
        assert float(quote(account, gpus=8)["total"]) == price
    assert call(lab, "GET", f"/v1/reservations/{before['id']}")["rate"] == "8.00"
    assert "No island is of the type" in admin(site, "rates", "lab", "--price", "h100=1", status=1).stderr


def test_suspension_stops_purchases_and_launches_and_can_be_undone(site, lab):
    [block] = book(lab, gpus=8, start=at(12, day=5))
    machine = lab.ec2.run_instances(**MACHINE)["Instances"][0]["InstanceId"]
    admin(site, "suspend", "lab", "--reason", "Invoice 12 is unpaid")
    with pytest.raises(ClientError, match=r"AccountSuspended.*Invoice 12 is unpaid"):
        lab.ec2.run_instances(**MACHINE)
    assert "is suspended" in lab.berth("book", "--gpus", 1, "--for", "1h", "--yes", status=1).stderr
    assert "suspended" in admin(site, "list").stdout
    site.advance("1h")
    assert call(lab, "GET", f"/v1/instances/{machine}")["state"] == "running"
    lab.berth("cancel", block["id"], "--yes")
    admin(site, "resume", "lab")
    lab.ec2.run_instances(**MACHINE)


def test_an_order_in_pieces_is_not_begun_if_the_budget_cannot_finish_it(serve):
    site = serve(BIG + "  max_block_size: 2\n")
    lab = site.account("lab")
    need = ("--instance-type", "h100.8x", "--count", 4, "--days", 1, "--start-by", at(12))
    admin(site, "limit", "lab", "--gpu-hours", 500, "--per", "month")
    plans = lab.berth("plan", *need)
    assert "needs 768 GPU-hours, and 500 are left of the monthly budget" in plans.stdout + plans.stderr
    lab.berth("acquire", "run", *need, "--allow-split", "--max-cost", 9000, "--yes", "--once", status=4)
    assert held(lab) == []


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--gpu-hours", 10), "--per week or --per month"),
        (("--per", "week"), "--per goes with"),
        (("--gpu-hours", "1.5", "--per", "week"), "--gpu-hours"),
        (("--spend", "lots", "--per", "month"), "--spend"),
    ],
)
def test_a_budget_that_is_not_clear_is_refused(berth, flags, complaint):
    assert complaint in berth("admin", "account", "limit", "lab", *flags, status=1).stderr
