"""Run by bench/stalls. Each scene is set up at its usual size and at ten times that. CPU is the server's, and
includes about 1% of the time taken, for the second client."""

import argparse
import base64
import json
import random
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from stalls_rig import Client, Cost, Meter, in_parallel
from support.ec2 import P5, PUBLIC_KEY, ZONE
from support.runner import Berth, find_binary, scrubbed_environment
from support.server import START, Server

HIGHEST_RATIO = 15
LONGEST_WAIT = 0.05  # for a read, or for one of these:
BRIEF_WRITES = ("/cancel", "/cancel_largest")
POLICY = "policy: {price_floor: 1, price_ceiling: 1, account_block_limit: 100000}"


def fleet_of(islands: int, nodes_each: int, price: int = 50, islands_in_a_zone: int = 0) -> str:
    def island(n: int) -> str:
        zone = f"us-east-1-z{n // islands_in_a_zone}" if islands_in_a_zone else ZONE
        return f'  - {{name: i{n}, region: us-east-1, zone: {zone}, instance_type: {P5}, nodes: "i{n}n[1-{nodes_each}]"}}'

    return "\n".join([f"prices: {{{P5}: {price}}}", POLICY, "islands:", *map(island, range(islands))])


def hourly_fleet_of(islands: int, nodes_each: int) -> str:
    hourly = "block_step: 1h, warn_before: 15m, terminate_before: 5m, turnaround: 5m"
    policy = f"policy: {{{hourly}, give_back_refund: 1, wait_list_limit: 1000, requests_per_second: 0, "
    return fleet_of(islands, nodes_each).replace("policy: {", policy).replace('"}', '", sizes: [1, 2, 4]}')


def numbered(prefix: str, values: list[str], suffix: str = "") -> dict[str, str]:
    return {f"{prefix}.{n + 1}{suffix}": value for n, value in enumerate(values)}


def tags(prefix: str, count: int, length: int) -> dict[str, str]:
    keys = numbered(prefix, [f"key-{n}" for n in range(count)], ".Key")
    return keys | numbered(prefix, ["a" * length] * count, ".Value")


def one_filter(name: str, values: list[str]) -> dict[str, str]:
    return {"Filter.1.Name": name} | numbered("Filter.1.Value", values)


def after(**length: float) -> str:
    return (datetime.fromisoformat(START) + timedelta(**length)).isoformat()


def tagged(meter: Meter, client: Client, size: int) -> None:
    """instances with 50 tags of 256 characters"""
    disks = numbered("BlockDeviceMapping", [f"/dev/sd{n}" for n in range(20)], ".DeviceName")
    disks |= numbered("BlockDeviceMapping", ["100"] * 20, ".Ebs.VolumeSize")
    ids = numbered("ResourceId", meter.write("launch", lambda: client.launch(size, disks)))
    tagging = ids | tags("Tag", 50, 256)
    meter.write("create_tags", lambda: client.ec2("CreateTags", tagging))
    teams = one_filter("tag-value", [f"*team{n}*" for n in range(200)])
    meter.read("filter_stall", lambda: client.ec2("DescribeInstances", teams))
    # Each asks for one letter more than a tag has, so every character is followed to the end.
    nearly = one_filter("tag-value", ["*a" * 254 + "aaa"] * 2)
    meter.read("hardest_filter", lambda: client.ec2("DescribeInstances", nearly))
    meter.read("describe_tagged", lambda: client.ec2("DescribeInstances"))
    meter.read("describe_tags", lambda: client.ec2("DescribeTags"))
    meter.read("describe_volumes", lambda: client.ec2("DescribeVolumes"))
    meter.read("list_tagged", lambda: client.every_page("/v1/instances?limit=10000"))


def instances(meter: Meter, client: Client, size: int) -> None:
    """running instances"""
    five_tags = {"TagSpecification.1.ResourceType": "instance"} | tags("TagSpecification.1.Tag", 5, 20)
    for _ in range(size // 1000):
        client.launch(1000, five_tags)
    meter.read("describe_unpaged", lambda: client.ec2("DescribeInstances"))
    meter.read("describe_by_pages", lambda: client.every_ec2_page("DescribeInstances", {"MaxResults": 100}))
    meter.read("describe_tags_by_pages", lambda: client.every_ec2_page("DescribeTags", {"MaxResults": 500}))
    meter.read("list_instances", lambda: client.every_page("/v1/instances?all_accounts=true&limit=100"))
    meter.read("list_nodes", lambda: client.every_page("/v1/admin/nodes?limit=10000"))
    dearer = {"fleet": meter.server.fleet_file.read_text().replace(": 50}", ": 60}")}
    meter.read("fleet_dry_run", lambda: client.api("PUT", "/v1/admin/fleet", dearer | {"dry_run": True}))
    meter.write("fleet_apply", lambda: client.api("PUT", "/v1/admin/fleet", dearer))


def catch_up_on_events(client: Client, bytes_each: int, streams: int = 16) -> None:
    target = "/v1/events/stream?after=0&all_accounts=true"
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(client.account.server.connect())) for _ in range(streams)]
        for connection in connections:
            connection.request("GET", target, headers=client.account.sign("GET", target))
        for connection in connections:
            connection.getresponse().read(bytes_each)


def blocks(meter: Meter, client: Client, size: int) -> None:
    """running blocks, and then as many finished"""
    search = f"/v1/block-offerings?days=1&earliest_start={after(hours=2.5)[:19]}Z"
    teams = [meter.server.account(f"team-{n}") for n in range(8)]
    bought: dict[int, str] = {}

    def buy(buyer: Client, n: int) -> None:
        offering = buyer.api("GET", search)["offerings"][0]["offering_id"]
        bought[n] = buyer.api("POST", "/v1/blocks", {"offering_id": offering})["id"]

    def launch(buyer: Client, n: int) -> None:
        target = "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"
        buyer.launch(1, {target: bought[n], "InstanceMarketOptions.MarketType": "capacity-block"})

    in_parallel(teams, size, buy)
    meter.write("blocks_start_together", lambda: client.advance("3h"))
    in_parallel(teams, size, launch)
    meter.read(
        "list_reservations", lambda: client.every_page("/v1/reservations?all_accounts=true&limit=10000")
    )
    for name, path in {"islands": "/v1/admin/islands", "metrics": "/metrics"}.items():
        meter.read(name, partial(client.get, path))
    meter.read("accruing_bill", lambda: client.get("/v1/bill?all_accounts=true"))
    meter.write("blocks_end_together", lambda: client.advance("1d"))
    client.advance("30d")
    for name, path in {
        "history_of_pods": "/v1/reservations?all_accounts=true&form=pods&history=true",
        "bill": "/v1/bill?all_accounts=true",
        "focus": "/v1/bill/focus?all_accounts=true",
        "usage": "/v1/admin/usage?days=366&from=2027-01-01",
    }.items():
        meter.read(name, partial(client.get, path))
    meter.read("events", lambda: client.every_page("/v1/events?all_accounts=true&limit=10000"))
    meter.read("audit", lambda: client.every_page("/v1/admin/audit?limit=10000"))
    meter.read("describe_history", lambda: Client(teams[0]).ec2("DescribeCapacityReservations"))
    meter.read("streams_catch_up", lambda: catch_up_on_events(client, 100 * size))


def islands(meter: Meter, client: Client, size: int) -> None:
    """islands of 4 nodes, 100 to a zone"""
    for name, path in {
        "calendar": "/v1/calendar?days=366",
        "offerings": "/v1/block-offerings?count=4&days=7",
        "offerings_of_none": "/v1/block-offerings?count=5&days=7",
        "fleet_usage": "/v1/admin/usage?days=366&from=2027-01-01",
        "list_islands": "/v1/admin/islands",
        "fleet_metrics": "/metrics",
        "fleet_show": "/v1/admin/fleet",
    }.items():
        meter.read(name, partial(client.get, path))
    fleet = {"fleet": fleet_of(size, 4, price=60, islands_in_a_zone=100)}
    meter.read("large_fleet_dry_run", lambda: client.api("PUT", "/v1/admin/fleet", fleet | {"dry_run": True}))
    meter.write("large_fleet_apply", lambda: client.api("PUT", "/v1/admin/fleet", fleet))


def register_cluster(client: Client) -> None:
    account = client.api("GET", "/v1/whoami")["account_id"]
    client.api("POST", "/v1/admin/clusters", {"name": "c"})
    client.api("PUT", "/v1/admin/clusters/c/grants/ns", {"account": account})


def cluster(meter: Meter, client: Client, size: int) -> None:
    """nodes in one cluster"""
    register_cluster(client)
    room = {"pod_millicpus": 190_000, "pod_memory_mib": 2_000_000}
    nodes = json.dumps({"nodes": [{"name": f"i0n{n + 1}"} | room for n in range(size)]}).encode()
    meter.write("cluster_report", lambda: client.send("PUT", "/v1/clusters/c/nodes", nodes))
    meter.write("cluster_report_again", lambda: client.send("PUT", "/v1/clusters/c/nodes", nodes))
    meter.read("cluster_state", lambda: client.get("/v1/clusters/c/state"))


def pods(meter: Meter, client: Client, size: int) -> None:
    """reserved pods of one GPU, which fill the fleet"""
    register_cluster(client)
    order = {"cluster": "c", "shape": {"accelerator": "H100", "gpus": 1}, "count": size, "end": after(days=6)}
    made = meter.write("many_pods", lambda: client.api("POST", "/v1/pod-reservations", order))
    later = {"end": after(days=7)}
    meter.write("many_pods_move_end", lambda: client.api("PATCH", f"/v1/reservations/{made['id']}", later))
    meter.read("state_with_pods", lambda: client.get("/v1/clusters/c/state"))
    meter.read("islands_with_pods", lambda: client.get("/v1/admin/islands"))
    meter.read("bill_with_pods", lambda: client.get("/v1/bill"))
    meter.write("many_pods_end", lambda: client.advance("8d"))


def maintenance(meter: Meter, client: Client, size: int) -> None:
    """nodes under maintenance"""
    window = {"island": "i0", "count": size, "end": after(days=1)}
    meter.write("large_maintenance", lambda: client.api("POST", "/v1/admin/maintenance", window))
    meter.read("list_maintenance", lambda: client.get("/v1/admin/maintenance"))


def short_island(meter: Meter, client: Client, size: int) -> None:
    """dated reservations on an island that has lost a tenth"""
    for n in range(size):
        dates = {"start": after(days=1, minutes=n), "end": after(days=30, minutes=n)}
        client.api(
            "POST", "/v1/reservations", {"instance_type": P5, "zone": ZONE, "count": 1, "open": False} | dates
        )
    for n in range(size // 10):
        client.api("POST", f"/v1/admin/nodes/i0n{n + 1}/fail", {})
    meter.write("short_island_timers", lambda: client.advance("40d"))


def key_pairs(meter: Meter, client: Client, size: int) -> None:
    """key pairs"""
    material = base64.b64encode(PUBLIC_KEY.encode()).decode()
    for n in range(size):
        client.ec2("ImportKeyPair", {"KeyName": f"key-{n}", "PublicKeyMaterial": material})
    meter.read("describe_key_pairs", lambda: client.ec2("DescribeKeyPairs"))


def wait_list(meter: Meter, client: Client, size: int, nodes: int = 64) -> None:
    """requests that wait for 1 to 64 GPUs for 1 to 72 hours, on 1,024 nodes that others like them have filled"""
    teams = [Client(meter.server.account(f"team-{n}")) for n in range(50)]
    chance = random.Random(1)
    booked: list[tuple[Client, Any]] = []

    def must_wait() -> bool:
        team, first = chance.choice(teams), chance.randint(2, 72)
        wish = {"gpus": 2 ** chance.randint(0, 6), "seconds": 3600 * chance.randint(1, 72)}
        window = {"start": after(hours=first), "start_by": after(hours=first + chance.randint(0, 168))}
        block = team.api("POST", "/v1/wait-list", wish | window)["reservation"]
        if block:
            booked.append((team, block))
        return not block

    def top_up() -> None:
        waiting = client.api("GET", "/v1/admin/demand")["demand"]
        missing = size - sum(pool["requests"] for pool in waiting)
        while missing > 0:
            missing -= must_wait()

    largest = {"gpus": 8 * nodes, "start": after(hours=2), "seconds": 7 * 86400}
    large = client.api("POST", "/v1/wait-list", largest)["reservation"]
    top_up()
    # The first to be booked start early, and so lie in the most windows.
    for team, block in booked[:20]:
        meter.write("cancel", partial(team.api, "POST", f"/v1/reservations/{block['id']}/cancel", {}))
        top_up()
    for _ in range(20):
        meter.write("join", must_wait)
    meter.read("page_of_all", lambda: client.get("/v1/wait-list?all_accounts=true&limit=1000"))
    meter.read("page_with_places", lambda: teams[0].get("/v1/wait-list?limit=1000"))
    meter.read("demand", lambda: client.get("/v1/admin/demand"))
    meter.write("hourly_look", lambda: client.advance("1h"))
    meter.write("cancel_largest", lambda: client.api("POST", f"/v1/reservations/{large['id']}/cancel", {}))


def wait_list_scattered(meter: Meter, client: Client, size: int) -> None:
    """the same on 64 islands, not 8"""
    wait_list(meter, client, size, nodes=16)


Scene = Callable[[Meter, Client, int], None]

# Each scene's usual size, and its fleet for a size.
SCENES: dict[Scene, tuple[int, Callable[[int], str]]] = {
    tagged: (100, lambda size: fleet_of(1, size)),
    instances: (2000, lambda size: fleet_of(size // 1000, 1000)),
    blocks: (1000, lambda size: fleet_of(1, size)),
    islands: (1000, lambda size: fleet_of(size, 4, islands_in_a_zone=100)),
    cluster: (1600, lambda size: fleet_of(1, size)),
    pods: (1000, lambda size: fleet_of(1, size // 8)),
    maintenance: (3277, lambda size: fleet_of(1, 2 * size)),
    short_island: (100, lambda size: fleet_of(1, size)),
    key_pairs: (100, lambda _: fleet_of(1, 1)),
    wait_list: (1000, lambda _: hourly_fleet_of(8, 128)),
    wait_list_scattered: (1000, lambda _: hourly_fleet_of(64, 16)),
}


def play(
    scene: Scene, size: int, options: argparse.Namespace, chosen: Callable[[str], bool]
) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        runner = Berth(options.program.resolve(), scrubbed_environment(Path(folder)))
        server = Server(runner, Path(folder), SCENES[scene][1](size), START, ["--log-level", "warning"])
        server.start()
        try:
            meter = Meter(server, chosen)
            scene(meter, Client(server.operator), size)
            return meter.costs
        finally:
            server.kill()


def report(name: str, sizes: str, usual: Cost, large: Cost) -> bool:
    """Prints a row, and says whether it is within the targets."""
    ratio = large.cpu / usual.cpu
    wait = max(usual.longest_wait, large.longest_wait)
    must_be_brief = large.is_read or name.endswith(BRIEF_WRITES)
    misses = ["ratio"] * (ratio > HIGHEST_RATIO) + ["wait"] * (must_be_brief and wait > LONGEST_WAIT)
    cells = [
        name,
        "read" if large.is_read else "write",
        sizes,
        f"{usual.cpu * 1000:,.1f}, {large.cpu * 1000:,.1f}",
    ]
    print(
        "|", " | ".join([*cells, f"{ratio:.1f}", f"{wait * 1000:,.0f}", ", ".join(misses)]), "|", flush=True
    )
    return not misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    scenes = "; ".join(f"{scene.__name__} ({scene.__doc__})" for scene in SCENES)
    parser.add_argument("names", nargs="*", metavar="SCENE[/CASE]", help=f"all by default: {scenes}")
    parser.add_argument("--folder", type=Path, default=find_binary().parent, help="on the disk to use")
    parser.add_argument("--program", type=Path, default=find_binary(), help="another build to measure")
    options = parser.parse_args()
    names = options.names or [scene.__name__ for scene in SCENES]
    if unknown := {name.split("/")[0] for name in names} - {scene.__name__ for scene in SCENES}:
        parser.error(f"there is no scene {', '.join(sorted(unknown))}")

    print(
        "| Case | Kind | Sizes | CPU, ms | Ratio | Longest wait, ms | Misses |\n|---|---|---|---|---|---|---|"
    )
    met = []
    for scene, (size, _) in SCENES.items():
        cases = {name.partition("/")[2] for name in names if name.split("/")[0] == scene.__name__}
        if not cases:
            continue
        chosen = (lambda _: True) if "" in cases else cases.__contains__
        usual = play(scene, size, options, chosen)
        if unknown := cases - {"", *usual}:
            parser.error(f"{scene.__name__} has no case {', '.join(sorted(unknown))}")
        for name, cost in play(scene, 10 * size, options, chosen).items():
            met.append(report(f"{scene.__name__}/{name}", f"{size:,}, {10 * size:,}", usual[name], cost))
    targets = f"{HIGHEST_RATIO} times the CPU, and a wait of {LONGEST_WAIT * 1000:.0f} ms for a read or a cancellation"
    print(f"\n{sum(met)} of {len(met)} cases are within {targets}.")


if __name__ == "__main__":
    main()
