"""Random histories of all four forms: the reports agree with each other, and use does not depend on price."""

import json
import os
import random
import threading
from decimal import Decimal
from pathlib import Path

import pytest
from support.json_api import FLEET, P5, SHAPE, buy_block, call, connect_cluster, launch, reserve
from support.money import bill, column_sum, focus, usage
from support.server import START, Server

SMALL = FLEET.replace("h[01-16]", "h[1-9]").replace("a[1-8]", "a[1-2]")
QUARTER = "from=2027-01-01&days=120"
SEEDS = [int(os.environ["BERTH_SEED"])] if "BERTH_SEED" in os.environ else [1, 2, 3]


def live(server, seed):
    """Some steps are refused, which is as good a history as any."""
    dice = random.Random(seed)
    operator, alice = server.operator, server.account("alice")
    tenants = [alice, server.account("bob")]
    controller = connect_cluster(server, "prod", ["a1", "a2"], vision="alice")
    pods = {"cluster": "prod", "shape": SHAPE, "count": 3, "tags": {"team": "vision"}}
    call(alice, "POST", "/v1/pod-reservations", pods)
    subscription = call(alice, "POST", "/v1/subscriptions", P5 | {"count": 1, "months": 12})["id"]
    held = [subscription, buy_block(alice, 2, 14)["id"], reserve(alice, 2, end="2027-02-10")]
    launch(alice)
    for _ in range(60):
        tenant, pod = dice.choice(tenants), dice.choice("abcdefghi")
        node = dice.choice(["a1", "a2", *(f"h{number}" for number in range(1, 10))])
        claim = {"pod": {"uid": pod, "namespace": "vision", "name": pod}, "shape": SHAPE}
        account, *request = dice.choice(
            [
                (tenant, "POST", "/v1/reservations", P5 | {"count": 1, "tags": {"team": pod}}),
                (alice, "PATCH", f"/v1/reservations/{held[2]}", {"count": dice.randint(1, 3)}),
                (controller, "POST", "/v1/clusters/prod/slots", claim),
                (controller, "POST", "/v1/clusters/prod/slots", claim),
                (controller, "DELETE", f"/v1/clusters/prod/slots/{pod}"),
                (operator, "POST", f"/v1/admin/nodes/{node}/fail", {}),
                (operator, "POST", f"/v1/admin/nodes/{node}/restore", {}),
            ]
        )
        assert account.request(*request).status < 500 or request[1] == "/v1/reservations"
        if dice.random() < 0.2:
            market = dice.choice([{}, {"InstanceMarketOptions.MarketType": "spot"}])
            form = {"ImageId": "ami-1", "InstanceType": "p5.48xlarge", "MinCount": "1", "MaxCount": "1"}
            tenant.query("RunInstances", form | market)
        server.advance(f"{dice.randint(1, 100_000)}s")
    call(operator, "POST", "/v1/admin/revocations", {"id": subscription})


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"BERTH_SEED={seed}")
def test_every_report_agrees_and_use_is_the_same_at_a_price_of_zero(serve, seed):
    hours = []
    for prices in ("p5.48xlarge: 55.04, a10.8x: 7.77", "p5.48xlarge: 0, a10.8x: 0"):
        server = serve(SMALL.replace("p5.48xlarge: 50, a10.8x: 8", prices), clock="2027-01-20T11:30:00Z")
        live(server, seed)
        total = bill(server.operator, "all_accounts=true")
        assert (total["total"] == 0) == ("55.04" not in prices)
        for by in ("account", "reservation", "month", "kind", "tag:team"):
            rows = call(server.operator, "GET", f"/v1/bill?all_accounts=true&by={by}")["rows"]
            assert {column: sum(Decimal(row[column]) for row in rows) for column in total} == total, by
        months = [bill(server.operator, f"all_accounts=true&month=2027-0{month}") for month in (1, 2, 3, 4)]
        assert sum(month["total"] for month in months) == total["total"]

        rows = focus(server.operator, "all_accounts=true")
        assert column_sum(rows, "BilledCost") == total["total"]
        # Nothing that was paid ahead is left.
        assert abs(column_sum(rows, "EffectiveCost") - total["total"]) < Decimal("0.0001")

        whole = usage(server, QUARTER)
        assert Decimal(whole["billed"]) == total["total"]
        assert Decimal(whole["earned"]) == column_sum(rows, "EffectiveCost")
        for field, values in (
            ("zone", ("us-east-1a", "us-east-1b")),
            ("instance_type", ("p5.48xlarge", "a10.8x")),
        ):
            parts = [usage(server, f"{QUARTER}&{field}={value}") for value in values]
            for column in whole.keys() - {"unsold_hours"}:
                assert sum(float(part[column]) for part in parts) == pytest.approx(float(whole[column])), (
                    column
                )
        hours.append({column: figure for column, figure in whole.items() if column.endswith("_hours")})
    assert hours[0] == pytest.approx(hours[1])
    assert min(hours[1][column] for column in ("used_hours", "idle_hours", "pod_hours")) > 0


def test_a_long_report_counts_each_second_once_while_meters_close(serve):
    server = serve(FLEET.replace("01-16", "001-300"), clock="2027-01-01T00:00:00Z")
    alice = server.account("alice")
    form = {"ImageId": "ami-1", "InstanceType": "p5.48xlarge", "MinCount": 300, "MaxCount": 300}
    instances = [one["InstanceId"] for one in alice.ec2.run_instances(**form)["Instances"]]
    server.advance("3000d")

    # A new tag closes an instance's meter, and its months move from what is accruing to what is stored.
    def retag():
        for instance in random.Random(1).sample(instances, 150):
            alice.query("CreateTags", {"ResourceId.1": instance, "Tag.1.Key": "k", "Tag.1.Value": "v"})

    tagger = threading.Thread(target=retag)
    tagger.start()
    totals = set()
    while tagger.is_alive():
        totals.add(json.loads(alice.request("GET", "/v1/bill").body)["total"]["total"])
    assert totals == {f"{300 * 3000 * 24 * 50}.00"}


def test_a_bill_of_format_1_keeps_its_total_in_every_report(berth, tmp_path):
    folder = Path(__file__).parent / "formats/1"
    released = Decimal(json.loads((folder / "expected.json").read_text())["bill"]["total"]["total"])
    server = Server(berth, tmp_path, folder / "fleet.yaml", START)
    server.restore(folder)
    server.start()
    try:
        server.restart()
        audit = call(server.operator, "GET", "/v1/admin/audit")["records"]
        assert [entry["action"] for entry in audit].count("RenewMeters") == 1
        assert bill(server.operator, "all_accounts=true")["total"] == released
        assert column_sum(focus(server.operator, "all_accounts=true"), "BilledCost") == released
        assert Decimal(usage(server)["billed"]) == released
        # The block's fee is used up exactly, partly on the old meter and partly on the new.
        server.advance("10d")
        rows = focus(server.operator, "all_accounts=true")
        assert column_sum(rows, "EffectiveCost") == column_sum(rows, "BilledCost")
    finally:
        assert server.stop() == 0
