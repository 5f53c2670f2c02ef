"""What the rounds of `berth slurm run` cost on a large cluster, and that a quiet one writes nothing.

The slurmctld is real. Its nodes have no slurmd, so their jobs are all waiting.
"""

import argparse
import random
import re
import statistics
import time
from collections import Counter
from typing import NamedTuple

from slurm_rig import selling
from support.slurm import Slurm, until
from support.slurm_site import NODE, Site, fleet, iso, unix

HOUR, DAY = 3600, 86400
# Long enough for the report that is sent every 30 seconds.
QUIET_SECONDS = 45
# All else that slurmctld is sent counts as a write.
READS = re.compile(r"REQUEST_\w+_INFO|REQUEST_PING")


class Round(NamedTuple):
    milliseconds: int
    changes: int
    reported: bool


def rounds_of(site: Site) -> list[Round]:
    found = re.findall(r'msg="?round"? milliseconds=(\d+) changes=(\d+) reported=(\w+)', site.log)
    return [Round(int(time), int(changes), reported == "true") for time, changes, reported in found]


def commits(site: Site) -> int:
    metrics = site.operator.request("GET", "/metrics").body.decode()
    return int(re.findall(r"^berth_commits_total (\d+)$", metrics, re.MULTILINE)[0])


def writes(site: Site) -> Counter[str]:
    return Counter({kind: count for kind, count in site.slurm.calls().items() if not READS.fullmatch(kind)})


def book_ahead(site: Site, count: int) -> None:
    """Of 1 to 16 nodes and 1 to 7 days, starting between 2 days and 8 weeks from now."""
    chance = random.Random(1)
    hour = int(time.time()) // HOUR * HOUR
    for _ in range(count):
        nodes, start = chance.choice([1, 2, 4, 8, 16]), hour + chance.randrange(2 * 24, 56 * 24) * HOUR
        terms = {"count": nodes, "start": iso(start), "end": iso(start + chance.randint(1, 7) * DAY)}
        id = site.vision.api("POST", "/v1/reservations", NODE | terms)["id"]
        site.vision.api("PUT", f"/v1/reservations/{id}/associations/hpc", {"count": nodes})


def settle(site: Site, lease: str) -> list[Round]:
    """Starts the controller, and gives its rounds once it has long had nothing to change."""
    site.log_file.write_text("")
    scope = ["--cluster=hpc", "--fence=lab", f"--lease={lease}", "--lease-step=1d", "--verbose"]
    with site.log_file.open("a") as log:
        site.controllers.append(site.berth.start("slurm", "run", *scope, stdout=log, stderr=log))

    def is_settled() -> bool:
        assert site.controllers[-1].poll() is None, site.log
        rounds = rounds_of(site)
        return any(one.changes for one in rounds) and not any(one.changes for one in rounds[-10:])

    until(is_settled, 600)
    return rounds_of(site)


def describe_work(title: str, rounds: list[Round]) -> None:
    busy = rounds[: max(i for i, one in enumerate(rounds) if one.changes) + 1]
    times = [one.milliseconds for one in busy]
    changes = sum(one.changes for one in busy)
    print(
        f"{title}: {len(busy)} rounds, {sum(times)} ms in all, longest {max(times)}; {changes} changes to Slurm"
    )


def watch_quiet_rounds(site: Site) -> None:
    first, commits_before, writes_before = len(rounds_of(site)), commits(site), writes(site)
    time.sleep(QUIET_SECONDS)
    rounds = rounds_of(site)[first:]
    for title, reported in (("Nothing to change", False), ("The same, with a report", True)):
        times = [one.milliseconds for one in rounds if one.reported == reported]
        print(f"{title}: {len(times)} rounds, median {statistics.median(times):.0f} ms, longest {max(times)}")
    written, committed = writes(site) - writes_before, commits(site) - commits_before
    print(f"  Meanwhile: {written.total()} writes to Slurm, {committed} commits of the ledger")
    assert not written and not committed, written


def time_reports(site: Site) -> None:
    """Sends what the controller would, and then the same for a queue that wants a minute more each time."""
    state = site.key.api("GET", "/v1/clusters/hpc/state")
    fences = {node["name"]: unix(node["holder"]["lease"]["open_until"]) for node in state["nodes"]}
    bookings = [
        {"id": it["id"], "ends_at": it["terminate_at"], "used": False} for it in state["reservations"]
    ]
    for title, step in (("changes nothing", 0), ("renews leases", 60)):
        times = []
        for turn in range(1, 21):
            nodes = [
                {"name": name, "lease_until": iso(fence + turn * step), "fenced_from": iso(fence)}
                for name, fence in fences.items()
            ]
            report = {"nodes": nodes, "bookings": bookings, "watched_since": state["time"]}
            began = time.perf_counter()
            site.key.api("PUT", "/v1/clusters/hpc/queue", report)
            times.append((time.perf_counter() - began) * 1000)
        print(
            f"A report that {title}, with its round trip: median {statistics.median(times):.0f} ms, longest {max(times):.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--bookings", type=int, default=500)
    parser.add_argument("--jobs", type=int, default=2000)
    options = parser.parse_args()
    partitions = ["gpu Nodes=ALL Default=YES MaxTime=2-0"]
    settings = {
        "SlurmdTimeout": 0,
        "SchedulerParameters": "sched_interval=60",
        "MaxArraySize": options.jobs + 1,
    }
    with (
        Slurm(options.nodes, partitions, settings, with_slurmd=False) as slurm,
        selling(slurm, fleet(options.nodes, requests_per_second=0)) as site,
    ):
        # Slurm keeps the waiting part of an array as one record, unless each job has been changed.
        job = slurm.submit("cy", "--hold", f"--array=1-{options.jobs}")
        slurm.run("scontrol", "update", f"JobId={job}_[1-{options.jobs}]", "TimeLimit=60")
        book_ahead(site, options.bookings)
        print(f"{options.nodes} nodes, {options.bookings} bookings, {options.jobs} waiting jobs")
        describe_work("Adoption", settle(site, "lab=12h"))
        reservations = slurm.reservations()
        assert sum(name.startswith("berth-hpc-cr-") for name in reservations) == options.bookings
        watch_quiet_rounds(site)
        site.stop_controller()

        # A step is too long to wait for, so the controller is started again with longer leases.
        before = site.leases()
        rounds = settle(site, "lab=36h")
        renewed = sum(
            lease["open_until"] > before[node]["open_until"] for node, lease in site.leases().items()
        )
        describe_work(f"Renewing {renewed} leases", rounds)
        site.stop_controller()
        time_reports(site)


if __name__ == "__main__":
    main()
