"""The server runs a real driver: a script that writes down its orders."""

import json
import os

from support.background import background
from support.history import eventually

SCRIPT = """#!/bin/sh
cd "$(dirname "$0")" || exit 1
order=$(cat)
printf '%s\\n' "$order" >>orders
echo $$ >pid
waited=0
while [ -e hold ] && [ $((waited += 1)) -lt 1200 ]; do sleep 0.1; done
case $order in
  *'"provision"'*'"ami-missing"'*) echo "there is no such image" >&2; exit 65 ;;
  *'"provision"'*'"n1"'*'"ami-slow"'*) exec sleep 120 ;;
esac
"""


class ScriptedDriver:
    def __init__(self, folder):
        self.folder = folder
        (folder / "orders").touch()
        (folder / "driver").write_text(SCRIPT)
        (folder / "driver").chmod(0o755)

    def fleet(self, timeout="5m"):
        return f"""
prices: {{p5.48xlarge: 50}}
islands: [{{name: a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "n[1-3]"}}]
driver: {{command: {json.dumps(str(self.folder / "driver"))}, timeout: {timeout}, attempts: 1}}
"""

    def hold(self):
        (self.folder / "hold").touch()

    def let_go(self):
        (self.folder / "hold").unlink()

    def orders(self):
        return [json.loads(line) for line in (self.folder / "orders").read_text().split("\n")[:-1]]

    @staticmethod
    def launch(server, image="ami-1", **options):
        launched = server.ec2.run_instances(
            InstanceType="p5.48xlarge", ImageId=image, MinCount=1, MaxCount=1, **options
        )
        return launched["Instances"][0]["InstanceId"]


def describe(server, instance):
    return server.ec2.describe_instances(InstanceIds=[instance])["Reservations"][0]["Instances"][0]


def state_of(server, instance):
    return describe(server, instance)["State"]["Name"]


def test_the_driver_gets_every_step_of_an_instances_life(serve, tmp_path):
    driver = ScriptedDriver(tmp_path)
    server = serve(driver.fleet(), clock=None)
    tags = [{"ResourceType": "instance", "Tags": [{"Key": "job", "Value": '$(a) "b" \\n'}]}]
    instance = driver.launch(server, UserData="hello", SubnetId="subnet-1", TagSpecifications=tags)
    for state, then in (
        ("running", "stop"),
        ("stopped", "start"),
        ("running", "terminate"),
        ("terminated", "describe"),
    ):
        eventually(lambda state=state: state_of(server, instance) == state)
        getattr(server.ec2, f"{then}_instances")(InstanceIds=[instance])
    orders = driver.orders()
    assert [one["action"] for one in orders] == ["provision", "stop", "release", "start", "release"]
    assert [one["id"] for one in orders] == sorted({one["id"] for one in orders})
    assert (orders[0]["instance_id"], orders[0]["user_data"]) == (instance, "aGVsbG8=")
    assert (orders[0]["settings"]["SubnetId"], orders[0]["tags"]) == ("subnet-1", {"job": '$(a) "b" \\n'})


def test_stopping_the_server_kills_the_driver_and_starting_repeats_its_order(serve, tmp_path):
    driver = ScriptedDriver(tmp_path)
    server = serve(driver.fleet())
    driver.hold()
    instance = driver.launch(server)
    pid = eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text().strip())
    assert state_of(server, instance) == "pending"
    assert server.stop() == 0
    assert not os.path.exists(f"/proc/{pid}")
    driver.let_go()
    server.start()
    eventually(lambda: state_of(server, instance) == "running")
    first, again = driver.orders()
    assert first == again


def test_a_replacement_waits_until_the_only_slots_instance_has_shut_down(serve, tmp_path):
    driver = ScriptedDriver(tmp_path)
    server = serve(driver.fleet())
    berth = server.operator.berth
    reservation = berth.json("reserve", "--instance-type", "p5.48xlarge", "--yes")["reservation_id"]
    launch = ["launch", reservation, "--image-id", "ami-1", "--yes", "--wait", "--poll", "20ms"]
    [old] = [one["instance_id"] for one in berth.json(*launch, "--client-token", "old")]
    assert [one["instance_id"] for one in berth.json(*launch, "--client-token", "old")] == [old]
    eventually(lambda: state_of(server, old) == "running")

    driver.hold()
    server.ec2.terminate_instances(InstanceIds=[old])
    with background(berth, *launch, "-o", "json") as replacing:
        replacing.await_line("Waiting")
        assert state_of(server, old) == "shutting-down"
        driver.let_go()
        assert replacing.wait() == 0
    [new] = json.loads("".join(replacing.out))
    assert state_of(server, old) == "terminated"
    assert describe(server, new["instance_id"])["CapacityReservationId"] == reservation


def test_status_65_fails_the_launch_with_the_drivers_words(serve, tmp_path):
    driver = ScriptedDriver(tmp_path)
    server = serve(driver.fleet())
    instance = driver.launch(server, "ami-missing")
    eventually(lambda: state_of(server, instance) == "terminated")
    assert "there is no such image" in describe(server, instance)["StateReason"]["Message"]
    assert server.operator.api("GET", "/v1/admin/nodes?health=failed")["nodes"] == []


def test_a_node_whose_driver_times_out_is_taken_out_and_replaced(serve, tmp_path):
    driver = ScriptedDriver(tmp_path)
    server = serve(driver.fleet(timeout="15s"))
    instance = driver.launch(server, "ami-slow")
    eventually(lambda: state_of(server, instance) == "running")
    [failed] = server.operator.api("GET", "/v1/admin/nodes?health=failed")["nodes"]
    assert (failed["name"], failed["reason"]) == ("n1", "The driver timed out on provision")
