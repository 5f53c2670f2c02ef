"""The share of unbooked node time that a full Slurm queue gets.

Three clusters run side by side, on the same series of jobs: one with no bookings, one whose bookings are
Slurm's own reservations, and one under Berth. A minute stands for an hour, since Slurm's limits are in
minutes. Its delays in starting a job, and the controller's, do not shrink, and so count sixty times over.

The share is the node time that Slurm's records give to the queue's jobs, divided by all node time but that
between a booking's start and end. So the turnaround before a booking counts as lost, as does the wait
for a node to be empty. The turnaround after it is the booking's own last seconds.
"""

import argparse
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from slurm_rig import selling
from support.slurm import Slurm, expand
from support.slurm_site import NODE, Booking, Site, fleet, iso

NODES = 16
WARM_UP, LENGTH = 90, 480
# A job takes whole nodes, and runs for 40% to 95% of its limit.
WIDTHS = {1: 70, 2: 20, 4: 10}
LIMIT_MINUTES = {1: 60, 2: 30, 3: 10}
WAITING = 40
# Slurm's defaults, a minute to the hour, but that nothing can be more frequent than each second.
SCHEDULER = "sched_interval=1,bf_interval=1,bf_resolution=1,bf_window=24,batch_sched_delay=0"


class Plan(NamedTuple):
    """Times are seconds after the warm-up."""

    nodes: int
    start: int
    end: int
    made: int | None = None  # or else before the queue begins
    cancelled: int | None = None


PLANS = [
    Plan(2, 60, 240),
    Plan(1, 120, 420),
    Plan(4, 240, 420, made=-60),
    Plan(2, 330, 450, made=30, cancelled=240),
]
KEPT = [plan for plan in PLANS if plan.cancelled is None]


class OwnReservations:
    """Slurm chooses their nodes, and leaves no turnaround."""

    def __init__(self, slurm: Slurm) -> None:
        self.slurm = slurm

    def begin(self) -> None:
        pass

    def book(self, plan: Plan, zero: int) -> str:
        name = f"booking{plan.start}"
        dates = [f"StartTime={iso(zero + plan.start)[:-1]}", f"EndTime={iso(zero + plan.end)[:-1]}"]
        terms = [f"ReservationName={name}", f"NodeCnt={plan.nodes}", "Users=ada"]
        self.slurm.run("scontrol", "create", "reservation", *terms, *dates)
        return name

    def cancel(self, name: str) -> None:
        self.slurm.run("scontrol", "delete", f"ReservationName={name}")


class BerthBookings:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.bookings: dict[str, Booking] = {}

    def begin(self) -> None:
        self.site.start_controller()

    def book(self, plan: Plan, zero: int) -> str:
        owner = self.site.vision
        terms = {"count": plan.nodes, "start": iso(zero + plan.start), "end": iso(zero + plan.end)}
        booking = Booking(owner, owner.api("POST", "/v1/reservations", NODE | terms)["id"])
        owner.berth("cluster", "associate", booking.id, "hpc")
        self.bookings[booking.name] = booking
        return booking.name

    def cancel(self, name: str) -> None:
        self.bookings[name].cancel()


@dataclass(frozen=True)
class Job:
    width: int
    nodes: set[str]  # none if it is still waiting
    submitted: int
    start: int
    end: int

    def seconds_within(self, start: int, end: int) -> int:
        return max(0, min(self.end, end) - max(self.start, start))


def series_of_jobs(seed: int) -> Iterator[tuple[int, int, int]]:
    """Nodes, the limit in minutes, and the seconds that it runs."""
    chance = random.Random(seed)
    while True:
        [width] = chance.choices(list(WIDTHS), list(WIDTHS.values()))
        [limit] = chance.choices(list(LIMIT_MINUTES), list(LIMIT_MINUTES.values()))
        yield width, limit, round(60 * limit * chance.uniform(0.4, 0.95))


def jobs_so_far(slurm: Slurm, zero: int) -> list[Job]:
    jobs = []
    for job in slurm.jobs().values():
        width, submitted = int(job["NumNodes"].split("-")[0]), int(job["SubmitTime"]) - zero
        if job["JobState"] == "PENDING":
            jobs.append(Job(width, set(), submitted, LENGTH, LENGTH))
            continue
        assert job["JobState"] in ("RUNNING", "COMPLETING", "COMPLETED") and job["Restarts"] == "0", job
        start, end = int(job["StartTime"]) - zero, int(job["EndTime"]) - zero
        jobs.append(Job(width, expand(job["NodeList"]), submitted, start, end))
    return jobs


def run_queue(slurm: Slurm, seller: OwnReservations | BerthBookings | None, seed: int) -> list[Job]:
    """Fails if a booking lacks a node, or if a job of the queue's runs on one."""
    zero = int(time.time()) + WARM_UP
    names: dict[Plan, str] = {}
    cancelled: set[Plan] = set()
    held: dict[Plan, set[str]] = {}
    if seller:
        names = {plan: seller.book(plan, zero) for plan in PLANS if plan.made is None}
        seller.begin()
    series = series_of_jobs(seed)
    while (now := time.time() - zero) < LENGTH:
        for plan in PLANS if seller else []:
            assert seller
            if plan not in names and now >= (plan.made or 0):
                names[plan] = seller.book(plan, zero)
            if plan.cancelled is not None and now >= plan.cancelled and plan not in cancelled:
                seller.cancel(names[plan])
                cancelled.add(plan)
            if plan in KEPT and now >= (plan.start + plan.end) / 2 and plan not in held:
                held[plan] = expand(slurm.reservations()[names[plan]]["Nodes"])
        for _ in range(WAITING - len(slurm.run("squeue", "--noheader", "--states=PD").splitlines())):
            width, limit, seconds = next(series)
            slurm.submit("cy", "--exclusive", f"--nodes={width}", f"--time={limit}", seconds=seconds)
        time.sleep(2)
    jobs = jobs_so_far(slurm, zero)
    for plan, nodes in held.items():
        assert len(nodes) == plan.nodes, (plan, nodes)
        for job in jobs:
            assert not (job.nodes & nodes and job.seconds_within(plan.start, plan.end)), (plan, job)
    return jobs


def describe(title: str, jobs: list[Job], plans: list[Plan]) -> str:
    unbooked = NODES * LENGTH - sum(plan.nodes * (plan.end - plan.start) for plan in plans)
    used = sum(job.width * job.seconds_within(0, LENGTH) for job in jobs)
    widest = [job for job in jobs if job.width == max(WIDTHS)]
    started = f"{sum(bool(job.nodes) for job in widest)} of {len(widest)}"
    longest_wait = max(job.start - job.submitted for job in jobs)
    return (
        f"{title:26}{unbooked:10}{used:8}{used / unbooked:8.1%}"
        f"{sum(bool(job.nodes) for job in jobs):9}{started:>14}{longest_wait:12} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--turnaround", type=int, default=5, help="in seconds, which stand for minutes")
    options = parser.parse_args()
    turnaround = f"{options.turnaround}s"
    partition = f"gpu Nodes=ALL Default=YES MaxTime={max(LIMIT_MINUTES)}"
    with ExitStack() as undo:
        bare, own, leased = (
            undo.enter_context(Slurm(NODES, [partition], {"SchedulerParameters": SCHEDULER}))
            for _ in range(3)
        )
        site = undo.enter_context(
            selling(leased, fleet(NODES, turnaround=turnaround, terminate_before=turnaround))
        )
        with ThreadPoolExecutor(3) as threads:
            runs = [
                ("Slurm, no bookings", threads.submit(run_queue, bare, None, options.seed), []),
                (
                    "Slurm's own reservations",
                    threads.submit(run_queue, own, OwnReservations(own), options.seed),
                    KEPT,
                ),
                ("Berth", threads.submit(run_queue, leased, BerthBookings(site), options.seed), KEPT),
            ]
    print(f"Node seconds, of {NODES} nodes for {LENGTH} s; turnaround {turnaround}, seed {options.seed}")
    print(
        f"{'':26}{'unbooked':>10}{'used':>8}{'share':>8}{'started':>9}{'of 4 nodes':>14}{'longest wait':>14}"
    )
    for title, run, plans in runs:
        print(describe(title, run.result(), plans))


if __name__ == "__main__":
    main()
