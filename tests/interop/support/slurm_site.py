"""A Slurm cluster, a server that sells its nodes, and `berth slurm run` between them, all in real time.

def test_something(slurm_site):
    site = slurm_site(nodes=3)    # ada and bob work for the account `vision`; cy and dee only use the queue
    site.start_controller()
    booking = site.book(2, start=time.time() + 20, length=60)
    job = site.submit(booking, "ada")
    site.run_of(job).nodes

Times are Unix times.
"""

import json
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pytest

from support.json_api import call, key_holder
from support.server import Account, Server
from support.slurm import Run, Slurm, expand, until

# Slurm looks for jobs that are past their end every 30 seconds, and then gives them KillWait.
TURNAROUND = 40
WARNING = 20
# A booked job starts within this many seconds of its time.
PROMPTLY = 30
# No node is delivered in a booking's last two minutes.
SHORTEST = 135
HOUR = 3600
NODE = {"instance_type": "h100.8x", "zone": "us-east-1a"}


def iso(when: float) -> str:
    return datetime.fromtimestamp(int(when), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def unix(text: str) -> int:
    return int(datetime.fromisoformat(text).timestamp())


def sleep_until(when: float) -> None:
    time.sleep(max(0, when - time.time()))


def fleet(nodes: int, spares: int = 0, driver: object = None, **policy: object) -> str:
    node_type = {"accelerator": "H100", "accelerators": 8, "vcpus": 16, "memory_gib": 64}
    island = {"name": "lab", "region": "us-east-1", **NODE, "nodes": f"n[1-{nodes}]", "spares": spares}
    timetable = {
        "block_step": "1h",
        "turnaround": f"{TURNAROUND}s",
        "terminate_before": f"{TURNAROUND}s",
        "warn_before": f"{TURNAROUND + WARNING}s",
    }
    return json.dumps(
        {
            "instance_types": [{"name": "h100.8x", **node_type}],
            "prices": {"h100.8x": 8},
            "islands": [island],
            "policy": timetable | policy,
            **({"driver": driver} if driver else {}),
        }
    )


@dataclass(frozen=True)
class Booking:
    """Always as the server has it now."""

    owner: Account
    id: str

    @property
    def name(self) -> str:
        return f"berth-hpc-{self.id}"

    @property
    def view(self) -> Any:
        return call(self.owner, "GET", f"/v1/reservations/{self.id}")

    @property
    def nodes(self) -> set[str]:
        return {node for association in self.view["associations"] for node in association["nodes"]}

    @property
    def sbatch(self) -> str:
        return str(self.view["associations"][0]["sbatch"])

    def end_work_at(self, when: float) -> None:
        call(self.owner, "PATCH", f"/v1/reservations/{self.id}", {"end": iso(when + TURNAROUND)})

    def cancel(self) -> None:
        self.owner.berth("cancel", self.id, "--yes")


class Site:
    def __init__(self, slurm: Slurm, server: Server) -> None:
        self.slurm, self.server, self.operator = slurm, server, server.operator
        self.vision = server.account("vision")
        grants = ["--grant=user:ada=vision", "--grant=bob=vision"]
        made = self.operator.berth.json("cluster", "register", "hpc", "--scheduler=slurm", *grants)
        self.key = key_holder(server, made)
        self.berth = slurm.runner(self.key.berth)
        self.log_file = slurm.folder / "controller.log"
        self.log_file.touch()
        self.controllers: list[subprocess.Popen[str]] = []

    def launch_controller(self, *options: str) -> None:
        scope = ["--cluster=hpc", "--fence=lab", "--lease-step=5s"]
        with self.log_file.open("a") as log:
            self.controllers.append(
                self.berth.start("slurm", "run", *scope, *options, stdout=log, stderr=log)
            )

    def start_controller(self, *options: str) -> None:
        """Returns once the server has had a report."""
        self.launch_controller(*options)

        def has_reported() -> bool:
            assert self.controllers[-1].poll() is None, self.log
            return any(node["known_since"] for node in self.nodes().values())

        until(has_reported)

    def kill_controller(self) -> None:
        controller = self.controllers.pop()
        assert controller.poll() is None, self.log
        controller.kill()
        controller.wait()

    def stop_controller(self) -> None:
        controller = self.controllers[-1]
        controller.terminate()
        assert controller.wait(60) == 0, self.log
        self.controllers.pop()

    @property
    def log(self) -> str:
        return self.log_file.read_text()

    def await_rounds(self, rounds: int) -> None:
        """Waits for that many to begin. The controller reads Slurm's settings at the start of each."""
        wanted = self.slurm.calls().get("REQUEST_BUILD_INFO", 0) + rounds
        until(lambda: self.slurm.calls().get("REQUEST_BUILD_INFO", 0) >= wanted)

    def nodes(self) -> dict[str, Any]:
        """As the controller is told of them."""
        return {node["name"]: node for node in self.key.api("GET", "/v1/clusters/hpc/state")["nodes"]}

    def leases(self) -> dict[str, Any]:
        holders = {name: node["holder"] for name, node in self.nodes().items() if node["holder"]}
        return {name: holder["lease"] for name, holder in holders.items() if holder["lease"]}

    def failed_nodes(self) -> set[str]:
        return {name for name, node in self.nodes().items() if node["health"] == "failed"}

    def after_leases(self) -> int:
        """A time from which every node can be sold, even if leases are renewed once or twice meanwhile."""
        return max(unix(lease["held_until"]) for lease in until(self.leases).values()) + 10

    def reserve(self, count: int, start: float, length: int, owner: Account | None = None) -> Booking:
        """A capacity reservation, since its dates can be any. Its work is ended after `length` seconds."""
        owner = owner or self.vision
        dates = {"start": iso(start), "end": iso(start + length + TURNAROUND)}
        return Booking(owner, call(owner, "POST", "/v1/reservations", NODE | dates | {"count": count})["id"])

    def book(self, count: int, start: float, length: int, owner: Account | None = None) -> Booking:
        """The same, handed to the cluster. Returns once Slurm has it."""
        booking = self.reserve(count, start, length, owner)
        booking.owner.berth("cluster", "associate", booking.id, "hpc")
        self.await_reservation(booking, count)
        return booking

    def await_reservation(self, booking: Booking, count: int) -> dict[str, str]:
        """Waits for Slurm to hold the nodes that the tenant is shown."""

        def agreed() -> dict[str, str] | None:
            found = self.slurm.reservations().get(booking.name)
            nodes = expand(found["Nodes"]) if found else set()
            return found if len(nodes) == count and nodes == booking.nodes else None

        return until(agreed)

    def launch(self, booking: Booking) -> str:
        """Starts a machine in the reservation, and gives its id."""
        target = {"CapacityReservationTarget": {"CapacityReservationId": booking.id}}
        [machine] = booking.owner.ec2.run_instances(
            ImageId="ami-1",
            InstanceType="h100.8x",
            MinCount=1,
            MaxCount=1,
            CapacityReservationSpecification=target,
        )["Instances"]
        return str(machine["InstanceId"])

    def machine(self, id: str) -> Any:
        return self.vision.api("GET", f"/v1/instances/{id}")

    def node_of_new_machine(self, booking: Booking) -> str:
        id = self.launch(booking)
        until(lambda: self.machine(id)["state"] == "running", PROMPTLY)
        return str(self.machine(id)["node"])

    def submit(self, booking: Booking, user: str, seconds: int = 3600) -> str:
        """With the line that the tenant is shown."""
        return self.slurm.run("sh", "-c", f"{booking.sbatch} {seconds}", user=user).split()[-1]

    def fill_queue(self) -> None:
        """Outsiders' jobs, more than can ever run: some that end early, and some that Slurm has to kill."""
        for _ in range(3):
            self.slurm.submit(
                "cy", f"--array=1-{len(self.slurm.nodes)}", "--exclusive", "--time=1", seconds=8
            )
            self.slurm.submit("dee", "--nodes=2", "--gres=gpu:8", "--time=1")
        self.slurm.submit("cy", "--array=1-100", "--gres=gpu:8", "--time=1")

    def run_of(self, job: str, seconds: float = 120) -> Run:
        """Waits for the job to begin, and gives its last run so far."""
        return until(lambda: [run for run in self.slurm.runs() if run.job == job], seconds)[-1]

    def await_end(self, job: str) -> Run:
        until(lambda: not self.slurm.run("squeue", "--noheader", f"--jobs={job}", "--states=PD,R,S,CG"))
        return self.run_of(job)

    def runs_on(self, nodes: Iterable[str], start: float, end: float) -> list[Run]:
        """Those that were alive on any of the nodes between the times. A job logs once a second."""
        runs = self.slurm.runs()
        return [
            run for run in runs if run.nodes & set(nodes) and run.start < end and run.last_alive + 1 > start
        ]

    def close(self) -> None:
        """Prints what pytest should show if the test has failed."""
        for controller in self.controllers:
            controller.kill()
            controller.wait()
        print(self.log[-8000:], self.slurm.log()[-8000:], *self.slurm.runs(), sep="\n")
        print(self.slurm.attempt("sh", "-c", "date +%s; scontrol -o show reservations; squeue; sinfo").stdout)


@pytest.fixture
def slurm_site(serve: Callable[..., Server]) -> Iterator[Callable[..., Site]]:
    """slurm_site(nodes, fleet_text, ...) passes the rest of its options to Slurm."""
    with ExitStack() as undo:

        def start(nodes: int, fleet_text: str = "", **options: Any) -> Site:
            slurm = undo.enter_context(Slurm(nodes, **options))
            site = Site(slurm, serve(fleet_text or fleet(nodes), clock=None))
            undo.callback(site.close)
            return site

        yield start
