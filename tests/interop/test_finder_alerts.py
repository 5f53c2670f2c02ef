"""`berth watch capacity`'s alerts about blocks, on the mock of AWS and on a Berth server."""

import csv
import json
import shlex
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from botocore.httpsession import get_cert_path
from support.aws_accounts import MockOrganization
from support.background import background, wait_until
from support.hooks import appender, webhook
from support.mock_aws import Refusal, running
from support.pages import beside, code_block

WATCH = ["watch", "capacity", "--blocks", "--interval", "20ms"]
ONCE = ["watch", "capacity", "--blocks", "--max-wait", "1ms"]
LISTING = "DescribeCapacityReservations"
SEARCH = "DescribeCapacityBlockExtensionOfferings"
HOURLY_FLEET = """
prices: {p5.48xlarge: 80}
islands: [{name: lab, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: h1}]
policy: {block_step: 1h, warn_before: 15m, terminate_before: 5m, turnaround: 5m, time_zone: Europe/Berlin}
"""


def from_now(**length):
    return datetime.now(UTC).replace(microsecond=0) + timedelta(**length)


def stamp(time):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def ending_block(market, minutes=100, **more):
    market.extension_hourly = Decimal(40)
    where = {"AvailabilityZone": "us-east-1a", "AvailabilityZoneId": "use1-az1"}
    return market.own_block(4, from_now(days=-1), from_now(minutes=minutes), "active", **(where | more))


def alerts_in(lines):
    return [alert for line in lines for alert in json.loads(line).get("alerts", [])]


def let_it_poll(mock):
    enough = len(mock.sent(LISTING)) + 3 * len(mock.regions)
    wait_until(lambda: len(mock.sent(LISTING)) >= enough)


def test_the_manuals_command_tells_slack_what_an_extension_costs(buyer, market):
    block = ending_block(
        market,
        Tags=[
            {"Key": "aws:ec2capacityreservation:incrementalRequestedQuantity", "Value": "4"},
            {"Key": "Name", "Value": "<!channel>"},
        ],
    )
    market.own_block(
        2, from_now(minutes=50), from_now(days=3), "payment-pending", AvailabilityZone="us-west-2a"
    )
    with webhook() as (url, posted):
        command = code_block("watching.md", "--before-start").replace("$SLACK_URL", url)
        buyer(*shlex.split(command)[1:], "--max-wait", "1ms")
    [body] = posted
    end, start = body["alerts"]
    assert (end["moment"], end["at"]) == ("end", stamp(block["EndDate"] - timedelta(minutes=30)))
    assert end["extension"]["cutoff"] == stamp(block["EndDate"] - timedelta(hours=1))
    assert end["extension"]["offering"]["upfront_fee"] == "3840.0000"
    assert start["moment"] == "start" and "extension" not in start
    assert body["added"] == body["changed"] == []
    for words in ("$3,840.00: " + end["extension"]["command"], "if its payment settles", "&lt;!channel&gt;"):
        assert words in body["text"]
    assert not market.sales


def test_an_alerts_command_extends_the_block_and_the_new_end_is_told(buyer, market):
    block = ending_block(market)
    old_end = block["EndDate"]
    with background(buyer, *WATCH, "--before-cutoff", "2d", "-o", "json") as watch:
        [first] = alerts_in([watch.await_line("alerts")])
        let_it_poll(market)
        assert len(market.sent(SEARCH)) == 1
        beside(buyer, "bash")("-c", first["extension"]["command"] + " --yes")
        wait_until(lambda: len(alerts_in(watch.out)) > 1)
        let_it_poll(market)
    assert [alert["at"] for alert in alerts_in(watch.out)] == [
        stamp(old_end + timedelta(hours=hours)) for hours in (-1, 23)
    ]


def test_an_unpaid_extension_is_not_offered_again_until_its_payment_fails(buyer, market):
    block = ending_block(market)
    market.payment_ticks, market.failing_payments = 10**9, 1
    buyer("extend", block["CapacityReservationId"], "--days", 1, "--yes")
    with background(buyer, *WATCH, "--before-end", "2h", "-o", "json") as watch:
        watch.await_line("bought")
        let_it_poll(market)
        with market.lock:
            market.extensions[0]["Due"] = 0
        watch.await_line("on-sale")
    bought, on_sale = (alert["extension"] for alert in alerts_in(watch.out))
    assert "command" not in bought and "command" in on_sale
    assert (bought["failed_payments"], on_sale["failed_payments"]) == (0, 1)


def test_an_extension_bought_after_the_alert_is_told_of_if_its_payment_fails(buyer, market):
    block = ending_block(market)
    market.payment_ticks, market.failing_payments = 10**9, 1
    with background(buyer, *WATCH, "--before-end", "2h") as watch:
        watch.await_line("Another day costs")
        buyer("extend", block["CapacityReservationId"], "--days", 1, "--yes")
        let_it_poll(market)
        with market.lock:
            market.extensions[0]["Due"] = 0
        assert "Another day costs" in watch.await_line("The payment for an extension has failed.")
        let_it_poll(market)
    assert sum("alert: " in line for line in watch.out) == 2


def test_an_alerts_command_reaches_the_same_seller(buyer, market):
    ending_block(market)
    options = ["--endpoint-url", market.url, "--ca-bundle", get_cert_path(True)]
    [alert] = alerts_in(buyer(*ONCE, "--before-end", "2h", *options, "-o", "json").stdout.splitlines())
    assert shlex.split(alert["extension"]["command"])[-4:] == options


def test_a_cutoff_and_an_end_that_are_due_together_are_said_once(buyer, market):
    ending_block(market)
    market.extension_hourly = Decimal("40.0001")
    both = [*ONCE, "--before-end", "2h", "--before-cutoff", "2h"]
    [line] = (line for line in buyer(*both).stdout.splitlines() if "alert: " in line)
    assert "costs $3,840.01: " in line and "--max-cost 3840.01 " in line
    alerts = alerts_in(buyer(*both, "-o", "json").stdout.splitlines())
    assert [alert["moment"] for alert in alerts] == ["cutoff", "end"]


def test_no_alert_waits_for_a_search(buyer, market):
    market.throttles = True
    for _ in range(12):
        ending_block(market)
    alerts = alerts_in(buyer(*ONCE, "--before-end", "2h", "-o", "json").stdout.splitlines())
    states = [alert["extension"]["state"] for alert in alerts]
    assert len(states) == 12 and set(states) == {"on-sale", "unknown"}
    assert market.throttled == 0


def test_a_price_that_could_not_be_asked_is_not_none_on_sale(buyer, market):
    ending_block(market)
    market.extension_hourly = None
    assert "Another day is not on sale now." in buyer(*ONCE, "--before-end", "2h").stdout
    market.inject(Refusal("UnauthorizedOperation", "Not allowed.", 403), SEARCH)
    _, _, (_, change, detail) = csv.reader(
        buyer(*ONCE, "--before-end", "2h", "-o", "csv").stdout.splitlines()
    )
    assert change == "alert"
    assert "is unknown" in detail and "Not allowed." in detail and "Try: berth extend" in detail


def test_an_ultraserver_ends_an_hour_early(buyer, market):
    rack = ending_block(market, InstanceType="p6e-gb200.36xlarge")
    ending_block(market)
    [alert] = alerts_in(buyer(*ONCE, "--before-end", "45m", "-o", "json").stdout.splitlines())
    assert alert["at"] == stamp(rack["EndDate"] - timedelta(hours=1))


def test_a_hook_that_failed_is_tried_again_alone(buyer, market, tmp_path):
    ending_block(market)
    heard = tmp_path / "heard"
    with (
        webhook(404, 404) as (url, posted),
        background(buyer, *WATCH, "--before-end", "2h", "--webhook", url, "--exec", appender(heard)) as watch,
    ):
        wait_until(lambda: posted)
        let_it_poll(market)
    assert (
        len(posted)
        == len(heard.read_text().splitlines())
        == sum("alert: " in line for line in watch.out)
        == 1
    )
    assert "has yet to hear" in buyer(*ONCE, "--before-end", "2h", "--exec", "false", status=1).stderr


def test_a_servers_clock_terms_and_zone_are_its_own(serve):
    server = serve(HOURLY_FLEET, clock="2031-01-06T07:00:00Z")
    alice = server.account("alice").berth
    book = ["book", "--gpus", 8, "--start", "2031-01-06T10:00:00Z", "--for", "4h", "--yes"]
    block = alice.json(*book)[0]["reservation_id"]
    leads = ["--before-start", "1h", "--before-cutoff", "30m", "--before-end", "10m"]
    with background(alice, *WATCH, *leads) as watch:
        watch.await_line("initial")
        server.set_clock("2031-01-06T09:00:00Z")
        watch.await_line("It starts in 1h, at Mon 2031-01-06 11:00 +01:00.")
        server.set_clock("2031-01-06T13:15:00Z")
        line = watch.await_line("The last chance to extend it is in 30m, at Mon 2031-01-06 14:45 +01:00.")
        assert "Another hour costs" in line
        alice("extend", *shlex.split(line.partition("berth extend")[2]), "--yes")
        server.set_clock("2031-01-06T14:15:00Z")
        watch.await_line("The last chance to extend it is in 30m, at Mon 2031-01-06 15:45 +01:00.")
        server.set_clock("2031-01-06T14:45:00Z")
        watch.await_line("begins in 10m, at Mon 2031-01-06 15:55 +01:00. It is too late to extend it.")
    assert sum(f"alert: {block}" in line for line in watch.out) == 4


def test_an_alert_that_is_retried_during_an_outage_says_that_the_block_was_not_seen(buyer, market, tmp_path):
    ending_block(market)
    heard = tmp_path / "later" / "heard"
    with background(buyer, *WATCH, "--before-end", "2h", "--exec", appender(heard)) as watch:
        watch.await_line("--exec failed")
        market.inject(Refusal("AuthFailure"), region="us-east-1")
        watch.await_line("could not ask")
        heard.parent.mkdir()
        event = json.loads(wait_until(lambda: heard.exists() and heard.read_text()))
    assert not event["alerts"][0]["confirmed"]
    assert "as last seen" in event["text"]


def test_profiles_are_watched_together_and_a_shared_block_is_its_owners(berth):
    organization = MockOrganization()
    guest, owner = organization.add("guest"), organization.add("the owner")
    organization.share(ending_block(owner), guest)
    with running(organization):
        runner = berth.at(organization.url)
        organization.write_profiles(runner.env["HOME"], "stranger")
        words = [*WATCH, "--profiles", "guest,the owner,stranger", "--before-end", "2h"]
        with background(runner, *words) as watch:
            watch.await_line("profile stranger")
            assert "--profile 'the owner'" in watch.await_line("alert: ")
            owner.inject(Refusal("AuthFailure"))
            watch.await_line("profile the owner")
            guest.own_block(1, from_now(days=1), from_now(days=2), AvailabilityZone="us-west-2a")
            assert guest.account_id in watch.await_line("added: ")
            owner.faults.clear()
            let_it_poll(owner)
    assert [line.split()[1] for line in watch.out] == ["initial:", "alert:", "added:"]
    assert all(owner.account_id in line for line in watch.out[:2])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--before-end 90", "from 1m to 30d"),
        ("--before-end 1h,31d", "not '31d'"),
        ("--before-cutoff 0m", "from 1m to 30d"),
        ("--before-end=", "--before-end needs"),
        ("--before-start 1h", "needs --blocks"),
        ("--blocks --before-end 1h --available-only", "hide a block that is full"),
    ],
)
def test_an_alert_that_could_not_come_is_refused(buyer, market, words, said):
    assert said in buyer("watch", "capacity", *words.split(), status=1).stderr
    assert not market.calls
