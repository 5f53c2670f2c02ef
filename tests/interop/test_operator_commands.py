"""What the operator's commands take, and what they say back."""

import re

import pytest
from botocore.exceptions import ClientError
from support.json_api import FLEET, buy_block, reserve


@pytest.fixture
def server(serve):
    return serve(FLEET)


def names(nodes):
    return [node["name"] for node in nodes]


def test_nodes_fail_and_return_by_several_names_and_ranges(server):
    def node(*words):
        return server.operator.berth.json("admin", "node", *words)

    failed = node("fail", "a[1-2]", "h01,h02", "a1", "--reason", "power")
    assert names(failed) == ["a1", "a2", "h01", "h02"] and {it["reason"] for it in failed} == {"power"}
    for slip in ("a9", "a[1-"):
        server.operator.berth("admin", "node", "restore", "a1", slip, status=1)
    assert len(node("list", "--health", "failed")) == 4
    assert node("restore", "a1")["health"] == "healthy"
    assert names(node("restore", "a[2-2]")) == ["a2"]
    assert names(node("restore", "h01", "h02")) == ["h01", "h02"]
    assert node("list", "--health", "failed") == []


def test_maintenance_is_not_called_a_failure(server):
    alice = server.account("alice")
    target = {"CapacityReservationId": reserve(alice, 16)}
    window = ("--node", "h01", "--end", "2028-01-20", "--force")
    server.operator.berth("admin", "maintenance", "schedule", *window)
    with pytest.raises(ClientError, match="because nodes are under maintenance"):
        alice.ec2.run_instances(
            ImageId="ami-1",
            InstanceType="p5.48xlarge",
            MinCount=16,
            MaxCount=16,
            CapacityReservationSpecification={"CapacityReservationTarget": target},
        )


def test_every_limit_that_was_set_is_shown(server):
    server.account("alice")
    admin = server.operator.berth
    limit = ("limit", "alice", "--quota", "gpus=64", "--max-owed", 50000, "--over-budget", "end")
    for words in (limit, ("show", "alice")):
        shown = admin("admin", "account", *words).stdout
        for line in (r"MAX OWED +\$50,000.00", "OVER BUDGET +end", "QUOTAS .*gpus 0/64"):
            assert re.search(line, shown), shown
    heading = admin("admin", "account", *limit, "-o", "csv").stdout.splitlines()[0]
    assert heading == "account_id,name,forms,quotas,requests_per_second"
    assert "quotas" not in admin("admin", "account", "show", "alice", "-o", "csv").stdout


def test_messages_group_thousands(server):
    alice, admin = server.account("alice"), server.operator.berth
    assert (
        "of $32,080.00." in admin("admin", "account", "charge", "alice", 32080, "--reason", "storage").stderr
    )
    admin("admin", "account", "limit", "alice", "--max-owed", 32081)
    with pytest.raises(AssertionError, match=r"of the \$32,081.00 that it may owe"):
        buy_block(alice)


def test_doctor_names_the_caller(server):
    alice = server.account("alice")
    checks = {it["check"]: it["detail"] for it in alice.berth.json("doctor")}
    assert f"alice: account {alice.id}, as arn:" in checks["identity"]
    assert "does not use AWS's IAM permissions" in checks["permissions"]
