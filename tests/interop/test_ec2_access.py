"""From a launch to a machine that can be reached: addresses, keys, and subscribed nodes."""

import json

import pytest
from support.ec2 import (
    P5,
    PUBLIC_KEY,
    ZONE,
    filters,
    instances,
    into_block,
    launch,
    one_island,
    refused,
    states,
    target,
)
from support.history import eventually
from support.runner import ROOT

ADDRESSED = f"""
prices: {{{P5}: 50}}
islands:
  - name: one
    region: us-east-1
    zone: {ZONE}
    instance_type: {P5}
    nodes: "n[1-3]"
    addresses: [10.0.1.1, "fd00::2", n3.example.org]
"""


def view(account, instance):
    return account.api("GET", f"/v1/instances/{instance}")


def test_an_instance_has_its_nodes_address_while_it_has_the_node(serve):
    server = serve(ADDRESSED)
    ec2 = server.ec2
    launched = ec2.run_instances(ImageId="ami-1", InstanceType=P5, MinCount=3, MaxCount=3)["Instances"]
    ids = [each["InstanceId"] for each in launched]
    for listed in (launched, instances(ec2), instances(ec2, ids)):
        assert [
            (it.get("PrivateIpAddress"), it.get("Ipv6Address"), it["PrivateDnsName"]) for it in listed
        ] == [
            ("10.0.1.1", None, "n1"),
            (None, "fd00::2", "n2"),
            (None, None, "n3.example.org"),
        ]
    wanted = [{"private_ip_address": "10.*"}, {"ipv6_address": "*"}, {"private_dns_name": "*.example.org"}]
    assert [it["InstanceId"] for one in wanted for it in instances(ec2, Filters=filters(**one))] == ids
    assert [view(server.operator, each)["address"] for each in ids] == [
        "10.0.1.1",
        "fd00::2",
        "n3.example.org",
    ]

    ec2.stop_instances(InstanceIds=ids[:1])
    assert "PrivateIpAddress" not in instances(ec2, ids[:1])[0]
    assert view(server.operator, ids[0])["address"] is None


def test_the_driver_learns_the_address_and_may_give_another(serve, tmp_path):
    reply = {"address": "192.0.2.7", "port": 2222, "login": "ada", "note": "Files go at the end."}
    driver = tmp_path / "driver"
    driver.write_text(f"#!/bin/sh\ncat >>'{tmp_path}/orders'\nseq 20000\necho '{json.dumps(reply)}'\n")
    driver.chmod(0o755)
    server = serve(ADDRESSED + f"driver: {driver}\n")
    ids = launch(server.ec2)
    eventually(lambda: states(server.ec2, ids) == ["running"])
    order = json.loads((tmp_path / "orders").read_text())
    told = {
        "address": "10.0.1.1",
        "gpus": [],
        "node_gpus": 8,
        "vcpus": 192,
        "terminate_at": "",
        "keeps_data": False,
    }
    assert {key: order[key] for key in told} == told
    assert {key: view(server.operator, ids[0])[key] for key in reply} == reply
    assert instances(server.ec2, ids)[0]["PrivateIpAddress"] == "192.0.2.7"


@pytest.mark.parametrize(
    "fleet",
    [ADDRESSED, one_island(1).replace("policy: {", "policy: {block_step: 1h, ")],
    ids=["addresses", "hours"],
)
def test_an_unknown_key_is_refused_where_people_log_in(serve, fleet):
    server = serve(fleet)
    server.account("bob").ec2.import_key_pair(KeyName="laptop", PublicKeyMaterial=PUBLIC_KEY)
    with refused("InvalidKeyPair.NotFound", "'laptop'", 400):
        launch(server.ec2, KeyName="laptop")
    assert instances(server.ec2) == []
    server.ec2.import_key_pair(KeyName="laptop", PublicKeyMaterial=PUBLIC_KEY)
    assert states(server.ec2, launch(server.ec2, KeyName="laptop")) == ["running"]


@pytest.mark.parametrize(
    ("fleet", "options", "code"),
    [(ADDRESSED, {}, "MissingParameter"), (one_island(1), {"KeyName": "x"}, "InvalidKeyPair.NotFound")],
    ids=["no key", "unknown key"],
)
def test_the_ssh_driver_is_not_asked_for_a_machine_that_nobody_could_use(serve, fleet, options, code):
    # With --help it connects to nothing.
    server = serve(fleet + f"driver: [{ROOT}/drivers/berth-ssh-driver, --help]")
    with refused(code):
        launch(server.ec2, **options)
    assert instances(server.ec2) == []
    assert len(launch(server.ec2, UserData="#!/bin/sh", **options)) == 1


def test_an_operators_own_driver_may_know_a_key_by_its_name(serve):
    server = serve(one_island(1, "driver: /bin/true"))
    ids = launch(server.ec2, KeyName="from-the-directory")
    eventually(lambda: states(server.ec2, ids) == ["running"])


def test_subscribed_nodes_can_be_launched_into(serve):
    server = serve(one_island(2))
    alice, bob = server.account("alice"), server.account("bob")
    terms = ("--instance-type", P5, "--zone", ZONE, "--count", 2, "--months", 1, "--yes")
    alice.berth("subscription", "create", *terms)
    (subscription,) = [each["id"] for each in alice.api("GET", "/v1/reservations")["reservations"]]
    with refused("InvalidCapacityReservationId.NotFound"):
        launch(bob.ec2, **target(subscription))
    with refused("InvalidParameterValue", "is not a block"):
        launch(alice.ec2, **into_block(subscription))

    ids = launch(alice.ec2, 2, **target(subscription))
    with refused("ReservationCapacityExceeded"):
        launch(alice.ec2, **target(subscription))
    alice.ec2.stop_instances(InstanceIds=ids)
    alice.ec2.start_instances(InstanceIds=ids[:1])
    assert instances(alice.ec2, ids[:1])[0]["CapacityReservationId"] == subscription
    assert view(alice, ids[0])["rate"] == "0.00"

    server.advance("32d")
    assert states(alice.ec2, ids) == ["terminated", "stopped"]
    with refused("IncorrectState", "expired"):
        alice.ec2.start_instances(InstanceIds=ids[1:])
    with refused("InvalidCapacityReservationId.NotFound"):
        launch(bob.ec2, **target(subscription))
